"""The algorithms behind a frame's digest. A recording's manifest names the one that it used."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from framescope.errors import RecordingError
from framescope.reference.digest import digest

XXH3 = "xxh3-64"  # that of format 1, whose manifest names none
SPLITMIX = "splitmix64-sum"
PIPELINE_DIGEST = SPLITMIX  # the one behind `Result.digest`, and so the one that new recordings name

_ALGORITHMS: dict[str, Callable[[NDArray[Any]], int]] = {
    XXH3: lambda image: xxh3_64_intdigest(image.data),
    SPLITMIX: digest,
}


def digest_of(image: NDArray[Any], algorithm: str) -> int:
    """The digest of an analysed grey image, computed on the host."""
    if algorithm not in _ALGORITHMS:
        raise RecordingError(f"the recording's frames have the unknown digest {algorithm!r:.80}; upgrade framescope")
    return _ALGORITHMS[algorithm](np.ascontiguousarray(image))
