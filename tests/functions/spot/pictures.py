from benchmarks.accuracy.drawn_beams import DrawnBeam, exposed
from framescope.functions.base import HostFrame
from framescope.functions.spot import Spot, SpotSettings


def picture(x, y, amplitude, sigma=2.5, shape=(80, 100), **exposure):
    return exposed(amplitude * DrawnBeam(x, y, (sigma, sigma)).light(shape), **exposure)


def find(image, bits=16, **values):
    return Spot.reference(SpotSettings.parse(values), HostFrame(image, bits), None)
