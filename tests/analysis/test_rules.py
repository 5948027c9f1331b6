from dataclasses import astuple
from types import SimpleNamespace

import numpy as np
import pytest

import framescope as fs
from framescope.analysis import conditions
from framescope.analysis.analyser import Analyser
from framescope.analysis.rules import events_of_columns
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
    assert not analyser.failures


def test_a_file_is_judged_by_its_whole_median_and_a_camera_by_the_past():
    values, rule = [2, 2, 10, 10, None, 10, 10, 2, 10], {"below": 0.5, "relative": True}
    assert ranges(values, rule) == [("r", 0, 1), ("r", 7, 7)]
    assert ranges(values, rule, live=True) == [("r", 7, 7)]


def test_the_running_median_forgets(monkeypatch):
    monkeypatch.setattr(conditions, "RUNNING_MEDIAN_FRAMES", 5)
    assert ranges([10] * 20 + [1] * 9, {"below": 0.5, "relative": True}, live=True) == [("r", 20, 21)]


@pytest.mark.parametrize("seed", range(5))
def test_the_running_median_is_right_after_stretches_that_did_not_need_it(monkeypatch, seed):
    monkeypatch.setattr(conditions, "RUNNING_MEDIAN_FRAMES", 20)
    monkeypatch.setattr(conditions, "_INSERTIONS_WORTH_A_SORT", 3)
    values = np.random.default_rng(seed).uniform(0, 10, 400).tolist()
    analyser = Analyser(settings_of({"above": 1.2, "relative": True, "bounds": [4.5, 7.5]}), live=True)
    limits = [np.clip(1.2 * np.median(values[max(end - 20, 0) : end]), 4.5, 7.5) for end in range(1, 401)]
    assert [result.rules.count for result in feed(analyser, values)] == (np.array(values) > limits).tolist()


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


@pytest.mark.parametrize("live", [False, True])
def test_each_shot_has_its_own_median(live):
    cut = {"name": "cut", "above": 99}
    low = {"below": 0.5, "relative": True, "shots": ["cut"]}
    values = [10] * 6 + [4, 10, 100, 3, 3, 3, 3, 1, 3]
    assert ranges(values, low, cut, live=live) == [("r", 6, 6), ("cut", 8, 8), ("r", 13, 13)]


@pytest.mark.parametrize("percentile", [0, 37, 90, 100])
def test_a_percentile_stands_in_for_the_median(percentile):
    values = np.random.default_rng(0).uniform(0, 10, 60)
    rule = {"below": 1.1, "relative": True, "percentile": percentile}
    so_far = np.array([np.percentile(values[:end], percentile) for end in range(1, 61)])
    for live, unit in ((False, np.percentile(values, percentile)), (True, so_far)):
        found = [i for _, first, last in ranges(values.tolist(), rule, live=live) for i in range(first, last + 1)]
        assert found == np.flatnonzero(values < 1.1 * unit).tolist()


def test_nearby_frames_tell_a_spike_from_a_change_of_level():
    rule = {"above": 2, "relative": True, "nearby": 3}
    assert ranges([1] * 8 + [5, None] + [1] * 8 + [5] * 8 + [20], rule) == [("r", 8, 8), ("r", 26, 26)]
    assert ranges([1] * 8 + [5] + [1] * 8, rule, live=True) == [("r", 8, 8)]
    assert ranges([None, None], rule) == ranges([1], rule) == []


def test_max_frames_and_max_pause():
    values = [1, 0, 0, 1, 0, 1, 0, 0, 1, 1, 1, 1]
    assert ranges(values, {"above": 0, "max_frames": 3, "max_pause": 1}) == [("r", 0, 0), ("r", 3, 5)]


def test_swings_need_changes_of_sign():
    rule = {"above": 1, "swings": 2, "max_pause": 1}
    assert ranges([2, 2, 2, 0, 0, -2, 2, 0, 0, 2, 0, -2, 2, 0], rule) == [("r", 9, 12)]


@pytest.mark.parametrize("relative", [{}, {"relative": True, "bounds": [8, 8]}])
def test_after_silences_the_end_of_an_event_that_is_not_a_whole_shot(relative):
    cut, still = {"above": 8, "after": ["still"]} | relative, {"name": "still", "below": 1, "min_frames": 2}
    values = [None, 0, 0, 9, *[5] * 8, 0, 0, 9, 5, 0, 9, 5, 0, 0, 9]
    assert [first for rule, first, _ in ranges(values, cut, still) if rule == "r"] == [3, 17, 21]


@pytest.mark.parametrize("seed", range(5))
def test_hindsight_agrees_on_every_kind_of_run(seed):
    values = np.random.default_rng(seed).integers(-5, 10, 400).tolist()
    fixed = {"name": "fixed", "below": -3}
    pinned = fixed | {"relative": True, "bounds": [-3, -3]}  # the same limit, but judged in hindsight
    low = {"name": "low", "below": 1, "min_frames": 2, "max_pause": seed % 2}
    for rule in ({"above": 2, "swings": 1, "max_pause": 1}, {"above": 3, "max_frames": 2, "confirm": 6}):
        rule |= {"unless": ["fixed"], "after": ["low"]}
        found = ranges(values, rule, low, fixed)
        assert ranges(values, rule, low, pinned) == found
        assert any(name == "r" for name, _, _ in found)


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"shots": ["other"]}, "need relative"),
        ({"relative": True, "shots": ["other"], "nearby": 3}, "only one of"),
        ({"percentile": 90}, "percentile needs relative"),
        ({"relative": True, "swings": 2}, "swings needs"),
        ({"min_frames": 3, "max_frames": 2}, "never fire"),
        ({"relative": True, "shots": ["othr"]}, "did you mean 'other'"),
        ({"after": ["other"]}, "must not have after"),
    ],
)
def test_settings_that_contradict_each_other_are_refused(rule, message):
    base = {"name": "r", "measure": "sobel.energy", "above": 1}
    with pytest.raises(ValueError, match=message):
        fs.Config.from_dict({"rule": [base | rule, base | {"name": "other", "after": ["r"]}]})


def test_an_update_ends_only_the_rules_that_changed():
    kept = {"name": "kept", "above": 0}
    analyser = Analyser(settings_of(kept, {"above": 0, "fail": True}), live=False)
    feed(analyser, [1, 1])
    analyser.update(settings_of(kept, {"above": 7}))
    feed(analyser, [1, 8], first=2)
    assert [astuple(event)[:3] for event in analyser.events] == [("kept", 0, 3), ("r", 0, 1), ("r", 3, 3)]
    assert analyser.failures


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


@pytest.mark.parametrize("live", [False, True])
def test_whole_columns_give_the_events_that_stepping_gives(live):
    settings = settings_of(
        {"name": "cut", "above": 1.3, "relative": True, "nearby": 3, "max_frames": 1, "after": ["low"]},
        {"name": "low", "below": 0, "max_pause": 1},
        {"name": "high", "above": 8, "after": ["low"]},
        {"name": "dip", "below": 0.7, "relative": True, "shots": ["cut"], "unless": ["low"], "confirm": 2},
        {"name": "swing", "above": 1, "swings": 2, "min_frames": 3},
    )
    values = np.random.default_rng(0).choice([*range(-2, 11), np.nan, np.inf], 2000)
    analyser = Analyser(settings, live)
    feed(analyser, values.tolist(), first=7)
    frames = np.arange(7, 2007)
    columns = {"frame": frames, "time": frames / 10, "sobel.energy": values}
    assert events_of_columns(settings.rules, columns, live) == analyser.events
    assert {event.rule for event in analyser.events} == {rule.name for rule in settings.rules}
