// Reduces a frame of 9 to 16 bits to its top 8, for the functions that work on bytes. An item takes 16 pixels.
#include "common.h"

GROUP_KERNEL void narrow(PER_FRAME(const ushort, deep), int count, int shift, PER_FRAME(uchar, bytes))
{
    SELECT_FRAME(deep);
    SELECT_FRAME(bytes);
    const int run = get_global_id(0);
    // The last run spills into the slack of both buffers.
    if (16 * run < count)
        vstore16(convert_uchar16(vload16(run, deep + SLACK / 2) >> (ushort)shift), run, bytes + SLACK);
}
