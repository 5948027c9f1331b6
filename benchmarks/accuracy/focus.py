"""How often the sharpest frame of a sweep is named, beside the variance of OpenCV's Laplacian.

A folder holds either one real sweep, as images named by their steps from focus (-1.png, 0.png, 1.png and so on), or
photographs, each of which is defocused by discs to make a sweep. Every sweep is also tried spoilt in several ways.
"""

import re
from collections import Counter

import cv2
import numpy as np

import framescope as fs

RADII = (8, 5, 3, 1.5, 0, 1.5, 3, 5, 8)  # pixels
SEED = 3141  # the method was not tuned on this one


def main(folders):
    with fs.Pipeline(fs.Config.combine(preset="focus")) as pipeline:
        for folder in folders:
            random, right, count = np.random.default_rng(SEED), Counter(), 0
            for sweep, best in sweeps(folder):
                count += 1
                for spoiling, frames in spoilt(sweep, random).items():
                    results = [result.measures for result in pipeline.run(frames)]
                    values = {
                        "focus": [result.focus for result in results],
                        "sharpness": [result.sharpness or 0 for result in results],
                        "Laplacian": [cv2.Laplacian(frame, cv2.CV_64F).var() for frame in frames],
                    }
                    for name, each in values.items():
                        right[spoiling, name] += int(np.argmax(each) == best)
            print(f"\n{folder}: right, of {count} sweeps")
            for spoiling in dict.fromkeys(spoiling for spoiling, _ in right):
                print(f"  {spoiling:32}" + "".join(f"{name} {right[spoiling, name]:<6}" for name in values))


def sweeps(folder):
    """Each sweep as floats from 0 to 255, with the place of its sharpest frame."""
    images = {path.stem: cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) for path in sorted(folder.iterdir())}
    images = {stem: image.astype(np.float32) for stem, image in images.items() if image is not None}
    if "0" in images and all(re.fullmatch(r"-?\d+", stem) for stem in images):
        steps = sorted(images, key=int)
        yield [images[step] for step in steps], steps.index("0")
    else:
        for image in images.values():
            yield [defocused(image, radius) for radius in RADII], RADII.index(0)


def defocused(image, radius):
    y, x = np.mgrid[-9:10, -9:10]
    disc = np.clip(radius + 0.5 - np.hypot(x, y), 0, 1)
    return cv2.filter2D(image, -1, disc / disc.sum())


def spoilt(sweep, random):
    def noisy(frame, sigma, dtype=np.uint8):
        return (frame + random.normal(0, sigma, frame.shape)).round().clip(0, np.iinfo(dtype).max).astype(dtype)

    plain = [noisy(frame, 1) for frame in sweep]
    shutter_closed = noisy(np.full_like(sweep[0], 4), 2)
    return {
        "noise of 1": plain,
        "exposure from 0.3 to 1": [noisy(frame * random.uniform(0.3, 1), 1) for frame in sweep],
        "noise from 1 to 10": [noisy(frame, random.uniform(1, 10)) for frame in sweep],
        "a frame with the shutter closed": [*plain, cv2.cvtColor(shutter_closed, cv2.COLOR_BayerBG2GRAY)],
        "faint detail in 16 bits": [noisy(30000 + frame / 2, 3, np.uint16) for frame in sweep],
    }
