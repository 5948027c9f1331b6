"""The histogram, waveform, line profile and vectorscope. Plain painting is quicker for them than a plot."""

import math
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PyQt6.QtCore import QPointF, QRectF, Qt
from PyQt6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent, QPen
from PyQt6.QtWidgets import QWidget

from framescope.functions.histogram import HistogramSettings
from framescope.gui.engine.frames import ShownFrame, histogram_of
from framescope.gui.qt import Signal, image_over, present
from framescope.gui.theme import ACCENT, ALERT, faded, is_dark
from framescope.gui.video.painting import polygon

_LEFT, _RIGHT = Qt.AlignmentFlag.AlignLeft, Qt.AlignmentFlag.AlignRight
_CHANNELS = (QColor("#e5484d"), QColor("#30a46c"), QColor("#3e8ef7"))
_MAX_BARS = 512
_HANDLE = 6  # half the width of a level's handle
_TARGETS = {"R": (0, 0, 1), "Y": (0, 1, 1), "G": (0, 1, 0), "C": (1, 1, 0), "B": (1, 0, 0), "M": (1, 0, 1)}
_CLIPPED_SHARE = 0.001  # less than this at an end of the range is a few stray pixels


@dataclass(frozen=True)
class Bars:
    """A histogram made ready to draw."""

    heights: NDArray[np.float64]
    low: int  # the first and last value that is counted
    high: int
    width: float  # of a bin, in values
    clipped: tuple[float | None, float | None]  # the share of pixels in the bin of black, and of white, if it has one


def _possible_values(picture: ShownFrame) -> NDArray[np.int64]:
    """The values that a pixel can have. Stretched luma skips one value in seven, which would show as a comb."""
    top = (1 << picture.result.bits) - 1
    steps = 219 << (picture.result.bits - 8) if picture.stretched else top
    return np.asarray(np.rint(np.arange(steps + 1) * top / steps), np.int64)


