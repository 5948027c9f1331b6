// The window's per-pixel views; reference/display.py defines them. PIXEL is the frame's type.
// No kernel here has a barrier or an atomic, so the same code suits CPUs.

#include "common.h"

// In the order of MODES in engine/display.py.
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

// The integer square root, at most 255, found bit by bit: a driver's sqrt may round either way.
INLINE int root(int value)
{
    int found = 0;
    UNROLL for (int bit = 128; bit; bit >>= 1)
        found |= (found | bit) * (found | bit) <= value ? bit : 0;
    return found;
}

// A step of one grey level gives a gradient of 640, so this is about the height of an edge.
#define EDGE(gradient) ((gradient) >> 9)
#define SQUARED(i) (EDGE(gx[i]) * EDGE(gx[i]) + EDGE(gy[i]) * EDGE(gy[i]))

// An item makes `run` pixels of a row: one on a GPU, all on a CPU, which vectorises each of the plain loops.
__kernel void picture(VIEW(PIXEL), __global const uchar *restrict colour, __global const int *restrict gx,
                      __global const int *restrict gy, __global const Knobs *restrict knobs_at,
                      __global const uint *restrict palette, int has_colour, int mode, int run,
                      __global uint *restrict out)
{
    const int x = get_global_id(0) * run, y = get_global_id(1);
    if (x >= width)
        return;
    const size_t at = (size_t)y * width + x;
    const Knobs knobs = *knobs_at;
    image += origin + y * pitch + x;
    out += at;
    if (mode != MODE_PICTURE) {
        gx += at;
        gy += at;
    }

    if (mode == MODE_MAGNITUDE) {
        for (int i = 0; i < run; i++)
            out[i] = root(4 * SQUARED(i)) * GREY;
    } else if (mode >= MODE_X) {
        __global const int *gradient = mode == MODE_X ? gx : gy;
        for (int i = 0; i < run; i++)
            out[i] = MIN(MAX(128 + EDGE(gradient[i]), 0), 255) * GREY;
    } else if (has_colour) {
        colour += 3 * at;
        for (size_t i = 0; i < (size_t)run; i++)
            out[i] = level(colour[3 * i], knobs) | level(colour[3 * i + 1], knobs) << 8 |
                     level(colour[3 * i + 2], knobs) << 16;
    } else {
        for (int i = 0; i < run; i++)
            out[i] = palette[level(image[i], knobs)];
    }
    if (mode == MODE_PEAKING)
        for (int i = 0; i < run; i++)
            out[i] = SQUARED(i) > knobs.peaking_squared ? PEAKING : out[i];
    for (int i = 0; i < run; i++) {
        const int value = image[i], stripe = (x + y + i) >> 2 & 1;
        uint shown = out[i];
        shown = stripe & (value <= knobs.zebra_low) ? ZEBRA_LOW : shown;
        shown = stripe & (value >= knobs.zebra_high) ? ZEBRA_HIGH : shown;
        out[i] = shown | OPAQUE;
    }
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
