"""Makes text safe to show: without passwords, terminal escapes or spreadsheet formulas.

Errors, notices and all that a command prints pass through `printable`, so code that words a message need not.
"""

import re
import unicodedata

# A URL may have lost a slash to pathlib. A scheme has at least two letters, unlike a drive on Windows.
_AFTER_SCHEME = r"(?<=\w\w):[/\\]{1,2}+"
_USER = rf"{_AFTER_SCHEME}[^\s:/\\]*+:"
# A password runs to the last @ of its word, since people paste passwords with @, / and # in them unescaped. The second
# branch passes over a word without an @, which would otherwise be searched again from each colon.
_LOGIN = re.compile(rf"({_USER})\S*@|{_USER}\S*")
# One with a space runs to the next @, unless what follows the colon is a port or a space: then the URL has no login.
_LOGIN_WITH_SPACE = re.compile(rf"({_USER})(?!\d*[\s/:,'\"])[^@\n]{{1,64}}@")
_WHOLE_LOGIN = re.compile(r"^((?:[\w+.-]+:[/\\]++)?[^:/]*:(?![/\\])|[\w+.-]+:[/\\]++[^:/]*:).*@", re.DOTALL)
# Many cameras take the password as a parameter, in the query or in the path.
_PARAMETER = re.compile(
    r"((?:pass(?:word|wd|phrase)?|pwd|psw|loginpas|token|secret|key|auth|sig(?:nature)?)=)"
    r"(?!\*\*\*[:;,.')]*(?!\S))[^&\s]*",  # what is hidden already keeps the punctuation after it
    re.IGNORECASE,
)
_URL = re.compile(rf"{_AFTER_SCHEME}\S+")
_JOINERS = "\u200c\u200d"  # invisible, but part of ordinary words in several scripts


def printable(text: str) -> str:
    """The text as one line that is safe for a terminal, a log or XML: without passwords, and with controls escaped."""
    text = redact(text)
    if text.isprintable():
        return text
    return "".join(letter if _is_harmless(letter) else ascii(letter)[1:-1] for letter in text)


def printable_lines(text: str) -> str:
    """Like `printable`, but keeps line breaks. For text whose line breaks are our own."""
    return "\n".join(map(printable, text.split("\n")))


def redact(text: str) -> str:
    """The text with the password of every URL in it replaced by ***."""
    text = _LOGIN.sub(lambda login: f"{login[1]}***@" if login[1] else login[0], text)
    text = _LOGIN_WITH_SPACE.sub(r"\1***@", text)
    return _URL.sub(lambda url: _PARAMETER.sub(r"\1***", url[0]), text)


def redact_url(url: str) -> str:
    """Like `redact`, for one URL alone, which may lack its scheme."""
    return _PARAMETER.sub(r"\1***", _WHOLE_LOGIN.sub(r"\1***@", url))


def csv_text(cell: str) -> str:
    """Put an apostrophe before text such as =1+1, which a spreadsheet would run as a formula."""
    is_formula = cell.lstrip().startswith(("=", "+", "-", "@")) or cell.startswith(("\t", "\r"))
    return f"'{cell}" if is_formula else cell


def _is_harmless(letter: str) -> bool:
    return letter.isprintable() or letter in _JOINERS or unicodedata.category(letter) == "Zs"
