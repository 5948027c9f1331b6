"""Fits a linear SVM to the boxes and to the background that it mistakes for them."""

import dataclasses
import math
import warnings
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from framescope import calls
from framescope.base.notices import Notice
from framescope.errors import FramescopeWarning, SettingsError
from framescope.functions.hog.model import HogModel, TrainingReport
from framescope.functions.hog.pyramid import widest_range
from framescope.opencl.devices import DeviceChoice
from framescope.training.examples import Boxes, Example, box_sizes, checked, examples_of, overlaps
from framescope.training.geometry import window_for
from framescope.training.svm import fit_svm
from framescope.training.windows import WindowCutter, off_the_boxes

PADDING = 16  # as in the people preset
LEAST_HELD_OUT = 5  # boxes; as many must be left to train from

_POSITIVES, _MOST_COPIES = 1500, 40  # windows in all, and of one box
_RANDOM_NEGATIVES = 800
_MINED, _MINED_IMAGES = 600, 24  # in each round
_ROUNDS = 2

# Calibration. The SVM's scores are rescaled so that two known points get these values.
_BACKGROUND_SCORE = -0.3  # the most deceptive background that it was trained on
_OBJECT_SCORE = 2.5  # the usual window that it was trained on. Unseen views score less, and 0.8 starts a track


def train(images: Iterable[Any], boxes: Iterable[ArrayLike], *, device: DeviceChoice = "auto") -> HogModel:
    """Train a HOG model from uint8 images and, for each, rows of x, y, width, height round every object in it.

    All else in those images counts as background. The model's `training` tells how it did on boxes held out.
    """
    return train_on(examples_of(images, boxes), device)


def train_on(examples: Iterable[Example], device: DeviceChoice) -> HogModel:
    examples = checked(examples)
    geometry, share = window_for(examples)
    features = math.prod(geometry.window_blocks) * geometry.features
    blank = HogModel("trained", geometry, 0.0, share, bytes(4 * features))
    trainer = _Trainer(blank, examples, device)
    count = sum(len(example.boxes) for example in examples)
    report = TrainingReport(boxes=count, images=len(examples))

    _warn_if_out_of_reach(blank, examples)
    first, held_out = _split(examples)
    trainer.learn(first, _ROUNDS)
    if held_out:
        report = _tested(report, trainer, held_out)
        trainer.learn(held_out, 1)
    return dataclasses.replace(trainer.calibrated(), training=report)


