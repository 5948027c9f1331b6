"""The settings panel. Every control comes from a declaration, so a new function or setting needs no code here."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from PyQt6.QtCore import QEvent, Qt
from PyQt6.QtGui import QKeyEvent
from PyQt6.QtWidgets import QCheckBox, QFrame, QGridLayout, QLabel, QPushButton, QScrollArea, QVBoxLayout, QWidget

from framescope.base.settings import Settings
from framescope.config.files import Tables
from framescope.config.save import ENTRY_TYPES, defaults, table_types
from framescope.gui.document import Document
from framescope.gui.engine.history import measure_names
from framescope.gui.panels.fields import Choice, Field, field_for, schema_of
from framescope.gui.qt import Signal, present
from framescope.gui.video.drawing import unused_name
from framescope.gui.widgets import column, embolden, fill, icon_button, label, literal, row, tip


class Panel(QScrollArea):
    """A column of controls. One that was reached with Tab gets Space and the arrows, which otherwise run the video."""

    def __init__(self, content: QWidget) -> None:
        super().__init__()
        self.setWidget(content)
        self.setWidgetResizable(True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setMinimumWidth(self.fontMetrics().horizontalAdvance("0") * 36)

    def event(self, event: QEvent | None) -> bool:
        claimed = (Qt.Key.Key_Space, Qt.Key.Key_Left, Qt.Key.Key_Right)
        if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.ShortcutOverride and event.key() in claimed:
            event.accept()
            return True
        return super().event(event)


def form(rows: Mapping[str, QWidget]) -> QWidget:
    """Names and controls in two columns, which line up across all forms."""
    widget = QWidget()
    grid = QGridLayout(widget)
    grid.setContentsMargins(0, 0, 0, 0)
    grid.setVerticalSpacing(4)
    grid.setColumnMinimumWidth(0, widget.fontMetrics().horizontalAdvance("group_threshold"))
    grid.setColumnStretch(1, 1)
    for index, (name, control) in enumerate(rows.items()):
        title = label(name, muted=True)
        title.setToolTip(control.toolTip())
        grid.addWidget(title, index, 0)
        grid.addWidget(control, index, 1)
    return widget


class Section(QWidget):
    """One table: a heading, with a switch if it can be switched off, and a control for each setting."""

    draw_region = Signal(str)

    def __init__(self, document: Document, table: str, index: int | None, settings_type: type[Settings]) -> None:
        super().__init__()
        self._document, self._table, self._index = document, table, index
        self._defaults = defaults(settings_type)
        schema = schema_of(settings_type)
        self.fields: dict[str, Field] = {}
        rows: dict[str, QWidget] = {}
        for key in sorted(schema["properties"], key=lambda key: key == "region"):
            if key == "function":  # it says what the table is, and is no setting to edit
                continue
            declaration = schema["properties"][key]
            is_measure = (table, key) == ("rule", "measure")
            field = Choice(measure_names()) if is_measure else field_for(declaration, schema.get("$defs", {}))
            field.edited.connect(partial(self._set, key))
            present(field.focusProxy()).setAccessibleName(f"{table}.{key}")
            self.fields[key] = rows[key] = field
            if key == "region":
                self.draw_button = icon_button("region", "Draw it on the video", lambda: self.draw_region.emit(table))
                rows[key] = row(field, self.draw_button, spacing=2, stretch=field)
            default = self._defaults.get(key)
            rows[key].setToolTip(
                tip(declaration.get("description", "") + ("" if default is None else f" Default: {default}."))
            )

        self.switch: QCheckBox | None = None
        heading: QLabel | QCheckBox = label(table)
        if index is None and "enabled" in document.tables[table]:
            heading = self.switch = QCheckBox(literal(table))
            self.switch.setFocusPolicy(Qt.FocusPolicy.TabFocus)
            self.switch.clicked.connect(lambda on: document.set(table, None, "enabled", on))
        embolden(heading)
        heading.setToolTip(tip(schema.get("description", "")))
        if index is None:
            self.button = icon_button("reset", f"Reset {table} to its defaults", self._reset)
        else:
            self.button = icon_button("close", f"Delete this {table}", self._delete)
        self.note = label(muted=True, wrap=True)
        self.note.hide()
        self._body = form(rows)
        fill(self, column(row(heading, None, self.button), self._body, self.note, spacing=2))

    def refresh(self) -> None:
        values = self._document.tables[self._table]
        values = self._defaults | (values if self._index is None else values[self._index])
        for key, field in self.fields.items():
            field.show_value(values.get(key))
        if self.switch:
            self.switch.setChecked(values["enabled"])
            self._body.setVisible(values["enabled"])
        if self._index is None:
            present(self.button.defaultAction()).setEnabled(
                any(values[key] != default for key, default in self._defaults.items())
            )

    def _set(self, key: str, value: Any) -> None:
        if self._table == "rule" and key in ("above", "below") and value is not None:
            self._document.edit(partial(self._set_limit, key, value))
        else:
            self._document.set(self._table, self._index, key, value, self.fields[key].gesture)

    def _set_limit(self, key: str, value: Any, tables: Tables) -> None:
        """A rule has one limit, so giving one takes the other away."""
        rule = tables["rule"][self._index]
        rule.pop("above" if key == "below" else "below", None)
        rule[key] = value

    def _reset(self) -> None:
        kept = {key: value for key, value in self._document.tables[self._table].items() if key == "enabled"}
        self._document.edit(lambda tables: tables.update({self._table: kept}))

    def _delete(self) -> None:
        self._document.edit(lambda tables: tables[self._table].pop(self._index))


class SettingsPanel(Panel):
    draw_region = Signal(str)

    def __init__(self, document: Document) -> None:
        self._document = document
        self.sections = {name: Section(document, name, None, kind) for name, kind in table_types().items()}
        self.entries: dict[tuple[str, int], Section] = {}
        self._entry_list = QVBoxLayout()
        self._entry_list.setContentsMargins(0, 0, 0, 0)
        entry_box = QWidget()
        entry_box.setLayout(self._entry_list)
        self.add_rule = QPushButton("Add a rule")
        self.add_rule.setToolTip(tip("A rule marks the frames where a measure passes a limit."))
        self.add_rule.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        super().__init__(column(*self.sections.values(), entry_box, row(self.add_rule, None), None, margin=10))
        for section in self.sections.values():
            section.draw_region.connect(self.draw_region)
        self.add_rule.clicked.connect(lambda: document.edit(self._append_rule))
        document.changed.connect(self._refresh)
        self.show_camera(None)
        self._refresh()

    def show_camera(self, accepted: Mapping[str, Any] | None) -> None:
        """What the camera reports for each of its settings; None hides the section, when the source is no camera."""
        section = self.sections["camera"]
        section.setVisible(accepted is not None)
        section.note.setVisible(bool(accepted))
        values = ", ".join(f"{key} {_camera_value(value)}" for key, value in (accepted or {}).items())
        section.note.setText(f"The camera reports {values}")

    def _refresh(self) -> None:
        wanted = [(table, i) for table in ENTRY_TYPES for i in range(len(self._document.tables.get(table, [])))]
        if wanted != list(self.entries):
            for key in self.entries.keys() - wanted:
                self.entries[key].hide()
                self.entries[key].deleteLater()
            self.entries = {
                key: self.entries.get(key) or Section(self._document, *key, ENTRY_TYPES[key[0]]) for key in wanted
            }
            for place, section in enumerate(self.entries.values()):
                self._entry_list.insertWidget(place, section)
        for section in (*self.sections.values(), *self.entries.values()):
            section.refresh()
        self.add_rule.setEnabled(bool(measure_names(self._document.config)))

    def _append_rule(self, tables: Tables) -> None:
        rules = tables.setdefault("rule", [])
        measure = measure_names(self._document.config)[0]
        rules.append({"name": unused_name("rule", rules), "measure": measure, "below": 0})


def _camera_value(value: Any) -> str:
    if isinstance(value, tuple | list):
        return "×".join(map(str, value))
    return "unknown" if value is None else f"{value:g}"
