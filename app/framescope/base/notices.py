"""Notices: what a user should know about a run that went on all the same."""

from dataclasses import dataclass
from typing import Literal

from framescope.base.messages import printable

NoticeKind = Literal[
    "damage",  # pictures are broken or lost in the data, or the file is cut short
    "missing",  # images are absent from a numbered sequence
    "connection",  # a stream was lost, came back or ended
    "clock",  # the source's times restart
    "capped",  # a list was full, so part of a result was left out
    "device",  # the device is not the one that was expected
    "ambiguity",  # the source can be read in several ways, and one was chosen
    "ignored",  # a setting or option had no effect
    "incomplete",  # the results do not cover the whole source
    "unchecked",  # a check that users rely on could not be made in full
    "other",
]


@dataclass(frozen=True)
class Notice:
    """One warning. Code decides by `kind`; `text` is for people, and may hold any file name."""

    kind: NoticeKind
    text: str
    frame: int | None = None  # where it happened, if that is known

    def __post_init__(self) -> None:
        object.__setattr__(self, "text", printable(self.text))

    def __str__(self) -> str:
        return self.text
