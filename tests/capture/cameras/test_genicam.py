"""What needs no Aravis, whose search for cameras broadcasts. tests/platforms/gige.sh checks the rest."""

import pytest

from framescope.capture.cameras import aravis
from framescope.capture.cameras.genicam import frames_between
from framescope.errors import SourceError
from tests.capture.reading import read


@pytest.fixture(autouse=True)
def _without_the_library(monkeypatch):
    monkeypatch.setattr(aravis, "_FILE_NAME", "missing-{}")
    aravis._library.cache_clear()


@pytest.mark.parametrize(
    ("source", "message"), [("genicam:127.0.0.1", "apt install libaravis-0.8-0"), ("genicam:", "address or its ID")]
)
def test_the_error_says_what_is_needed(source, message):
    with pytest.raises(SourceError, match=message):
        read(source)


@pytest.mark.parametrize(
    ("earlier", "later", "lost"), [(1, 2, 0), (1, 5, 3), (65535, 1, 0), (65534, 2, 2), (65535, 65536, 0), (10**6, 0, 0)]
)
def test_frame_ids_wrap(earlier, later, lost):
    assert frames_between(earlier, later) == lost
