"""The `[source]`, `[camera]` and `[stream]` tables."""

import math
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, PlainSerializer, WithJsonSchema

from framescope.base.settings import Length, Settings

# Seconds, or inf. JSON has no such number, so a recording holds it as the word "inf".
Patience = Annotated[
    float,
    Field(allow_inf_nan=True),
    BeforeValidator(lambda value: math.inf if isinstance(value, str) and value.lower() == "inf" else value),
    PlainSerializer(lambda value: "inf" if value == math.inf else value, when_used="json"),
    WithJsonSchema({"anyOf": [{"type": "number"}, {"const": "inf"}]}),
]


class SourceSettings(Settings):
    """How stored pixel values become the grey that is analysed."""

    levels: Literal["full", "stored"] = Field(
        default="full", description="Stretch limited-range luma to the full range, or leave it as stored."
    )
    bits: int | None = Field(
        default=None, ge=8, le=16, description="The real depth, where a 16-bit container holds less."
    )
    channel: int | None = Field(default=None, ge=0, description="Which channel of a stack to analyse, from 0.")
    track: int | None = Field(default=None, ge=0, description="Which video track of a file to analyse, from 0.")
    pixel_size: float | None = Field(
        default=None, gt=0, le=1e9, description="Micrometres. Results stay in pixels; answers give both."
    )

    def picks_same_pictures(self, other: "SourceSettings") -> bool:
        """The channel and the track are chosen when a source is opened. The rest applies to each frame."""
        return (self.channel, self.track) == (other.channel, other.track)


class CameraSettings(Settings):
    """What to ask of a camera. Each value is read back, and a refusal is reported."""

    size: tuple[Length, Length] | None = Field(default=None, description="Width, height in pixels.")
    fps: float | None = Field(default=None, gt=0, le=10_000, description="Frames a second.")
    format: str | None = Field(
        default=None,
        min_length=1,
        max_length=64,
        description="Such as MJPG, Y16 or Mono12. Unset: a grey camera's deepest, else one that has the size and rate.",
    )
    exposure: float | None = Field(default=None, description="Manual exposure, in the driver's units.")
    gain: float | None = Field(default=None, description="Gain, in the driver's units.")
    focus: float | None = Field(default=None, description="Manual focus, in the driver's units.")


class StreamSettings(Settings):
    """How to connect to a stream, and how long to wait for it or for a camera. A change applies to the next run."""

    timeout: Patience = Field(default=5.0, gt=0, description="Seconds without a picture until it is lost, or inf.")
    give_up_after: Patience = Field(
        default=120.0, ge=0, description="Seconds of trying to reconnect until the run fails, or inf."
    )
    ca_file: str | None = Field(
        default=None, description="A PEM file of certificates to trust, in place of the system's roots."
    )
