"""Where a run's time goes."""

from collections.abc import Mapping


class Timings:
    """Seconds per frame of each step: "read", "upload", every function, and "analysis".

    The device's steps are sampled, so `latest` holds the newest figure that each step has.
    Reading runs beside the rest, so a run is limited by the larger of "read" and the sum of the others.
    """

    def __init__(self) -> None:
        self.frames = 0
        self._read = self._analysis = self._read_total = self._analysis_total = 0.0
        self._device: Mapping[str, float] = {}
        self._totals: dict[str, tuple[float, int]] = {}

    def add(self, read: float, device: Mapping[str, float], analysis: float) -> None:
        self.frames += 1
        self._read, self._analysis = read, analysis
        if self.frames <= 2:
            self._read_total = self._analysis_total = 0.0
        self._read_total += read
        self._analysis_total += analysis
        if device:
            self._device = device
            for step, value in device.items():
                total, count = self._totals.get(step, (0.0, 0))
                self._totals[step] = (value + (total if count > 1 else 0.0), count + 1)

    @property
    def latest(self) -> Mapping[str, float]:
        return {"read": self._read, **self._device, "analysis": self._analysis} if self.frames else {}

    def mean(self) -> dict[str, float]:
        """Without each step's first figure, if it has others: that one includes opening files and building kernels."""
        if not self.frames:
            return {}
        device = {step: total / max(count - 1, 1) for step, (total, count) in list(self._totals.items())}
        frames = max(self.frames - 1, 1)
        return {"read": self._read_total / frames, **device, "analysis": self._analysis_total / frames}
