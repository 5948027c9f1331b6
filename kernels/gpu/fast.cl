// FAST-9 corners in two steps. mark_corners writes each corner's strength into a plane that is 0 elsewhere, and
// counts them by row. list_corners uses the counts to put every corner at its place in raster order.
#include "common.h"
#include "fast_ring.h"
#include "group.h"

// Suppression needs the strengths 1 beyond the tile, and those need the pixels 3 beyond that.
#define SCORED_WIDTH (TILE_WIDTH + 2)
#define SCORED_HEIGHT (TILE_HEIGHT + 2)
#define LOADED_WIDTH (TILE_WIDTH + 8)
#define LOADED_HEIGHT (TILE_HEIGHT + 8)

INLINE bool may_be_corner(__local const uchar *centre, int threshold)
{
    const int north = centre[-3 * LOADED_WIDTH], south = centre[3 * LOADED_WIDTH], west = centre[-3], east = centre[3];
    return min(max(north, south), max(west, east)) > *centre + threshold ||
           max(min(north, south), min(west, east)) < *centre - threshold;
}

// The highest threshold at which the pixel is still a corner. An arc of 9 is three arcs of 3.
INLINE int strength_of(__local const uchar *centre)
{
    int ring[16], darkest_of_3[16], brightest_of_3[16];
    UNROLL for (int i = 0; i < 16; i++)
        ring[i] = centre[ring_offset(i, LOADED_WIDTH)];
    UNROLL for (int i = 0; i < 16; i++) {
        darkest_of_3[i] = min(min(ring[i], ring[(i + 1) & 15]), ring[(i + 2) & 15]);
        brightest_of_3[i] = max(max(ring[i], ring[(i + 1) & 15]), ring[(i + 2) & 15]);
    }
    int bright_arc = 0, dark_arc = 255;
    UNROLL for (int i = 0; i < 16; i++) {
        const int j = (i + 3) & 15, k = (i + 6) & 15;
        bright_arc = max(bright_arc, min(min(darkest_of_3[i], darkest_of_3[j]), darkest_of_3[k]));
        dark_arc = min(dark_arc, max(max(brightest_of_3[i], brightest_of_3[j]), brightest_of_3[k]));
    }
    return max(bright_arc - *centre, *centre - dark_arc) - 1;
}

INLINE bool beats_neighbours(__local const uchar *own, int later_wins_tie)
{
    __local const uchar *above = own - SCORED_WIDTH, *below = own + SCORED_WIDTH;
    const int earlier = max(max(above[-1], above[0]), max(above[1], own[-1]));
    const int later = max(max(own[1], below[-1]), max(below[0], below[1]));
    return *own + later_wins_tie > earlier && *own > later;
}

// A work-group for each tile. `row_counts` starts at zero.
GROUP_KERNEL void mark_corners(BATCH_VIEW(uchar), int threshold, int nonmax, int later_wins_tie,
                               PER_FRAME(uchar, marks), int marks_pitch, PER_FRAME(int, row_counts))
{
    SELECT_FRAME(image);
    SELECT_FRAME(marks);
    SELECT_FRAME(row_counts);
    __local uchar tile[LOADED_HEIGHT * LOADED_WIDTH], strengths[SCORED_HEIGHT * SCORED_WIDTH];
    __local ushort candidates[SCORED_HEIGHT * SCORED_WIDTH];
    __local int candidate_count, tile_row_counts[TILE_HEIGHT];
    const int item = get_local_id(0);
    const int left = get_group_id(0) * TILE_WIDTH, top = get_group_id(1) * TILE_HEIGHT;

    for (int i = item; i < LOADED_WIDTH * LOADED_HEIGHT; i += GROUP_SIZE) {
        const int x = left + i % LOADED_WIDTH - 4, y = top + i / LOADED_WIDTH - 4;
        tile[i] = image[origin + clamp(y, 0, height - 1) * pitch + clamp(x, 0, width - 1)];
    }
    if (item < TILE_HEIGHT)
        tile_row_counts[item] = 0;
    if (item == 0)
        candidate_count = 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    // Few pixels pass the quick test. Gathering them keeps all the items busy during the full one.
    for (int i = item; i < SCORED_WIDTH * SCORED_HEIGHT; i += GROUP_SIZE) {
        const int column = i % SCORED_WIDTH, row = i / SCORED_WIDTH;
        const int x = left + column - 1, y = top + row - 1;
        strengths[i] = 0;
        if (x >= 3 && x < width - 3 && y >= 3 && y < height - 3 &&
            may_be_corner(&tile[(row + 3) * LOADED_WIDTH + column + 3], threshold))
            candidates[atomic_inc(&candidate_count)] = i;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    for (int c = item; c < candidate_count; c += GROUP_SIZE) {
        const int i = candidates[c];
        const int strength = strength_of(&tile[(i / SCORED_WIDTH + 3) * LOADED_WIDTH + i % SCORED_WIDTH + 3]);
        strengths[i] = strength >= threshold ? strength : 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    for (int i = item; i < TILE_WIDTH * TILE_HEIGHT; i += GROUP_SIZE) {
        const int column = i % TILE_WIDTH, row = i / TILE_WIDTH;
        __local const uchar *own = &strengths[(row + 1) * SCORED_WIDTH + column + 1];
        const bool is_corner = *own && (!nonmax || beats_neighbours(own, later_wins_tie));
        if (top + row < height)
            marks[(top + row) * marks_pitch + left + column] = is_corner ? *own : 0;
        if (is_corner)
            atomic_inc(&tile_row_counts[row]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    if (item < TILE_HEIGHT && tile_row_counts[item])
        atomic_add(&row_counts[top + item], tile_row_counts[item]);
}

// A work-group for each row. `found` is the count, the coverage grid's cells, which start at zero, then the list.
GROUP_KERNEL void list_corners(PER_FRAME(const uchar, marks), int marks_pitch, PER_FRAME(const int, row_counts),
                               int left, int top, int width, int height, int grid_columns, int grid_rows, int capacity,
                               PER_FRAME(int, found))
{
    SELECT_FRAME(marks);
    SELECT_FRAME(row_counts);
    SELECT_FRAME(found);
    __local int sums[GROUP_SIZE], in_cell[GROUP_SIZE];  // the grid has at most GROUP_SIZE columns
    __global int *cells = found + 1, *list = cells + grid_columns * grid_rows;
    __global const uchar *row = marks + get_group_id(0) * marks_pitch;
    const int item = get_local_id(0), y = get_group_id(0);

    in_cell[item] = 0;
    int above = 0;
    for (int i = item; i < y; i += GROUP_SIZE)
        above += row_counts[i];
    above = group_sum(above, sums);

    // Each item takes a run of the row, so that the order of the items is raster order.
    const int run = (width + GROUP_SIZE - 1) / GROUP_SIZE, first = item * run, last = min(first + run, width);
    int count = 0, in_row;
    for (int x = first; x < last; x++)
        count += row[x] != 0;
    int place = above + sum_before(count, &in_row, sums);

    for (int x = first; count && x < last; x++) {
        if (!row[x])
            continue;
        atomic_inc(&in_cell[cell_of(x, width, grid_columns)]);
        if (place < capacity)
            vstore3((int3)(left + x, top + y, row[x]), place, list);
        place++;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    if (in_cell[item])
        atomic_add(&cells[cell_of(y, height, grid_rows) * grid_columns + item], in_cell[item]);
    if (item == 0 && y == height - 1)
        found[0] = above + in_row;
}
