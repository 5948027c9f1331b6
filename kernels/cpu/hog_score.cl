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
//
// Where there are `coarse` features, every window is first scored in bytes, which is several times faster. Only those
// that reach `coarse_threshold` can be hits, and are scored in floats. functions/hog/screen.py derives that threshold.
#include "common.h"
#include "hog.h"
#include "lanes.h"
#include "products.h"

#define TILE_COLUMNS 256
#define TILE_ROWS 32
#define TILE_ITEMS 1

#define PRODUCTS_PITCH (TILE_COLUMNS + 3 * LANES)
#define QUADS (FEATURES / 4)  // the lanes of four bytes in a coarse block

INLINE void multiply_group(__global const float *values, __global const float *weights, int rows, floats_t *sums)
{
    UNROLL for (int dx = 0; dx < CHUNK; dx++)
        sums[dx] = 0;
    for (int i = 0; i < rows * FEATURES; i++) {
        const floats_t value = LOAD(__global, float, LANES, values + i * LANES);
        UNROLL for (int dx = 0; dx < CHUNK; dx++)
            sums[dx] += value * weights[i * CHUNK + dx];
    }
}

INLINE void multiply_coarse_group(__global const int *values, __global const int *weights, int rows, ints_t *sums)
{
    UNROLL for (int dx = 0; dx < CHUNK; dx++)
        sums[dx] = 0;
    for (int row = 0; row < rows; row++, values += QUADS * LANES, weights += QUADS * CHUNK) {
        ints_t of_block[CHUNK];
        UNROLL for (int dx = 0; dx < CHUNK; dx++)
            of_block[dx] = 0;
        UNROLL for (int i = 0; i < QUADS; i++) {
            const ints_t bytes = LOAD(__global, int, LANES, values + i * LANES);
            UNROLL for (int dx = 0; dx < CHUNK; dx++)
                of_block[dx] = JOIN(add_products_, LANES)(of_block[dx], bytes, weights[i * CHUNK + dx]);
        }
        UNROLL for (int dx = 0; dx < CHUNK; dx++)
            sums[dx] += JOIN(whole_sum_, LANES)(of_block[dx]);
    }
}

// Defines a function that adds to `scores` those of `windows` windows in a row, the first at block (column, row).
// `packed` features lie in each value of `type`.
#define DEFINE_ADD_SCORES(name, type, packed, multiply)                                                         \
    INLINE void name(__global const type *features, __global const type *weights, layer_t layer, int column,    \
                     int row, int windows, int window_rows, int chunks, type *scores)                           \
    {                                                                                                           \
        type products[CHUNK][PRODUCTS_PITCH];                                                                   \
        for (int chunk = 0; chunk < chunks; chunk++, weights += window_rows * FEATURES / packed * CHUNK) {      \
            const int used = MIN(CHUNK, WINDOW_COLUMNS - chunk * CHUNK);                                        \
            const int first = column + chunk * CHUNK, skipped = first % LANES;                                  \
            for (int x = 0; x < skipped + windows + used - 1; x += LANES) {                                     \
                JOIN(type, LANES) sums[CHUNK];                                                                  \
                const int block = block_index(layer, first - skipped + x, row, FEATURES, LANES);                \
                multiply(features + block / packed, weights, window_rows, sums);                                \
                UNROLL for (int dx = 0; dx < CHUNK; dx++)                                                       \
                    STORE(__private, type, LANES, products[dx] + x, sums[dx]);                                  \
            }                                                                                                   \
            for (int dx = 0; dx < used; dx++)                                                                   \
                for (int x = 0; x < windows; x++)                                                               \
                    scores[x] += products[dx][skipped + x + dx];                                                \
        }                                                                                                       \
    }
DEFINE_ADD_SCORES(add_scores, float, 1, multiply_group)
DEFINE_ADD_SCORES(add_coarse_scores, int, 4, multiply_coarse_group)

// `coarse` may be null.
SINGLE_KERNEL void score(TILES, PER_FRAME(const float, features), __global const float *restrict weights, float bias,
                         PER_FRAME(const int, coarse), __global const int *restrict coarse_weights,
                         int coarse_threshold, int window_rows, int chunks, __global const int *restrict places,
                         float threshold, int class_index, PER_FRAME(int, hits))
{
    SELECT_FRAME(features);
    SELECT_FRAME(coarse);
    SELECT_FRAME(hits);
    const tile_t tile = tiles[get_global_id(0)];
    const layer_t layer = layers[tile.layer];
    const int windows = MIN(TILE_COLUMNS, layer.columns - WINDOW_COLUMNS + 1 - tile.x);
    float scores[TILE_COLUMNS];
    int margins[TILE_COLUMNS];  // by which each coarse score passes; below 0, the window is no hit

    for (int row = tile.y; row < MIN(tile.y + TILE_ROWS, layer.rows - window_rows + 1); row++) {
        for (int x = 0; x < windows; x++)
            margins[x] = coarse ? -coarse_threshold : 0;
        if (coarse)
            add_coarse_scores(coarse, coarse_weights, layer, tile.x, row, windows, window_rows, chunks, margins);

        for (int first = 0; first < windows; first++) {
            if (margins[first] < 0)
                continue;
            int last = first;  // windows that pass share their work if they lie within a vector of each other
            for (int x = first; x < MIN(last + LANES, windows); x++)
                last = margins[x] < 0 ? last : x;
            const int count = last - first + 1, column = tile.x + first;
            for (int x = 0; x < count; x++)
                scores[x] = bias;
            add_scores(features, weights, layer, column, row, count, window_rows, chunks, scores);
            for (int x = 0; x < count; x++)
                report(scores[x], layer, column + x, row, places, threshold, class_index, hits);
            first = last;
        }
    }
}
