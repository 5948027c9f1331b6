"""Crossings and events as the tables of an answer."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar, overload

from framescope.analysis.parts import Crossing, Event
from framescope.base.answers import Table, TableRow
from framescope.base.timecode import Timecoder

T = TypeVar("T")


def crossing_table(crossings: Sequence[Crossing]) -> Table:
    def row_of(one: Crossing) -> TableRow:
        return TableRow((one.line, one.direction, str(one.track), str(one.frame), f"{one.time:.2f} s"), one.frame)

    return Table("Crossings", ("Line", "Direction", "Track", "Frame", "Time"), _LazyRows(crossings, row_of))


def event_table(events: Sequence[Event], timecoder: Timecoder | None) -> Table:
    def row_of(one: Event) -> TableRow:
        cells = [one.rule, f"{one.first_frame}–{one.last_frame}", f"{one.start:.2f} s", f"{one.end:.2f} s"]
        return TableRow([*cells, timecoder.at(one.start)] if timecoder else cells, one.first_frame)

    headings = ["Rule", "Frames", "Start", "End"]
    return Table("Events", [*headings, "Timecode"] if timecoder else headings, _LazyRows(events, row_of))


class _LazyRows(Sequence[TableRow]):
    """Words a row when it is asked for. There may be thousands, of which the window shows eight."""

    def __init__(self, items: Sequence[T], row_of: Callable[[T], TableRow]) -> None:
        self._items: Sequence[Any] = items
        self._row_of: Callable[[Any], TableRow] = row_of

    def __len__(self) -> int:
        return len(self._items)

    @overload
    def __getitem__(self, index: int) -> TableRow: ...
    @overload
    def __getitem__(self, index: slice) -> list[TableRow]: ...
    def __getitem__(self, index: int | slice) -> TableRow | list[TableRow]:
        if isinstance(index, slice):
            return [self._row_of(item) for item in self._items[index]]
        return self._row_of(self._items[index])
