// Follows points from one frame to the next; flow.h has the method. An item takes a few points in turn, and a row of
// the window is one or two vectors. Their spare lanes have gradients of 0.
#include "common.h"
#include "flow_levels.h"
#include "shorts.h"

#define ITEMS 1
#define POINTS_PER_GROUP 8
#define VECTORS ((SIDE + SHORT_LANES - 1) / SHORT_LANES)  // in a row of the window

typedef struct {
    shorts_t gx[VECTORS][SIDE], gy[VECTORS][SIDE];
} Window;

// A row's pixels, and Scharr's two filters along it.
typedef struct {
    shorts_t pixels, differences, smoothed;
} FilteredRow;

INLINE FilteredRow filter_row(__global const uchar *row)
{
    const shorts_t left = LOAD_AS_SHORTS(row - 1), middle = LOAD_AS_SHORTS(row), right = LOAD_AS_SHORTS(row + 1);
    const FilteredRow filtered = {middle, right - left, (left + right) * (short)3 + middle * (short)10};
    return filtered;
}

// Keeps the window's Scharr gradients, which are 0 outside the picture.
// Returns the sums of gx * gx, gx * gy, gy * gy, gx * pixel and gy * pixel.
INLINE int8 take_window(Window *window, Level level, int2 centre)
{
    sums_t sums[8];
    UNROLL for (int i = 0; i < 8; i++)
        sums[i] = 0;
    for (int vector = 0; vector < VECTORS; vector++) {
        const int left = centre.x - RADIUS + vector * SHORT_LANES, top = centre.y - RADIUS;
        const shorts_t x = LANE_NUMBERS + (short)left;
        const shorts_t columns = (x >= (short)0) & (x < (short)MIN(centre.x + RADIUS + 1, level.width));
        FilteredRow above = filter_row(row_of(level, top - 1) + left), row = filter_row(row_of(level, top) + left);
        for (int i = 0; i < SIDE; i++) {
            const FilteredRow below = filter_row(row_of(level, top + i + 1) + left);
            const shorts_t counts = top + i >= 0 && top + i < level.height ? columns : (shorts_t)0;
            const shorts_t scharr_x = (above.differences + below.differences) * (short)3 + row.differences * (short)10;
            const shorts_t gx = counts & scharr_x / (short)2;
            const shorts_t gy = counts & (below.smoothed - above.smoothed) / (short)2;
            window->gx[vector][i] = gx;
            window->gy[vector][i] = gy;
            sums[0] += multiply_pairs(gx, gx);
            sums[1] += multiply_pairs(gx, gy);
            sums[2] += multiply_pairs(gy, gy);
            sums[3] += multiply_pairs(gx, row.pixels);
            sums[4] += multiply_pairs(gy, row.pixels);
            above = row;
            row = below;
        }
    }
    return totals_of(sums);
}

// The sums of gx * pixel with the window's centre on `pixel`, to its right, below it, and at both. Then those of gy.
INLINE int8 correlate(const Window *window, Level level, int2 pixel)
{
    sums_t sums[8];
    UNROLL for (int i = 0; i < 8; i++)
        sums[i] = 0;
    for (int vector = 0; vector < VECTORS; vector++) {
        const int left = pixel.x - RADIUS + vector * SHORT_LANES, top = pixel.y - RADIUS;
        shorts_t square[4];
        square[2] = LOAD_AS_SHORTS(row_of(level, top) + left);
        square[3] = LOAD_AS_SHORTS(row_of(level, top) + left + 1);
        for (int i = 0; i < SIDE; i++) {
            __global const uchar *below = row_of(level, top + i + 1) + left;
            square[0] = square[2];
            square[1] = square[3];
            square[2] = LOAD_AS_SHORTS(below);
            square[3] = LOAD_AS_SHORTS(below + 1);
            UNROLL for (int corner = 0; corner < 4; corner++) {
                sums[corner] += multiply_pairs(window->gx[vector][i], square[corner]);
                sums[4 + corner] += multiply_pairs(window->gy[vector][i], square[corner]);
            }
        }
    }
    return totals_of(sums);
}

// The sums of gx * gx, gx * gy and gy * gy, and of gx and gy times the change that a growth, and then a turn, about the
// centre would make to the pixel. The gradients are divided by 8, so that the sums fit.
INLINE int8 moments(const Window *window)
{
    sums_t sums[8];
    UNROLL for (int i = 0; i < 8; i++)
        sums[i] = 0;
    for (int vector = 0; vector < VECTORS; vector++) {
        const shorts_t x = LANE_NUMBERS + (short)(vector * SHORT_LANES - RADIUS);
        for (int i = 0; i < SIDE; i++) {
            const short y = i - RADIUS;
            const shorts_t gx = window->gx[vector][i] / (short)8, gy = window->gy[vector][i] / (short)8;
            const shorts_t grown = gx * x + gy * y, turned = gy * x - gx * y;
            sums[0] += multiply_pairs(gx, gx);
            sums[1] += multiply_pairs(gx, gy);
            sums[2] += multiply_pairs(gy, gy);
            sums[3] += multiply_pairs(gx, grown);
            sums[4] += multiply_pairs(gy, grown);
            sums[5] += multiply_pairs(gx, turned);
            sums[6] += multiply_pairs(gy, turned);
        }
    }
    return totals_of(sums);
}

#include "flow.h"

SINGLE_KERNEL void track_points(WITH_BEFORE(uchar, pyramid), __global const int4 *levels, int level_count,
                                WITH_BEFORE(int2, points), int count, int tolerance, PER_FRAME(int, tracks))
{
    SELECT_WITH_BEFORE(pyramid);
    SELECT_WITH_BEFORE(points);
    SELECT_FRAME(tracks);
    Window window;
    const int2 share = share_of_group(count);
    for (int index = share.x; index < share.y; index++) {
        const int2 start = read_point(points_before, index);
        int4 drift;
        const int3 end =
            follow_and_check(&window, pyramid_before, pyramid, levels, level_count, start, tolerance, &drift);
        write_track(tracks, index, start, end, drift);
    }
}
