"""Globs, and numbered patterns such as %04d.png."""

import glob
import os
import re

NUMBER_FIELD = re.compile(r"%0?(\d{0,2})d")


def is_pattern(name: str) -> bool:
    return bool(NUMBER_FIELD.search(os.path.basename(name)) or re.search(r"[*?]|\[.+]", name))


def expand(pattern: str) -> list[str]:
    """The paths that a glob matches. Brackets are a set of characters only where no name has them as written."""
    folder = pattern
    while folder and not os.path.isdir(folder) and os.path.dirname(folder) != folder:
        folder = os.path.dirname(folder)
    existing, rest = glob.escape(folder), pattern[len(folder) :]
    as_written = glob.glob(existing + rest.replace("[", "[[]"), recursive=True) if "[" in rest else []
    return sorted(as_written or glob.glob(existing + rest, recursive=True))
