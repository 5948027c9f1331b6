"""The table at the end of a batch, as CSV and for the terminal."""

import csv
import io
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from rich.cells import cell_len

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
    findings: SourceOutcome | None = None

    @property
    def failures(self) -> int:
        """The failing rules that fired; 1 for a file that could not be analysed."""
        return len(self.findings.failed_rules) + (self.status == "failed") if self.findings else 0


def write_csv(items: Sequence[Item], path: Path) -> None:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(_COLUMNS.split())
    for item in items:
        found = item.findings or SourceOutcome()
        row = [item.source.shown, item.name if item.status in ("done", "skipped") else "", item.status]
        numbers = [found.frames, found.events, len(found.warnings), item.failures]
        words = ["; ".join(found.failed_rules), found.error or "", "; ".join(found.warnings)]
        writer.writerow([*map(csv_text, row), *numbers, *map(csv_text, words), found.seconds, csv_text(found.device)])
    with replacing(path) as file:
        file.write(text.getvalue().encode(errors="backslashreplace"))


def table(items: Sequence[Item]) -> list[str]:
    """The terminal's table and totals. A long table is cut to the files that need a look."""
    shown = list(items)
    if len(shown) > MOST_ROWS_SHOWN:
        notable = [item for item in items if item.findings and (item.failures or item.findings.warnings)]
        shown = sorted(notable, key=lambda item: (item.status != "failed", not item.failures))[:MOST_ROWS_SHOWN]
    rows = [["source", "status", "frames", "events", "warnings", "failures"]] if shown else []
    for item in shown:
        found = item.findings or SourceOutcome()
        error = found.error and found.error.replace(item.source.path, os.path.basename(item.source.path))
        failures = printable(error or ", ".join(found.failed_rules) or "none")
        counts = map(str, (found.frames, found.events, len(found.warnings)))
        rows.append([printable(item.source.shown), item.status, *counts, failures])
    width = max((cell_len(row[0]) for row in rows), default=0)
    lines = [f"{a}{' ' * (width - cell_len(a))}  {b:7}  {c:>8}  {d:>6}  {e:>8}  {f}" for a, b, c, d, e, f in rows]
    if shown and len(shown) < len(items):
        lines.append(f"… and {len(items) - len(shown):,} more")
    statuses = Counter(item.status for item in items)
    parts = [f"{statuses['done']} done", f"{statuses['skipped']} skipped as finished", f"{statuses['failed']} failed"]
    if statuses["not run"]:
        parts.append(f"{statuses['not run']} not run")
    fired = sum(bool(item.findings and item.findings.failed_rules) for item in items)
    rules = f"; a failing rule fired in {fired}" if fired else ""
    if renamed := [item for item in items if item.name != item.source.stem and item.status in ("done", "skipped")]:
        example = printable(f"{renamed[0].name} for {renamed[0].source.shown}")
        lines.append(
            f"{counted(len(renamed), 'recording')} could not take the source's stem as a name, such as {example}"
        )
    return [*lines, f"{counted(len(items), 'source')}: {', '.join(parts)}{rules}"]
