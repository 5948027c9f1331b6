"""Which functions run, and which layer of settings wins."""

import pickle

import pytest

from framescope import Config, FramescopeWarning
from framescope.config.files import preset_names
from framescope.errors import SettingsError

FIVE = ["histogram", "minmax", "sobel", "fast", "hog"]
GATE = "[[line]]\nname = 'gate'\npoints = [[0, 0], [0, 9]]\n"


@pytest.fixture
def combine(tmp_path):
    def combine(text=None, **layers):
        if text is not None:
            layers["file"] = tmp_path / "a.toml"
            layers["file"].write_text(text)
        return Config.combine(**layers)

    return combine


@pytest.mark.parametrize(
    ("layers", "running"),
    [
        ({}, FIVE),
        ({"text": ""}, FIVE),
        ({"text": "[source]\nlevels = 'stored'"}, FIVE),
        ({"text": "[spot]\n[fast]"}, ["fast", "spot"]),
        ({"text": "[spot]\n[fast]\nenabled = false"}, ["spot"]),
        ({"text": "[hog]\nenabled = false"}, FIVE[:4]),
        ({"preset": "features"}, ["fast", "flow"]),
        ({"preset": "Features", "text": "[spot]"}, ["fast", "spot", "flow"]),
        ({"preset": "features", "text": "[spot]\n[fast]\nenabled = false"}, ["spot", "flow"]),
        ({"assignments": ["fast.threshold=30"]}, FIVE),
        ({"assignments": ["spot.min_snr=3"]}, [*FIVE, "spot"]),
        ({"assignments": ["hog.enabled=false"]}, FIVE[:4]),
        ({"text": "[spot]", "assignments": ["fast.threshold=30"]}, ["fast", "spot"]),
        ({"text": "[spot]\n[fast]\nenabled = false", "assignments": ["fast.threshold=30"]}, ["fast", "spot"]),
        ({"only": ["hog", " FAST"]}, ["fast", "hog"]),
        ({"text": "[spot]\n[fast]\nenabled = false", "only": ["fast"]}, ["fast"]),
        ({"assignments": ["spot.min_snr=3"], "only": ["measures"]}, ["measures"]),
        ({"base": Config.from_dict({"spot": {}}), "assignments": ["fast.nonmax=false"]}, ["fast", "spot"]),
    ],
)
def test_which_functions_run(combine, layers, running):
    assert list(combine(**layers).functions) == running


def test_later_layers_win_and_tables_merge(combine):
    text = "[fast]\nthreshold = 30\ncapacity = 5\ngrid = [2, 2]"
    fast = combine(text, assignments=["fast.threshold=40", "fast.grid=[3, 4]", "fast.threshold=50"], only=["fast"]).fast
    assert (fast.threshold, fast.capacity, fast.grid, fast.nonmax) == (50, 5, (3, 4), True)


def test_a_list_replaces_that_of_the_preset(combine):
    assert combine("[fast]", preset="qc").rules == Config.combine(preset="qc").rules != ()
    rules = combine("[[rule]]\nname = 'dim'\nmeasure = 'measures.mean'\nbelow = 9", preset="qc").rules
    assert [(rule.name, rule.fail) for rule in rules] == [("dim", False)]


def test_what_switches_tracking_on(combine):
    assert combine().track is None
    assert combine("[track]").track == combine(GATE).track is not None
    assert combine("[track]\nenabled = false", preset="people").track is None
    assert combine("[track]\nenabled = false", assignments=["track.max_gap=3"]).track.max_gap == 3
    with pytest.raises(SettingsError, match="lines and zones need tracking"):
        combine(GATE + "[track]\nenabled = false")


def test_only_warns_of_the_tracking_and_rules_that_it_takes_along(combine):
    rules = """rule = [
        {name = "few", measure = "fast.count", below = 9},
        {name = "crowd", measure = "track.count", above = 9},
        {name = "many", measure = "fast.count", above = 9, unless = ["crowd"]},
    ]
    """
    with pytest.warns(FramescopeWarning, match="switches off tracking, lines and zones, rule 'crowd', rule 'many'$"):
        config = combine(rules + GATE, only=["fast"])
    assert config == Config.from_dict({"fast": {}, "rule": [{"name": "few", "measure": "fast.count", "below": 9}]})
    assert len(combine(rules + GATE, only=["fast", "hog"]).rules) == 3
    with pytest.raises(SettingsError, match=r"unknown measure 'fats\.count'"):
        combine(rules.replace("fast", "fats"), only=["hog"])


def test_a_function_that_does_not_run_is_none_and_other_names_are_errors():
    config = Config.from_dict({"fast": {"threshold": 30}})
    assert (config.fast.threshold, config.hog) == (30, None)
    with pytest.raises(AttributeError, match="fats"):
        _ = config.fats


@pytest.mark.parametrize(
    "layers", [*({"preset": name} for name in preset_names()), {"text": GATE}, {"only": []}, {}], ids=str
)
def test_settings_survive_plain_tables_and_pickling(combine, layers):
    config = combine(**layers)
    assert Config.from_dict(config.to_dict()) == config == pickle.loads(pickle.dumps(config))


@pytest.mark.parametrize(
    ("assignment", "value"),
    [
        ("fast.threshold=30", 30),
        (" FAST.Threshold = 30 ", 30),
        ("fast.nonmax=False", False),
        ("fast.ties=OpenVX", "openvx"),
        ("fast.ties='openvx'", "openvx"),
        ("fast.region=[1,2,3,4]", (1, 2, 3, 4)),
        ("hog.threshold=-1", -1.0),
        ("hog.models=[people, People]", Config().hog.models * 2),
    ],
)
def test_assignments(combine, assignment, value):
    table, key = assignment.partition("=")[0].strip().lower().split(".")
    assert getattr(combine(assignments=[assignment]).functions[table], key) == value


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("fast.threshold", "--set takes table.key=value"),
        ("fast.threshold=", "fast.threshold = '' is not valid"),
        ("fast.threshold=true", "fast.threshold = True is not valid"),
        ("fast.threshold=30\nnonmax=false", "fast.threshold = .* is not valid"),
        ("fast=30", "fast must be a table"),
        ("hog.models=caf\udce9.yml", r"no HOG model file .*caf\\udce9.yml"),
        pytest.param("fast.threshold=" + "9" * 2**20, "fast.threshold is too long; the limit is 1 MiB", id="long"),
        pytest.param("fast.grid={" + "a." * 2000 + "a=1}", "fast.grid = .* is not valid", id="deep key"),
    ],
)
def test_a_wrong_assignment_is_named(combine, assignment, message):
    with pytest.raises(SettingsError, match=message):
        combine(assignments=[assignment])


def test_wrong_names_and_arguments(combine):
    with pytest.raises(SettingsError, match="unknown preset 'peple'; did you mean 'people'"):
        combine(preset="peple")
    with pytest.raises(SettingsError, match="--only names an unknown function 'fats'; did you mean 'fast'"):
        combine(only=["fats"])
    with pytest.raises(TypeError, match="tables"):
        Config.from_dict("a.toml")
    with pytest.raises(TypeError, match="path"):
        Config.load(None)
