import cv2
import numpy as np
import pytest

import framescope as fs
from benchmarks.accuracy.added_stamps import STAMPS, stamped
from benchmarks.accuracy.drawn_beams import DrawnBeam, exposed
from framescope.reference.stamps import erase_stamps
from tests.functions.spot.pictures import find, picture

SHAPE = (131, 197)


def beams_with_strokes(shape=(200, 197)):
    """Each has five or more steep rises in a row, as text has, and lies in the top quarter. Above 1 is saturated."""
    rows, columns = np.indices(shape)
    radii = np.hypot(columns - 50.2, rows - 24.1)
    plain = DrawnBeam(50.2, 24.1, (7, 7)).light(shape)
    return {
        "saturated lobes": 4 * DrawnBeam(50.2, 24.1, (5, 5), mode=(5, 0)).light(shape),
        "saturated rings": 80 * plain**0.5 * np.sinc(radii / 4) ** 2,
        "fringes": plain * np.cos(columns * np.pi / 3) ** 2,
        "uneven columns": plain * np.where(columns % 2, 1, 0.4),
    }


@pytest.mark.parametrize("name", STAMPS)
def test_a_stamp_neither_hides_the_beam_nor_is_taken_for_it(name):
    spot = find(stamped(name, picture(90.3, 66.6, 5000, 8, SHAPE)))
    assert (spot.x, spot.y) == pytest.approx((90.3, 66.6), abs=0.05)
    assert (spot.saturated, spot.at_edge, spot.major) == (0, False, pytest.approx(32, rel=0.02))
    assert not find(stamped(name, picture(0, 0, 0, shape=SHAPE))).found


@pytest.mark.parametrize("name", ["a block", "a border", "a soft border", "random bytes", "text"])
def test_a_beam_that_reaches_the_edge_is_still_flagged(name):
    cut = find(stamped(name, picture(9, 66.6, 5000, 12, SHAPE)))
    assert (cut.x, cut.y, cut.at_edge) == (pytest.approx(9, abs=3), pytest.approx(66.6, abs=0.5), True)


@pytest.mark.parametrize(
    ("sigma", "amplitude"), [(1, 5000), (1.5, 5000), (1.5, 400_000), (3, 5000), (4, 400_000), (8, 400_000)]
)
@pytest.mark.parametrize("x", [0.3, 1.2, 4.6, 98.4])
def test_a_spot_on_the_edge_is_no_stamp(x, sigma, amplitude):
    image = picture(x, 40.6, amplitude, sigma)
    assert np.array_equal(erase_stamps(image), image)
    assert find(image).found


def test_a_square_that_is_clear_of_the_edge_is_a_spot():
    image = picture(0, 0, 0)
    image[2:8, 4:10] = 9000
    spot = find(image)
    assert (spot.x, spot.y) == pytest.approx((6.5, 4.5), abs=0.1)


def test_a_flat_top_that_the_edge_cuts_and_fringes_are_no_stamps():
    disc = cv2.circle(picture(0, 0, 0, shape=SHAPE), (60, 6), 20, 9000, -1)
    assert find(disc).at_edge
    fringes = picture(50, 20, 5000, 25, SHAPE)
    fringes[:, ::4] = 1000
    assert np.array_equal(erase_stamps(fringes), fringes)


@pytest.mark.parametrize("name", beams_with_strokes())
def test_a_beam_near_the_top_is_no_text(name):
    image = exposed(60_000 * beams_with_strokes()[name])
    assert np.array_equal(erase_stamps(image), image)


@pytest.mark.parametrize("frame", [0, 40, 110, 190])
def test_the_lit_windows_below_the_demos_light_are_no_text(device, frame):
    config = fs.Config.from_dict({"spot": {}})
    for choice in (device, "reference"):
        with fs.Pipeline(config, choice) as pipeline:
            (result,) = pipeline.run("demo", "image", frames=(frame, frame + 1))
        rows, columns = np.nonzero(result.image[:60] == 255)
        assert (result.spot.x, result.spot.y) == pytest.approx((columns.mean(), rows.mean()), abs=1)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("region", [None, [2, 1, 193, 128]])
def test_devices_erase_what_the_reference_does(device, dtype, region):
    frames = [stamped(name, picture(20, 30, 90, 12, SHAPE, background=20, noise=2, dtype=dtype)) for name in STAMPS]
    frames += [exposed(230 * light, 20, 2, dtype=dtype) for light in beams_with_strokes(SHAPE).values()]
    frames.append(cv2.GaussianBlur(stamped("text", frames[0]), (0, 0), 0.7))
    config = fs.Config.from_dict({"spot": {"region": region}})
    with fs.Pipeline(config, device) as ours, fs.Pipeline(config, "reference") as plain:
        for got, expected in zip(ours.run(frames, "spot"), plain.run(frames, "spot"), strict=True):
            assert np.array_equal(got.spot.sums, expected.spot.sums)
