// HOG blocks for 8-pixel cells and 9 bins: gradients, votes and normalisation in one kernel.
//
// A work-group covers 256 columns of pixels, which hold 30 whole blocks, and walks down 8 rows at a time.
// The cells' weights are separable. So each item first sums its own column's votes down a block, in registers;
// then the items regroup, 6 to a block, to sum those across the block's 16 columns and normalise.
#include "common.h"
#include "hog.h"

#define TILE_COLUMNS 30
#define TILE_ROWS 24
#define TILE_ITEMS 256
#define HELPERS 6  // the items that share a block; each takes 3 of a column's 18 sums
// A spare float after every 8 puts the 32 blocks' columns in 32 different banks of local memory.
#define SKEWED(column) ((column) + (column) / 8)

DEFINE_BIN_POSITION(float)

// Adds a gradient to the column's sums, which are [cell y][bin]. Every bin gets a share, mostly zero:
// that keeps the sums in registers, which cannot be indexed by a variable.
INLINE void vote(float dx, float dy, int row, __constant float *weights, float *opening, float *closing)
{
    const float ax = fabs(dx), ay = fabs(dy), magnitude = sqrt(dx * dx + dy * dy);
    const float position = bin_position(fmin(ax, ay) / (fmax(ax, ay) + 1e-20f), ax - ay, dx * dy);
    UNROLL for (int bin = 0; bin < 9; bin++) {
        const float distance = bin ? fabs(position - bin) : 4.5f - fabs(position - 4.5f);
        const float share = clamp(1.f - distance, 0.f, 1.f);
        opening[bin] += magnitude * FIRST_CELL(row) * share;
        if (row < 4)
            closing[bin] += magnitude * FIRST_CELL(8 + row) * share;
        else
            opening[9 + bin] += magnitude * SECOND_CELL(row) * share;
        closing[9 + bin] += magnitude * SECOND_CELL(8 + row) * share;
    }
}

INLINE float squares_of(const float *six)
{
    float sum = 0;
    UNROLL for (int i = 0; i < 6; i++)
        sum += six[i] * six[i];
    return sum;
}

INLINE float norm_of_block(__local float (*squares)[LANES], int block)
{
    float sum = 0;
    UNROLL for (int helper = 0; helper < HELPERS; helper++)
        sum += squares[helper][block];
    return sqrt(sum);
}

// `tones` maps a byte to its square root, or to itself. A table, since the device's own root is not exact.
GROUP_KERNEL void blocks(TILES, PER_FRAME(const uchar, atlas), __global const float *restrict tones,
                         __constant float *weights_x, float clip, PER_FRAME(float, features))
{
    SELECT_FRAME(atlas);
    SELECT_FRAME(features);
    __local float tone[256], grey[10][GROUP_SIZE + 2], column_sums[18][SKEWED(GROUP_SIZE)];
    // Many devices have only 32 KiB of local memory, so the two norms borrow these arrays while they are idle.
    __local float (*first_squares)[LANES] = (__local float (*)[LANES])grey;
    __local float (*second_squares)[LANES] = (__local float (*)[LANES])column_sums;
    __constant float *weights = weights_x;  // they serve both axes
    const tile_t tile = tiles[get_group_id(0)];
    const layer_t layer = layers[tile.layer];
    const int item = get_local_id(0), block = item % LANES, helper = item / LANES;
    const int rows = MIN(TILE_ROWS, layer.rows - tile.y);
    const bool has_block = helper < HELPERS && block < TILE_COLUMNS && tile.x + block < layer.columns;
    const bool is_in_a_block = tile.x + item / 8 <= layer.columns;  // this item's column of pixels
    __global const uchar *pixel =
        atlas + layer.atlas + 8 * tile.y * layer.pitch + MIN(8 * tile.x + item, layer.pitch - 1);

    tone[item] = tones[item];
    if (item < 10)
        grey[item][GROUP_SIZE] = grey[item][GROUP_SIZE + 1] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    float before_last = tone[pixel[0]], last = tone[pixel[layer.pitch]], closing[18];
    UNROLL for (int i = 0; i < 18; i++)
        closing[i] = 0;

    // Each run of 8 rows closes one row of blocks and opens the next, so the first run finishes nothing.
    for (int run = 0; run <= rows; run++, pixel += 8 * layer.pitch) {
        grey[0][item] = before_last;
        grey[1][item] = last;
        UNROLL for (int i = 2; i < 10; i++) {
            before_last = last;
            grey[i][item] = last = tone[pixel[i * layer.pitch]];
        }
        barrier(CLK_LOCAL_MEM_FENCE);

        float opening[18];
        UNROLL for (int i = 0; i < 18; i++)
            opening[i] = 0;
        if (is_in_a_block) {
            UNROLL for (int i = 0; i < 8; i++) {
                const float dx = grey[i + 1][item + 2] - grey[i + 1][item];
                const float dy = grey[i + 2][item + 1] - grey[i][item + 1];
                vote(dx, dy, i, weights, opening, closing);
            }
        }
        UNROLL for (int i = 0; i < 18; i++) {
            column_sums[i][SKEWED(item)] = closing[i];
            closing[i] = opening[i];
        }
        barrier(CLK_LOCAL_MEM_FENCE);

        const bool is_busy = has_block && run > 0;
        float own[6] = {0, 0, 0, 0, 0, 0};  // [cell x][3 sums]
        if (is_busy) {
            UNROLL for (int j = 0; j < 3; j++) {
                UNROLL for (int x = 0; x < 16; x++) {
                    const float sum = column_sums[3 * helper + j][9 * block + SKEWED(x)];
                    if (x < 12)
                        own[j] += sum * FIRST_CELL(x);
                    if (x >= 4)
                        own[3 + j] += sum * SECOND_CELL(x);
                }
            }
            first_squares[helper][block] = squares_of(own);
        }
        barrier(CLK_LOCAL_MEM_FENCE);

        if (is_busy) {
            const float scale = 1.f / (norm_of_block(first_squares, block) + FIRST_DAMPING(36));
            UNROLL for (int j = 0; j < 6; j++)
                own[j] = fmin(own[j] * scale, clip);
            second_squares[helper][block] = squares_of(own);
        }
        barrier(CLK_LOCAL_MEM_FENCE);

        if (is_busy) {
            const float scale = 1.f / (norm_of_block(second_squares, block) + SECOND_DAMPING);
            __global float *target = features + block_index(layer, tile.x + block, tile.y + run - 1, 36, LANES);
            UNROLL for (int j = 0; j < 6; j++)
                target[(j / 3 * 18 + 3 * helper + j % 3) * LANES] = own[j] * scale;
        }
    }
}
