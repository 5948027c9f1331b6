import pytest

from framescope.errors import SettingsError
from framescope.functions.hog.pyramid import levels
from framescope.functions.hog.settings import HogSettings


def pyramid(width, height, /, **values):
    settings = HogSettings.parse(values)
    return levels(width, height, settings.models[0], settings)


def test_levels_go_down_to_the_last_that_holds_a_window():
    found = pyramid(768, 576)
    assert (len(found), found[0], found[1], found[-1][1:3]) == (31, (1, 768, 576, 0), (1.05, 731, 549, 0), (178, 133))
    assert pyramid(768, 576, scale_step=1.01)[-1].height == 128
    assert pyramid(768, 576, scale_step=1) == pyramid(768, 576)[:1]
    assert pyramid(64, 128) == [(1, 64, 128, 0)]
    assert pyramid(63, 500) == []


def test_height_picks_the_levels():
    assert pyramid(400, 300, height=[48, 192], scale_step=2) == [(0.5, 800, 600, 0), (1, 400, 300, 0), (2, 200, 150, 0)]
    assert len(pyramid(400, 300, height=[100, 121], scale_step=1.1)) == 3


def test_too_much_is_refused():
    with pytest.raises(SettingsError, match="scale_step"):
        pyramid(768, 576, scale_step=1.0000001)
    with pytest.raises(SettingsError, match=r"hog\.height enlarges"):
        pyramid(768, 576, height=[2, 100])
