// HOG blocks for any geometry, written as the definition reads. Both styles use it; LANES and BINS come from the host.
#include "common.h"
#include "hog.h"

#define PIXEL_TILE_COLUMNS 64  // of `gradients`
#define PIXEL_TILE_ROWS 32
#define TILE_COLUMNS 32        // of `blocks`
#define TILE_ROWS 2
#define TILE_ITEMS 64          // of both
#define GENERAL_KERNEL __kernel __attribute__((reqd_work_group_size(TILE_ITEMS, 1, 1)))

// For each pixel inside the atlas's margin: the gradient's magnitude, and its position among the bins from 0 to BINS.
// An item takes one column of the tile.
GENERAL_KERNEL void gradients(TILES, PER_FRAME(const uchar, atlas), __global const float *restrict tones, int is_signed,
                              PER_FRAME(float2, polar))
{
    SELECT_FRAME(atlas);
    SELECT_FRAME(polar);
    const tile_t tile = tiles[get_group_id(0)];
    const layer_t layer = layers[tile.layer];
    const int x = tile.x + get_local_id(0);
    if (x + 2 >= layer.pitch)
        return;

    for (int y = tile.y; y < MIN(tile.y + PIXEL_TILE_ROWS, layer.lines - 2); y++) {
        const int corner = layer.atlas + y * layer.pitch + x;
        __global const uchar *pixel = atlas + corner + layer.pitch + 1;
        const float dx = tones[pixel[1]] - tones[pixel[-1]];
        const float dy = tones[pixel[layer.pitch]] - tones[pixel[-layer.pitch]];
        const float ax = MAX(dx, -dx), ay = MAX(dy, -dy), ratio = MIN(ax, ay) / (MAX(ax, ay) + 1e-20f);
        float half_turns = ARCTANGENT(ratio, 1 / M_PI_F);
        half_turns = ax < ay ? 0.5f - half_turns : half_turns;
        half_turns = (dx < 0) != (dy < 0) ? 1 - half_turns : half_turns;
        const float position = (is_signed ? 0.5f * (half_turns + (dy < 0)) : half_turns) * BINS - 0.5f;
        polar[corner] = (float2)(sqrt(dx * dx + dy * dy), position < 0 ? position + BINS : position);
    }
}

// Sums one cell's votes into `bins`. Only pixels less than a cell from its centre have any weight.
INLINE void sum_cell(__global const float2 *block, int pitch, int2 block_size, int2 cell_size, int2 cell,
                     __global const float *weights_x, __global const float *weights_y, float *bins)
{
    const int2 reach = cell_size / 2 + 1, start = cell * cell_size - reach, end = (cell + 1) * cell_size + reach;
    for (int bin = 0; bin < BINS; bin++)
        bins[bin] = 0;
    for (int y = MAX(start.y, 0); y < MIN(end.y, block_size.y); y++) {
        for (int x = MAX(start.x, 0); x < MIN(end.x, block_size.x); x++) {
            const float2 gradient = block[y * pitch + x];
            const float vote = gradient.x * weights_x[cell.x * block_size.x + x] * weights_y[cell.y * block_size.y + y];
            const int lower = MIN((int)gradient.y, BINS - 1);
            const float upper_share = gradient.y - lower;
            bins[lower] += vote * (1 - upper_share);
            bins[lower + 1 == BINS ? 0 : lower + 1] += vote * upper_share;
        }
    }
}

// An item for each block.
GENERAL_KERNEL void blocks(TILES, PER_FRAME(const float2, polar), int block_width, int block_height, int stride_x,
                           int stride_y, int cell_width, int cell_height, __global const float *restrict weights_x,
                           __global const float *restrict weights_y, float clip, PER_FRAME(float, features))
{
    SELECT_FRAME(polar);
    SELECT_FRAME(features);
    const tile_t tile = tiles[get_group_id(0)];
    const layer_t layer = layers[tile.layer];
    const int column = tile.x + get_local_id(0) % TILE_COLUMNS, row = tile.y + get_local_id(0) / TILE_COLUMNS;
    if (column >= layer.columns || row >= layer.rows)
        return;

    const int2 block_size = (int2)(block_width, block_height), cell_size = (int2)(cell_width, cell_height);
    const int2 cells = block_size / cell_size;
    const int count = cells.x * cells.y * BINS;
    __global const float2 *block = polar + layer.atlas + row * stride_y * layer.pitch + column * stride_x;
    __global float *own = features + block_index(layer, column, row, count, LANES);

    float squares = 0;
    for (int cell = 0; cell < cells.x * cells.y; cell++) {
        float bins[BINS];
        const int2 place = (int2)(cell / cells.y, cell % cells.y);
        sum_cell(block, layer.pitch, block_size, cell_size, place, weights_x, weights_y, bins);
        for (int bin = 0; bin < BINS; bin++) {
            own[(cell * BINS + bin) * LANES] = bins[bin];
            squares += bins[bin] * bins[bin];
        }
    }

    const float first_scale = 1 / (sqrt(squares) + FIRST_DAMPING(count));
    squares = 0;
    for (int i = 0; i < count; i++) {
        const float clipped = MIN(own[i * LANES] * first_scale, clip);
        squares += clipped * clipped;
    }
    const float second_scale = 1 / (sqrt(squares) + SECOND_DAMPING);
    for (int i = 0; i < count; i++)
        own[i * LANES] = MIN(own[i * LANES] * first_scale, clip) * second_scale;
}
