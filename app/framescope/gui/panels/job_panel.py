"""The job: its few settings that matter, what was drawn, its rules, and all the rest under Advanced."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from PyQt6.QtCore import Qt
from PyQt6.QtGui import QAction
from PyQt6.QtWidgets import QGridLayout, QLabel, QToolButton, QWidget

from framescope.config.model import Config
from framescope.config.tables import Tables, defaults, functions_in, table_types
from framescope.functions import registry
from framescope.gui import edits
from framescope.gui.document import Document
from framescope.gui.jobs import WindowJob, jobs
from framescope.gui.measures import by_interest
from framescope.gui.panels.camera import CameraPanel
from framescope.gui.panels.controls import SettingsPanel
from framescope.gui.panels.fields import Dropdown, Field, Text, field_for, schema_of
from framescope.gui.panels.rules import RuleEditor
from framescope.gui.panels.training import TrainingPanel
from framescope.gui.qt import Signal, present
from framescope.gui.widgets import (
    KeyedColumn,
    Panel,
    action_button,
    column,
    embolden,
    fill,
    icon_button,
    label,
    push_button,
    row,
    tip,
)


class MainSettings(QWidget):
    """A job's main settings, with labels and units. One of a function's applies to all its running instances."""

    def __init__(self, document: Document, job: WindowJob) -> None:
        super().__init__()
        self._document = document
        self.fields: dict[str, Field] = {}
        self.units: dict[str, QLabel] = {}
        self.resets: dict[str, QToolButton] = {}
        self._settings = job.settings
        self._usual = job.config.to_dict()
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setVerticalSpacing(0)
        for index, setting in enumerate(job.settings):
            table, _, key = setting.key.partition(".")
            schema = schema_of(table_types(document.tables)[table])
            field = self.fields[setting.key] = field_for(schema["properties"][key], schema.get("$defs", {}))
            if isinstance(field, Text):
                field.box.setPlaceholderText(setting.unset)
            field.edited.connect(partial(self._set, setting.key))
            field.refused.connect(document.refused)
            present(field.focusProxy()).setAccessibleName(setting.label)
            unit = self.units[setting.key] = label(setting.unit, muted=True)
            back = partial(self._set, setting.key, self._usual[table].get(key))
            reset = self.resets[setting.key] = icon_button("reset", "Back to this job's own value", back)
            title = row(label(setting.label), None, unit, reset, spacing=2)
            for place, part in enumerate((title, field)):
                part.setToolTip(tip(f"{schema['properties'][key].get('description', '')} ({setting.key})"))
                grid.addWidget(part, 2 * index + place, 0)

    def refresh(self) -> None:
        tables = self._document.tables
        for name, field in self.fields.items():
            table, _, key = name.partition(".")
            values = defaults(table_types(tables)[table]) | tables[_running(tables, table)[0]]
            field.show_value(values.get(key))
            present(self.resets[name].defaultAction()).setEnabled(values.get(key) != self._usual[table].get(key))

    def show_chosen(self, used: Config | None) -> None:
        """Beside a setting such as "auto", show the values that were chosen from the footage."""
        tables = self._document.tables
        for setting in self._settings:
            table, _, key = setting.key.partition(".")
            name, text = _running(tables, table)[0], setting.unit
            chosen = getattr(used.functions.get(name), key, None) if used else None
            if isinstance(tables[name].get(key), str) and isinstance(chosen, tuple):
                text = f"{' to '.join(f'{value:g}' for value in chosen)} {text}"
            self.units[setting.key].setText(text)

    def _set(self, name: str, value: Any) -> None:
        table, _, key = name.partition(".")

        def change(tables: Tables) -> None:
            for each in _running(tables, table):
                tables[each][key] = value
                if value is None:
                    del tables[each][key]

        self._document.edit(change, self.fields[name].gesture)


def _running(tables: Tables, table: str) -> list[str]:
    """The running instances of the function of this table, or else the table itself."""
    functions = functions_in(tables)
    alike = [name for name, function in functions.items() if function is functions.get(table)]
    return [name for name in alike if tables[name]["enabled"]] or [table]


class DrawnRow(QWidget):
    """A line, zone or region, with its name and a button that deletes it."""

    def __init__(self, kind: str, rename: Callable[[str | None], object] | None, delete: Callable[[], object]) -> None:
        super().__init__()
        self.name = Text("string")
        self.name.box.setAccessibleName(f"{kind} name")
        self.name.box.setReadOnly(rename is None)
        if rename is not None:
            self.name.edited.connect(rename)
        self.delete = icon_button("close", f"Delete this {kind}", delete)
        title = label(kind.capitalize(), muted=True)
        title.setMinimumWidth(self.fontMetrics().horizontalAdvance("Region "))
        fill(self, row(title, self.name, self.delete, spacing=2, stretch=self.name))


class JobPanel(Panel):
    job_chosen = Signal(object)

    def __init__(self, document: Document, actions: Mapping[str, QAction]) -> None:
        """`actions` holds the drawing tools by their names, and the commands for training."""
        self._document = document
        self.choice = Dropdown(list(jobs()), lambda job: job.title)
        self.choice.box.setAccessibleName("Job")
        embolden(self.choice.box)
        self.steps = label(wrap=True, muted=True)
        self.tools = {name: action_button(actions[name]) for name in ("region", "line", "zone", "height")}
        self._main: KeyedColumn[MainSettings] = KeyedColumn()
        self._drawn: KeyedColumn[DrawnRow] = KeyedColumn(spacing=4)
        self._rules: KeyedColumn[RuleEditor] = KeyedColumn(spacing=8)
        self.add_rule = push_button("Add a rule", self._add_rule)
        self.add_rule.setToolTip(tip("A rule marks the frames where a measure passes a limit."))
        self.camera, self.training = CameraPanel(document), TrainingPanel(document, actions)
        self.settings = SettingsPanel(document)
        self.advanced = QToolButton()
        self.advanced.setText("Advanced")
        self.advanced.setCheckable(True)
        self.advanced.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.advanced.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.advanced.toggled.connect(self._unfold)
        tools = column(
            row(self.tools["line"], self.tools["zone"]), self.tools["region"], self.tools["height"], spacing=4
        )
        parts = (
            self.choice,
            self.steps,
            tools,
            self._drawn,
            self._main,
            self.camera,
            self._rules,
            self.add_rule,
            self.training,
        )
        content = column(*parts, row(self.advanced, None), self.settings, None, margin=10, spacing=10)
        super().__init__(content)
        self.choice.edited.connect(self.job_chosen)
        self._unfold(False)

    @property
    def main(self) -> MainSettings:
        return next(iter(self._main.shown.values()))

    @property
    def drawn(self) -> list[DrawnRow]:
        return list(self._drawn.shown.values())

    @property
    def rules(self) -> list[RuleEditor]:
        return list(self._rules.shown.values())

    def show_job(self, job: WindowJob) -> None:
        """Show the document's settings as those of this job."""
        document = self._document
        self.choice.offer(list(jobs()))
        self.choice.show_value(job)
        self.steps.setText(job.steps)
        for name, button in self.tools.items():
            button.setVisible(name in job.tools)
        present(self.tools["line"].parentWidget()).setVisible("line" in job.tools)
        self.training.setVisible("example" in job.tools)
        for _, main in self._main.show_only({job: partial(MainSettings, document, job)}):
            main.refresh()
        self._main.setVisible(bool(job.settings))
        rules = {index: partial(RuleEditor, document, index) for index in range(len(document.config.rules))}
        for _, editor in self._rules.show_only(rules):
            editor.refresh()
        self.add_rule.setVisible(bool(rules) or self.advanced.isChecked())
        self.add_rule.setEnabled(bool(by_interest(document.config)))
        self._show_drawn()

    def _show_drawn(self) -> None:
        document, config = self._document, self._document.config
        rows: dict[object, Callable[[], DrawnRow]] = {}
        names: dict[object, str] = {}
        for kind in ("line", "zone"):
            for index, place in enumerate(document.tables.get(kind, [])):
                delete = partial(document.edit, partial(edits.remove_entry, kind=kind, index=index))
                rows[kind, index] = partial(DrawnRow, kind, partial(document.set, kind, index, "name"), delete)
                names[kind, index] = place["name"]
        for owners in edits.region_owners(config).values():
            named = len(owners) == 1 and owners[0] not in registry()
            delete = partial(document.edit, partial(edits.remove_region, owners=owners))
            rename = partial(self._rename_region, owners[0]) if named else None
            rows[owners] = partial(DrawnRow, "region", rename, delete)
            names[owners] = ", ".join(owners)
        for key, drawn in self._drawn.show_only(rows):
            drawn.name.show_value(names[key])

    def _rename_region(self, old: str, new: str | None) -> None:
        self._document.edit(partial(edits.rename_instance, old=old, new=new or ""))

    def _add_rule(self) -> None:
        measure = by_interest(self._document.config)[0]
        if self._document.edit(lambda tables: edits.add_entry(tables, "rule", measure=measure, below=0)):
            self.rules[-1].controls.show()

    def _unfold(self, on: bool) -> None:
        self.advanced.setArrowType(Qt.ArrowType.DownArrow if on else Qt.ArrowType.RightArrow)
        self.settings.setVisible(on)
        self.add_rule.setVisible(on or bool(self.rules))
