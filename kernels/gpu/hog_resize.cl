// Fills the atlas: bilinear, in integers, from the frame itself. An item takes 16 rows of one column.
// A tap is a source index, and the 256ths that the next index contributes.
#include "common.h"
#include "hog.h"

#define TILE_COLUMNS 128
#define TILE_ROWS 32
#define TILE_ITEMS 256
#define ITEM_ROWS (TILE_COLUMNS * TILE_ROWS / TILE_ITEMS)

GROUP_KERNEL void resize(TILES, BATCH_VIEW(uchar), __global const int *restrict indices,
                         __global const int *restrict shares, PER_FRAME(uchar, atlas))
{
    SELECT_FRAME(image);
    SELECT_FRAME(atlas);
    const tile_t tile = tiles[get_group_id(0)];
    const layer_t layer = layers[tile.layer];
    const int x = tile.x + get_local_id(0) % TILE_COLUMNS, top = tile.y + get_local_id(0) / TILE_COLUMNS * ITEM_ROWS;
    const int source_x = origin + indices[layer.taps_x + x], right = shares[layer.taps_x + x];
    if (top >= layer.lines)
        return;

    UNROLL for (int i = 0; i < ITEM_ROWS; i++) {
        const int y = top + i, down = shares[layer.taps_y + y];
        __global const uchar *upper = image + source_x + indices[layer.taps_y + y] * pitch;
        __global const uchar *lower = upper + (down ? pitch : 0);  // the last row has none below it
        const int above = upper[0] * (256 - right) + upper[1] * right;
        const int below = lower[0] * (256 - right) + lower[1] * right;
        atlas[layer.atlas + y * layer.pitch + x] = (above * (256 - down) + below * down + 32768) >> 16;
    }
}
