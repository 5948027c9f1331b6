// Min/max location in two steps: each row's extremes, then the locations in the rows that hold the image's.
// The rows' counts say where in the list each row starts, so the list is in raster order with no sorting.
#include "common.h"
#include "extremes.h"
#include "vectors.h"

typedef JOIN(PIXEL, 16) pixels_t;

// The extremes of `vectors` runs of 16 integer pixels: one pass for the values, one for their counts.
#if !PIXEL_IS_FLOAT
INLINE extremes_t extremes_of_vectors(__global const PIXEL *row, int vectors)
{
    pixels_t lows = row[0], highs = row[0];
    for (int i = 0; i < vectors; i++) {
        const pixels_t pixels = LOAD(__global, PIXEL, 16, row + 16 * i);
        lows = MIN(lows, pixels);
        highs = MAX(highs, pixels);
    }
    PIXEL low_lanes[16], high_lanes[16], low = row[0], high = row[0];
    STORE(__private, PIXEL, 16, low_lanes, lows);
    STORE(__private, PIXEL, 16, high_lanes, highs);
    UNROLL for (int lane = 0; lane < 16; lane++) {
        low = MIN(low, low_lanes[lane]);
        high = MAX(high, high_lanes[lane]);
    }

    // A true comparison is -1. A lane counts at most MAX_SIDE / 16 pixels.
    short16 low_counts = 0, high_counts = 0;
    for (int i = 0; i < vectors; i++) {
        const pixels_t pixels = LOAD(__global, PIXEL, 16, row + 16 * i);
        low_counts -= CONVERT(short16, pixels == (pixels_t)low);
        high_counts -= CONVERT(short16, pixels == (pixels_t)high);
    }
    const short16 eights = (short16)(low_counts.lo + low_counts.hi, high_counts.lo + high_counts.hi);
    const short8 fours = eights.even + eights.odd;
    const short4 twos = fours.even + fours.odd;
    return (int4)(low, high, twos.x + twos.y, twos.z + twos.w);
}
#endif

// An item for each strip of rows.
SINGLE_KERNEL void row_extremes(BATCH_VIEW(stored_t), PER_FRAME(extremes_t, per_row))
{
    SELECT_FRAME(image);
    SELECT_FRAME(per_row);
    const int2 strip = strip_of_rows(height);
    for (int y = strip.x; y < strip.y; y++) {
        __global const stored_t *row = image + origin + y * pitch;
#if PIXEL_IS_FLOAT
        const int done = 0;
        extremes_t extremes = NO_EXTREMES;
#else
        const int done = width / 16 * 16;
        extremes_t extremes = extremes_of_vectors(row, width / 16);
#endif
        for (int x = done; x < width; x++)
            extremes = with_pixel(extremes, row[x]);
        per_row[y] = extremes;
    }
}

// An item for each band of rows. Each works out the whole image's extremes for itself, which saves a launch.
SINGLE_KERNEL void list_extremes(BATCH_VIEW(stored_t), int left, int top, PER_FRAME(const extremes_t, per_row),
                                 int capacity, PER_FRAME(int, found))
{
    SELECT_FRAME(image);
    SELECT_FRAME(per_row);
    SELECT_FRAME(found);
    extremes_t whole = NO_EXTREMES;
    for (int y = 0; y < height; y++)
        whole = combine(whole, per_row[y]);
    if (get_global_id(0) == 0)
        vstore4(whole, 0, found);

    const int2 band = band_of_rows(height);
    int2 before = 0;
    for (int y = 0; y < band.y; y++) {
        const int2 after = before + share_of(per_row[y], whole);
        for (int is_maximum = 0; is_maximum < 2 && y >= band.x; is_maximum++) {
            const int wanted = is_maximum ? whole.y : whole.x;
            const int end = MIN(is_maximum ? after.y : after.x, capacity);
            for (int x = 0, place = is_maximum ? before.y : before.x; place < end; x++)
                if (key_of(image[origin + y * pitch + x]) == wanted)
                    store_location(found, is_maximum, place++, left + x, top + y);
        }
        before = after;
    }
}
