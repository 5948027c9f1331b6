// The sums of 8×8 blocks, from which the host takes the largest change between two frames.
// Built with PIXEL as uchar or ushort.
#include "common.h"

#define BLOCK 8

// One item for each block, in raster order.
GROUP_KERNEL void sum_blocks(BATCH_VIEW(PIXEL), PER_FRAME(int, sums))
{
    SELECT_FRAME(image);
    SELECT_FRAME(sums);
    const int columns = (width + BLOCK - 1) / BLOCK, block = get_global_id(0);
    const int x = block % columns * BLOCK, y = block / columns * BLOCK;
    if (y >= height)
        return;

    __global const PIXEL *first = image + origin + y * pitch + x;
    const int rows = MIN(height - y, BLOCK);
    int8 sum = 0;
    for (int row = 0; row < rows; row++) {
        __global const PIXEL *p = first + row * pitch;
        sum += (int8)(p[0], p[1], p[2], p[3], p[4], p[5], p[6], p[7]);
    }
    // A block on the right edge has read past it, into the next row or the buffer's slack.
    sum &= (int8)(0, 1, 2, 3, 4, 5, 6, 7) < width - x;
    const int4 folded = sum.lo + sum.hi;
    sums[block] = folded.x + folded.y + folded.z + folded.w;
}
