"""The settings being edited, with undo."""

import copy
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from PyQt6.QtCore import QObject

from framescope.analysis.settings import LineSettings, ZoneSettings
from framescope.config import save as settings_file
from framescope.config.model import Config
from framescope.config.tables import Tables, merge
from framescope.errors import FramescopeError
from framescope.functions import registry
from framescope.gui import edits
from framescope.gui.jobs import WindowJob, job_of, stop_counting, switch_job
from framescope.gui.qt import Signal


@dataclass(frozen=True)
class _State:
    tables: Tables  # unlike the config, these remember the values of a function that is switched off
    config: Config
    job: WindowJob


class Document(QObject):
    """Always holds valid settings: an edit that would make them invalid is refused."""

    changed = Signal()
    refused = Signal(str)
    dropped = Signal(str)  # says which unsaved lines and zones went without being deleted

    def __init__(self, config: Config, path: Path | None = None) -> None:
        super().__init__()
        self.path = path
        self._states = [_state_of(config)]
        self._index = 0
        self._saved = config
        self._stored_places = _places(config)  # those that a file, a recording or the command line also holds
        self._gesture: object = None
        self._picture_size: tuple[int, int] | None = None

    @property
    def config(self) -> Config:
        return self._states[self._index].config

    @property
    def tables(self) -> Tables:
        return self._states[self._index].tables

    @property
    def job(self) -> WindowJob:
        return self._states[self._index].job

    @property
    def modified(self) -> bool:
        return self.config != self._saved

    @property
    def has_unsaved_places(self) -> bool:
        """Whether a line or zone would be lost on closing. Other settings are quick to set again."""
        return not _places(self.config) <= self._stored_places

    @property
    def can_undo(self) -> bool:
        return self._index > 0

    @property
    def can_redo(self) -> bool:
        return self._index < len(self._states) - 1

    def edit(self, change: Callable[[Tables], object], gesture: object = None, job: WindowJob | None = None) -> bool:
        """Let `change` alter a copy of the tables. Edits in a row with the same `gesture` are undone as one."""
        tables = copy.deepcopy(self.tables)
        try:
            change(tables)
            if _places(self.config) and not (tables.get("line") or tables.get("zone")):
                stop_counting(tables, self.job)
            config = Config.from_dict(tables)
        except FramescopeError as error:
            self.refused.emit(str(error))
            self.changed.emit()  # so that the control goes back to the value in force
            return False
        job = job_of(config, job or self.job)
        if tables != self.tables or job is not self.job:
            self._push(_State(tables, config, job), gesture)
        return True

    def set(self, table: str, index: int | None, key: str, value: Any, gesture: object = None) -> None:
        """Change one setting; `index` picks a line, zone or rule. None unsets it."""

        def change(tables: Tables) -> None:
            values = tables[table] if index is None else tables[table][index]
            values[key] = value
            if value is None:
                del values[key]

        self.edit(change, gesture)

    def replace(self, config: Config, path: Path | None = None) -> None:
        """Replace all settings, with those of the file at `path` or else of a recording.

        A recording's settings belong to no file, so that saving them cannot overwrite the one that was loaded before.
        """
        if path is not None:
            self.path, self._saved = path, config
        elif config != self.config:
            self.path = None
        self._stored_places |= _places(config)
        unsaved = _places(self.config) - self._stored_places
        self._push(_state_of(config), None)
        self._announce_dropped(unsaved, "other settings took their place")

    def choose_job(self, job: WindowJob) -> bool:
        return self.edit(lambda tables: switch_job(tables, job), job=job)

    def forget_source(self) -> list[str]:
        """Drop what was set for one source's picture and not saved, such as a region. Return the names of it.

        Where the saved settings have no value, the job's takes its place.
        """
        saved = merge(self.job.config.to_dict(), self._saved.to_dict())
        changed: list[str] = []
        self.edit(lambda tables: changed.extend(edits.forget_source(tables, saved)))
        return changed

    def follow_picture(self, width: int, height: int, keep_places: bool) -> None:
        """Turn to a new source's picture. Lines and zones stay for one of the same size, as from the same camera.

        On another size they would count in the wrong place, so they go, except those of the settings file.
        """
        before, self._picture_size = self._picture_size, (width, height)
        stale = _places(self.config) - _places(self._saved)
        if keep_places or before in (None, self._picture_size) or not stale:
            return

        def change(tables: Tables) -> None:
            for kind, places in (("line", self.config.lines), ("zone", self.config.zones)):
                gone = {place.name for place in places if place in stale}
                tables[kind] = [entry for entry in tables.get(kind, []) if entry["name"] not in gone]

        if self.edit(change):
            self._announce_dropped(stale, "this picture has another size")

    def withdraw(self, failed: Config, good: Config) -> None:
        """Go back to `good`, since `failed` does not work on the source. Nothing happens if the user has moved on."""
        if self.config != failed:
            return
        self._gesture = None
        del self._states[self._index :]
        if not self._states or self._states[-1].config != good:
            self._states.append(_state_of(good))
        self._go_to(len(self._states) - 1)

    def undo(self) -> None:
        self._go_to(max(self._index - 1, 0))

    def redo(self) -> None:
        self._go_to(min(self._index + 1, len(self._states) - 1))

    def save(self, path: Path) -> None:
        """Write the settings, with the comments of the overwritten file or else of the one that they came from."""
        settings_file.save(self.config, path, template=path if path.exists() else self.path, switched_off=self.tables)
        self.path, self._saved = path, self.config
        self._stored_places |= _places(self.config)
        self.changed.emit()

    def _announce_dropped(self, places: Collection[LineSettings | ZoneSettings], why: str) -> None:
        if places:
            names = ", ".join(sorted(place.name for place in places))
            self.dropped.emit(f"lines and zones were removed, since {why}: {names}. Undo brings them back")

    def _push(self, state: _State, gesture: object) -> None:
        continues = gesture is not None and gesture == self._gesture
        first_replaced = self._index if continues else self._index + 1
        self._states[first_replaced:] = [state]
        self._index, self._gesture = len(self._states) - 1, gesture
        self.changed.emit()

    def _go_to(self, index: int) -> None:
        self._index, self._gesture = index, None
        self.changed.emit()


def _places(config: Config) -> set[LineSettings | ZoneSettings]:
    return {*config.lines, *config.zones}


def _state_of(config: Config) -> _State:
    tables = config.to_dict()
    if config.track is not None:  # what is unset stays so, since the tracker's defaults depend on its detector
        tables["track"] = config.track.model_dump(mode="json", exclude_unset=True, exclude_none=True)
    for name in (*registry(), *config.functions, "track"):
        tables[name] = {"enabled": name in tables} | tables.get(name, {})
    return _State(tables, config, job_of(config))
