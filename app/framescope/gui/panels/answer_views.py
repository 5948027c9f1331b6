"""Lays out an answer's rows, tables, plots and heat maps. The words are the answer's own."""

import html
from typing import Any

import numpy as np
import pyqtgraph as pg
from PyQt6.QtCore import QAbstractTableModel, QEvent, QModelIndex, QRectF, Qt
from PyQt6.QtGui import QGuiApplication, QKeyEvent, QKeySequence, QMouseEvent, QPainter, QPaintEvent, QWheelEvent
from PyQt6.QtWidgets import QAbstractItemView, QHeaderView, QLabel, QSizePolicy, QTableView, QWidget

from framescope.base.answers import AnswerItem, HeatMap, Plot, Row, Table, TableRow
from framescope.gui.panels.time_plot import ShortAxis
from framescope.gui.qt import Signal, present
from framescope.gui.theme import ACCENT, CAUTION, PASS, faded
from framescope.gui.widgets import column, embolden, fill, icon_button, label, row, selectable
from framescope.summary.curves import thinned_points

_TABLE_ROWS = 8  # that show without scrolling
_MAX_POINTS = 2000  # of a curve; a plot this small cannot show more
_CURVE_COLOURS = (ACCENT, CAUTION, PASS)


class ItemView(QWidget):
    """Shows one item of an answer. It is updated in place, so that a selection outlasts new results."""

    frame_chosen = Signal(int)

    def show_item(self, item: Any) -> None:
        raise NotImplementedError


class _ClickableLabel(QLabel):
    clicked = Signal()

    def mouseReleaseEvent(self, event: QMouseEvent | None) -> None:
        super().mouseReleaseEvent(event)
        if present(event).button() == Qt.MouseButton.LeftButton and not self.hasSelectedText():
            self.clicked.emit()


class RowView(ItemView):
    def __init__(self) -> None:
        super().__init__()
        self._frame: int | None = None
        self.name, self.text = _ClickableLabel(), _ClickableLabel()
        for part in (self.name, self.text):
            selectable(part).setAlignment(Qt.AlignmentFlag.AlignTop)
            part.clicked.connect(self._go)
        embolden(self.name)
        self.name.setFixedWidth(self.fontMetrics().horizontalAdvance("0") * 13)
        self.go = icon_button("go", "Go to its frame", self._go)
        self.go.setStyleSheet("padding: 0")
        fill(self, row(self.name, self.text, column(self.go, None), stretch=self.text, spacing=4))

    def show_item(self, item: Row) -> None:
        self._frame = item.frame
        self.name.setText(item.label)
        self.text.setText(item.text)
        self.go.setVisible(item.frame is not None)

    def _go(self) -> None:
        if self._frame is not None:
            self.frame_chosen.emit(self._frame)


