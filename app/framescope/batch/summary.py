"""The table at the end of a batch, as CSV and for the terminal."""

import csv
import io
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from rich.cells import cell_len, set_cell_size

from framescope.base.messages import csv_text, printable
from framescope.base.words import counted
from framescope.batch.job import SourceOutcome
from framescope.batch.sources import BatchSource
from framescope.export.output import replacing

MOST_ROWS_SHOWN = 50
_COLUMNS = "source recording status frames events warnings failures failed_rules error warning_text seconds device"


@dataclass(slots=True)
class Item:
    source: BatchSource
    name: str  # of its recording
    status: Literal["done", "skipped", "failed", "not run"] = "not run"
    outcome: SourceOutcome | None = None

    @property
    def failures(self) -> int:
        """The failing rules that fired; 1 for a file that could not be analysed."""
        return len(self.outcome.failed_rules) + (self.status == "failed") if self.outcome else 0


def write_csv(items: Sequence[Item], path: Path) -> None:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(_COLUMNS.split())
    for item in items:
        outcome = item.outcome or SourceOutcome()
        row = [item.source.shown, item.name if item.status in ("done", "skipped") else "", item.status]
        numbers = [outcome.frames, outcome.events, len(outcome.warnings), item.failures]
        words = ["; ".join(outcome.failed_rules), outcome.error or "", "; ".join(outcome.warnings)]
        cells = [*row, *numbers, *words, outcome.seconds, outcome.device]
        writer.writerow(csv_text(cell) if isinstance(cell, str) else cell for cell in cells)
    with replacing(path) as file:
        file.write(text.getvalue().encode(errors="backslashreplace"))


def table(items: Sequence[Item]) -> list[str]:
    """The terminal's table and totals. A long table is cut to the files that need a look."""
    return [*_rows(items), *_totals(items)]


def _rows(items: Sequence[Item]) -> list[str]:
    shown = list(items)
    if len(shown) > MOST_ROWS_SHOWN:
        notable = [item for item in items if item.outcome and (item.failures or item.outcome.warnings)]
        shown = sorted(notable, key=lambda item: (item.status != "failed", not item.failures))[:MOST_ROWS_SHOWN]
    rows = [["source", "status", "frames", "events", "warnings", "failures"]] if shown else []
    for item in shown:
        outcome = item.outcome or SourceOutcome()
        error = outcome.error and outcome.error.replace(item.source.path, os.path.basename(item.source.path))
        failures = printable(error or ", ".join(outcome.failed_rules) or "none")
        counts = map(str, (outcome.frames, outcome.events, len(outcome.warnings)))
        rows.append([printable(item.source.shown), item.status, *counts, failures])
    width = max((cell_len(row[0]) for row in rows), default=0)
    lines = [
        f"{set_cell_size(source, width)}  {status:7}  {frames:>8}  {events:>6}  {warnings:>8}  {failures}"
        for source, status, frames, events, warnings, failures in rows
    ]
    if shown and len(shown) < len(items):
        lines.append(f"… and {len(items) - len(shown):,} more")
    return lines


def _totals(items: Sequence[Item]) -> list[str]:
    lines = []
    statuses = Counter(item.status for item in items)
    parts = [f"{statuses['done']} done", f"{statuses['skipped']} skipped as finished", f"{statuses['failed']} failed"]
    if statuses["not run"]:
        parts.append(f"{statuses['not run']} not run")
    fired = sum(bool(item.outcome and item.outcome.failed_rules) for item in items)
    rules = f"; a failing rule fired in {fired}" if fired else ""
    if renamed := [item for item in items if item.name != item.source.stem and item.status in ("done", "skipped")]:
        example = printable(f"{renamed[0].name} for {renamed[0].source.shown}")
        lines.append(
            f"{counted(len(renamed), 'recording')} could not take the source's stem as a name, such as {example}"
        )
    return [*lines, f"{counted(len(items), 'source')}: {', '.join(parts)}{rules}"]
