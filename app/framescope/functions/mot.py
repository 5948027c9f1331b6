"""Reads boxes in the text format of the MOT Challenge."""

import math
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_hexdigest

from framescope.base.text import decode_text
from framescope.errors import SettingsError
from framescope.functions.files import DataFile, read_named_file

_FORM = "frame, id, x, y, width, height, score"
_SEPARATOR = re.compile(r"\s*[,;]\s*|\s+")
_QUOTED_COMMA = re.compile(r'"-?[\d.]{1,20}(,[\d.]{1,20}){1,2}"')  # how a spreadsheet saves 1,200.5 or 10,5
# What a heading may call the third to the seventh column.
_HEADINGS = {
    "the left edge": r"(topleft|tl)?x(0|1|min|left|tl|topleft)?|left|minx",
    "the top edge": r"(topleft|tl)?y(0|1|min|top|tl|topleft)?|top|miny",
    "the width": r"w|width",
    "the height": r"h|height",
    "the score": r".*(conf|score|prob|flag|mark|active|consider).*",
}
_MAX_COORDINATE = 1e6
_LEAST_SIDE = 1e-3


@dataclass(frozen=True)
class MotFile(DataFile):
    """The file counts frames and pixels from 1. Here they count from 0, as everywhere in framescope."""

    MAX_BYTES: ClassVar[int] = 256 << 20

    frames: NDArray[np.int64] = field(compare=False, repr=False)  # rising, one for each box
    boxes: NDArray[np.float64] = field(compare=False, repr=False)  # x, y, width, height, score; best first in a frame
    ids: NDArray[np.float64] = field(compare=False, repr=False)

    @classmethod
    def load(cls, source: str | os.PathLike[str]) -> Self:
        path, data = read_named_file(source, cls.MAX_BYTES, "file of boxes")
        rows = _rows(decode_text(data, path), path)
        if (rows[:, 6] == -1).all():  # the format's way to say that there are no scores
            rows[:, 6] = 1
        rows = rows[np.lexsort((-rows[:, 6], rows[:, 0]))]
        boxes = rows[:, 2:] - (1, 1, 0, 0, 0)
        return cls(str(path), data, rows[:, 0].astype(np.int64) - 1, boxes, rows[:, 1])

    @property
    def stored_name(self) -> str:
        return f"file-{xxh3_64_hexdigest(self.data)}.txt"

    def rows_of(self, frame: int) -> slice:
        """Where the boxes of one frame are."""
        return slice(*np.searchsorted(self.frames, [frame, frame + 1]).tolist())


def _rows(text: str, path: Path) -> NDArray[np.float64]:
    rows: list[list[float]] = []
    for number, line in enumerate(text.split("\n"), 1):
        has_quoted_comma = _QUOTED_COMMA.search(line)
        line = line.replace('"', "").strip()
        if not line.strip(",;") or line.startswith("#"):
            continue
        try:
            if not rows and line.lower().startswith("frame"):
                _check_heading(line)
            elif has_quoted_comma:
                raise ValueError(f"has {has_quoted_comma[0]}; write decimals with a point, and no comma in a number")
            else:
                rows.append(_row(line))
        except ValueError as error:
            raise SettingsError(f"{path} is not MOT text ({_FORM}): line {number} {error}") from None
    return np.array(rows, np.float64).reshape(-1, 7)


def _check_heading(line: str) -> None:
    """Refuse a heading whose columns would be misread, such as corners in place of a size, or a class as the score."""
    names = re.split(r"[,;\t]" if re.search(r"[,;\t]", line) else " +", line.lower().rstrip(",; "))
    if len(names) < 6:
        raise ValueError(f"is a heading with {len(names)} of the 6 columns that a box needs")
    for name, (meaning, pattern) in zip(names[2:], _HEADINGS.items(), strict=False):
        words = re.sub(r"[(\[].*|[^a-z0-9]", "", name)  # without a unit in brackets
        if not re.fullmatch(rf"(b*box|bb)?({pattern})(px)?", words):
            raise ValueError(f"is a heading that has {name.strip()[:40]!r} where MOT text has {meaning}")


def _row(line: str) -> list[float]:
    if "," in line and re.search(r"[;\t]|\d +\d", line.replace(",\t", ",")):
        raise ValueError("has commas and another separator; write decimals with a point")
    words = _SEPARATOR.split(line.rstrip(",; "))
    if len(words) < 6:
        raise ValueError(f"has {len(words)} of the 6 values that a box needs")
    row = [_number(word) for word in words[:7]]
    frame, _, x, y, width, height = row[:6]
    if not (frame.is_integer() and 1 <= frame < 1 << 53):
        raise ValueError(f"has the frame {frame:g}; frames are whole numbers that count from 1")
    if min(width, height) < _LEAST_SIDE:
        raise ValueError(f"has a box of {width:g}×{height:g} pixels; both sides must be above 0")
    if max(abs(x), abs(y), width, height) > _MAX_COORDINATE:
        raise ValueError(f"has a box beyond {_MAX_COORDINATE:,.0f} pixels")
    return row if len(row) == 7 else [*row, 1.0]


def _number(word: str) -> float:
    try:
        number = float(word)
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise ValueError(f"has {word[:40]!r}, which is not a finite number")
    return number
