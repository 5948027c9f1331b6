// Finds the brightest spot and cuts a patch out around it, exactly as reference/spot.py does.
// Built with PIXEL as uchar or ushort.
//
//     search_segments   the highest 3×3 median, and the sum of the medians, of each piece of each row
//     locate            the first highest median, then the middle and the radius of the spot around it
//     cut_patch         PATCH × PATCH cells around that middle, with hot and dead pixels mended
#include "common.h"

#define SEGMENT 256
#define HALF_PATCH 20
#define PATCH (2 * HALF_PATCH + 1)
#define RADII_IN_HALF_PATCH 4
#define MAX_CELL 128

// The output: these five numbers, then the patch's three planes.
enum { PLACE_X, PLACE_Y, PLACE_RADIUS, PLACE_CELL, PLACE_TOP, PLANES };

// Macros, so that they serve scalars and vectors alike.
#define WITHIN(v, low, high) MIN(MAX(v, low), high)
#define ORDER(type, a, b) { const type lesser = MIN(a, b); b = MAX(a, b); a = lesser; }
#define ORDER3(type, a, b, c) ORDER(type, a, b) ORDER(type, b, c) ORDER(type, a, b)

// Sorting the rows of a 3×3 square, then its columns, then its rising diagonal leaves the median in the middle.
#define MEDIAN_TO_MIDDLE(type, v) \
    ORDER3(type, v[0], v[1], v[2]) ORDER3(type, v[3], v[4], v[5]) ORDER3(type, v[6], v[7], v[8]) \
    ORDER3(type, v[0], v[3], v[6]) ORDER3(type, v[1], v[4], v[7]) ORDER3(type, v[2], v[5], v[8]) \
    ORDER3(type, v[2], v[4], v[6])

typedef JOIN(PIXEL, 16) Pixels;

typedef struct {
    __global const PIXEL *pixels;
    int pitch, width, height;
} Region;

// The border is replicated.
INLINE void neighbourhood(const Region *region, int x, int y, int *nine)
{
    for (int i = 0; i < 9; i++) {
        const int column = WITHIN(x + i % 3 - 1, 0, region->width - 1);
        const int row = WITHIN(y + i / 3 - 1, 0, region->height - 1);
        nine[i] = region->pixels[row * region->pitch + column];
    }
}

INLINE int median_at(const Region *region, int x, int y)
{
    int nine[9];
    neighbourhood(region, x, y, nine);
    MEDIAN_TO_MIDDLE(int, nine)
    return nine[4];
}

// One item for each segment, in raster order. It writes the highest median and the sum of the medians.
GROUP_KERNEL void search_segments(BATCH_VIEW(PIXEL), PER_FRAME(int2, segments))
{
    SELECT_FRAME(image);
    SELECT_FRAME(segments);
    const Region region = {image + origin, pitch, width, height};
    const int per_row = (width + SEGMENT - 1) / SEGMENT, segment = get_global_id(0);
    const int y = segment / per_row, first = segment % per_row * SEGMENT, end = MIN(first + SEGMENT, width);
    if (y >= height)
        return;

    __global const PIXEL *above = region.pixels + MAX(y - 1, 0) * pitch;
    __global const PIXEL *here = region.pixels + y * pitch;
    __global const PIXEL *below = region.pixels + MIN(y + 1, height - 1) * pitch;
    Pixels tops = 0;
    int16 sums = 0;
    int top = 0, sum = 0;
    for (int x = first; x < end;) {
        if (x > 0 && x + 16 <= end && x + 16 < width) {  // sixteen at once, away from the left and right borders
            Pixels nine[9] = {
                vload16(0, above + x - 1), vload16(0, above + x), vload16(0, above + x + 1),
                vload16(0, here + x - 1),  vload16(0, here + x),  vload16(0, here + x + 1),
                vload16(0, below + x - 1), vload16(0, below + x), vload16(0, below + x + 1),
            };
            MEDIAN_TO_MIDDLE(Pixels, nine)
            tops = MAX(tops, nine[4]);
            sums += convert_int16(nine[4]);
            x += 16;
        } else {
            const int median = median_at(&region, x, y);
            top = MAX(top, median);
            sum += median;
            x++;
        }
    }
    PIXEL lane_tops[16];
    int lane_sums[16];
    vstore16(tops, 0, lane_tops);
    vstore16(sums, 0, lane_sums);
    for (int lane = 0; lane < 16; lane++) {
        top = MAX(top, lane_tops[lane]);
        sum += lane_sums[lane];
    }
    segments[segment] = (int2)(top, sum);
}

