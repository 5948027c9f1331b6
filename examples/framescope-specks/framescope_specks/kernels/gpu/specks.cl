// Pixels that lie more than `contrast` above, or below, all eight of their neighbours.
// Built with PIXEL as uchar or ushort.
#include "common.h"

// Launched by Plan.bands. `found` holds the count, then x, y, excess for each speck, in no particular order.
__kernel void find_specks(VIEW(PIXEL), int left, int top, int contrast, __global int *found)
{
    const int2 band = band_of_rows(height);
    for (int y = MAX(band.x, 1); y < MIN(band.y, height - 1); y++) {
        for (int x = 1 + get_local_id(0); x < width - 1; x += get_local_size(0)) {
            __global const PIXEL *centre = image + origin + y * pitch + x;
            int low = INT_MAX, high = 0;
            UNROLL for (int i = 0; i < 9; i++) {
                const int value = centre[(i / 3 - 1) * pitch + i % 3 - 1];
                low = i == 4 ? low : MIN(low, value);
                high = i == 4 ? high : MAX(high, value);
            }
            const int excess = *centre - MIN(MAX(*centre, low), high);
            if (excess > contrast || excess < -contrast)
                vstore3((int3)(left + x, top + y, excess), atomic_inc(found), found + 1);
        }
    }
}
