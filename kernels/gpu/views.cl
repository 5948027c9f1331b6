// The window's per-pixel views; reference/views.py defines them. PIXEL is the frame's type.
// No kernel here has a barrier or an atomic, so the same code suits CPUs.

#include "common.h"

// In the order of MODES in views.py.
#define MODE_PICTURE 0
#define MODE_PEAKING 1
#define MODE_MAGNITUDE 2
#define MODE_X 3

#define LEVELS_SHIFT 23
#define OPAQUE 0xff000000u
#define GREY 0x010101u
#define PEAKING 0xff3030u
#define ZEBRA_HIGH 0xff4040u
#define ZEBRA_LOW 0x408cffu

// In a buffer, so that they can change with every frame while the plan stays.
typedef struct {
    uint low, high, gain;
    int peaking_squared, zebra_low, zebra_high;
} Knobs;

INLINE uint level(uint value, Knobs knobs)
{
    const uint above = MIN(MAX(value, knobs.low), knobs.high) - knobs.low;
    return (above * knobs.gain + (1u << (LEVELS_SHIFT - 1))) >> LEVELS_SHIFT;
}

// One item per pixel of `out`, whose rows are padded to whole work-groups. The items of the padding read up to 63
// values past the end of their inputs, which all have that much slack; without a bounds test, CPUs vectorise this.
__kernel void picture(VIEW(PIXEL), __global const uchar *restrict colour, __global const int *restrict gx,
                      __global const int *restrict gy, __global const Knobs *restrict knobs_at, int has_colour,
                      int mode, __global uint *restrict out)
{
    const int x = get_global_id(0), y = get_global_id(1);
    const size_t at = (size_t)y * width + get_global_id(0);
    const Knobs knobs = *knobs_at;
    const int value = (image + origin + y * pitch)[get_global_id(0)];

    uint shown = level(value, knobs) * GREY;
    if (has_colour)
        shown = level(colour[3 * at], knobs) | level(colour[3 * at + 1], knobs) << 8 |
                level(colour[3 * at + 2], knobs) << 16;
    if (mode != MODE_PICTURE) {
        const int across = gx[at] >> 9, down = gy[at] >> 9, squared = across * across + down * down;
        if (mode == MODE_PEAKING) {
            shown = squared > knobs.peaking_squared ? PEAKING : shown;
        } else {
            int grey = 128 + (mode == MODE_X ? across : down);
            if (mode == MODE_MAGNITUDE) {
                // The integer square root, bit by bit: a driver's sqrt may round either way.
                grey = 0;
                UNROLL for (int bit = 128; bit; bit >>= 1)
                    grey |= (grey | bit) * (grey | bit) <= 4 * squared ? bit : 0;
            }
            shown = MIN(MAX(grey, 0), 255) * GREY;
        }
    }
    const bool stripe = (x + y) & 4;
    shown = stripe & (value <= knobs.zebra_low) ? ZEBRA_LOW : shown;
    shown = stripe & (value >= knobs.zebra_high) ? ZEBRA_HIGH : shown;
    out[y * get_global_size(0) + get_global_id(0)] = shown | OPAQUE;
}

// One item per upright strip, with 256 counters of its own, which start at zero.
__kernel void waveform(VIEW(PIXEL), int shift, __global uint *restrict counts)
{
    const int strip = get_global_id(0), strips = get_global_size(0);
    const int first = strip * width / strips, end = (strip + 1) * width / strips;
    counts += 256 * strip;
    for (int y = 0; y < height; y++)
        for (int x = first; x < end; x++)
            counts[(image[origin + y * pitch + x] >> shift) & 255]++;
}

// One item per band of rows, with counters of its own for red, green and blue. The host adds the bands up.
__kernel void colour_counts(__global const uchar *restrict colour, int width, int height,
                            __global uint *restrict counts)
{
    const int2 rows = band_of_rows(height);
    counts += 3 * 256 * get_group_id(0);
    for (int at = rows.x * width; at < rows.y * width; at++) {
        counts[colour[3 * at + 2]]++;
        counts[256 + colour[3 * at + 1]]++;
        counts[512 + colour[3 * at]]++;
    }
}