def bars_of(picture: ShownFrame) -> Bars | None:
    """The frame's histogram, in pixels per value that can occur. A bin with no such value is interpolated."""
    bits = picture.result.bits
    if name := histogram_of(picture.result):
        settings, counts = getattr(picture.config, name), picture.result.parts[name].counts
    elif picture.waveform is not None:  # the function does not run, but the waveform has counted the same pixels
        settings, counts = HistogramSettings(), picture.waveform.sum(0, dtype=np.int64)
    else:
        return None
    span, top = settings.span(bits), (1 << bits) - 1
    values = _possible_values(picture)
    values = values[(values >= settings.offset) & (values < settings.offset + span)] - settings.offset
    starts = np.arange(0, len(counts), math.ceil(len(counts) / _MAX_BARS))
    possible = np.add.reduceat(np.bincount(values * len(counts) // span, minlength=len(counts)), starts)
    heights, can_fill = np.add.reduceat(counts, starts) / np.maximum(possible, 1), np.flatnonzero(possible)
    if len(can_fill):
        heights = np.interp(np.arange(len(heights)), can_fill, heights[can_fill])

    _, _, width, height = settings.region_in(picture.result.width, picture.result.height)
    low, high = settings.offset, settings.offset + span - 1
    first, last = (counts[[0, -1]] / (width * height)).tolist()
    return Bars(heights, low, high, span / len(counts), (first if low == 0 else None, last if high == top else None))


class Scope(QWidget):
    """A framed area with a line of text under it."""

    def __init__(self, name: str, height: int) -> None:
        super().__init__()
        self.picture: ShownFrame | None = None
        self.setAccessibleName(name)
        self.setFixedHeight(height)

    def show_picture(self, picture: ShownFrame | None) -> None:
        self.picture = picture
        self.update()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        area = QRectF(self.rect()).adjusted(1, 1, -1, -self.fontMetrics().height() - 5)
        with QPainter(self) as painter:
            painter.fillRect(area.adjusted(-1, -1, 1, 1), self.palette().mid())
            painter.fillRect(area, self.palette().base())
            self._paint(painter, area)

    def _paint(self, painter: QPainter, area: QRectF) -> None:
        raise NotImplementedError

    def _caption(self, painter: QPainter, text: str, side: Qt.AlignmentFlag, colour: QColor | None = None) -> None:
        painter.setPen(colour or self.palette().placeholderText().color())
        painter.drawText(self.rect().adjusted(0, 0, 0, -1), side | Qt.AlignmentFlag.AlignBottom, text)

    def _paint_ink(self, painter: QPainter, area: QRectF, shares: NDArray[Any]) -> None:
        """Paint a green trace, from a picture of how much ink each place gets, from 0 to 1."""
        ink = np.ascontiguousarray(shares * 255, np.uint8)
        image = image_over(ink, ink.shape[1], QImage.Format.Format_Indexed8)
        trace = 0x5FD99A if is_dark(self.palette()) else 0x11703F
        image.setColorTable([alpha << 24 | trace for alpha in range(256)])
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        painter.drawImage(area, image.convertToFormat(QImage.Format.Format_ARGB32_Premultiplied))

    def _explain(self, painter: QPainter, area: QRectF, text: str) -> None:
        painter.setPen(self.palette().placeholderText().color())
        painter.drawText(area, Qt.AlignmentFlag.AlignCenter, text)


class HistogramScope(Scope):
    """The frame's histogram, with handles for the values that are shown as black and white."""

    levels_dragged = Signal(object)

    def __init__(self) -> None:
        super().__init__("Histogram", 150)
        self._logarithmic = False
        self._axis = (0, 255)  # the values at its two ends
        self._held: int | None = None  # 0 for black's handle, 1 for white's
        self.setCursor(Qt.CursorShape.SizeHorCursor)
        self.setToolTip("Drag a handle to set the value that is shown as black or as white.")

    def x_of(self, value: float) -> float:
        low, high = self._axis
        return 1 + min(max((value - low) / max(high - low, 1), 0), 1) * (self.width() - 2)

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        if self.picture is not None:
            black, white = (abs(self.x_of(level) - present(event).position().x()) for level in self.picture.levels)
            self._held = int(white < black)
            self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent | None) -> None:
        if self.picture is None or self._held is None:
            return
        (low, high), (black, white) = self._axis, self.picture.levels
        value = round(low + min(max((present(event).position().x() - 1) / (self.width() - 2), 0), 1) * (high - low))
        self.levels_dragged.emit((black, max(value, black + 1)) if self._held else (min(value, white - 1), white))

    def mouseReleaseEvent(self, event: QMouseEvent | None) -> None:
        self._held = None

    def set_logarithmic(self, on: bool) -> None:
        self._logarithmic = on
        self.update()

    def _paint(self, painter: QPainter, area: QRectF) -> None:
        if self.picture is None or (bars := bars_of(self.picture)) is None:
            return
        for quarter in (1, 2, 3):
            line = QRectF(round(area.left() + area.width() * quarter / 4), area.top(), 1, area.height())
            painter.fillRect(line, faded(self.palette().mid().color(), 130))
        outline = self._outline(bars.heights, self._tallest(bars.heights), area)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(faded(self.palette().text().color(), 120 if self.picture.colour_counts is None else 50))
        painter.drawPolygon(polygon(outline))
        if (channels := self.picture.colour_counts) is not None:
            self._paint_channels(painter, area, channels, bars)

        ends = zip((bars.low, bars.high), bars.clipped, (_LEFT, _RIGHT), (area.left(), area.right() - 3), strict=True)
        for value, share, side, x in ends:
            if share is not None and share >= _CLIPPED_SHARE:
                colour = ACCENT if side == _LEFT else ALERT
                painter.fillRect(QRectF(x, area.top(), 3, area.height()), colour)
                sign = "at" if bars.width == 1 else "near"
                self._caption(painter, f"{share:.1%} {sign} {value}", side, colour)
            else:
                self._caption(painter, str(value), side)

        self._axis = (bars.low, bars.high)
        self._paint_handles(painter, area, self.picture.levels)

    def _paint_handles(self, painter: QPainter, area: QRectF, levels: tuple[int, int]) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(self.palette().placeholderText().color())
        for level, colour, inwards in zip(levels, ("black", "white"), (1, -1), strict=True):
            x, top = self.x_of(level), area.top()
            painter.drawLine(QPointF(x, top), QPointF(x, area.bottom()))
            painter.setBrush(QColor(colour))
            painter.drawPolygon(polygon(np.array([(x, top), (x + 2 * _HANDLE * inwards, top), (x, top + 3 * _HANDLE)])))

    def _paint_channels(self, painter: QPainter, area: QRectF, channels: NDArray[Any], bars: Bars) -> None:
        """Colour has 8 bits and covers the whole frame, so it shares the grey's axis but not its scale."""
        shift = self.picture.result.bits - 8 if self.picture else 0
        # Decoders stretch colour too; averaging neighbours hides their comb.
        padded = np.pad(channels[:, 1:-1], ((0, 0), (1, 1)), "edge")
        smooth = channels.astype(np.float64)
        smooth[:, 1:-1] = (padded[:, :-2] + 2 * padded[:, 1:-1] + padded[:, 2:]) / 4
        shown = smooth[:, bars.low >> shift : (bars.high >> shift) + 1]
        tallest = max(map(self._tallest, shown))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for heights, colour in zip(shown, _CHANNELS, strict=True):
            painter.setPen(QPen(colour, 0))
            painter.drawPolyline(polygon(self._outline(heights, tallest, area)[1:-1].reshape(-1, 2, 2).mean(1)))

    def _tallest(self, heights: NDArray[Any]) -> float:
        """On a linear scale the end bins may go off the top, or a clipped picture would flatten the rest."""
        inner = 0 if self._logarithmic or len(heights) < 8 else heights[1:-1].max()
        return float(inner or heights.max() or 1)

    def _outline(self, heights: NDArray[Any], tallest: float, area: QRectF) -> NDArray[np.float64]:
        shares = np.log1p(heights) / math.log1p(tallest) if self._logarithmic else heights / tallest
        x = np.linspace(area.left(), area.right(), len(heights) + 1).repeat(2)
        y = area.bottom() - np.pad(np.minimum(shares * 0.95, 1).repeat(2), 1) * area.height()
        return np.column_stack([x, y])


class WaveformScope(Scope):
    """For each column of the picture, how often each grey occurs; white is at the top."""

    def __init__(self) -> None:
        super().__init__("Waveform", 160)

    def _paint(self, painter: QPainter, area: QRectF) -> None:
        if self.picture is None or self.picture.waveform is None:
            return
        top = (1 << self.picture.result.bits) - 1
        for quarter in (1, 2, 3):
            line = QRectF(area.left(), round(area.top() + area.height() * quarter / 4), area.width(), 1)
            painter.fillRect(line, faded(self.palette().mid().color(), 130))
        counts = self.picture.waveform.astype(np.float32)
        # Levels go in pairs, each of which holds a possible value. A twentieth of a column in one pair is full ink.
        possible = np.bincount(_possible_values(self.picture) >> (self.picture.result.bits - 7))
        pairs = (counts[:, 0::2] + counts[:, 1::2]) / counts.sum(1, keepdims=True) * (possible.max() / possible)
        self._paint_ink(painter, area.adjusted(0, 2, 0, -2), np.sqrt(np.minimum(pairs * 20, 1)).T[::-1])
        self._caption(painter, "grey by column", _LEFT)
        self._caption(painter, f"0–{top}", _RIGHT)


class ProfileScope(Scope):
    """The analysed greys along a line."""

    def __init__(self) -> None:
        super().__init__("Line profile", 120)
        self.line: NDArray[np.float64] | None = None  # its two ends; None for the middle row

    def ends(self, picture: ShownFrame) -> NDArray[np.float64]:
        last = np.array([picture.result.width, picture.result.height]) - 1
        middle_row = np.array([(0, last[1] // 2), (last[0], last[1] // 2)], np.float64)
        return middle_row if self.line is None else np.clip(self.line, 0, last)

    def values(self, picture: ShownFrame) -> NDArray[Any]:
        """The nearest pixel at each step along the line's longer axis, so that each is a value that was measured."""
        start, end = self.ends(picture)
        x, y = np.rint(np.linspace(start, end, int(np.abs(end - start).max()) + 1)).astype(int).T
        return np.asarray(present(picture.result.image)[y, x])

    def _paint(self, painter: QPainter, area: QRectF) -> None:
        if self.picture is None:
            return
        values = self.values(self.picture).astype(np.float64)
        low, high = values.min(), values.max()
        x = np.linspace(area.left(), area.right(), len(values))
        y = area.bottom() - 4 - (values - low) / max(high - low, 1) * (area.height() - 8)
        painter.setPen(QPen(ACCENT, 0))
        painter.drawPolyline(polygon(np.column_stack([x, y])))
        start, end = self.ends(self.picture)
        self._caption(painter, f"{math.dist(start, end):.0f} px long", _LEFT)
        self._caption(painter, f"greys {low:.0f}–{high:.0f}", _RIGHT)


class Vectorscope(Scope):
    """How often each colour occurs, with blue minus luma to the right and red minus luma upwards."""

    def __init__(self) -> None:
        super().__init__("Vectorscope", 220)

    def _paint(self, painter: QPainter, area: QRectF) -> None:
        if self.picture is None:
            return
        if (counts := self.picture.chroma_counts) is None:
            self._explain(painter, area, "The source has no colour" if self.picture.result.colour is None else "")
            return
        side = min(area.width(), area.height()) - 8
        square = QRectF(0, 0, side, side)
        square.moveCenter(area.center())
        centre = square.center()
        painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)
        painter.setPen(self.palette().mid().color())
        painter.drawEllipse(square)
        painter.drawLine(QPointF(square.left(), centre.y()), QPointF(square.right(), centre.y()))
        painter.drawLine(QPointF(centre.x(), square.top()), QPointF(centre.x(), square.bottom()))
        painter.setPen(self.palette().placeholderText().color())
        for name, bgr in _TARGETS.items():
            _, red, blue = cv2.cvtColor(np.array([[bgr]], np.uint8) * 191, cv2.COLOR_BGR2YCrCb)[0, 0].tolist()
            target = QRectF(0, 0, 22, 16)
            target.moveCenter(centre + QPointF(blue - 128, 128 - red) * (side / 256))
            painter.drawText(target, Qt.AlignmentFlag.AlignCenter, name)
        shares = np.log1p(counts) / math.log1p(counts.max(initial=1))
        self._paint_ink(painter, square, np.sqrt(shares)[::-1])
        self._caption(painter, "letters mark 75% colour bars", _LEFT)
