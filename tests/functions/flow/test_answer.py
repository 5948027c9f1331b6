import numpy as np
import pytest

import framescope as fs
from framescope.functions.flow.function import Flow
from framescope.functions.flow.settings import FlowSettings
from framescope.functions.measurements import Measurements
from tests.functions.flow.scenes import scene, wall
from tests.summary.running import summarised


def rows_of(x, times=None, cut=None):
    """The answer's rows for a picture that follows this path along x."""
    dx = np.diff(x, prepend=np.nan)
    tracked = np.where(np.isnan(dx), np.nan, 1.0)
    if cut:
        dx[cut], tracked[cut] = np.nan, 0
    columns = {"dx": dx, "dy": 0 * dx, "shift": abs(dx), "rotation": 0 * dx, "scale": 0 * dx + 1}
    columns |= {"tracked": tracked, "chosen": 0 * tracked + 100}
    frames = np.arange(len(x))
    measured = Measurements(frames, frames / 25 if times is None else times, columns)
    return {item.label: item for item in Flow.answer(FlowSettings(), measured) if hasattr(item, "label")}


def test_shake_is_what_is_left_of_a_pan():
    pan, jitter = 7.0 * np.arange(500), np.random.default_rng(0).normal(0, 2, 500)
    assert rows_of(pan)["shake"].value == pytest.approx(0, abs=1e-6)
    assert rows_of(pan)["picture moved"].text.startswith("3,493.0 px right")
    assert rows_of(pan + jitter)["shake"].value == pytest.approx(2, rel=0.1)
    pan[123] += 9
    assert rows_of(pan)["shake"].frame == 123


def test_a_cut_a_missing_frame_and_uneven_times_are_not_shake():
    rows = rows_of(np.append(5.0 * np.arange(40), -3.0 * np.arange(33)), cut=40)
    assert rows["shake"].value == pytest.approx(0, abs=1e-6)
    assert (rows["motion unknown"].value, rows["motion unknown"].frame) == (1, 40)
    ticks = np.delete(np.arange(60.0), [17, 18, 44])
    times = (ticks + np.random.default_rng(0).uniform(-0.1, 0.1, len(ticks))) / 25
    assert rows_of(5 * ticks, times)["shake"].value == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize(("count", "labels"), [(1, ["tracked"]), (3, ["tracked", "picture moved"])])
def test_a_short_run_says_only_what_it_knows(count, labels):
    assert list(rows_of(np.arange(float(count)))) == labels


def test_the_preset_says_where_tracking_fails_and_a_rule_notices_a_knock(opencl):
    frames = [scene(4 * (step >= 3)) for step in range(6)]
    for step, frame in enumerate(frames):
        frame[:80, 200:] = wall(step, 20)[:80, 200:]
    tables = fs.Config.combine(preset="features").to_dict()
    tables["rule"] = [{"name": "knocked", "measure": "flow.shift", "above": 2}]
    _, summary = summarised(fs.Config.from_dict(tables), frames, opencl)
    text = "\n".join(summary.text())
    assert "6 of 48 cells lose over half of their corners, chiefly at the top right" in text
    assert "picture moved: 4.0 px right" in text
    assert "rule knocked: 1 event, frames 3 " in text


def test_a_noisy_wall_gets_advice(opencl):
    _, summary = summarised(fs.Config.combine(preset="features"), [wall(seed) for seed in range(3)], opencl)
    text = "\n".join(summary.text())
    assert "tracked: 0% of" in text
    assert "flow.threshold" in text
