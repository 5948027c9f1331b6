"""What a release promises. Entries may be added here, but never changed or removed."""

import inspect
import operator
import subprocess
import sys

import pytest
import typer

import framescope as fs
from framescope.cli import build_app

CALLS = {
    "sobel7x7": "image axes='xy' border='replicate' border_value=0 * region=None device='auto'",
    "fast_corners": (
        "image threshold=20 nonmax=True ties='opencv' capacity=100000 * grid=(8, 6) region=None device='auto'"
    ),
    "min_max_location": "image capacity=64 * region=None device='auto'",
    "histogram": "image bins=256 offset=0 range=None * region=None device='auto'",
    "hog": "image models=('people',) * device='auto' settings",
    "hog_blocks": "image model * region=None device='auto'",
    "hog_detect": (
        "blocks model window_stride=None threshold=0.0 class_index=0 capacity=10000 append_to=None * device='auto'"
    ),
    "track_points": "before after points * levels=4 tolerance=1.0 device='auto'",
    "train": "images boxes * device='auto'",
    "HogModel.load": "source",
    "HogModel.save": "self path",
    "Config.from_dict": "tables",
    "Config.load": "path",
    "Config.to_dict": "self",
    "Pipeline": "config=None device='auto'",
    "Pipeline.run": (
        "self source keep=() * frames=None reader='auto' fps=None duration=None decoder_threads=None "
        "retime=None decoder='auto'"
    ),
    "Pipeline.update": "self config",
    "Pipeline.close": "self",
    "Run.table": "self name",
    "Run.stop": "self",
    "record": (
        "source folder config=None device='auto' * keep=None keep_frames=False around=None max_size=None video=False "
        "force=False read"
    ),
    "Recording.open": "folder",
    "Recording.table": "self name='frames'",
    "Recording.results": "self start=0 stop=None",
    "Recording.config": "self settings_id=None",
    "Recording.image": "self frame",
    "testing.assert_replays": "folder device='auto'",
}

SHARED = "-c --config --preset --only --set"
FLAGS = {
    "view": f"{SHARED} --device --frames --reader --fps --retime --decoder",
    "record": f"{SHARED} --device --frames --reader --fps -o --jsonl --video --keep-frames --duration --force "
    "--keep --around --max-size --retime --decoder",
    "replay": f"{SHARED} --device --frames --junit --source",
    "diff": "",
    "analyse": "-c --preset --set -o --force",
    "export": "--format --table -o --frames --best --every",
    "report": "-o",
    "batch": f"{SHARED} --device -o --workers --scheduler",
    "devices": "--json --check --device",
    "cameras": "--json --genicam",
    "bench": "--json --device --reader --size --seconds --chart --decode --flow --file",
    "train": "--boxes -o",
}

SETTINGS = {
    "source": "levels bits channel track pixel_size",
    "camera": "size fps exposure gain focus format",
    "stream": "ca_file timeout give_up_after",
    "histogram": "region bins offset range",
    "minmax": "region capacity",
    "sobel": "region axes border border_value",
    "fast": "region threshold nonmax ties capacity grid",
    "hog": (
        "region models threshold window_stride scale_step height capacity merge max_overlap min_distance "
        "group_threshold box padding"
    ),
    "measures": "region",
    "spot": "region min_snr",
    "flow": "region threshold grid per_cell levels tolerance min_tracked",
    "track": "start_score min_frames max_gap source",
}


def test_the_exported_names():
    errors = {"FramescopeError", "FramescopeWarning"}
    assert set(fs.__all__) == {name.split(".")[0] for name in CALLS} | errors | {"Result"}
    assert all(issubclass(getattr(fs, name), Exception) for name in errors)


@pytest.mark.parametrize("name", CALLS)
def test_the_arguments(name):
    words = []
    for parameter in inspect.signature(operator.attrgetter(name)(fs)).parameters.values():
        words += ["*"] if parameter.kind is parameter.KEYWORD_ONLY and "*" not in words else []
        words.append(parameter.name + ("" if parameter.default is parameter.empty else f"={parameter.default!r}"))
    assert " ".join(words) == CALLS[name]


@pytest.mark.parametrize("name", FLAGS)
def test_the_flags(name):
    command = typer.main.get_command(build_app()).commands[name]
    assert set(FLAGS[name].split()) <= {flag for parameter in command.params for flag in parameter.opts}


@pytest.mark.parametrize("table", SETTINGS)
def test_the_settings(table):
    config = fs.Config.from_dict({name: {} for name in SETTINGS})
    assert set(SETTINGS[table].split()) <= set(type(getattr(config, table)).model_fields)


def test_help_loads_nothing_slow():
    code = "import sys, framescope.cli as cli; cli.build_app(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numpy", "cv2", "pyopencl", "av", "pyarrow", "PyQt6", "dask"} & set(loaded)