class _Trainer:
    def __init__(self, blank: HogModel, examples: Sequence[Example], device: DeviceChoice) -> None:
        self._model, self._device = blank, device
        self._cutter = WindowCutter(blank, device)
        heights = box_sizes(examples)[:, 1]
        self.heights = float(heights.min()), float(heights.max())
        self._copies = int(np.clip(_POSITIVES // len(heights), 1, _MOST_COPIES))
        self._negatives_each = math.ceil(_RANDOM_NEGATIVES / len(examples))
        self._positives = self._negatives = np.empty((0, blank.weights.size), np.float32)

    def learn(self, examples: Sequence[Example], rounds: int) -> None:
        """Add these examples, and in each round the background in them that the model still takes for an object."""
        cutter = self._cutter
        positives = [tile for example in examples for tile in cutter.copies(example, self._copies)]
        self._positives = np.concatenate([self._positives, cutter.describe(positives)])
        tiles = []
        for example in _spread(examples, _RANDOM_NEGATIVES):
            tiles += cutter.background(example, self._negatives_each, self._heights_in(example))
        self._fit(cutter.describe(tiles))
        for turn in range(rounds):
            searched = _spread(examples[turn::rounds] if len(examples) > _MINED_IMAGES else examples, _MINED_IMAGES)
            mistakes = [(box, example) for example in searched for box in self._mistakes(example)]
            mistakes.sort(key=lambda mistake: -mistake[0][4])
            if mistakes:
                self._fit(cutter.describe([cutter.cut(example.image, box) for box, example in mistakes[:_MINED]]))

    def calibrated(self) -> HogModel:
        """The model with scores like the built-in one's, so that the default thresholds find and track the object."""
        weights, bias = self._model.weights.ravel(), self._model.bias
        background = float(np.quantile(self._negatives @ weights, 0.998)) + bias
        usual = float(np.median(self._positives @ weights)) + bias
        if usual - background < 0.05:
            raise SettingsError(
                "the boxes cannot be told from the background; box every copy of the object, with its outline"
            )
        gain = (_OBJECT_SCORE - _BACKGROUND_SCORE) / (usual - background)
        return self._model_with(gain * weights, gain * (bias - background) + _BACKGROUND_SCORE)

    def detect(self, model: HogModel, example: Example, **settings: Any) -> Boxes:
        found = calls.hog(example.image, model, padding=PADDING, device=self._device, **settings)
        return found.detections

    def _heights_in(self, example: Example) -> tuple[float, float]:
        """All the heights at which the model may come to be used in this picture."""
        rows, columns = example.image.shape
        least, greatest = widest_range([self._model], columns, rows)
        return min(least, self.heights[0]), max(greatest, self.heights[0])

    def _mistakes(self, example: Example) -> Boxes:
        """The background inside the SVM's margin, best first."""
        heights = self._heights_in(example)
        found = self.detect(self._model, example, height=heights, scale_step=1.15, threshold=-1.0, max_overlap=0.6)
        return off_the_boxes(found, example)[:_MINED]

    def _fit(self, more_negatives: NDArray[np.float32]) -> None:
        self._negatives = np.concatenate([self._negatives, more_negatives])
        if not len(self._negatives):
            raise SettingsError("the boxes leave no background to learn from")
        self._model = self._model_with(*fit_svm(self._positives, self._negatives))

    def _model_with(self, weights: NDArray[Any], bias: float) -> HogModel:
        """The model with these weights, rounded to float32 as a model file holds them."""
        stored = weights.astype(np.float32).tobytes()
        return dataclasses.replace(self._model, bias=float(np.float32(bias)), _weights=stored)


def _warn_if_out_of_reach(model: HogModel, examples: Sequence[Example]) -> None:
    """Tiny objects in a large picture lie below every height that `hog.height = "auto"` tries."""
    heights = box_sizes(examples)[:, 1]
    least = max(widest_range([model], *example.image.shape[::-1])[0] for example in examples)
    if np.median(heights) < least:
        low, high = _with_margins(heights.min(), heights.max())
        wanted = f"[{low:.0f}, {high:.0f}]"
        text = f'hog.height = "auto" finds nothing under {least:g} pixels tall here; use hog.height = {wanted}'
        warnings.warn(FramescopeWarning(Notice("other", text)), stacklevel=4)


def _with_margins(least: float, greatest: float) -> tuple[float, float]:
    """The heights to search for objects like the boxes, which ranged from `least` to `greatest`."""
    return least / 1.2, greatest * 1.5


def _split(examples: list[Example]) -> tuple[list[Example], list[Example]]:
    """Hold out the last images, with a quarter of the boxes. Frames in between the others would be too like them."""
    counts = np.cumsum([len(example.boxes) for example in reversed(examples)])
    held = int(np.searchsorted(counts, max(counts[-1] / 4, LEAST_HELD_OUT))) + 1
    if held >= len(examples) or counts[-1] - counts[held - 1] < LEAST_HELD_OUT:
        return examples, []
    return examples[:-held], examples[-held:]


def _tested(report: TrainingReport, trainer: _Trainer, held_out: Sequence[Example]) -> TrainingReport:
    """Count a detection as right when it shares half of its union with a box that no better one has taken."""
    model, heights = trainer.calibrated(), _with_margins(*trainer.heights)
    boxes = found = false = 0
    for example in _spread(held_out, 4 * _MINED_IMAGES):
        detections = trainer.detect(model, example, height=heights)
        ignored = overlaps(detections, example.ignored).max(axis=1, initial=0) >= 0.5
        free = np.ones(len(example.boxes), bool)
        for shared, is_ignored in zip(overlaps(detections, example.boxes), ignored, strict=True):
            if (shared * free).max(initial=0) >= 0.5:
                free[(shared * free).argmax()] = False
            elif not is_ignored:
                false += 1
        boxes, found = boxes + len(free), found + int(np.count_nonzero(~free))
    return dataclasses.replace(report, held_out=boxes, found=found, false=false)


def _spread(examples: Sequence[Example], most: int) -> Sequence[Example]:
    """Up to `most` of them, evenly spaced."""
    return examples[:: math.ceil(len(examples) / most)]
