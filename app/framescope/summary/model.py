"""All the answers of one run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from framescope.analysis.parts import AnalysisTables
from framescope.base.answers import Answer, AnswerItem, Row, Verdict
from framescope.base.messages import printable
from framescope.summary.checks import RuleOutcome, SourceFacts
from framescope.summary.counts import Dwell, LineTotal
from framescope.summary.tables import crossing_table, event_table


@dataclass(frozen=True)
class Summary:
    verdict: Verdict
    functions: Mapping[str, Answer]  # by instance, for those that have something to say
    tracks: int | None  # how many came to count; None without tracking
    lines: Sequence[LineTotal]
    zones: Sequence[Dwell]
    doubts: Sequence[str]  # why the counts may mislead, such as a line outside the picture
    rules: Sequence[RuleOutcome]
    tables: AnalysisTables
    source: SourceFacts

    def counts(self) -> Answer:
        items: list[AnswerItem] = [] if self.tracks is None else [Row("tracks", str(self.tracks), value=self.tracks)]
        items += [line.row() for line in self.lines]
        items += [zone.row() for zone in self.zones]
        if self.tables.crossings:
            items.append(crossing_table(self.tables.crossings))
        return Answer("Counts", items, self.doubts)

    def checks(self) -> Answer:
        items: list[AnswerItem] = [rule.row(self.source.timecoder) for rule in self.rules]
        if self.tables.events:
            items.append(event_table(self.tables.events, self.source.timecoder))
        if self.source.is_damaged and any(rule.settings.fail_if_damaged for rule in self.rules):
            items.append(Row("source", "damaged or cut short, so it does not pass"))
        return Answer("Rules", items)

    def answers(self) -> list[Answer]:
        """Each function's answer, then the counts, then the rules. Empty ones are left out."""
        answers = [*self.functions.values(), self.counts(), self.checks()]
        return [answer for answer in answers if answer.items or answer.advice]

    def text(self) -> list[str]:
        """The lines for a terminal: every row, then all advice."""
        answers = self.answers()
        lines = [f"{row.label}: {row.text}" for answer in answers for row in answer.rows]
        lines += [advice for answer in answers for advice in answer.advice]
        return [printable(line) for line in lines]
