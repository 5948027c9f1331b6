"""The times that ImageJ, OME, Zeiss LSM, MetaMorph and Micro-Manager state in a TIFF file."""

import contextlib
from typing import Any
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray
from tifffile import TiffFile

from framescope.capture.stacks.stack import LONGEST_SPAN, SECONDS_IN, SHORTEST_INTERVAL, StackFile
from framescope.capture.stacks.tiff_series import TiffSeries


def stated_times(
    source: StackFile, tiff: TiffFile, series: TiffSeries, moments: int
) -> tuple[NDArray[np.float64] | None, float | None]:
    """The seconds from the first moment to each, and the interval that was set. Either may be unknown."""
    stamps: Any = []
    interval = None
    try:
        if lsm := tiff.lsm_metadata:
            if "T" in series.axes:
                stamps, interval = lsm.get("TimeStamps", []), source.seconds(float(lsm["TimeIntervall"]), "s")
        elif tiff.is_stk:
            created = tiff.pages.first.tags.valueof("UIC2tag")  # a day, and the milliseconds since its midnight
            if created is not None:
                milliseconds = created["DateCreated"].astype(np.int64) * 86_400_000 + created["TimeCreated"]
                stamps = (milliseconds - milliseconds[0]) / 1000
        elif tiff.ome_metadata and "T" in series.axes:
            stamps, interval = _ome_times(source, tiff.ome_metadata, series)
        if interval is None and (imagej := tiff.imagej_metadata):
            unit = str(imagej.get("tunit", "sec")).replace("\\u00B5", "µ")
            interval = source.seconds(imagej.get("finterval"), unit)
        if interval is None and tiff.is_micromanager and "T" in series.axes:
            interval = source.seconds((tiff.micromanager_metadata or {}).get("Summary", {}).get("Interval_ms"), "ms")
    except (ValueError, LookupError, TypeError, ElementTree.ParseError) as error:
        source.warn(f"states times that cannot be understood ({error}), so they are not used", "times")
        return None, None
    return source.rising_times(stamps[:moments]) if len(stamps) >= moments else None, interval


def playing_rate(tiff: TiffFile) -> float | None:
    """ImageJ's speed of animation. It is the camera's only if the user has set it so."""
    with contextlib.suppress(ValueError, OverflowError):
        rate = float((tiff.imagej_metadata or {}).get("fps", 0))
        if 1 / LONGEST_SPAN <= rate <= 1 / SHORTEST_INTERVAL:
            return rate
    return None


def _ome_times(source: StackFile, xml: str, series: TiffSeries) -> tuple[list[float], float | None]:
    images = ElementTree.fromstring(xml).findall("{*}Image/{*}Pixels")
    if series.image >= len(images):
        return [], None
    pixels = images[series.image]
    channel = (source.settings.channel or 0) if "C" in series.axes else 0
    stamps = {
        int(plane.get("TheT", 0)): float(plane.attrib["DeltaT"]) * SECONDS_IN[plane.get("DeltaTUnit", "s")]
        for plane in pixels.iterfind("{*}Plane[@DeltaT]")
        if int(plane.get("TheZ", 0)) == 0 and int(plane.get("TheC", 0)) == channel
    }
    interval = source.seconds(float(pixels.get("TimeIncrement", 0)), pixels.get("TimeIncrementUnit", "s"))
    return [stamps[moment] for moment in sorted(stamps)], interval
