import io

import cv2
import pytest

from framescope import Recording
from framescope.export.files import write_jsonl
from framescope.export.jsonl import json_line
from tests.recording.making import VERSION_1, noise, recorded


def assert_same_lines(recording, frames):
    out = io.BytesIO()
    write_jsonl(recording, frames, out)
    assert out.getvalue() == b"".join(map(json_line, recording.results(frames.start, frames.stop)))
    assert out.getvalue().count(b"\n") == len(frames)


@pytest.mark.parametrize("frames", [range(6), range(1, 5)])
def test_every_kind_of_field_is_written_as_for_a_result(frames):
    assert_same_lines(Recording.open(VERSION_1), frames)


def test_names_of_images_and_missing_values(tmp_path):
    for name, image in zip(["a.png", "é'.png"], noise(2), strict=True):
        (tmp_path / name).write_bytes(cv2.imencode(".png", image)[1].tobytes())
    assert_same_lines(
        recorded(tmp_path / "run", tmp_path / "*.png", {"measures": {}, "spot": {}, "fast": {}}), range(2)
    )
