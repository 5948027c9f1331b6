// Sobel 7x7. The filter is separable:
//
//     derivative  -1 -4 -5  0  5  4  1        gx: derivative along x, smoothing along y
//     smoothing    1  6 15 20 15  6  1        gy: the other way round
//
// An item takes a strip of rows. For each it filters along y into two rows of shorts (smoothed reaches 16,320,
// derived +-2,550), then filters those along x, widening to ints only for the last sums.
#include "common.h"
#include "shorts.h"

#define PAD 64  // shorts on either side of a filtered row

INLINE void filter_along_y(__global const uchar *first_pixel, int pitch, int width, int height, int y,
                           bool is_constant, short border_value, short *smoothed, short *derived)
{
    __global const uchar *rows[7];
    UNROLL for (int i = 0; i < 7; i++)
        rows[i] = first_pixel + MIN(MAX(y + i - 3, 0), height - 1) * pitch;
    const bool meets_constant = is_constant && (y < 3 || y >= height - 3);

    for (int x = 0; x < width; x += SHORT_LANES) {
        shorts_t p[7];
        UNROLL for (int i = 0; i < 7; i++)
            p[i] = LOAD_AS_SHORTS(rows[i] + x);
        if (meets_constant)
            UNROLL for (int i = 0; i < 7; i++)
                p[i] = y + i - 3 < 0 || y + i - 3 >= height ? (shorts_t)border_value : p[i];
        const shorts_t sides = p[6] + p[0] + (short)6 * (p[5] + p[1]) + (short)15 * (p[4] + p[2]);
        STORE_SHORTS(smoothed + x, sides + (short)20 * p[3]);
        STORE_SHORTS(derived + x, p[6] - p[0] + (short)4 * (p[5] - p[1]) + (short)5 * (p[4] - p[2]));
    }
    for (int i = 1; i <= 3; i++) {
        smoothed[-i] = is_constant ? 64 * border_value : smoothed[0];
        smoothed[width - 1 + i] = is_constant ? 64 * border_value : smoothed[width - 1];
        derived[-i] = is_constant ? 0 : derived[0];
        derived[width - 1 + i] = is_constant ? 0 : derived[width - 1];
    }
}

// A gradient does not fit a short, so it is `small` + `factor` * `large`, both of which do.
typedef struct {
    shorts_t small, large;
    int factor;
} gradient_t;

#define AT(row, dx) LOAD_SHORTS((row) + (dx))

INLINE gradient_t derivative_along_x(const short *row)
{
    const shorts_t outer = AT(row, 3) - AT(row, -3), middle = AT(row, 2) - AT(row, -2);
    const shorts_t inner = AT(row, 1) - AT(row, -1);
    const gradient_t gradient = {outer + inner, middle + inner, 4};
    return gradient;
}

// As 1 6 15 20 15 6 1 = (1 -2 -1 4 -1 -2 1) + 8 * (0 1 2 2 2 1 0).
INLINE gradient_t smoothing_along_x(const short *row)
{
    const shorts_t outer = AT(row, 3) + AT(row, -3), middle = AT(row, 2) + AT(row, -2);
    const shorts_t inner = AT(row, 1) + AT(row, -1);
    const shorts_t centre = AT(row, 0);
    const shorts_t small = outer - middle - middle - inner + (short)4 * centre;
    const gradient_t gradient = {small, middle + (short)2 * (inner + centre), 8};
    return gradient;
}

// The gradient of the even pixels, or of the odd ones, as ints.
INLINE sums_t widen(gradient_t gradient, int odd)
{
    const shorts_t ones = AS_SHORTS((sums_t)(1 << 16 * odd));
    return multiply_pairs(gradient.small, ones) + multiply_pairs(gradient.large, ones * (short)gradient.factor);
}

// Returns the sum of the gradient's squares over the pixels that have a value. `plane` may be null.
INLINE wide_sums_t finish(gradient_t gradient, shorts_t has_value, __global int *plane, int place, int count)
{
    gradient.small &= has_value;
    gradient.large &= has_value;
    const sums_t even = widen(gradient, 0), odd = widen(gradient, 1);
    if (plane) {
        union {
            sums_t vectors[2];
            int lanes[SHORT_LANES];
        } pixels;
        pixels.vectors[0].even = even.lo;
        pixels.vectors[0].odd = odd.lo;
        pixels.vectors[1].even = even.hi;
        pixels.vectors[1].odd = odd.hi;
        for (int i = 0; i < MIN(count, SHORT_LANES); i++)
            plane[place + i] = pixels.lanes[i];
    }
    return squares_of_pairs(even) + squares_of_pairs(odd);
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
    const int margin = border == BORDER_UNDEFINED ? 3 : 0;
    const int2 strip = strip_of_rows(height);
    wide_sums_t energy = 0;

    for (int y = strip.x; y < strip.y; y++) {
        filter_along_y(image + origin, pitch, width, height, y, border == BORDER_CONSTANT, border_value,
                       smoothed + PAD, derived + PAD);
        const short end = y >= margin && y < height - margin ? width - margin : 0;  // of the pixels that have a value
        for (int x = 0; x < width; x += SHORT_LANES) {
            const shorts_t columns = LANE_NUMBERS + (short)x;
            const shorts_t has_value = (columns >= (short)margin) & (columns < end);
            const shorts_t has_x = want_x ? has_value : (shorts_t)0, has_y = want_y ? has_value : (shorts_t)0;
            energy += finish(derivative_along_x(smoothed + PAD + x), has_x, gx_plane, y * width + x, width - x);
            energy += finish(smoothing_along_x(derived + PAD + x), has_y, gy_plane, y * width + x, width - x);
        }
    }
    const union {
        wide_sums_t vector;
        ulong lanes[SHORT_LANES / 4];
    } sums = {energy};
    ulong total = 0;
    for (int i = 0; i < SHORT_LANES / 4; i++)
        total += sums.lanes[i];
    energies[get_global_id(0)] = total;
}
