"""A function under a name, with its settings. One function can run several times, as `left` and `right`."""

import re
from dataclasses import dataclass, replace
from typing import Any

from framescope.base.answers import Answer, Row
from framescope.base.settings import FunctionSettings
from framescope.functions import registry
from framescope.functions.base import AnyFunction
from framescope.functions.files import StoredFile
from framescope.functions.measurements import Measurements


@dataclass(frozen=True)
class Instance:
    """`name` is that of its settings table, of its part of a result, and the prefix of its columns."""

    name: str
    function: AnyFunction
    settings: FunctionSettings

    @classmethod
    def of(cls, name: str, settings: FunctionSettings) -> "Instance":
        return cls(name, registry()[name if name in registry() else str(settings.function)], settings)

    def reword(self, message: str) -> str:
        """Make a function's message name this instance's settings: "fast.capacity" becomes "left.capacity"."""
        if self.name == self.function.name:
            return message
        keys = "|".join(self.function.Settings.model_fields)
        return re.sub(rf"\b{self.function.name}\.(?=(?:{keys})\b)", f"{self.name}.", message)

    def capped(self, part: Any) -> str | None:
        """A few words when a list in this instance's result holds fewer entries than were found."""
        message = self.function.capped(part)
        return message and self.reword(message)

    def answer(self, measured: Measurements) -> Answer:
        """The function's answer and advice. A further instance puts its name before each row and sentence."""
        items = self.function.answer(self.settings, measured)
        advice = self.function.advice(self.settings, measured)
        if self.name != self.function.name:
            items = [replace(one, label=f"{self.name} {one.label}") if isinstance(one, Row) else one for one in items]
            advice = [f"{self.name}: {self.reword(sentence)}" for sentence in advice]
        return Answer(self.name, items, advice)

    def files(self) -> list[StoredFile]:
        """The files that its settings hold."""
        values = [getattr(self.settings, key) for key in self.function.files]
        return [file for value in values for file in (value if isinstance(value, tuple) else [value]) if file]
