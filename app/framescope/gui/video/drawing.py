"""Draws, moves and deletes regions, lines and zones on the video. Each finished gesture is one edit of the document."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PyQt6.QtCore import QObject, QPointF, QRectF, Qt
from PyQt6.QtGui import QColor, QPainter, QPen

from framescope.config.model import Config
from framescope.config.tables import Tables
from framescope.gui import edits
from framescope.gui.document import Document
from framescope.gui.qt import Signal, any_kind, present
from framescope.gui.theme import ACCENT
from framescope.gui.video.painting import polygon
from framescope.gui.video.view import VideoView

HINTS = {
    "select": "",
    "region": "Drag a rectangle. Esc cancels.",
    "line": "Drag from one end of the line to the other. Esc cancels.",
    "zone": "Click each corner, then the first one again. Esc cancels.",
    "height": "Drag from head to foot over a small person, then over a tall one.",
    "example": "Drag a box round the object, here and on other frames. A click deletes a box.",
    "profile": "Drag along the line whose greys you want to see. Esc cancels.",
}
# The tools that edit no outline, and the shape that each draws.
_MEASURING = {"height": "line", "profile": "line", "example": "region"}
_REACH = 8  # how near the pointer must be to take hold, on the screen
_POINTS_KEY = {"line": "points", "zone": "polygon"}


@dataclass(frozen=True, eq=False)
class Outline:
    kind: str  # region, line or zone
    owner: tuple[str, ...] | int | None  # a region's functions; the place of a line or zone in its list, None when new
    points: NDArray[np.float64]  # of a region: its four corners, which lie between pixels

    def edges(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        ends = np.roll(self.points, -1, axis=0)
        return (self.points[:-1], ends[:-1]) if self.kind == "line" else (self.points, ends)


class Editor(QObject):
    tool_changed = Signal(str)
    measured = Signal(str, object)  # a measuring tool, and the points that were dragged with it

    def __init__(self, view: VideoView, document: Document) -> None:
        super().__init__(any_kind(view))
        self.tool = "select"
        self._view, self._document = view, document
        self.named_regions_of: str | None = None  # the function that runs once more for each region that is drawn
        self._region_for: tuple[str, ...] = ()
        self._selected: Outline | None = None  # also what is being drawn
        self._grip: tuple[Outline, int | None, QPointF] | None = None  # what is held, by which corner, and where
        document.changed.connect(self._follow_document)

    def choose(self, tool: str, region_for: tuple[str, ...] = ()) -> None:
        """Switch tools. A region goes to the functions in `region_for`, by default to all that run."""
        self.tool, self._region_for, self._selected, self._grip = tool, region_for, None, None
        self._view.setCursor(Qt.CursorShape.ArrowCursor if tool == "select" else Qt.CursorShape.CrossCursor)
        self._view.setFocus()
        self._view.update()
        self.tool_changed.emit(tool)

    def toggle(self, tool: str) -> None:
        """Pick a tool up, or put it down if it is in use."""
        self.choose("select" if tool == self.tool else tool)

    def press(self, at: QPointF) -> bool:
        """Start to draw, or take hold of an outline. Return False if there is nothing here to edit."""
        if self.tool == "select":
            self._selected, corner = self._under(at)
            self._grip = (self._selected, corner, at) if self._selected else None
        elif self.tool == "zone":
            self._add_corner(at)
        else:
            kind, owner = _MEASURING.get(self.tool, self.tool), None
            if self.tool == "region" and (self._region_for or self.named_regions_of is None):
                owner = self._region_for or tuple(self._document.config.functions)
            points = np.tile(self._snapped(at, kind), (4 if kind == "region" else 2, 1))
            self._selected = Outline(kind, owner, points)
            self._grip = self._selected, len(points) // 2, at
        self._view.update()
        return self._selected is not None or self.tool != "select"

    def move(self, at: QPointF) -> None:
        if self._grip:
            self._selected = self._dragged(*self._grip, at)
        elif self.tool == "zone" and self._selected:
            self._selected.points[-1] = self._snapped(at, "zone")
        elif self.tool == "select":
            self._view.setCursor(Qt.CursorShape.SizeAllCursor if self._under(at)[0] else Qt.CursorShape.ArrowCursor)
            return
        self._view.update()

    def release(self, at: QPointF) -> None:
        if self._grip is None:
            return
        grip, self._grip = self._grip, None
        if self.tool in _MEASURING:
            self._selected = None
            self._view.update()
            self.measured.emit(self.tool, self._dragged(*grip, at).points)
        elif (at - grip[2]).manhattanLength() >= 3:
            self._commit(self._dragged(*grip, at))
        else:  # a click selects, and draws nothing
            self._selected = grip[0] if self.tool == "select" else None
            self._view.update()

    def double_click(self) -> bool:
        return self.finish_zone()

    def finish_zone(self) -> bool:
        """Close the zone that is being drawn. Return False if another tool is in use."""
        if self.tool == "zone" and self._selected and len(self._selected.points) > 3:
            self._commit(replace(self._selected, points=self._selected.points[:-1]))
            return True
        return self.tool == "zone"

    def delete_selected(self) -> None:
        outline = self._selected
        if outline is None or self.tool != "select":
            return

        def change(tables: Tables) -> None:
            if isinstance(outline.owner, tuple):
                edits.remove_region(tables, outline.owner)
            else:
                edits.remove_entry(tables, outline.kind, present(outline.owner))

        self.choose("select")
        self._document.edit(change)

    def paint(self, painter: QPainter) -> None:
        """Paint the selected outline. The rest is among the frame's own shapes."""
        if self._selected is None:
            return
        points = self._view.transform.to_widget(self._selected.points)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(ACCENT.lighter(130), 2))
        painter.setBrush(Qt.BrushStyle.NoBrush)
        (painter.drawPolyline if self._selected.kind == "line" else painter.drawPolygon)(polygon(points))
        painter.setBrush(QColor("white"))
        for x, y in points.tolist():
            painter.drawRect(QRectF(x - 3.5, y - 3.5, 7, 7))

    def _add_corner(self, at: QPointF) -> None:
        """The last point of a zone that is being drawn follows the pointer."""
        point = self._snapped(at, "zone")
        placed = self._selected.points[:-1] if self._selected else np.empty((0, 2))
        near = np.hypot(*((placed - point) * self._view.transform.pixel).T) < _REACH
        if len(placed) >= 3 and near[0]:
            self.finish_zone()
        elif not near[-1:].any():
            self._selected = Outline("zone", None, np.vstack([placed, point, point]))

    def _snapped(self, at: QPointF, kind: str) -> NDArray[np.float64]:
        """The nearest place in the frame for a corner."""
        shift = 0.5 if kind == "region" else 0
        return np.clip(np.round(self._view.transform.to_frame(at) + shift), 0, self._view.frame_size) - shift

    def _dragged(self, outline: Outline, corner: int | None, start: QPointF, at: QPointF) -> Outline:
        points, shift = outline.points.copy(), 0.5 if outline.kind == "region" else 0
        if corner is None:
            wanted = np.round(self._view.transform.to_frame(at) - self._view.transform.to_frame(start))
            room_before, room_after = points.min(0) + shift, np.array(self._view.frame_size) - points.max(0) - shift
            points += np.clip(wanted, -np.maximum(room_before, 0), np.maximum(room_after, 0))
        elif outline.kind == "region":
            points = _rectangle(points[(corner + 2) % 4], self._snapped(at, "region"))
        else:
            points[corner] = self._snapped(at, outline.kind)
        return replace(outline, points=points)

    def _under(self, at: QPointF) -> tuple[Outline | None, int | None]:
        """The outline within reach of the pointer, and its corner if that is."""
        point, to_widget = np.array([at.x(), at.y()]), self._view.transform.to_widget
        shown = [o for o in _outlines(self._document.config) if f"{o.kind}s" not in self._view.hidden_layers]
        for outline in shown:
            distances = np.hypot(*(to_widget(outline.points) - point).T)
            if distances.min() <= _REACH:
                return outline, int(distances.argmin())
        for outline in shown:
            starts, ends = map(to_widget, outline.edges())
            along = ends - starts
            share = np.clip(((point - starts) * along).sum(1) / np.maximum((along**2).sum(1), 1e-9), 0, 1)
            if np.hypot(*(starts + share[:, None] * along - point).T).min() <= _REACH:
                return outline, None
        return None, None

    def _commit(self, outline: Outline) -> None:
        if outline.owner is None and outline.kind == "region":
            function = present(self.named_regions_of)
            self.choose("select")
            if np.ptp(outline.points, axis=0).all():
                self._document.edit(lambda tables: edits.add_named_region(tables, function, box_of(outline.points)))
            return
        if outline.owner is None:
            place = len(self._document.tables.get(outline.kind, []))
            outline = replace(outline, owner=place)
        self.choose("select")
        if np.ptp(outline.points, axis=0).all() or outline.kind != "region":
            self._selected = outline
            self._document.edit(lambda tables: _store(outline, tables))

    def _follow_document(self) -> None:
        if self._selected and self.tool == "select":
            wanted = (self._selected.kind, self._selected.owner)
            self._selected = next((o for o in _outlines(self._document.config) if (o.kind, o.owner) == wanted), None)
            self._grip = None
            self._view.update()


