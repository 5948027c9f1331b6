"""Trains on five frames from the first third of the labelled ones, and runs the people preset on the rest.

Takes folders as `labelled` describes them. Frames without a label are not scored.
"""

import dataclasses
import time

import numpy as np

import framescope as fs
from benchmarks.accuracy.labelled import average_precision, labels_in, source_in


def main(folders):
    for folder in folders:
        labels, source = labels_in(folder), source_in(folder)
        early, *later = np.array_split(np.unique(labels.frames), 3)
        chosen = early[np.linspace(0, len(early) - 1, 5).round().astype(int)].tolist()
        later = np.concatenate(later).tolist()
        with fs.Pipeline(fs.Config(functions={}), "reference") as pipeline:
            images = {r.frame: r.image for r in pipeline.run(source, "image") if r.frame in {*chosen, *later}}
        boxes = [rows[rows[:, 4] != 0, :4] for rows in (labels.boxes[labels.rows_of(frame)] for frame in chosen)]
        started = time.process_time()
        model = fs.train([images[frame] for frame in chosen], boxes)
        print(f"{folder.name}: {model.training}; {time.process_time() - started:.1f} CPU seconds")

        preset = fs.Config.combine(preset="people")
        config = dataclasses.replace(preset, functions={"hog": preset.hog.model_copy(update={"models": (model,)})})
        with fs.Pipeline(config) as pipeline:
            results = pipeline.run([images[frame] for frame in later])
            found = {frame: result.hog.detections for frame, result in zip(later, results, strict=True)}
        print(f"  AP {average_precision(found, labels):.3f} on {len(found)} later frames")
