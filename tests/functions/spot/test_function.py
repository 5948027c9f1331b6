import dataclasses

import numpy as np
import pytest

import framescope as fs
from benchmarks.accuracy.drawn_beams import DrawnBeam, exposed
from framescope.base.answers import Plot
from framescope.functions.spot import Spot, SpotSettings
from framescope.summary import RunLog
from tests.functions.spot.pictures import find, picture


def analyse(frames, **tables):
    log = RunLog()
    with fs.Pipeline(fs.Config.from_dict({"spot": {}} | tables), device="reference") as pipeline:
        run = pipeline.run(frames)
        results = list(run)
        for result in results:
            log.add(result, run.config)
    return results, log.summary(run.analysis.tables()).functions["spot"]


def red_laser(amplitude, dtype=np.uint8):
    image = np.full((80, 100, 3), 5, dtype)
    image[..., 2] = picture(50, 40, amplitude, 4, background=5, noise=1, dtype=dtype)
    return image


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_saturation_is_seen_in_one_channel(dtype):
    top = np.iinfo(dtype).max
    clipped, whole = red_laser(6 * top, dtype), red_laser(0.8 * top, dtype)
    whole[42, 53, 0] = top  # a hot pixel
    results, answer = analyse([clipped, whole])
    assert [result.spot.saturated for result in results] == [pytest.approx((clipped == top).sum(), abs=4), 0]
    assert "saturated in 1 frame" in answer.advice[0]
    assert results[0].colour is None


def test_kept_frames_replay_although_they_lack_the_colour(tmp_path):
    recording = fs.record([red_laser(1500)], tmp_path / "run", fs.Config.combine(preset="spot"), device="reference")
    assert recording[0].spot.saturated > 0
    fs.testing.assert_replays(tmp_path / "run", "reference")


def test_runs_that_differ_in_a_found_spot_are_told_apart():
    spot, settings = find(picture(50, 40, 9000)), SpotSettings()
    for change in ({"major": spot.major + 0.01}, {"snr": spot.snr + 0.01}, {"saturated": 1}, {"found": False}):
        assert Spot.compare(spot, dataclasses.replace(spot, **change), settings, settings)


def test_the_answer_gives_drift_size_and_profile_in_micrometres():
    frames = [exposed(20_000 * DrawnBeam(x, 40, (6, 3), 30).light((80, 100)), noise=0) for x in (48, 52)]
    _, answer = analyse(frames, source={"pixel_size": 2.5})
    rows = {row.label: row.text for row in answer.rows}
    assert rows["centre"] == "x 50.00 px (125.00 µm), y 40.00 px (100.00 µm)"
    assert rows["drift"].startswith("2.000 px (5.000 µm) RMS, with a range of 4.000 px (10.000 µm) in x and 0.000 px")
    assert "at 30.0°" in rows["diameters"]
    drift, profile = (item for item in answer.items if isinstance(item, Plot))
    assert drift.curves[0].x == pytest.approx([120, 130], abs=0.01)
    assert (profile.x_label, len(profile.curves), answer.advice) == ("from the centre (µm)", 2, [])


def test_the_answer_says_when_the_region_cuts_the_beam():
    _, answer = analyse([picture(95, 40, 20_000, 6), picture(50, 40, 20_000, 6), picture(0, 0, 0)])
    assert "the region cuts the beam in 1 frame" in answer.advice[0]
    assert next(row.value for row in answer.rows if row.label == "diameters") == pytest.approx(24, rel=0.02)


def test_the_outline_has_the_beams_diameters():
    spot = find(exposed(20_000 * DrawnBeam(50, 40, (6, 3), 30).light((80, 100))))
    _, outline = Spot.shapes(SpotSettings(), spot, 100, 80)
    assert outline.xy[0] == pytest.approx((50 + 12 * 0.866, 40 + 12 * 0.5), abs=0.1)