def _rectangle(corner: NDArray[Any], opposite: NDArray[Any]) -> NDArray[np.float64]:
    return np.array([corner, (opposite[0], corner[1]), opposite, (corner[0], opposite[1])], np.float64)


def box_of(corners: NDArray[Any]) -> list[int]:
    """The x, y, width and height of the pixels within a rectangle's corners."""
    return [round(value) for value in (*(corners.min(0) + 0.5), *np.ptp(corners, axis=0))]


def _outlines(config: Config) -> list[Outline]:
    outlines = [Outline("line", i, np.array(line.points, np.float64)) for i, line in enumerate(config.lines)]
    outlines += [Outline("zone", i, np.array(zone.polygon, np.float64)) for i, zone in enumerate(config.zones)]
    for region, names in edits.region_owners(config).items():
        first = np.array(region[:2]) - 0.5
        outlines.append(Outline("region", names, _rectangle(first, first + region[2:])))
    return outlines


def _store(outline: Outline, tables: Tables) -> None:
    if isinstance(outline.owner, tuple):
        for name in outline.owner:
            tables[name]["region"] = box_of(outline.points)
        return
    if outline.owner == len(tables.get(outline.kind, [])):
        edits.add_entry(tables, outline.kind)
        edits.start_tracking(tables)  # what lines and zones count are tracked detections
    tables[outline.kind][outline.owner][_POINTS_KEY[outline.kind]] = outline.points.tolist()
