// Reduces a picture to blocks, those to a small grid of cells, and those to a few numbers.
// reference/measures.py defines the same blocks and cells.
// Built with PIXEL as uchar or ushort, and ENERGY as int or long: wide enough for a block's sums of squares.
#include "common.h"
#include "cpu/vectors.h"
#include "gpu/scene.h"

#define REACH 12  // a block's differences look this far from its first pixel
#define WEIGHT_SHIFT 6

typedef JOIN(ENERGY, 4) energy4;
typedef JOIN(ENERGY, 8) energy8;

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

// The blocks from .x up to .y and from .z up to .w, of which the first `inner` along each axis have their full reach.
// `shift` brings an energy to the scale of 8 bits.
INLINE Cell gather_cell(__global const int *sums, __global const int *sums_before, __global const energy4 *energies,
                        int pitch, int4 blocks, int2 inner, int shift)
{
    int darkest = INT_MAX, brightest = 0, change = 0, count = 0;
    long total = 0, total_before = 0, slope = 0, noise = 0, weights = 0, edge_slope = 0, edge_curve = 0;
    for (int y = blocks.z; y < blocks.w; y++) {
        for (int x = blocks.x; x < blocks.y; x++) {
            const int sum = sums[y * pitch + x], sum_before = sums_before[y * pitch + x];
            change = MAX(change, MAX(sum - sum_before, sum_before - sum));
            if (x >= inner.x || y >= inner.y)
                continue;
            const energy4 energy = energies[y * pitch + x];
            const long weight = energy.s0 >> (shift + WEIGHT_SHIFT);
            count++;
            total += sum;
            total_before += sum_before;
            darkest = MIN(darkest, sum);
            brightest = MAX(brightest, sum);
            slope += energy.s0;
            noise += energy.s2;
            weights += weight;
            edge_slope += weight * (energy.s0 >> shift);
            edge_curve += weight * (energy.s1 >> shift);
        }
    }
    Cell cell;
    cell.slope = slope;
    cell.noise = noise;
    cell.level = total / MAX(count, 1);
    cell.level_before = total_before / MAX(count, 1);
    cell.darkest = count ? darkest : 0;
    cell.brightest = brightest;
    cell.change = change;
    cell.block_noise = (noise >> shift) / MAX(count, 1);
    cell.edge_slope = edge_slope / MAX(weights, 1);
    cell.edge_curve = edge_curve / MAX(weights, 1);
    return cell;
}

// One work-group for each frame, with an item for each cell. The cells share out the `across` × `down` blocks that have
// their full reach, and the last ones take those at the edges too.
GROUP_KERNEL void measure_scene(WITH_BEFORE(int, sums), PER_FRAME(const energy4, energies), int width, int height,
                                int across, int down, int columns, int rows, int bits, int dark, int tolerance,
                                PER_FRAME(long, scene))
{
    SELECT_WITH_BEFORE(sums);
    SELECT_FRAME(energies);
    SELECT_FRAME(scene);
    __local Workspace workspace;
    const int item = get_local_id(0), column = item % columns, row = item / columns;
    if (row < rows) {
        const int pitch = (width + BLOCK - 1) / BLOCK;
        const int right = column == columns - 1 ? pitch : (column + 1) * across / columns;
        const int bottom = row == rows - 1 ? (height + BLOCK - 1) / BLOCK : (row + 1) * down / rows;
        const int4 blocks = (int4)(column * across / columns, right, row * down / rows, bottom);
        workspace.cells[item] =
            gather_cell(sums, sums_before, energies, pitch, blocks, (int2)(across, down), 2 * (bits - 8));
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    describe_scene(&workspace, columns, rows, bits, dark, tolerance, scene);
}
