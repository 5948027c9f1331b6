// The histogram. An item counts its band of rows by value, then bins those counts into the total.
#include "common.h"
#include "bins.h"

#define VALUES (IS_BYTE ? 256 : 65536)
// Neighbours are often equal, and one counter would make each increment wait for the last.
#define TALLIES (IS_BYTE ? 8 : 1)
// The padding keeps the tallies from lying a multiple of 4 KiB apart, which processors mistake for one address.
#define TALLY_PITCH (VALUES + 8)
#define ITEM_WORDS 65544  // the most that an item's tallies take

// `scratch` has room for each item's tallies, which are too large for some runtimes' private memory.
SINGLE_KERNEL void histogram(BATCH_VIEW(PIXEL), int bins, int offset, int span, PER_FRAME(uint, counts),
                             PER_FRAME(uint, scratch))
{
    SELECT_FRAME(image);
    SELECT_FRAME(counts);
    SELECT_FRAME(scratch);
    __global uint (*tallies)[TALLY_PITCH] = (__global uint (*)[TALLY_PITCH])scratch + get_global_id(0) * TALLIES;
    for (int t = 0; t < TALLIES; t++)
        for (int value = offset; value < offset + span; value++)  // the others are counted too, but never read
            tallies[t][value] = 0;

    const int2 band = band_of_rows(height);
    for (int y = band.x; y < band.y; y++) {
        __global const PIXEL *pixel = image + origin + y * pitch, *end = pixel + width;
        for (; pixel + 8 <= end; pixel += 8)
            UNROLL for (int i = 0; i < 8; i++)
                tallies[i % TALLIES][pixel[i]]++;
        for (; pixel < end; pixel++)
            tallies[0][*pixel]++;
    }

    for (int value = offset; value < offset + span; value++) {
        uint count = 0;
        for (int t = 0; t < TALLIES; t++)
            count += tallies[t][value];
        if (count)
            atomic_add(&counts[bin_of(value, bins, offset, span)], count);
    }
}
