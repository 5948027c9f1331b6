// Finds the brightest spot and sums up the pixels around it, exactly as reference/spot.py does.
// Built with PIXEL as uchar or ushort.
//
//     search_tiles   the highest 3×3 median of each tile, and a copy of the region without hot and dead pixels
//     locate         the tile with the spot, then the spot's middle and radius, and the grids to lay over it
//     cut_patch      PATCH × PATCH small cells around that middle, for the centre of a compact spot
//     sum_moments    GRIDS ever coarser grids of as many cells, for the size of a beam
#include "common.h"
#include "cpu/vectors.h"

#define TILE 16  // the width of a vector
#define HALF_PATCH 20
#define PATCH (2 * HALF_PATCH + 1)
#define CELLS (PATCH * PATCH)
#define RADII_IN_HALF_PATCH 4
#define RADII_IN_HALF_GRID 7
#define MAX_CELL 128
#define GRIDS 3
#define LEAST_FAULT 4
#define TILT_UNIT 256

// The output `found`: these numbers, then each grid's left, top and cell, then the patch's planes.
enum { PLACE_X, PLACE_Y, PLACE_RADIUS, PLACE_CELL, PLACE_TOP, PLACE_FULL_SCALE, LAYOUTS, PLANES = LAYOUTS + 3 * GRIDS };
// The planes of each grid in the output `moments`.
enum { SUM, SUM_X, SUM_Y, SUM_XX, SUM_XY, SUM_YY, SUM_SQUARES, MOMENTS };

// Macros, so that they serve scalars and vectors alike.
#define WITHIN(v, low, high) MIN(MAX(v, low), high)
#define ORDER(type, a, b) { const type lesser = MIN(a, b); b = MAX(a, b); a = lesser; }
#define ORDER3(type, a, b, c) ORDER(type, a, b) ORDER(type, b, c) ORDER(type, a, b)

// Once the rows of a 3×3 square are sorted, and then its columns, each rank can lie in only a few places.
#define SORT_SQUARE(type, v) \
    ORDER3(type, v[0], v[1], v[2]) ORDER3(type, v[3], v[4], v[5]) ORDER3(type, v[6], v[7], v[8]) \
    ORDER3(type, v[0], v[3], v[6]) ORDER3(type, v[1], v[4], v[7]) ORDER3(type, v[2], v[5], v[8])
#define THIRD_LOWEST(v) MIN(MAX(v[1], v[3]), MIN(v[2], v[6]))
#define THIRD_HIGHEST(v) MAX(MIN(v[5], v[7]), MAX(v[2], v[6]))
#define MEDIAN(v) WITHIN(v[4], MIN(v[2], v[6]), MAX(v[2], v[6]))

// The outermost pixels are left out, since cameras write stamps there and a median cannot outvote them.
#define MARGIN(length) ((length) > 2 ? 1 : 0)

typedef JOIN(PIXEL, 16) Pixels;
#define TO_PIXELS(value) CONVERT(JOIN(PIXEL, 16), value)
#define LOAD_PIXELS(pointer) LOAD(__global, PIXEL, 16, pointer)
#define LANES (int16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15)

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
    SORT_SQUARE(int, nine)
    return MEDIAN(nine);
}

// Sixteen pixels of a row, between their left and their right neighbours. The border is replicated.
INLINE void load_three(__global const PIXEL *first, Pixels at_left, Pixels at_right, Pixels *three)
{
    three[1] = LOAD_PIXELS(first);
    three[0] = at_left != (Pixels)0 ? three[1] : LOAD_PIXELS(first - 1);
    three[2] = at_right != (Pixels)0 ? three[1] : LOAD_PIXELS(first + 1);
}

