"""An editor for one setting, chosen by the setting's JSON schema."""

import json
import math
from collections.abc import Callable, Mapping
from typing import Any

from pydantic.json_schema import GenerateJsonSchema
from PyQt6.QtCore import QEvent, QLocale, QObject, QSignalBlocker, Qt
from PyQt6.QtWidgets import QAbstractSpinBox, QCheckBox, QComboBox, QDoubleSpinBox, QLineEdit, QSlider, QWidget

from framescope.base.settings import Settings
from framescope.config.files import parse_assignment
from framescope.gui.qt import Signal, any_kind
from framescope.gui.widgets import fill, row

Schema = Mapping[str, Any]

_LARGEST = 2**31 - 1
_WIDEST_WHOLE_SLIDER = 256  # over a wider range of integers a slider cannot hit the value that is wanted
_FRACTION_REACH = 2  # a fraction's slider covers this much on either side of its default


class Field(QWidget):
    edited = Signal(object)  # by the user; `show_value` emits nothing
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


class Choice(Field):
    def __init__(self, choices: list[Any]) -> None:
        super().__init__()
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
                self.box.addItem(str(choice), choice)

    def show_value(self, value: Any) -> None:
        if self.box.findData(value) < 0:
            self.box.addItem(str(value), value)
        self.box.setCurrentIndex(self.box.findData(value))


class _NumberBox(QDoubleSpinBox):
    def textFromValue(self, v: float) -> str:
        return f"{v:.10g}"


class Number(Field):
    """A box that takes the whole range, with a slider over the useful part of it where there is one."""

    def __init__(self, low: float, high: float, step: float, slide: tuple[float, float] | None) -> None:
        super().__init__()
        self._step = step
        self.box = _NumberBox()
        self.box.setLocale(QLocale.c())  # as in the settings file
        self.box.setDecimals(0 if step == 1 else 8)
        self.box.setRange(low, high)
        self.box.setSingleStep(step)
        self.box.setKeyboardTracking(False)
        self.box.setButtonSymbols(QAbstractSpinBox.ButtonSymbols.NoButtons)
        self.box.valueChanged.connect(self._emit)
        self.slider = QSlider(Qt.Orientation.Horizontal, self)
        self.slider.valueChanged.connect(lambda position: self._emit(position * step))
        self.slider.sliderPressed.connect(lambda: setattr(self, "gesture", object()))
        self.slider.sliderReleased.connect(lambda: setattr(self, "gesture", None))
        self._adopt(self.slider)
        self._adopt(self.box, Qt.FocusPolicy.StrongFocus)
        if slide is None:
            self.slider.hide()
            self.box.setMinimumWidth(40)
            fill(self, self.box)
        else:
            self.slider.setRange(math.ceil(slide[0] / step - 1e-9), math.floor(slide[1] / step + 1e-9))
            self.box.setFixedWidth(self.fontMetrics().horizontalAdvance("00000") + 12)
            fill(self, row(self.slider, self.box, stretch=self.slider))

    def set_range(self, low: int, high: int) -> None:
        with QSignalBlocker(self.box), QSignalBlocker(self.slider):
            self.box.setRange(low, high)
            self.slider.setRange(low, high)

    def show_value(self, value: Any) -> None:
        with QSignalBlocker(self.box), QSignalBlocker(self.slider):
            if value != self.box.value():
                self.box.setValue(value)
            self.slider.setValue(round(self.box.value() / self._step) if abs(value) < _LARGEST * self._step else 0)

    def _emit(self, value: float) -> None:
        self.show_value(value)
        self.edited.emit(round(value) if self._step == 1 else round(value, 8))


class Text(Field):
    """Anything else, written as in the settings file; a list needs no outer brackets. Empty means unset."""

    def __init__(self, kind: str) -> None:
        super().__init__()
        self._kind = kind
        self.box = QLineEdit()
        self.box.setPlaceholderText("unset")
        self.box.setMaxLength(1 << 20)
        self.box.editingFinished.connect(self._emit)
        self._adopt(self.box, Qt.FocusPolicy.StrongFocus)
        fill(self, self.box)

    def show_value(self, value: Any) -> None:
        text = "" if value is None else value if self._kind == "string" else _written(value)
        text = text[1:-1] if self._kind == "array" else text
        if text != self.box.text() and not self.box.isModified():
            self.box.setText(text)
            self.box.setCursorPosition(0)

    def _emit(self) -> None:
        if not self.box.isModified():
            return
        self.box.setModified(False)
        text = self.box.text().strip()
        if self._kind == "string" or not text:
            self.edited.emit(text or None)
            return
        # Pairs in brackets, such as the points of a line, are entries; one pair of brackets round everything is not.
        bracketed = text.startswith("[") and (text.count("[") == 1 or text.startswith("[["))
        text = f"[{text}]" if self._kind == "array" and not bracketed else text
        self.edited.emit(parse_assignment(f"value={text}")["value"])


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


def schema_of(settings_type: type[Settings]) -> Schema:
    return settings_type.model_json_schema(schema_generator=_TolerantSchema)


def field_for(schema: Schema, definitions: Mapping[str, Schema]) -> Field:
    """`definitions` are the `$defs` of the table's schema."""
    options = [_resolved(option, definitions) for option in schema.get("anyOf", [schema])]
    kind = options[0].get("type", "")
    if len(options) > 1:
        return Text(kind)
    schema = {**options[0], **schema}
    if "enum" in schema:
        return Choice(schema["enum"])
    if kind == "boolean":
        return Switch()
    if kind in ("integer", "number") and "default" in schema:
        return _number(schema, whole=kind == "integer")
    return Text(kind)


def _resolved(schema: Schema, definitions: Mapping[str, Schema]) -> Schema:
    return definitions[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema


def _number(schema: Schema, whole: bool) -> Number:
    def bound(key: str, exclusive_key: str, inward: Callable[[float], float], otherwise: float) -> float:
        return float(inward(schema[exclusive_key]) if exclusive_key in schema else schema.get(key, otherwise))

    least = 1 if whole else 1e-8
    low = bound("minimum", "exclusiveMinimum", lambda value: value + least, -_LARGEST)
    high = bound("maximum", "exclusiveMaximum", lambda value: value - least, _LARGEST)
    if whole:
        return Number(low, high, 1, (low, high) if high - low <= _WIDEST_WHOLE_SLIDER else None)
    default = schema["default"]
    reach = max(_FRACTION_REACH, 2 * abs(default))
    return Number(low, high, 0.01, (max(low, default - reach), min(high, default + reach)))
