"""Erases what a camera or a recorder wrote near the edges of a picture: stamps, borders, hot pixels and text.

Light that came through a lens fades over a few pixels, while what was written ends from one pixel to the next.
So each *segment* of each side gets a depth, down to the last such step. Up to there, each pixel is lowered to the
first one beyond.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

SEGMENT = 16  # pixels along a side
SMALLEST_SIDE = 32  # in a smaller picture, a spot is never far from the edges

_DEEPEST_STAMP = 16  # pixels, and at most a quarter of the shorter side
_OVERLAP = 2  # pixels of the next segments, for a stamp that barely reaches into this one
_LEAST_STEP = 8  # counts
_TIMES_ROUGHNESS = 7  # a step is this many times the mean one between neighbours, so about eight sigma of noise
_TIMES_FADING = 8  # and this many times the fall that follows. Only a spot of about two pixels is as abrupt
_LEAST_STAMP_COLUMNS = 2  # of a segment, with a step; the median copes with one
_SOFT_SPAN = 4  # rows, over which scaling or compression spreads a border's step
_LEAST_BORDER_COLUMNS = 14  # with such a step
_DEEPEST_TEXT = 128
_LEAST_STROKES = 5  # in a row of text; two small spots cannot make as many
_LEAST_TEXT_ROWS = 4
_LEAST_FEET = 2  # strokes that end in one row, as on a baseline
_FOOT_SPAN = 3  # rows, over which scaled letters end
_ROWS_PAST_FOOT = 8
_FOOT_TIMES_FADING = 6  # less than for a stamp, since compression leaves ripples around letters


def erase_stamps(image: NDArray[Any]) -> NDArray[Any]:
    height, width = image.shape
    if min(height, width) < SMALLEST_SIDE:
        return image
    deepest = min(min(height, width) // 4, _DEEPEST_STAMP)
    sides = (image, image[::-1], image.T, image.T[::-1])  # each turned so that it is the top
    top, bottom, left, right = (np.maximum(_stamp_depths(s, deepest), _border_depths(s, deepest)) for s in sides)
    top, bottom = np.maximum(top, _text_depths(image)), np.maximum(bottom, _text_depths(image[::-1]))
    columns = np.arange(width)
    y = np.clip(np.arange(height)[:, None], top[columns // SEGMENT], height - 1 - bottom[columns // SEGMENT])
    x = np.clip(columns, left[y // SEGMENT], width - 1 - right[y // SEGMENT])
    return np.asarray(np.minimum(image, image[y, x]))  # copies of a bright pixel would make a spot of their own


def _stamp_depths(image: NDArray[Any], deepest: int) -> NDArray[np.int64]:
    """For each segment of the top, the rows that a stamp or hot pixels take."""
    rows, least = _segments(image, deepest, inset=0)
    ends, heights = _last_steps(rows, 1, least)
    touches_edge = (heights > least).any(axis=1)  # clear of the edge, a sharp outline is a spot like any other
    return np.where(touches_edge & (np.count_nonzero(ends, axis=1) >= _LEAST_STAMP_COLUMNS), ends.max(axis=1), 0)


def _border_depths(image: NDArray[Any], deepest: int) -> NDArray[np.int64]:
    """The same for a border. That may end as softly as a small spot, but it is straight and even."""
    rows, least = _segments(image, deepest, inset=deepest)  # in a corner, the next side's border hides the step
    ends, heights = _last_steps(rows, _SOFT_SPAN, least)
    is_alike = (ends >= ends.max(axis=1, keepdims=True) - 1) & (2 * heights > heights.max(axis=1, keepdims=True))
    return np.where(
        np.count_nonzero(is_alike & (heights > least), axis=1) >= _LEAST_BORDER_COLUMNS, ends.max(axis=1), 0
    )


def _segments(image: NDArray[Any], deepest: int, inset: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The top's pixels by row, segment and column, and for each segment the least step that is not noise.

    The outer segments are moved inwards until they are whole, and `inset` pixels from the corners.
    """
    width = image.shape[1]
    starts = np.clip(np.arange(0, width, SEGMENT), inset, width - SEGMENT - inset)
    columns = np.clip(starts[:, None] + np.arange(-_OVERLAP, SEGMENT + _OVERLAP), 0, width - 1)
    rows = image[: deepest + 3, columns].astype(np.int64)
    # Of the calmer half, since the other may lie in a stamp of the next side.
    steps = np.abs(np.diff(rows[deepest:].reshape(3, len(starts), 2, -1)))
    roughness = steps.sum(axis=(0, 3)).min(axis=1, keepdims=True) // (3 * steps.shape[3])
    return rows, _LEAST_STEP + _TIMES_ROUGHNESS * roughness


