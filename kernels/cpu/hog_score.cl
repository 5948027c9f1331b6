// The linear detector, for any geometry: a window's score is the dot product of its blocks with the weights.
//
// A window's blocks straddle two groups of lanes, and loads that do are slow. So the sum is turned round: each
// column of blocks is multiplied with every column of the weights, and the shifting is left to the end.
//
//     products[dx][x] = column x of the blocks . column dx of the weights       aligned, and contiguous in memory
//     score[x]        = bias + products[0][x] + products[1][x + 1] + ...
//
// A window's columns go in `chunks` of CHUNK, at most 8, the last padded with zero weights.
// `weights` is [chunk][window row][feature][CHUNK].
#include "common.h"
#include "hog.h"
#include "lanes.h"

#define TILE_COLUMNS 256
#define TILE_ROWS 8
#define TILE_ITEMS 1

INLINE void multiply_group(__global const float *values, __global const float *weights, int count, floats_t *sums)
{
    UNROLL for (int dx = 0; dx < CHUNK; dx++)
        sums[dx] = 0;
    for (int i = 0; i < count; i++) {
        const floats_t value = LOAD(__global, float, LANES, values + i * LANES);
        UNROLL for (int dx = 0; dx < CHUNK; dx++)
            sums[dx] += value * weights[i * CHUNK + dx];
    }
}

SINGLE_KERNEL void score(TILES, PER_FRAME(const float, features), __global const float *restrict weights, float bias,
                         int window_rows, int chunks, __global const int *restrict places, float threshold,
                         int class_index, PER_FRAME(int, hits))
{
    SELECT_FRAME(features);
    SELECT_FRAME(hits);
    const tile_t tile = tiles[get_global_id(0)];
    const layer_t layer = layers[tile.layer];
    const int windows = MIN(TILE_COLUMNS, layer.columns - WINDOW_COLUMNS + 1 - tile.x);
    const int count = window_rows * FEATURES;
    float products[CHUNK][TILE_COLUMNS + 3 * LANES], scores[TILE_COLUMNS];

    for (int row = tile.y; row < MIN(tile.y + TILE_ROWS, layer.rows - window_rows + 1); row++) {
        for (int x = 0; x < windows; x++)
            scores[x] = bias;

        for (int chunk = 0; chunk < chunks; chunk++) {
            const int used = MIN(CHUNK, WINDOW_COLUMNS - chunk * CHUNK);
            const int first = tile.x + chunk * CHUNK, skipped = first % LANES;
            for (int x = 0; x < skipped + windows + used - 1; x += LANES) {
                floats_t sums[CHUNK];
                multiply_group(features + block_index(layer, first - skipped + x, row, FEATURES, LANES),
                               weights + chunk * count * CHUNK, count, sums);
                UNROLL for (int dx = 0; dx < CHUNK; dx++)
                    STORE(__private, float, LANES, products[dx] + x, sums[dx]);
            }
            for (int dx = 0; dx < used; dx++)
                for (int x = 0; x < windows; x++)
                    scores[x] += products[dx][skipped + x + dx];
        }

        for (int x = 0; x < windows; x++)
            report(scores[x], layer, tile.x + x, row, places, threshold, class_index, hits);
    }
}
