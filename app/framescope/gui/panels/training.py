"""Teaches the detector another object, from boxes that are drawn round it on a few frames."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from PyQt6.QtGui import QAction
from PyQt6.QtWidgets import QProgressBar, QWidget

from framescope.base.shapes import Boxes, Shape
from framescope.base.words import counted
from framescope.config.tables import Tables
from framescope.gui import edits
from framescope.gui.document import Document
from framescope.gui.engine.tasks import BackgroundTask
from framescope.gui.qt import Signal, present
from framescope.gui.widgets import action_button, column, fill, label, push_button, row, selectable
from framescope.opencl.devices import DeviceChoice
from framescope.results import Result

if TYPE_CHECKING:
    from framescope.functions.hog.model import HogModel

_BOX_COLOUR = (255, 255, 255)
_HEIGHT_MARGIN = 1.6  # the object is looked for at this much less and more than the heights of the boxes
_ADVICE = "Box every copy of it on five frames or more, then press Train."


@dataclass
class _LabelledFrame:
    image: NDArray[np.uint8]
    boxes: list[list[int]] = field(default_factory=list)


class TrainingPanel(QWidget):
    message = Signal(str, str)
    changed = Signal()

    def __init__(self, document: Document, actions: Mapping[str, QAction]) -> None:
        super().__init__()
        self._document = document
        self._frames: dict[int, _LabelledFrame] = {}
        self._task = BackgroundTask(self, self._use_model, self._fail)
        self.state, self._progress = label(wrap=True, muted=True), QProgressBar()
        self._progress.setRange(0, 0)
        self._progress.hide()
        self.draw, self.train_button = action_button(actions["example"]), action_button(actions["train"])
        self.clear_button = push_button("Clear boxes", self.clear)
        self.model = selectable(label())
        self.back = push_button("Look for people again", lambda: document.edit(self._use_built_in))
        title = label("Find another object", bold=True)
        buttons = row(self.train_button, self.clear_button)
        fill(self, column(title, self.state, self.draw, buttons, self._progress, self.model, self.back, spacing=4))
        self._show_state()
        self._show_model()
        document.changed.connect(self._show_model)

    @property
    def can_train(self) -> bool:
        return bool(self._frames) and self._progress.isHidden()

    def shapes(self, frame: int) -> list[Shape]:
        if frame not in self._frames:
            return []
        boxes = self._frames[frame].boxes
        return [Boxes("examples", _BOX_COLOUR, np.array(boxes), ("example",) * len(boxes))]

    def take_box(self, result: Result, box: list[int]) -> None:
        """Add a box to this frame. One without a size is a click, which deletes the box that it lies in."""
        x, y, width, height = box
        if result.frame not in self._frames:
            image = (present(result.image) >> (result.bits - 8)).astype(np.uint8)  # as the detector sees it
            self._frames[result.frame] = _LabelledFrame(image)
        boxes = self._frames[result.frame].boxes
        if width and height:
            boxes.append(box)
        elif under := [one for one in boxes if 0 <= x - one[0] <= one[2] and 0 <= y - one[1] <= one[3]]:
            boxes.remove(under[-1])
        if not boxes:
            del self._frames[result.frame]
        self._show_state()

    def clear(self) -> None:
        self._frames = {}
        self._show_state()

    def train(self, path: Path, device: DeviceChoice) -> None:
        """Train in the background, save the model at `path`, and give it to the detector."""
        labelled = [self._frames[frame] for frame in sorted(self._frames)]
        images, boxes = [one.image for one in labelled], [list(one.boxes) for one in labelled]

        def work() -> tuple["HogModel", Path, list[int]]:
            from framescope.export.output import replacing
            from framescope.training import train

            model = train(images, boxes, device=device)
            with replacing(path) as file:
                file.write(model.text().encode())
            heights = [box[3] for of_frame in boxes for box in of_frame]
            return model, path, [round(min(heights) / _HEIGHT_MARGIN), round(max(heights) * _HEIGHT_MARGIN)]

        self._progress.show()
        self._task.start(work, daemon=False)
        self._show_state()

    def _use_model(self, trained: Any) -> None:
        model, path, heights = trained
        self._progress.hide()
        if self._document.edit(partial(edits.use_model, kind=type(model), path=path, heights=heights)):
            self.message.emit("note", f"Now looking for that object, with the model {path}")
        self._show_state()
        self.state.setText(f"{self.state.text()}\n{str(model.training).capitalize()}.")

    def _use_built_in(self, tables: Tables) -> None:
        usual = self._document.job.config.to_dict()
        for name, key in edits.own_models(tables):
            del tables[name][key]
            tables[name]["height"] = usual.get(name, {}).get("height")

    def _show_model(self) -> None:
        names = [Path(file).name for files in edits.own_models(self._document.tables).values() for file in files]
        self.model.setText(f"Looking for the object of {', '.join(names)}")
        for part in (self.model, self.back):
            part.setVisible(bool(names))

    def _fail(self, why: str) -> None:
        self._progress.hide()
        self.message.emit("error", f"cannot train: {why}")
        self._show_state()

    def _show_state(self) -> None:
        count = sum(len(one.boxes) for one in self._frames.values())
        drawn = f"{count} {'box' if count == 1 else 'boxes'} on {counted(len(self._frames), 'frame')}."
        self.state.setText("Training…" if not self._progress.isHidden() else drawn if count else _ADVICE)
        self.clear_button.setEnabled(bool(count))
        self.changed.emit()
