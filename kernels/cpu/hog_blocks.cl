// HOG blocks for 8-pixel cells and 9 bins: gradients, votes and normalisation in one kernel.
//
// Each lane of a vector is one column of cells. A row of LANES cells is loaded as 8 vectors, each with the pixels
// at the same place in their cell (the same phase), so nothing here gathers or scatters. With 8 lanes:
//
//     phase 0              phase 1              ...  phase 7
//     0 8 16 24 ... 56  |  1 9 17 25 ... 57  |  ...  |  7 15 23 31 ... 63
//
// An item takes a strip of block rows. It walks down each group of columns, 8 pixel rows at a time. The groups go
// from right to left, because a block's right half lies in the next lane, which for the last lane is the next group.
// The cells' weights are separable: votes are summed down each column of pixels first, and then across.
#include "common.h"
#include "hog.h"
#include "lanes.h"

#define TILE_COLUMNS 65536  // whole rows
#define TILE_ROWS 24
#define TILE_ITEMS 1

DEFINE_BIN_POSITION(floats_t)

// Computing beats looking up, but only an exact root will do: in a nearly flat block, normalising magnifies its error.
INLINE floats_t tones_of(ints_t greys, __global const float *tones)
{
    if (!SQUARE_ROOT_IS_EXACT) {
        int grey[LANES];
        float found[LANES];
        STORE(__private, int, LANES, grey, greys);
        for (int lane = 0; lane < LANES; lane++)
            found[lane] = tones[grey[lane]];
        return LOAD(__private, float, LANES, found);
    }
    return GAMMA ? square_root(TO_FLOATS(greys)) : TO_FLOATS(greys);
}

// One row of a group as 10 phases: a cell's 8 pixels and the margin on either side.
INLINE void load_row(__global const uchar *row, bool is_last_group, __global const float *tones, floats_t *grey)
{
    __global const int *words = (__global const int *)row;
    const ints_t left = LOAD(__global, int, LANES, words), right = LOAD(__global, int, LANES, words + LANES);
    const ints_t halves[2] = {(ints_t)(left.even, right.even), (ints_t)(left.odd, right.odd)};  // of each cell
    UNROLL for (int phase = 0; phase < 8; phase++)
        grey[phase] = tones_of(halves[phase / 4] >> phase % 4 * 8 & 255, tones);
    __global const uchar *next = is_last_group ? row : row + 8 * LANES;
    grey[8] = from_the_right(grey[0], tones[next[0]]);
    grey[9] = from_the_right(grey[1], tones[next[1]]);
}

// The gradients of a run, as [phase][row]. Each round also finishes the phase before, which keeps the processor busy
// while it waits for this phase's roots and quotients.
INLINE void find_gradients(floats_t (*grey)[10], floats_t *magnitudes, floats_t *positions)
{
    floats_t ratio[8] = {0}, flatness[8] = {0}, slant[8] = {0};
    NO_UNROLL for (int phase = 0; phase < 8; phase++) {
        const int before = (phase + 7) & 7;  // what the first round writes is replaced after the last
        UNROLL for (int i = 0; i < 8; i++) {
            const floats_t dx = grey[i + 1][phase + 2] - grey[i + 1][phase];
            const floats_t dy = grey[i + 2][phase + 1] - grey[i][phase + 1];
            const floats_t ax = magnitude_of(dx), ay = magnitude_of(dy);
            magnitudes[8 * phase + i] = square_root(dx * dx + dy * dy);
            positions[8 * before + i] = bin_position(ratio[i], flatness[i], slant[i]);
            ratio[i] = MIN(ax, ay) / (MAX(ax, ay) + 1e-20f);
            flatness[i] = ax - ay;
            slant[i] = dx * dy;
        }
    }
    UNROLL for (int i = 0; i < 8; i++)
        positions[56 + i] = bin_position(ratio[i], flatness[i], slant[i]);
}

// A gradient votes for two neighbouring bins, of which one is even and one odd. So each bin needs just one comparison.
// Both members are [even or odd][row]. The bin that gets `vote[odd]` is 2 * pair[odd] + odd, where bin 9 is bin 0.
typedef struct {
    ints_t pair[2][8];
    floats_t vote[2][8];
} ballots_t;

INLINE void cast_votes(const floats_t *magnitudes, const floats_t *positions, ballots_t *ballots)
{
    UNROLL for (int i = 0; i < 8; i++) {
        const ints_t odd_pair = TO_INTS(MIN(positions[i], (floats_t)8.5f)) >> 1;
        const floats_t past_odd = positions[i] - TO_FLOATS(2 * odd_pair + 1);  // from -1 to 1
        ballots->pair[0][i] = odd_pair - (past_odd > 0.f);
        ballots->pair[1][i] = odd_pair;
        ballots->vote[0][i] = magnitudes[i] * magnitude_of(past_odd);
        ballots->vote[1][i] = magnitudes[i] - ballots->vote[0][i];
    }
}

// Each row's vote for the bin 2 * pair + odd.
INLINE void votes_for(const ballots_t *ballots, int pair, int odd, floats_t *votes)
{
    UNROLL for (int i = 0; i < 8; i++)
        votes[i] = where(ballots->pair[odd][i] == pair, ballots->vote[odd][i]);
    if (pair == 0 && !odd)
        UNROLL for (int i = 0; i < 8; i++)
            votes[i] += where(ballots->pair[1][i] == 4, ballots->vote[1][i]);
}

