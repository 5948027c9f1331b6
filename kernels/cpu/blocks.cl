// The sum and the energies of each 8×8 block, as reference/measures.py defines them.
// Built with PIXEL as uchar or ushort, and BIN as the signed type that is twice as wide.
//
// An item takes a row of blocks, three at a time: a vector holds 16 bins of 2×2 pixels, and the last four are only
// there for the differences to reach.
#include "common.h"
#include "blocks.h"
#include "vectors.h"

#define AT_ONCE 3

typedef JOIN(BIN, 16) bins_t;
typedef JOIN(JOIN(u, BIN), 16) pairs_t;
#define AS_PAIRS JOIN(JOIN(as_u, BIN), 8)
#define AS_BINS JOIN(JOIN(as_, BIN), 16)

// Of 32 pixels, those at the even and at the odd places. Shifting splits them far more cheaply than shuffling would.
INLINE void load_split(__global const PIXEL *first, bins_t *even, bins_t *odd)
{
    const pairs_t half_width = 8 * sizeof(PIXEL);
    const pairs_t pairs =
        (pairs_t)(AS_PAIRS(LOAD(__global, PIXEL, 16, first)), AS_PAIRS(LOAD(__global, PIXEL, 16, first + 16)));
    *even = AS_BINS(pairs << half_width >> half_width);
    *odd = AS_BINS(pairs >> half_width);
}

// The squares, with neighbours added up. For shorts, processors have one instruction for this.
INLINE energy8 paired_squares(bins_t values)
{
    const JOIN(ENERGY, 16) wide = CONVERT(JOIN(ENERGY, 16), values), squares = wide * wide;
    return squares.even + squares.odd;
}

// Writes the results of `count` blocks that have their full reach.
INLINE void measure_some(__global const PIXEL *first, int pitch, int count, __global int *sums,
                         __global energy4 *energies)
{
    bins_t bins[REACH / 2];
    energy8 slope = 0, curve = 0, noise = 0;
    UNROLL for (int row = 0; row < REACH / 2; row++) {
        bins_t upper_even, upper_odd, lower_even, lower_odd;
        load_split(first + 2 * row * pitch, &upper_even, &upper_odd);
        load_split(first + (2 * row + 1) * pitch, &lower_even, &lower_odd);
        const bins_t falling = upper_even + lower_odd, rising = upper_odd + lower_even;
        bins[row] = falling + rising;
        if (row < BLOCK / 2)
            noise += paired_squares(falling - rising);
    }
    UNROLL for (int row = 0; row < BLOCK / 2; row++) {
        const bins_t here = bins[row], right = here.s123456789abcdef0, far_right = here.s23456789abcdef01;
        const bins_t along_x = right - here, along_y = bins[row + 1] - here;
        slope += paired_squares(along_x) + paired_squares(along_y);
        curve += paired_squares(far_right - right - along_x) + paired_squares(bins[row + 2] - bins[row + 1] - along_y);
    }

    const bins_t columns = bins[0] + bins[1] + bins[2] + bins[3];
    const int8 totals = CONVERT(int8, columns.even + columns.odd);
    sums[0] = totals.s0 + totals.s1;
    energies[0] = (energy4)(slope.s0 + slope.s1, curve.s0 + curve.s1, noise.s0 + noise.s1, 0);
    if (count > 1) {
        sums[1] = totals.s2 + totals.s3;
        energies[1] = (energy4)(slope.s2 + slope.s3, curve.s2 + curve.s3, noise.s2 + noise.s3, 0);
    }
    if (count > 2) {
        sums[2] = totals.s4 + totals.s5;
        energies[2] = (energy4)(slope.s4 + slope.s5, curve.s4 + curve.s5, noise.s4 + noise.s5, 0);
    }
}

// `energies` is written only for blocks with their full reach.
SINGLE_KERNEL void measure_blocks(BATCH_VIEW(PIXEL), PER_FRAME(int, sums), PER_FRAME(energy4, energies))
{
    SELECT_FRAME(image);
    SELECT_FRAME(sums);
    SELECT_FRAME(energies);
    const int columns = (width + BLOCK - 1) / BLOCK, y = get_global_id(0) * BLOCK;
    const int with_reach = y + REACH > height ? 0 : MAX(width - REACH + BLOCK, 0) / BLOCK;
    __global const PIXEL *first = image + origin + y * pitch;
    sums += get_global_id(0) * columns;
    energies += get_global_id(0) * columns;

    for (int block = 0; block < with_reach; block += AT_ONCE)
        measure_some(first + block * BLOCK, pitch, with_reach - block, sums + block, energies + block);
    for (int block = with_reach; block < columns; block++) {
        const int x = block * BLOCK;
        sums[block] = sum_of_pixels(first + x, pitch, MIN(width - x, BLOCK), MIN(height - y, BLOCK));
    }
}
