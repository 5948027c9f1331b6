"""Tests that need the example package. test_plugin.py runs them in a process that has it."""

import cv2
import numpy as np

MAGENTA = (255, 0, 255)


def test_it_has_controls_an_overlay_and_a_measure(start, tmp_path):
    from framescope.gui.measures import measure_names

    image = np.full((64, 96), 100, np.uint8)
    image[14, 25], image[39, 57] = 255, 0
    cv2.imwrite(str(tmp_path / "a.png"), image)
    user = start(str(tmp_path / "a.png"), {"minmax": {"capacity": 0}}, paused=False)
    assert user.painted(MAGENTA) == 0

    user.window.job_panel.settings.sections["specks"].switch.click()
    user.applied()
    assert user.picture.result.specks.count == 2
    assert "specks.count" in measure_names(user.config)
    both = user.painted(MAGENTA)

    assert "all its neighbours" in user.field("specks", "contrast").toolTip()
    user.type(user.field("specks", "contrast").box, "120")
    user.applied()
    assert user.picture.result.specks.pixels.tolist() == [[25, 14, 155]]
    assert 0 < user.painted(MAGENTA) < both

    user.window.view_panel.layers["specks"].click()
    assert user.painted(MAGENTA) == 0
