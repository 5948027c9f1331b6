import base64
from collections import defaultdict
from html.parser import HTMLParser

import cv2
import numpy as np
import pytest

from framescope import FramescopeWarning, Recording
from framescope.report import page, render, thumbnails
from tests.recording.making import edit_manifest, noise, recorded, write_clip

BRIGHT = {"name": "bright", "measure": "measures.mean", "above": 150, "fail": True}


class Page(HTMLParser):
    """The text and the pictures of each section."""

    def __init__(self, recording):
        super().__init__()
        self.tags, self.links, self.section = set(), [], ""
        self.words, self.pictures = defaultdict(list), defaultdict(list)
        self.feed(render(recording).decode())

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        self.tags.add(tag)
        self.links += [attributes[key] for key in ("src", "href") if key in attributes]
        self.section = attributes["id"] if tag == "section" else self.section
        if tag == "img":
            data = base64.b64decode(attributes["src"].partition(",")[2])
            self.pictures[self.section].append(cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR))

    def handle_data(self, data):
        self.words[self.section] += data.split()

    def __getitem__(self, section):
        return " ".join(self.words[section])


def greys(*levels):
    return [np.full((24, 32), level, np.uint8) for level in levels]


def with_rules(*rules):
    return {"measures": {}, "rule": list(rules)}


@pytest.mark.parametrize("kept", [True, False])
def test_an_event_has_its_own_picture_and_names_stay_text(tmp_path, kept):
    frames, name = greys(10, 200, 220, 240, 10), '<script>"&{{ 7*7 }}'
    source = frames if kept else write_clip(tmp_path / "a.mkv", frames)
    shown = Page(recorded(tmp_path / "run", source, with_rules(BRIGHT | {"name": name})))
    assert shown["verdict"] == f"Failed A failing rule fired: {name} (1 event)."
    assert f"{name} 1–3 0:00.04 0:00.12" in shown["events"]
    assert [round(picture.mean()) for picture in shown.pictures["events"]] == [220]
    assert not shown.tags & {"script", "link", "iframe"}
    assert all(link.startswith(("data:", "#")) for link in shown.links)
    assert "above = 150" in shown["settings"]


@pytest.mark.parametrize(("change", "reason"), [("gone", "is not a file"), ("other", "has changed")])
def test_without_the_original_it_says_why(tmp_path, change, reason):
    clip = write_clip(tmp_path / "a.mkv", greys(200, 10))
    recording = recorded(tmp_path / "run", clip, with_rules(BRIGHT))
    clip.unlink()
    if change == "other":
        write_clip(clip, greys(201, 10))
    with pytest.warns(FramescopeWarning, match=reason):
        shown = Page(recording)
    assert reason in shown["no-pictures"]
    assert "img" not in shown.tags
    assert "bright 0–0" in shown["events"]


@pytest.mark.parametrize(
    ("rules", "word"),
    [
        ([BRIGHT], "Passed"),
        ([BRIGHT | {"above": 1, "fail": False}], "Measured"),
        ([], "Measured"),
        ([BRIGHT | {"measure": "measures.sharpness"}], "Not fully checked"),  # a flat picture has none
    ],
)
def test_verdicts(tmp_path, rules, word):
    assert Page(recorded(tmp_path, greys(10), with_rules(*rules)))["verdict"].startswith(word)


def test_an_unfinished_recording_does_not_pass(tmp_path):
    recorded(tmp_path, greys(10, 20), with_rules(BRIGHT))
    edit_manifest(tmp_path, lambda manifest: manifest.update(finished=False))
    with pytest.warns(FramescopeWarning):
        shown = Page(Recording.open(tmp_path))
    assert shown["verdict"].startswith("Incomplete")
    assert "unfinished" in shown["warnings"]


def test_many_events_are_cut_openly_and_a_rare_rule_keeps_its_picture(tmp_path, monkeypatch):
    monkeypatch.setattr(page, "MOST_ROWS", 5)
    monkeypatch.setattr(thumbnails, "MOST_EVENTS", 3)
    dark = {"name": "dark", "measure": "measures.mean", "below": 5}
    shown = Page(recorded(tmp_path, greys(*[200, 200, 50] * 9, 0), with_rules(BRIGHT, dark)))
    assert "Pictures of 3 of the 10 events" in shown["events"]
    assert "The first 5 of 10 events" in shown["events"]
    assert [round(picture.mean()) for picture in shown.pictures["events"]] == [200, 200, 0]
    assert "bright failed 9 18" in shown["rules"]


def test_settings_that_changed_midway(tmp_path):
    shown = Page(recorded(tmp_path, noise(4), with_rules(BRIGHT | {"above": 1}), {2: {"fast": {}}}))
    assert shown["verdict"].startswith("Failed")
    assert "Changed from frame 2: # measures was removed # rule was removed [fast]" in shown["settings"]
    assert "no value in 2 frames" in shown["timelines"]


def test_counts_agree_with_the_tables(tmp_path, opencl):
    line = {"name": "gate", "points": [[384, 200], [384, 431]]}
    zone = {"name": "all", "polygon": [[0, 0], [768, 0], [768, 500], [0, 500]]}
    tables = {"hog": {"height": [100, 150], "scale_step": 1.15}, "line": [line], "zone": [zone]}
    recording = recorded(tmp_path, "demo", tables, device=opencl, run={"frames": (0, 100)})
    directions = recording.table("crossings")["direction"].to_pylist()
    seconds = recording.table("visits")["seconds"].to_pylist()
    shown = Page(recording)
    assert (
        f"gate {len(directions)} {directions.count('left')} left, {directions.count('right')} right" in shown["counts"]
    )
    assert f"all {len(seconds)} {np.mean(seconds):.1f} s {np.median(seconds):.1f} s" in shown["counts"]
    assert len(shown.pictures["crossings"]) == len(directions) > 0