class _TableModel(QAbstractTableModel):
    def __init__(self) -> None:
        super().__init__()
        self.table = Table("", (), ())

    def show_table(self, table: Table) -> None:
        before, after = len(self.table.rows), len(table.rows)
        if after < before or table.headings != self.table.headings:
            self.beginResetModel()
            self.table = table
            self.endResetModel()
        elif after > before:
            self.beginInsertRows(QModelIndex(), before, after - 1)
            self.table = table
            self.endInsertRows()
        self.table = table
        self.dataChanged.emit(self.index(0, 0), self.index(after - 1, len(table.headings) - 1))

    def rowCount(self, parent: QModelIndex | None = None) -> int:
        return 0 if parent and parent.isValid() else len(self.table.rows)

    def columnCount(self, parent: QModelIndex | None = None) -> int:
        return 0 if parent and parent.isValid() else len(self.table.headings)

    def data(self, index: QModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> str | None:
        return self.table.rows[index.row()].cells[index.column()] if role == Qt.ItemDataRole.DisplayRole else None

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        wanted = role == Qt.ItemDataRole.DisplayRole and orientation == Qt.Orientation.Horizontal
        return self.table.headings[section] if wanted else None


class _CopyingTable(QTableView):
    """Copies whole rows, with tabs between their cells. Qt's own copies one cell."""

    def keyPressEvent(self, event: QKeyEvent | None) -> None:
        model = self.model()
        if present(event).matches(QKeySequence.StandardKey.Copy) and isinstance(model, _TableModel):
            rows = sorted({index.row() for index in self.selectedIndexes()})
            text = "".join("\t".join(model.table.rows[index].cells) + "\n" for index in rows)
            present(QGuiApplication.clipboard()).setText(text)
        else:
            super().keyPressEvent(event)


class TableView(ItemView):
    def __init__(self) -> None:
        super().__init__()
        self.title, self.view, self._model = label(bold=True), _CopyingTable(), _TableModel()
        view, rows, columns = self.view, present(self.view.verticalHeader()), present(self.view.horizontalHeader())
        view.setModel(self._model)
        view.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        view.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        view.setShowGrid(False)
        view.setWordWrap(False)
        view.setTabKeyNavigation(False)
        rows.hide()
        rows.setDefaultSectionSize(self.fontMetrics().height() + 6)
        columns.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        columns.setHighlightSections(False)
        columns.setResizeContentsPrecision(0)  # by the rows in sight
        columns.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        view.clicked.connect(self._go)
        view.activated.connect(self._go)
        fill(self, column(self.title, view, spacing=4))

    def show_item(self, item: Table) -> None:
        bar = present(self.view.verticalScrollBar())
        at_end = 0 < bar.value() == bar.maximum()
        self._model.show_table(item)
        if at_end:  # whoever has scrolled to the newest row stays with it
            self.view.scrollToBottom()
        self.title.setText(f"{item.title} ({len(item.rows):,})")
        self.view.setAccessibleName(item.title)
        rows, columns = present(self.view.verticalHeader()), present(self.view.horizontalHeader())
        columns.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        height = min(len(item.rows), _TABLE_ROWS) * rows.defaultSectionSize()
        self.view.setFixedHeight(height + columns.sizeHint().height() + 2 * self.view.frameWidth())

    def _go(self, index: QModelIndex) -> None:
        chosen: TableRow = self._model.table.rows[index.row()]
        if chosen.frame is not None:
            self.frame_chosen.emit(chosen.frame)


class _StillPlot(pg.PlotWidget):  # type: ignore[misc]
    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # so that the panel scrolls


class PlotView(ItemView):
    def __init__(self) -> None:
        super().__init__()
        self.title, self.y_label, self.key = label(bold=True, wrap=True), label(muted=True, wrap=True), QLabel()
        self.graph = _StillPlot(enableMenu=False, axisItems={"left": ShortAxis("left")})
        self._curves: list[Any] = []
        self._axis_labels = ("", "")
        self.graph.setFixedHeight(170)
        self.graph.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.graph.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.graph.setMouseEnabled(x=False, y=False)
        self.graph.hideButtons()
        for side in ("left", "bottom"):
            self.graph.getAxis(side).setStyle(maxTickLevel=1, maxTextLevel=0, tickLength=3)
            self.graph.getAxis(side).enableAutoSIPrefix(False)
        fill(self, column(self.title, row(self.y_label, self.key, stretch=self.y_label), self.graph, spacing=2))
        self._paint_in_theme()

    def show_item(self, item: Plot) -> None:
        self.title.setText(item.title)
        self.graph.setAccessibleName(item.title)
        if self._axis_labels != (item.x_label, item.y_label):
            self._axis_labels = item.x_label, item.y_label
            self.graph.setLabels(bottom=html.escape(item.x_label))
            self.y_label.setText(item.y_label)  # above the axis, since it may be longer than the plot is tall
            self.graph.setAspectLocked(item.spatial)
            self.graph.invertY(item.spatial)
        while len(self._curves) < len(item.curves):
            self._curves.append(pg.PlotCurveItem(pen=_CURVE_COLOURS[len(self._curves) % len(_CURVE_COLOURS)]))
            self.graph.addItem(self._curves[-1])
        for drawn in self._curves[len(item.curves) :]:
            drawn.clear()
        names = []
        for drawn, curve in zip(self._curves, item.curves, strict=False):
            x, y = thinned_points(curve, _MAX_POINTS).T
            count = len(x) if np.isfinite(x + y).any() else 0
            drawn.setData(x[:count], y[:count], connect="finite")
            if curve.label:
                names.append(
                    f'<span style="color:{drawn.opts["pen"].color().name()}">—</span> {html.escape(curve.label)}'
                )
        self.key.setText(" &nbsp;".join(names))

    def changeEvent(self, event: QEvent | None) -> None:
        if present(event).type() == QEvent.Type.PaletteChange:
            self._paint_in_theme()

    def _paint_in_theme(self) -> None:
        self.graph.setBackground(self.palette().window().color())
        self.graph.getViewBox().setBackgroundColor(self.palette().base().color())
        for side in ("left", "bottom"):
            self.graph.getAxis(side).setPen(self.palette().mid().color())
            self.graph.getAxis(side).setTextPen(self.palette().placeholderText().color())


class _Cells(QWidget):
    heat_map: HeatMap | None = None

    def paintEvent(self, event: QPaintEvent | None) -> None:
        if self.heat_map is None or not self.heat_map.values.size:
            return
        shares = self.heat_map.shares()
        width, height = self.width() / shares.shape[1], self.height() / shares.shape[0]
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), self.palette().base())
            for y, x in np.argwhere(np.isfinite(shares)).tolist():
                cell = QRectF(x * width, y * height, width - 1, height - 1)
                painter.fillRect(cell, faded(ACCENT, round(50 + 205 * shares[y, x])))


class HeatMapView(ItemView):
    def __init__(self) -> None:
        super().__init__()
        self.title, self.scale, self._cells = label(bold=True, wrap=True), label(muted=True, wrap=True), _Cells()
        self._cells.setFixedHeight(150)
        fill(self, column(self.title, self._cells, self.scale, spacing=4))

    def show_item(self, item: HeatMap) -> None:
        self.title.setText(item.title)
        self.scale.setText(f"Faint is {item.low:.4g}, and full is {item.high:.4g}. Blank has no value.")
        self._cells.heat_map = item
        self._cells.update()


def view_for(item: AnswerItem) -> ItemView:
    views: dict[type, type[ItemView]] = {Row: RowView, Table: TableView, Plot: PlotView, HeatMap: HeatMapView}
    return views[type(item)]()
