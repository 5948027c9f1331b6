"""Dates and times of day, as cameras and programs write them into file names."""

import contextlib
import re
from datetime import UTC, datetime
from decimal import Decimal
from typing import NamedTuple

_YEAR_FIRST = r"(?P<date1>(?:19|20)\d\d) [-_.]? (?P<date2>\d\d) [-_.]? (?P<date3>\d\d)"
_YEAR_LAST = r"(?P<date1>\d\d) (?P<dash>[-_.]?) (?P<date2>\d\d) (?P=dash) (?P<date3>(?:19|20)\d\d)"
_SHORT_YEAR = r"(?P<date1>\d\d) (?P<dash>[-_.]?) (?P<date2>\d\d) (?P=dash) (?P<date3>\d\d)"
_THEN = r"(?:[-_\ T.]{0,3}|\ at\ )"
_HOUR = r"(?P<hour>\d\d|(?<!\d)\d(?=[:h]|[-_.]\d\d[-_.]\d\d))"
_HALF_DAY = r"(?!\d) (?:[-_\ \u202f]? (?P<half>[ap]m) (?![a-z]))?"
_SECONDS = r"(?:(?P=mark)|m) (?P<second>\d\d)"
_TIME = rf"""{_HOUR} (?P<mark>[-_.:h]?) (?P<minute>\d\d)
    (?: {_SECONDS} (?:[.,s]? (?P<fraction>\d{{1,9}}))? )? {_HALF_DAY}"""
# Without a year of four digits beside it, less is taken for a time.
_WHOLE_TIME = rf"(?P<minute>\d\d) {_SECONDS} (?:[.,s] (?P<fraction>\d{{1,9}}))? {_HALF_DAY}"


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(rf"(?<!\d) {text}", re.ASCII | re.VERBOSE | re.IGNORECASE)


# Each way to write a clock, the surest first, with the orders that its day, month and year may have.
_FORMS = (
    (_pattern(_YEAR_FIRST + _THEN + _TIME), ("ymd",)),
    (_pattern(rf"{_YEAR_LAST} (?!\d) {_THEN} {_TIME}"), ("dmy", "mdy")),
    (_pattern(rf"{_SHORT_YEAR} [-_\ T] {_HOUR} (?P<mark>[-_.:h]?) {_WHOLE_TIME}"), ("ymd", "dmy", "mdy")),
    (_pattern(rf"(?=\d\d[-_.]) {_YEAR_LAST} (?!\d) (?![-_\ ]\d)"), ("dmy", "mdy")),
    (_pattern(rf"(?P<hour>\d\d|\d(?=[.:h])) (?P<mark>[-_.:h]) {_WHOLE_TIME}"), ("",)),
)
_FAR_LONGER = 100  # a reading of the dates that lasts this many times as long as another is no rival to it
_AM_OR_PM = re.compile(r"(?<=[0-9])[-_ \u202f]?[ap]m(?![a-z])")


class Clocks(NamedTuple):
    """The clock in each of a set of names, and the text round it."""

    seconds: list[Decimal]
    before: list[str]
    after: list[str]
    has_time: bool  # or else it is only a date
    is_ambiguous: bool  # the day and the month could be the other way round, and that would matter


def without_am_or_pm(stem: str) -> str:
    return _AM_OR_PM.sub("", stem)


def find_clocks(stems: list[str]) -> Clocks | None:
    """None unless all these names hold a clock of one form. Of several readings, the shortest in time wins."""
    for form, orders in _FORMS:
        if not form.search(stems[0]):
            continue
        matches = [match for stem in stems if (match := form.search(stem))]
        if len(matches) < len(stems):
            continue
        readings = []
        for order in orders:
            with contextlib.suppress(ValueError):  # no such day or hour
                readings.append([_seconds(match.groupdict(), order) for match in matches])
        if not readings:
            continue
        spans = [max(reading) - min(reading) for reading in readings]
        has_time = "hour" in form.groupindex
        # 20240131_000007 is more likely frame 7 than seven seconds past midnight.
        if has_time and min(spans) < 3600 and all(match["hour"] == "00" and not match["mark"] for match in matches):
            continue
        before = [match.string[: match.start()] for match in matches]
        after = [match.string[match.end() :] for match in matches]
        is_ambiguous = any(min(spans) < span < _FAR_LONGER * min(spans) for span in spans)
        return Clocks(readings[spans.index(min(spans))], before, after, has_time, is_ambiguous)
    return None


def _seconds(clock: dict[str, str | None], order: str) -> Decimal:
    date = {letter: int(clock[f"date{place}"] or 0) for place, letter in enumerate(order, 1)}
    year = date.get("y", 1970)
    hour, minute, second = (int(clock.get(part) or 0) for part in ("hour", "minute", "second"))
    if half := clock.get("half"):
        hour = hour % 12 + (12 if half.lower() == "pm" else 0)
    moment = datetime(
        year + 2000 if year < 100 else year, date.get("m", 1), date.get("d", 1), hour, minute, second, tzinfo=UTC
    )
    return int(moment.timestamp()) + Decimal(f"0.{clock.get('fraction') or 0}")
