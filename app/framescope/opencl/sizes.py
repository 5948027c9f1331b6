"""The sizes that the host and the kernels agree on. Every program is built with them defined."""

from framescope.base.limits import MAX_SIDE

GROUP_SIZE = 256  # GPU style: the items of a work-group
TILE_WIDTH, TILE_HEIGHT = 64, 32  # GPU style: the pixels of a work-group launched by Plan.tiles
STRIP_ROWS = 32  # CPU style: the rows of an item launched by Plan.tiles or Plan.rows

# Kernels may read, and must ignore, up to this many bytes before and after an image, so vector loads need no edge case.
SLACK = 256

DEFINES = {
    "GROUP_SIZE": GROUP_SIZE,
    "TILE_WIDTH": TILE_WIDTH,
    "TILE_HEIGHT": TILE_HEIGHT,
    "STRIP_ROWS": STRIP_ROWS,
    "SLACK": SLACK,
    "MAX_SIDE": MAX_SIDE,
}


def divide_up(value: int, divisor: int) -> int:
    return -(-value // divisor)


def round_up(value: int, multiple: int) -> int:
    return divide_up(value, multiple) * multiple
