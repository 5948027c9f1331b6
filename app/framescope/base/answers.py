"""Answers: what a run says about the user's question. The terminal, the report and the window show the same ones.

The words are chosen where an answer is made. Whoever shows one only lays it out, and never searches its text.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from numpy.typing import NDArray


@dataclass(frozen=True)
class Row:
    """One statement. The terminal prints it as "label: text"."""

    label: str
    text: str
    frame: int | None = None  # the frame that it is about; a click in the window goes there
    value: float | None = None  # its main number, for a meter or a program
    secondary: bool = False  # true but beside the point of this run, so the report leaves it out


@dataclass(frozen=True)
class TableRow:
    cells: Sequence[str]
    frame: int | None = None


@dataclass(frozen=True)
class Table:
    """A list that is too long for the terminal."""

    title: str
    headings: Sequence[str]
    rows: Sequence[TableRow]


@dataclass(frozen=True, eq=False)
class Curve:
    """Points in order. A NaN breaks the line."""

    x: NDArray[Any]
    y: NDArray[Any]
    label: str = ""


@dataclass(frozen=True)
class Plot:
    """Curves on shared axes, such as a beam's profile. The axes' labels include their units."""

    title: str
    x_label: str
    y_label: str
    curves: Sequence[Curve]
    spatial: bool = False  # x and y are places in the picture: both have one scale, and y points down


@dataclass(frozen=True, eq=False)
class HeatMap:
    """A value for each cell of a grid over the picture, as rows of columns. NaN where there is none."""

    title: str
    values: NDArray[Any]
    low: float = 0.0  # the ends of the colour scale
    high: float = 1.0

    def shares(self) -> NDArray[Any]:
        """Each value's place on the colour scale, from 0 to 1."""
        shares: NDArray[Any] = (self.values - self.low) / ((self.high - self.low) or 1)
        return shares.clip(0, 1)


AnswerItem = Row | Table | Plot | HeatMap


@dataclass(frozen=True)
class Answer:
    """What one function, the counting or the rules found."""

    title: str
    items: Sequence[AnswerItem]
    advice: Sequence[str] = ()  # why the answer may mislead, and what to set

    @property
    def rows(self) -> list[Row]:
        return [item for item in self.items if isinstance(item, Row)]


@dataclass(frozen=True)
class Verdict:
    kind: Literal["failed", "doubt", "passed", "plain"]
    word: str
    reason: str