// One item for each tile. It writes the highest median, that pixel's index in the region, the sum of the medians
// and their mean. The rows of `mended` are a whole number of tiles long.
GROUP_KERNEL void search_tiles(BATCH_VIEW(PIXEL), PER_FRAME(int4, tiles), PER_FRAME(Pixels, mended))
{
    SELECT_FRAME(image);
    SELECT_FRAME(tiles);
    SELECT_FRAME(mended);
    const int across = (width + TILE - 1) / TILE, tile = get_global_id(0);
    const int left = tile % across * TILE, top = tile / across * TILE, bottom = MIN(top + TILE, height);
    if (top >= height)
        return;

    __global const PIXEL *pixels = image + origin + left;
    const int16 columns = left + LANES;
    const Pixels at_left = TO_PIXELS(columns == 0), at_right = TO_PIXELS(columns == width - 1);
    int16 keys = -1, sums = 0;  // a key is a median, and below it the rows that are left, so that the first one wins
    for (int y = top; y < bottom; y++) {
        Pixels nine[9];
        load_three(pixels + MAX(y - 1, 0) * pitch, at_left, at_right, nine);
        load_three(pixels + y * pitch, at_left, at_right, nine + 3);
        load_three(pixels + MIN(y + 1, height - 1) * pitch, at_left, at_right, nine + 6);
        const int16 raw = CONVERT(int16, nine[4]);
        SORT_SQUARE(Pixels, nine)
        const int16 median = CONVERT(int16, MEDIAN(nine));
        const int16 low = CONVERT(int16, THIRD_LOWEST(nine)), high = CONVERT(int16, THIRD_HIGHEST(nine));
        const int16 slack = 3 * (high - low) + LEAST_FAULT;
        mended[y * across + left / TILE] = TO_PIXELS(((raw > high + slack) | (raw < low - slack)) ? median : raw);
        sums += median;
        if (y >= MARGIN(height) && y < height - MARGIN(height))
            keys = MAX(keys, median * TILE + (top + TILE - 1 - y));
    }

    int lane_keys[TILE], lane_sums[TILE];
    STORE(__private, int, 16, lane_keys, keys);
    STORE(__private, int, 16, lane_sums, sums);
    const int lanes = MIN(TILE, width - left);
    int key = -1, best_x = 0, sum = 0;
    for (int lane = 0; lane < lanes; lane++) {
        const int x = left + lane;
        sum += lane_sums[lane];
        if (lane_keys[lane] > key && x >= MARGIN(width) && x < width - MARGIN(width)) {
            key = lane_keys[lane];
            best_x = x;
        }
    }
    const int mean = sum / (lanes * (bottom - top)), best_y = top + TILE - 1 - key % TILE;
    tiles[tile] = key < 0 ? (int4)(-1, 0, sum, mean) : (int4)(key / TILE, best_y * width + best_x, sum, mean);
}

// How far a plane with this slope lies above its middle.
INLINE int tilt_at(const Region *region, long2 slope, int x, int y)
{
    const long rise = slope.x * (2 * x - (region->width - 1)) + slope.y * (2 * y - (region->height - 1));
    return rise / (TILT_UNIT * TILE);
}

INLINE int levelled_at(const Region *region, long2 slope, int x, int y)
{
    return median_at(region, x, y) - tilt_at(region, slope, x, y);
}

// Moves (x, y) to the middle of the run of medians above `level` that passes through it. Returns the run's length.
static int centre_on_run(const Region *region, long2 slope, int *x, int *y, int along_x, int level)
{
    int *moving = along_x ? x : y;
    const int length = along_x ? region->width : region->height;
    int first = *moving, last = *moving;
    while (first > 0 && levelled_at(region, slope, along_x ? first - 1 : *x, along_x ? *y : first - 1) > level)
        first--;
    while (last + 1 < length && levelled_at(region, slope, along_x ? last + 1 : *x, along_x ? *y : last + 1) > level)
        last++;
    *moving = (first + last) / 2;
    return last - first + 1;
}

// The least-squares slope along an axis of `count` tiles, in counts for TILT_UNIT half tiles.
INLINE long slope_of(long moment, int count, int others)
{
    return count > 1 ? moment * 3 * TILT_UNIT / ((long)others * count * (count * count - 1)) : 0;
}

// The greatest key has the greatest value, and of equal values the lowest index.
INLINE long key_of(int value, int index)
{
    return value * (1L << 32) + (INT_MAX - index);
}

INLINE int index_of(long key)
{
    return INT_MAX - (int)(key & INT_MAX);
}

// The first pixel of a grid along one axis: centred on the spot, but moved to stay within the region.
INLINE int grid_start(int centre, int cell, int length)
{
    const int last = MAX(length - MARGIN(length) - PATCH * cell, MARGIN(length));
    return WITHIN(centre - PATCH * cell / 2, MARGIN(length), last);
}

