import pytest

from framescope.base.timecode import Timecoder, clock

NTSC = 30000 / 1001


@pytest.mark.parametrize(
    ("fps", "start", "frame", "expected"),
    [
        (25, None, 0, "00:00:00:00"),
        (25, "09:59:59:20", 7, "10:00:00:02"),
        (24000 / 1001, None, 86400, "01:00:00:00"),
        (NTSC, None, 1800, "00:01:00:00"),
        (NTSC, "00:00:00;00", 1799, "00:00:59;29"),
        (NTSC, "00:00:00;00", 1800, "00:01:00;02"),
        (NTSC, "00:00:00;00", 17982, "00:10:00;00"),
        (NTSC, "01:01:00;02", 0, "01:01:00;02"),
        (2 * NTSC, "00:00:00;00", 3600, "00:01:00;04"),
        (0.2, None, 13, "00:01:05:00"),
    ],
)
def test_frames_are_counted_as_smpte_does(fps, start, frame, expected):
    assert Timecoder(fps, start).at(frame / fps) == expected


@pytest.mark.parametrize(
    ("seconds", "digits", "text"),
    [(0, 2, "0:00.00"), (59.999, 2, "1:00.00"), (7262.5, 2, "2:01:02.50"), (65, 0, "1:05")],
)
def test_clock(seconds, digits, text):
    assert clock(seconds, digits) == text
