"""What the numbers in file names mean: counters, signed or decimal values, clocks and timestamps."""

import itertools
import re
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Literal

from framescope.capture.images.dates import find_clocks, without_am_or_pm
from framescope.capture.stacks.stack import SECONDS_IN

# A dot joins two runs of digits only if no third is joined to them, as in a version or a clock.
_NUMBER = re.compile(
    r"""( (?:--|[-+])? (?: (?<![0-9]\.) [0-9]+\.[0-9]+ (?:e[-+][0-9]{2})? (?!\.?[0-9])
                         | [0-9]e-0[5-9] (?![0-9])
                         | [0-9]+ ) )""",
    re.VERBOSE,
)
_DATE = re.compile(r"(19|20)[0-9]{2}(0[1-9]|1[0-2])[0-3][0-9]([0-2][0-9])?")
_FRACTION = r"\.[0-9]{1,18}"  # of a second; with more places, Decimal would round different times to one
_SIX_DIGIT_CLOCK = re.compile(rf"([01][0-9]|2[0-3])[0-5][0-9][0-5][0-9]({_FRACTION}|[0-9]{{3}})?")
_FOUR_DIGIT_CLOCK = re.compile(r"(0[1-9]|1[0-9]|2[0-3])[0-5][0-9]")
_UNIX_TIME = re.compile(rf"1[0-9]{{9}}({_FRACTION}|([0-9]{{3}}){{0,3}})")  # 2001 to 2033, in seconds to nanoseconds
_UNIT = re.compile(r"[_ ]?(s|sec|min|ms|us|μs|ns)(?![a-z])")
_NEARLY_A_DAY, _DAY = 23 * 3600, 24 * 3600
_BEFORE_A_TRIGGER = re.compile(r"Img-(?!00000)[0-9]{5}")  # a Phantom camera's, which counts on to Img000000
_NAMES_TIME = re.compile(r"(^|[^a-z])(t|time|ts|f|frame)[^a-z]?$")

Meaning = Literal[
    "counter",  # frame numbers, which may have gaps
    "clock",  # a time of day or a date, in seconds
    "elapsed",  # seconds since a start, though it could also be an exposure
    "order",  # tells only which comes first
]


@dataclass(frozen=True)
class NameField:
    """The numbers that stand at one place in a set of names."""

    values: Sequence[Decimal]
    meaning: Meaning
    before: str = ""  # the text that leads up to it
    width: int = 0  # its digits, if they are the same in all names
    has_dash: bool = False  # in all names, so that it may be a minus sign or a separator
    doubt: str = ""  # to tell the user, if it could well have been read otherwise

    @property
    def is_called_time(self) -> bool:
        return self.meaning == "clock" or bool(_NAMES_TIME.search(self.before))


def pattern_of(stem: str) -> str:
    """The name with a star for each number and its sign."""
    return _NUMBER.sub("*", without_am_or_pm(stem.casefold()))


def varying_fields(stems: list[str]) -> list[NameField]:
    """The numbers in which these names differ, from left to right. The names share one pattern."""
    if len(stems) > 1 and all(map(_BEFORE_A_TRIGGER.fullmatch, stems)):
        doubt = "are taken for negative numbers, as a high-speed camera counts up to its trigger"
        return [NameField([Decimal(stem.removeprefix("Img")) for stem in stems], "counter", doubt=doubt)]
    fields = _with_clock(stems) or _fields(stems)
    joined: list[NameField] = []
    for field in fields:
        if joined and _is_fraction_of(joined[-1], field):
            pairs = zip(joined[-1].values, field.values, strict=True)
            joined[-1] = replace(joined[-1], values=[whole + part.scaleb(-field.width) for whole, part in pairs])
        else:
            joined.append(field)
    return [_across_midnight(field) for field in joined if len(set(field.values)) > 1]


def steps_of(values: Sequence[Decimal]) -> list[Decimal]:
    return [after - before for before, after in itertools.pairwise(values)]


def _across_midnight(field: NameField) -> NameField:
    """Times of day that lie just on either side of midnight are taken to cross it."""
    if field.meaning != "clock" or not _crosses_midnight(field.values):
        return field
    values = [value + _DAY if value < _NEARLY_A_DAY else value for value in field.values]
    return replace(field, values=values, doubt="have no date, and are taken to cross midnight")


