"""What each rule found, and the verdict that follows."""

import bisect
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

from framescope.analysis.parts import Event
from framescope.analysis.settings import RuleSettings
from framescope.analysis.titles import LastFrame, in_titles
from framescope.base.answers import Row, Verdict
from framescope.base.notices import Notice
from framescope.base.timecode import Timecoder
from framescope.base.words import counted
from framescope.config.model import Config
from framescope.engine.run import Run

EVENTS_SHOWN = 20  # in a rule's row
_NO_BOUND = 1e9  # a bound from here up stands for none


@dataclass(frozen=True)
class SourceFacts:
    """What bears on the verdict beside the events. A live source has neither titles nor timecode, and can be rough."""

    last: LastFrame | None = None
    notices: Sequence[Notice] = ()
    timecoder: Timecoder | None = None

    @classmethod
    def of_file(
        cls, last: LastFrame | None, notices: Sequence[Notice], fps: float | None, timecode: str | None
    ) -> Self:
        return cls(last, notices, Timecoder(fps, timecode) if fps else None)

    @classmethod
    def of_run(cls, run: Run) -> Self:
        info = run.info
        return cls() if info.live else cls.of_file(run.analysis.film_end, run.notices, info.fps, info.timecode)

    @property
    def is_damaged(self) -> bool:
        return any(notice.kind == "damage" for notice in self.notices)


@dataclass
class RuleOutcome:
    settings: RuleSettings  # the latest, if they changed during the run
    checked: bool  # its measure had a value
    events: list[Event] = field(default_factory=list)
    failures: int = 0  # its events while it was a failing rule, apart from those below
    in_titles: int = 0  # those that would have failed, if they were not in a film's titles

    @property
    def failed(self) -> bool:
        return self.failures > 0

    @property
    def frames(self) -> int:
        return sum(event.last_frame - event.first_frame + 1 for event in self.events)

    @property
    def condition(self) -> str:
        rule = self.settings
        text = f"{rule.measure} above {rule.above:g}" if rule.below is None else f"{rule.measure} below {rule.below:g}"
        if rule.relative:
            text += f" × {rule.baseline}"
        return text + limit_details(rule)

    def row(self, timecoder: Timecoder | None = None) -> Row:
        label, count = f"rule {self.settings.name}", len(self.events)
        if not count:
            return Row(label, "no events" if self.checked else "not checked; its measure never had a value", value=0)
        ranges = ", ".join(_frames_of(event, timecoder) for event in self.events[:EVENTS_SHOWN])
        rest = f", and {count - EVENTS_SHOWN} more" if count > EVENTS_SHOWN else ""
        if self.in_titles:
            rest += f"; {self.in_titles} in the titles, which is no fault"
        return Row(label, f"{counted(count, 'event')}, frames {ranges}{rest}", self.events[0].first_frame, count)


def limit_details(rule: RuleSettings) -> str:
    """The words that follow a rule's limit, for its bounds and swings. Empty if it has neither."""
    text = ""
    if rule.bounds:
        least, greatest = rule.bounds
        text += f" (kept within {least:g} to {greatest:g})" if greatest < _NO_BOUND else f" (at least {least:g})"
    if rule.swings:
        text += f" either way, with {counted(rule.swings, 'change')} of sign"
    return text


def rule_outcomes(
    configs: Mapping[int, Config], events: Sequence[Event], known: Collection[str], last: LastFrame | None
) -> list[RuleOutcome]:
    """One for each rule that the run ever had. `configs` go by their first frames; `known` measures had a value."""
    rules = {rule.name: rule for config in configs.values() for rule in config.rules}
    outcomes = {name: RuleOutcome(rule, rule.measure in known) for name, rule in rules.items()}
    starts = list(configs)
    excused = in_titles(events, configs[starts[-1]].rules, last) if events and last else set()
    failing = [{rule.name for rule in config.rules if rule.fail} for config in configs.values()]
    for event in events:
        outcome = outcomes[event.rule]
        outcome.events.append(event)
        if event.rule not in failing[max(bisect.bisect_right(starts, event.last_frame) - 1, 0)]:
            continue
        if event in excused:
            outcome.in_titles += 1
        else:
            outcome.failures += 1
    return list(outcomes.values())


def verdict(rules: Sequence[RuleOutcome], incomplete: str | None, source: SourceFacts) -> Verdict:
    """A pass needs the whole source, undamaged, and a value for every failing rule to judge."""
    failing = [rule for rule in rules if rule.settings.fail]
    must_be_whole = any(rule.settings.fail_if_damaged for rule in rules)
    faults = ["The source is damaged or cut short."] if source.is_damaged and must_be_whole else []
    if fired := [rule for rule in rules if rule.failed]:
        names = ", ".join(f"{rule.settings.name} ({counted(rule.failures, 'event')})" for rule in fired)
        faults.append(f"{'A failing rule' if len(fired) == 1 else 'Failing rules'} fired: {names}.")
    if faults:
        return Verdict("failed", "Failed", " ".join(faults))
    if incomplete:
        return Verdict("doubt", "Incomplete", incomplete)
    if failing and source.is_damaged:
        return Verdict("doubt", "Not fully checked", "The source is damaged or cut short.")
    if unchecked := [rule.settings.name for rule in failing if not rule.checked]:
        return Verdict("doubt", "Not fully checked", f"The measure never had a value for: {', '.join(unchecked)}.")
    if failing and (doubts := [notice.text for notice in source.notices if notice.kind == "unchecked"]):
        return Verdict("doubt", "Not fully checked", f"The run warned that {'; '.join(doubts)}.")
    excused = sum(rule.in_titles for rule in rules)
    watched = sum(len(rule.events) for rule in rules) - excused
    others = f" Rules that only watch found {counted(watched, 'event')}." if watched else ""
    if failing:
        return Verdict("passed", "Passed", f"No failing rule fired{' outside the titles' if excused else ''}.{others}")
    return Verdict("plain", "Measured", f"The settings have no failing rule, so there is no pass or fail.{others}")


def _frames_of(event: Event, timecoder: Timecoder | None) -> str:
    timecode = f" at {timecoder.at(event.start)}" if timecoder else ""
    if event.first_frame == event.last_frame:
        return f"{event.first_frame} ({event.start:.2f} s){timecode}"
    return f"{event.first_frame}–{event.last_frame} ({event.start:.2f}–{event.end:.2f} s){timecode}"
