"""The settings of tracking, lines, zones and rules."""

from dataclasses import dataclass
from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from framescope.base.settings import Settings

_Coordinate = Annotated[float, Field(ge=-1e6, le=1e6)]
Point = tuple[_Coordinate, _Coordinate]


class TrackSettings(Settings):
    """Follows a detector's boxes from frame to frame."""

    source: str | None = Field(
        default=None, description="The function whose boxes are followed. Unset: the only one that gives boxes."
    )
    start_score: float = Field(
        default=0.8,
        description="The lowest score that starts a track; any extends one. Default 0.6 for detectors other than hog.",
    )
    min_frames: int = Field(
        default=4,
        ge=1,
        le=1000,
        description="A track counts once it was detected in this many frames. Default 1 for detectors other than hog.",
    )
    max_gap: float = Field(
        default=1.5, ge=0, le=60, description="Seconds without a detection that end a track, or a visit to a zone."
    )

    @field_validator("source")
    @classmethod
    def _in_lower_case(cls, name: str | None) -> str | None:
        """Tables count in any letter case."""
        return name and name.lower()


# TrackSettings' own defaults suit a detector with rough boxes. These replace them for any other.
CLEAN_BOX_DEFAULTS = {"start_score": 0.6, "min_frames": 1}


class LineSettings(Settings):
    """A line whose crossings are counted."""

    name: str = Field(min_length=1, max_length=1000, description="Names the line in results.")
    points: tuple[Point, Point] = Field(description="Its two ends: [[x, y], [x, y]].")
    dead_band: float = Field(
        default=8.0,
        ge=0,
        le=1e6,
        description="A crossing takes the foot point from this many pixels on one side to as many on the other.",
    )

    @model_validator(mode="after")
    def _check_length(self) -> Self:
        if self.points[0] == self.points[1]:
            raise ValueError("its two points are the same")
        return self


class ZoneSettings(Settings):
    """An area whose visits are timed."""

    name: str = Field(min_length=1, max_length=1000, description="Names the zone in results.")
    polygon: tuple[Point, ...] = Field(
        min_length=3, max_length=10_000, description="Its corners in order, at least three: [[x, y], [x, y], [x, y]]."
    )

    @model_validator(mode="after")
    def _check_area(self) -> Self:
        x0, y0 = self.polygon[0]
        offsets = [(x - x0, y - y0) for x, y in self.polygon if (x, y) != (x0, y0)]
        if all(x * offsets[0][1] == y * offsets[0][0] for x, y in offsets):
            raise ValueError("the corners of its polygon lie on one straight line")
        return self


class RuleSettings(Settings):
    """Turns a measure into events: the ranges of frames in which it passes a limit."""

    name: str = Field(min_length=1, max_length=1000, description="Names the rule's events.")
    measure: str = Field(description="Any scalar result, such as measures.sharpness or fast.count.")
    below: float | None = Field(default=None, description="Fire when the measure is less than this.")
    above: float | None = Field(default=None, description="Fire when the measure is more than this.")
    relative: bool = Field(
        default=False, description="The limit is a multiple of the clip's median; of a running median when live."
    )
    shots: tuple[str, ...] = Field(
        default=(), description="For relative: other rules that end a shot. Each shot then has a median of its own."
    )
    percentile: int = Field(
        default=50, ge=0, le=100, description="For relative: this percentile stands in for the median."
    )
    nearby: int | None = Field(
        default=None,
        ge=1,
        le=100,
        description="For relative: the upper quartile of this many frames on either side stands in for the median.",
    )
    bounds: tuple[float, float] | None = Field(
        default=None, description="For relative: the least and the greatest that the limit may be, whatever the median."
    )
    confirm: float | None = Field(
        default=None,
        description="A stricter, fixed limit that the measure must pass in at least one frame of an event.",
    )
    min_frames: int = Field(default=1, ge=1, le=1 << 31, description="The fewest frames in a row that make an event.")
    max_frames: int | None = Field(default=None, ge=1, le=1 << 31, description="A longer run of frames is no event.")
    max_pause: int = Field(
        default=0, ge=0, le=1 << 31, description="An event goes on through this many frames that do not pass the limit."
    )
    swings: int = Field(
        default=0,
        ge=0,
        le=1 << 31,
        description="For above: values of either sign pass the limit, and an event needs this many changes of sign.",
    )
    unless: tuple[str, ...] = Field(
        default=(), description="Other rules. This one stays silent in frames where their measure passes their limit."
    )
    after: tuple[str, ...] = Field(
        default=(), description="Other rules. This one stays silent in the frame that ends an event of theirs."
    )
    titles: Literal["card", "edge"] | None = Field(
        default=None,
        description="Its events can make up a film's opening or closing titles, in which no event fails. An edge sets "
        "them off from the film.",
    )
    warn: bool = Field(default=False, description="An event makes `record` end with a warning.")
    fail: bool = Field(default=False, description="An event sets exit status 1.")
    fail_if_damaged: bool = Field(default=False, description="So does a source that is damaged or cut short.")

    @model_validator(mode="after")
    def _check_limit(self) -> Self:
        if (self.below is None) == (self.above is None):
            raise ValueError("it needs exactly one of below and above")
        if self.bounds is not None and not (self.relative and self.bounds[0] <= self.bounds[1]):
            raise ValueError("bounds needs relative = true, and the least value first")
        if (self.shots or self.nearby) and not self.relative:
            raise ValueError("shots and nearby need relative = true")
        if self.percentile != 50 and (self.nearby or not self.relative):
            raise ValueError("percentile needs relative = true, and no nearby")
        if self.shots and self.nearby:
            raise ValueError("it can have only one of shots and nearby")
        if self.swings and (self.above is None or self.relative):
            raise ValueError("swings needs above, and a limit that is not relative")
        if self.max_frames is not None and self.max_frames < self.min_frames:
            raise ValueError("max_frames is less than min_frames, so it could never fire")
        return self

    @property
    def named(self) -> dict[str, tuple[str, ...]]:
        """The other rules that this one names, by the key that names them."""
        return {"unless": self.unless, "shots": self.shots, "after": self.after}

    @property
    def baseline(self) -> str:
        """What a relative limit is a multiple of, in words."""
        if self.nearby:
            return "the upper quartile of the frames nearby"
        level = "median" if self.percentile == 50 else f"percentile {self.percentile}"
        return f"the shot's {level}" if self.shots else f"the {level}"


@dataclass(frozen=True)
class AnalysisSettings:
    track: TrackSettings | None = None  # its source is always set
    lines: tuple[LineSettings, ...] = ()
    zones: tuple[ZoneSettings, ...] = ()
    rules: tuple[RuleSettings, ...] = ()
    rough_boxes: bool = False  # the trait of the tracked function