def _crosses_midnight(seconds: Sequence[Decimal]) -> bool:
    return max(seconds) < _DAY and max(steps_of(sorted(seconds)), default=0) > _NEARLY_A_DAY


def _is_fraction_of(clock: NameField, field: NameField) -> bool:
    """Whether 120000_250 is a quarter of a second past noon. A counter would go up in ones."""
    if clock.meaning != "clock" or field.before not in ("_", "-", "") or field.width not in (3, 6, 9):
        return False
    is_whole = all(value == int(value) for value in clock.values)
    return is_whole and min(steps_of(sorted(set(field.values))), default=1) > 1


def _with_clock(stems: list[str]) -> list[NameField]:
    """The fields of names that all hold a clock; none if one does not."""
    clocks = find_clocks(stems)
    if clocks is None or any(len(set(map(pattern_of, texts))) > 1 for texts in (clocks.before, clocks.after)):
        return []
    doubt = "do not show which number is the day, so the dates that lie closest are taken"
    clock = NameField(
        clocks.seconds, "clock" if clocks.has_time else "order", doubt=doubt if clocks.is_ambiguous else ""
    )
    # The letter keeps a dash that follows the clock from being taken for a sign.
    following = _fields(["x" + text for text in clocks.after])
    return [*_fields(clocks.before), clock, *(replace(f, before=f.before.removeprefix("x")) for f in following)]


def _fields(stems: list[str]) -> list[NameField]:
    """A field for each number in these names, from left to right."""
    parts = (_NUMBER.split(without_am_or_pm(stem.casefold())) for stem in stems)
    columns = _with_decimal_points(list(zip(*parts, strict=True)))
    fields = []
    for place in range(1, len(columns), 2):
        before, numbers, after = columns[place - 1][0], list(columns[place]), columns[place + 1][0]
        # A dash that all names have is a separator, unless it starts the name or follows another separator.
        follows_a_word = before[-1:].isalnum() or (not before and place > 1)
        if follows_a_word and all(number.startswith("-") for number in numbers):
            before, numbers = before + "-", [number[1:] for number in numbers]
        numbers = [number.replace("--", "-") for number in numbers]
        has_dash = all(number.startswith("-") for number in numbers)
        has_dash |= before.endswith("-") and not any(number.startswith("-") for number in numbers)
        if _are_two_counters(numbers):
            halves = zip(*(number.split(".") for number in numbers), strict=True)
            fields += [_field(list(half), before, "") for half in halves]
        else:
            field = replace(_field(numbers, before, after), has_dash=has_dash)
            if _could_be_two_counters(numbers):
                field = replace(field, doubt="are taken for decimals, though the digits after the point could count")
            fields.append(field)
    return fields


def _with_decimal_points(columns: list[tuple[str, ...]]) -> list[tuple[str, ...]]:
    """Joins the two halves of 0,25 or 0p25 or 0_25. The columns are text and numbers in turn."""
    for place in reversed(range(2, len(columns) - 1, 2)):
        wholes, marks, fractions = columns[place - 1 : place + 2]
        if _is_decimal_mark(wholes, marks[0], fractions):
            joined = tuple(f"{whole}.{fraction}" for whole, fraction in zip(wholes, fractions, strict=True))
            columns[place - 1 : place + 2] = [joined]
    return columns


def _is_decimal_mark(wholes: Sequence[str], mark: str, fractions: Sequence[str]) -> bool:
    """Whether the mark is a decimal point. It may also part two counters, so decimals must make more sense."""
    if mark not in (",", "p", "_") or not all(map(str.isdecimal, fractions)) or len(set(fractions)) < 2:
        return False
    widths_differ = len(set(map(len, fractions))) > 1
    if (mark == "_" and not widths_differ) or not all(whole.lstrip("-+").isdecimal() for whole in wholes):
        return False
    numbers = [f"{whole}.{fraction}".replace("--", "-") for whole, fraction in zip(wholes, fractions, strict=True)]
    if _are_two_counters(numbers):
        return False
    steps = steps_of(sorted(map(Decimal, set(numbers))))
    if len(steps) > 1 and len(set(steps)) == 1 and (widths_differ or len(set(wholes)) > 1):
        return True
    as_counter = steps_of(sorted(set(map(Decimal, fractions))))
    return mark != "_" and 2 * as_counter.count(Decimal(1)) < len(as_counter)


