"""Boxes that another detector found, read from a file."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from framescope.base.answers import Row
from framescope.base.fields import scalar
from framescope.base.settings import FunctionSettings
from framescope.base.shapes import Shape
from framescope.errors import SettingsError
from framescope.functions.base import Headline, HostFrame, HostFunction
from framescope.functions.boxes import count_row, detection_boxes, detection_rows
from framescope.functions.measurements import Measurements
from framescope.functions.mot import MotFile


class DetectionsSettings(FunctionSettings):
    """Boxes from another detector, for the tracker to follow. A region keeps those whose centre lies in it."""

    file: MotFile | None = Field(
        default=None, description="MOT text: frame, id, x, y, width, height, score. Frames and pixels count from 1."
    )
    threshold: float | None = Field(default=None, description="The lowest score that is kept. Unset: all are.")


@dataclass(frozen=True, eq=False)
class DetectionsResult:
    count: int = scalar(int, "Boxes in this frame.")
    detections: NDArray[np.float64] = detection_rows("By falling score.")


class Detections(HostFunction[DetectionsSettings, DetectionsResult]):
    name = "detections"
    Settings = DetectionsSettings
    Result = DetectionsResult
    gives_boxes = True
    files: ClassVar = {"file": MotFile}
    headlines = (Headline("count", key_frame="Most detections"),)

    def analyse(self, frame: HostFrame, previous: DetectionsResult | None) -> DetectionsResult:
        settings = self.settings
        if settings.file is None:
            raise SettingsError("detections.file is not set; it names a file of boxes in MOT text")
        boxes = settings.file.boxes[settings.file.rows_of(frame.number)]
        if settings.threshold is not None:
            boxes = boxes[boxes[:, 4] >= settings.threshold]
        if settings.region is not None:
            x, y, width, height = settings.region_in(frame.image.shape[1], frame.image.shape[0])
            centres = boxes[:, :2] + boxes[:, 2:4] / 2
            boxes = boxes[((centres >= (x, y)) & (centres < (x + width, y + height))).all(axis=1)]
        return DetectionsResult(len(boxes), np.column_stack([boxes, np.zeros(len(boxes))]))

    @staticmethod
    def shapes(settings: DetectionsSettings, result: DetectionsResult, width: int, height: int) -> list[Shape]:
        return [detection_boxes(result.detections)]

    @classmethod
    def answer(cls, settings: DetectionsSettings, measured: Measurements) -> list[Row]:
        return [count_row(measured)]

    @classmethod
    def advice(cls, settings: DetectionsSettings, measured: Measurements) -> list[str]:
        """Point out a file that seems to be made for another clip, or for another size of this one."""
        file = settings.file
        if file is None or not len(file.frames):
            return ["detections.file holds no boxes"]
        if not measured.sizes:
            return []
        sentences = []
        width, height = np.max(list(measured.sizes), axis=0).tolist()
        starts, ends = file.boxes[:, :2], file.boxes[:, :2] + file.boxes[:, 2:4]
        if outside := np.count_nonzero(((starts >= (width, height)) | (ends <= 0)).any(axis=1)):
            sentences.append(f"detections.file has {outside} of its boxes outside the {width}×{height} picture")
        if ends.max() < 1.5:
            sentences.append("detections.file seems to give its boxes as shares of the picture; they must be in pixels")
        if file.frames[-1] > measured.frames[-1]:
            last, seen = file.frames[-1] + 1, measured.frames[-1] + 1
            sentences.append(f"detections.file goes on to its frame {last}, and this run ended at {seen}")
        return sentences
