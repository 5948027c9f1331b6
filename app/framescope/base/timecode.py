"""Times as a player's clock shows them, and as SMPTE timecode, which is how editing programs name a frame."""

import math
import re
from dataclasses import dataclass

TIMECODE_PATTERN = "([0-9]{2}):([0-5][0-9]):([0-5][0-9])([:;.,])([0-9]{2,3})"
_TIMECODE = re.compile(TIMECODE_PATTERN)


def clock(seconds: float, digits: int = 2) -> str:
    """Format a time as a player shows it: 1:02.50, or 2:01:02.50."""
    minutes, rest = divmod(round(seconds * 10**digits), 60 * 10**digits)
    hours, minutes = divmod(minutes, 60)
    tail = f"{rest / 10**digits:0{2 + digits + bool(digits)}.{digits}f}"
    return f"{hours}:{minutes:02}:{tail}" if hours else f"{minutes}:{tail}"


def is_timecode(text: str) -> bool:
    return _TIMECODE.fullmatch(text) is not None


@dataclass(frozen=True)
class Timecoder:
    """`start` is the timecode of the first frame. A semicolon in it asks for drop-frame counting."""

    fps: float
    start: str | None = None

    def at(self, seconds: float) -> str:
        """As in 01:00:02:13. A hole in time is counted, as it is on an editor's timeline."""
        base = max(round(self.fps), 1)
        is_ntsc = math.isclose(self.fps, base / 1.001, rel_tol=3e-4)
        match = _TIMECODE.fullmatch(self.start or "00:00:00:00")
        assert match is not None
        hours, minutes, whole_seconds, frames = (int(match[group]) for group in (1, 2, 3, 5))
        # Drop-frame timecode skips this many numbers at each minute but the tenth, to keep up with the clock.
        skipped = base // 15 if match[4] != ":" and base % 30 == 0 else 0

        minutes += 60 * hours
        count = (60 * minutes + whole_seconds) * base + frames - skipped * (minutes - minutes // 10)
        count += round(seconds * (base / 1.001 if is_ntsc else base))
        tens, rest = divmod(count, 600 * base - 9 * skipped)
        count += skipped * (9 * tens + max(rest - skipped, 0) // (60 * base - skipped))

        whole_seconds, frames = divmod(count, base)
        minutes, whole_seconds = divmod(whole_seconds, 60)
        return f"{minutes // 60:02}:{minutes % 60:02}:{whole_seconds:02}{';' if skipped else ':'}{frames:02}"
