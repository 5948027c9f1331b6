"""Several of one function, each under its own name."""

import numpy as np
import pytest

import framescope as fs
from tests.images import picture

LEFT, RIGHT = [0, 0, 30, 40], [30, 0, 30, 40]
HALVES = {"left": {"function": "measures", "region": LEFT}, "Right-2": {"function": "Measures", "region": RIGHT}}
DETECTORS = {"hog": {}, "small": {"function": "hog", "height": [50, 60]}, "fast": {}}


def test_each_has_its_own_settings_and_results(device):
    frames = [picture(60, 40, seed) for seed in range(3)]
    rule = {"name": "any", "measure": "right-2.change", "above": 0}
    with fs.Pipeline(fs.Config.from_dict(HALVES | {"rule": [rule]}), device) as pipeline:
        results = list(pipeline.run(frames))
    assert [result.left.mean for result in results] == pytest.approx([frame[:, :30].mean() for frame in frames])
    assert results[2].to_dict()["right-2"]["mean"] == pytest.approx(frames[2][:, 30:].mean())
    assert [result.rules.count for result in results] == [0, 1, 1]
    assert results[0].measures is None


def test_they_survive_the_trip_through_tables():
    config = fs.Config.from_dict(HALVES | {"fast": {}})
    assert list(config.functions) == ["fast", "left", "right-2"]
    assert config.left.region == tuple(LEFT)
    assert fs.Config.from_dict(config.to_dict()) == config


def test_set_and_only_know_them():
    base = fs.Config.from_dict(HALVES)
    changed = fs.Config.combine(base=base, assignments=["left.region=[1,2,3,4]", "third.function=spot"])
    assert (changed.left.region, changed.instances["third"].function.name) == ((1, 2, 3, 4), "spot")
    assert list(fs.Config.combine(base=base, only=["left", "fast"]).functions) == ["fast", "left"]
    assert list(fs.Config.combine(base=base, assignments=["left.enabled=false"]).functions) == ["right-2"]


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"left": {}}, r"unknown table \[left\].*add function"),
        ({"left": {"function": "measure"}}, "left.function = 'measure' is not valid: did you mean 'measures'"),
        ({"left": {"function": "fast", "threshold": 0}}, "left.threshold = 0"),
        ({"spot": {"function": "measures"}}, "itself a function"),
        ({"time": {"function": "fast"}}, "is in use"),
        ({"a.b": {"function": "fast"}}, "must be a letter"),
        (HALVES | {"rule": [{"name": "r", "measure": "left.meen", "above": 1}]}, "did you mean 'left.mean'"),
        (DETECTORS | {"track": {}}, "hog and small give boxes; say which to track with track.source"),
        (DETECTORS | {"track": {"source": "fast"}}, "'fast', which gives no boxes"),
        (DETECTORS | {"track": {"source": "smal"}}, "does not run; did you mean 'small'"),
    ],
)
def test_mistakes_are_named(tables, message):
    with pytest.raises(fs.FramescopeError, match=message):
        fs.Config.from_dict(tables)


def test_the_tracker_follows_the_detector_that_is_named_or_left():
    assert fs.Config.from_dict(DETECTORS | {"track": {"source": "Small"}}).analysis.track.source == "small"
    both = fs.Config.from_dict(DETECTORS)
    assert fs.Config.combine(base=both, preset="people", only=["small"]).analysis.track.source == "small"


def test_a_warning_names_the_instance():
    config = fs.Config.from_dict({"few": {"function": "fast", "capacity": 1}})
    with fs.Pipeline(config, "reference") as pipeline, pytest.warns(Warning, match="few.capacity lists 1 of"):
        list(pipeline.run([picture(60, 40)]))


def test_a_model_beside_the_settings_file_is_found_for_an_instance_too(tmp_path):
    fs.HogModel.load("people").save(tmp_path / "mine.yml")
    (tmp_path / "a.toml").write_text('[other]\nfunction = "hog"\nmodels = "mine.yml"\n')
    (model,) = fs.Config.load(tmp_path / "a.toml").instances["other"].files()
    assert model.source == str(tmp_path / "mine.yml")
    assert np.array_equal(model.weights, fs.HogModel.load("people").weights)