def _last_steps(
    rows: NDArray[np.int64], span: int, least: NDArray[np.int64]
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """For each column, the row in which its last step down ends, and how far the edge lies above that; or 0 for both.

    A step takes `span` rows.
    """
    ends, heights = np.zeros((2, *rows.shape[1:]), np.int64)
    for depth in range(span, len(rows) - 2):
        inside = rows[depth : depth + 3].max(axis=0)  # past a dark fringe, the light comes back
        step = rows[depth - span] - inside
        is_abrupt = step > _TIMES_FADING * (inside - rows[depth + 2])
        is_from_top = 2 * step > rows[:depth].max(axis=0) - inside  # the far tail of any spot falls abruptly
        is_step = (step > least) & is_abrupt & is_from_top
        ends[is_step], heights[is_step] = depth, (rows[:2].max(axis=0) - inside)[is_step]
    return ends, heights


def _text_depths(image: NDArray[Any]) -> NDArray[np.int64]:
    """For each segment of the top, the rows that text takes. Each corner can have its own."""
    height, width = image.shape
    searched = min(height // 4, _DEEPEST_TEXT)
    # What is bright in two rows: the upright strokes of letters are, and a hot pixel is not.
    reach = searched + _FOOT_SPAN + _ROWS_PAST_FOOT
    upright = np.minimum(image[:reach], image[1 : reach + 1]).astype(np.int64)
    starts = np.arange(0, width, SEGMENT)
    depths = np.zeros(len(starts), np.int64)
    for offset, half in ((0, upright[:, : width // 2]), (width // 2, upright[:, width // 2 :])):
        corner = half[:searched]
        steps = np.diff(corner)
        roughness = np.abs(steps).sum(axis=1).min() // steps.shape[1]
        least = max(2 * np.ptp(corner) // 5, _LEAST_STEP + _TIMES_ROUGHNESS * roughness)
        is_stroke = steps > least
        (rows,) = np.nonzero(is_stroke.sum(axis=1) >= _LEAST_STROKES)
        # Strokes that begin far from the edge, or go on to the end of the search, are a pattern in the picture itself.
        if len(rows) < _LEAST_TEXT_ROWS or rows[0] > max(height // 8, _DEEPEST_STAMP) or rows[-1] >= searched - 2:
            continue
        if any(_feet(half[row:, 1:][:, is_stroke[row]], least) >= _LEAST_FEET for row in rows):
            columns = offset + np.nonzero(is_stroke[rows].any(axis=0))[0]
            size = rows[-1] - rows[0] + 2  # of a letter; there is room for a faint one, for tails, and for a box
            is_near = (starts + SEGMENT > columns[0] - 2 * size) & (starts <= columns[-1] + 2 * size)
            depths[is_near] = np.maximum(depths[is_near], min(rows[-1] + 4 + size // 2, searched))
    return depths


def _feet(strokes: NDArray[np.int64], least: int) -> int:
    """How many of these columns end just below their first row. A beam's lobes, rings and fringes fade instead."""
    past = strokes[_FOOT_SPAN : _FOOT_SPAN + _ROWS_PAST_FOOT]
    step = strokes[0] - past.max(axis=0)
    fading = (np.maximum.accumulate(past) - past).max(axis=0)  # past an outline or a box, the light may come back
    return int(np.count_nonzero((2 * step > least) & (step > _FOOT_TIMES_FADING * fading)))
