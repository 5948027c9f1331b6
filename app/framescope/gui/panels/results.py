"""The Results panel: how much was checked, the verdict, the focus meters, and every answer."""

from collections.abc import Sequence
from functools import partial

from PyQt6.QtGui import QAction, QColor
from PyQt6.QtWidgets import QLabel, QProgressBar, QWidget

from framescope.base.answers import AnswerItem, HeatMap, Plot, Row, Verdict
from framescope.base.timecode import clock
from framescope.config.model import Config
from framescope.functions import registry
from framescope.gui.engine.findings import ClipFindings
from framescope.gui.engine.frames import ShownFrame
from framescope.gui.engine.whole_clip import ClipPass, WholeClipAnalysis
from framescope.gui.measures import focus_measures
from framescope.gui.panels.answer_views import ItemView, view_for
from framescope.gui.panels.focus_meter import FocusMeter
from framescope.gui.qt import Signal
from framescope.gui.theme import ACCENT, ALERT, CAUTION, PASS
from framescope.gui.widgets import (
    Callout,
    KeyedColumn,
    Panel,
    action_button,
    column,
    enlarge,
    fill,
    label,
    push_button,
    row,
    selectable,
)

_VERDICT_COLOURS: dict[str, QColor] = {"failed": ALERT, "doubt": CAUTION, "passed": PASS, "plain": ACCENT}


