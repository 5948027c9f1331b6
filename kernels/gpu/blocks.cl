// The sum and the energies of each 8×8 block, as reference/measures.py defines them.
// Built with PIXEL as uchar or ushort.
#include "common.h"
#include "blocks.h"

#define SUM_OF_4(v) ((v).s0 + (v).s1 + (v).s2 + (v).s3)

INLINE energy8 squared(int8 values)
{
    const energy8 wide = JOIN(JOIN(convert_, ENERGY), 8)(values);
    return wide * wide;
}

// One item for each block, in raster order. `energies` is written only for blocks with their full reach.
GROUP_KERNEL void measure_blocks(BATCH_VIEW(PIXEL), PER_FRAME(int, sums), PER_FRAME(energy4, energies))
{
    SELECT_FRAME(image);
    SELECT_FRAME(sums);
    SELECT_FRAME(energies);
    const int columns = (width + BLOCK - 1) / BLOCK, block = get_global_id(0);
    const int x = block % columns * BLOCK, y = block / columns * BLOCK;
    if (y >= height)
        return;
    __global const PIXEL *first = image + origin + y * pitch + x;
    if (x + REACH > width || y + REACH > height) {
        sums[block] = sum_of_pixels(first, pitch, MIN(width - x, BLOCK), MIN(height - y, BLOCK));
        return;
    }

    // A bin is the sum of 2×2 pixels. The last two of each row lie beyond the reach, and are not used.
    int8 bins[REACH / 2];
    energy8 noise = 0;
    UNROLL for (int row = 0; row < REACH / 2; row++) {
        const JOIN(PIXEL, 16) upper = vload16(0, first + 2 * row * pitch);
        const JOIN(PIXEL, 16) lower = vload16(0, first + (2 * row + 1) * pitch);
        const int8 falling = convert_int8(upper.even) + convert_int8(lower.odd);
        const int8 rising = convert_int8(upper.odd) + convert_int8(lower.even);
        bins[row] = falling + rising;
        if (row < BLOCK / 2)
            noise += squared(falling - rising);
    }

    // Differences along x are in the lower half of a vector, and those along y in the upper half.
    int4 sum = 0;
    energy8 slope = 0, curve = 0;
    UNROLL for (int row = 0; row < BLOCK / 2; row++) {
        const int8 here = (int8)(bins[row].s0123, bins[row].s0123);
        const int8 next = (int8)(bins[row].s1234, bins[row + 1].s0123);
        const int8 after_next = (int8)(bins[row].s2345, bins[row + 2].s0123);
        sum += here.lo;
        slope += squared(next - here);
        curve += squared(after_next - 2 * next + here);
    }
    const energy4 slopes = slope.lo + slope.hi, curves = curve.lo + curve.hi;
    sums[block] = SUM_OF_4(sum);
    energies[block] = (energy4)(SUM_OF_4(slopes), SUM_OF_4(curves), SUM_OF_4(noise), 0);
}
