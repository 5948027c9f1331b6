"""The verdict, and the rows of the report's tables of rules, lines and zones."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from framescope.analysis.parts import Crossing, Event, Visit
from framescope.analysis.places import Line
from framescope.analysis.settings import RuleSettings
from framescope.analysis.summary import counted
from framescope.config.model import Config
from framescope.report.timelines import Series


@dataclass(frozen=True)
class Verdict:
    kind: Literal["failed", "doubt", "passed", "plain"]
    word: str
    reason: str


@dataclass
class RuleRow:
    settings: RuleSettings  # the latest, if they changed during the run
    checked: bool  # its measure had a value
    events: list[Event] = field(default_factory=list)

    @property
    def frames(self) -> int:
        return sum(event.last_frame - event.first_frame + 1 for event in self.events)

    @property
    def condition(self) -> str:
        rule = self.settings
        limit = f"above {rule.above:g}" if rule.below is None else f"below {rule.below:g}"
        bounds = f", a limit kept within {rule.bounds[0]:g} to {rule.bounds[1]:g}" if rule.bounds else ""
        return f"{rule.measure} {limit}{' × the median' * rule.relative}{bounds}"


@dataclass(frozen=True)
class ZoneRow:
    name: str
    seconds: list[float]  # of each visit

    @property
    def dwell(self) -> tuple[float, float, float, float]:
        """The mean, median, longest and total."""
        return statistics.fmean(self.seconds), statistics.median(self.seconds), max(self.seconds), sum(self.seconds)


def rule_rows(configs: Sequence[Config], events: Sequence[Event], series: Mapping[str, Series]) -> list[RuleRow]:
    rules = {rule.name: rule for config in configs for rule in config.rules}
    rows = {
        name: RuleRow(rule, rule.measure in series and series[rule.measure].count > 0) for name, rule in rules.items()
    }
    for event in events:
        rows[event.rule].events.append(event)
    return list(rows.values())


def line_rows(configs: Sequence[Config], crossings: Sequence[Crossing]) -> dict[str, Counter[str]]:
    """Each line's counts by direction, noughts included."""
    rows: dict[str, Counter[str]] = {
        line.name: Counter(dict.fromkeys(sorted(Line(line).directions.values()), 0))
        for config in configs
        for line in config.lines
    }
    for crossing in crossings:
        rows[crossing.line][crossing.direction] += 1
    return rows


def zone_rows(configs: Sequence[Config], visits: Sequence[Visit]) -> list[ZoneRow]:
    seconds = defaultdict(list)
    for visit in visits:
        seconds[visit.zone].append(visit.seconds)
    names = dict.fromkeys(zone.name for config in configs for zone in config.zones)
    return [ZoneRow(name, seconds[name]) for name in names]


def verdict(rules: Sequence[RuleRow], failed: bool, finished: bool) -> Verdict:
    """A pass needs a whole recording, and every failing rule to have had something to judge."""
    failing = [row for row in rules if row.settings.fail]
    if failed:
        fired = [row for row in failing if row.events] or [row for row in rules if row.events]
        names = ", ".join(f"{row.settings.name} ({counted(len(row.events), 'event')})" for row in fired)
        return Verdict(
            "failed", "Failed", f"{'A failing rule' if len(fired) == 1 else 'Failing rules'} fired: {names}."
        )
    if not finished:
        return Verdict("doubt", "Incomplete", "The recording is unfinished or damaged. This page covers what is there.")
    if unchecked := [row.settings.name for row in failing if not row.checked]:
        return Verdict("doubt", "Not fully checked", f"The measure never had a value for: {', '.join(unchecked)}.")
    events = sum(len(row.events) for row in rules)
    others = f" Rules that only watch found {counted(events, 'event')}." if events else ""
    if failing:
        return Verdict("passed", "Passed", f"No failing rule fired.{others}")
    return Verdict("plain", "Measured", f"The settings have no failing rule, so there is no pass or fail.{others}")
