"""Gathers what the page shows, and fills in the template."""

import itertools
import math
import warnings
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import jinja2
import tomlkit

from framescope import __version__
from framescope.analysis.parts import Crossing
from framescope.analysis.summary import counted
from framescope.base.paths import data_folder
from framescope.config.model import Config
from framescope.errors import FramescopeWarning, RecordingError
from framescope.recording.derived import analysis_of
from framescope.recording.format.settings import portable_tables
from framescope.recording.reader import Recording
from framescope.report import answers, thumbnails, timelines
from framescope.report.thumbnails import Thumbnail
from framescope.report.timelines import Axis, Series

MOST_ROWS = 500  # of events; the counts and the timelines always cover them all
MOST_CHANGES = 20  # of settings

# A function's own answer comes before its other measures.
_FIRST = ("measures.sharpness", "spot.x", "spot.y", "fast.coverage", "track.count")
# The frames that show a job's answer: the measure, whether at its highest, and the caption.
_KEY_FRAMES = (
    ("measures.sharpness", True, "Sharpest frame"),
    ("spot.snr", True, "Strongest spot"),
    ("fast.coverage", False, "Lowest corner coverage"),
    ("hog.count", True, "Most detections"),
)


def render(recording: Recording) -> bytes:
    if not recording.frames:
        raise RecordingError(f"{recording.folder} holds no frames, so there is nothing to report")
    configs = [recording.config(change.settings_id) for change in recording.manifest.settings]
    axis = Axis.of(recording)
    series, dropped = timelines.read_series(recording, axis)
    analyser = analysis_of(recording)
    events, crossings = analyser.events, analyser.crossings
    rules = answers.rule_rows(configs, events, series)
    order = dict.fromkeys([*(row.settings.measure for row in rules), *_FIRST, *series])
    ordered = [series[name] for name in order if name in series]

    # Where rules judge the picture's quality, its peak sharpness says little: a clipped frame often has it.
    judged = any(row.settings.measure.startswith("measures.") for row in rules)
    key_frames = _key_frames(recording, {} if judged else series)
    of_events, of_crossings = thumbnails.of_events(events), thumbnails.of_crossings(crossings)
    no_pictures = thumbnails.fill(recording, [*key_frames, *of_events, *of_crossings])
    if no_pictures:
        warnings.warn(f"the report lacks pictures: {no_pictures}", FramescopeWarning, stacklevel=2)

    left_out = ("rule ", "sharpness:") if judged else ("rule ",)  # the rules have a table of their own
    page = _template().render(
        version=__version__,
        recording=recording,
        manifest=recording.manifest,
        first=recording[0],
        dropped=dropped,
        verdict=answers.verdict(rules, analyser.failed, recording.finished),
        headlines=[line for line in analyser.summary() if not line.startswith(left_out)],
        rules=rules,
        events=events,
        most_rows=MOST_ROWS,
        crossings=crossings,
        lines=answers.line_rows(configs, crossings),
        zones=answers.zone_rows(configs, analyser.visits),
        axis=axis,
        box=f"0 0 {timelines.WIDTH} {timelines.HEIGHT}",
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
    environment.filters |= {"clock": timelines.clock, "number": _number, "counted": counted}
    return environment.from_string((data_folder("resources") / "report.html").read_text(encoding="utf-8"))


def _key_frames(recording: Recording, series: Mapping[str, Series]) -> list[Thumbnail]:
    chosen = [Thumbnail(recording.frames[0], "First frame", thumbnails.LARGE)]
    for name, highest, caption in _KEY_FRAMES:
        if (one := series.get(name)) and one.low < one.high:
            chosen.append(Thumbnail(one.high_frame if highest else one.low_frame, caption, thumbnails.LARGE))
    return chosen


def _crossing_bands(axis: Axis, crossings: Sequence[Crossing]) -> dict[str, str]:
    times = defaultdict(list)
    for crossing in crossings:
        times[f"{crossing.line}, {crossing.direction}"].append((crossing.time, crossing.time))
    return {name: axis.bands(times[name]) for name in sorted(times)}


def _settings(recording: Recording, configs: Sequence[Config]) -> list[tuple[int, str]]:
    """As TOML, each with its first frame: all of them at the start, then the tables that changed."""
    shown = []
    before: dict[str, Any] = {}
    for change, config in itertools.islice(zip(recording.manifest.settings, configs, strict=True), MOST_CHANGES + 1):
        tables = portable_tables(config)
        tables = {name: table for name, table in tables.items() if table or name not in ("camera", "stream")}
        changed = {name: table for name, table in tables.items() if before.get(name) != table}
        removed = "".join(f"# {name} was removed\n" for name in before if name not in tables)
        shown.append((change.first_frame, removed + tomlkit.dumps(changed)))
        before = tables
    return shown


def _number(value: float, span: float = 0.0) -> str:
    """With enough digits to tell apart values that lie within `span` of each other."""
    if not value:
        return "0"
    if not 1e-6 <= abs(value) < 1e15:
        return f"{value:.4g}"
    size = min(span, abs(value)) if span else abs(value) / 100
    digits = min(max(2 - math.floor(math.log10(size)), 0), 12)
    text = f"{value:,.{digits}f}"
    return text.rstrip("0").rstrip(".") if digits else text
