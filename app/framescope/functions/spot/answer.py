"""What a run says about a spot: how often it was found, its drift, its size and its profile."""

import math

import numpy as np

from framescope.base.answers import AnswerItem, Curve, Plot, Row
from framescope.base.words import counted
from framescope.functions.measurements import Measurements

FIELDS = ("found", "saturated", "major", "minor", "angle", "power", "at_edge")
_ROUND = 0.87  # ISO 11146 calls a beam circular above this ratio of its diameters


def answer(measured: Measurements) -> list[AnswerItem]:
    found = measured.known("found")
    text = (
        f"found in {found.sum():.0f} of {counted(len(found), 'frame')} ({found.mean():.0%}), "
        f"saturated in {np.count_nonzero(measured.known('saturated'))}"
    )
    items: list[AnswerItem] = [Row("spot", text, value=float(found.mean()))]
    if found.any():
        items += [*_position(measured), *_size(measured), *_profile(measured)]
    return items


def advice(measured: Measurements) -> list[str]:
    sentences = []
    if count := int(np.count_nonzero(measured.known("saturated"))):
        sentences.append(
            f"the spot is saturated in {counted(count, 'frame')}, where its diameters are too large and its power "
            "too low; shorten the exposure or dim the beam"
        )
    if count := int(measured.known("at_edge").sum()):
        sentences.append(
            f"the region cuts the beam in {counted(count, 'frame')}, where its diameters and power are too low; "
            "widen the region or move the beam"
        )
    # A recording from before there were diameters has no `at_edge` either.
    unsized = (measured["found"] == 1) & np.isnan(measured["major"]) & ~np.isnan(measured["at_edge"])
    if count := int(unsized.sum()):
        sentences.append(
            f"the spot has no diameters in {counted(count, 'frame')}, where it is too faint or has no plain "
            "background around it"
        )
    return sentences


def _unit(measured: Measurements) -> tuple[float, str]:
    """What a plot multiplies pixels by, and the unit that gives."""
    return (1.0, "px") if measured.pixel_size is None else (measured.pixel_size, "µm")


def _position(measured: Measurements) -> list[AnswerItem]:
    x, y, length = measured.known("x"), measured.known("y"), measured.length
    items: list[AnswerItem] = [Row("centre", f"x {length(x.mean())}, y {length(y.mean())}")]
    if len(x) > 1:
        rms = math.hypot(x.std(), y.std())
        farthest = np.nanargmax(np.hypot(measured["x"] - x.mean(), measured["y"] - y.mean()))
        text = f"{length(rms, 3)} RMS, with a range of {length(np.ptp(x), 3)} in x and {length(np.ptp(y), 3)} in y"
        scale, unit = _unit(measured)
        path = Curve(measured["x"] * scale, measured["y"] * scale)
        items.append(Row("drift", text, int(measured.frames[farthest]), rms))
        items.append(Plot("Drift", f"x ({unit})", f"y ({unit})", [path], spatial=True))
    return items


def _size(measured: Measurements) -> list[AnswerItem]:
    """Medians over the frames in which the beam is whole and unsaturated, if there are any."""
    sized = ~np.isnan(measured["major"])
    sound = sized & (measured["saturated"] == 0) & (measured["at_edge"] == 0)
    frames = sound if sound.any() else sized
    if not frames.any():
        return []
    major, minor, power = (float(np.median(measured[name][frames])) for name in ("major", "minor", "power"))
    # An axis has no direction, so angles are averaged doubled: 89° and -89° give 90°.
    angle = np.degrees(np.angle(np.exp(2j * np.radians(measured["angle"][frames])).mean())) / 2
    shape = "round" if minor > _ROUND * major else f"at {angle:z.1f}°"
    basis = f", the median of {counted(int(frames.sum()), 'frame')}" if len(measured) > 1 else ""
    return [
        Row("diameters", f"{measured.length(major)} by {measured.length(minor)}, {shape}{basis}", value=major),
        Row("power", f"{power:,.0f} counts{basis}", value=power),
    ]


def _profile(measured: Measurements) -> list[AnswerItem]:
    example = measured.example
    if example is None or measured.example_frame is None or not len(example.profile_x):
        return []
    scale, unit = _unit(measured)
    curves = [
        Curve(profile[:, 0] * scale, profile[:, 1], label)
        for profile, label in ((example.profile_x, "along x"), (example.profile_y, "along y"))
    ]
    title = f"Beam profile in {measured.frame_name(measured.example_frame)}"
    if example.saturated:
        title += ", which is saturated"
    return [Plot(title, f"from the centre ({unit})", "counts in a column or row", curves)]
