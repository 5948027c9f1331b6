"""The largest frame that framescope accepts."""

from framescope.errors import SourceError

# Twice the width of 8K. CPU kernels size their row buffers by it, and it keeps a pixel's index within 28 bits.
MAX_SIDE = 16_384
MAX_PIXELS = MAX_SIDE * MAX_SIDE


def check_frame_size(width: int, height: int, name: str) -> None:
    """Refuse an empty or oversized frame; `name` says in the message where it came from."""
    if width < 1 or height < 1:
        raise SourceError(f"{name} is empty ({width}×{height})")
    if max(width, height) > MAX_SIDE:
        raise SourceError(f"{name} is {width}×{height}; the largest frame size is {MAX_SIDE}×{MAX_SIDE}")
