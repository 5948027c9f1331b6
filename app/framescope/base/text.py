"""Reads small text files as editors really save them."""

import json
from pathlib import Path

from framescope.errors import SettingsError


def read_text(path: Path, max_bytes: int, kind: str) -> str:
    """Read a file and decode it."""
    return decode_text(read_bytes(path, max_bytes, kind), path)


def read_bytes(path: Path, max_bytes: int, kind: str) -> bytes:
    """The contents of a file of at most `max_bytes`. `kind` names it in messages, as in "settings file"."""
    try:
        with path.open("rb") as file:
            data = file.read(max_bytes + 1)
    except (OSError, ValueError) as error:
        raise SettingsError(f"cannot read the {kind} {path}: {getattr(error, 'strerror', error)}") from None
    if len(data) > max_bytes:
        raise SettingsError(f"{path} is too large for a {kind}; the limit is {max_bytes >> 20} MiB")
    return data


def decode_text(data: bytes, path: Path) -> str:
    """Decode UTF-8, UTF-16 or UTF-32, with or without a byte-order mark. Any line ending comes back as a newline."""
    try:
        # JSON's rule for telling the encodings apart holds for any text that starts with an ASCII character.
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise SettingsError(f"{path} is not UTF-8 or UTF-16 text at line {line}; save it as UTF-8") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")
