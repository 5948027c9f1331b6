"""Small phrases that messages and answers share."""

import difflib
from collections.abc import Iterable, Sequence


def counted(count: int, noun: str) -> str:
    """The number with its noun, as in "1 frame" and "2 frames"."""
    return f"{count} {noun}{'' if count == 1 else 's'}"


def some_of(things: Sequence[object], most: int = 5) -> str:
    """The first few things and the number of the rest, as in "a, b and 7 more"."""
    return ", ".join(map(str, things[:most])) + (f" and {len(things) - most} more" if len(things) > most else "")


def size_words(size: int, space: str = " ") -> str:
    """A number of bytes, as in "1.5 GB". Without the space, it can follow `--max-size`."""
    return f"{size / 1e9:g}{space}GB" if size >= 1e9 else f"{size / 1e6:g}{space}MB"


def nearest(word: str, choices: Iterable[str]) -> str:
    """The end of a message about a word that is none of the choices."""
    choices = list(choices)
    close = difflib.get_close_matches(word.lower(), choices, n=1, cutoff=0.5)
    return f"did you mean '{close[0]}'?" if close else f"choose from {', '.join(choices)}"