// The weighted sums of a run of 8 values, `step` apart, for the cells of the block it opens and the one it closes.
typedef struct {
    floats_t opens_first, opens_second, closes_first, closes_second;
} run_t;

INLINE run_t sum_run(const floats_t *values, int step, const floats_t *weights)
{
    run_t run = {0, 0, 0, 0};
    UNROLL for (int i = 0; i < 8; i++) {
        const floats_t value = values[i * step];
        run.opens_first += value * FIRST_CELL(i);
        if (i < 4)
            run.closes_first += value * FIRST_CELL(8 + i);
        else
            run.opens_second += value * SECOND_CELL(i);
        run.closes_second += value * SECOND_CELL(8 + i);
    }
    return run;
}

INLINE void normalise_into(__global float *target, __global int *coarse, floats_t *block, float clip)
{
    floats_t squares[4] = {0, 0, 0, 0};  // four sums, so that none waits for the last
    UNROLL for (int i = 0; i < 36; i++)
        squares[i & 3] += block[i] * block[i];
    floats_t scale = 1.f / (square_root(squares[0] + squares[1] + squares[2] + squares[3]) + FIRST_DAMPING(36));
    squares[0] = squares[1] = squares[2] = squares[3] = 0;
    UNROLL for (int i = 0; i < 36; i++) {
        block[i] = MIN(block[i] * scale, (floats_t)clip);
        squares[i & 3] += block[i] * block[i];
    }
    scale = 1.f / (square_root(squares[0] + squares[1] + squares[2] + squares[3]) + SECOND_DAMPING);
    UNROLL for (int i = 0; i < 36; i += 4) {
        ints_t bytes = 0;
        UNROLL for (int j = 0; j < 4; j++) {
            STORE(__global, float, LANES, target + (i + j) * LANES, block[i + j] * scale);
            bytes |= TO_INTS(block[i + j] * (scale * COARSE_STEPS) + 0.5f) << 8 * j;
        }
        STORE(__global, int, LANES, coarse + i / 4 * LANES, bytes);
    }
}

// `tones` maps a byte to its square root if GAMMA is set, else to itself.
// `coarse` gets the features once more, rounded to bytes, four to a lane. hog_score.cl screens windows with them.
SINGLE_KERNEL void blocks(TILES, PER_FRAME(const uchar, atlas), __global const float *restrict tones,
                          __constant float *weights_x, float clip, PER_FRAME(float, features),
                          PER_FRAME(int, coarse))
{
    SELECT_FRAME(atlas);
    SELECT_FRAME(features);
    SELECT_FRAME(coarse);
    const tile_t tile = tiles[get_global_id(0)];
    const layer_t layer = layers[tile.layer];
    const int rows = MIN(TILE_ROWS, layer.rows - tile.y);

    floats_t weights[32];
    for (int i = 0; i < 32; i++)
        weights[i] = weights_x[i];
    float right_halves[TILE_ROWS][36];  // lane 0 of the group to the right
    for (int row = 0; row < rows; row++)
        for (int i = 0; i < 36; i++)
            right_halves[row][i] = 0;

    for (int group = layer.columns / LANES; group >= 0; group--) {
        __global const uchar *pixels = atlas + layer.atlas + 8 * tile.y * layer.pitch + group * 8 * LANES;
        const bool is_last_group = (group + 1) * 8 * LANES == layer.pitch;
        floats_t grey[10][10], opened[8][18], column_sums[8][18];  // the sums are [phase][cell y][bin]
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
                UNROLL for (int line = 0; line < 8 * LANES; line += 64)
                    PREFETCH(pixels + i * layer.pitch - 8 * LANES + line);  // for the next group
            }

            floats_t magnitudes[64], positions[64];
            find_gradients(grey, magnitudes, positions);
            for (int phase = 0; phase < 8; phase++) {
                ballots_t ballots;
                cast_votes(magnitudes + 8 * phase, positions + 8 * phase, &ballots);
                UNROLL for (int odd = 0; odd < 2; odd++) {
                    NO_UNROLL for (int bin = odd; bin < 9; bin += 2) {
                        floats_t votes[8];
                        votes_for(&ballots, bin / 2, odd, votes);
                        const run_t down = sum_run(votes, 1, weights);
                        column_sums[phase][bin] = opened[phase][bin] + down.closes_first;
                        column_sums[phase][9 + bin] = opened[phase][9 + bin] + down.closes_second;
                        opened[phase][bin] = down.opens_first;
                        opened[phase][9 + bin] = down.opens_second;
                    }
                }
            }
            if (run == 0)
                continue;

            floats_t block[36];
            float *beyond = right_halves[run - 1];
            for (int i = 0; i < 18; i++) {
                const run_t across = sum_run(&column_sums[0][i], 18, weights);
                block[i] = across.opens_first + from_the_right(across.closes_first, beyond[i]);
                block[18 + i] = across.opens_second + from_the_right(across.closes_second, beyond[18 + i]);
                beyond[i] = across.closes_first.s0;
                beyond[18 + i] = across.closes_second.s0;
            }
            const int index = block_index(layer, group * LANES, tile.y + run - 1, 36, LANES);
            if (group * LANES < layer.columns)
                normalise_into(features + index, coarse + index / 4, block, clip);
        }
    }
}
