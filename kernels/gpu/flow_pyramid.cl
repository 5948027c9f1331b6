// Builds the pyramid for flow. A work-group makes a tile of a level, and an item a short column of that tile.
#include "common.h"
#include "flow_levels.h"

#define COLUMN_HEIGHT (TILE_WIDTH * TILE_HEIGHT / GROUP_SIZE)

INLINE int2 top_of_column(void)
{
    const int item = get_local_id(0);
    return (int2)((int)get_group_id(0) * TILE_WIDTH + item % TILE_WIDTH,
                  (int)get_group_id(1) * TILE_HEIGHT + item / TILE_WIDTH * COLUMN_HEIGHT);
}

// The finest level is a copy, since the frame is gone by the time that the next one needs it.
GROUP_KERNEL void copy_level(BATCH_VIEW(uchar), PER_FRAME(uchar, pyramid), __global const int4 *levels)
{
    SELECT_FRAME(image);
    SELECT_FRAME(pyramid);
    const int4 target = levels[0];
    const int2 top = top_of_column();
    if (top.x >= width)
        return;
    uchar column[COLUMN_HEIGHT];
    UNROLL for (int i = 0; i < COLUMN_HEIGHT; i++)
        column[i] = image[origin + clamped(top.y + i, height) * pitch + top.x];
    UNROLL for (int i = 0; i < COLUMN_HEIGHT; i++)
        if (top.y + i < height)
            pyramid[target.x + (top.y + i) * target.y + top.x] = column[i];
}

// Makes the level `index` from the one before it.
GROUP_KERNEL void halve_level(PER_FRAME(uchar, pyramid), __global const int4 *levels, int index)
{
    SELECT_FRAME(pyramid);
    const Level source = level_of(pyramid, levels[index - 1]);
    const int4 target = levels[index];
    const int2 top = top_of_column();
    if (top.x >= target.z)
        return;
    int x[5], smoothed[2 * COLUMN_HEIGHT + 3];
    UNROLL for (int i = 0; i < 5; i++)
        x[i] = clamped(2 * top.x + i - 2, source.width);
    UNROLL for (int i = 0; i < 2 * COLUMN_HEIGHT + 3; i++) {
        __global const uchar *row = row_of(source, 2 * top.y + i - 2);
        smoothed[i] = BINOMIAL(row[x[0]], row[x[1]], row[x[2]], row[x[3]], row[x[4]]);
    }
    UNROLL for (int i = 0; i < COLUMN_HEIGHT; i++) {
        const int *rows = smoothed + 2 * i;
        const int sum = BINOMIAL(rows[0], rows[1], rows[2], rows[3], rows[4]);
        if (top.y + i < target.w)
            pyramid[target.x + (top.y + i) * target.y + top.x] = (sum + 128) >> 8;
    }
}
