import dataclasses
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

import framescope as fs
from framescope.analysis.parts import AnalysisTables, Event
from framescope.base.fields import measures_of
from framescope.functions.base import Headline
from framescope.functions.fast import Fast
from framescope.functions.minmax import MinMax
from framescope.recording.summarise import summary_of
from framescope.results import Result
from framescope.summary import RunLog, summarise_columns
from framescope.summary import log as log_module
from tests.recording.making import recorded
from tests.summary.running import summarised

HALVES = {
    "left": {"function": "measures", "region": [0, 0, 32, 32]},
    "right": {"function": "measures", "region": [32, 0, 32, 32]},
}


def sweep():
    """The left half is sharpest in frame 1, and the right half in frame 3."""
    scene = np.random.default_rng(0).integers(0, 256, (4, 4), np.uint8).repeat(8, 0).repeat(8, 1)
    blurred = [cv2.GaussianBlur(scene, (0, 0), 0.5 + 0.4 * step) for step in range(4)]
    return [np.hstack([blurred[abs(frame - 1)], blurred[abs(frame - 3)]]) for frame in range(5)]


def test_each_instance_has_its_own_best_frame_and_file(tmp_path):
    for number, image in enumerate(sweep()):
        cv2.imwrite(str(tmp_path / f"z{number}.png"), image)
    _, summary = summarised(fs.Config.from_dict(HALVES), tmp_path)
    assert [answer.rows[0].frame for answer in summary.answers()] == [1, 3]
    left, right = summary.text()
    assert left.startswith("left ")
    assert left.endswith("in frame 1 (z1.png)")
    assert right.endswith("in frame 3 (z3.png)")


def test_columns_give_the_same_summary_as_results():
    rule = {"name": "dark", "measure": "left.mean", "below": 1, "fail": True}
    config = fs.Config.from_dict(HALVES | {"fast": {}, "spot": {}, "hog": {}, "rule": [rule]})
    results, summary = summarised(config, sweep())
    columns = {key: np.array([getattr(result, key) for result in results], float) for key in ("frame", "time")}
    for name in measures_of(config.part_types):
        columns[name] = np.array([result.measure(name) for result in results], float)
    again = summarise_columns(config, columns, AnalysisTables(), sizes={(64, 32)})
    assert again.text() == summary.text()
    assert again.verdict == summary.verdict
    assert summary.verdict.kind == "passed"
    assert (
        summarise_columns(config, columns, AnalysisTables(), incomplete="Checked 5 of 9.").verdict.word == "Incomplete"
    )


def test_advice_names_the_instances_own_setting():
    _, summary = summarised(fs.Config.from_dict({"door": {"function": "hog"}}), sweep()[:1])
    [advice] = summary.functions["door"].advice
    assert advice.startswith("door: not searched")
    assert "door.height" in advice


def test_a_headline_alone_gives_an_answer(monkeypatch):
    monkeypatch.setattr(MinMax, "headlines", (Headline("max"),))
    frames = [np.full((4, 4), level, np.uint8) for level in (10, 40, 10)]
    _, summary = summarised(fs.Config.from_dict({"minmax": {}}), frames)
    assert summary.text() == ["minmax max: 20 on average, highest 40 in frame 1"]


def test_an_answer_gets_mean_arrays_an_example_and_micrometres(monkeypatch):
    seen = []
    monkeypatch.setattr(Fast, "answer_fields", ("cells",))
    monkeypatch.setattr(Fast, "answer", lambda settings, measured: seen.append(measured) or [])
    frames = [sweep()[1], np.zeros((32, 64), np.uint8), sweep()[3]]
    results, _ = summarised(fs.Config.from_dict({"fast": {}, "source": {"pixel_size": 3.0}}), frames)
    [measured] = seen
    assert measured.means["cells"].tolist() == np.mean([result.fast.cells for result in results], axis=0).tolist()
    assert (measured.example, measured.example_frame) == (results[1].fast, 1)
    assert measured.length(1.5) == "1.50 px (4.50 µm)"


@pytest.mark.parametrize(("live", "best"), [(False, 0), (True, 96)])
def test_an_endless_run_forgets_its_start_and_says_so(monkeypatch, live, best):
    monkeypatch.setattr(log_module, "MOST_LIVE_FRAMES", 8)
    config, log = fs.Config.from_dict({"fast": {}}), RunLog(live)
    for frame in range(100):
        log.add(Result(frame, frame, 8, 8, 8, parts={"fast": SimpleNamespace(count=1, coverage=frame / 100)}), config)
    answer = log.summary(AnalysisTables()).functions["fast"]
    assert answer.rows[0].frame == best
    assert any("from frame 96" in sentence for sentence in answer.advice) == live


@pytest.mark.parametrize(("frame", "kind"), [(0, "failed"), (1, "plain")])
def test_an_event_fails_by_the_settings_of_its_own_time(frame, kind):
    strict = fs.Config.from_dict(
        {"sobel": {}, "rule": [{"name": "r", "measure": "sobel.energy", "below": 1, "fail": True}]}
    )
    lenient = dataclasses.replace(strict, rules=(strict.rules[0].model_copy(update={"fail": False}),))
    log = RunLog()
    for number, config in enumerate([strict, lenient]):
        log.add(Result(number, number, 8, 8, 8, parts={"sobel": SimpleNamespace(energy=0)}), config)
    assert log.summary(AnalysisTables(events=[Event("r", frame, frame, 0, 0)])).verdict.kind == kind


def test_a_name_that_passes_to_a_function_without_an_answer_loses_its_answer(tmp_path):
    before, after = {"left": {"function": "measures"}}, {"left": {"function": "minmax"}}
    recording, log = recorded(tmp_path / "run", sweep(), before, {3: after}), RunLog()
    for result in recording:
        log.add(result, recording.config(result.settings_id))
    assert log.summary(AnalysisTables()).functions == summary_of(recording).functions == {}


@pytest.mark.parametrize(("bounds", "words"), [([2, 5], "(kept within 2 to 5)"), ([2, 1e9], "(at least 2)")])
def test_a_rules_condition_names_only_the_bounds_that_it_has(bounds, words):
    rule = {"name": "r", "measure": "minmax.max", "above": 1.5, "relative": True, "bounds": bounds}
    _, summary = summarised(fs.Config.from_dict({"minmax": {}, "rule": [rule]}), sweep())
    assert summary.rules[0].condition == f"minmax.max above 1.5 × the median {words}"
