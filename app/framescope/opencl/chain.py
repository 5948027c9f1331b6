"""Commands in order on one queue, tied to those of other queues."""

from collections.abc import Callable, Sequence
from typing import Any

import pyopencl as cl


class Chain:
    """The first command itself waits for the events in `after`, since a barrier costs the host as much as a launch."""

    def __init__(self, queue: cl.CommandQueue, after: Sequence[cl.Event] = ()) -> None:
        self.ends = list(after)  # what a command on another queue must wait for, to follow all of this
        self._queue = queue
        self._wait_for = self.ends or None

    def add(self, enqueue: Callable[..., cl.Event], *arguments: Any) -> cl.Event:
        event = enqueue(self._queue, *arguments, wait_for=self._wait_for)
        self.ends, self._wait_for = [event], None
        return event
