"""HOG models, in OpenCV's YAML and XML."""

import functools
import json

from framescope import HogModel, hog
from framescope.functions.hog.checks import random_model
from framescope.functions.hog.geometry import HogGeometry
from tests.fuzz.mutate import mutate_bytes
from tests.images import picture


@functools.cache
def model_samples(folder):
    model = random_model(HogGeometry((8, 8), (4, 4), (4, 4), (4, 2), 2, True, False, 0.2, 1.0))
    for name in ("sample.yml", "sample.xml"):
        model.save(folder / name)
    return [(folder / name).read_bytes() for name in ("sample.yml", "sample.xml")]


def fuzz_model(random, folder):
    data = random.choice(model_samples(folder))
    if random.random() < 0.05:
        data = data.decode().encode("utf-16")
    (folder / "model").write_bytes(mutate_bytes(random, data))
    model = HogModel.load(folder / "model")
    model.save(copy := folder / random.choice(["copy.yml", "copy.xml"]))
    assert HogModel.load(copy) == model
    found = hog(picture(10, 9), model, threshold=-1e30, merge="none", scale_step=1, device="reference")
    json.dumps(found.detections.tolist(), allow_nan=False)
