// FAST-9 corners in two steps. mark_corners writes each corner's strength into a plane that is 0 elsewhere, and
// counts them by row. list_corners uses the counts to put every corner at its place in raster order.
// An item takes a strip of rows, a whole register of pixels at a time, so noise costs little more than footage.
#include "common.h"
#include "fast_ring.h"
#include "vectors.h"

#define PAD 64  // bytes on either side of a row of strengths

INLINE bytes_t lower(bytes_t a, bytes_t b)
{
    return MIN(a, b);
}

INLINE bytes_t higher(bytes_t a, bytes_t b)
{
    return MAX(a, b);
}

// a - b, or 0 where that would be negative.
INLINE bytes_t excess(bytes_t a, bytes_t b)
{
    return higher(a, b) - b;
}

// The level that some arc of 9 stays above (or, with the operations swapped, below).
// The arcs from 2i and from 2i + 1 share 8 pixels, so only 8 runs of 8 are needed, built up from pairs.
#define BEST_ARC(name, within, among)                                                          \
    INLINE bytes_t name(const bytes_t *ring, bytes_t best)                                     \
    {                                                                                          \
        bytes_t twos[8], fours[8];                                                             \
        UNROLL for (int i = 0; i < 8; i++)                                                     \
            twos[i] = within(ring[2 * i + 1], ring[(2 * i + 2) & 15]);                         \
        UNROLL for (int i = 0; i < 8; i++)                                                     \
            fours[i] = within(twos[i], twos[(i + 1) & 7]);                                     \
        UNROLL for (int i = 0; i < 8; i++) {                                                   \
            const bytes_t ninth = among(ring[2 * i], ring[(2 * i + 9) & 15]);                  \
            best = among(best, within(within(fours[i], fours[(i + 2) & 7]), ninth));           \
        }                                                                                      \
        return best;                                                                           \
    }
BEST_ARC(brightest_arc, lower, higher)
BEST_ARC(darkest_arc, higher, lower)

// The strength of each pixel that is a corner, and 0 for the others.
INLINE bytes_t strengths_at(__global const uchar *pixels, int pitch, bytes_t threshold)
{
    const bytes_t centre = LOAD_BYTES(__global, pixels);
    const bytes_t north = LOAD_BYTES(__global, pixels - 3 * pitch), south = LOAD_BYTES(__global, pixels + 3 * pitch);
    const bytes_t west = LOAD_BYTES(__global, pixels - 3), east = LOAD_BYTES(__global, pixels + 3);
    const bytes_t at_most = higher(excess(lower(higher(north, south), higher(west, east)), centre),
                                   excess(centre, higher(lower(north, south), lower(west, east))));
    if (!any_byte(excess(at_most, threshold)))
        return (bytes_t)0;

    bytes_t ring[16];
    UNROLL for (int i = 0; i < 16; i++)
        ring[i] = LOAD_BYTES(__global, pixels + ring_offset(i, pitch));
    const bytes_t contrast = higher(brightest_arc(ring, centre) - centre, centre - darkest_arc(ring, centre));
    return contrast > threshold ? contrast - (bytes_t)1 : (bytes_t)0;
}

INLINE void score_row(__global const uchar *pixels, int pitch, int width, bool is_inside, uchar threshold, uchar *row)
{
    for (int x = 0; x < width; x += BYTE_LANES)
        STORE_BYTES(__private, row + x, is_inside ? strengths_at(pixels + x, pitch, (bytes_t)threshold) : (bytes_t)0);
    // The margins were scored from pixels outside the picture.
    row[-1] = row[0] = row[1] = row[2] = 0;
    for (int x = -3; x < PAD - 3; x += BYTE_LANES)
        STORE_BYTES(__private, row + width + x, (bytes_t)0);
}

INLINE bytes_t suppress(const uchar *above, const uchar *row, const uchar *below, bool later_wins_tie)
{
    const bytes_t own = LOAD_BYTES(__private, row);
    const bytes_t earlier = higher(higher(LOAD_BYTES(__private, above - 1), LOAD_BYTES(__private, above)),
                                   higher(LOAD_BYTES(__private, above + 1), LOAD_BYTES(__private, row - 1)));
    const bytes_t later = higher(higher(LOAD_BYTES(__private, row + 1), LOAD_BYTES(__private, below - 1)),
                                 higher(LOAD_BYTES(__private, below), LOAD_BYTES(__private, below + 1)));
    return own > higher(excess(earlier, (bytes_t)(uchar)later_wins_tie), later) ? own : (bytes_t)0;
}

