from types import SimpleNamespace

import numpy as np
import pytest

from framescope.analysis.analyser import Analyser
from framescope.analysis.settings import AnalysisSettings, LineSettings, TrackSettings, ZoneSettings
from framescope.results import Result
from tests.summary.running import summary_text

GATE = LineSettings(name="gate", points=((200, 0), (200, 400)))
PLAZA = ZoneSettings(name="plaza", polygon=((152, 250), (252, 250), (252, 350), (152, 350)))


def walk(start, end, frames=41):
    return np.linspace(start, end, frames).tolist()


def analyse(*walks, lines=(GATE,), zones=(), fps=10, score=2.0, rough=True, times=None, **track):
    """Each walk is a foot point for each frame, or None where the detector misses it."""
    settings = AnalysisSettings(TrackSettings(source="hog", **track), lines, zones, rough_boxes=rough)
    analyser, results = Analyser(settings, live=False), []
    for frame, feet in enumerate(zip(*walks, strict=True)):
        now = score[frame] if isinstance(score, list) else score
        rows = [[foot[0] - 15, foot[1] - 90, 30, 90, now, 0] for foot in feet if foot]
        boxes = np.array(rows).reshape(-1, 6)
        time = frame / fps if times is None else times[frame]
        results.append(Result(frame, time, 640, 480, 8, parts={"hog": SimpleNamespace(detections=boxes)}))
        analyser.step(results[-1])
    analyser.finish()
    return analyser, results


@pytest.mark.parametrize(
    ("points", "start", "end", "sign", "direction"),
    [
        (((200, 0), (200, 400)), (300, 300), (100, 300), 1, "left"),
        (((200, 0), (200, 400)), (100, 300), (300, 300), -1, "right"),
        (((200, 400), (200, 0)), (300, 300), (100, 300), -1, "left"),
        (((0, 300), (400, 300)), (200, 240), (200, 360), 1, "down"),
        (((400, 100), (0, 500)), (200, 360), (200, 240), 1, "up"),
    ],
)
def test_sign_and_direction(points, start, end, sign, direction):
    analyser, _ = analyse(walk(start, end), lines=(LineSettings(name="a", points=points),))
    assert [(c.line, c.track, c.sign, c.direction) for c in analyser.crossings] == [("a", 1, sign, direction)]


def test_swaying_on_a_line_or_passing_its_end_is_no_crossing():
    swaying = walk((150, 300), (200, 300), 11) + [(200 + 6 * np.sin(i / 2), 300) for i in range(50)]
    assert analyse(swaying)[0].crossings == []
    assert analyse(walk((100, 420), (300, 420)))[0].crossings == []


