// HOG blocks for 8-pixel cells and 9 bins: gradients, votes and normalisation in one kernel.
//
// Each of a vector's 8 lanes is one column of cells. For that, the resize stored every 64 pixels of a row with
// those at the same place in their cell (the same phase) side by side, so nothing here gathers or scatters:
//
//     phase 0              phase 1              ...  phase 7
//     0 8 16 24 ... 56  |  1 9 17 25 ... 57  |  ...  |  7 15 23 31 ... 63
//
// An item takes a strip of block rows. It walks down each group of 8 columns, 8 pixel rows at a time. The groups go
// from right to left, because a block's right half lies in the next lane, which for the last lane is the next group.
// The cells' weights are separable: votes are summed down each column of pixels first, and then across.
#include "common.h"
#include "hog.h"
#include "vectors.h"

#define LANES 8
#define TILE_ROWS 24

DEFINE_BIN_POSITION(float8)

// Each lane takes the value of the lane to its right.
INLINE float8 from_the_right(float8 values, float beyond)
{
    return (float8)(values.s1234, values.s567, beyond);
}

INLINE float8 where(int8 mask, float8 values)
{
    return as_float8(mask & as_int8(values));
}

INLINE float8 magnitude_of(float8 values)
{
    return where((int8)INT_MAX, values);
}

// Computing beats looking up, but only an exact root will do: in a nearly flat block, normalising magnifies its error.
INLINE float8 tones_of(__global const uchar *bytes, __global const float *tones)
{
    if (!SQUARE_ROOT_IS_EXACT)
        return (float8)(tones[bytes[0]], tones[bytes[1]], tones[bytes[2]], tones[bytes[3]],
                        tones[bytes[4]], tones[bytes[5]], tones[bytes[6]], tones[bytes[7]]);
    const float8 values = CONVERT(float8, CONVERT(int8, LOAD(__global, uchar, 8, bytes)));
    return GAMMA ? square_root(values) : values;
}

// One row of a group as 10 phases: a cell's 8 pixels and the margin on either side.
INLINE void load_row(__global const uchar *row, bool is_last_group, __global const float *tones, float8 *grey)
{
    UNROLL for (int phase = 0; phase < 8; phase++)
        grey[phase] = tones_of(row + LANES * phase, tones);
    __global const uchar *next = is_last_group ? row : row + 8 * LANES;
    grey[8] = from_the_right(grey[0], tones[next[0]]);
    grey[9] = from_the_right(grey[1], tones[next[LANES]]);
}

// The gradients of a run, as [phase][row]. Two short loops overlap in the processor far better than one long one.
INLINE void find_gradients(float8 (*grey)[10], float8 *magnitudes, float8 *positions)
{
    float8 flatness[64], slant[64];
    NO_UNROLL for (int phase = 0; phase < 8; phase++) {
        UNROLL for (int i = 0; i < 8; i++) {
            const float8 dx = grey[i + 1][phase + 2] - grey[i + 1][phase];
            const float8 dy = grey[i + 2][phase + 1] - grey[i][phase + 1];
            const float8 ax = magnitude_of(dx), ay = magnitude_of(dy);
            magnitudes[8 * phase + i] = square_root(dx * dx + dy * dy);
            positions[8 * phase + i] = MIN(ax, ay) / (MAX(ax, ay) + 1e-20f);
            flatness[8 * phase + i] = ax - ay;
            slant[8 * phase + i] = dx * dy;
        }
    }
    for (int i = 0; i < 64; i++)
        positions[i] = bin_position(positions[i], flatness[i], slant[i]);
}

// A gradient's vote for each bin. Of the two bins that get any, one is even and one odd,
// so each bin needs just one comparison.
INLINE void vote(float8 magnitude, float8 position, float8 *votes)
{
    const int8 odd_pair = CONVERT(int8, MIN(position, (float8)8.5f)) >> 1;  // bin 2 * odd_pair + 1 gets a vote
    const float8 past_odd = position - CONVERT(float8, 2 * odd_pair + 1);   // from -1 to 1
    const int8 even_pair = odd_pair - (past_odd > 0.f);
    const float8 even_vote = magnitude * magnitude_of(past_odd), odd_vote = magnitude - even_vote;
    UNROLL for (int bin = 0; bin < 9; bin++)
        votes[bin] = bin & 1 ? where(odd_pair == bin / 2, odd_vote) : where(even_pair == bin / 2, even_vote);
    votes[0] += where(odd_pair == 4, odd_vote);  // bin 9 is bin 0
}

// The weighted sums of a run of 8 values, `step` apart, for the cells of the block it opens and the one it closes.
typedef struct {
    float8 opens_first, opens_second, closes_first, closes_second;
} run_t;

