"""The qc preset beside FFmpeg's blackdetect, freezedetect, blurdetect and scdet. It needs the ffmpeg command, from 5.1.

A folder holds two or more video files without known faults. Each is checked as it is, and then an excerpt of it with
each fault of added_faults.py. The counts are printed for each folder.
"""

import re
import statistics
import subprocess
import tempfile
import warnings
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

import framescope as fs
from benchmarks.accuracy import added_faults
from benchmarks.accuracy.added_faults import RATE

# The filters' own limits, but for events as short as ours. blurdetect has no limit, so it gets a rule like our own:
# a multiple of the median, and a ceiling between the sharp and the blurred values of the clips that we tuned on.
FILTERS = "blackdetect=d=0,freezedetect=d=0.12,blurdetect,scdet,metadata=print:file=-"
BLUR_TIMES_MEDIAN, BLUR_CEILING, BLUR_FRAMES = 1.4, 13, 3

MARKS = ("cut", "repeated")  # events that are wanted, and are no faults


class Found(NamedTuple):
    rule: str
    start: float  # seconds
    end: float

    def overlaps(self, start, end):
        return self.start <= end + 1.5 / RATE and start - 1.5 / RATE <= self.end


def main(folders):
    warnings.simplefilter("ignore", fs.FramescopeWarning)
    with fs.Pipeline(fs.Config.combine(preset="qc")) as pipeline:
        tools = {"framescope": lambda path: our_events(pipeline, path), "FFmpeg": ffmpeg_events}
        for folder in folders:
            clips = sorted(path for path in folder.iterdir() if path.is_file())
            print(f"\n{folder}: the clips as they are")
            for clip in clips:
                for name, tool in tools.items():
                    counts = Counter(event.rule for event in tool(clip))
                    print(f"  {clip.name:28}{name:12}{dict(counts) or 'no events'}", flush=True)
            print_added_faults(clips, tools)


def our_events(pipeline, path):
    """The events that fail the check, and the marks."""
    run = pipeline.run(path)
    for _ in run:
        pass
    events = [*run.analysis.failures, *(event for event in run.analysis.events if event.rule in MARKS)]
    return [Found(event.rule, event.start, event.end) for event in events]


def ffmpeg_events(path):
    command = ["ffmpeg", "-v", "fatal", "-i", f"file:{path}", "-an", "-vf", FILTERS, "-f", "null", "-"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    events, started, blurs, time = [], {}, [], 0.0
    for key, value in re.findall(r"(pts_time|lavfi\S+?)[:=](-?[\d.]+)", printed):
        rule = "black" if "black" in key else "frozen"
        if key == "pts_time":
            time = float(value)
        elif key.endswith("_start"):
            started[rule] = float(value)
        elif key.endswith("_end"):
            events.append(Found(rule, started.pop(rule), float(value) - 1 / RATE))
        elif key == "lavfi.scd.time":
            events.append(Found("cut", time, time))
        elif key == "lavfi.blur":
            blurs.append((time, float(value)))
    return events + [Found(rule, start, time) for rule, start in started.items()] + blur_events(blurs)


def blur_events(blurs):
    if not blurs:
        return []
    limit = min(BLUR_TIMES_MEDIAN * statistics.median(value for _, value in blurs), BLUR_CEILING)
    runs = [[]]
    for time, value in blurs:
        if value > limit:
            runs[-1].append(time)
        else:
            runs.append([])
    return [Found("blur", run[0], run[-1]) for run in runs if len(run) >= BLUR_FRAMES]


def print_added_faults(clips, tools):
    excerpts = [added_faults.excerpt(clip) for clip in clips]
    scores = defaultdict(lambda: {name: Counter() for name in tools})
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "case.mp4"
        for index, clean in enumerate(excerpts):
            usual = {}
            for case in added_faults.cases(clean, excerpts[index - 1]):
                added_faults.encode(case, path)
                for name, tool in tools.items():
                    events = tool(path)
                    scores[case.name][name].update(score(case, events, usual.setdefault(name, events)))

    del scores["no fault"]
    scores["all"] = {name: sum((row[name] for row in scores.values()), Counter()) for name in tools}
    print(f"\n  {'found, missed, false':26}" + "".join(f"{name:>14}" for name in tools))
    for case, row in scores.items():
        cells = (f"{each['found']}, {each['missed']}, {each['false']}" for each in row.values())
        print(f"  {case:26}" + "".join(f"{cell:>14}" for cell in cells), flush=True)


def score(case, events, usual):
    """Any failing event finds a fault, whatever its name. `usual` are the tool's events without it, which do not count.

    A false event is any other failing event or cut. FFmpeg marks no repeated frames, so ours count only when wanted.
    """
    start, end, delay = case.first / RATE, case.last / RATE, case.delay / RATE
    counts, is_found = Counter(), False
    for event in events:
        is_wanted = event.rule == case.rule if case.rule in MARKS else event.rule not in MARKS
        is_usual = any(one.rule == event.rule and event.overlaps(one.start + delay, one.end + delay) for one in usual)
        ends_card = case.delay and event.rule == "cut"
        if case.rule and is_wanted and event.overlaps(start, end):
            is_found = True
        elif not (is_usual or ends_card or event.rule == "repeated"):
            counts["false"] += 1
    if case.rule:
        counts["found" if is_found else "missed"] += 1
    return counts
