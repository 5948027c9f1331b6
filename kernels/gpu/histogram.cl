// The histogram. A work-group counts its band of rows in local memory, then adds its counts to the total.
// Integer sums do not depend on the order in which they are added.
#include "common.h"
#include "bins.h"

#define LOCAL_BINS 4096

GROUP_KERNEL void histogram(BATCH_VIEW(PIXEL), int bins, int offset, int span, PER_FRAME(uint, counts))
{
    SELECT_FRAME(image);
    SELECT_FRAME(counts);
    // Bytes are counted by value and binned afterwards, which spares a division for each pixel.
    __local uint tally[IS_BYTE ? 256 : LOCAL_BINS];
    const int tallied = IS_BYTE ? 256 : bins <= LOCAL_BINS ? bins : 0;
    const int item = get_local_id(0);
    const int2 band = band_of_rows(height);

    for (int i = item; i < tallied; i += GROUP_SIZE)
        tally[i] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    for (int y = band.x; y < band.y; y++) {
        for (int x = item; x < width; x += GROUP_SIZE) {
            const int value = image[origin + y * pitch + x];
            const int place = IS_BYTE ? value : bin_of(value, bins, offset, span);
            if (place >= 0 && tallied)
                atomic_inc(&tally[place]);
            else if (place >= 0)
                atomic_inc(&counts[place]);
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    for (int i = item; i < tallied; i += GROUP_SIZE) {
        const int bin = IS_BYTE ? bin_of(i, bins, offset, span) : i;
        if (bin >= 0 && tally[i])
            atomic_add(&counts[bin], tally[i]);
    }
}
