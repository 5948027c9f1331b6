"""The tracker beside ByteTrack, on labelled boxes that are dropped and jittered. Needs `motmetrics` and `trackers`.

A folder holds `gt.txt` in MOT text, and the MOT Challenge's `seqinfo.ini` with its `frameRate`. No video is read.
"""

import configparser
from types import SimpleNamespace

import motmetrics
import numpy as np
import supervision
import trackers

import framescope as fs
from benchmarks.accuracy.labelled import labels_in
from framescope.analysis.analyser import Analyser
from framescope.training.examples import overlaps

# The share of boxes dropped, the standard deviation of each number as a share of the box, and false boxes a frame.
SPOILS = ((0, 0, 0), (0.1, 0.03, 0), (0.2, 0.05, 0), (0.3, 0.1, 0), (0.2, 0.05, 0.3))
SEED = 17


def main(folders):
    for folder in folders:
        info = configparser.ConfigParser()
        info.read(folder / "seqinfo.ini")
        fps, labels = info.getfloat("Sequence", "frameRate"), labels_in(folder)
        truth = []
        for frame in range(labels.frames[-1] + 1):
            rows = np.column_stack([labels.ids, labels.boxes])[labels.rows_of(frame)]
            truth.append(rows[rows[:, 5] != 0, :5])
        for spoil in SPOILS:
            detections = spoiled(truth, *spoil)
            figures = [f"{track.__name__} {scored(truth, track(detections, fps))}" for track in (framescope, bytetrack)]
            print(
                f"{folder.name}, dropped {spoil[0]:.0%}, jitter {spoil[1]:.0%}, false {spoil[2]}:", "; ".join(figures)
            )


def spoiled(truth, dropped, jitter, false):
    random, frames = np.random.default_rng(SEED), []
    everyone = np.concatenate(truth)[:, 1:]
    for rows in truth:
        boxes = rows[random.random(len(rows)) >= dropped, 1:]
        boxes = boxes + random.normal(0, jitter, boxes.shape) * boxes[:, [2, 3, 2, 3]]
        scores = random.uniform(0.6, 1, len(boxes)) if jitter else np.ones(len(boxes))
        wrong = random.choice(everyone, random.poisson(false))  # where somebody is at another time
        scores = np.concatenate([scores, random.uniform(0.3, 0.9, len(wrong))])
        frames.append(np.column_stack([np.concatenate([boxes, wrong]), scores, np.zeros(len(scores))]))
    return frames


def framescope(detections, fps):
    analyser = Analyser(fs.Config.from_dict({"detections": {}, "track": {}}).analysis, live=False)
    for frame, rows in enumerate(detections):
        result = fs.Result(frame, frame / fps, 1, 1, 8, parts={"detections": SimpleNamespace(detections=rows)})
        analyser.step(result)
        yield result.track.tracks


def bytetrack(detections, fps):
    tracker = trackers.ByteTrackTracker(frame_rate=fps)
    for rows in detections:
        corners = np.hstack([rows[:, :2], rows[:, :2] + rows[:, 2:4]])
        found = tracker.update(supervision.Detections(corners, confidence=rows[:, 4], class_id=rows[:, 5].astype(int)))
        tracks = np.column_stack([found.tracker_id, found.xyxy[:, :2], found.xyxy[:, 2:] - found.xyxy[:, :2]])
        yield tracks[tracks[:, 0] >= 0]


def scored(truth, tracks):
    events = motmetrics.MOTAccumulator(auto_id=True)
    for true, found in zip(truth, tracks, strict=True):
        shared = overlaps(true[:, 1:], found[:, 1:])
        events.update(true[:, 0].astype(int), found[:, 0].astype(int), np.where(shared >= 0.5, 1 - shared, np.nan))
    mota, idf1 = motmetrics.metrics.create().compute(events, metrics=["mota", "idf1"]).iloc[0]
    return f"MOTA {mota:.3f} IDF1 {idf1:.3f}"
