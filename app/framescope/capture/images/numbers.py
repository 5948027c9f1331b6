"""What the numbers in file names mean: counters, signed or decimal values, clocks and timestamps."""

import itertools
import re
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from decimal import Decimal
from typing import Literal

# A dot joins two runs of digits only if no third is joined to them, as in a version or a clock.
_NUMBER = re.compile(r"([-+]?(?:(?<![0-9]\.)[0-9]+\.[0-9]+(?:e-[0-9]{2})?(?!\.?[0-9])|[0-9]+))")
_DATE_AND_TIME = re.compile(
    r"""(?<!\d) (?P<year>(?:19|20)\d\d) [-_.]? (?P<month>\d\d) [-_.]? (?P<day>\d\d) (?:[-_\ T.]{0,3}|\ at\ )
    (?P<hour>\d\d) (?P<mark>[-_.:h]?) (?P<minute>\d\d)
    (?: (?:(?P=mark)|m) (?P<second>\d\d) (?:[.,]? (?P<fraction>\d{1,9}))? )? (?!\d)""",
    re.ASCII | re.VERBOSE,
)
_TIME_OF_DAY = re.compile(
    r"""(?<!\d) (?P<hour>\d\d) (?P<mark>[-_.:h]) (?P<minute>\d\d) (?:(?P=mark)|m) (?P<second>\d\d)
    (?:[.,] (?P<fraction>\d{1,9}))? (?!\d)""",
    re.ASCII | re.VERBOSE,
)
_DATE = re.compile(r"(19|20)[0-9]{2}(0[1-9]|1[0-2])[0-3][0-9]([0-2][0-9])?")
_SIX_DIGIT_CLOCK = re.compile(r"([01][0-9]|2[0-3])[0-5][0-9][0-5][0-9]")
_UNIX_TIME = re.compile(r"1[0-9]{9}(\.[0-9]+|([0-9]{3}){0,3})")  # 2001 to 2033, from seconds down to nanoseconds
_UNIT = re.compile(r"[_ ]?(s|sec|ms|us|ns)(?![a-z])")
_UNIT_EXPONENTS = {"s": 0, "sec": 0, "ms": -3, "us": -6, "ns": -9}
_NAMES_TIME = re.compile(r"(^|[^a-z])(t|time|ts|f|frame)[^a-z]?$")

# A counter may have gaps. A clock is in seconds. So is "elapsed", though it could be an exposure. "Order" is only that.
Meaning = Literal["counter", "clock", "elapsed", "order"]


@dataclass(frozen=True)
class NameField:
    """The numbers that stand at one place in a set of names."""

    values: Sequence[Decimal]
    meaning: Meaning
    before: str = ""  # the text that leads up to it
    width: int = 0  # its digits, if they are the same in all names

    @property
    def is_called_time(self) -> bool:
        return self.meaning == "clock" or bool(_NAMES_TIME.search(self.before))


def pattern_of(stem: str) -> str:
    """The name with a star for each number and its sign."""
    return _NUMBER.sub("*", stem.casefold())


def varying_fields(stems: list[str]) -> list[NameField]:
    """The numbers in which these names differ, from left to right. The names share one pattern."""
    fields = _with_clock(stems, _DATE_AND_TIME) or _with_clock(stems, _TIME_OF_DAY) or _fields(stems)
    joined: list[NameField] = []
    for field in fields:
        if joined and _is_fraction_of(joined[-1], field):
            pairs = zip(joined[-1].values, field.values, strict=True)
            joined[-1] = replace(joined[-1], values=[whole + part.scaleb(-field.width) for whole, part in pairs])
        else:
            joined.append(field)
    return [field for field in joined if len(set(field.values)) > 1]


def steps_of(values: Sequence[Decimal]) -> list[Decimal]:
    return [after - before for before, after in itertools.pairwise(values)]


def _is_fraction_of(clock: NameField, field: NameField) -> bool:
    """Whether 120000_250 is a quarter of a second past noon. A counter would go up in ones."""
    if clock.meaning != "clock" or field.before not in ("_", "-", "") or field.width not in (3, 6, 9):
        return False
    is_whole = all(value == int(value) for value in clock.values)
    return is_whole and min(steps_of(sorted(set(field.values))), default=1) > 1


