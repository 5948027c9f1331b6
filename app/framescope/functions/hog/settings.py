"""The settings of the HOG detector."""

import os
from typing import Annotated, Any, Literal

from pydantic import Field, InstanceOf, field_serializer, field_validator

from framescope.base.limits import MAX_PIXELS, MAX_SIDE
from framescope.base.settings import FunctionSettings, Length
from framescope.functions.hog.model import HogModel

MAX_MODELS = 256

_Height = Annotated[float, Field(ge=1, le=MAX_SIDE)]


class HogSettings(FunctionSettings):
    """The HOG detector: people, or whatever a model of your own was trained on."""

    models: tuple[InstanceOf[HogModel], ...] = Field(
        default_factory=lambda: (HogModel.load("people"),),
        description="Built-in names or OpenCV HOG files. A detection's class is its model's position in this list.",
    )
    threshold: float = Field(default=0.0, ge=-1e30, le=1e30, description="The lowest score that counts as a hit.")
    window_stride: tuple[Length, Length] | None = Field(
        default=None, description="Pixels between windows along x, y. Unset: the model's block stride."
    )
    scale_step: float = Field(
        default=1.05, ge=1, le=16, description="The ratio between the pyramid's levels. 1 gives one level."
    )
    height: tuple[_Height, _Height] | Literal["auto"] | None = Field(
        default=None,
        description='Least, greatest height of the object in pixels, or "auto" to choose them from the footage.',
    )
    padding: int = Field(
        default=0,
        ge=0,
        le=256,
        description="Replicated pixels round each level. 16 finds people at the picture's edge; 0 equals OpenCV.",
    )
    capacity: int = Field(
        default=10_000, ge=0, le=MAX_PIXELS, description="Detections to list after merging. The count is the total."
    )
    merge: Literal["overlap", "distance", "opencv", "none"] = Field(
        default="overlap",
        description="How hits on one object become one: by overlap, by centre distance, by OpenCV's grouping, or not.",
    )
    max_overlap: float = Field(
        default=0.3, ge=0, le=1, description="For overlap: the most intersection over union that two boxes may have."
    )
    min_distance: float = Field(
        default=1.0, ge=0, le=1e6, description="For distance: the least pixels between the centres of two boxes."
    )
    group_threshold: int = Field(
        default=2, ge=0, le=MAX_PIXELS, description="For opencv: a group needs more hits than this. 0 keeps every hit."
    )
    box: Literal["object", "window"] = Field(
        default="object", description="Report the object without the model's margin, or the whole window."
    )

    @field_validator("models", mode="before")
    @classmethod
    def _load_models(cls, models: Any) -> tuple[HogModel, ...]:
        if not isinstance(models, tuple):
            models = (models,)
        if not 1 <= len(models) <= MAX_MODELS:
            raise ValueError(f"it must hold 1 to {MAX_MODELS} models")
        if not all(isinstance(model, HogModel | str | os.PathLike) for model in models):
            raise ValueError("a model is a built-in name, a path or a HogModel")
        return tuple(map(HogModel.of, models))

    @field_validator("height", mode="before")
    @classmethod
    def _check_word(cls, height: Any) -> Any:
        if isinstance(height, str) and height.lower() != "auto":
            raise ValueError('it must be "auto", or two heights in square brackets')
        return height.lower() if isinstance(height, str) else height

    @field_validator("height")
    @classmethod
    def _check_order(cls, height: Any) -> Any:
        if isinstance(height, tuple) and height[0] > height[1]:
            raise ValueError("the least height must come first")
        return height

    @field_serializer("models")
    def _dump_models(self, models: tuple[HogModel, ...]) -> list[str]:
        return [model.source for model in models]
