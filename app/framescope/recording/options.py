"""What a recording holds besides results, as `record` takes it."""

import math
import re
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Literal, get_args

from framescope.base.words import nearest
from framescope.errors import SettingsError
from framescope.recording.origin import can_be_read_again

Keep = Literal["all", "events", "none"]

DEFAULT_AROUND = 2.0
_UNITS = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "t": 10**12, "ki": 2**10, "mi": 2**20, "gi": 2**30, "ti": 2**40}


@dataclass(frozen=True)
class RecordOptions:
    keep: Keep | None = None  # which frames are stored. Unset: all if the source cannot be read again, else none
    around: float = DEFAULT_AROUND  # seconds kept before and after each event or crossing
    max_size: int | None = None  # bytes
    video: bool = False
    force: bool = False

    @classmethod
    def parse(
        cls,
        *,
        keep: str | None = None,
        keep_frames: bool = False,
        around: float | None = None,
        max_size: int | str | None = None,
        video: bool = False,
        force: bool = False,
    ) -> "RecordOptions":
        """Check the options as a user gives them."""
        choices: dict[str, Keep] = {choice: choice for choice in get_args(Keep)}
        if keep is not None and str(keep).lower() not in choices:
            raise SettingsError(f"--keep {keep!r:.80} is not valid; {nearest(str(keep), choices)}")
        chosen = None if keep is None else choices[keep.lower()]
        if keep_frames:
            if chosen not in (None, "all"):
                raise SettingsError(f"--keep-frames means --keep all, so it cannot go with --keep {chosen}")
            chosen = "all"
        if around is not None and chosen != "events":
            raise SettingsError("--around needs --keep events")
        if around is not None and not (isinstance(around, Real) and 0 <= around < math.inf):
            raise SettingsError(f"--around takes seconds from 0, not {around!r:.80}")
        seconds = DEFAULT_AROUND if around is None else float(around)
        return cls(chosen, seconds, None if max_size is None else parse_size(max_size), video, force)

    def keep_for(self, source: object) -> Keep:
        return self.keep or ("none" if can_be_read_again(source) else "all")

    def run_keeps(self, source: object) -> frozenset[str]:
        """What the results must carry: the `keep` of `Pipeline.run`."""
        if self.video:
            return frozenset({"digest", "image", "colour"})
        return frozenset({"digest"} if self.keep_for(source) == "none" else {"digest", "image"})


def parse_size(size: int | str) -> int:
    """Bytes, from a number or from text such as "500MB"."""
    count = 0
    if isinstance(size, str):
        match = re.fullmatch(r"([0-9]{0,18}\.?[0-9]{1,18}) *([kmgt]i?|)b?", size.strip().lower())
        count = round(float(match[1]) * _UNITS[match[2]]) if match else 0
    elif isinstance(size, Integral) or (isinstance(size, float) and math.isfinite(size)):
        count = int(size)
    # A bare 500 is far more likely to lack its unit than to mean bytes.
    if not 10_000 <= count < 10**18:
        raise SettingsError(f"--max-size takes a size from 10kB, such as 500MB or 20GB, not {size!r:.80}")
    return count
