// Builds the pyramid for flow. An item makes a strip of rows of a level, with their margins.
#include "common.h"
#include "flow_levels.h"
#include "vectors.h"

INLINE void fill_margins(__global uchar *row, int width)
{
    const bytes_t first = (bytes_t)row[0], last = (bytes_t)row[width - 1];
    UNROLL for (int x = 0; x < MARGIN; x += BYTE_LANES) {
        STORE_BYTES(__global, row - MARGIN + x, first);
        STORE_BYTES(__global, row + width + x, last);
    }
}

// The finest level is a copy, since the frame is gone by the time that the next one needs it.
SINGLE_KERNEL void copy_level(BATCH_VIEW(uchar), PER_FRAME(uchar, pyramid), __global const int4 *levels)
{
    SELECT_FRAME(image);
    SELECT_FRAME(pyramid);
    const int4 target = levels[0];
    const int2 strip = strip_of_rows(height);
    for (int y = strip.x; y < strip.y; y++) {
        __global uchar *row = pyramid + target.x + y * target.y;
        for (int x = 0; x < width; x += BYTE_LANES)
            STORE_BYTES(__global, row + x, LOAD_BYTES(__global, image + origin + y * pitch + x));
        fill_margins(row, width);
    }
}

// Smooths the row y with those above and below it, and parts its even columns from its odd ones.
// Entry i of the results belongs to the columns 2i - 2 and 2i - 1.
INLINE void smooth_down(Level source, int y, int count, ushort *even, ushort *odd)
{
    __global const ushort *rows[5];
    UNROLL for (int i = 0; i < 5; i++)
        rows[i] = (__global const ushort *)row_of(source, y + i - 2) - 1;
    for (int x = 0; x < count; x += 16) {
        ushort16 low[5], high[5];
        UNROLL for (int i = 0; i < 5; i++) {
            const ushort16 pairs = LOAD(__global, ushort, 16, rows[i] + x);
            low[i] = pairs & (ushort)255;
            high[i] = pairs >> 8;
        }
        STORE(__private, ushort, 16, even + x, BINOMIAL(low[0], low[1], low[2], low[3], low[4]));
        STORE(__private, ushort, 16, odd + x, BINOMIAL(high[0], high[1], high[2], high[3], high[4]));
    }
}

// Makes the level `index` from the one before it.
SINGLE_KERNEL void halve_level(PER_FRAME(uchar, pyramid), __global const int4 *levels, int index)
{
    SELECT_FRAME(pyramid);
    const Level source = level_of(pyramid, levels[index - 1]);
    const int4 target = levels[index];
    const int width = target.z;
    const int2 strip = strip_of_rows(target.w);
    ushort even[MAX_SIDE / 2 + 32], odd[MAX_SIDE / 2 + 32];
    for (int y = strip.x; y < strip.y; y++) {
        __global uchar *row = pyramid + target.x + y * target.y;
        smooth_down(source, 2 * y, width + 2, even, odd);
        for (int x = 0; x < width; x += 16) {
            const ushort16 middle = LOAD(__private, ushort, 16, even + x + 1);
            const ushort16 sum = BINOMIAL(LOAD(__private, ushort, 16, even + x), LOAD(__private, ushort, 16, odd + x),
                                          middle, LOAD(__private, ushort, 16, odd + x + 1),
                                          LOAD(__private, ushort, 16, even + x + 2));
            STORE(__global, uchar, 16, row + x, CONVERT(uchar16, (sum + (ushort)128) >> 8));
        }
        fill_margins(row, width);
    }
}
