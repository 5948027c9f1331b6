"""Settings files and `--set`, and saving settings into a file that a user wrote."""

import functools
import json
import tomllib

import tomlkit

from framescope import Config
from framescope.config.files import preset_names, read_preset
from framescope.config.save import save
from framescope.errors import SettingsError
from tests.fuzz.mutate import mutate_bytes, mutate_text, mutate_tree

SETTINGS = """
source = {levels = "stored", bits = 12}
camera = {size = [640, 480], fps = 30, exposure = -5}
histogram = {bins = 16, offset = 8, range = 64}
minmax = {capacity = 4, enabled = false}
sobel = {axes = "x", border = "constant", border_value = 9}
fast = {threshold = 30, nonmax = true, ties = "openvx", grid = [4, 3]}
hog = {models = ["people"], window_stride = [8, 8], height = [60, 145], merge = "opencv"}
spot = {region = [1, 2, 30, 40]}
track = {max_gap = 2}
line = [{name = "gate", points = [[6, 0], [6, 57]], dead_band = 8}]
zone = [{name = "plaza", polygon = [[5, 2], [70, 2], [70, 40]]}]
rule = [{name = "few", measure = "fast.count", below = 0.5, relative = true, bounds = [1, 9], unless = ["lost"]},
        {name = "lost", measure = "spot.found", above = 0, fail = true}]
"""
# Other ways to write the same kind of thing.
LAYOUTS = """# A comment
minmax.capacity = 4
minmax.enabled = true
[FAST]  # in capitals
Threshold = 30
grid = [
  4,
  3,
]
["left"]
function = "measures"
# Above a rule
[[rule]]
name = "few"
measure = "fast.count"
below = 5
[source]
levels = 'stored'
[[rule]]
name = "dark"
measure = "left.mean"
below = 20
"""


@functools.cache
def settings_samples():
    return [tomllib.loads(SETTINGS)] * 4 + [read_preset(name) for name in preset_names()]


@functools.cache
def settings_texts():
    return [tomlkit.dumps(tables) for tables in settings_samples()]


def fuzz_settings(random, folder):
    path, assignments = folder / "settings.toml", []
    kind = random.randrange(4)
    if kind == 0:
        tables = mutate_tree(random, random.choice(settings_samples()))
        path.write_text(tomlkit.dumps(tables if isinstance(tables, dict) else {"fast": tables}), encoding="utf-8")
    elif kind == 1:
        path.write_text(SETTINGS, encoding="utf-8")
        line = random.choice(SETTINGS.strip().splitlines()).replace(" = {", ".", random.randrange(2))
        assignments = [mutate_text(random, line.split(", ")[0])]
    else:
        text = random.choice(settings_texts())
        path.write_bytes(mutate_bytes(random, text.encode(random.choice(["utf-8"] * 8 + ["utf-8-sig", "utf-16"]))))
    config = Config.combine(file=path, assignments=assignments)
    assert Config.from_dict(json.loads(json.dumps(config.to_dict(), allow_nan=False))) == config


def fuzz_saving(random, folder):
    """The file that is saved over may hold any TOML. Only a fault that it had before may keep it from loading."""
    lines = random.choice([SETTINGS, LAYOUTS, LAYOUTS, *settings_texts()]).splitlines()
    for _ in range(random.randrange(3)):
        lines.insert(random.randint(0, len(lines)), random.choice([*LAYOUTS.splitlines(), random.choice(lines)]))
        del lines[random.randrange(len(lines))]
    before = "\n".join(lines).encode()
    if random.random() < 0.3:
        before = mutate_bytes(random, before)
    path = folder / "saved.toml"
    path.write_bytes(before)
    config, was_valid = random.choice(configs()), loaded(path) is not None
    try:
        save(config, path, template=path)
    except SettingsError:
        assert path.read_bytes() == before, "a refused save changed the file"
        raise
    saved = loaded(path)
    assert saved == config or not (saved or was_valid), "the saved file gives other settings, or none"


def loaded(path):
    try:
        return Config.combine(file=path)
    except SettingsError:
        return None


@functools.cache
def configs():
    return [Config.from_dict(tables) for tables in (tomllib.loads(LAYOUTS), *settings_samples()[3:])]
