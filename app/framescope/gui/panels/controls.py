"""The settings panel. Every control comes from a declaration, so a new function or setting needs no code here."""

from functools import partial
from typing import Any

from PyQt6.QtCore import Qt
from PyQt6.QtGui import QShowEvent
from PyQt6.QtWidgets import QCheckBox, QLabel, QWidget

from framescope.base.settings import Settings
from framescope.config.tables import ENTRY_TYPES, Tables, defaults, functions_in, table_types
from framescope.functions import registry
from framescope.gui import edits
from framescope.gui.document import Document
from framescope.gui.measures import measure_names
from framescope.gui.panels.fields import Dropdown, Field, Text, field_for, schema_of
from framescope.gui.qt import Signal, present
from framescope.gui.widgets import KeyedColumn, column, embolden, fill, form, icon_button, label, literal, row, tip


class Section(QWidget):
    """One table: a heading, with a switch if it can be switched off, and a control for each setting."""

    draw_region = Signal(str)
    file_wanted = Signal(str, object)  # a title for the dialog, and what to call with the chosen name

    def __init__(self, document: Document, table: str, index: int | None, settings_type: type[Settings]) -> None:
        super().__init__()
        self._document, self._table, self._index = document, table, index
        self._defaults = defaults(settings_type)
        function = functions_in(document.tables).get(table)
        self._is_instance = function is not None and table not in registry()
        can_repeat = function is not None and function.Settings.has_plain_function_key()
        if can_repeat:
            del self._defaults["function"]  # it says what the table is, and is no setting to edit
        self._needs_file = False  # then its settings show while it is off, since it cannot run until one is chosen
        schema = schema_of(settings_type)
        self.fields: dict[str, Field] = {}
        rows: dict[str, QWidget] = {}
        if self._is_instance:
            self.name = rows["name"] = Text("string")
            self.name.edited.connect(self._rename)
        for key in sorted(schema["properties"], key=lambda key: key == "region"):
            if key == "function" and can_repeat:
                continue
            declaration = schema["properties"][key]
            is_measure = (table, key) == ("rule", "measure")
            field = Dropdown([]) if is_measure else field_for(declaration, schema.get("$defs", {}))
            field.edited.connect(partial(self._set, key))
            field.refused.connect(document.refused)
            present(field.focusProxy()).setAccessibleName(f"{table}.{key}")
            self.fields[key] = rows[key] = field
            if key == "region":
                self.draw_button = icon_button("region", "Draw it on the video", lambda: self.draw_region.emit(table))
                rows[key] = row(field, self.draw_button, spacing=2, stretch=field)
            if function is not None and key in function.files:
                self.file_button = icon_button("open", "Choose a file", partial(self._ask_for_file, key))
                rows[key] = row(field, self.file_button, spacing=2, stretch=field)
                self._needs_file |= self._defaults.get(key) is None
            default = self._defaults.get(key)
            rows[key].setToolTip(
                tip(declaration.get("description", "") + ("" if default is None else f" Default: {default}."))
            )

        self.switch: QCheckBox | None = None
        heading: QLabel | QCheckBox = label(table)
        if index is None and "enabled" in document.tables[table]:
            heading = self.switch = QCheckBox(
                literal(f"{table} ({function.name})" if function and self._is_instance else table)
            )
            self.switch.setFocusPolicy(Qt.FocusPolicy.TabFocus)
            self.switch.clicked.connect(lambda on: document.edit(partial(edits.switch, name=table, on=on)))
        embolden(heading)
        heading.setToolTip(tip(schema.get("description", "")))
        self.add_button = icon_button("add", f"Run {table} once more, with settings of its own", self._add_instance)
        if self._is_instance:
            self.button = icon_button("close", f"Delete {table}", self._delete)
        elif index is None:
            self.button = icon_button("reset", f"Reset {table} to its defaults", self._reset)
        else:
            self.button = icon_button("close", f"Delete this {table}", self._delete)
        self._body = form(rows)
        fill(self, column(row(heading, None, self.add_button, self.button, spacing=0), self._body, spacing=2))
        self.add_button.setVisible(can_repeat)

    def refresh(self) -> None:
        values = self._document.tables[self._table]
        values = self._defaults | (values if self._index is None else values[self._index])
        if self._table == "track" and (track := self._document.config.track):
            values |= track.model_dump()  # its defaults depend on the detector
        if self._table == "rule" and isinstance(choice := self.fields["measure"], Dropdown):
            choice.offer(measure_names(self._document.config))
        if self._is_instance:
            self.name.show_value(self._table)
        for key, field in self.fields.items():
            field.show_value(values.get(key))
        if self.switch:
            self.switch.setChecked(values["enabled"])
            self._body.setVisible(values["enabled"] or self._needs_file)
        if self._index is None and not self._is_instance:
            present(self.button.defaultAction()).setEnabled(
                any(values[key] != default for key, default in self._defaults.items())
            )

    def _set(self, key: str, value: Any) -> None:
        if self._table == "rule" and key in ("above", "below") and value is not None:
            self._document.edit(partial(self._set_limit, key, value))
        elif self._table == "rule" and key == "name" and value and self._index is not None:
            self._document.edit(partial(edits.rename_rule, index=self._index, new=value))
        else:
            self._document.set(self._table, self._index, key, value, self.fields[key].gesture)

    def _ask_for_file(self, key: str) -> None:
        is_list = isinstance(self._defaults.get(key), list)
        self.file_wanted.emit(f"Choose {self._table}.{key}", lambda name: self._set(key, [name] if is_list else name))

    def _set_limit(self, key: str, value: Any, tables: Tables) -> None:
        """A rule has one limit, so giving one takes the other away."""
        rule = tables["rule"][self._index]
        rule.pop("above" if key == "below" else "below", None)
        rule[key] = value

    def _reset(self) -> None:
        kept = {key: value for key, value in self._document.tables[self._table].items() if key == "enabled"}
        self._document.edit(lambda tables: tables.update({self._table: kept}))

    def _add_instance(self) -> None:
        self._document.edit(partial(edits.add_instance, original=self._table))

    def _rename(self, name: str | None) -> None:
        self._document.edit(partial(edits.rename_instance, old=self._table, new=name or ""))

    def _delete(self) -> None:
        if self._index is None:
            self._document.edit(partial(edits.remove_instance, name=self._table))
        else:
            self._document.edit(partial(edits.remove_entry, kind=self._table, index=self._index))