// Measures the spot around its highest median at (x, y), and writes the numbers at the start of `found`.
static void describe_place(const Region *region, int x, int y, int mean, long2 slope, int bits, __global int *found)
{
    // Left-aligned data leaves its low bits clear, and so does its highest value.
    int nine[9], used_bits = 1 << (bits - 8);
    neighbourhood(region, x, y, nine);
    for (int i = 0; i < 9; i++)
        used_bits |= nine[i];
    const int top = median_at(region, x, y), level = MAX(levelled_at(region, slope, x, y) + mean, 0) / 2;
    // The first maximum of a saturated spot is on its rim, so move to the middle of each run through it in turn.
    centre_on_run(region, slope, &x, &y, false, level);
    const int across = centre_on_run(region, slope, &x, &y, true, level);
    const int down = centre_on_run(region, slope, &x, &y, false, level);
    const int radius = MAX(across, down) / 2 + 1;
    found[PLACE_X] = x;
    found[PLACE_Y] = y;
    found[PLACE_RADIUS] = radius;
    found[PLACE_CELL] = MIN((RADII_IN_HALF_PATCH * radius + HALF_PATCH - 1) / HALF_PATCH, MAX_CELL);
    found[PLACE_TOP] = top;
    found[PLACE_FULL_SCALE] = (1 << bits) - (used_bits & -used_bits);

    const int coarse = (MAX(region->width, region->height) + PATCH - 1) / PATCH;
    const int fine = MIN((RADII_IN_HALF_GRID * radius + HALF_PATCH - 1) / HALF_PATCH, coarse);
    int between = fine;
    while (between * between < fine * coarse)
        between++;
    const int cells[GRIDS] = {fine, between, coarse};
    for (int grid = 0; grid < GRIDS; grid++) {
        __global int *layout = found + LAYOUTS + 3 * grid;
        layout[0] = grid_start(x, cells[grid], region->width);
        layout[1] = grid_start(y, cells[grid], region->height);
        layout[2] = grid > 0 && cells[grid] == cells[grid - 1] ? 0 : cells[grid];  // a repeated grid stays empty
    }
}

// One work-group fits a plane to the tiles and picks one; its first item does the little that is left.
GROUP_KERNEL void locate(BATCH_VIEW(PIXEL), int bits, PER_FRAME(const int4, tiles), PER_FRAME(int, found))
{
    SELECT_FRAME(image);
    SELECT_FRAME(tiles);
    SELECT_FRAME(found);
    __local long totals[GROUP_SIZE], moments_x[GROUP_SIZE], moments_y[GROUP_SIZE];
    __local long brightest_keys[GROUP_SIZE], tallest_keys[GROUP_SIZE], shared_slope[2];
    const int item = get_local_id(0), across = (width + TILE - 1) / TILE, down = (height + TILE - 1) / TILE;

    long total = 0, moment_x = 0, moment_y = 0;
    for (int tile = item; tile < across * down; tile += GROUP_SIZE) {
        total += tiles[tile].z;
        moment_x += tiles[tile].w * (2 * (tile % across) - (across - 1));
        moment_y += tiles[tile].w * (2 * (tile / across) - (down - 1));
    }
    totals[item] = total;
    moments_x[item] = moment_x;
    moments_y[item] = moment_y;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item == 0) {
        for (int other = 1; other < GROUP_SIZE; other++) {
            total += totals[other];
            moment_x += moments_x[other];
            moment_y += moments_y[other];
        }
        shared_slope[0] = slope_of(moment_x, across, down);
        shared_slope[1] = slope_of(moment_y, down, across);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    const Region region = {image + origin, pitch, width, height};
    const long2 slope = (long2)(shared_slope[0], shared_slope[1]);
    long brightest = LONG_MIN, tallest = LONG_MIN;  // the highest median, and the one highest above the plane
    for (int tile = item; tile < across * down; tile += GROUP_SIZE) {
        const int4 entry = tiles[tile];
        const int tilt = tilt_at(&region, slope, entry.y % width, entry.y / width);
        if (entry.x >= 0) {
            brightest = MAX(brightest, key_of(entry.x, entry.y));
            tallest = MAX(tallest, key_of(entry.x - tilt, entry.y));
        }
    }
    brightest_keys[item] = brightest;
    tallest_keys[item] = tallest;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item != 0)
        return;
    for (int other = 1; other < GROUP_SIZE; other++) {
        brightest = MAX(brightest, brightest_keys[other]);
        tallest = MAX(tallest, tallest_keys[other]);
    }

    // The brightest is the spot, unless it is only the top of a slope.
    const int mean = total / (width * height), first = index_of(brightest), second = index_of(tallest);
    const int first_height = levelled_at(&region, slope, first % width, first / width) - mean;
    const int second_height = levelled_at(&region, slope, second % width, second / width) - mean;
    const int is_outdone = second_height > 2 * first_height;
    const int index = is_outdone ? second : first, spot_height = is_outdone ? second_height : first_height;
    // A gentle slope does not reach half the spot's height, and may be no more than the spot's own light.
    const int in_corner = MAX(abs(tilt_at(&region, slope, 0, 0)), abs(tilt_at(&region, slope, width - 1, 0)));
    const long2 steep_slope = 2 * in_corner > spot_height ? slope : (long2)0;
    describe_place(&region, index % width, index / width, mean, steep_slope, bits, found);
}

