"""Keeps passwords in URLs out of messages, titles and recordings."""

import re

# Also what is left of a URL when its scheme was forgotten, or pathlib took one of its slashes.
URL_LIKE = re.compile(r"[\w+.-]{2,}:([/\\]|.*@)", re.DOTALL)

# Greedy up to the last @, since people paste passwords with @, / and # in them unescaped.
_LOGIN = re.compile(r"(://[^\s:/]*:)\S*@")
_WHOLE_LOGIN = re.compile(r"^((?:[\w+.-]+:[/\\]+)?[^:/]*:(?![/\\])|[\w+.-]+:[/\\]+[^:/]*:).*@", re.DOTALL)
# Many cameras take the password as a parameter, in the query or in the path.
_PARAMETER = re.compile(
    r"((?:pass(?:word|wd|phrase)?|pwd|psw|loginpas|token|secret|key|auth|sig(?:nature)?)=)[^&\s]*", re.IGNORECASE
)
_URL = re.compile(r"://\S+")


def redact(text: str) -> str:
    """The text with the password of every URL in it replaced by ***."""
    text = _LOGIN.sub(r"\1***@", text)
    return _URL.sub(lambda url: _PARAMETER.sub(r"\1***", url[0]), text)


def redact_url(url: str) -> str:
    """The same for one URL alone, where even a space can be part of the password."""
    return _PARAMETER.sub(r"\1***", _WHOLE_LOGIN.sub(r"\1***@", url))
