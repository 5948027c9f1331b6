"""What each rule found, and the verdict that follows."""

import bisect
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from framescope.analysis.parts import Event
from framescope.analysis.settings import RuleSettings
from framescope.base.answers import Row, Table, TableRow, Verdict, counted
from framescope.config.model import Config

EVENTS_SHOWN = 20  # in a rule's row


@dataclass
class RuleOutcome:
    settings: RuleSettings  # the latest, if they changed during the run
    checked: bool  # its measure had a value
    events: list[Event] = field(default_factory=list)
    failed: bool = False  # it had an event while it was a failing rule

    @property
    def frames(self) -> int:
        return sum(event.last_frame - event.first_frame + 1 for event in self.events)

    @property
    def condition(self) -> str:
        rule = self.settings
        text = f"{rule.measure} above {rule.above:g}" if rule.below is None else f"{rule.measure} below {rule.below:g}"
        if rule.relative:
            text += " × the median"
        if rule.bounds:
            text += f", a limit kept within {rule.bounds[0]:g} to {rule.bounds[1]:g}"
        return text

    def row(self) -> Row:
        label, count = f"rule {self.settings.name}", len(self.events)
        if not count:
            return Row(label, "no events" if self.checked else "not checked; its measure never had a value", value=0)
        ranges = ", ".join(_frames_of(event) for event in self.events[:EVENTS_SHOWN])
        rest = f", and {count - EVENTS_SHOWN} more" if count > EVENTS_SHOWN else ""
        return Row(label, f"{counted(count, 'event')}, frames {ranges}{rest}", self.events[0].first_frame, count)


def rule_outcomes(configs: Mapping[int, Config], events: Sequence[Event], known: Collection[str]) -> list[RuleOutcome]:
    """One for each rule that the run ever had. `configs` go by their first frames; `known` measures had a value."""
    rules = {rule.name: rule for config in configs.values() for rule in config.rules}
    outcomes = {name: RuleOutcome(rule, rule.measure in known) for name, rule in rules.items()}
    starts = list(configs)
    for event in events:
        config = configs[starts[max(bisect.bisect_right(starts, event.last_frame) - 1, 0)]]
        outcome = outcomes[event.rule]
        outcome.events.append(event)
        outcome.failed |= any(rule.fail and rule.name == event.rule for rule in config.rules)
    return list(outcomes.values())


def verdict(rules: Sequence[RuleOutcome], incomplete: str | None) -> Verdict:
    """A pass needs the whole source, and a value for every failing rule to judge."""
    if fired := [rule for rule in rules if rule.failed]:
        names = ", ".join(f"{rule.settings.name} ({counted(len(rule.events), 'event')})" for rule in fired)
        subject = "A failing rule" if len(fired) == 1 else "Failing rules"
        return Verdict("failed", "Failed", f"{subject} fired: {names}.")
    if incomplete:
        return Verdict("doubt", "Incomplete", incomplete)
    failing = [rule for rule in rules if rule.settings.fail]
    if unchecked := [rule.settings.name for rule in failing if not rule.checked]:
        return Verdict("doubt", "Not fully checked", f"The measure never had a value for: {', '.join(unchecked)}.")
    events = sum(len(rule.events) for rule in rules)
    others = f" Rules that only watch found {counted(events, 'event')}." if events else ""
    if failing:
        return Verdict("passed", "Passed", f"No failing rule fired.{others}")
    return Verdict("plain", "Measured", f"The settings have no failing rule, so there is no pass or fail.{others}")


def event_table(events: Sequence[Event]) -> Table:
    rows = [
        TableRow(
            (one.rule, f"{one.first_frame}–{one.last_frame}", f"{one.start:.2f} s", f"{one.end:.2f} s"), one.first_frame
        )
        for one in events
    ]
    return Table("Events", ("Rule", "Frames", "Start", "End"), rows)


def _frames_of(event: Event) -> str:
    if event.first_frame == event.last_frame:
        return f"{event.first_frame} ({event.start:.2f} s)"
    return f"{event.first_frame}–{event.last_frame} ({event.start:.2f}–{event.end:.2f} s)"
