import cv2
import numpy as np
import pytest

from framescope.errors import SourceError
from tests.capture import clips
from tests.capture.reading import read


def test_pixels_equal_those_of_a_plain_opencv_script(tmp_path):
    path = clips.write(tmp_path / "a.mp4")
    video = cv2.VideoCapture(str(path))
    expected = [cv2.cvtColor(video.read()[1], cv2.COLOR_BGR2GRAY) for _ in range(30)]
    got = read(path, reader="opencv")
    np.testing.assert_array_equal(got.images, expected)
    assert got.times == pytest.approx(np.arange(30) / 25)
    assert (got.info.reader, got.warnings) == ("opencv", [])


def test_it_reads_on_past_a_bad_picture(tmp_path):
    path = clips.write(tmp_path / "a.avi", "mjpeg", "yuvj420p")
    got = read(clips.zero(path, *clips.packet_spans(path)[12]), reader="opencv")
    assert clips.numbers_in(got.images) == [number for number in range(30) if number != 12]
    assert got.damaged


def test_a_cut_file_is_damaged(tmp_path):
    path = clips.write(tmp_path / "a.mkv")
    assert read(clips.cut(path, clips.packet_spans(path)[20][0]), reader="opencv").damaged


@pytest.mark.parametrize("name", ["a.txt", "a.mp4"])
def test_text_is_refused(tmp_path, name):
    (tmp_path / name).write_text("FFmpeg would render this\n" * 200)
    with pytest.raises(SourceError, match="not a video"):
        read(tmp_path / name, reader="opencv")


@pytest.mark.parametrize("start", [0, 7])
def test_stamps_in_file_order_are_put_in_display_order(tmp_path, start):
    path = clips.stamp_in_file_order(tmp_path / "b.mkv")
    got = read(path, reader="opencv", frames=(start, None))
    assert clips.numbers_in(got.images) == got.numbers == list(range(start, 30))
    assert got.times == pytest.approx(np.arange(start, 30) / 25)


def test_a_variable_rate_is_kept(tmp_path):
    milliseconds = np.cumsum([0, *[40] * 5, 900, *[40] * 20, 300, 10, 500]).tolist()
    got = read(clips.write(tmp_path / "a.mkv", milliseconds=milliseconds), reader="opencv")
    assert clips.numbers_in(got.images) == list(range(30))
    assert got.times == pytest.approx(np.array(milliseconds) / 1000)
