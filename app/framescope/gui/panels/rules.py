"""A rule as a sentence, which opens into controls that read the same way."""

from functools import partial
from typing import Any

from PyQt6.QtWidgets import QWidget

from framescope.analysis.settings import RuleSettings
from framescope.config.model import Config
from framescope.config.tables import Tables
from framescope.gui import edits
from framescope.gui.document import Document
from framescope.gui.measures import measure_names
from framescope.gui.panels.fields import Dropdown, Field, Text
from framescope.gui.qt import present
from framescope.gui.widgets import column, fill, icon_button, label, row
from framescope.summary.checks import limit_details

_ACTIONS = {True: "Fail when", False: "Mark when"}
_UNITS = {False: "as it is", True: "× its median"}


def measure_words(measure: str, config: Config) -> str:
    """A measure as words, with its function where several run: "left.clipped_high" becomes "clipped high (left)"."""
    owner, _, field = measure.partition(".")
    words = field.replace("_", " ")
    return words if list(config.functions) == [owner] else f"{words} ({owner})"


def sentence(rule: RuleSettings, config: Config) -> str:
    """Say what a rule does. Its finer points are under Advanced."""
    side, limit = ("above", rule.above) if rule.below is None else ("below", rule.below)
    text = f"{_ACTIONS[rule.fail]} {measure_words(rule.measure, config)} is {side} {limit:g}"
    if rule.relative:
        text += " × its median" if rule.baseline == "the median" else f" × {rule.baseline}"
    text += limit_details(rule)
    if rule.max_frames is not None:
        text += f" for {rule.min_frames} to {rule.max_frames} frames" if rule.max_frames > 1 else " for one frame only"
    elif rule.min_frames > 1:
        text += f" for {rule.min_frames} frames or more"
    if rule.unless:
        text += f", unless {' or '.join(rule.unless)}"
    return text + "."


class RuleEditor(QWidget):
    def __init__(self, document: Document, index: int) -> None:
        super().__init__()
        self._document, self._index = document, index
        self.title, self.sentence = label(bold=True), label(wrap=True, muted=True)
        self._measure = Dropdown([], lambda measure: measure_words(measure, document.config))
        self.fields: dict[str, Field] = {
            "name": Text("string"),
            "fail": Dropdown(list(_ACTIONS), _ACTIONS.__getitem__),
            "measure": self._measure,
            "side": Dropdown(["below", "above"], "is {}".format),
            "limit": Text("number"),
            "relative": Dropdown(list(_UNITS), _UNITS.__getitem__),
            "min_frames": Text("integer"),
        }
        fields = self.fields
        fields["side"].setMinimumWidth(self.fontMetrics().horizontalAdvance("is below") + 40)
        for key, field in fields.items():
            field.edited.connect(partial(self._set, key))
            field.refused.connect(document.refused)
            present(field.focusProxy()).setAccessibleName(f"rule {key}")
        self.controls = column(
            row(label("Name", muted=True), fields["name"]),
            fields["fail"],
            fields["measure"],
            row(fields["side"], fields["limit"]),
            fields["relative"],
            row(label("for"), fields["min_frames"], label("frames or more")),
            spacing=4,
        )
        self.edit = icon_button(
            "edit", "Change this rule", lambda: self.controls.setHidden(not self.controls.isHidden())
        )
        delete = partial(edits.remove_entry, kind="rule", index=index)
        self.delete = icon_button("close", "Delete this rule", lambda: document.edit(delete))
        heading = row(self.title, self.edit, self.delete, spacing=0, stretch=self.title)
        fill(self, column(heading, self.sentence, self.controls, spacing=2))
        self.controls.hide()

    def refresh(self) -> None:
        config = self._document.config
        rule = config.rules[self._index]
        self.title.setText(rule.name)
        self.sentence.setText(sentence(rule, config))
        self._measure.offer(measure_names(config))
        side = "above" if rule.below is None else "below"
        values = rule.model_dump() | {"side": side, "limit": getattr(rule, side)}
        for key, field in self.fields.items():
            field.show_value(values[key])

    def _set(self, key: str, value: Any) -> None:
        def change(tables: Tables) -> None:
            rule = tables["rule"][self._index]
            side = "below" if "below" in rule else "above"
            if key == "name":
                edits.rename_rule(tables, self._index, value or "")
            elif key == "side":
                rule[value] = rule.pop(side)
            else:
                rule[side if key == "limit" else key] = value
            if key in ("side", "measure", "relative"):  # these were in the units and direction of the old limit
                for finer_point in ("bounds", "confirm", "swings"):
                    rule.pop(finer_point, None)
            if not rule.get("relative"):
                rule.pop("shots", None)
                rule.pop("nearby", None)

        self._document.edit(change)
