"""Runs an iterator a few items ahead, on a thread of its own."""

import threading
from collections.abc import Generator, Iterator
from queue import SimpleQueue
from typing import TypeVar

T = TypeVar("T")


def read_ahead(items: Iterator[T], depth: int) -> Generator[T, None, None]:
    """The same items, and the same error after them. Once this is closed, nothing touches `items` any more.

    FFmpeg's threads start on a picture only while their caller is inside the decoder. So they would stand idle
    whenever the capture thread converts a frame, unless another thread does the calling.
    """
    ready: SimpleQueue[tuple[T] | BaseException | None] = SimpleQueue()
    go_on: SimpleQueue[bool] = SimpleQueue()
    closed = threading.Event()

    def produce() -> None:
        try:
            for item in items:
                ready.put((item,))
                if closed.is_set() or not go_on.get():
                    return
            ready.put(None)
        except BaseException as error:
            ready.put(error)

    for _ in range(depth - 1):
        go_on.put(True)
    thread = threading.Thread(target=produce, name="framescope-decode", daemon=True)
    thread.start()
    try:
        while (entry := ready.get()) is not None:
            if isinstance(entry, BaseException):
                raise entry
            go_on.put(True)
            yield entry[0]
    finally:
        closed.set()
        go_on.put(False)
        thread.join()
