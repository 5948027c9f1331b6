// Sobel 7x7. The filter is separable:
//
//     derivative  -1 -4 -5  0  5  4  1        gx: derivative along x, smoothing along y
//     smoothing    1  6 15 20 15  6  1        gy: the other way round
//
// A work-group loads a tile with a margin of 3 into local memory. An item filters 14 rows of one column along x,
// keeps them in registers, and filters those along y for 8 outputs.
#include "common.h"

#define ITEM_ROWS (TILE_WIDTH * TILE_HEIGHT / GROUP_SIZE)
#define LOADED_WIDTH (TILE_WIDTH + 6)
#define LOADED_HEIGHT (TILE_HEIGHT + 6)

#define DERIVATIVE(p) ((p)[6] - (p)[0] + 4 * ((p)[5] - (p)[1]) + 5 * ((p)[4] - (p)[2]))
#define SMOOTHING(p) ((p)[6] + (p)[0] + 6 * ((p)[5] + (p)[1]) + 15 * ((p)[4] + (p)[2]) + 20 * (p)[3])

// The planes are null unless someone asked for them. `energies` gets each tile's sum of gx^2 + gy^2.
GROUP_KERNEL void sobel(BATCH_VIEW(uchar), int want_x, int want_y, int border, int border_value,
                        PER_FRAME(int, gx_plane), PER_FRAME(int, gy_plane), PER_FRAME(ulong, energies))
{
    SELECT_FRAME(image);
    SELECT_FRAME(gx_plane);
    SELECT_FRAME(gy_plane);
    SELECT_FRAME(energies);
    __local uchar tile[LOADED_HEIGHT][LOADED_WIDTH];
    __local ulong sums[GROUP_SIZE];
    const int item = get_local_id(0);
    const int left = get_group_id(0) * TILE_WIDTH, top = get_group_id(1) * TILE_HEIGHT;

    for (int i = item; i < LOADED_WIDTH * LOADED_HEIGHT; i += GROUP_SIZE) {
        const int row = i / LOADED_WIDTH, column = i % LOADED_WIDTH;
        const int x = left + column - 3, y = top + row - 3;
        const int near_x = MIN(MAX(x, 0), width - 1), near_y = MIN(MAX(y, 0), height - 1);
        const bool is_constant = border == BORDER_CONSTANT && (x != near_x || y != near_y);
        tile[row][column] = is_constant ? border_value : image[origin + near_y * pitch + near_x];
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    const int column = item % TILE_WIDTH, first_row = item / TILE_WIDTH * ITEM_ROWS;
    int derived[ITEM_ROWS + 6], smoothed[ITEM_ROWS + 6];
    UNROLL for (int i = 0; i < ITEM_ROWS + 6; i++) {
        derived[i] = DERIVATIVE(&tile[first_row + i][column]);
        smoothed[i] = SMOOTHING(&tile[first_row + i][column]);
    }

    const int x = left + column, margin = border == BORDER_UNDEFINED ? 3 : 0;
    ulong energy = 0;
    UNROLL for (int i = 0; i < ITEM_ROWS; i++) {
        const int y = top + first_row + i;
        const bool has_value = x >= margin && x < width - margin && y >= margin && y < height - margin;
        const int gx = has_value && want_x ? SMOOTHING(derived + i) : 0;
        const int gy = has_value && want_y ? DERIVATIVE(smoothed + i) : 0;
        energy += (long)gx * gx + (long)gy * gy;
        if (gx_plane && x < width && y < height)
            gx_plane[y * width + x] = gx;
        if (gy_plane && x < width && y < height)
            gy_plane[y * width + x] = gy;
    }

    sums[item] = energy;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item < 16) {
        for (int i = item + 16; i < GROUP_SIZE; i += 16)
            energy += sums[i];
        sums[item] = energy;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item == 0) {
        for (int i = 1; i < 16; i++)
            energy += sums[i];
        energies[get_group_id(1) * get_num_groups(0) + get_group_id(0)] = energy;
    }
}
