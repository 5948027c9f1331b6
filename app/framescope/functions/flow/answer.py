"""What a run says about the camera: how much can be followed, where that fails, how it moved, and how it shakes."""

import numpy as np
from numpy.typing import NDArray

from framescope.base.answers import AnswerItem, Curve, HeatMap, Plot, Row
from framescope.base.words import counted
from framescope.functions.flow.settings import FlowSettings
from framescope.functions.measurements import Measurements
from framescope.reference.flow import RADIUS

Floats = NDArray[np.float64]

ANSWER_FIELDS = ("chosen", "dx", "dy", "rotation", "scale", "cells_chosen", "cells_tracked")

_POOR = 0.5  # of the corners tracked
_STEADY_SECONDS = 1.0  # a movement that keeps its speed for this long is a pan, and anything quicker is shake
_STEADY_FRAMES = 10  # or for this many frames, if that is longer
_THIRDS = (("top left", "top", "top right"), ("left", "centre", "right"), ("bottom left", "bottom", "bottom right"))


def answer(settings: FlowSettings, measured: Measurements) -> list[AnswerItem]:
    lowest = measured.peak("tracked", lowest=True)
    if lowest is None:
        return [Row("tracked", "unknown; it takes two frames of one size in a row")]
    tracked = float(measured.known("tracked").mean())
    chosen = measured.known("chosen").mean()
    text = (
        f"{tracked:.0%} of {chosen:,.0f} corners a frame, "
        f"lowest {lowest.value:.0%} in {measured.frame_name(lowest.frame)}"
    )
    return [
        Row("tracked", text, lowest.frame, tracked),
        *_weak_places(settings, measured),
        *_unknown_motion(measured),
        *_movement(measured),
        *_shake(measured),
    ]


def advice(settings: FlowSettings, measured: Measurements) -> list[str]:
    tracked = measured.known("tracked")
    if not len(tracked) or np.median(tracked) >= _POOR:
        return []
    if not measured.known("chosen").any():
        return ["No corners were found to follow. A lower flow.threshold finds them in faint texture."]
    fastest = measured.peak("shift")
    if fastest and fastest.value > RADIUS * 2 ** (settings.levels - 2):
        return ["The picture may move too far between frames to be followed. A higher flow.levels reaches further."]
    return [
        "Most corners were not tracked. Either they are noise, which a higher flow.threshold leaves out, or they do "
        "not move as one: flow.region can leave out what moves, and a higher flow.tolerance allows for depth."
    ]


def _weak_places(settings: FlowSettings, measured: Measurements) -> list[AnswerItem]:
    columns, rows = settings.grid
    chosen, tracked = (measured.means.get(name) for name in ("cells_chosen", "cells_tracked"))
    if chosen is None or tracked is None or chosen.size != columns * rows or not chosen.any():
        return []
    share = np.divide(tracked, chosen, out=np.full(chosen.shape, np.nan), where=chosen > 0).reshape(rows, columns)
    poor = np.argwhere(share < _POOR)
    statements = []
    if len(poor):
        where = "all over" if len(poor) > share.size / 2 else f"chiefly at the {_commonest_third(poor, share.shape)}"
        statements.append(f"{len(poor)} of {share.size} cells lose over half of their corners, {where}")
    if bare := np.count_nonzero(chosen == 0):
        statements.append(f"{bare} of {share.size} cells never have a corner")
    return [
        Row("weak places", "; ".join(statements) or "none"),
        HeatMap("Share of the corners tracked, by place", share),
    ]


def _commonest_third(cells: NDArray[np.intp], shape: tuple[int, ...]) -> str:
    """The part of the picture that holds more of these cells, as rows of row and column, than any other."""
    row, column = ((cells + 0.5) * 3 / shape).astype(int).T
    down, across = divmod(int(np.bincount(3 * row + column).argmax()), 3)
    return _THIRDS[down][across]


def _unknown_motion(measured: Measurements) -> list[AnswerItem]:
    unknown = measured.frames[np.isnan(measured["dx"]) & ~np.isnan(measured["tracked"])]
    if not len(unknown):
        return []
    first = int(unknown[0])
    text = f"in {counted(len(unknown), 'frame')}, first in {measured.frame_name(first)}: too few corners were tracked"
    return [Row("motion unknown", text, first, len(unknown))]


