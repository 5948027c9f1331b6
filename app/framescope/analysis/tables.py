"""Crossings, visits and events as Arrow tables."""

import dataclasses
from collections.abc import Sequence

import pyarrow as pa

from framescope.analysis.analyser import Analyser
from framescope.analysis.parts import ROW_TYPES, AnalysisRow
from framescope.base.words import nearest
from framescope.errors import SettingsError

_ARROW_TYPES: dict[object, pa.DataType] = {int: pa.int64(), float: pa.float64()}


def table_of_rows(name: str, rows: Sequence[AnalysisRow]) -> pa.Table:
    fields = dataclasses.fields(ROW_TYPES[name])
    schema = pa.schema({field.name: _ARROW_TYPES.get(field.type, pa.string()) for field in fields})
    return pa.Table.from_pydict({key: [getattr(row, key) for row in rows] for key in schema.names}, schema)


def table_so_far(analyser: Analyser, name: str) -> pa.Table:
    if name not in ROW_TYPES:
        raise SettingsError(f"a run has no table {name!r}; {nearest(str(name), ROW_TYPES)}")
    return table_of_rows(name, getattr(analyser, name))
