"""Min/max location."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def extremes(image: NDArray[Any]) -> tuple[float, float]:
    """The lowest and highest value. NaN is skipped unless there is nothing else, and either zero is +0."""
    numbers = image[~np.isnan(image)]
    if not numbers.size:
        return np.nan, np.nan
    return numbers.min().item() + 0, numbers.max().item() + 0  # −0.0 + 0 is +0.0


def locations(image: NDArray[Any], value: float) -> NDArray[np.int32]:
    """Every x, y that holds the value, in raster order."""
    return np.argwhere(image == value)[:, ::-1].astype(np.int32, order="C")