@pytest.mark.parametrize("fps", [2, 10, 60])
def test_two_who_pass_each_other_keep_their_numbers(fps):
    count = 4 * fps + 1
    there, back = walk((100, 300), (300, 300), count), walk((300, 304), (100, 304), count)
    back[2 * fps : 2 * fps + fps // 2] = [None] * (fps // 2)  # hidden behind the other
    analyser, results = analyse(there, back, fps=fps)
    assert sorted((c.track, c.direction) for c in analyser.crossings) == [(1, "right"), (2, "left")]
    np.testing.assert_allclose(results[-1].track.tracks, [[1, 285, 210, 30, 90], [2, 85, 214, 30, 90]], atol=1)
    assert summary_text(analyser, results) == ["tracks: 2", "line gate: 1 left, 1 right"]
    assert "gate: 1 left, 1 right" in [getattr(shape, "label", "") for shape in analyser.shapes()]


@pytest.mark.parametrize("fps", [10, 30, 60])
@pytest.mark.parametrize("step", [18, 30, 60])
def test_a_part_on_a_fast_belt_is_followed(fps, step):
    analyser, results = analyse([(80 + step * frame, 300) for frame in range(9)], fps=fps)
    assert [(c.track, c.direction) for c in analyser.crossings] == [(1, "right")]
    assert [result.track.count for result in results[3:]] == [1] * 6


def test_weak_or_brief_detections_start_no_track():
    assert summary_text(*analyse(walk((100, 300), (300, 300)), score=0.1))[0] == "tracks: 0"
    analyser, results = analyse([(190, 300), (215, 300)] + [None] * 9, zones=(PLAZA,))
    assert (analyser.crossings, analyser.visits, results[1].track.count) == ([], [], 0)


def test_a_crossing_before_a_track_counts_is_kept():
    analyser, _ = analyse(walk((191, 300), (491, 300), 11))
    assert [(crossing.frame, crossing.time) for crossing in analyser.crossings] == [(1, 0.1)]


def test_visits_and_dwell():
    there_and_back = walk((100, 300), (300, 300)) + walk((300, 300), (200, 300), 21)
    there_and_back[20] = None
    analyser, results = analyse(there_and_back, lines=(), zones=(PLAZA,))
    first, second = analyser.visits
    assert (first.zone, first.track, first.first_frame, first.last_frame) == ("plaza", 1, 11, 30)
    assert first.seconds == 1.9
    assert (second.track, second.last_frame) == (1, 61)  # still inside at the end
    assert summary_text(analyser, results)[1].startswith("zone plaza: 2 visits, dwell 1.")


def test_places_outside_the_picture_are_pointed_out():
    far = LineSettings(name="far", points=((1600, 0), (1600, 400)))
    low = ZoneSettings(name="low", polygon=((0, 600), (99, 600), (99, 700)))
    summary = summary_text(*analyse(walk((100, 300), (300, 300)), lines=(GATE, far), zones=(PLAZA, low)))
    assert [line.partition(",")[0] for line in summary if "outside" in line] == [
        "line far lies outside the 640×480 picture",
        "zone low lies outside the 640×480 picture",
    ]


def test_a_long_gap_ends_a_track():
    analyser, results = analyse([(100, 300)] * 5 + [None] * 30 + [(100, 300)] * 5)
    assert results[-1].track.tracks[:, 0].tolist() == [2]
    assert summary_text(analyser, results)[0] == "tracks: 2"


@pytest.mark.parametrize(("followed", "score", "resumed"), [(5, 0.3, False), (5, 2.0, True), (15, 0.3, True)])
def test_a_weak_box_bridges_no_longer_a_gap_than_the_track_was_followed(followed, score, resumed):
    path = walk((100, 300), (180, 300), followed + 10)
    path[followed:-1] = [None] * 9
    _, results = analyse(path, score=[2.0] * (len(path) - 1) + [score])
    assert results[-1].track.tracks[:, 0].tolist() == ([1] if resumed else [])


def test_who_enters_where_another_just_left_gets_a_new_number():
    leaving, entering = walk((590, 300), (632, 300), 21), walk((632, 330), (590, 330), 21)
    gate = LineSettings(name="gate", points=((0, 315), (640, 315)))
    analyser, results = analyse(leaving + [None] * 8 + entering, lines=(gate,))
    assert results[-1].track.tracks[:, 0].tolist() == [2]
    assert analyser.crossings == []


def test_a_box_around_a_better_one_is_the_same_person():
    analyser = Analyser(AnalysisSettings(TrackSettings(source="hog"), (GATE,), rough_boxes=True), live=False)
    results = []
    for frame, x in enumerate(range(100, 300, 5)):
        boxes = np.array([[x, 200, 30, 90, 2, 0], [x - 15, 150, 60, 180, 1, 0], [x, 200, 30, 90, 1, 1]])
        results.append(Result(frame, frame / 10, 640, 480, 8, parts={"hog": SimpleNamespace(detections=boxes)}))
        analyser.step(results[-1])
    assert summary_text(analyser, results) == ["tracks: 2", "line gate: 0 left, 2 right"]  # one of each class


@pytest.mark.parametrize("rough", [True, False])
def test_two_who_walk_together_for_a_while_keep_their_tracks(rough):
    steady = walk((100, 300), (400, 300), 101)
    joining = [(x + np.interp(frame, [0, 20, 70, 100], [40, 4, 4, 40]), y) for frame, (x, y) in enumerate(steady)]
    analyser, results = analyse(steady, joining, rough=rough)
    assert all(result.track.tracks[:, 0].tolist() == [1, 2] for result in results[3:])
    assert [crossing.direction for crossing in analyser.crossings] == ["right", "right"]


@pytest.mark.parametrize("pause_after", [1, 2, 10])
def test_nothing_spans_a_pause(pause_after):
    feet = [(190, 300)] * pause_after + [(212, 300)] * 10
    times = [frame / 10 + (60 if frame >= pause_after else 0) for frame in range(len(feet))]
    analyser, _ = analyse(feet, zones=(PLAZA,), times=times)
    assert analyser.crossings == []
    assert 0.5 < max(visit.seconds for visit in analyser.visits) < 1


@pytest.mark.parametrize(("interval", "crossings", "visits"), [(0.1, 0, [0, 0.2]), (60, 1, [240])])
def test_the_second_interval_tells_whether_the_first_was_a_pause(interval, crossings, visits):
    times = [0, *(60 + step * interval for step in range(4))]
    analyser, _ = analyse([(190, 300)] + [(212, 300)] * 4, zones=(PLAZA,), times=times, rough=False, min_frames=1)
    assert (len(analyser.crossings), [visit.seconds for visit in analyser.visits]) == (crossings, visits)


def test_a_slow_source_is_not_paused():
    analyser, _ = analyse(walk((160, 300), (240, 300), 9), zones=(PLAZA,), fps=0.2)
    assert (len(analyser.crossings), [visit.seconds for visit in analyser.visits]) == (1, [40])
