import json
import math
from types import SimpleNamespace

import pytest

import framescope as fs
from framescope.capture import ReaderContext, outages
from framescope.capture.outages import Outages
from framescope.capture.settings import StreamSettings
from framescope.config.save import save
from framescope.errors import SettingsError, SourceError


@pytest.fixture
def context(monkeypatch):
    """A context whose pauses take no time, and are the only thing that moves the clock."""
    made = ReaderContext()
    made.pauses = []
    made.sleep = made.pauses.append
    monkeypatch.setattr(outages, "time", SimpleNamespace(monotonic=lambda: sum(made.pauses)))
    return made


def test_attempts_back_off_until_the_time_is_up(context):
    lost = Outages("cam", StreamSettings(give_up_after=30), context)
    for _ in range(8):
        lost.wait("refused")
    assert context.pauses == [0.25, 0.5, 1, 2, 4, 8, 8, 6.25]
    assert lost.seconds_to_open() == 2
    with pytest.raises(SourceError, match=r"within 30 s .*: refused"):
        lost.wait("refused")
    assert [notice.text for notice in context.take_notices()] == ["lost cam: refused; reconnecting"]


def test_patience_can_be_none_or_endless(context):
    with pytest.raises(SourceError, match="lost cam: refused"):
        Outages("cam", StreamSettings(give_up_after=0), context).wait("refused")
    endless = Outages("cam", StreamSettings(give_up_after=math.inf), context)
    for _ in range(20_000):
        endless.wait("refused")
    assert sum(context.pauses) > 24 * 3600


def test_frequent_gaps_are_reported_sparingly(context):
    lost = Outages("cam", StreamSettings(), context)
    for _ in range(200):
        lost.wait("dropped")
        assert context.lost
        lost.end(1, 1)
    assert (len(context.take_notices()), context.lost) == (2 * 12, False)


def test_endless_patience_survives_json_and_a_settings_file(tmp_path):
    (tmp_path / "a.toml").write_text("[stream]\ngive_up_after = inf\n")
    config = fs.Config.load(tmp_path / "a.toml")
    assert config.stream.give_up_after == math.inf
    assert fs.Config.from_dict(json.loads(json.dumps(config.to_dict(), allow_nan=False))) == config
    save(config, tmp_path / "b.toml")
    assert "give_up_after = inf\n" in (tmp_path / "b.toml").read_text()


@pytest.mark.parametrize("value", [0, -1, math.nan, -math.inf, True, "5"])
def test_a_bad_timeout_is_refused(value):
    with pytest.raises(SettingsError, match=r"stream\.timeout"):
        fs.Config.from_dict({"stream": {"timeout": value}})
