import dataclasses
import json

import numpy as np
import pytest

import framescope as fs
from framescope.export.jsonl import json_line
from framescope.plugin import array, scalar
from tests.images import picture


@dataclasses.dataclass
class Awkward:
    missing: float = scalar(float, "")
    singles: np.ndarray = array(np.float32, "", ("a", "b"))
    swapped: np.ndarray = array(np.int16, "")
    flags: np.ndarray = array(bool, "")
    none: np.ndarray = array(np.int32, "", ("x", "y"))


def test_a_line_holds_exactly_what_to_dict_does():
    with fs.Pipeline(
        fs.Config.from_dict({"hog": {"threshold": -100}, "fast": {}, "minmax": {}}), "reference"
    ) as pipeline:
        (result,) = pipeline.run([picture(70, 130)])
    singles = np.array([[0.1, np.nan, 7], [np.inf, 1e-7, 8]], np.float32)[:, :2]
    part = Awkward(np.nan, singles, np.array([1, -2], ">i2"), np.array([True, False]), np.empty((0, 2), np.int32))
    result.parts["awkward"], result.file = part, "zoë\udcff.png"
    line = json_line(result)
    assert line.isascii()
    assert line.count(b"\n") == 1
    assert repr(json.loads(line)) == repr(result.to_dict())


@pytest.mark.parametrize("odd_one", [0, 16_384, 16_385, -1])
@pytest.mark.parametrize("columns", [2, 3, 4])
def test_long_lists_of_whole_numbers(columns, odd_one):
    @dataclasses.dataclass
    class Listed:
        rows: np.ndarray = array(np.int32, "", tuple("abcd"[:columns]))

    rows = np.random.default_rng(0).integers(0, 5000, (columns, 1200), np.int32).T
    rows[700] = odd_one
    result = fs.Result(0, 0.0, 1, 1, 8, parts={"listed": Listed(rows)})
    assert json_line(result) == json.dumps(result.to_dict(), separators=(",", ":")).encode() + b"\n"
