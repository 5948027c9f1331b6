"""The video, with its marks. It zooms, pans and reads out pixels; drawing on it is the editor's job."""

import math
from dataclasses import replace
from typing import Protocol

import numpy as np
from PyQt6.QtCore import QEvent, QPointF, QRectF, QSize, Qt
from PyQt6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent, QResizeEvent, QWheelEvent
from PyQt6.QtWidgets import QWidget

from framescope.base.shapes import Shape
from framescope.gui.engine.frames import ShownFrame
from framescope.gui.qt import Signal, image_over, present
from framescope.gui.theme import SURROUND
from framescope.gui.video.painting import ShapePainter, ViewTransform

MAX_SCALE = 96.0
_SCALE_FOR_VALUES = 48.0  # from here each pixel has room for its value


class PointerTool(Protocol):
    """Whatever edits shapes on the video. The view offers it the pointer first, and lets it paint last."""

    def press(self, at: QPointF) -> bool:
        """Return False to leave this drag to the view, which pans."""

    def move(self, at: QPointF) -> None: ...

    def release(self, at: QPointF) -> None: ...

    def double_click(self) -> bool:
        """Return False to leave it to the view, which fits the picture."""

    def paint(self, painter: QPainter) -> None: ...


class VideoView(QWidget):
    readout_changed = Signal(str)
    zoom_changed = Signal(float)  # screen pixels per frame pixel

    def __init__(self) -> None:
        super().__init__()
        self.picture: ShownFrame | None = None
        self.editor: PointerTool | None = None
        self.hidden_layers: frozenset[str] = frozenset()
        self.notice = ""
        self.badges: list[tuple[str, QColor]] = []  # the state, in a corner of the picture
        self._own_shapes: dict[str, list[Shape]] = {}  # the window's marks, by who put them there
        self._zoomed: ViewTransform | None = None  # None: fit the widget
        self._pointer: QPointF | None = None
        self._panning_from: QPointF | None = None
        self.setAccessibleName("Video")
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setMinimumSize(240, 160)

    def sizeHint(self) -> QSize:
        return QSize(800, 540)

    def show_picture(self, picture: ShownFrame | None) -> None:
        before = self.frame_size, self._unzoomed
        self.picture = picture
        if (self.frame_size, self._unzoomed) != before:
            self.fit()
        self._read_out()
        self.update()

    def show_notice(self, text: str) -> None:
        """Show a few words over the picture on what the player is waiting for."""
        if text != self.notice:
            self.notice = text
            self.update()

    def show_badges(self, badges: list[tuple[str, QColor]]) -> None:
        if badges != self.badges:
            self.badges = badges
            self.update()

    def show_shapes(self, owner: str, shapes: list[Shape]) -> None:
        """Show marks that are no part of a result, in place of this owner's earlier ones."""
        if shapes or self._own_shapes.get(owner):
            self._own_shapes[owner] = shapes
            self.update()

    def hide_layers(self, layers: frozenset[str]) -> None:
        self.hidden_layers = layers
        self.update()

    @property
    def frame_size(self) -> tuple[int, int]:
        return (self.picture.result.width, self.picture.result.height) if self.picture else (1, 1)

    @property
    def transform(self) -> ViewTransform:
        return self._kept_in_view(self._zoomed or replace(self._unzoomed, scale=self._fitting_scale()))

    def fit(self) -> None:
        self._set_zoom(None)

    def actual_size(self) -> None:
        self.zoom_by(1 / (self.transform.scale * self.devicePixelRatioF()))

    def zoom_by(self, factor: float, about: QPointF | None = None) -> None:
        """Zoom so that the pixel at `about`, by default the middle of the widget, stays where it is."""
        about = QRectF(self.rect()).center() if about is None else about
        old, fitting = self.transform, self._fitting_scale()
        scale = min(max(old.scale * factor, min(fitting, 1 / self.devicePixelRatioF())), max(fitting, MAX_SCALE))
        corner = about + (QPointF(old.left, old.top) - about) * (scale / old.scale)
        self._set_zoom(replace(old, left=corner.x(), top=corner.y(), scale=scale))

    def snapshot(self) -> QImage:
        """The whole frame at its own size and true shape, with the marks that are switched on."""
        width, height = np.round(self._unzoomed.pixel * self.frame_size).astype(int).tolist()
        image = QImage(width, height, QImage.Format.Format_RGB32)
        image.fill(SURROUND)  # a stretched picture may cover its last column only in part
        with QPainter(image) as painter:
            self._paint_picture(painter, present(self.picture), self._unzoomed, QRectF(image.rect()))
        return image

    def paintEvent(self, event: QPaintEvent | None) -> None:
        with QPainter(self) as painter:
            for part in self._surround():
                painter.fillRect(part, SURROUND)
            if self.picture:
                self._paint_picture(painter, self.picture, self.transform, QRectF(self.rect()))
                if self.editor:
                    self.editor.paint(painter)
                own = [shape for shapes in self._own_shapes.values() for shape in shapes]
                ShapePainter(painter, self.transform, QRectF(self.rect())).paint(own)
                self._paint_badges(painter)
            if self.notice:
                text = self.fontMetrics().elidedText(self.notice, Qt.TextElideMode.ElideMiddle, self.width() - 60)
                box = QRectF(0, 0, self.fontMetrics().horizontalAdvance(text) + 28, self.fontMetrics().height() + 14)
                box.moveCenter(QRectF(self.rect()).center())
                if self.picture:
                    box.moveBottom(self.height() - box.height() - 16)
                painter.fillRect(box, QColor(0, 0, 0, 180))
                painter.setPen(QColor("#dfe2e6"))
                painter.drawText(box, Qt.AlignmentFlag.AlignCenter, text)

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        self._set_zoom(self._zoomed)

    def wheelEvent(self, event: QWheelEvent | None) -> None:
        event = present(event)
        self.zoom_by(2 ** (event.angleDelta().y() / 360), event.position())

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        event = present(event)
        left = event.button() == Qt.MouseButton.LeftButton
        if not (left and self.picture and self.editor and self.editor.press(event.position())):
            self._panning_from = event.position()

    def mouseMoveEvent(self, event: QMouseEvent | None) -> None:
        self._pointer = present(event).position()
        if self._panning_from is not None and self._zoomed:
            shift, old = self._pointer - self._panning_from, self.transform
            self._panning_from = self._pointer
            self._set_zoom(replace(old, left=old.left + shift.x(), top=old.top + shift.y()))
        elif self.picture and self.editor:
            self.editor.move(self._pointer)
        self._read_out()

    def mouseReleaseEvent(self, event: QMouseEvent | None) -> None:
        if self._panning_from is None and self.picture and self.editor:
            self.editor.release(present(event).position())
        self._panning_from = None

    def mouseDoubleClickEvent(self, event: QMouseEvent | None) -> None:
        if not (self.editor and self.editor.double_click()):
            self.fit()

    def leaveEvent(self, event: QEvent | None) -> None:
        self._pointer = None
        self._read_out()

    def _paint_badges(self, painter: QPainter) -> None:
        font = painter.font()
        font.setBold(True)
        painter.setFont(font)
        painter.setPen(QColor("white"))
        metrics, left = painter.fontMetrics(), 8.0
        for text, colour in self.badges:
            box = QRectF(left, 0, metrics.horizontalAdvance(text) + 16, metrics.height() + 8)
            box.moveBottom(self.height() - 8)
            painter.fillRect(box, colour.darker(135))
            painter.drawText(box, Qt.AlignmentFlag.AlignCenter, text)
            left = box.right() + 6
        painter.setFont(self.font())

    def _surround(self) -> list[QRectF]:
        """What the picture leaves uncovered, and its outermost pixels, which it may cover only in part."""
        whole = QRectF(self.rect())
        if self.picture is None:
            return [whole]
        corners = self.transform.to_widget(np.array([(0, 0), self.frame_size]) - 0.5)
        (left, top), (right, bottom) = np.clip(corners, 0, (self.width(), self.height())).tolist()
        width, height = whole.width(), whole.height()
        return [
            QRectF(0, 0, width, top + 1),
            QRectF(0, bottom - 1, width, height - bottom + 1),
            QRectF(0, 0, left + 1, height),
            QRectF(right - 1, 0, width - right + 1, height),
        ]

    @property
    def _unzoomed(self) -> ViewTransform:
        return ViewTransform(0, 0, 1, self.picture.pixel_aspect if self.picture else 1)

    def _fitting_scale(self) -> float:
        width, height = (self._unzoomed.pixel * self.frame_size).tolist()
        return float(min(self.width() / width, self.height() / height))

    def _kept_in_view(self, transform: ViewTransform) -> ViewTransform:
        """Centred along an axis where the frame fits; otherwise no edge comes inside the widget."""

        def place(start: float, length: float, room: int) -> float:
            spare = room - length
            return spare // 2 if spare >= 0 else min(max(start, spare), 0)

        width, height = (transform.pixel * self.frame_size).tolist()
        left, top = place(transform.left, width, self.width()), place(transform.top, height, self.height())
        return replace(transform, left=left, top=top)

    def _set_zoom(self, transform: ViewTransform | None) -> None:
        self._zoomed = transform
        self.zoom_changed.emit(self.transform.scale * self.devicePixelRatioF())
        self._read_out()
        self.update()

    def _read_out(self) -> None:
        text = ""
        if self.picture and self._pointer is not None and (image := self.picture.result.image) is not None:
            x, y = (math.floor(value + 0.5) for value in self.transform.to_frame(self._pointer))
            if 0 <= x < image.shape[1] and 0 <= y < image.shape[0]:
                text = f"x {x}  y {y}  value {image[y, x]}"
        self.readout_changed.emit(text)

    def _paint_picture(self, painter: QPainter, picture: ShownFrame, transform: ViewTransform, area: QRectF) -> None:
        width, height = self.frame_size
        # Only whole pixels that are in view go to Qt, whose fixed-point scaling drifts over a long, enlarged row.
        first = np.maximum(np.floor(transform.to_frame(area.topLeft()) + 0.5), 0).astype(int)
        last = np.minimum(np.ceil(transform.to_frame(area.bottomRight()) + 0.5), (width, height)).astype(int)
        (left, top), (right, bottom) = transform.to_widget([first - 0.5, last - 0.5]).tolist()
        target = QRectF(left, top, right - left, bottom - top)
        pixels = picture.pixels
        image = image_over(pixels, width, QImage.Format.Format_RGB32)
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, transform.scale < 3)
        painter.drawImage(target, image, QRectF(*first.tolist(), *(last - first).tolist()))

        shapes = [shape for shape in picture.shapes if shape.layer not in self.hidden_layers]
        ShapePainter(painter, transform, target.intersected(area)).paint(shapes)
        if transform.scale >= _SCALE_FOR_VALUES and picture.result.image is not None:
            for y in range(first[1], last[1]):
                for x in range(first[0], last[0]):
                    corner = transform.to_widget([x - 0.5, y - 0.4]).tolist()
                    painter.setPen(QColor("black" if pixels[y, x, 1] > 128 else "white"))
                    cell = QRectF(*corner, *transform.pixel.tolist())
                    painter.drawText(cell, Qt.AlignmentFlag.AlignHCenter, str(picture.result.image[y, x]))
