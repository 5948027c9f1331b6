import pytest

from framescope.base.words import size_words
from framescope.recording.options import parse_size


@pytest.mark.parametrize("typed", ["0.4MB", "500MB", "1GB", "1.5GB", "20GB"])
def test_a_size_is_said_as_it_was_typed(typed):
    assert size_words(parse_size(typed), space="") == typed
