// Stretches limited-range luma to the full range, in place, as capture/grey.py does.
// It goes by runs of 16 pixels, and the last run spills into the slack.
// WIDE is twice as wide as PIXEL, and holds the product of two pixels.
#include "common.h"
#include "cpu/vectors.h"

typedef JOIN(PIXEL, 16) pixels_t;
typedef JOIN(WIDE, 16) wide_t;

__kernel void stretch(PER_FRAME(pixels_t, runs), int count, int bits)
{
    SELECT_FRAME(runs);
    runs += SLACK / sizeof(pixels_t);
    const int shift = sizeof(PIXEL) == 1 ? 0 : bits - 8;
    const wide_t black = 16 << shift, span = 219 << shift, top = (256 << shift) - 1;
    const int2 band = share_of_group(count);

    for (int i = band.x + get_local_id(0); i < band.y; i += get_local_size(0)) {
        const wide_t luma = CONVERT(JOIN(WIDE, 16), runs[i]);
        const wide_t product = MIN(MAX(luma, black) - black, span) * top;
        if (sizeof(PIXEL) == 1) {  // 219 is odd, so there are no ties
            runs[i] = CONVERT(JOIN(PIXEL, 16), (product + (WIDE)109) / (WIDE)219);
            continue;
        }
        const wide_t quotient = (product >> (WIDE)shift) / (WIDE)219;
        const wide_t remainder = product - quotient * span;
        // Rounded to the nearest, and a tie to the even value.
        const wide_t rounded = remainder + remainder + (quotient & (WIDE)1) > span ? quotient + (WIDE)1 : quotient;
        runs[i] = CONVERT(JOIN(PIXEL, 16), rounded);
    }
}
