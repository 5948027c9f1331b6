from dataclasses import astuple
from types import SimpleNamespace

import numpy as np
import pytest

import framescope as fs
from framescope.analysis import rules as rules_module
from framescope.analysis.analyser import Analyser
from framescope.analysis.settings import AnalysisSettings, RuleSettings
from framescope.results import Result
from tests.summary.running import summary_text


def settings_of(*rules):
    return AnalysisSettings(
        rules=tuple(RuleSettings.parse({"name": "r", "measure": "sobel.energy"} | r) for r in rules)
    )


def feed(analyser, values, first=0):
    results = [
        Result(frame, frame / 10, 8, 8, 8, parts={"sobel": SimpleNamespace(energy=value)})
        for frame, value in enumerate(values, first)
    ]
    for result in results:
        analyser.step(result)
    return results


def ranges(values, *rules, live=False):
    analyser = Analyser(settings_of(*rules), live)
    feed(analyser, values)
    analyser.finish()
    return [(event.rule, event.first_frame, event.last_frame) for event in analyser.events]


def test_events_keep_the_sources_numbers_and_times():
    analyser = Analyser(settings_of({"below": 5, "min_frames": 2}), live=False)
    results = feed(analyser, [1, 1, 5, 1, None, 1, 1, 1], first=20)
    assert list(map(astuple, analyser.events)) == [("r", 20, 21, 2.0, 2.1), ("r", 25, 27, 2.5, 2.7)]
    assert [result.rules.count for result in results] == [0, 1, 0, 0, 0, 0, 1, 1]
    assert summary_text(analyser, results) == ["rule r: 2 events, frames 20–21 (2.00–2.10 s), 25–27 (2.50–2.70 s)"]
    assert not analyser.failed


def test_a_file_is_judged_by_its_whole_median_and_a_camera_by_the_past():
    values, rule = [2, 2, 10, 10, None, 10, 10, 2, 10], {"below": 0.5, "relative": True}
    assert ranges(values, rule) == [("r", 0, 1), ("r", 7, 7)]
    assert ranges(values, rule, live=True) == [("r", 7, 7)]


def test_the_running_median_forgets(monkeypatch):
    monkeypatch.setattr(rules_module, "RUNNING_MEDIAN_FRAMES", 5)
    assert ranges([10] * 20 + [1] * 9, {"below": 0.5, "relative": True}, live=True) == [("r", 20, 21)]


def test_bounds_hold_a_relative_limit():
    rule = {"above": 2, "relative": True, "bounds": [3, 30]}
    assert ranges([0, 0, 0, 2, 4], rule) == [("r", 4, 4)]
    assert ranges([50, 50], rule) == [("r", 0, 1)]


@pytest.mark.parametrize("live", [False, True])
def test_an_event_must_pass_the_confirming_limit_once(live):
    rule = {"below": 0.5, "relative": True, "confirm": 2}
    assert ranges([10] * 9 + [3, 1, 3, 10, 3, 3], rule, live=live) == [("r", 9, 11)]


def test_limits_of_zero():
    assert ranges([0, 1, -1], {"above": 0}, {"name": "s", "below": 0}) == [("r", 1, 1), ("s", 2, 2)]


@pytest.mark.parametrize("live", [False, True])
def test_unless_cuts_frames_out_before_the_least_duration_applies(live):
    low = {"below": 5, "unless": ["zero"], "min_frames": 2}
    zero = {"name": "zero", "below": 0.1, "relative": True}
    assert ranges([9] * 7 + [3, 0, 0, 3, 3], low, zero, live=live) == [("zero", 8, 9), ("r", 10, 11)]


def test_judging_in_hindsight_equals_judging_on_the_way():
    values = np.random.default_rng(0).integers(0, 10, 300).tolist()
    rule = {"above": 1, "relative": True, "bounds": [4, 4], "min_frames": 2}
    assert ranges(values, rule) == ranges(values, {"above": 4, "min_frames": 2}) != []


def test_an_update_ends_only_the_rules_that_changed():
    kept = {"name": "kept", "above": 0}
    analyser = Analyser(settings_of(kept, {"above": 0, "fail": True}), live=False)
    feed(analyser, [1, 1])
    analyser.update(settings_of(kept, {"above": 7}))
    feed(analyser, [1, 8], first=2)
    assert [astuple(event)[:3] for event in analyser.events] == [("kept", 0, 3), ("r", 0, 1), ("r", 3, 3)]
    assert analyser.failed


def test_a_measure_without_values_is_not_called_clean():
    analyser = Analyser(settings_of({"name": "a\x1b[2J", "below": 1, "relative": True}), live=False)
    results = feed(analyser, [None, None])
    assert summary_text(analyser, results) == ["rule a\\x1b[2J: not checked; its measure never had a value"]


def test_nothing_is_added_when_nothing_is_configured():
    assert list(feed(Analyser(AnalysisSettings(), live=False), [1])[0].parts) == ["sobel"]


def test_a_run_gives_its_events_as_far_as_they_are_known():
    rule = {"name": "bright", "measure": "minmax.max", "above": 50, "min_frames": 2}
    images = [np.full((8, 8), grey, np.uint8) for grey in (0, 99, 99, 0, 99, 99, 99)]
    with fs.Pipeline(fs.Config.from_dict({"minmax": {}, "rule": [rule]}), "reference") as pipeline:
        run = pipeline.run(images, fps=1)
        seen = [(run.table("events")["last_frame"].to_pylist(), run.analysis.undecided_since()) for _ in run]
    assert [last_frames for last_frames, _ in seen] == [[], [], [2], [2], [2], [2, 5], [2, 6]]
    assert [time for _, time in seen if np.isfinite(time)] == [1, 4]
    assert [event.first_frame for event in run.analysis.settled] == [1]
    assert [event.first_frame for event in run.analysis.provisional()] == [4]
    assert run.reached_end
    assert run.table("crossings").column_names == ["frame", "time", "line", "track", "sign", "direction"]
    with pytest.raises(ValueError, match="did you mean 'visits'"):
        run.table("visit")
