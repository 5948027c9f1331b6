"""Finds the titles at either end of a film, where black, fades and still pictures are no faults."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from framescope.analysis.parts import Event
from framescope.analysis.settings import RuleSettings

LONGEST_SECONDS = 30.0
_LONGEST_PAUSE = 3  # frames between two events of the same titles; a measure of change starts a frame late
_LONGEST_SETTLING = 15  # frames

LastFrame = tuple[int, float]  # its number and time


class _Link(NamedTuple):
    """An event that can be a part of titles, measured from one end of the film."""

    nearest: int  # frames
    furthest: int
    seconds: float  # to the furthest frame
    role: str  # its rule's `titles`


def in_titles(events: Sequence[Event], rules: Iterable[RuleSettings], last: LastFrame) -> set[Event]:
    """The events that lie wholly within the opening or the closing titles.

    Titles are an unbroken chain of events from one end of the film, of the rules that have `titles`. They reach as far
    as the innermost "edge", so that a picture which just freezes or goes blue before the end is still a fault.
    """
    roles = {rule.name: rule.titles for rule in rules if rule.titles}
    chain = [event for event in events if event.rule in roles]
    last_frame, last_time = last
    from_start = [_Link(one.first_frame, one.last_frame, one.end, roles[one.rule]) for one in chain]
    from_end = [
        _Link(last_frame - one.last_frame, last_frame - one.first_frame, last_time - one.start, roles[one.rule])
        for one in chain
    ]
    opening, closing = _depth(from_start, last_frame), _depth(from_end, last_frame)
    return {event for event in events if event.last_frame <= opening or last_frame - event.first_frame <= closing}


def _depth(links: list[_Link], last_frame: int) -> int:
    """The furthest frame of the titles at the end that these links are measured from; −1 if there are none."""
    reach, deepest_edge, slack = -1, -1, 0
    for link in sorted(links, key=lambda link: (link.nearest, link.furthest)):
        pause = link.nearest - reach - 1
        if pause > _LONGEST_SETTLING:
            break
        # Compression takes a while to settle on a card, so a card may be found for only the middle of its time.
        own_slack = (link.furthest - link.nearest + 1) // 2 if link.role == "card" else 0
        if pause > max(_LONGEST_PAUSE, slack, own_slack):
            continue
        if link.furthest > reach:
            reach, slack = link.furthest, own_slack
        if link.role == "edge" and link.seconds <= LONGEST_SECONDS and 2 * link.furthest < last_frame:
            deepest_edge = max(deepest_edge, link.furthest)
    return deepest_edge
