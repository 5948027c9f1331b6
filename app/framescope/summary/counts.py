"""Totals for each line, and dwell for each zone."""

import math
import statistics
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from framescope.analysis.parts import Crossing, Visit
from framescope.analysis.places import directions_of
from framescope.base.answers import Row
from framescope.base.words import counted
from framescope.config.model import Config


@dataclass(frozen=True)
class LineTotal:
    name: str
    counts: Counter[str]  # by direction, noughts included

    def row(self) -> Row:
        text = ", ".join(f"{count} {direction}" for direction, count in self.counts.items())
        return Row(f"line {self.name}", text, value=self.counts.total())


@dataclass(frozen=True)
class Dwell:
    name: str  # of the zone
    seconds: list[float]  # of each visit

    @property
    def statistics(self) -> tuple[float, float, float, float]:
        """The mean, median, longest and total. There must be a visit."""
        return statistics.fmean(self.seconds), statistics.median(self.seconds), max(self.seconds), sum(self.seconds)

    def row(self) -> Row:
        text = counted(len(self.seconds), "visit")
        if self.seconds:
            mean, _, longest, _ = self.statistics
            text += f", dwell {mean:.1f} s on average, longest {longest:.1f} s"
        return Row(f"zone {self.name}", text, value=len(self.seconds))


def line_totals(configs: Sequence[Config], crossings: Sequence[Crossing]) -> list[LineTotal]:
    """One for each line that the run ever had."""
    counts: dict[str, Counter[str]] = {
        line.name: Counter(dict.fromkeys(directions_of(line).values(), 0))
        for config in configs
        for line in config.lines
    }
    for crossing in crossings:
        counts.setdefault(crossing.line, Counter())[crossing.direction] += 1
    return [LineTotal(name, by_direction) for name, by_direction in counts.items()]


def dwells(configs: Sequence[Config], visits: Sequence[Visit]) -> list[Dwell]:
    """One for each zone that the run ever had."""
    seconds: dict[str, list[float]] = {zone.name: [] for config in configs for zone in config.zones}
    for visit in visits:
        seconds.setdefault(visit.zone, []).append(visit.seconds)
    return [Dwell(name, of_zone) for name, of_zone in seconds.items()]


def out_of_reach(config: Config, sizes: Collection[tuple[int, int]]) -> list[str]:
    """Name the lines and zones outside the picture. Settings made for a larger one would give a plausible 0."""
    if not sizes:
        return []
    width, height = np.max(list(sizes), axis=0).tolist()
    places = [("line", line.name, np.array(line.points)) for line in config.lines]
    places += [("zone", zone.name, np.array(zone.polygon)) for zone in config.zones]
    return [
        f"{kind} {name} lies outside the {width}×{height} picture, so nobody can reach it"
        for kind, name, points in places
        if (points.min(axis=0) > (width, height)).any() or (points.max(axis=0) < 0).any()
    ]


def scores_too_low(config: Config, tracks: int, best_score: float) -> list[str]:
    """Say so if there were boxes, and no track because even the best of them scored too low."""
    if not config.track or tracks or not -math.inf < best_score < config.track.start_score:
        return []
    scores = f"the best score is {best_score:.3g}, and track.start_score is {config.track.start_score:g}"
    return [f"no box could start a track: {scores}"]
