"""An editor for one setting, chosen by the setting's JSON schema."""

import functools
import json
import math
from collections.abc import Callable, Mapping
from typing import Any

from pydantic.json_schema import GenerateJsonSchema
from PyQt6.QtCore import QEvent, QObject, QSignalBlocker, Qt
from PyQt6.QtWidgets import QCheckBox, QComboBox, QLineEdit, QSlider, QWidget

from framescope.errors import SettingsError
from framescope.gui.qt import Signal, any_kind
from framescope.gui.typing_in import read_value
from framescope.gui.widgets import fill, row

Schema = Mapping[str, Any]

_LARGEST = 2**31 - 1
_WIDEST_WHOLE_SLIDER = 256  # over a wider range of integers a slider cannot hit the value that is wanted
_FRACTION_REACH = 2  # a fraction's slider covers this much on either side of its default


class Field(QWidget):
    edited = Signal(object)  # by the user; `show_value` emits nothing
    refused = Signal(str)  # why what was typed cannot be read
    gesture: object = None  # the same for all the edits of one drag

    def show_value(self, value: Any) -> None:
        raise NotImplementedError

    def eventFilter(self, watched: QObject | None, event: QEvent | None) -> bool:
        """Ignore the wheel over a control without focus, so that scrolling the panel does not change it."""
        if event and event.type() == QEvent.Type.Wheel and isinstance(watched, QWidget) and not watched.hasFocus():
            event.ignore()
            return True
        return False

    def _adopt(self, widget: QWidget, focus: Qt.FocusPolicy = Qt.FocusPolicy.TabFocus) -> None:
        widget.setFocusPolicy(focus)
        widget.installEventFilter(self)
        self.setFocusProxy(any_kind(widget))


class Switch(Field):
    def __init__(self) -> None:
        super().__init__()
        self.box = QCheckBox()
        self.box.clicked.connect(lambda on: self.edited.emit(on))
        self._adopt(self.box)
        fill(self, self.box)

    def show_value(self, value: Any) -> None:
        self.box.setChecked(bool(value))


class Dropdown(Field):
    """One of a few values. `wording` gives the text that stands for each."""

    def __init__(self, choices: list[Any], wording: Callable[[Any], str] = str) -> None:
        super().__init__()
        self._wording = wording
        self.box = QComboBox()
        self.box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.offer(choices)
        self.box.activated.connect(lambda index: self.edited.emit(self.box.itemData(index)))
        self._adopt(self.box)
        fill(self, self.box)

    def offer(self, choices: list[Any]) -> None:
        if choices != [self.box.itemData(index) for index in range(self.box.count())]:
            self.box.clear()
            for choice in choices:
                self.box.addItem(self._wording(choice), choice)

    def show_value(self, value: Any) -> None:
        if self.box.findData(value) < 0:
            self.box.addItem(self._wording(value), value)
        self.box.setCurrentIndex(self.box.findData(value))


class Text(Field):
    """A value in a box, written much as in the settings file; a list needs no outer brackets. Empty means unset.

    It takes any text, so that a value out of range is refused aloud rather than cut short as it is typed.
    """

    def __init__(self, kind: str, item_kind: str = "") -> None:
        super().__init__()
        self._kind, self._item_kind = kind, item_kind
        self._value: Any = None
        self.box = QLineEdit()
        self.box.setPlaceholderText("unset")
        self.box.setMaxLength(1 << 20)
        self.box.setMinimumWidth(40)
        self.box.editingFinished.connect(self._emit_typed)
        self._adopt(self.box, Qt.FocusPolicy.StrongFocus)
        fill(self, self.box)

    def show_value(self, value: Any) -> None:
        self._value = value
        text = "" if value is None else value if isinstance(value, str) else _written(value)
        text = text[1:-1] if isinstance(value, list) else text
        if text != self.box.text() and not self.box.isModified():
            self.box.setText(text)
            self.box.setCursorPosition(0)

    def _emit_typed(self) -> None:
        if not self.box.isModified():
            return
        self.box.setModified(False)
        text = self.box.text().strip()
        try:
            value = read_value(text, self._kind, self._item_kind) if text else None
        except SettingsError as error:
            self.refused.emit(str(error))
        else:
            self.edited.emit(value)
        self.show_value(self._value)  # the value in force, whether or not the edit was taken