class SettingsPanel(QWidget):
    draw_region = Signal(str)
    file_wanted = Signal(str, object)  # a title for the dialog, and what to call with the chosen name

    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self._column: KeyedColumn[Section] = KeyedColumn(spacing=6)
        fill(self, self._column)
        document.changed.connect(self._refresh)
        self._refresh()

    @property
    def sections(self) -> dict[str, Section]:
        """Those of the single tables, by name."""
        return {table: section for (table, index, _), section in self._column.shown.items() if index is None}

    @property
    def entries(self) -> dict[tuple[str, int], Section]:
        """Those of the lines, zones and rules, by kind and position."""
        shown = self._column.shown
        return {(table, index): section for (table, index, _), section in shown.items() if index is not None}

    def showEvent(self, event: QShowEvent | None) -> None:
        self._refresh()

    def _refresh(self) -> None:
        tables = self._document.tables
        keys: list[tuple[str, int | None, type[Settings]]] = [
            (table, None, kind) for table, kind in table_types(tables).items()
        ]
        for table, kind in ENTRY_TYPES.items():
            keys += [(table, index, kind) for index in range(len(tables.get(table, [])))]
        shown = self._column.show_only({key: partial(self._new_section, *key) for key in keys})
        if not self.isHidden():  # under Advanced it mostly is, and its hundreds of controls would slow each edit
            for _, section in shown:
                section.refresh()

    def _new_section(self, table: str, index: int | None, kind: type[Settings]) -> Section:
        section = Section(self._document, table, index, kind)
        section.draw_region.connect(self.draw_region)
        section.file_wanted.connect(self.file_wanted)
        return section
