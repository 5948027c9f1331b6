"""The values of options, at their limits."""

import pytest

from framescope.cli import bench, export
from framescope.cli.options import parse_frames
from framescope.errors import SettingsError


@pytest.mark.parametrize(("text", "frames"), [("3:5", (3, 5)), (" 3 : ", (3, None)), (":5", (0, 5)), ("3", (3, 4))])
def test_a_range_of_frames(text, frames):
    assert parse_frames(text) == frames


@pytest.mark.parametrize("digits", [19, 5000])
@pytest.mark.parametrize(
    ("parse", "form"), [(parse_frames, "{}:"), (bench._parse_size, "{}x5"), (export._seconds, "{}s")]
)
def test_an_endless_number_is_refused(parse, form, digits):
    with pytest.raises(SettingsError, match="takes"):
        parse(form.format("9" * 2 * digits))