def _movement(measured: Measurements) -> list[AnswerItem]:
    fastest = measured.peak("shift")
    if fastest is None:
        return []
    is_known = ~np.isnan(measured["dx"])
    x, y = (np.nancumsum(measured[name]) for name in ("dx", "dy"))
    turn, zoom = measured.known("rotation").sum(), np.log(measured.known("scale")).sum()
    moves = [
        f"{measured.length(abs(x[-1]), 1)} {'left' if x[-1] < 0 else 'right'}",
        f"{measured.length(abs(y[-1]), 1)} {'up' if y[-1] < 0 else 'down'}",
        f"{abs(turn):.2f}° {'anticlockwise' if turn < 0 else 'clockwise'}",
        f"scale ×{np.exp(min(zoom, 100)):.3f}",
    ]
    peak = f"fastest {measured.length(fastest.value)} in {measured.frame_name(fastest.frame)}"
    text = f"{', '.join(moves)} in all; {peak}"
    on_path = is_known | np.append(is_known[1:], False)  # a stretch starts at the frame before its first motion
    path = Curve(np.where(on_path, x, np.nan), np.where(on_path, y, np.nan))
    return [
        Row("picture moved", text, fastest.frame, float(np.hypot(x[-1], y[-1]))),
        Plot("Path of the picture", "x (px)", "y (px)", [path], spatial=True),
    ]


def _shake(measured: Measurements) -> list[AnswerItem]:
    """The root mean square distance of the picture from a steady pan, which is fitted anew for about every second."""
    ticks, steady_frames = _clock(measured)
    pieces = _pieces(measured, steady_frames)
    used = np.flatnonzero(pieces >= 0)
    if not len(used):
        return []
    piece = pieces[used]
    x, y, turn = (
        _off_line(np.nancumsum(measured[name])[used], ticks[used], piece) for name in ("dx", "dy", "rotation")
    )
    freedom = len(used) - 2 * (piece[-1] + 1)  # each line takes up two of its piece's values
    distances = np.hypot(x, y)
    shake, roll = (float(np.sqrt(np.sum(values**2) / freedom)) for values in (distances, turn))
    worst = int(measured.frames[used[distances.argmax()]])
    text = (
        f"{measured.length(shake)} and {roll:.3f}° rms about a steady pan; "
        f"worst {measured.length(distances.max())} in {measured.frame_name(worst)}"
    )
    curves = []
    for label, values in (("x", x), ("y", y)):
        with_gaps = np.full(len(measured), np.nan)
        with_gaps[used] = values
        curves.append(Curve(measured.frames, with_gaps, label))
    return [Row("shake", text, worst, shake), Plot("Shake", "frame", "distance from a steady pan (px)", curves)]


def _clock(measured: Measurements) -> tuple[Floats, int]:
    """Each frame's time in whole frame periods, and the frames in a steady piece.

    Rounding keeps the jitter of time stamps from passing for shake, while a missing frame still counts.
    """
    gaps = np.diff(measured.times)
    period = float(np.median(gaps)) if len(gaps) else 0.0
    if not period > 0:
        return measured.frames.astype(np.float64), _STEADY_FRAMES
    ticks = np.cumsum(np.append(0, np.maximum(np.rint(gaps / period), 1)))
    return ticks, max(round(min(_STEADY_SECONDS / period, len(measured))), _STEADY_FRAMES)


def _pieces(measured: Measurements, length: int) -> NDArray[np.intp]:
    """Cuts each unbroken stretch of known motion into equal pieces of about this length, and numbers them from 0.

    A frame gets -1 if its stretch is too short to tell shake from a pan.
    """
    # A jump in the numbers is either dropped frames, which the motion spans, or frames that the window did not play.
    is_joined = ~np.isnan(measured["dx"]) & (np.diff(measured.frames, prepend=measured.frames[0]) <= length // 2)
    starts = np.union1d([0], np.flatnonzero(~is_joined))
    sizes = np.diff(starts, append=len(measured))
    counts = np.where(sizes >= 4, np.maximum(np.rint(sizes / length), 1), 0).astype(np.intp)
    stretch = np.repeat(np.arange(len(starts)), sizes)
    within = (np.arange(len(measured)) - starts[stretch]) * counts[stretch] // sizes[stretch]
    return np.where(counts[stretch] > 0, (np.cumsum(counts) - counts)[stretch] + within, -1)


def _off_line(values: Floats, times: Floats, piece: NDArray[np.intp]) -> Floats:
    """What is left of the values once a straight line has been fitted to each piece."""

    def mean(of: Floats) -> Floats:
        return np.asarray((np.bincount(piece, of) / np.bincount(piece))[piece])

    times, values = times - mean(times), values - mean(values)
    return values - times * mean(times * values) / mean(times * times)
