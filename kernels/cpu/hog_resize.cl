// Fills the atlas: bilinear, in integers, from the frame itself. An item takes 32 rows of a layer.
// A tap is a source index, and the 256ths that the next index contributes.
// The host may list a row's taps in any order, and that is how hog_blocks.cl gets its pixels sorted into lanes.
#include "common.h"
#include "hog.h"
#include "vectors.h"

#define TILE_COLUMNS 65536  // whole rows
#define TILE_ROWS 32
#define TILE_ITEMS 1

INLINE uint8 blend_along_x(const ushort *blended, __global const int *index, __global const int *shares)
{
    const uint8 pairs = (uint8)(load_pair(blended + index[0]), load_pair(blended + index[1]),
                                load_pair(blended + index[2]), load_pair(blended + index[3]),
                                load_pair(blended + index[4]), load_pair(blended + index[5]),
                                load_pair(blended + index[6]), load_pair(blended + index[7]));
    const uint8 left = pairs & 0xffffu, right = pairs >> 16;
    return ((left << 8) + (right - left) * as_uint8(LOAD(__global, int, 8, shares)) + 32768u) >> 16;
}

SINGLE_KERNEL void resize(TILES, BATCH_VIEW(uchar), __global const int *restrict indices,
                          __global const int *restrict shares, PER_FRAME(uchar, atlas))
{
    SELECT_FRAME(image);
    SELECT_FRAME(atlas);
    ushort blended[MAX_SIDE + 16];  // two rows of the frame, mixed
    const tile_t tile = tiles[get_global_id(0)];
    const layer_t layer = layers[tile.layer];

    for (int y = tile.y; y < MIN(tile.y + TILE_ROWS, layer.lines); y++) {
        const ushort down = shares[layer.taps_y + y], up = 256 - down;
        __global const uchar *upper = image + origin + indices[layer.taps_y + y] * pitch;
        __global const uchar *lower = upper + (down ? pitch : 0);  // the last row has none below it
        for (int x = 0; x <= width; x += 16)
            STORE(__private, ushort, 16, blended + x,
                  CONVERT(ushort16, LOAD(__global, uchar, 16, upper + x)) * up +
                      CONVERT(ushort16, LOAD(__global, uchar, 16, lower + x)) * down);

        __global uchar *target = atlas + layer.atlas + y * layer.pitch;
        __global const int *index = indices + layer.taps_x, *share = shares + layer.taps_x;
        for (int x = 0; x < layer.pitch; x += 16) {
            const uint16 pixels = (uint16)(blend_along_x(blended, index + x, share + x),
                                           blend_along_x(blended, index + x + 8, share + x + 8));
            STORE(__global, uchar, 16, target + x, CONVERT(uchar16, pixels));
        }
    }
}
