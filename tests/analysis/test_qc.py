"""The qc preset, on generated footage whose faults are known."""

from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

import framescope as fs
from tests.summary.running import summarised

WIDTH, HEIGHT = 192, 144
QC = fs.Config.combine(preset="qc")


def panning(count, seed=0):
    """Sharp patches of many sizes under a white sky."""
    random = np.random.default_rng(seed)
    scene = np.full((HEIGHT, WIDTH + 2 * count), 110, np.uint8)
    for size in np.linspace(40, 3, 160).astype(int):
        x, y = random.integers(0, scene.shape[::-1])
        cv2.circle(scene, (int(x), int(y)), int(size), int(random.integers(40, 220)), -1, cv2.LINE_AA)
    scene[:6] = 255
    return [scene[:, 2 * i : 2 * i + WIDTH].copy() for i in range(count)]


def spoilt(frames, first, last, change):
    return [change(frame) if first <= i <= last else frame for i, frame in enumerate(frames)]


def blurred(frame):
    return cv2.GaussianBlur(frame, (0, 0), 3)


def written(frame, text, place, scale=0.4):
    return cv2.putText(frame.copy(), text, place, cv2.FONT_HERSHEY_SIMPLEX, scale, 240)


def with_overlays(frames, clock=(40, 20), caption=(80, 132)):
    """The default clock covers the same cells of the grid in OpenCV 4's font as in OpenCV 5's narrower one."""
    padded = (cv2.copyMakeBorder(frame, 0, 0, 36, 36, cv2.BORDER_CONSTANT) for frame in frames)
    return [written(written(one, f"{i * 37:05}", clock), "Some words", caption) for i, one in enumerate(padded)]


def encoded(frames, path, tags=None, **colours):
    with av.open(str(path), "w") as file:
        stream = file.add_stream("libx264", 25, {"preset": "veryfast", "crf": "20", "threads": "1"})
        stream.codec_context.height, stream.codec_context.width = frames[0].shape
        stream.metadata.update(tags or {})
        for key, value in colours.items():
            setattr(stream.codec_context, key, value)
        for index, pixels in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB), "rgb24")
            frame.pts, frame.time_base = index, Fraction(1, 25)
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    return path


def check(source):
    """The events as rule, first and last frame, and the kind of verdict."""
    _, summary = summarised(QC, source)
    return [(event.rule, event.first_frame, event.last_frame) for event in summary.tables.events], summary.verdict.kind


