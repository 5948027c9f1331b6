// Sobel 7x7. The filter is separable:
//
//     derivative  -1 -4 -5  0  5  4  1        gx: derivative along x, smoothing along y
//     smoothing    1  6 15 20 15  6  1        gy: the other way round
//
// An item takes a strip of rows. For each it filters along y into two rows of shorts (smoothed reaches 16,320,
// derived +-2,550), then filters those along x, widening to ints only for the last sums.
#include "common.h"
#include "vectors.h"

#define PAD 16  // shorts on either side of a filtered row

INLINE void filter_along_y(__global const uchar *first_pixel, int pitch, int width, int height, int y,
                           bool is_constant, short border_value, short *smoothed, short *derived)
{
    __global const uchar *rows[7];
    UNROLL for (int i = 0; i < 7; i++)
        rows[i] = first_pixel + MIN(MAX(y + i - 3, 0), height - 1) * pitch;
    const bool meets_constant = is_constant && (y < 3 || y >= height - 3);

    for (int x = 0; x < width; x += 16) {
        short16 p[7];
        UNROLL for (int i = 0; i < 7; i++)
            p[i] = CONVERT(short16, LOAD(__global, uchar, 16, rows[i] + x));
        if (meets_constant)
            UNROLL for (int i = 0; i < 7; i++)
                p[i] = y + i - 3 < 0 || y + i - 3 >= height ? (short16)border_value : p[i];
        STORE(__private, short, 16, smoothed + x,
              p[6] + p[0] + (short)6 * (p[5] + p[1]) + (short)15 * (p[4] + p[2]) + (short)20 * p[3]);
        STORE(__private, short, 16, derived + x, p[6] - p[0] + (short)4 * (p[5] - p[1]) + (short)5 * (p[4] - p[2]));
    }
    for (int i = 1; i <= 3; i++) {
        smoothed[-i] = is_constant ? 64 * border_value : smoothed[0];
        smoothed[width - 1 + i] = is_constant ? 64 * border_value : smoothed[width - 1];
        derived[-i] = is_constant ? 0 : derived[0];
        derived[width - 1 + i] = is_constant ? 0 : derived[width - 1];
    }
}

// Ints at the even (.lo) and odd (.hi) positions. Shifting splits them far more cheaply than shuffling would.
INLINE int16 widen(short16 values)
{
    const int8 pairs = as_int8(values);
    return (int16)(as_int8(as_uint8(pairs) << 16) >> 16, pairs >> 16);
}

#define AT(row, dx) LOAD(__private, short, 16, (row) + (dx))

INLINE int16 derivative_along_x(const short *row)
{
    const short16 outer = AT(row, 3) - AT(row, -3), middle = AT(row, 2) - AT(row, -2), inner = AT(row, 1) - AT(row, -1);
    return widen(outer + inner) + (widen(middle + inner) << 2);
}

// As 1 6 15 20 15 6 1 = (1 -2 -1 4 -1 -2 1) + 8 * (0 1 2 2 2 1 0), both of which fit a short.
INLINE int16 smoothing_along_x(const short *row)
{
    const short16 outer = AT(row, 3) + AT(row, -3), middle = AT(row, 2) + AT(row, -2), inner = AT(row, 1) + AT(row, -1);
    const short16 centre = AT(row, 0);
    const short16 rest = outer - middle - middle - inner + (short)4 * centre;
    return widen(rest) + (widen(middle + (short)2 * (inner + centre)) << 3);
}

INLINE ulong4 squares_of(int8 values)
{
    const ulong4 pairs = as_ulong4(values < 0 ? -values : values), low = pairs & 0xffffffffUL, high = pairs >> 32;
    return low * low + high * high;
}

INLINE void store_pixels(__global int *target, int16 values, int count)
{
    int16 in_order;
    in_order.even = values.lo;
    in_order.odd = values.hi;
    if (count >= 16) {
        STORE(__global, int, 16, target, in_order);
        return;
    }
    int lanes[16];
    STORE(__private, int, 16, lanes, in_order);
    for (int i = 0; i < count; i++)
        target[i] = lanes[i];
}

// The planes are null unless someone asked for them. `energies` gets each strip's sum of gx^2 + gy^2.
SINGLE_KERNEL void sobel(BATCH_VIEW(uchar), int want_x, int want_y, int border, int border_value,
                         PER_FRAME(int, gx_plane), PER_FRAME(int, gy_plane), PER_FRAME(ulong, energies))
{
    SELECT_FRAME(image);
    SELECT_FRAME(gx_plane);
    SELECT_FRAME(gy_plane);
    SELECT_FRAME(energies);
    short smoothed[PAD + MAX_SIDE + PAD], derived[PAD + MAX_SIDE + PAD];
    const int16 lane_x = (int16)(0, 2, 4, 6, 8, 10, 12, 14, 1, 3, 5, 7, 9, 11, 13, 15);
    const int margin = border == BORDER_UNDEFINED ? 3 : 0;
    const int2 strip = strip_of_rows(height);
    ulong4 energy = 0;

    for (int y = strip.x; y < strip.y; y++) {
        filter_along_y(image + origin, pitch, width, height, y, border == BORDER_CONSTANT, border_value,
                       smoothed + PAD, derived + PAD);
        const int end = y >= margin && y < height - margin ? width - margin : 0;  // of the pixels that have a value
        for (int x = 0; x < width; x += 16) {
            int16 gx = want_x ? derivative_along_x(smoothed + PAD + x) : (int16)0;
            int16 gy = want_y ? smoothing_along_x(derived + PAD + x) : (int16)0;
            if (x < margin || x + 16 > end) {
                const int16 has_value = (x + lane_x >= margin) & (x + lane_x < end);
                gx &= has_value;
                gy &= has_value;
            }
            energy += squares_of(gx.lo) + squares_of(gx.hi) + squares_of(gy.lo) + squares_of(gy.hi);
            if (gx_plane)
                store_pixels(gx_plane + y * width + x, gx, width - x);
            if (gy_plane)
                store_pixels(gy_plane + y * width + x, gy, width - x);
        }
    }
    energies[get_global_id(0)] = energy.x + energy.y + energy.z + energy.w;
}
