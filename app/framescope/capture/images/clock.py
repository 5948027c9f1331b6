"""Gives each frame of a sequence or stack its time: from the files, else from their names, else from a steady rate."""

import statistics
from collections.abc import Sequence
from decimal import Decimal

from framescope.capture.images.gaps import slots_of
from framescope.capture.images.numbers import steps_of
from framescope.capture.images.series import ImageSeries
from framescope.capture.protocol import DEFAULT_FPS, ReaderContext, ReadOptions, ignore_fps
from framescope.capture.stacks.stack import LONGEST_SPAN, Stack, are_plausible_times


class ImageClock:
    """Times the planes of a series in turn. `first` are its first few files, which show if it has times of its own."""

    def __init__(
        self, series: ImageSeries, first: list[Stack], name: str, options: ReadOptions, context: ReaderContext
    ) -> None:
        self._name, self._context = name, context
        self._slots = slots_of(series, name, context)
        self._named = self._times_in_names(series, options)
        self._date = first[0].start if self._dates_rise(first) else None
        between_files = None
        if self._date is not None:
            between_files = _usual_step([stack.start for stack in first if stack.start is not None])
        elif self._named:
            between_files = _usual_step(self._named)
        interval = first[0].interval if first[0].count > 1 else between_files or first[0].interval
        self.own_times = interval is not None
        if self.own_times and options.retime is None:
            ignore_fps(options, context, name)
        given = options.fps or first[0].playing_rate or DEFAULT_FPS
        self.fps = 1 / interval if interval else given
        self._step = 1 / self.fps
        self._file: int | None = None
        self._ticks = -1  # of the steady rate, up to the latest plane
        self._begins = self._shift = 0.0
        self._planes = 0  # of this file so far
        self._latest: float | None = None
        self._origin: tuple[int, float] | None = None  # the ticks and the time of frame 0

    def begin_file(self, index: int, stack: Stack) -> None:
        """The planes that follow are those of this file of the series."""
        slots = 1 if self._file is None else self._slots[index] - self._slots[self._file]
        self._file, self._planes = index, 0
        self._ticks += slots - 1
        if not self.own_times:
            return
        date = stack.start
        if self._date is not None and date is not None and abs(date - self._date) > LONGEST_SPAN:
            date = None
        if self._date is not None and date is not None:
            self._begins = float(date - self._date) + self._shift
        elif self._date is None and self._named:
            self._begins = float(self._named[index] - self._named[0]) + self._shift
        else:
            self._begins = 0.0 if self._latest is None else self._latest + slots * self._step
        if stack.interval is None and (stack.count > 1 or (self._date is not None and date is None)):
            self._context.warn(f"not all of {self._name} has times; those go on at the last rate", "some", kind="clock")
        self._step = stack.interval if stack.interval and stack.count > 1 else self._step

    def pass_plane(self, stated: float | None) -> None:
        """Move on to the next plane, readable or not. `stated` is its time within its file."""
        self._ticks += 1
        time = self._begins + (self._planes * self._step if stated is None else stated)
        self._planes += 1
        if self.own_times and self._latest is not None and time <= self._latest:
            self._context.warn_of_restart(self._name, self._latest + self._step)
            late = self._latest + self._step - time
            time, self._begins, self._shift = time + late, self._begins + late, self._shift + late
        self._latest = time

    def time(self) -> float:
        """The seconds of the latest plane. The first plane that is asked about is at 0."""
        latest = self._latest or 0.0
        self._origin = self._origin or (self._ticks, latest)
        return round(latest - self._origin[1], 12) if self.own_times else (self._ticks - self._origin[0]) / self.fps

    def _times_in_names(self, series: ImageSeries, options: ReadOptions) -> list[Decimal]:
        field = series.field
        if field is None or not (field.meaning == "clock" or (field.meaning == "elapsed" and options.fps is None)):
            return []
        if not _are_plausible(field.values):
            self._context.warn(f"the times in the names of {self._name} cannot be true, and are not used", kind="clock")
            return []
        return list(field.values)

    def _dates_rise(self, first: list[Stack]) -> bool:
        dates = [stack.start for stack in first if stack.start is not None]
        if len(dates) < 2 or first[0].start is None:
            return False
        do_rise = _are_plausible(dates)
        if not do_rise and len(set(dates)) > 1:
            self._context.warn(
                f"the dates in {self._name} do not rise with the names, so they are not used", kind="clock"
            )
        return do_rise


def _are_plausible(times: Sequence[Decimal]) -> bool:
    return are_plausible_times([float(time - times[0]) for time in times])


def _usual_step(times: list[Decimal]) -> float:
    return float(statistics.median_low(steps_of(times)))
