// Chooses the corners to follow, in both styles. A work-group takes a cell of the grid, which is cut into 8 x 8 parts.
// Each part puts up its strongest corner, so that the chosen ones do not huddle, and the strongest of those are taken.
#include "common.h"
#include "fast_ring.h"
#include "flow_levels.h"

#define PARTS 8
#define OFFSET_BITS 11  // of a place in a part, which is at most MAX_SIDE / PARTS wide
#define LAST_OFFSET ((1 << OFFSET_BITS) - 1)

// Along one axis: the first pixel of a cell. This undoes cell_of.
INLINE int start_of(int cell, int length, int cells)
{
    return (cell * length + cells - 1) / cells;
}

// Orders corners by their strength, and equal ones by their place in the part: the earlier is the greater.
INLINE int key_of(int strength, int2 offset)
{
    return strength << 2 * OFFSET_BITS | (LAST_OFFSET - offset.y) << OFFSET_BITS | (LAST_OFFSET - offset.x);
}

INLINE int2 offset_in(int key)
{
    return LAST_OFFSET - ((int2)(key, key >> OFFSET_BITS) & LAST_OFFSET);
}

// Gives `per_cell` points for each cell, strongest first, as read_point in flow.h takes them. Spare ones are 0.
// A corner whose window would reach over the picture's edge is passed over.
__kernel void choose_corners(PER_FRAME(const uchar, marks), int marks_pitch, int width, int height, int grid_columns,
                             int grid_rows, int per_cell, int one_pixel, PER_FRAME(int2, points))
{
    SELECT_FRAME(marks);
    SELECT_FRAME(points);
    __local int best[PARTS * PARTS];
    const int item = get_local_id(0), items = get_local_size(0), cell = get_group_id(0);
    const int across = PARTS * grid_columns, down = PARTS * grid_rows;
    const int2 first_part = PARTS * (int2)(cell % grid_columns, cell / grid_columns);
    const int left = MAX(start_of(first_part.x, width, across), RADIUS);
    const int top = MAX(start_of(first_part.y, height, down), RADIUS);
    const int right = MIN(start_of(first_part.x + PARTS, width, across), width - RADIUS);
    const int bottom = MIN(start_of(first_part.y + PARTS, height, down), height - RADIUS);

    for (int part = item; part < PARTS * PARTS; part += items)
        best[part] = 0;
    for (int rank = item; rank < per_cell; rank += items)
        points[cell * per_cell + rank] = 0;
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);

    // Most marks are 0, so they are read eight at a time. Up to eight items share a row.
    const int sharing = MIN(items, 8);
    for (int y = top + item / sharing; y < bottom; y += items / sharing) {
        __global const ulong *words = (__global const ulong *)(marks + y * marks_pitch);
        const int row = cell_of(y, height, down), below_start = y - start_of(row, height, down);
        for (int word = left / 8 + item % sharing; 8 * word < right; word += sharing) {
            int x = 8 * word;
            for (ulong eight = words[word]; eight; eight >>= 8, x++) {
                if ((eight & 255) && x >= left && x < right) {
                    const int column = cell_of(x, width, across);
                    const int key = key_of(eight & 255, (int2)(x - start_of(column, width, across), below_start));
                    atomic_max(&best[row % PARTS * PARTS + column % PARTS], key);
                }
            }
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    for (int part = item; part < PARTS * PARTS; part += items) {
        const int key = best[part];
        if (!key)
            continue;
        int rank = 0;
        for (int other = 0; other < PARTS * PARTS; other++)
            rank += best[other] + (other < part) > key;
        if (rank < per_cell) {
            const int2 start = (int2)(start_of(first_part.x + part % PARTS, width, across),
                                      start_of(first_part.y + part / PARTS, height, down));
            points[cell * per_cell + rank] = (start + offset_in(key) + 1) * one_pixel;
        }
    }
}