@pytest.mark.parametrize("form", ["h264", "16-bit", "overlays"])
def test_it_finds_exactly_the_faults_and_takes_none_for_a_cut(tmp_path, form):
    frames = clean = panning(110)
    faults = {
        ("blur", 8, 14): blurred,
        ("clipped", 20, 25): lambda frame: cv2.convertScaleAbs(frame, alpha=2),
        ("black", 31, 33): lambda frame: frame // 40,
        ("frozen", 42, 52): lambda _: clean[41],
        ("flat", 60, 64): lambda frame: np.full_like(frame, 70),
        ("repeated", 72, 72): lambda _: clean[71],
    }
    if form == "overlays":
        del faults["black", 31, 33]  # the caption is not
    for (_, first, last), change in faults.items():
        frames = spoilt(frames, first, last, change)
    frames = spoilt(frames, 85, 93, lambda frame: frame // 3)
    if form == "h264":
        source = encoded(frames, tmp_path / "a.mp4")
    else:
        source = with_overlays(frames) if form == "overlays" else [frame.astype(np.uint16) * 257 for frame in frames]
    assert check(source) == (list(faults), "failed")


@pytest.mark.parametrize(("clock", "caption"), [((110, 76), (80, 132)), ((44, 50), (80, 84)), ((170, 100), (60, 36))])
def test_text_anywhere_hides_neither_blur_nor_a_freeze(clock, caption):
    clean = panning(40)
    frames = spoilt(spoilt(clean, 4, 9, blurred), 14, 35, lambda _: clean[13])
    assert check(with_overlays(frames, clock, caption)) == ([("blur", 4, 9), ("frozen", 14, 35)], "failed")
    assert check(with_overlays(map(blurred, clean[:6]), clock, caption)) == ([("blur", 0, 5)], "failed")


@pytest.mark.parametrize("sharp", [np.s_[44:94, 40:150], np.s_[66:]], ids=["a subject", "land under clouds"])
def test_the_sharp_part_of_a_soft_picture_is_not_taken_for_text(sharp):
    clean = panning(14)
    frames = [cv2.GaussianBlur(frame, (0, 0), 4) for frame in clean]
    for frame, source in zip(frames, clean, strict=True):
        frame[sharp] = source[sharp]
    assert check(frames) == ([], "passed")


def test_one_small_thing_that_moves_in_a_still_scene_is_no_freeze():
    still = panning(1)[0]
    assert check([cv2.circle(still.copy(), (20 + 3 * i, 70), 4, 0, -1) for i in range(30)]) == ([], "passed")


def test_a_repeated_frame_is_found_though_compression_alters_it():
    frames = panning(12)
    frames.insert(4, frames[3].copy())
    frames[4][8:, 64:72] += 5
    assert check(frames) == ([("repeated", 4, 4)], "passed")


def test_a_shot_that_is_blurred_throughout_fails():
    frames = panning(12) + [blurred(frame) for frame in panning(12, seed=1)] + panning(12, seed=2)
    assert check(frames) == ([("blur", 12, 23), ("cut", 12, 12), ("cut", 24, 24)], "failed")


def test_a_softer_or_brighter_shot_is_judged_by_itself():
    soft = [cv2.GaussianBlur(frame, (0, 0), 1.3) for frame in panning(12, seed=1)]
    for frame in soft:
        frame[:28] = 255
    events = [("cut", 20, 20), ("soft", 20, 31), ("cut", 32, 32)]
    assert check(panning(20) + soft + panning(20, seed=2)) == (events, "passed")


@pytest.mark.parametrize(("last", "expected"), [(13, ([], "passed")), (21, ([("slight_blur", 10, 21)], "failed"))])
def test_slight_blur_fails_only_when_it_lasts(last, expected):
    assert check(spoilt(panning(36), 10, last, lambda frame: cv2.GaussianBlur(frame, (0, 0), 1.05))) == expected


def test_blur_throughout_is_found_even_under_noise():
    noise = np.random.default_rng(0).normal(0, 3, (8, HEIGHT, WIDTH))
    frames = (noise + [blurred(frame) for frame in panning(8)]).clip(0, 255).astype(np.uint8)
    assert check(list(frames)) == ([("blur", 0, 7)], "failed")


def test_one_foreign_frame_is_no_cut():
    assert check(spoilt(panning(20), 9, 9, lambda _: panning(1, seed=1)[0])) == ([], "passed")


def test_flicker_is_found_and_one_dip_is_not():
    frames = [frame // 8 * 7 if i in (5, 20, 22, 24, 26) else frame for i, frame in enumerate(panning(36))]
    assert check(frames) == ([("flicker", 20, 27)], "failed")


@pytest.mark.parametrize(
    ("intervals", "gaps"),
    [([1] * 14 + [2] + [1] * 14, [15]), ([1] * 15 + [6] * 14, []), ([2, 3, 2, 4, 2, 2, 3] * 4, [])],
    ids=["one frame missing", "the rate falls", "the rate varies"],
)
def test_a_gap_is_told_from_a_variable_rate(intervals, gaps):
    times = np.cumsum([0, *intervals]) / 50
    events, _ = check(zip(times.tolist(), panning(len(times)), strict=True))
    assert events == [("gap", frame, frame) for frame in gaps]


def test_a_first_frame_that_is_held_passes():
    times = [0, *(0.2 + index / 25 for index in range(19))]
    assert check(zip(times, panning(20), strict=True)) == ([("gap", 1, 1)], "passed")


def test_titles_are_reported_and_pass_but_not_in_the_middle():
    card = [written(np.full((HEIGHT, WIDTH), 60, np.uint8), "A Title", (30, 80), 1.2)] * 8
    fading = [cv2.convertScaleAbs(frame, alpha=min(1, (39 - i) / 8)) for i, frame in enumerate(panning(40))]
    _, summary = summarised(QC, card + fading)
    assert [event.rule for event in summary.tables.events] == ["frozen", "cut", "fade_out", "black"]
    assert summary.verdict.reason.startswith("No failing rule fired outside the titles.")
    assert "rule frozen: 1 event, frames 1–7 (0.04–0.28 s) at 00:00:00:01; 1 in the titles" in "".join(summary.text())
    assert check(panning(30) + card)[1] == "passed"
    assert check(panning(30) + card + panning(30))[1] == "failed"


def test_a_picture_that_dies_before_the_end_is_no_title():
    film = panning(30)
    assert check(film + [film[-1]] * 8) == ([("frozen", 30, 37)], "failed")
    assert check(film + [np.full_like(film[0], 70)] * 8) == ([("flat", 30, 37)], "failed")
    assert check(film[:8] + [np.zeros_like(film[0])] * 30) == ([("black", 8, 37)], "failed")


def test_hdr_is_not_called_fully_checked(tmp_path):
    with pytest.warns(fs.FramescopeWarning, match="HDR.*rule clipped"):
        assert check(encoded(panning(6), tmp_path / "a.mp4", color_trc=16)) == ([], "doubt")


def test_a_file_that_is_cut_short_fails_in_every_command(framescope, tmp_path):
    frames = [cv2.GaussianBlur(frame, (0, 0), 1.3) for frame in panning(60)]
    frames[5] = frames[4]
    data = encoded(frames, tmp_path / "a.mkv", {"timecode": "10:00:00:00"}).read_bytes()
    (tmp_path / "a.mkv").write_bytes(data[: len(data) * 3 // 4])
    done = framescope("record", "a.mkv", "--preset", "qc", "--device", "reference", "-o", "run", status=1)
    assert "warning: rule soft fired" in done.stderr
    assert "source: damaged or cut short" in done.stdout
    assert "frames 5 (0.20 s) at 10:00:00:05" in done.stdout
    again = framescope("analyse", "run", "--preset", "qc", "-o", "again", status=1)
    assert "frames 5 (0.20 s) at 10:00:00:05" in again.stdout
