"""Where a run's time goes."""

from collections import Counter
from collections.abc import Mapping


class Timings:
    """Seconds per frame of each step: "read", "upload", every function, and "analysis".

    Reading runs beside the rest, so a run is limited by the larger of "read" and the sum of the others.
    """

    def __init__(self) -> None:
        self.frames = 0
        self.latest: Mapping[str, float] = {}
        self._totals: dict[str, float] = {}
        self._counts: Counter[str] = Counter()

    def add(self, seconds: Mapping[str, float]) -> None:
        self.frames += 1
        self.latest = seconds
        self._counts.update(seconds.keys())
        for step, value in seconds.items():
            self._totals[step] = self._totals.get(step, 0.0) + value

    def mean(self) -> dict[str, float]:
        return {step: total / self._counts[step] for step, total in list(self._totals.items())}
