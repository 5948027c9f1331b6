"""How a table of settings is declared.

A setting is one pydantic field with its default, range and a line of help:

    threshold: int = Field(20, ge=1, le=255, description="How far the ring must differ from the centre.")

TOML, `--set`, keyword arguments, the window's controls and the reference page all follow from that.
"""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, Self, get_args, get_origin

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from framescope.base.limits import MAX_SIDE
from framescope.base.words import nearest
from framescope.errors import SettingsError

Coordinate = Annotated[int, Field(ge=0, lt=MAX_SIDE)]
Length = Annotated[int, Field(ge=1, le=MAX_SIDE)]
Region = tuple[Coordinate, Coordinate, Length, Length]


class Settings(BaseModel):
    """One TOML table. Strict, so that `true` is never taken for 1, nor "3" for 3."""

    model_config = ConfigDict(frozen=True, extra="forbid", strict=True, allow_inf_nan=False, defer_build=True)

    @classmethod
    def parse(cls, values: Mapping[str, Any], table: str = "", other_keys: Iterable[str] = ()) -> Self:
        """Validate, or raise a SettingsError that names the key (as `table.key`) and the nearest valid choice.

        `other_keys` are those that the caller reads itself; a misspelt key may have meant one of them.
        """
        try:
            return cls.model_validate(dict(values))
        except ValidationError as error:
            raise SettingsError(cls._explain(error.errors()[0], values, table, other_keys)) from None

    @classmethod
    def choices(cls, key: str) -> tuple[str, ...]:
        """The words that a setting accepts; empty when it is not a choice among words."""
        annotation = cls.model_fields[key].annotation if key in cls.model_fields else None
        return get_args(annotation) if get_origin(annotation) is Literal else ()

    @model_validator(mode="before")
    @classmethod
    def _normalise(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        return {
            key: value.lower() if isinstance(value, str) and cls.choices(key) else _plain(value)
            for key, value in values.items()
        }

    @classmethod
    def _explain(
        cls, problem: Mapping[str, Any], values: Mapping[str, Any], table: str, other_keys: Iterable[str]
    ) -> str:
        reason = problem["msg"].removeprefix("Value error, ").replace("Input should", "it must")
        if not problem["loc"]:
            return f"{table}: {reason}" if table else reason
        key = str(problem["loc"][0])
        name = f"{table}.{key}" if table else key
        if problem["type"] == "extra_forbidden":
            return f"unknown setting {name}; {nearest(key, [*cls.model_fields, *other_keys])}"
        if key not in values:
            return f"{name} is missing"
        if cls.choices(key):
            reason = nearest(str(values[key]), cls.choices(key))
        elif problem["type"] == "tuple_type":
            reason = "it must be a list in square brackets"
        elif problem["type"] in ("missing", "too_short", "too_long"):
            reason = f"wrong number of values ({cls.model_fields[key].description})"
        return f"{name} = {values[key]!r:.80} is not valid: {reason}"


class FunctionSettings(Settings):
    """The settings that every function has."""

    function: str | None = Field(
        default=None, description="In a table with a name of your own: the function that it is a further instance of."
    )
    region: Region | None = Field(
        default=None, description="x, y, width, height of the part to analyse. Results stay in frame coordinates."
    )

    @field_validator("function")
    @classmethod
    def _in_lower_case(cls, name: Any) -> Any:
        return name.lower() if cls.has_plain_function_key() and name else name

    @classmethod
    def has_plain_function_key(cls) -> bool:
        """False for a plug-in that has a setting of its own called `function`, and so no further instances."""
        return cls.model_fields["function"].description == FunctionSettings.model_fields["function"].description

    def region_in(self, width: int, height: int) -> tuple[int, int, int, int]:
        """The rectangle to analyse in a frame of this size."""
        if self.region is None:
            return 0, 0, width, height
        x, y, region_width, region_height = self.region
        if x + region_width > width or y + region_height > height:
            raise SettingsError(f"region {list(self.region)} reaches outside the {width}×{height} frame")
        return self.region


def _plain(value: Any) -> Any:
    """NumPy values as Python's own and lists as tuples, which is what strict validation accepts."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    return tuple(map(_plain, value)) if isinstance(value, list | tuple) else value
