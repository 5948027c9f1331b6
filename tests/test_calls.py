"""A wrong argument raises ValueError or TypeError, naming it."""

import inspect

import numpy as np
import pytest

import framescope as fs
from framescope.functions.hog.settings import HogSettings

IMAGE = np.zeros((8, 8), np.uint8)
BLOCKS = np.zeros((1, 1, 36), np.float32)
NAN = float("nan")

# For each argument, the wrong values that are particular to it. Each also gets those of NEVER_RIGHT.
NEVER_RIGHT = [object(), {"a": 1}, b"x", 1j]
ANY_CALL = {
    "image": [None, [[1]], IMAGE[0], IMAGE[:0], IMAGE[..., None], IMAGE * 1.0, IMAGE > 0, np.ma.array(IMAGE)],
    "region": [5, (0, 0, 4), (-1, 0, 4, 4), (0, 0, 0, 4), (5, 0, 4, 4), (0.5, 0, 4, 4)],
    "device": [None, True, 1.5, "no such thing", 99, ""],
    "capacity": [-1, 1.5, "9", True, None, 2**70],
    "model": [None, 3, "no-such.yml", ["people"]],
    "window_stride": [8, (8,), (0, 8), (8.5, 8)],
}
SCORE = [NAN, float("inf"), "0", None, True]
CALLS = {
    fs.sobel7x7: {"axes": ["z", "", None], "border": ["wrap", None], "border_value": [-1, 256, 0.5]},
    fs.fast_corners: {
        "image": [*ANY_CALL["image"], IMAGE.astype(np.uint16), np.zeros((1, 16_385), np.uint8)],
        "threshold": [0, 256, 20.5, "20", True, None, NAN],
        "nonmax": ["no", None, 2],
        "ties": ["arm", None],
        "grid": [8, (0, 6), (8, 6, 1)],
    },
    fs.min_max_location: {},
    fs.histogram: {"bins": [0, 257, 2.5, None], "offset": [-1, 256, None], "range": [0, 257, 100, (0, 256)]},
    fs.hog_blocks: {},
    fs.hog_detect: {
        "blocks": [None, BLOCKS[0], BLOCKS[..., 1:], BLOCKS.astype(int), BLOCKS * NAN, BLOCKS + 3e38],
        "window_stride": [*ANY_CALL["window_stride"], (4, 8)],
        "threshold": SCORE,
        "class_index": [-1, 0.5, None, 2**24],
        "append_to": [[], np.empty((0, 6))],
    },
    fs.hog: {
        "models": [[], [3], None, ["no-such.yml"]],
        "threshold": SCORE,
        "scale_step": [0.9, NAN, "1.05"],
        "height": [60, (145, 60), (0, 60)],
        "merge": ["nms", None],
        "max_overlap": [-0.1, 1.1],
        "min_distance": [-1],
        "group_threshold": [-1, 1.5],
        "box": ["person", None],
        "padding": [-1, 1.5, None],
    },
}


def arguments_of(call):
    settings = [name for name in HogSettings.model_fields if name != "function"]  # which only a table can have
    return [*settings, "image", "device"] if call is fs.hog else inspect.signature(call).parameters


@pytest.mark.parametrize(
    ("call", "name"), [pytest.param(c, name, id=f"{c.__name__}-{name}") for c in CALLS for name in arguments_of(c)]
)
def test_every_argument_of_every_call(call, name):
    right = {"image": IMAGE, "blocks": BLOCKS, "model": "people", "device": "reference"}
    right = {key: value for key, value in right.items() if key in arguments_of(call)}
    call(**right)
    for value in (ANY_CALL | CALLS[call])[name] + NEVER_RIGHT:
        with pytest.raises((ValueError, TypeError), match=name):
            call(**right | {name: value})


def test_a_misspelt_keyword_of_hog_gets_the_nearest():
    with pytest.raises(ValueError, match="scale_stp; did you mean 'scale_step'"):
        fs.hog(IMAGE, scale_stp=1.1, device="reference")


def test_numpy_numbers_are_right():
    image = np.random.default_rng(0).integers(0, 256, (20, 20), np.uint8)
    given = fs.fast_corners(image, np.uint8(30), np.False_, region=np.array([1, 1, 18, 18]), device="reference")
    assert given.count == fs.fast_corners(image, 30, False, region=[1, 1, 18, 18], device="reference").count > 0


@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("model", lambda: fs.HogModel.load(None)),
        ("model", lambda: fs.HogModel.load("no-such.yml")),
        ("config", lambda: fs.Pipeline({"fast": {}}, "reference")),
        ("functions", lambda: fs.Config(functions={"fast": {}})),
        ("device", lambda: fs.Pipeline(device=None)),
        ("config", lambda: fs.Pipeline(device="reference").update(None)),
        ("recording", lambda: fs.Recording.open("no-such-folder")),
    ],
)
def test_the_arguments_of_the_classes(name, call):
    with pytest.raises((ValueError, TypeError), match=name):
        call()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("source", value) for value in (None, 3.5, IMAGE, [IMAGE * 1.0], ["a"])),
        ("keep", ["imag"]),
        ("keep", [3]),
        ("frames", (5, 2)),
        ("frames", (-1, None)),
        ("reader", "ffmpeg"),
        ("fps", 0),
        ("duration", -1),
    ],
)
def test_the_arguments_of_a_run(name, value):
    with fs.Pipeline(device="reference") as pipeline, pytest.raises((ValueError, TypeError), match=name):
        list(pipeline.run(**{"source": [IMAGE], name: value}))
