from dataclasses import dataclass

import numpy as np
import pytest

import framescope as fs
from framescope.base.fields import array, scalar
from framescope.functions import registry
from framescope.functions.installed import TAKEN_NAMES
from framescope.results import Result


def test_a_function_that_did_not_run_is_none_and_a_misspelt_one_an_error():
    result = Result(0, 0.0, 1, 1, 8)
    assert [getattr(result, name) for name in [*registry(), "track", "rules"]] == [None] * (len(registry()) + 2)
    with pytest.raises(AttributeError, match="fsat"):
        _ = result.fsat


def test_no_plug_in_can_take_the_name_of_an_attribute():
    assert {name for name in [*dir(Result), *dir(fs.Config())] if not name.startswith("_")} <= TAKEN_NAMES


def test_wrong_arguments_are_named():
    with pytest.raises(TypeError, match="keep"):
        fs.Pipeline(device="reference").run("demo", keep=None)
    with pytest.raises(TypeError, match="folder"):
        fs.testing.assert_replays(None)


def test_plain_values_have_their_declared_type_and_no_nan():
    @dataclass
    class Part:
        level: float = scalar(float, "")
        lost: float = scalar(float, "")
        rows: np.ndarray = array(np.float32, "", ("a", "b"), whole=("b",))

    part = Part(3, np.float32("nan"), np.array([[np.inf, 1], [0.5, 2]], np.float32))
    plain = Result(0, 0, 1, 1, 8, parts={"mine": part}).to_dict()
    assert repr((plain["time"], plain["mine"])) == "(0.0, {'level': 3.0, 'lost': None, 'rows': [[None, 1], [0.5, 2]]})"