INLINE int sum_of_lanes(bytes_t values)
{
    uchar lanes[BYTE_LANES];
    STORE_BYTES(__private, lanes, values);
    int sum = 0;
    UNROLL for (int i = 0; i < BYTE_LANES; i++)
        sum += lanes[i];
    return sum;
}

SINGLE_KERNEL void mark_corners(BATCH_VIEW(uchar), int threshold, int nonmax, int later_wins_tie,
                                PER_FRAME(uchar, marks), int marks_pitch, PER_FRAME(int, row_counts))
{
    SELECT_FRAME(image);
    SELECT_FRAME(marks);
    SELECT_FRAME(row_counts);
    uchar strengths[3][PAD + MAX_SIDE + PAD];
    uchar *above = strengths[0] + PAD, *row = strengths[1] + PAD, *below = strengths[2] + PAD;
    const int2 strip = strip_of_rows(height);

    // Scoring runs one row ahead of suppression, so it starts two rows early.
    for (int y = strip.x - 2; y < strip.y; y++) {
        uchar *oldest = above;
        above = row;
        row = below;
        below = oldest;
        const bool is_inside = y + 1 >= 3 && y + 1 < height - 3;
        score_row(image + origin + (is_inside ? y + 1 : 0) * pitch, pitch, width, is_inside, threshold, below);
        if (y < strip.x)
            continue;

        int count = 0;
        // A lane's count must fit a byte, so a long row goes in pieces.
        for (int start = 0; start < width; start += 255 * BYTE_LANES) {
            bytes_t counts = 0;
            for (int x = start; x < MIN(start + 255 * BYTE_LANES, width); x += BYTE_LANES) {
                const bytes_t kept =
                    nonmax ? suppress(above + x, row + x, below + x, later_wins_tie) : LOAD_BYTES(__private, row + x);
                STORE_BYTES(__global, marks + y * marks_pitch + x, kept);
                counts += lower(kept, (bytes_t)1);
            }
            count += sum_of_lanes(counts);
        }
        row_counts[y] = count;
    }
}

// One bit for each of 64 marks that is not zero.
INLINE ulong bits_of_marks(__global const ulong *words, int count)
{
    ulong bits = 0;
    for (int i = 0; i < count; i++) {
        const ulong low_sevens = 0x7f7f7f7f7f7f7f7fUL;
        const ulong top_bits = (((words[i] & low_sevens) + low_sevens) | words[i]) & ~low_sevens;
        bits |= (top_bits * 0x0002040810204081UL) >> 56 << 8 * i;  // the product gathers them in its top byte
    }
    return bits;
}

// `found` is the count, the coverage grid's cells, which start at zero, then the list.
SINGLE_KERNEL void list_corners(PER_FRAME(const uchar, marks), int marks_pitch, PER_FRAME(const int, row_counts),
                                int left, int top, int width, int height, int grid_columns, int grid_rows, int capacity,
                                PER_FRAME(int, found))
{
    SELECT_FRAME(marks);
    SELECT_FRAME(row_counts);
    SELECT_FRAME(found);
    __global int *cells = found + 1, *list = cells + grid_columns * grid_rows;
    const int2 strip = strip_of_rows(height);
    int in_cell[256];  // one row of the grid
    for (int column = 0; column < grid_columns; column++)
        in_cell[column] = 0;
    int place = 0;
    for (int y = 0; y < strip.x; y++)
        place += row_counts[y];

    for (int y = strip.x; y < strip.y; y++) {
        __global const uchar *row = marks + y * marks_pitch;
        const int end = place + row_counts[y];
        for (int start = 0; place < end; start += 64) {
            __global const ulong *words = (__global const ulong *)(row + start);
            ulong bits = start + 64 <= width ? bits_of_marks(words, 8) : bits_of_marks(words, (width - start + 7) / 8);
            for (; bits; bits &= bits - 1, place++) {
                const int x = start + LOWEST_SET_BIT(bits);
                in_cell[cell_of(x, width, grid_columns)]++;
                if (place < capacity) {
                    list[3 * place] = left + x;
                    list[3 * place + 1] = top + y;
                    list[3 * place + 2] = row[x];
                }
            }
        }

        const int grid_row = cell_of(y, height, grid_rows);
        if (y == strip.y - 1 || cell_of(y + 1, height, grid_rows) != grid_row) {
            for (int column = 0; column < grid_columns; column++) {
                atomic_add(&cells[grid_row * grid_columns + column], in_cell[column]);
                in_cell[column] = 0;
            }
        }
    }
    if (strip.y == height)
        found[0] = place;
}
