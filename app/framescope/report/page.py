"""Gathers what the page shows, and fills in the template."""

import itertools
import math
import warnings
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import jinja2
import tomlkit

from framescope import __version__
from framescope.analysis.parts import Crossing
from framescope.base.answers import Answer, HeatMap, Plot, Table
from framescope.base.paths import data_folder
from framescope.base.timecode import clock
from framescope.base.words import counted
from framescope.config.model import Config
from framescope.errors import FramescopeWarning, RecordingError
from framescope.functions.base import Headline
from framescope.functions.instances import Instance
from framescope.recording.format.settings import portable_tables
from framescope.recording.pictures import available_frames
from framescope.recording.reader import Recording
from framescope.recording.summarise import summary_of
from framescope.report import figures, thumbnails, timelines
from framescope.report.thumbnails import Thumbnail
from framescope.report.timelines import MeasureSeries, TimeAxis
from framescope.summary import Summary

MOST_ROWS = 500  # of events, or of an answer's table; the counts and the timelines always cover them all
MOST_CHANGES = 20  # of settings


@dataclass(frozen=True)
class _Details:
    """The parts of a function's answer that need a section of their own."""

    title: str
    plots: list[figures.PlotLayout]
    heat_maps: list[HeatMap]
    tables: list[Table]

    @classmethod
    def of(cls, answer: Answer) -> "_Details | None":
        layouts = [figures.PlotLayout.of(item) for item in answer.items if isinstance(item, Plot)]
        plots = [layout for layout in layouts if layout]
        heat_maps = [item for item in answer.items if isinstance(item, HeatMap)]
        tables = [item for item in answer.items if isinstance(item, Table)]
        return cls(answer.title, plots, heat_maps, tables) if plots or heat_maps or tables else None


def render(recording: Recording) -> bytes:
    if not recording.frames:
        raise RecordingError(f"{recording.folder} holds no frames, so there is nothing to report")
    configs = recording.configs()
    axis = TimeAxis.of(recording)
    series, dropped = timelines.read_series(recording, axis)
    summary = summary_of(recording)
    rules, events, crossings = summary.rules, summary.tables.events, summary.tables.crossings
    headlines = {
        f"{name}.{headline.field}": (instance, headline)
        for config in configs
        for name, instance in config.instances.items()
        for headline in instance.function.headlines
    }
    # What the rules watch comes first, then the measures that answer a question by themselves.
    order = dict.fromkeys([*(row.settings.measure for row in rules), *headlines, "track.count", *series])
    ordered = [series[name] for name in order if name in series]

    key_frames = _key_frames(recording, summary, headlines, series)
    available = available_frames(recording)
    of_events, of_crossings = thumbnails.of_events(events, available), thumbnails.of_crossings(crossings, available)
    no_pictures = thumbnails.fill(recording, [*key_frames, *of_events, *of_crossings])
    if no_pictures:
        warnings.warn(f"the report lacks pictures: {no_pictures}", FramescopeWarning, stacklevel=2)

    answers = [*summary.functions.values(), summary.counts()]  # the rules have a table of their own
    page = _template().render(
        version=__version__,
        recording=recording,
        manifest=recording.manifest,
        first=recording[0],
        dropped=dropped,
        verdict=summary.verdict,
        headlines=[row for answer in answers for row in answer.rows if not row.secondary],
        advice=[sentence for answer in answers for sentence in answer.advice],
        details=[details for answer in summary.functions.values() if (details := _Details.of(answer))],
        rules=rules,
        events=events,
        timecoder=summary.source.timecoder,
        most_rows=MOST_ROWS,
        crossings=crossings,
        lines=summary.lines,
        zones=summary.zones,
        axis=axis,
        box=f"0 0 {timelines.WIDTH} {timelines.HEIGHT}",
        plot_box=f"0 0 {figures.WIDTH} {figures.HEIGHT}",
        bands={row.settings.name: axis.bands((event.start, event.end) for event in row.events) for row in rules},
        crossing_bands=_crossing_bands(axis, crossings),
        charts=[one for one in ordered if one.low < one.high],
        steady=[one for one in ordered if not one.low < one.high],
        key_frames=[thumbnail for thumbnail in key_frames if thumbnail.jpeg],
        of_events=[thumbnail for thumbnail in of_events if thumbnail.jpeg],
        of_crossings=[thumbnail for thumbnail in of_crossings if thumbnail.jpeg],
        no_pictures=no_pictures,
        settings=_settings(recording, configs),
    )
    return page.encode(errors="backslashreplace")  # a file's name need not be valid Unicode


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {
        "clock": clock,
        "number": _number,
        "counted": counted,
        "cells": figures.heat_cells,
    }
    return environment.from_string((data_folder("resources") / "report.html").read_text(encoding="utf-8"))


def _key_frames(
    recording: Recording,
    summary: Summary,
    headlines: Mapping[str, tuple[Instance, Headline]],
    series: Mapping[str, MeasureSeries],
) -> list[Thumbnail]:
    """The first frame, and the frame where each headline with a caption peaks."""
    chosen = [Thumbnail(recording.frames[0], "First frame", thumbnails.LARGE)]
    for measure, (instance, headline) in headlines.items():
        answer, one = summary.functions.get(instance.name), series.get(measure)
        beside_the_point = answer is not None and all(row.secondary for row in answer.rows)
        if headline.key_frame and one and one.low < one.high and not beside_the_point:
            suffix = "" if instance.name == instance.function.name else f" ({instance.name})"
            frame = one.low_frame if headline.lowest else one.high_frame
            chosen.append(Thumbnail(frame, headline.key_frame + suffix, thumbnails.LARGE))
    return chosen


def _crossing_bands(axis: TimeAxis, crossings: Sequence[Crossing]) -> dict[str, str]:
    times = defaultdict(list)
    for crossing in crossings:
        times[f"{crossing.line}, {crossing.direction}"].append((crossing.time, crossing.time))
    return {name: axis.bands(times[name]) for name in sorted(times)}


def _settings(recording: Recording, configs: Sequence[Config]) -> list[tuple[int, str]]:
    """The settings as TOML, by first frame: all of them at the start, then the tables that changed."""
    shown = []
    before: dict[str, Any] = {}
    for change, config in itertools.islice(zip(recording.manifest.settings, configs, strict=True), MOST_CHANGES + 1):
        tables = portable_tables(config)
        for name, settings in (("camera", config.camera), ("stream", config.stream)):
            if settings == type(settings)():
                del tables[name]
        changed = {name: table for name, table in tables.items() if before.get(name) != table}
        removed = "".join(f"# {name} was removed\n" for name in before if name not in tables)
        shown.append((change.first_frame, removed + tomlkit.dumps(changed)))
        before = tables
    return shown


def _number(value: float, span: float = 0.0) -> str:
    """Format a number with enough digits to tell apart values that lie within `span` of each other."""
    if not value:
        return "0"
    if not 1e-6 <= abs(value) < 1e15:
        return f"{value:.4g}"
    size = min(span, abs(value)) if span else abs(value) / 100
    digits = min(max(2 - math.floor(math.log10(size)), 0), 12)
    text = f"{value:,.{digits}f}"
    return text.rstrip("0").rstrip(".") if digits else text