class Number(Field):
    """A box for any number, with a slider over the useful range where there is one."""

    def __init__(self, step: float, slide: tuple[float, float] | None) -> None:
        super().__init__()
        self._step, self._offset = step, 0.0
        self._text = Text("integer" if step == 1 else "number")
        self._text.edited.connect(self.edited)
        self._text.refused.connect(self.refused)
        self.box = self._text.box
        self.slider = QSlider(Qt.Orientation.Horizontal, self)
        self.slider.valueChanged.connect(lambda position: self.edited.emit(self._value_at(position)))
        self.slider.sliderPressed.connect(lambda: setattr(self, "gesture", object()))
        self.slider.sliderReleased.connect(lambda: setattr(self, "gesture", None))
        self._adopt(self.slider)
        self.setFocusProxy(any_kind(self.box))
        if slide is None:
            self.slider.hide()
            fill(self, self._text)
        else:
            self.set_range(*slide)
            self._text.setFixedWidth(self.fontMetrics().horizontalAdvance("00000") + 12)
            fill(self, row(self.slider, self._text, stretch=self.slider))

    def set_range(self, low: float, high: float) -> None:
        """The slider's steps count from `low`."""
        first = round(low / self._step)
        self._offset = low - first * self._step
        with QSignalBlocker(self.slider):
            self.slider.setRange(first, min(first + math.floor((high - low) / self._step + 1e-9), _LARGEST))
            self.slider.setPageStep(max((self.slider.maximum() - first) // 20, 1))

    def _value_at(self, position: int) -> float:
        value = round(self._offset + position * self._step, 8)
        return int(value) if self._step == 1 and value == int(value) else value

    def show_value(self, value: Any) -> None:
        self._text.show_value(value)
        if isinstance(value, int | float):
            with QSignalBlocker(self.slider):
                self.slider.setValue(round(min(max((value - self._offset) / self._step, -_LARGEST), _LARGEST)))


def _written(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_written, value))}]"
    if isinstance(value, float):
        return f"{value:.10g}"
    return json.dumps(value, ensure_ascii=False)


class _TolerantSchema(GenerateJsonSchema):
    """A type that JSON cannot describe, such as a model, is edited as text."""

    def handle_invalid_for_json_schema(self, schema: Any, error_info: str) -> dict[str, Any]:
        return {}

    def emit_warning(self, kind: Any, detail: str) -> None:
        pass


@functools.cache
def schema_of(settings_type: Any) -> Schema:
    """The JSON schema of a class of settings."""
    schema: Schema = settings_type.model_json_schema(schema_generator=_TolerantSchema)
    return schema


def field_for(schema: Schema, definitions: Mapping[str, Schema]) -> Field:
    """`definitions` are the `$defs` of the table's schema."""
    options = [_resolved(option, definitions) for option in schema.get("anyOf", [schema])]
    options.sort(key=lambda option: option.get("type") in ("string", "null"))  # a word such as "auto" is the exception
    kind = options[0].get("type", "")
    items: Schema = options[0].get("items") or next(iter(options[0].get("prefixItems", [])), {})
    if len(options) > 1:
        return Text(kind, items.get("type", ""))
    schema = {**options[0], **schema}
    if "enum" in schema:
        return Dropdown(schema["enum"])
    if kind == "boolean":
        return Switch()
    if kind in ("integer", "number") and "default" in schema:
        return _number(schema, whole=kind == "integer")
    return Text(kind, items.get("type", ""))


def _resolved(schema: Schema, definitions: Mapping[str, Schema]) -> Schema:
    return definitions[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema


def _number(schema: Schema, whole: bool) -> Number:
    def bound(key: str, exclusive_key: str, inward: Callable[[float], float], otherwise: float) -> float:
        return float(inward(schema[exclusive_key]) if exclusive_key in schema else schema.get(key, otherwise))

    least = 1 if whole else 1e-8
    low = bound("minimum", "exclusiveMinimum", lambda value: value + least, -_LARGEST)
    high = bound("maximum", "exclusiveMaximum", lambda value: value - least, _LARGEST)
    if whole:
        return Number(1, (low, high) if high - low <= _WIDEST_WHOLE_SLIDER else None)
    default = schema["default"]
    if default is None or not math.isfinite(default):
        return Number(0.01, None)
    reach = max(_FRACTION_REACH, 2 * abs(default))
    return Number(0.01, (math.ceil(max(low, default - reach) * 100) / 100, min(high, default + reach)))