INLINE run_t sum_run(const float8 *values, int step, const float8 *weights)
{
    run_t run = {0, 0, 0, 0};
    UNROLL for (int i = 0; i < 8; i++) {
        const float8 value = values[i * step];
        run.opens_first += value * FIRST_CELL(i);
        if (i < 4)
            run.closes_first += value * FIRST_CELL(8 + i);
        else
            run.opens_second += value * SECOND_CELL(i);
        run.closes_second += value * SECOND_CELL(8 + i);
    }
    return run;
}

INLINE void normalise_into(__global float *target, float8 *block, float clip)
{
    float8 squares[4] = {0, 0, 0, 0};  // four sums, so that none waits for the last
    UNROLL for (int i = 0; i < 36; i++)
        squares[i & 3] += block[i] * block[i];
    float8 scale = 1.f / (square_root(squares[0] + squares[1] + squares[2] + squares[3]) + FIRST_DAMPING(36));
    squares[0] = squares[1] = squares[2] = squares[3] = 0;
    UNROLL for (int i = 0; i < 36; i++) {
        block[i] = MIN(block[i] * scale, (float8)clip);
        squares[i & 3] += block[i] * block[i];
    }
    scale = 1.f / (square_root(squares[0] + squares[1] + squares[2] + squares[3]) + SECOND_DAMPING);
    UNROLL for (int i = 0; i < 36; i++)
        STORE(__global, float, 8, target + i * LANES, block[i] * scale);
}

// `tones` maps a byte to its square root if GAMMA is set, else to itself.
SINGLE_KERNEL void blocks(TILES, __global const uchar *restrict atlas, __global const float *restrict tones,
                          __constant float *cell_weights, float clip, __global float *restrict features)
{
    const tile_t tile = tiles[get_global_id(0)];
    const layer_t layer = layers[tile.layer];
    const int rows = MIN(TILE_ROWS, layer.rows - tile.y);

    float8 weights[32];
    for (int i = 0; i < 32; i++)
        weights[i] = cell_weights[i];
    float right_halves[TILE_ROWS][36];  // lane 0 of the group to the right
    for (int row = 0; row < rows; row++)
        for (int i = 0; i < 36; i++)
            right_halves[row][i] = 0;

    for (int group = layer.columns / LANES; group >= 0; group--) {
        __global const uchar *pixels = atlas + layer.atlas + 8 * tile.y * layer.pitch + group * 8 * LANES;
        const bool is_last_group = (group + 1) * 8 * LANES == layer.pitch;
        float8 grey[10][10], opened[8][18], column_sums[8][18];  // the sums are [phase][cell y][bin]
        for (int phase = 0; phase < 8; phase++)
            for (int i = 0; i < 18; i++)
                opened[phase][i] = 0;
        for (int i = 0; i < 2; i++)
            load_row(pixels + i * layer.pitch, is_last_group, tones, grey[8 + i]);

        // Each run of 8 rows closes one row of blocks and opens the next, so the first run finishes nothing.
        for (int run = 0; run <= rows; run++, pixels += 8 * layer.pitch) {
            UNROLL for (int phase = 0; phase < 10; phase++) {
                grey[0][phase] = grey[8][phase];
                grey[1][phase] = grey[9][phase];
            }
            for (int i = 2; i < 10; i++) {
                load_row(pixels + i * layer.pitch, is_last_group, tones, grey[i]);
                PREFETCH(pixels + i * layer.pitch - 8 * LANES);
            }

            float8 magnitudes[64], positions[64];
            find_gradients(grey, magnitudes, positions);
            for (int phase = 0; phase < 8; phase++) {
                float8 votes[8][9];
                NO_UNROLL for (int i = 0; i < 8; i++)
                    vote(magnitudes[8 * phase + i], positions[8 * phase + i], votes[i]);
                NO_UNROLL for (int bin = 0; bin < 9; bin++) {
                    const run_t down = sum_run(&votes[0][bin], 9, weights);
                    column_sums[phase][bin] = opened[phase][bin] + down.closes_first;
                    column_sums[phase][9 + bin] = opened[phase][9 + bin] + down.closes_second;
                    opened[phase][bin] = down.opens_first;
                    opened[phase][9 + bin] = down.opens_second;
                }
            }
            if (run == 0)
                continue;

            float8 block[36];
            float *beyond = right_halves[run - 1];
            for (int i = 0; i < 18; i++) {
                const run_t across = sum_run(&column_sums[0][i], 18, weights);
                block[i] = across.opens_first + from_the_right(across.closes_first, beyond[i]);
                block[18 + i] = across.opens_second + from_the_right(across.closes_second, beyond[18 + i]);
                beyond[i] = across.closes_first.s0;
                beyond[18 + i] = across.closes_second.s0;
            }
            if (group * LANES < layer.columns)
                normalise_into(features + block_index(layer, group * LANES, tile.y + run - 1, 36, LANES), block, clip);
        }
    }
}
