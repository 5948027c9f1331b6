// The linear detector, for any geometry: a window's score is the dot product of its blocks with the weights.
//
// An item keeps 8 windows, one above the other, in registers, so each feature that it loads serves up to 8 of
// them. Four items share those windows, each taking every fourth feature.
//
// A window's rows go in `chunks` of CHUNK, at most 16, the last padded with zero weights.
// `weights` is [chunk][window column][feature][16].
#include "common.h"
#include "hog.h"

#define TILE_COLUMNS 32  // LANES
#define TILE_ROWS 8
#define TILE_ITEMS 128
#define SHARERS (TILE_ITEMS / LANES)
#define ROW_PITCH (FEATURES * LANES)

__kernel __attribute__((reqd_work_group_size(TILE_ITEMS, 1, 1)))
void score(TILES, PER_FRAME(const float, features), __global const float4 *restrict weights, float bias,
           int window_rows, int chunks, __global const int *restrict places, float threshold, int class_index,
           PER_FRAME(int, hits))
{
    SELECT_FRAME(features);
    SELECT_FRAME(hits);
    __local float shares[SHARERS][TILE_ROWS][LANES];
    const tile_t tile = tiles[get_group_id(0)];
    const layer_t layer = layers[tile.layer];
    const int lane = get_local_id(0) % LANES, sharer = get_local_id(0) / LANES, column = tile.x + lane;
    const bool fits_across = column + WINDOW_COLUMNS <= layer.columns;

    float sums[TILE_ROWS];
    UNROLL for (int i = 0; i < TILE_ROWS; i++)
        sums[i] = 0;

    for (int chunk = 0; fits_across && chunk < chunks; chunk++) {
        for (int feature = sharer; feature < FEATURES; feature += SHARERS) {
            _Pragma("unroll 8") for (int dx = 0; dx < WINDOW_COLUMNS; dx++) {
                float weight[16];
                UNROLL for (int i = 0; i < 16; i += 4) {
                    const float4 four = weights[((chunk * WINDOW_COLUMNS + dx) * FEATURES + feature) * 4 + i / 4];
                    weight[i] = four.x;
                    weight[i + 1] = four.y;
                    weight[i + 2] = four.z;
                    weight[i + 3] = four.w;
                }
                const int block = block_index(layer, column + dx, tile.y + chunk * CHUNK, FEATURES, LANES);
                __global const float *values = features + block + feature * LANES;
                UNROLL for (int row = 0; row < TILE_ROWS + CHUNK - 1; row++) {
                    const float value = values[row * ROW_PITCH];
                    UNROLL for (int i = 0; i < TILE_ROWS; i++)
                        if (row - i >= 0 && row - i < CHUNK)
                            sums[i] += value * weight[row - i];
                }
            }
        }
    }

    UNROLL for (int i = 0; i < TILE_ROWS; i++)
        shares[sharer][i][lane] = sums[i];
    barrier(CLK_LOCAL_MEM_FENCE);

    for (int i = sharer; i < TILE_ROWS; i += SHARERS) {
        float total = bias;
        UNROLL for (int s = 0; s < SHARERS; s++)
            total += shares[s][i][lane];
        if (fits_across && tile.y + i + window_rows <= layer.rows)
            report(total, layer, column, tile.y + i, places, threshold, class_index, hits);
    }
}
