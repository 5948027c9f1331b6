"""The spot preset beside laserbeamsize, on drawn beams, on noise, and on folders of real beams.

A folder holds grey PNG files with raw counts. It may hold a `peer.csv` with the columns `file` and
`diameters_trusted`, which is 1 where laserbeamsize is not misled by ghosts or the background.
"""

import csv
import io
import math
import warnings

import av
import cv2
import laserbeamsize
import numpy as np

import framescope as fs
from benchmarks.accuracy.added_stamps import STAMPS, stamped
from benchmarks.accuracy.drawn_beams import DrawnBeam, exposed

SHAPE = (300, 400)
SEED = 31415  # the method was not tuned on this one
PICTURES = 20  # of each kind of beam


def main(folders):
    warnings.simplefilter("ignore", fs.FramescopeWarning)
    with fs.Pipeline(fs.Config.combine(preset="spot")) as pipeline:

        def spots(images):
            return [result.spot for result in pipeline.run(images)]

        for folder in folders:
            print_real(folder, spots)
            print_stamped(folder, spots)
        random = np.random.default_rng(SEED)
        print_drawn(spots, random)
        print_small(spots, random)
        print_noise(spots, random)


def peer(image, **options):
    """x, y, major, minor and angle in framescope's terms. NaN where laserbeamsize gives nothing."""
    x, y, major, minor, angle = np.array(laserbeamsize.beam_size(image, **options), float)
    return x, y, major, minor, -math.degrees(angle)


def print_real(folder, spots):
    trusted = set()
    if (folder / "peer.csv").exists():
        rows = csv.DictReader((folder / "peer.csv").read_text(encoding="utf-8-sig").splitlines())
        trusted = {row["file"] for row in rows if row["diameters_trusted"] == "1"}
    print(f"{folder.name}: x, y, major and minor; then those of laserbeamsize, and how far ours are from them")
    for path in sorted(folder.glob("*.png")):
        image = cv2.imread(str(path), cv2.IMREAD_ANYDEPTH)
        (spot,) = spots([image])
        image[0] = image[1]  # a camera's stamp there would mislead the peer
        theirs = np.array(peer(image, iso_noise=False)[:4])
        ours = np.array([spot.x, spot.y, spot.major, spot.minor], float)
        major, minor = ours[2:] / theirs[2:] - 1
        print(
            f"  {path.name:20}{columns(ours)} |{columns(theirs)} | {math.dist(ours[:2], theirs[:2]):5.1f} px "
            f"{major:+7.1%} {minor:+7.1%}{' trusted' if path.name in trusted else ''}"
        )


def print_stamped(folder, spots):
    print(f"{folder.name}, with a stamp added: how far the centre and the diameters move at most")
    changes = {name: [] for name in STAMPS}
    for path in sorted(folder.glob("*.png")):
        image = cv2.imread(str(path), cv2.IMREAD_ANYDEPTH)
        found = spots([image, *(stamped(name, image) for name in STAMPS)])
        plain, *others = np.array([(spot.x, spot.y, spot.major, spot.minor) for spot in found], float)
        for name, other in zip(STAMPS, others, strict=True):
            changes[name].append((math.dist(other[:2], plain[:2]), np.abs(other[2:] / plain[2:] - 1).max()))
    for name, each in changes.items():
        centre, diameter = np.max(each, axis=0)  # NaN if a beam is lost
        print(f"  {name:24}{centre:7.2f} px {diameter:7.1%}")


def columns(values):
    return "".join(f"{value:7.1f}" for value in values)


