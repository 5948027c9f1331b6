import math

import pytest

from framescope.errors import SettingsError
from framescope.gui.typing_in import read_value


@pytest.mark.parametrize(
    ("text", "kinds", "value"),
    [
        ("0,5", ["number"], 0.5),
        ("−1,25", ["number"], -1.25),
        ("0,125", ["number"], 0.125),
        ("inf", ["number"], math.inf),
        ("100,000", ["integer"], 100_000),
        ("10 10 100 100", ["array", "integer"], [10, 10, 100, 100]),
        ("[10,10, 100,100]", ["array", "integer"], [10, 10, 100, 100]),
        ("1920x1080", ["array", "integer"], [1920, 1080]),
        ("80,200", ["array", "number"], [80, 200]),
        ("80,5; 200", ["array", "number"], [80.5, 200]),
        ("auto", ["array", "number"], "auto"),
        ("black, blur", ["array", "string"], ["black", "blur"]),
        ("[1, 2], [3, 4]", ["array", "array"], [[1, 2], [3, 4]]),
    ],
)
def test_values_are_read_as_people_write_them(text, kinds, value):
    assert read_value(text, *kinds) == value


@pytest.mark.parametrize(
    ("text", "kind", "reason"),
    [("1,500", "number", "1500 or 1.500"), ("2.5", "integer", "whole"), ("1.2,3", "number", "not a number")],
)
def test_what_is_unclear_is_refused(text, kind, reason):
    with pytest.raises(SettingsError, match=reason):
        read_value(text, kind)
