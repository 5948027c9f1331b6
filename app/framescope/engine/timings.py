"""Where a run's time goes."""

from collections.abc import Mapping


class Timings:
    """Seconds per frame of each step: "read", "upload", every function, and "analysis".

    The device's steps are sampled, so `latest` holds the newest figure that each step has.
    Reading runs beside the rest, so a run is limited by the larger of "read" and the sum of the others.
    """

    def __init__(self) -> None:
        self.frames = 0
        self.latest: Mapping[str, float] = {}
        self._totals: dict[str, tuple[float, int]] = {}

    def add(self, read: float, device: Mapping[str, float], analysis: float) -> None:
        self.frames += 1
        seconds = {"read": read, **device, "analysis": analysis}
        self.latest = seconds if device else {**self.latest, **seconds}
        for step, value in seconds.items():
            total, count = self._totals.get(step, (0.0, 0))
            self._totals[step] = (value + (total if count > 1 else 0.0), count + 1)

    def mean(self) -> dict[str, float]:
        """Without each step's first figure, if it has others: that one includes opening files and building kernels."""
        return {step: total / max(count - 1, 1) for step, (total, count) in list(self._totals.items())}
