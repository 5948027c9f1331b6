from pathlib import Path

import numpy as np
import pytest

import framescope as fs
from framescope.capture import ReadRequest, classify, open_reader
from framescope.errors import SourceError
from tests.capture.reading import read


@pytest.mark.parametrize(
    ("source", "kind"),
    [
        *(("demo", "demo"), ("camera:1", "camera"), ("RTSP://host/a?b*", "stream"), ("a.mp4", "file")),
        *((".", "images"), ("a/%05d.tif", "images"), (Path("*.png"), "images"), (iter([]), "arrays")),
    ],
)
def test_classify(tmp_path, monkeypatch, source, kind):
    monkeypatch.chdir(tmp_path)
    assert classify(source) == kind


@pytest.mark.parametrize("source", ["rstp://ann:s3cret@host/a", Path("rtsp://ann:s3cret@host/a?b"), "ann:s3cret@h/a"])
def test_a_mistyped_url_does_not_show_its_password(source):
    with pytest.raises(SourceError, match=r"ann:\*\*\*@"):
        read(source)


def test_every_read_option_reaches_the_reader():
    class Spy:
        kind = "arrays"

        def open(self, options, context):
            self.options = options
            return open_reader([np.zeros((8, 8), np.uint8)] * 3, options, context)

    request = ReadRequest("native", (1, 2), fps=7, duration=3, decoder_threads=2, retime=5, decoder="software")
    assert all(value != getattr(ReadRequest(), key) for key, value in request.keywords().items())
    spy = Spy()
    with fs.Pipeline(fs.Config.from_dict({"minmax": {}}), "reference") as pipeline:
        list(pipeline.run(spy, **request.keywords()))
    assert spy.options.keywords() == request.keywords()
