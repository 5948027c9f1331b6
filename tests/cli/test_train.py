import cv2
import pytest

from tests.training.scenes import belt


@pytest.fixture
def clip(tmp_path):
    (tmp_path / "in").mkdir()
    for step in range(25):
        cv2.imwrite(str(tmp_path / f"in/{step}.png"), belt(step)[0])
    return tmp_path


def test_a_few_boxes_give_a_model_that_the_people_preset_counts(framescope, clip, opencl):
    rows = [(step + 1, 1, x + 1, y + 1, w, h) for step in (0, 2, 4) for x, y, w, h in [belt(step)[1]]]
    (clip / "boxes.txt").write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    assert (
        "3 boxes in 3 images; too few to tell"
        in framescope("train", "in", "--boxes", "boxes.txt", "-o", "m.yml").stdout
    )
    gate = "line=[{name='gate',points=[[100,0],[100,120]]}]"
    done = framescope("record", "in", "--preset", "people", "--set", "hog.models=m.yml", "--set", gate)
    assert "note: hog.height = [" in done.stderr
    assert "tracks: 1\nline gate: 0 left, 1 right" in done.stdout


def test_a_box_past_the_last_frame_is_refused_and_the_old_model_stays(framescope, clip):
    (clip / "boxes.txt").write_text("1,1,9,41,48,32\n30,1,9,41,48,32\n")
    (clip / "m.yml").write_text("old")
    done = framescope("train", "in", "--boxes", "boxes.txt", "-o", "m.yml", status=2)
    assert "has a box in frame 30, but in has only 25 frames" in done.stderr
    assert (clip / "m.yml").read_text() == "old"