class ResultsPanel(QWidget):
    frame_chosen = Signal(int)
    cancelled = Signal()

    def __init__(self, analyse: QAction, export: QAction, report: QAction) -> None:
        super().__init__()
        self.setAccessibleName("Results")
        self.analyse = action_button(analyse)
        self.analyse.setObjectName("primary")
        self.progress = QProgressBar()
        self.cancel = push_button("Cancel", self.cancelled.emit)
        self._working = row(self.progress, self.cancel, stretch=self.progress)
        self._working.setMinimumHeight(self.analyse.sizeHint().height())
        self.word, self.coverage, self.reason = label(bold=True), selectable(label()), selectable(label())
        enlarge(self.word, 1.5)
        self._state = Callout(column(self.word, self.coverage, self.reason, spacing=2))
        self.recorded = selectable(label())
        self._recorded_box = Callout(column(label("As recorded", bold=True), self.recorded, spacing=2))
        self.this_frame = selectable(label())
        self._this_frame_box = column(label("In this frame", bold=True), self.this_frame, spacing=2)
        self._meters: KeyedColumn[FocusMeter] = KeyedColumn(spacing=14)
        self._items: KeyedColumn[ItemView] = KeyedColumn(spacing=8)
        self._advice: KeyedColumn[QLabel] = KeyedColumn(spacing=8)
        self.export, self.report = action_button(export), action_button(report)
        parts = (self._state, self._meters, self._this_frame_box, self._items, self._recorded_box, self._advice)
        body = Panel(column(*parts, None, margin=10, spacing=12))
        top = column(self.analyse, self._working, margin=10)
        top.setContentsMargins(0, 0, 0, -10)
        fill(self, column(top, body, row(self.export, self.report, margin=10), spacing=0, stretch=body))
        self.show_progress(None)
        self.show_findings(None, Config())

    @property
    def meters(self) -> list[FocusMeter]:
        return list(self._meters.shown.values())

    @property
    def items(self) -> list[ItemView]:
        return list(self._items.shown.values())

    def show_progress(self, work: ClipPass | None) -> None:
        """Show the progress of a pass in the button's place."""
        self.analyse.setVisible(work is None)
        self._working.setVisible(work is not None)
        if work is not None:
            total, left = work.opened.expected_frames, work.seconds_left
            self.progress.setRange(0, 1000 if total else 0)
            self.progress.setValue(min(1000 * work.frames // total, 1000) if total else 0)
            self.progress.setFormat(
                f"{work.activity}: %p%" + (f", {clock(int(left) + 1, digits=0)} left" if left else "")
            )
            self.cancel.setVisible(isinstance(work, WholeClipAnalysis))

    def show_findings(
        self, findings: ClipFindings | None, config: Config, recorded: ClipFindings | None = None
    ) -> None:
        """`config` holds the present settings, and `recorded` the answers of a recording that is being re-tuned."""
        self._show_state(findings, config)
        answers = findings.answers if findings else []
        items: dict[object, AnswerItem] = {}
        for answer in answers:
            shown = [item for item in answer.items if not (isinstance(item, Row) and item.secondary)]
            shown.sort(key=lambda item: isinstance(item, Plot | HeatMap))  # the numbers first
            items |= {(answer.title, place, type(item)): item for place, item in enumerate(shown)}
        for key, view in self._items.show_only({key: partial(self._new_view, item) for key, item in items.items()}):
            view.show_item(items[key])
        advice = dict.fromkeys((text for answer in answers for text in answer.advice), _advice_label)
        for text, note in self._advice.show_only(advice):
            note.setText(str(text)[:1].upper() + str(text)[1:])

        measures = _unjudged(focus_measures(config), config) if findings else []
        for _, meter in self._meters.show_only({name: partial(self._new_meter, name) for name in measures}):
            name = meter.measure.partition(".")[0]
            unnamed = "Sharpness in the region" if config.functions[name].region else "Sharpness"
            meter.title.setText(unnamed if name in registry() else name)
            if findings is not None:
                meter.show_trace(findings.trace(meter.measure), findings.history.live)

        rows = [one for answer in recorded.answers for one in answer.rows if not one.secondary] if recorded else []
        self.recorded.setText("\n".join(f"{one.label}: {one.text}" for one in rows))
        self._recorded_box.setVisible(bool(rows) and findings is not recorded)
        if findings is None:
            self._this_frame_box.hide()

    def show_picture(self, picture: ShownFrame) -> None:
        result, config = picture.result, picture.config
        for meter in self.meters:
            meter.show_value(result.measure(meter.measure), result.frame)
        lines = []
        for name, instance in config.instances.items():
            function = instance.function
            if len(function.headlines) > 1 and not function.focus_field:  # one alone is shown beside its plot
                values = {one.field: result.measure(f"{name}.{one.field}") for one in function.headlines}
                known = [f"{key} {value:,.2f}" for key, value in values.items() if value is not None]
                lines.append(f"{name}: {', '.join(known) or 'no value'}")
        self.this_frame.setText("\n".join(lines))
        self._this_frame_box.setVisible(bool(lines))

    def _show_state(self, findings: ClipFindings | None, config: Config) -> None:
        verdict: Verdict | None = None
        if findings is None:
            coverage, colour = "Nothing has been checked yet.", ACCENT
        elif findings.config != config:
            coverage, colour = "Applying the new settings…", CAUTION
        else:
            coverage, colour = findings.coverage, ACCENT if findings.complete or findings.history.live else CAUTION
            if config.rules or (findings.complete and findings.summary.verdict.kind != "plain"):
                verdict = findings.summary.verdict
        self.coverage.setText(coverage)
        self.word.setText(verdict.word if verdict else "")
        self.reason.setText(verdict.reason if verdict else "")
        for part in (self.word, self.reason):
            part.setVisible(verdict is not None)
        self._state.set_colour(_VERDICT_COLOURS[verdict.kind] if verdict else colour)

    def _new_view(self, item: AnswerItem) -> ItemView:
        view = view_for(item)
        view.frame_chosen.connect(self.frame_chosen)
        return view

    def _new_meter(self, measure: str) -> FocusMeter:
        meter = FocusMeter(measure)
        meter.frame_chosen.connect(self.frame_chosen)
        return meter


def _advice_label() -> QLabel:
    return selectable(label(muted=True))


def _unjudged(measures: Sequence[str], config: Config) -> list[str]:
    """Without the measures of instances whose other measures rules watch: there the events are the answer."""
    judged = {rule.measure.partition(".")[0] for rule in config.rules if rule.measure not in measures}
    return [measure for measure in measures if measure.partition(".")[0] not in judged]
