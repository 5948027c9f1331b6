// Fills the atlas: bilinear, in integers, from the frame itself. An item takes a tile of a layer.
// A tap is a source index, and the 256ths that the next index contributes.
// For each row, it mixes two rows of the frame, and then the pair of mixed values at each of the row's taps.
#include "common.h"
#include "hog.h"
#include "vectors.h"
#include "products.h"

#define TILE_COLUMNS 1024
#define TILE_ROWS 32
#define TILE_ITEMS 1

#define BIAS 32768  // taken from each mixed value, so that it fits a signed short

// Where the picture shrinks by 2 at most, four taps' pairs lie within 16 bytes, and one instruction picks them out.
// This gives the numbers of those bytes for eight taps, or 0 if they lie too far apart.
INLINE int8 selectors_of(int8 index)
{
    const int8 offset = index - index.s00004444, is_far = (offset < 0) | (offset > 6);
    const int4 folded = is_far.lo | is_far.hi;
    return folded.x | folded.y | folded.z | folded.w ? (int8)0 : offset * 0x02020202 + 0x03020100;
}

INLINE int8 blend_along_x(const short *mixed, __global const int *index, const int8 *selectors, int8 weights)
{
    int8 pairs;
    if (CAN_SELECT_BYTES && *(const int *)selectors)
        pairs = select_bytes(mixed + index[0], mixed + index[4], *selectors);
    else
        pairs = (int8)(load_pair(mixed + index[0]), load_pair(mixed + index[1]), load_pair(mixed + index[2]),
                       load_pair(mixed + index[3]), load_pair(mixed + index[4]), load_pair(mixed + index[5]),
                       load_pair(mixed + index[6]), load_pair(mixed + index[7]));
    return (multiply_halves(pairs, weights) + (256 * BIAS + 32768)) >> 16;
}

SINGLE_KERNEL void resize(TILES, BATCH_VIEW(uchar), __global const int *restrict indices,
                          __global const int *restrict shares, PER_FRAME(uchar, atlas))
{
    SELECT_FRAME(image);
    SELECT_FRAME(atlas);
    short mixed[MAX_SIDE + 32];
    int8 selectors[TILE_COLUMNS / 8], weights[TILE_COLUMNS / 8];
    const tile_t tile = tiles[get_global_id(0)];
    const layer_t layer = layers[tile.layer];
    const int columns = MIN(TILE_COLUMNS, layer.pitch - tile.x);
    __global const int *index = indices + layer.taps_x + tile.x;

    int first = width, last = 0;  // of the frame's columns that the tile needs
    for (int x = 0; x < columns; x++) {
        first = MIN(first, index[x]);
        last = MAX(last, index[x] + 1);
    }
    for (int x = 0; x < columns; x += 8) {
        const int8 share = LOAD(__global, int, 8, shares + layer.taps_x + tile.x + x);
        weights[x / 8] = (share << 16) + 256 - share;
        selectors[x / 8] = selectors_of(LOAD(__global, int, 8, index + x));
    }

    for (int y = tile.y; y < MIN(tile.y + TILE_ROWS, layer.lines); y++) {
        const ushort down = shares[layer.taps_y + y], up = 256 - down;
        __global const uchar *upper = image + origin + indices[layer.taps_y + y] * pitch;
        __global const uchar *lower = upper + (down ? pitch : 0);  // the last row has none below it
        _Pragma("unroll 4") for (int x = first & ~15; x <= last; x += 16) {
            const ushort16 value = CONVERT(ushort16, LOAD(__global, uchar, 16, upper + x)) * up +
                                   CONVERT(ushort16, LOAD(__global, uchar, 16, lower + x)) * down;
            STORE(__private, short, 16, mixed + x, as_short16(value ^ (ushort)BIAS));
        }

        __global uchar *target = atlas + layer.atlas + y * layer.pitch + tile.x;
        for (int i = 0; i < columns / 8; i += 2) {
            const int16 pixels = (int16)(blend_along_x(mixed, index + 8 * i, selectors + i, weights[i]),
                                         blend_along_x(mixed, index + 8 * i + 8, selectors + i + 1, weights[i + 1]));
            STORE(__global, uchar, 16, target + 8 * i, CONVERT(uchar16, pixels));
        }
    }
}
