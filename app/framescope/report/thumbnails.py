"""Chooses the frames worth showing, and makes small JPEG pictures of them with their marks."""

import base64
import dataclasses
import itertools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from framescope.analysis.marks import TRACK_COLOUR, line_mark, zone_mark
from framescope.analysis.parts import Crossing, Event
from framescope.base.ranges import holds
from framescope.base.shapes import Boxes, Shape
from framescope.config.model import Config
from framescope.errors import FramescopeError
from framescope.overlay.gather import shapes_of
from framescope.overlay.paint import draw, to_bgr
from framescope.recording.derived import stored_values
from framescope.recording.pictures import available_frames, images, what_is_kept
from framescope.recording.reader import Recording
from framescope.results import Result

MOST_EVENTS, MOST_CROSSINGS = 48, 24
SMALL, LARGE = 360, 540  # the longer side, in pixels


@dataclass
class Thumbnail:
    frame: int
    subject: Event | Crossing | str
    side: int = SMALL
    jpeg: str = ""  # in base 64; empty when the frame cannot be had


def of_events(events: Sequence[Event], available: list[range]) -> list[Thumbnail]:
    """Choose each event's middle frame. Of too many, take each rule's longest in turn, so that none is crowded out."""
    events = [event for event in events if holds(available, _middle(event))]
    by_rule = defaultdict(list)
    for event in sorted(events, key=lambda event: event.first_frame - event.last_frame):
        by_rule[event.rule].append(event)
    in_turn = (event for turn in itertools.zip_longest(*by_rule.values()) for event in turn if event)
    chosen = sorted(itertools.islice(in_turn, MOST_EVENTS), key=lambda event: event.first_frame)
    return [Thumbnail(_middle(event), event) for event in chosen]


def _middle(event: Event) -> int:
    return (event.first_frame + event.last_frame) // 2


def of_crossings(crossings: Sequence[Crossing], available: list[range]) -> list[Thumbnail]:
    """Choose each crossing's frame, or an even spread if there are too many."""
    crossings = [crossing for crossing in crossings if holds(available, crossing.frame)]
    places = np.linspace(0, len(crossings) - 1, min(len(crossings), MOST_CROSSINGS)).round().astype(int)
    return [Thumbnail(crossings[place].frame, crossings[place]) for place in places]


def fill(recording: Recording, thumbnails: Sequence[Thumbnail]) -> str | None:
    """Give each thumbnail its picture. Returns the reason if some are left without."""
    by_frame = defaultdict(list)
    for thumbnail in thumbnails:
        by_frame[thumbnail.frame].append(thumbnail)
    aspect = recording.manifest.source.pixel_aspect
    try:
        available = available_frames(recording)
        frames = [frame for frame in sorted(by_frame) if holds(available, frame)]
        # With none to be had, asking for one gives the reason.
        for result, image in images(recording, frames if available else sorted(by_frame)):
            config = recording.config(result.settings_id)
            for thumbnail in by_frame[result.frame]:
                with stored_values(result.frame):
                    shapes = _marks(thumbnail.subject, result, config)
                    thumbnail.jpeg = _jpeg(image, result.bits, aspect, thumbnail.side, shapes)
    except (FramescopeError, OSError) as error:
        return str(error)
    return None if available == [recording.frames] else what_is_kept(recording)


def _marks(subject: Event | Crossing | str, result: Result, config: Config) -> list[Shape]:
    if not isinstance(subject, Crossing):
        return [*shapes_of(result, config), *map(zone_mark, config.zones), *map(line_mark, config.lines)]
    tracks = result.parts["track"].tracks
    box = tracks[tracks[:, 0] == subject.track, 1:]
    lines = [line_mark(line) for line in config.lines if line.name == subject.line]
    return [*lines, Boxes("tracks", TRACK_COLOUR, box)]


def _jpeg(image: NDArray[Any], bits: int, aspect: float, side: int, shapes: list[Shape]) -> str:
    """Encode a small picture in base 64. Its marks are drawn after scaling, so that they stay sharp."""
    height, width = image.shape
    zoom = side / max(width * aspect, height)
    size = max(round(width * aspect * zoom), 1), max(round(height * zoom), 1)
    picture = np.asarray(cv2.resize(to_bgr(image, bits), size, interpolation=cv2.INTER_AREA), np.uint8)
    scale = np.array(size) / (width, height)
    draw(picture, [_scaled(shape if side == LARGE else _unlabelled(shape), scale) for shape in shapes])
    full_colour = [cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444]  # for the thin marks
    _, data = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 82, *full_colour])
    return base64.b64encode(data.tobytes()).decode()


def _unlabelled(shape: Shape) -> Shape:
    """Strip a mark of its text, which would cover a small picture."""
    return dataclasses.replace(shape, labels=()) if isinstance(shape, Boxes) else dataclasses.replace(shape, label="")


def _scaled(shape: Shape, scale: NDArray[np.float64]) -> Shape:
    if isinstance(shape, Boxes):
        return dataclasses.replace(shape, xywh=shape.xywh * np.tile(scale, 2))
    return dataclasses.replace(shape, xy=(shape.xy + 0.5) * scale - 0.5)
