"""Refuses work in a forked process that depends on its parent's threads.

A fork copies only the thread that called it. OpenCL drivers and the capture thread are left behind, so whatever waits
for them in the child waits for ever.
"""

import os

from framescope.errors import DeviceError

_ADVICE = (
    'Start the workers with multiprocessing.get_context("spawn"), and make the Pipeline in each; '
    "or fork before framescope first uses a device"
)

_inherited: list[object] = []


class Owner:
    """The process that made an object."""

    def __init__(self, what: str) -> None:
        self._what = what
        self._process = os.getpid()

    @property
    def is_another_process(self) -> bool:
        return os.getpid() != self._process

    def refuse_if_forked(self) -> None:
        if self.is_another_process:
            raise DeviceError(
                f"{self._what} was started before this process was forked, and cannot run here. {_ADVICE}"
            )


def never_free(inherited: object) -> None:
    """Freeing an OpenCL transfer waits for its end, which in a forked process never comes."""
    _inherited.append(inherited)
