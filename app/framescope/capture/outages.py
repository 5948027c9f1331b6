"""What a camera or stream does when it is lost: it says so, tries again, and in the end gives up."""

import time

from framescope.capture.protocol import ReaderContext
from framescope.capture.settings import StreamSettings
from framescope.errors import SourceError

FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 0.25, 8.0
GAPS_REPORTED = 10  # then only every hundredth
OPEN_SECONDS = 10.0  # a source may take this long over its first picture, however short stream.timeout is
SHORTEST_ATTEMPT_SECONDS = 2.0


class Outages:
    """Call `wait` after each connection that has ended or failed, and `end` at a later one's first picture."""

    def __init__(self, name: str, settings: StreamSettings, context: ReaderContext) -> None:
        self._name, self._settings, self._context = name, settings, context
        self._count = 0
        self._pause = FIRST_PAUSE_SECONDS
        self._lost_at = 0.0
        self._back_at = time.monotonic()

    def seconds_to_open(self) -> float:
        """How long the next attempt may wait. It does not go far past the time to give up."""
        seconds = max(OPEN_SECONDS, self._settings.timeout)
        return min(seconds, max(self._seconds_left(), SHORTEST_ATTEMPT_SECONDS)) if self._context.lost else seconds

    def wait(self, reason: str) -> None:
        """Report the loss, and pause before the next attempt. Raises when it is time to give up."""
        self.report(reason)
        if self._seconds_left() <= 0:
            raise SourceError(
                f"lost {self._name}, and could not reconnect within {self._settings.give_up_after:g} s "
                f"(stream.give_up_after): {reason}"
            )
        self._context.sleep(min(self._pause, self._seconds_left()))
        self._pause = min(2 * self._pause, LONGEST_PAUSE_SECONDS)

    def end(self, gap: float, at: float) -> None:
        """A picture has come, with the time `at`, after `gap` seconds without one."""
        if self._context.lost and self._is_worth_reporting():
            message = f"reconnected to {self._name} after a gap of {gap:.1f} s, at {at:.1f} s"
            self._context.warn(message, kind="connection")
        self._context.lost, self._back_at = False, time.monotonic()

    def report(self, reason: str) -> None:
        """Tell of the loss, unless it is known already."""
        if self._settings.give_up_after == 0:
            raise SourceError(f"lost {self._name}: {reason}")
        if self._context.lost:
            return
        self._context.lost, self._lost_at = True, time.monotonic()
        self._count += 1
        if self._is_worth_reporting():
            message = f"lost {self._name}: {reason}; reconnecting"
            if self._count >= GAPS_REPORTED:
                message += f" (gap number {self._count}; from here only every hundredth is reported)"
            self._context.warn(message, kind="connection")
        if self._lost_at - self._back_at > self._pause:  # a source that drops each connection at once is not back yet
            self._pause = FIRST_PAUSE_SECONDS

    def _seconds_left(self) -> float:
        return self._lost_at + self._settings.give_up_after - time.monotonic()

    def _is_worth_reporting(self) -> bool:
        return self._count <= GAPS_REPORTED or self._count % 100 == 0
