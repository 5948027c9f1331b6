import pickle
import sys

import pytest

from framescope.base.messages import printable, redact, redact_url
from framescope.base.notices import Notice
from framescope.cli import main
from framescope.errors import FramescopeWarning, KernelError, SourceError


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("rtsp://ann:pw@host:554/a", "rtsp://ann:***@host:554/a"),
        ("rtsp://ann:p@s/s#:@host/a", "rtsp://ann:***@host/a"),
        ("http://host/a?user=ann&pwd=pw&x=1", "http://host/a?user=ann&pwd=***&x=1"),
        ("rtsp://host/user=ann&password=pw&channel=1", "rtsp://host/user=ann&password=***&channel=1"),
        ("lost http://a:b@c and http://d:e@f", "lost http://a:***@c and http://d:***@f"),
        ("no /home/http:/ann:pw@host/a?token=t", "no /home/http:/ann:***@host/a?token=***"),
        (r"no C:\runs\http:\ann:pw@host\a", r"no C:\runs\http:\ann:***@host\a"),
        ("no rtsp://ann:two words@host/a", "no rtsp://ann:***@host/a"),
    ],
)
def test_passwords_are_hidden(text, expected):
    assert redact(text) == expected
    assert redact(expected) == expected


@pytest.mark.parametrize(
    "text",
    [
        "http://host:80/a",
        "lost http://host:80: see shot@2x.png",
        "lost http://host: see shot@2x.png",
        "lost http://host/a?pwd=***: timed out",
        "key=value.mp4",
        r"C:\key=value\12:30@2x.png",
        "Bild\u00a0für 映像\u3000一 می\u200cشود.mp4",
    ],
)
def test_other_text_is_left_alone(text):
    assert printable(text) == text


@pytest.mark.parametrize("piece", ["aa:/", "aa://b:1", "\\"])
def test_a_long_text_is_searched_only_once(piece):
    text = "rtsp:" + piece * 50_000  # searching it again from each piece would take minutes
    assert redact(text) == redact_url(text) == text


def test_a_url_alone_may_lack_its_scheme():
    assert redact_url("ann:two words@host/a") == "ann:***@host/a"


def test_errors_and_warnings_are_safe_to_print():
    text, expected = "a\x1b[2J\x9b\r\n\u202e http://ann:pw@host", r"a\x1b[2J\x9b\r\n\u202e http://ann:***@host"
    error = SourceError(text)
    assert {str(error), str(pickle.loads(pickle.dumps(error))), str(FramescopeWarning(text))} == {expected}
    assert Notice("other", text).text == expected
    assert str(KernelError("line 1\nline\x1b 2")) == "line 1\nline\\x1b 2"


@pytest.mark.parametrize("before", [["export"], ["record", "demo", "--config"], ["devices"]])
def test_a_command_shows_neither_password_nor_escape(before, monkeypatch, capfd, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("framescope.cli._route_messages", lambda: None)
    monkeypatch.setattr(sys, "argv", ["framescope", *before, "http://ann:s3cret@host/\x1b[2J"])
    with pytest.raises(SystemExit):
        main()
    printed = "".join(capfd.readouterr())
    assert "ann:***@host" in printed
    assert "s3cret" not in printed
    assert "\x1b" not in printed