def _with_clock(stems: list[str], clock: re.Pattern[str]) -> list[NameField]:
    """The fields of names that all hold this kind of clock; none if one does not."""
    matches = [match for stem in stems if (match := clock.search(stem))]
    if len(matches) < len(stems):
        return []
    try:
        seconds = [_seconds(match.groupdict()) for match in matches]
    except ValueError:  # no such day or hour
        return []
    # 20240131_000007 is more likely frame 7 than seven seconds past midnight.
    if all(match["hour"] == "00" and not match["mark"] for match in matches) and max(seconds) - min(seconds) < 3600:
        return []
    before, after = [m.string[: m.start()] for m in matches], [m.string[m.end() :] for m in matches]
    if len(set(map(pattern_of, before))) > 1 or len(set(map(pattern_of, after))) > 1:
        return []
    # The letter keeps a dash that follows the clock from being taken for a sign.
    following = [replace(field, before=field.before.removeprefix("x")) for field in _fields(["x" + a for a in after])]
    return [*_fields(before), NameField(seconds, "clock"), *following]


def _seconds(clock: dict[str, str | None]) -> Decimal:
    year, month, day = int(clock.get("year") or 1970), int(clock.get("month") or 1), int(clock.get("day") or 1)
    hour, minute, second = (int(clock[part] or 0) for part in ("hour", "minute", "second"))
    moment = datetime(year, month, day, hour, minute, second, tzinfo=UTC)
    return int(moment.timestamp()) + Decimal(f"0.{clock['fraction'] or 0}")


def _fields(stems: list[str]) -> list[NameField]:
    columns = list(zip(*(_NUMBER.split(stem.casefold()) for stem in stems), strict=True))
    fields = []
    for place in range(1, len(columns), 2):
        before, numbers, after = columns[place - 1][0], list(columns[place]), columns[place + 1][0]
        # A dash that all names have is a separator, unless it starts the name or follows another separator.
        follows_a_word = before[-1:].isalnum() or (not before and place > 1)
        if follows_a_word and all(number.startswith("-") for number in numbers):
            before, numbers = before + "-", [number[1:] for number in numbers]
        if _are_two_counters(numbers):
            halves = zip(*(number.split(".") for number in numbers), strict=True)
            fields += [_field(list(half), before, "") for half in halves]
        else:
            fields.append(_field(numbers, before, after))
    return fields


def _are_two_counters(numbers: list[str]) -> bool:
    """Whether 1.9 comes before 1.10. Decimals have a fixed number of places, or else end in no needless zero."""
    if not all(re.fullmatch(r"[0-9]+\.[0-9]+", number) for number in numbers):
        return False
    places = {number.partition(".")[2] for number in numbers}
    return len(set(map(len, places))) > 1 and any(len(digits) > 1 and digits.endswith("0") for digits in places)


def _field(numbers: list[str], before: str, after: str) -> NameField:
    values = [Decimal(number) for number in numbers]
    width = len(numbers[0]) if len(set(map(len, numbers))) == 1 else 0
    field = NameField(values, "counter", before, width)
    is_decimal = any("." in number for number in numbers)
    if all(map(_DATE.fullmatch, numbers)):  # its jump at a month's end is no gap
        return replace(field, meaning="order")
    if all(map(_UNIX_TIME.fullmatch, numbers)) and (is_decimal or width):
        extra_digits = 0 if is_decimal else width - 10
        if not extra_digits or min(steps_of(sorted(set(values))), default=2) > 1:
            return replace(field, values=[value.scaleb(-extra_digits) for value in values], meaning="clock")
    if all(map(_SIX_DIGIT_CLOCK.fullmatch, numbers)) and (seconds := _as_clock(values)):
        return replace(field, values=seconds, meaning="clock")
    if unit := _UNIT.match(after):
        return replace(field, values=[value.scaleb(_UNIT_EXPONENTS[unit[1]]) for value in values], meaning="elapsed")
    if is_decimal:
        counts_frames = before.endswith(("f", "frame"))
        is_elapsed = (not before or field.is_called_time) and not counts_frames
        return replace(field, meaning="elapsed" if is_elapsed else "order")
    return field


def _as_clock(values: list[Decimal]) -> list[Decimal] | None:
    """HHMMSS as seconds, if the numbers jump at the end of each minute and a clock would not."""
    seconds = [value // 10_000 * 3600 + value // 100 % 100 * 60 + value % 100 for value in values]
    as_counter, as_clock = steps_of(sorted(set(values))), steps_of(sorted(set(seconds)))
    carries = [clock for counter, clock in zip(as_counter, as_clock, strict=True) if counter != clock]
    if not carries or len(set(as_counter)) == 1:
        return None
    return seconds if 2 * statistics.median_low(carries) <= 3 * statistics.median_low(as_clock) else None
