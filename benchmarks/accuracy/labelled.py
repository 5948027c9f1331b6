"""Folders of footage with labelled boxes, and the average precision of a detector on them.

A folder holds `gt.txt` in MOT text, and either one video or a folder of images. A score of 0 marks a box to ignore.
"""

import numpy as np

from framescope.functions.mot import MotFile
from framescope.training.examples import overlaps


def labels_in(folder):
    return MotFile.load(folder / "gt.txt")


def source_in(folder):
    [source] = [path for path in folder.iterdir() if path.suffix not in (".txt", ".ini")]
    return source


def average_precision(detections, labels):
    """At an intersection over union of 0.5. `detections` holds the rows of each frame that is scored, best first."""
    outcomes, objects = [], 0
    for frame, found in detections.items():
        boxes = labels.boxes[labels.rows_of(frame)]
        ignored = boxes[:, 4] == 0
        free = ~ignored
        objects += free.sum()
        for score, shared in zip(found[:, 4], overlaps(found, boxes), strict=True):
            if (shared[free] >= 0.5).any():
                free[np.argmax(shared * free)] = False
                outcomes.append((score, True))
            elif not (shared[ignored] >= 0.5).any():
                outcomes.append((score, False))
    right = np.array([is_right for _, is_right in sorted(outcomes, key=lambda outcome: -outcome[0])], bool)
    precision = np.cumsum(right) / np.arange(1, len(right) + 1)
    best_from_here = np.maximum.accumulate(precision[::-1])[::-1]
    return best_from_here[right].sum() / objects
