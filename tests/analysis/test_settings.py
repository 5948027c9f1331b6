import re

import pytest

import framescope as fs
from framescope.errors import SettingsError

RULE = {"name": "few", "measure": "fast.count", "below": 9}
LINE = {"name": "gate", "points": [[5, 0], [5, 9]]}

MISTAKES = {
    "did you mean 'fast.count'": {"rule": [RULE | {"measure": "fast.cuont"}]},
    "unknown measure 'fast.corners'": {"rule": [RULE | {"measure": "fast.corners"}]},
    "spot does not run": {"rule": [RULE | {"measure": "spot.x"}]},
    "track does not run": {"rule": [RULE | {"measure": "track.count"}]},
    "exactly one of below and above": {"rule": [RULE | {"above": 1}]},
    "bounds needs relative": {"rule": [RULE | {"bounds": [1, 2]}]},
    "2 rules have the name 'few'": {"rule": [RULE, RULE]},
    "names itself": {"rule": [RULE | {"unless": ["few"]}]},
    "did you mean 'few'": {"rule": [RULE, RULE | {"name": "x", "unless": ["fwe"]}]},
    "2 lines have": {"line": [LINE, LINE]},
    "need a function that gives boxes": {"fast": {}, "line": [LINE]},
    "points are the same": {"line": [LINE | {"points": [[1, 1], [1, 1]]}]},
    "one straight line": {"zone": [{"name": "z", "polygon": [[0, 0], [0, 0], [1, 1], [3, 3]]}]},
    "at least three": {"zone": [{"name": "z", "polygon": [[0, 0], [1, 1]]}]},
}


@pytest.mark.parametrize("message", MISTAKES)
def test_mistakes_are_named(message):
    with pytest.raises(SettingsError, match=re.escape(message)):
        fs.Config.from_dict(MISTAKES[message])


def test_a_line_switches_tracking_on_for_rules_to_measure():
    config = fs.Config.from_dict({"line": [LINE], "rule": [RULE | {"measure": "track.count"}]})
    assert fs.Config.from_dict(config.to_dict()).analysis == config.analysis
