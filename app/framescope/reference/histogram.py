"""The histogram."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def counts(image: NDArray[Any], bins: int, offset: int, span: int) -> NDArray[np.int64]:
    """Count the values from `offset` to just below `offset + span`."""
    values = image.astype(np.int64).ravel() - offset
    values = values[(values >= 0) & (values < span)]
    return np.bincount(values * bins // span, minlength=bins)
