import numpy as np
import pytest

from framescope import Config, Pipeline
from framescope.engine.display import MODES, Display, DisplayOptions, automatic_levels


def frame(width, height, bits=8):
    """Smooth enough for gradients of every size, with both ends of the range in it."""
    random = np.random.default_rng(width)
    top = (1 << bits) - 1
    image = random.normal(0.5, np.linspace(0.01, 0.6, width), (height, width)).clip(0, 1) * top
    return image.astype(np.uint8 if bits == 8 else np.uint16), random.integers(0, 256, (height, width, 3), np.uint8)


def shown(view, image, bits=8, colour=None):
    return Display("reference").render(image, bits, colour, view).pixels[..., 2::-1]


@pytest.mark.parametrize(("width", "height", "bits"), [(1, 1, 8), (64, 5, 8), (301, 43, 8), (70, 33, 12), (9, 40, 16)])
def test_kernels_equal_the_reference(device, width, height, bits):
    image, colour = frame(width, height, bits)
    top = (1 << bits) - 1
    viewer, reference = Display(device), Display("reference")
    views = [DisplayOptions(mode, in_colour, zebra=in_colour) for mode in MODES for in_colour in (False, True)]
    views += [
        DisplayOptions("picture", on, levels)
        for on in (False, True)
        for levels in ((top // 5, top // 2), (top - 1, top))
    ]
    views += [
        DisplayOptions("peaking", peaking=7),
        DisplayOptions(in_colour=False, zebra=True, colour_map="turbo"),
        DisplayOptions(waveform=True, colour_counts=True),
        DisplayOptions("x", waveform=True),
    ]
    for view in views:
        got, wanted = (each.render(image, bits, colour, view) for each in (viewer, reference))
        np.testing.assert_array_equal(got.pixels, wanted.pixels, err_msg=str(view))
        np.testing.assert_array_equal(got.waveform, wanted.waveform)
        np.testing.assert_array_equal(got.colour_counts, wanted.colour_counts)


def test_counts_start_afresh_and_pictures_outlive_the_next_frame(device):
    image, colour = frame(40, 30)
    viewer, view = Display(device), DisplayOptions(in_colour=False, levels=(0, 254), waveform=True, colour_counts=True)
    first = viewer.render(image, 8, colour, view)
    kept = first.pixels.copy()
    second = viewer.render(255 - image, 8, colour, view)
    assert second.waveform.sum(1).tolist() == [30] * 40
    assert second.colour_counts.sum(1).tolist() == [1200] * 3
    np.testing.assert_array_equal(first.pixels, kept)


@pytest.mark.filterwarnings("ignore:the source has 16 bits")
def test_a_frame_that_stayed_on_a_gpu_is_shown_without_its_host_copy(device, monkeypatch):
    images = [np.roll(frame(70, 33, 12)[0], shift) for shift in range(6)]
    viewer, view = Display(device), DisplayOptions("peaking", waveform=True)
    with Pipeline(Config.from_dict({"minmax": {}}), device) as pipeline:
        monkeypatch.setattr(pipeline._stage.worker, "is_gpu", True)
        results = list(pipeline.run(images, ("image", "device_image")))
    for image, result in zip(images, results, strict=True):
        shown = viewer.render(np.zeros_like(image), result.bits, None, view, result._device_image)
        np.testing.assert_array_equal(shown.pixels, Display("reference").render(image, result.bits, None, view).pixels)


def test_levels_map_black_to_0_and_white_to_255():
    image = np.array([[0, 1000, 1250, 2000, 65535]], np.uint16)
    assert shown(DisplayOptions(levels=(1000, 2000)), image, 16)[0, :, 0].tolist() == [0, 0, 64, 255, 255]
    assert shown(DisplayOptions(), image, 16)[0, :, 0].tolist() == [0, 4, 5, 8, 255]
    with pytest.raises(ValueError, match="levels"):
        shown(DisplayOptions(levels=(5, 5)), image, 16)


def test_automatic_levels_ignore_a_hot_pixel_but_not_a_lone_spot():
    image = np.tile(np.arange(1000, 1100, dtype=np.uint16), (100, 1))
    image[5, 5] = 65535
    assert automatic_levels(image) == (1000, 1099)
    assert automatic_levels(np.where(image > 2000, 900, 7)) == (7, 900)


def test_gradients_and_peaking_find_an_upright_edge():
    image = np.repeat([[20] * 10 + [120] * 10], 9, axis=0).astype(np.uint8)
    assert shown(DisplayOptions("x"), image)[4, [0, 9], 0].tolist() == [128, 128 + 125]
    assert (shown(DisplayOptions("y"), image) == 128).all()
    assert shown(DisplayOptions("magnitude"), image)[4, [0, 9], 0].tolist() == [0, 250]
    red = (shown(DisplayOptions("peaking", peaking=100), image)[4] == (255, 48, 48)).all(1)
    assert np.flatnonzero(red).tolist() == [9, 10]


def test_zebra_stripes_only_clipped_pixels():
    image = np.repeat([[0], [128], [255]], 16, axis=1).astype(np.uint8)
    striped = (shown(DisplayOptions(zebra=True), image) != image[..., None]).any(2)
    assert striped.sum(1).tolist() == [8, 0, 8]


def test_scopes_count_by_column_and_by_channel():
    image = np.array([[0, 4095], [16, 4095]], np.uint16)
    colour = np.full((2, 2, 3), (1, 2, 3), np.uint8)
    rendered = Display("reference").render(image, 12, colour, DisplayOptions(waveform=True, colour_counts=True))
    assert np.argwhere(rendered.waveform).tolist() == [[0, 0], [0, 1], [1, 255]]
    assert np.argwhere(rendered.colour_counts == 4).tolist() == [[0, 3], [1, 2], [2, 1]]
