// What the HOG kernels share. The host side is functions/hog/layout.py.
//
// A layer is one level of the pyramid, shifted by a few pixels when windows are wanted between block positions.
// Each step is one launch over many layers, and a table of tiles tells each work-group its part:
//
//     frame --resize--> atlas --blocks--> features --score--> hits --merge--> detections
//
// In the atlas a layer has a margin of 1 that is already reflected, so no later step needs border code.
// Features are stored in groups of LANES block columns, so that neighbouring lanes touch neighbouring floats:
//
//     [column / LANES][block row][feature][column % LANES]

typedef struct {
    int atlas;           // where its pixels start
    int pitch, lines;    // its size in the atlas, margin included
    int taps_x, taps_y;  // where its resize taps start
    int features;        // where its features start
    int columns, rows;   // of blocks
    int places_x;        // where the table of its windows' frame x starts; INT_MIN there means "not on the stride"
    int places_y;
    int box_width, box_height;  // of a window, in frame pixels
} layer_t;

typedef struct {
    int layer, x, y;
} tile_t;

// A kernel file states its tile as TILE_COLUMNS and TILE_ROWS, and a work-group's items as TILE_ITEMS. The host reads
// those numbers.
#define TILES __global const layer_t *restrict layers, __global const tile_t *restrict tiles

// The index of a block's first feature. The next feature is `lanes` further on.
INLINE int block_index(layer_t layer, int column, int row, int features, int lanes)
{
    return layer.features + (column / lanes * layer.rows + row) * features * lanes + column % lanes;
}

// OpenCV's polynomial for the arctangent on [0, 1], times `unit`. A true arctangent would move scores by 0.002.
#define ARCTANGENT(c, unit) \
    ((c) * (0.99978784f * (unit) + (c) * (c) * (-0.32580840f * (unit) + \
     (c) * (c) * (0.15557865f * (unit) + (c) * (c) * (-0.04432656f * (unit))))))

// For 9 bins over 180 degrees: where a gradient lies between the bins' centres, from 0 to 9, which is 0 again.
// It takes the smaller of |dx| and |dy| over the larger, |dx| - |dy|, and dx * dy.
#define DEFINE_BIN_POSITION(type)                                        \
    INLINE type bin_position(type ratio, type flatness, type slant)      \
    {                                                                    \
        const type from_axis = ARCTANGENT(ratio, 9 / M_PI_F);            \
        const type acute = flatness < 0.f ? 4.5f - from_axis : from_axis; \
        const type position = slant < 0.f ? 8.5f - acute : acute - 0.5f; \
        return position < 0.f ? position + 9.f : position;               \
    }

// The tuned path has 16x16 blocks of four cells. `weights` is [cell][pixel] along either axis. A block's first cell
// takes votes from pixels 0-11 and its second from 4-15, so each pixel of an 8-pixel run feeds three sums:
//
//                     the run that opens a block       the run that closes it
//     first cell      0  1  2  3  4  5  6  7           8  9 10 11  .  .  .  .
//     second cell     .  .  .  .  4  5  6  7           8  9 10 11 12 13 14 15
#define FIRST_CELL(pixel) weights[pixel]
#define SECOND_CELL(pixel) weights[16 + (pixel)]

// L2-Hys divides by the norm plus these.
#define FIRST_DAMPING(features) (0.1f * (features))
#define SECOND_DAMPING 0.001f

typedef struct {
    float x, y, width, height, score, class_index;
} hit_t;

// `hits` is a count, a word for hog_merge.cl, and a list of hit_t. It has room for every window, in no order.
#define HITS_HEADER 2

INLINE void report(float score, layer_t layer, int column, int row, __global const int *places, float threshold,
                   int class_index, __global int *hits)
{
    if (!(score >= threshold))
        return;
    const int x = places[layer.places_x + column], y = places[layer.places_y + row];
    if (x == INT_MIN || y == INT_MIN)
        return;
    const hit_t hit = {x, y, layer.box_width, layer.box_height, score, class_index};
    ((__global hit_t *)(hits + HITS_HEADER))[atomic_inc(hits)] = hit;
}
