"""Reads a kernel's parameters from its source, so that a launch can pass arguments by name.

Drivers can list them too, but not for a program that was loaded from a cached binary.
"""

import re
from typing import NamedTuple

_COMMENT = re.compile(r"//.*")
_MACRO = re.compile(r"^#define (\w+)(?:\(([^)]*)\))? +(.+)$", re.MULTILINE)


class Parameter(NamedTuple):
    name: str
    type: str  # "pointer", or a scalar type such as "int" or "float"


def parameters_of(source: str, kernel: str) -> list[Parameter]:
    """The kernel's parameters in order, with macros such as VIEW(type) expanded."""
    text = _COMMENT.sub("", source).replace("\\\n", " ")
    signature = re.search(rf"\bvoid {kernel}\(([^{{]*)\)\s*{{", text)
    if signature is None:
        raise TypeError(f"the program has no kernel {kernel}")
    macros = {name: (re.findall(r"\w+", names), body) for name, names, body in _MACRO.findall(text)}
    parameters = []
    for declaration in _expand(signature[1], macros).split(","):
        *type_words, name = re.findall(r"\w+", declaration)
        parameters.append(Parameter(name, "pointer" if "*" in declaration else type_words[-1]))
    return parameters


def _expand(text: str, macros: dict[str, tuple[list[str], str]]) -> str:
    def replace(use: re.Match[str]) -> str:
        if use[1] not in macros:
            return use[0]
        names, body = macros[use[1]]
        values = dict(zip(names, (use[2] or "").split(","), strict=False))
        body = re.sub(r"\w+", lambda word: values.get(word[0], word[0]).strip(), body)
        return _expand(body.replace("##", ""), macros)

    return re.sub(r"\b(\w+)(?:\(([^()]*)\))?", replace, text)
