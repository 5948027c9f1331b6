"""The people preset, with nothing else set, on folders as `labelled` describes them.

For a video it also counts the crossings of a grid of lines, beside those of the labels' own tracks.
"""

import numpy as np

import framescope as fs
from benchmarks.accuracy.labelled import average_precision, labels_in, source_in
from framescope.analysis.analyser import Analyser
from framescope.analysis.places import Line
from framescope.analysis.settings import AnalysisSettings, LineSettings
from framescope.analysis.tracker import Track


def main(folders):
    for folder in folders:
        labels, source = labels_in(folder), source_in(folder)
        with fs.Pipeline(fs.Config.combine(preset="people")) as pipeline:
            run = pipeline.run(source)
            results = list(run)
        found = {result.frame: result.hog.detections for result in results}
        print(f"{folder.name}: heights {run.config.hog.height}, {len(found)} frames")
        print(f"  AP {average_precision(found, labels):.3f}")
        if source.is_file():
            sparse = {frame: rows for frame, rows in found.items() if frame % 20 == 0}
            print(f"  AP {average_precision(sparse, labels):.3f} on every 20th frame")
            print_counts(results, run.config, labels)


def print_counts(results, config, labels):
    width, height = results[0].width, results[0].height
    grids = {
        "upright": [((x, 0), (x, height)) for x in range(80, width - 60, 20)],
        "level": [((0, y), (width, y)) for y in range(height // 3, 3 * height // 4, 20)],
    }
    for name, grid in grids.items():
        lines = tuple(LineSettings(name=str(index), points=points) for index, points in enumerate(grid))
        analyser = Analyser(AnalysisSettings(config.analysis.track, lines, rough_boxes=True), live=False)
        for result in results:
            analyser.step(result)
        ours, true = tally(analyser.crossings, len(lines)), tally(labelled_crossings(labels, lines), len(lines))
        errors = np.abs(ours - true)
        close = (errors <= 0.1 * true).all(axis=1).sum()
        print(f"  {len(lines)} {name} lines: off by {errors.sum() / true.sum():.1%}; {close} within 10% both ways")
    tracks = {number for result in results for number in result.track.tracks[:, 0]}
    print(f"  {len(tracks)} tracks for {len(set(labels.ids))} people")


def labelled_crossings(labels, settings):
    lines, tracks, crossings = [Line(line) for line in settings], {}, []
    for frame in np.unique(labels.frames):
        rows, seen = labels.rows_of(frame), []
        for person, (x, y, width, height, _) in zip(labels.ids[rows], labels.boxes[rows], strict=True):
            track = tracks.setdefault(person, Track(0, 0, 0, 0, 0, 0, number=len(tracks) + 1))
            track.x, track.y, track.height = x + width / 2, y + height / 2, height
            seen.append(track)
        crossings += [crossing for line in lines for crossing in line.step(seen, set(tracks.values()), frame, 0)]
    return crossings


def tally(crossings, lines):
    counts = np.zeros((lines, 2), int)
    for crossing in crossings:
        counts[int(crossing.line), int(crossing.sign > 0)] += 1
    return counts
