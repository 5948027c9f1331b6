"""Finds the titles at either end of a film, where black, fades and still pictures are no faults."""

from collections.abc import Callable, Iterable, Sequence

from framescope.analysis.parts import Event
from framescope.analysis.settings import RuleSettings

LONGEST_SECONDS = 30.0
_LONGEST_PAUSE = 3  # frames between two events of the same titles; a measure of change starts a frame late
_LONGEST_SETTLING = 15  # frames

LastFrame = tuple[int, float]  # its number and time


def in_titles(events: Sequence[Event], rules: Iterable[RuleSettings], last: LastFrame) -> set[Event]:
    """The events that lie wholly within the opening or the closing titles.

    Titles are an unbroken chain of events from one end of the film, of the rules that have `titles`. They reach as far
    as the innermost "edge", so that a picture which just freezes or goes blue before the end is still a fault.
    """
    roles = {rule.name: rule.titles for rule in rules if rule.titles}
    chain = [event for event in events if event.rule in roles]
    last_frame, last_time = last

    def depth(span: Callable[[Event], tuple[int, int, float]]) -> int:
        """`span` gives an event's nearest and furthest frame, and its furthest time, counted from one end."""
        reach, deepest_edge, slack = -1, -1, 0
        for event in sorted(chain, key=span):
            nearest, furthest, seconds = span(event)
            # Compression takes a while to settle on a card, so a card may be found for only the middle of its time.
            own_slack = (furthest - nearest + 1) // 2 if roles[event.rule] == "card" else 0
            if nearest - reach - 1 > max(_LONGEST_PAUSE, min(max(slack, own_slack), _LONGEST_SETTLING)):
                continue
            if furthest > reach:
                reach, slack = furthest, own_slack
            if roles[event.rule] == "edge" and seconds <= LONGEST_SECONDS and 2 * furthest < last_frame:
                deepest_edge = max(deepest_edge, furthest)
        return deepest_edge

    opening = depth(lambda event: (event.first_frame, event.last_frame, event.end))
    closing = depth(lambda e: (last_frame - e.last_frame, last_frame - e.first_frame, last_time - e.start))
    return {event for event in events if event.last_frame <= opening or last_frame - event.first_frame <= closing}
