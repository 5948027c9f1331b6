"""Short texts: MOT boxes, the values of options and of the window's fields, and whatever ends up in a message."""

import math

import numpy as np

from framescope.base.messages import printable, redact_url
from framescope.base.timecode import Timecoder, is_timecode
from framescope.capture import ReadRequest, classify
from framescope.cli import bench, export
from framescope.cli.options import parse_frames
from framescope.errors import SettingsError
from framescope.functions.mot import MotFile
from framescope.gui.typing_in import read_value
from framescope.recording.options import parse_size
from tests.fuzz.mutate import mutate_bytes, mutate_text

BOXES = "frame,id,x,y,w,h,conf\n2,-1,11,21,30,40,0.5,-1,-1,-1\n1,7,1.5,1,3,4,0.25\n# note\n2,-1,5,6,7,8\n"
PIECES = [*" \t\n,;:.-+_@/\\?&=%x×e0\uff19٣²\u2212\u202e\x1b", "://", "1 ", "a:", "pwd=", "inf", "nan"]
PIECES += ["aa:/", "aa://b:1"]
LONGEST = 1 << 20


def changed(random, text):
    """Also with long runs of one piece, which show a pattern that takes quadratic time."""
    if random.random() < 0.5:
        return mutate_text(random, text)[:LONGEST]
    place = random.randint(0, len(text))
    piece = random.choice(PIECES) * random.choice([*[1] * 30, 2, 3, 400, 100_000])
    return text[:place] + piece + text[place + random.randrange(2) :]


def fuzz_boxes(random, folder):
    text = BOXES.replace(",", random.choice([",", ",", ", ", ";", " ", "\t", '","']))
    data = changed(random, text).encode(random.choice(["utf-8"] * 8 + ["utf-8-sig", "utf-16"]), errors="replace")
    (folder / "boxes.txt").write_bytes(mutate_bytes(random, data) if random.random() < 0.2 else data)
    file = MotFile.load(folder / "boxes.txt")
    assert np.isfinite(file.boxes).all()
    assert (file.boxes[:, 2:4] > 0).all()
    assert (np.diff(file.frames, prepend=0) >= 0).all()
    assert len(file.frames) == len(file.boxes) == len(file.ids)


def check_frames(text):
    start, stop = ReadRequest(frames=parse_frames(text)).frames
    assert max(start, stop or 0) < 2**63, "a recording cannot count that far"


def check_max_size(text):
    assert 0 < parse_size(text) < 2**63


def check_frame_size(text):
    assert min(bench._parse_size(text)) > 0


def check_interval(text):
    assert 0 < export._seconds(text) < math.inf


def check_timecode(text):
    if not is_timecode(text):
        raise SettingsError("it is no timecode")
    for fps in (0.1, 23.976, 29.97, 59.94, 1000):
        assert Timecoder(fps, text).at(0) != Timecoder(fps, text).at(10)


def check_field(text):
    if text := text.strip():  # an empty field stands for the default
        for kind, item_kind in (("array", "array"), ("array", "string"), ("array", "number"), ("integer", "")):
            read_value(text, kind, item_kind)


OPTIONS = [
    (check_frames, "100:200"),
    (check_max_size, "1.5 GB"),
    (check_frame_size, "1280x720"),
    (check_interval, "0.5min"),
    (check_timecode, "01:09:59;28"),
    (check_field, "1200"),
    (check_field, "[80,5 200], [1, 2]"),
]


def fuzz_options(random, folder):
    check, sample = random.choice(OPTIONS)
    text = changed(random, sample)
    (folder / "option").write_text(f"{check.__name__} {text!a}")
    check(text)


def fuzz_messages(random, folder):
    """Nothing here opens the URL."""
    password = "open" + changed(random, "-")[:40] + "sesame"
    url = f"rtsp://user:{password}@127.0.0.1:554{changed(random, '/video?channel=1')}"
    (folder / "url").write_text(ascii(url))
    assert "sesame" not in redact_url(url), "a password is shown"
    message = printable(changed(random, f"cannot open {redact_url(url)}: it is 'gone'"))
    assert not any(letter < " " or "\x7f" <= letter < "\xa0" for letter in message), "a control character is left"
    message.encode()
    if classify(changed(random, "rtsp://127.0.0.1/%04d.png")) != "stream":
        raise SettingsError("it is no URL")