def _are_two_counters(numbers: list[str]) -> bool:
    """Whether 1.9 comes before 1.10. Decimals have a fixed number of places, or else end in no needless zero."""
    if not all(re.fullmatch(r"[0-9]+\.[0-9]+", number) for number in numbers):
        return False
    places = {number.partition(".")[2] for number in numbers}
    return len(set(map(len, places))) > 1 and any(len(digits) > 1 and digits.endswith("0") for digits in places)


def _could_be_two_counters(numbers: list[str]) -> bool:
    """Whether they look like 1.8, 1.9, 1.11: as counters they rise in even steps, but in another order."""
    wholes, _, places = zip(*(number.partition(".") for number in numbers), strict=True)
    if len(set(wholes)) > 1 or len(set(places)) < 3 or not all(re.fullmatch("0|[1-9][0-9]*", each) for each in places):
        return False
    as_counters = sorted(set(places), key=int)
    steps = steps_of([Decimal(digits) for digits in as_counters])
    return as_counters != sorted(as_counters) and set(steps) <= {min(steps), 2 * min(steps)}


def _field(numbers: list[str], before: str, after: str) -> NameField:
    """Decide what the numbers at one place in the names mean, from their form and the text on either side."""
    values = [Decimal(number) for number in numbers]
    width = len(numbers[0]) if len(set(map(len, numbers))) == 1 else 0
    field = NameField(values, "counter", before, width)
    is_decimal = any("." in number or "e" in number for number in numbers)
    if all(map(_DATE.fullmatch, numbers)):  # its jump at a month's end is no gap
        return replace(field, meaning="order")
    if all(map(_UNIX_TIME.fullmatch, numbers)) and (is_decimal or width):
        extra_digits = 0 if is_decimal else width - 10
        if not extra_digits or min(steps_of(sorted(set(values))), default=2) > 1:
            return replace(field, values=[value.scaleb(-extra_digits) for value in values], meaning="clock")
    if all(map(_SIX_DIGIT_CLOCK.fullmatch, numbers)):
        with_points = [Decimal(f"{number[:6]}.{number[6:].removeprefix('.')}") for number in numbers]
        if seconds := _as_clock(with_points):
            return replace(field, values=seconds, meaning="clock")
    if all(map(_FOUR_DIGIT_CLOCK.fullmatch, numbers)) and (seconds := _as_clock([100 * value for value in values])):
        return replace(
            field, values=seconds, meaning="clock", doubt="jump from 59 to 00, so they are taken for a clock"
        )
    if unit := _UNIT.match(after):
        scale = Decimal(str(SECONDS_IN[unit[1]]))
        return replace(field, values=[value * scale for value in values], meaning="elapsed")
    if is_decimal:
        counts_frames = before.endswith(("f", "frame"))
        is_elapsed = (not before or field.is_called_time) and not counts_frames
        return replace(field, meaning="elapsed" if is_elapsed else "order")
    return field


def _as_clock(values: list[Decimal]) -> list[Decimal] | None:
    """HHMMSS as seconds, if the numbers jump at the end of each minute and a clock would not."""
    seconds = [value // 10_000 * 3600 + value // 100 % 100 * 60 + value % 100 for value in values]
    if _crosses_midnight(seconds):
        return seconds
    as_counter, as_clock = steps_of(sorted(set(values))), steps_of(sorted(set(seconds)))
    carries = [clock for counter, clock in zip(as_counter, as_clock, strict=True) if counter != clock]
    # Every hundredth frame makes a regular clock too. So a clock must leave fewer places empty than a counter does.
    if not carries or sum(as_clock) / min(as_clock) >= sum(as_counter) / min(as_counter):
        return None
    return seconds if 2 * statistics.median_low(carries) <= 3 * statistics.median_low(as_clock) else None
