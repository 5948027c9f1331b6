"""Reads numbers and lists as people type them. What could mean two things is refused, never guessed."""

import math
import re
import string
from typing import Any

from framescope.config.files import parse_assignment
from framescope.errors import SettingsError
from framescope.recording.options import parse_size

_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+")
_NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?|inf", re.IGNORECASE)
_BETWEEN_VALUES = re.compile(r"\s*+[;×x]\s*|\s*+,\s+|\s+,?")


def read_number(text: str, whole: bool = False) -> float:
    """Read one number, with a point or a comma before its decimals."""
    text = text.strip().replace("−", "-")
    if _THOUSANDS.fullmatch(text):
        if not whole:
            plain, fraction = text.replace(",", ""), text.replace(",", ".", 1)
            raise SettingsError(f"'{text}' could mean {plain} or {fraction}; write one of those")
        text = text.replace(",", "")
    if not _NUMBER.fullmatch(text.replace(",", ".")):
        raise SettingsError(f"'{text:.80}' is not a number")
    value = float(text.replace(",", "."))
    if not whole:
        return value
    if not math.isfinite(value) or not value.is_integer():
        raise SettingsError(f"'{text:.80}' is not a whole number")
    return int(value)


def read_size(text: str) -> int:
    """Read a recording's size, such as "1,5 GB", as bytes."""
    number = text.rstrip(string.ascii_letters)
    try:
        return parse_size(f"{read_number(number):f}{text[len(number) :]}")
    except SettingsError:
        raise SettingsError(f"a size is 10 kB or more, such as 500 MB or 1.5 GB, not '{text:.80}'") from None


def read_list(text: str, whole: bool) -> list[float]:
    """Read numbers that are set apart by spaces, commas, semicolons or ×.

    Between fractions that are already set apart, as in "80,5 200", a comma marks the decimals.
    """
    words = _BETWEEN_VALUES.split(text.strip("[]() "))
    if whole or len(words) == 1:
        words = [part for word in words for part in word.split(",")]
    return [read_number(word, whole) for word in words if word]


def read_value(text: str, kind: str, item_kind: str = "") -> Any:
    """Read a setting whose JSON type is `kind`, and whose entries, if it is a list, are of `item_kind`."""
    if kind == "string":
        return text
    if not text[0].isalpha():  # a word, such as auto, is left to the setting to judge
        if kind in ("integer", "number"):
            return read_number(text, whole=kind == "integer")
        if item_kind in ("integer", "number") and not text.startswith(("'", '"')):
            return read_list(text, whole=item_kind == "integer")
    if item_kind == "string" and not text.startswith(("'", '"', "[")):
        return [word.strip() for word in text.split(",")]
    # Pairs in brackets, such as the points of a line, are entries; one pair of brackets round everything is not.
    bracketed = text.startswith("[") and (text.count("[") == 1 or text.startswith("[["))
    if kind == "array" and not bracketed and item_kind not in ("integer", "number"):
        text = f"[{text}]"
    return parse_assignment(f"value={text}")["value"]
