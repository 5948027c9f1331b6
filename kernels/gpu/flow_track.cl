// Follows points from one frame to the next; flow.h has the method. A work-group takes a point. Each item keeps the
// gradients of a third of one of the window's columns, and the group adds up the items' sums in local memory.
#include "common.h"
#include "flow_levels.h"

#define ITEMS 64
#define POINTS_PER_GROUP 1
#define ROWS 7  // of an item

typedef struct {
    int gx[ROWS], gy[ROWS];
    int2 offset;  // from the window's centre to this item's first pixel
    __local int *of_items, *of_eights;
} Window;

// Each of eight values, summed over the work-group. Every item must call this together.
INLINE int8 sum_over_group(const Window *window, int8 values)
{
    const int item = get_local_id(0);
    ((__local int8 *)window->of_items)[item] = values;
    barrier(CLK_LOCAL_MEM_FENCE);
    int sum = 0;
    UNROLL for (int i = 0; i < 8; i++)
        sum += window->of_items[i * ITEMS + item];
    window->of_eights[item] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    int8 total = 0;
    UNROLL for (int i = 0; i < ITEMS / 8; i++)
        total += ((__local const int8 *)window->of_eights)[i];
    return total;
}

// Keeps the window's Scharr gradients, which are 0 outside the picture.
// Returns the sums of gx * gx, gx * gy, gy * gy, gx * pixel and gy * pixel.
INLINE int8 take_window(Window *window, Level level, int2 centre)
{
    const int2 top = centre + window->offset;
    const int left = clamped(top.x - 1, level.width), right = clamped(top.x + 1, level.width);
    const int x = clamped(top.x, level.width);
    int pixels[ROWS + 2], differences[ROWS + 2], smoothed[ROWS + 2];
    UNROLL for (int i = 0; i < ROWS + 2; i++) {
        __global const uchar *row = row_of(level, top.y + i - 1);
        pixels[i] = row[x];
        differences[i] = row[right] - row[left];
        smoothed[i] = 3 * (row[left] + row[right]) + 10 * pixels[i];
    }
    int8 sums = 0;
    UNROLL for (int i = 0; i < ROWS; i++) {
        // The last item has no part of the window.
        const bool counts = window->offset.y <= RADIUS && x == top.x && top.y + i >= 0 && top.y + i < level.height;
        const int gx = counts ? (3 * (differences[i] + differences[i + 2]) + 10 * differences[i + 1]) / 2 : 0;
        const int gy = counts ? (smoothed[i + 2] - smoothed[i]) / 2 : 0;
        window->gx[i] = gx;
        window->gy[i] = gy;
        sums += (int8)(gx * gx, gx * gy, gy * gy, gx * pixels[i + 1], gy * pixels[i + 1], 0, 0, 0);
    }
    return sum_over_group(window, sums);
}

// The sums of gx * pixel with the window's centre on `pixel`, to its right, below it, and at both. Then those of gy.
INLINE int8 correlate(const Window *window, Level level, int2 pixel)
{
    const int2 top = pixel + window->offset;
    const int left = clamped(top.x, level.width), right = clamped(top.x + 1, level.width);
    int2 pairs[ROWS + 1];
    UNROLL for (int i = 0; i < ROWS + 1; i++) {
        __global const uchar *row = row_of(level, top.y + i);
        pairs[i] = (int2)(row[left], row[right]);
    }
    int8 sums = 0;
    UNROLL for (int i = 0; i < ROWS; i++) {
        const int4 square = (int4)(pairs[i], pairs[i + 1]);
        sums += (int8)(window->gx[i] * square, window->gy[i] * square);
    }
    return sum_over_group(window, sums);
}

// The sums of gx * gx, gx * gy and gy * gy, and of gx and gy times the change that a growth, and then a turn, about the
// centre would make to the pixel. The gradients are divided by 8, so that the sums fit.
INLINE int8 moments(const Window *window)
{
    int8 sums = 0;
    UNROLL for (int i = 0; i < ROWS; i++) {
        const int x = window->offset.x, y = window->offset.y + i;
        const int gx = window->gx[i] / 8, gy = window->gy[i] / 8;
        const int grown = gx * x + gy * y, turned = gy * x - gx * y;
        sums += (int8)(gx * gx, gx * gy, gy * gy, gx * grown, gy * grown, gx * turned, gy * turned, 0);
    }
    return sum_over_group(window, sums);
}

#include "flow.h"

__kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1)))
void track_points(WITH_BEFORE(uchar, pyramid), __global const int4 *levels, int level_count,
                  WITH_BEFORE(int2, points), int count, int tolerance, PER_FRAME(int, tracks))
{
    SELECT_WITH_BEFORE(pyramid);
    SELECT_WITH_BEFORE(points);
    SELECT_FRAME(tracks);
    __local int8 of_items[ITEMS], of_eights[ITEMS / 8];
    const int item = get_local_id(0), index = get_group_id(0);
    Window window;
    window.offset = (int2)(item % SIDE, item / SIDE * ROWS) - RADIUS;
    window.of_items = (__local int *)of_items;
    window.of_eights = (__local int *)of_eights;

    const int2 start = read_point(points_before, index);
    int4 drift;
    const int3 end = follow_and_check(&window, pyramid_before, pyramid, levels, level_count, start, tolerance, &drift);
    if (item == 0)
        write_track(tracks, index, start, end, drift);
}