def print_drawn(spots, random):
    slope = 5 * np.arange(SHAPE[1])
    kinds = {
        "elliptical": {},
        "elliptical, 8 bits": {"height": 200, "background": 10, "noise": 2, "dtype": np.uint8},
        "elliptical, on a slope": {"background": 1000 + slope},
        "two to twelve lobes": {"sigmas": (3, 12), "ratios": (1, 1), "modes": [(1, 0), (2, 0), (2, 1), (3, 2)]},
        "saturated": {"height": 200_000, "sigmas": (5, 30)},
        "wider than the region": {"sigmas": (70, 100), "ratios": (1.2, 1.5)},
    }
    print(f"drawn beams, {PICTURES} of each: the worst centre, diameter and angle; then those of laserbeamsize")
    for name, options in kinds.items():
        beams, images = zip(*(draw(random, **options) for _ in range(PICTURES)), strict=True)
        ours = [(spot.x, spot.y, spot.major, spot.minor, spot.angle) for spot in spots(images)]
        print(f"  {name:24}{worst(beams, ours)} | {worst(beams, [peer(image) for image in images])}")


def draw(random, height=20_000, sigmas=(5, 35), ratios=(1.3, 5), modes=((0, 0),), **exposure):
    sigma, mode = random.uniform(*sigmas), modes[random.integers(len(modes))]
    x, y = np.array(SHAPE[::-1]) / 2 + random.uniform(-10, 10, 2)
    beam = DrawnBeam(x, y, (sigma, sigma / random.uniform(*ratios)), random.uniform(-90, 90), mode)
    return beam, exposed(height * beam.light(SHAPE), seed=random, **exposure)


def worst(beams, measured):
    truth = np.array([(beam.x, beam.y, *beam.diameters, beam.angle) for beam in beams])
    errors = np.array(measured, float) - truth
    answered = ~np.isnan(errors).any(axis=1)
    errors, truth = errors[answered], truth[answered]
    centre, diameter = np.hypot(errors[:, 0], errors[:, 1]), np.abs(errors[:, 2:4] / truth[:, 2:4])
    angle = np.abs((errors[:, 4] + 90) % 180 - 90)
    return (
        f"{answered.sum():3} measured {centre.max(initial=0):7.3f} px {diameter.max(initial=0):7.1%} "
        f"{angle.max(initial=0):6.2f}°"
    )


def print_small(spots, random):
    print("small spots with a hot pixel, 200 of each: the worst centre")
    for name, height in (("normal", 20_000), ("saturated", 400_000), ("faint", 200)):
        beams = [DrawnBeam(*random.uniform(40, 60, 2), (sigma, sigma)) for sigma in random.uniform(1.5, 5, 200)]
        images = [exposed(height * beam.light((100, 100)), seed=random) for beam in beams]
        for image in images:
            image[tuple(random.integers(30, 70, 2))] = 65535
        pairs = zip(spots(images), beams, strict=True)
        errors = [math.hypot(spot.x - beam.x, spot.y - beam.y) for spot, beam in pairs if spot.found]
        print(f"  {name:24}{len(errors)} found {max(errors):7.3f} px")


def print_noise(spots, random):
    def frames(count, background, noise, dtype=np.uint8):
        return [exposed(np.zeros(SHAPE), background, noise, random, dtype) for _ in range(count)]

    noises = (2, 4, 8, 16)
    kinds = {
        "plain": frames(100, 1000, 20, np.uint16),
        "clipped at zero": [image for level in (0, -10, -20, -30) for image in frames(25, level, 20, np.uint16)],
        "JPEG, quality 20 to 80": [jpeg(frames(1, 40, n)[0], quality) for n in noises for quality in range(20, 81, 2)],
        "H.264, CRF 23 to 35": [i for n in noises for crf in (23, 29, 35) for i in h264(frames(10, 40, n), crf)],
    }
    print("noise without a spot")
    for name, images in kinds.items():
        print(f"  {name:24}found in {sum(spot.found for spot in spots(images))} of {len(images)}")


def jpeg(image, quality):
    return cv2.imdecode(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1], cv2.IMREAD_GRAYSCALE)


def h264(images, crf):
    file = io.BytesIO()
    with av.open(file, "w", format="mp4") as container:
        stream = container.add_stream("libx264", 25, {"crf": str(crf), "threads": "1"})
        stream.codec_context.height, stream.codec_context.width = images[0].shape
        for image in images:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "gray")))
        container.mux(stream.encode())
    file.seek(0)
    with av.open(file) as container:
        return [frame.to_ndarray(format="gray") for frame in container.decode(video=0)]
