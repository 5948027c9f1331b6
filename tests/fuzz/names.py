"""The names in a folder of images: counters, decimals, clocks, and series side by side."""

import datetime
import os
import shutil

from tests.fuzz.sources import read

COUNTERS = ["{n}", "{n:06}", "frame-{n:04}", "z_{n}", "scan.1.{n}", "t{n}_c0", "{n}ms", "{n}_{n}", "2024-01-31_n{n:03}"]
DECIMALS = ["{x}", "t{x:.3f}s", "z={x:+.2f}", "t{x:.2e}"]
CLOCKS = ["{t:%Y%m%d_%H%M%S}", "{t:%Y-%m-%dT%H-%M-%S.%f}", "{t:%d.%m.%Y %H.%M.%S}", "{t:%Y-%m-%d at %I.%M.%S %p}"]
CLOCKS += ["cam2_{unix}", "{unix}000", "{unix}.25", "{t:%y%m%d_%H%M%S}", "{n}_{t:%H.%M.%S}"]
PIECES = [*"-+._, p09esßİ٣²µ", "--", "am", "pm", "ms", "ns", "e-05", "e+99", "9" * 40, "0" * 30, "2024", "60", "c1"]


def rising_names(random):
    """Names as a camera or a script would write them, in their true order."""
    template = random.choice(COUNTERS + DECIMALS + CLOCKS)
    number, step = random.choice([0, 1, 8, 57, 98, 995]), random.choice([1, 1, 1, 2, 10, 60, 100, 1800])
    start = datetime.datetime(2024, random.randint(1, 12), random.randint(13, 28), 11, 59, tzinfo=datetime.UTC)
    if template.startswith("z") and random.random() < 0.5:
        number = -number
    names = []
    for _ in range(random.randint(3, 7)):
        moment = start + datetime.timedelta(seconds=number)
        names.append(template.format(n=number, x=number / 4, t=moment, unix=int(moment.timestamp())))
        number += step * random.choice([1, 1, 1, 1, 2])
    return list(dict.fromkeys(names))


def changed_names(random, names):
    """Makes one change to all names or to some, or adds a second series."""
    place, length, piece = random.randrange(len(names[0]) + 1), random.randrange(3), random.choice(PIECES)
    share = random.choice([1, 1, 0.5])
    changed = [name[:place] + piece + name[place + length :] if random.random() < share else name for name in names]
    return random.choice([changed, changed, changed + names, names + rising_names(random)])


def fuzz_names(random, folder):
    names, changes = rising_names(random), random.choice([0, 1, 1, 2, 3])
    for _ in range(changes):
        names = changed_names(random, names)
    files = [f"{name}.pgm" for name in dict.fromkeys(names) if len(os.fsencode(name)) < 200 and name[:1] not in "."]
    images = folder / "images"
    shutil.rmtree(images, ignore_errors=True)
    images.mkdir()
    for name in files:
        (images / name).write_bytes(b"P5 1 1 255 \0")
        os.utime(images / name, (0, 0))

    got = read(images / random.choice(["", "", "*.pgm"]))
    assert len(set(got.files)) == len(got.files), f"an image of {files} is read twice"
    if not got.warnings:
        assert sorted(got.files) == sorted(files), f"an image of {files} is left out in silence"
        assert changes or got.files == files, f"{files} are read as {got.files}"
