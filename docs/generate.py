"""Writes the tables of settings, options and columns from their declarations. Run it after changing one of those."""

import inspect
import json
from pathlib import Path
from typing import Any

import typer

from framescope.analysis.parts import ANALYSIS_PARTS
from framescope.analysis.settings import LineSettings, RuleSettings, TrackSettings, ZoneSettings
from framescope.base.fields import fields_of
from framescope.base.settings import Settings
from framescope.capture.settings import CameraSettings, SourceSettings, StreamSettings
from framescope.cli import build_app
from framescope.functions import registry
from framescope.recording.format.columns import declared_columns

MARK = "<!-- The rest of this page is written by docs/generate.py. -->"


def pages() -> dict[Path, str]:
    """Each page keeps its own introduction, down to the mark."""
    bodies = {"settings.md": settings_tables(), "commands.md": command_tables(), "format.md": column_table()}
    paths = {Path(__file__).parent / name: body for name, body in bodies.items()}
    return {
        path: "\n".join([path.read_text(encoding="utf-8").split(MARK)[0] + MARK, *body, ""])
        for path, body in paths.items()
    }


def settings_tables() -> list[str]:
    lines = _section("[source]", SourceSettings) + _section("[camera]", CameraSettings)
    lines += _section("[stream]", StreamSettings)
    for name, function in registry().items():
        if function.__module__.startswith("framescope."):
            lines += _section(f"[{name}]", function.Settings)
            results = [
                (f"`{name}.{key}`", info.help + (f" Rows of {', '.join(info.columns)}." if info.columns else ""))
                for key, info in fields_of(function.Result).items()
                if info.in_json
            ]
            lines += _table(("Result", "Meaning"), results)
    others = {"[track]": TrackSettings, "[[line]]": LineSettings, "[[zone]]": ZoneSettings, "[[rule]]": RuleSettings}
    return lines + [line for title, settings in others.items() for line in _section(title, settings)]


def command_tables() -> list[str]:
    lines = []
    group: Any = typer.main.get_command(build_app())
    for name, command in group.commands.items():
        rows = []
        for parameter in command.params:
            is_option = parameter.opts[0].startswith("-")
            value = "" if not is_option or parameter.is_flag else f" {parameter.metavar or 'N'}"
            words = ", ".join(parameter.opts) + value if is_option else parameter.metavar or parameter.name.upper()
            default = f" Default: `{parameter.default}`." if parameter.default else ""
            rows.append((f"`{words}`", (parameter.help or "") + default))
        lines += ["", f"## framescope {name}", "", command.help, *_table(("Argument", "Meaning"), rows)]
    return lines


def column_table() -> list[str]:
    built_in = {name: one.Result for name, one in registry().items() if one.__module__.startswith("framescope.")}
    rows = []
    for name, info in declared_columns(built_in | ANALYSIS_PARTS).items():
        kind = str(info.dtype) if info.kind == "scalar" else f"list of {info.dtype}"
        rows.append((f"`{name}`", f"{kind} rows: {', '.join(info.columns)}" if info.columns else kind, info.help))
    return _table(("Column", "Type", "Meaning"), rows)


def _section(title: str, settings: type[Settings]) -> list[str]:
    defaults = settings.model_construct().model_dump(mode="json", warnings=False)
    rows = []
    for key, field in sorted(settings.model_fields.items(), key=lambda item: item[0] == "region"):
        if key == "function":  # the introduction explains it
            continue
        default = "required" if field.is_required() else "unset" if defaults[key] is None else json.dumps(defaults[key])
        bounds = {name: getattr(m, name) for m in field.metadata for name in ("ge", "gt", "le") if hasattr(m, name)}
        signs = {"ge": "≥", "gt": ">", "le": "≤"}
        values = ", ".join(settings.choices(key) or [f"{signs[name]} {bound:,}" for name, bound in bounds.items()])
        rows.append((f"`{key}`", default, values, field.description or ""))
    summary = inspect.cleandoc(settings.__doc__ or "").split("\n\n")[0]
    return ["", f"## `{title}`", "", summary, *_table(("Setting", "Default", "Values", "Meaning"), rows)]


def _table(header: tuple[str, ...], rows: list[Any]) -> list[str]:
    cells = [header, ("---",) * len(header), *rows]
    return ["", *("| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |" for row in cells)]


if __name__ == "__main__":
    for page, text in pages().items():
        page.write_text(text, encoding="utf-8")
