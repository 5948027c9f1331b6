"""Windows that scored, before merging: rows of x, y, width, height, score, class."""

from collections import defaultdict
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from framescope.functions.hog.layout import NO_WINDOW, Layer
from framescope.functions.hog.model import HogModel
from framescope.reference.hog import window_scores

Rows = TypeVar("Rows", bound=NDArray[Any])

# Devices add floats in different orders. Scores this close count as equal.
SCORE_TOLERANCE = 1e-4


def in_order(rows: Rows) -> Rows:
    """By falling score, then class, y, x and size."""
    x, y, width, height, score, class_index = rows.T
    return rows.take(np.lexsort((height, width, x, y, class_index, -score)), axis=0)  # type: ignore[return-value]


def reference_hits(
    blocks: NDArray[np.float32], layer: Layer, model: HogModel, threshold: float, class_index: int
) -> NDArray[np.float32]:
    scores = window_scores(blocks, model.geometry, model.weights, model.bias)
    wanted = (layer.places_y != NO_WINDOW)[:, None] & (layer.places_x != NO_WINDOW)
    rows, columns = np.nonzero(wanted & (scores >= np.float64(threshold)))
    fields = (layer.places_x[columns], layer.places_y[rows], *layer.box, scores[rows, columns], class_index)
    return np.column_stack(np.broadcast_arrays(*fields)).astype(np.float32)


def match(old: NDArray[Any], new: NDArray[Any]) -> tuple[list[float], list[float], float]:
    """Pair off equal boxes: the scores left over in `old`, those in `new`, and the largest gap within a pair."""
    unpaired: defaultdict[tuple[float, ...], list[float]] = defaultdict(list)
    for *box, score, class_index in old[::-1].tolist():
        unpaired[*box, class_index].append(score)
    added, gap = [], 0.0
    for *box, score, class_index in new.tolist():
        if scores := unpaired[*box, class_index]:
            gap = max(gap, abs(scores.pop() - score))
        else:
            added.append(score)
    return [score for scores in unpaired.values() for score in scores], added, gap