// One item for each cell. It writes the cell's sum, its highest pixel, how many are saturated, and how many were
// as high as the spot before they were mended.
GROUP_KERNEL void cut_patch(BATCH_VIEW(PIXEL), PER_FRAME(int, found))
{
    SELECT_FRAME(image);
    SELECT_FRAME(found);
    const int index = get_global_id(0);
    if (index >= CELLS)
        return;
    const Region region = {image + origin, pitch, width, height};
    const int cell = found[PLACE_CELL], full_scale = found[PLACE_FULL_SCALE], spot_top = found[PLACE_TOP];
    const int left = found[PLACE_X] - cell / 2 + cell * (index % PATCH - HALF_PATCH);
    const int top = found[PLACE_Y] - cell / 2 + cell * (index / PATCH - HALF_PATCH);

    int sum = 0, highest = 0, saturated = 0, reaching = 0;
    for (int y = MAX(top, 0); y < MIN(top + cell, height); y++) {
        for (int x = MAX(left, 0); x < MIN(left + cell, width); x++) {
            int v[9];
            neighbourhood(&region, x, y, v);
            const int raw = v[4];
            const int surface = MAX(2 * (v[1] + v[3] + v[5] + v[7]) - (v[0] + v[2] + v[6] + v[8]), 0) / 4;
            SORT_SQUARE(int, v)
            const int low = THIRD_LOWEST(v), high = THIRD_HIGHEST(v), slack = 3 * (high - low);
            const int ceiling = MAX(MIN(2 * high - low, full_scale - 1), low);
            const int mended = WITHIN(surface, low, ceiling);
            const int sound = raw > high + slack || raw < low - slack ? mended : raw;
            sum += sound >= full_scale && high < full_scale ? mended : sound;
            reaching += raw >= spot_top;
            if (x >= MARGIN(width) && x < width - MARGIN(width) && y >= MARGIN(height) && y < height - MARGIN(height)) {
                highest = MAX(highest, sound);
                saturated += sound >= full_scale;
            }
        }
    }
    found[PLANES + index] = sum;
    found[PLANES + CELLS + index] = highest;
    found[PLANES + 2 * CELLS + index] = saturated;
    found[PLANES + 3 * CELLS + index] = reaching;
}

INLINE long sum_of_lanes(long16 lanes)
{
    const long8 eight = lanes.lo + lanes.hi;
    const long4 four = eight.lo + eight.hi;
    return four.x + four.y + four.z + four.w;
}

// Adds the moments of up to sixteen columns, of which the first is column `first` of its cell.
INLINE void add_strip(__global const PIXEL *pixels, int pitch, int first, int columns, int rows, long *sums)
{
    // Going up from the bottom, sums of sums weigh row y by y + 1 and by (y + 1)(y + 2) / 2, without multiplying.
    long16 once = 0, twice = 0, thrice = 0, squares = 0;
    const uint16 inside = CONVERT(uint16, -(LANES < columns - first));
    for (int y = rows - 1; y >= 0; y--) {
        const uint16 values = CONVERT(uint16, LOAD_PIXELS(pixels + y * pitch + first)) * inside;
        once += CONVERT(long16, values);
        twice += once;
        thrice += twice;
        squares += CONVERT(long16, values * values);
    }
    const long16 x = CONVERT(long16, first + LANES), by_x = once * x, by_y = twice - once;
    sums[SUM] += sum_of_lanes(once);
    sums[SUM_X] += sum_of_lanes(by_x);
    sums[SUM_Y] += sum_of_lanes(by_y);
    sums[SUM_XX] += sum_of_lanes(by_x * x);
    sums[SUM_XY] += sum_of_lanes(by_y * x);
    sums[SUM_YY] += sum_of_lanes(2 * thrice - 3 * twice + once);
    sums[SUM_SQUARES] += sum_of_lanes(squares);
}

// One item for each cell of each grid. Its moments are taken about its first pixel.
GROUP_KERNEL void sum_moments(PER_FRAME(const PIXEL, mended), int width, int height, PER_FRAME(const int, found),
                              PER_FRAME(long, moments))
{
    SELECT_FRAME(mended);
    SELECT_FRAME(found);
    SELECT_FRAME(moments);
    const int grid = get_global_id(0) / CELLS, index = get_global_id(0) % CELLS;
    if (grid >= GRIDS)
        return;
    __global const int *layout = found + LAYOUTS + 3 * grid;
    const int cell = layout[2], left = layout[0] + index % PATCH * cell, top = layout[1] + index / PATCH * cell;
    const int columns = MIN(cell, width - MARGIN(width) - left), rows = MIN(cell, height - MARGIN(height) - top);
    const int pitch = (width + TILE - 1) / TILE * TILE;

    long sums[MOMENTS] = {0};
    for (int first = 0; first < columns && rows > 0; first += TILE)
        add_strip(mended + top * pitch + left, pitch, first, columns, rows, sums);
    for (int plane = 0; plane < MOMENTS; plane++)
        moments[(grid * MOMENTS + plane) * CELLS + index] = sums[plane];
}
