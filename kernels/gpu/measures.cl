// Reduces a picture to a small grid of cells, in two steps. reference/measures.py defines the same numbers.
// Built with PIXEL as uchar or ushort, and ENERGY as int or long: wide enough for a block's sums of squares.
#include "common.h"
#include "cpu/vectors.h"

#define BLOCK 8
#define REACH 12  // a block's differences look this far from its first pixel
#define WEIGHT_SHIFT 6

typedef JOIN(ENERGY, 4) energy4;
typedef JOIN(ENERGY, 8) energy8;

// The fields of the output, each with a value for every cell.
enum { TOTAL, DARKEST, BRIGHTEST, CHANGE, SLOPE, NOISE, WEIGHT, EDGE_SLOPE, EDGE_CURVE };

#define SUM_OF_4(v) ((v).s0 + (v).s1 + (v).s2 + (v).s3)

INLINE energy8 squared(int8 values)
{
    const energy8 wide = CONVERT(JOIN(ENERGY, 8), values);
    return wide * wide;
}

// For a block at the right or bottom edge, which may be smaller than the others.
INLINE int sum_of_pixels(__global const PIXEL *first, int pitch, int columns, int rows)
{
    int sum = 0;
    for (int y = 0; y < rows; y++)
        for (int x = 0; x < columns; x++)
            sum += first[y * pitch + x];
    return sum;
}

// One item for each block, in raster order. `energies` gets the slope, curve and noise of those with their full reach.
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
        const JOIN(PIXEL, 16) upper = LOAD(__global, PIXEL, 16, first + 2 * row * pitch);
        const JOIN(PIXEL, 16) lower = LOAD(__global, PIXEL, 16, first + (2 * row + 1) * pitch);
        const int8 falling = CONVERT(int8, upper.even) + CONVERT(int8, lower.odd);
        const int8 rising = CONVERT(int8, upper.odd) + CONVERT(int8, lower.even);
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

// One item for each cell. The cells share out the `across` × `down` blocks that have their full reach.
// `shift` brings an energy to the scale of 8 bits.
GROUP_KERNEL void gather_cells(WITH_BEFORE(int, sums), PER_FRAME(const energy4, energies), int width, int height,
                               int across, int down, int columns, int rows, int shift, PER_FRAME(long, cells))
{
    SELECT_WITH_BEFORE(sums);
    SELECT_FRAME(energies);
    SELECT_FRAME(cells);
    const int cell = get_global_id(0), count = columns * rows;
    if (cell >= count)
        return;
    const int column = cell % columns, row = cell / columns, pitch = (width + BLOCK - 1) / BLOCK;
    const int left = column * across / columns, right = (column + 1) * across / columns;
    const int top = row * down / rows, bottom = (row + 1) * down / rows;

    int darkest = INT_MAX, brightest = 0;
    long total = 0, slope = 0, noise = 0, weights = 0, edge_slope = 0, edge_curve = 0;
    for (int y = top; y < bottom; y++) {
        for (int x = left; x < right; x++) {
            const int sum = sums[y * pitch + x];
            const energy4 energy = energies[y * pitch + x];
            const long weight = energy.s0 >> (shift + WEIGHT_SHIFT);
            total += sum;
            darkest = MIN(darkest, sum);
            brightest = MAX(brightest, sum);
            slope += energy.s0;
            noise += energy.s2;
            weights += weight;
            edge_slope += weight * (energy.s0 >> shift);
            edge_curve += weight * (energy.s1 >> shift);
        }
    }

    // For the change, the last cells take the blocks at the edges too.
    const int last_x = column == columns - 1 ? pitch : right;
    const int last_y = row == rows - 1 ? (height + BLOCK - 1) / BLOCK : bottom;
    int change = 0;
    for (int y = top; y < last_y; y++) {
        for (int x = left; x < last_x; x++) {
            const int difference = sums[y * pitch + x] - sums_before[y * pitch + x];
            change = MAX(change, MAX(difference, -difference));
        }
    }

    cells[TOTAL * count + cell] = total;
    cells[DARKEST * count + cell] = MIN(darkest, brightest);  // 0 for a cell without blocks
    cells[BRIGHTEST * count + cell] = brightest;
    cells[CHANGE * count + cell] = change;
    cells[SLOPE * count + cell] = slope;
    cells[NOISE * count + cell] = noise;
    cells[WEIGHT * count + cell] = weights;
    cells[EDGE_SLOPE * count + cell] = edge_slope;
    cells[EDGE_CURVE * count + cell] = edge_curve;
}