// Moves (x, y) to the middle of the run of medians above `level` that passes through it. Returns the run's length.
static int centre_on_run(const Region *region, int *x, int *y, int along_x, int level)
{
    int *moving = along_x ? x : y;
    const int length = along_x ? region->width : region->height;
    int first = *moving, last = *moving;
    while (first > 0 && median_at(region, along_x ? first - 1 : *x, along_x ? *y : first - 1) > level)
        first--;
    while (last + 1 < length && median_at(region, along_x ? last + 1 : *x, along_x ? *y : last + 1) > level)
        last++;
    *moving = (first + last) / 2;
    return last - first + 1;
}

// One work-group reduces the segments; its first item does the little that is left.
GROUP_KERNEL void locate(BATCH_VIEW(PIXEL), PER_FRAME(const int2, segments), PER_FRAME(int, found))
{
    SELECT_FRAME(image);
    SELECT_FRAME(segments);
    SELECT_FRAME(found);
    __local ulong keys[GROUP_SIZE], totals[GROUP_SIZE];
    const int item = get_local_id(0), per_row = (width + SEGMENT - 1) / SEGMENT;

    ulong key = 0, total = 0;
    for (int segment = item; segment < per_row * height; segment += GROUP_SIZE) {
        // The complement makes the earliest of equal segments the greatest.
        const ulong candidate = (ulong)segments[segment].x << 32 | ~(uint)segment;
        key = MAX(key, candidate);
        total += segments[segment].y;
    }
    keys[item] = key;
    totals[item] = total;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item != 0)
        return;
    for (int other = 1; other < GROUP_SIZE; other++) {
        key = MAX(key, keys[other]);
        total += totals[other];
    }

    const Region region = {image + origin, pitch, width, height};
    const int top = key >> 32, segment = ~(uint)key;
    int x = segment % per_row * SEGMENT, y = segment / per_row;
    while (x + 1 < width && median_at(&region, x, y) != top)
        x++;

    const int level = (top + (int)(total / (width * height))) / 2;
    centre_on_run(&region, &x, &y, false, level);
    const int across = centre_on_run(&region, &x, &y, true, level);
    const int down = centre_on_run(&region, &x, &y, false, level);
    const int radius = MAX(across, down) / 2 + 1;
    found[PLACE_X] = x;
    found[PLACE_Y] = y;
    found[PLACE_RADIUS] = radius;
    found[PLACE_CELL] = MIN((RADII_IN_HALF_PATCH * radius + HALF_PATCH - 1) / HALF_PATCH, MAX_CELL);
    found[PLACE_TOP] = top;
}

// One item for each cell. It writes the cell's sum, its highest pixel and how many are saturated.
GROUP_KERNEL void cut_patch(BATCH_VIEW(PIXEL), int full_scale, PER_FRAME(int, found))
{
    SELECT_FRAME(image);
    SELECT_FRAME(found);
    const int index = get_global_id(0);
    if (index >= PATCH * PATCH)
        return;
    const Region region = {image + origin, pitch, width, height};
    const int cell = found[PLACE_CELL];
    const int left = found[PLACE_X] - cell / 2 + cell * (index % PATCH - HALF_PATCH);
    const int top = found[PLACE_Y] - cell / 2 + cell * (index / PATCH - HALF_PATCH);

    int sum = 0, highest = 0, saturated = 0;
    for (int y = MAX(top, 0); y < MIN(top + cell, height); y++) {
        for (int x = MAX(left, 0); x < MIN(left + cell, width); x++) {
            int v[9];
            neighbourhood(&region, x, y, v);
            const int raw = v[4];
            const int surface = MAX(2 * (v[1] + v[3] + v[5] + v[7]) - (v[0] + v[2] + v[6] + v[8]), 0) / 4;
            UNROLL
            for (int pass = 8; pass > 0; pass--) {
                UNROLL
                for (int i = 0; i < 8; i++)
                    if (i < pass)
                        ORDER(int, v[i], v[i + 1])
            }
            const int low = v[2], high = v[6], slack = 3 * (high - low);
            const int ceiling = MAX(MIN(2 * high - low, full_scale - 1), low);
            const int mended = WITHIN(surface, low, ceiling);
            const int sound = raw > high + slack || raw < low - slack ? mended : raw;
            sum += sound >= full_scale && high < full_scale ? mended : sound;
            highest = MAX(highest, sound);
            saturated += sound >= full_scale;
        }
    }
    found[PLANES + index] = sum;
    found[PLANES + PATCH * PATCH + index] = highest;
    found[PLANES + 2 * PATCH * PATCH + index] = saturated;
}
