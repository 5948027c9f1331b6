"""Puts a summary together from what was gathered of a run."""

import math
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from framescope.analysis.parts import AnalysisTables
from framescope.base.answers import Answer
from framescope.config.model import Config
from framescope.functions.measurements import Measurements
from framescope.summary import checks, counts
from framescope.summary.checks import SourceFacts
from framescope.summary.model import Summary

UNKNOWN_SOURCE = SourceFacts()


def summarise_columns(
    config: Config,
    columns: Mapping[str, NDArray[Any]],
    tables: AnalysisTables,
    *,
    tracks: int = 0,
    best_score: float = -math.inf,
    sizes: Collection[tuple[int, int]] = (),
    files: Mapping[int, str] | None = None,
    means: Mapping[str, Mapping[str, NDArray[np.float64]]] | None = None,
    examples: Mapping[str, tuple[Any, int | None]] | None = None,
    incomplete: str | None = None,
    source: SourceFacts = UNKNOWN_SOURCE,
) -> Summary:
    """Summarise columns of floats by their full names, such as "left.mean", beside "frame" and "time".

    A column has NaN where its value is missing. `means` and `examples` go by instance; an example is one whole result,
    such as for a beam's profile, with its frame.
    """
    known = {name for name, values in columns.items() if not np.isnan(values).all()}
    answers = {}
    for name, instance in config.instances.items():
        own = {key.partition(".")[2]: values for key, values in columns.items() if key.startswith(f"{name}.")}
        if any(f"{name}.{key}" in known for key in own):
            example, example_frame = (examples or {}).get(name, (None, None))
            measured = Measurements(
                frames=columns["frame"].astype(np.int64),
                times=columns["time"],
                columns=own,
                means=(means or {}).get(name, {}),
                example=example,
                example_frame=example_frame,
                files=files or {},
                sizes=sizes,
                **measurement_context(name, config),
            )
            answers[name] = instance.answer(measured)
    return assemble(
        {0: config},
        answers,
        tables,
        tracks=tracks,
        best_score=best_score,
        known=known,
        sizes=sizes,
        incomplete=incomplete,
        source=source,
    )


def measurement_context(name: str, config: Config) -> dict[str, Any]:
    """The fields of an instance's Measurements that come from the other settings."""
    track = config.analysis.track
    return {
        "pixel_size": config.source.pixel_size,
        "judged": any(rule.measure.partition(".")[0] == name for rule in config.rules),
        "tracked": track is not None and track.source == name,
    }


def assemble(
    configs: Mapping[int, Config],
    answers: Mapping[str, Answer],
    tables: AnalysisTables,
    *,
    tracks: int,
    best_score: float,
    known: Collection[str],
    sizes: Collection[tuple[int, int]],
    incomplete: str | None,
    source: SourceFacts,
) -> Summary:
    """`configs` go by their first frames. `known` are the measures that had a value."""
    in_order = list(configs.values())
    doubts = []
    if in_order:
        doubts = [*counts.out_of_reach(in_order[-1], sizes), *counts.scores_too_low(in_order[-1], tracks, best_score)]
    rules = checks.rule_outcomes(configs, tables.events, known, source.last)
    return Summary(
        verdict=checks.verdict(rules, incomplete, source),
        functions={name: answer for name, answer in answers.items() if answer.items or answer.advice},
        tracks=tracks if any(config.track for config in in_order) else None,
        lines=counts.line_totals(in_order, tables.crossings),
        zones=counts.dwells(in_order, tables.visits),
        doubts=doubts,
        rules=rules,
        tables=tables,
        source=source,
    )
