// Copies a region without the stamps, borders and text at its edges, exactly as reference/stamps.py does.
// Built with PIXEL as uchar or ushort.
//
//     find_text      the box that text takes in each corner
//     find_stamps    for each segment of each side, the depth to erase
//     erase_stamps   the copy
#include "common.h"
#include "cpu/vectors.h"

#define SEGMENT 16  // the width of a vector
#define DEEPEST_STAMP 16
#define OVERLAP 2
#define COLUMNS (SEGMENT + 2 * OVERLAP)
#define LEAST_STEP 8
#define TIMES_ROUGHNESS 7
#define TIMES_FADING 8
#define LEAST_STAMP_COLUMNS 2
#define SOFT_SPAN 4
#define LEAST_BORDER_COLUMNS 14
#define DEEPEST_TEXT 128  // at most GROUP_SIZE
#define LEAST_STROKES 5
#define LEAST_TEXT_ROWS 4
#define LEAST_FEET 2
#define FOOT_SPAN 3
#define ROWS_PAST_FOOT 8
#define FOOT_TIMES_FADING 6

#define NO_STROKES ((int4)(-1, -1, 0, 0))
#define WITHIN(v, low, high) MIN(MAX(v, low), high)
#define DISTANCE(a, b) (MAX(a, b) - MIN(a, b))

typedef JOIN(PIXEL, 16) Pixels;

enum { TOP, BOTTOM, LEFT, RIGHT, SIDES };

// A side of the region, turned so that it is the top.
typedef struct {
    __global const PIXEL *first;
    int along, inwards;  // from one pixel to the next
    int length;
} Side;

INLINE Side side_of(__global const PIXEL *pixels, int pitch, int width, int height, int which)
{
    const bool is_level = which == TOP || which == BOTTOM, is_far = which == BOTTOM || which == RIGHT;
    const int across = is_level ? pitch : 1, last = (is_level ? height : width) - 1;
    Side side;
    side.first = pixels + (is_far ? last * across : 0);
    side.along = is_level ? 1 : pitch;
    side.inwards = is_far ? -across : across;
    side.length = is_level ? width : height;
    return side;
}

// The column is clamped to the side.
INLINE int pixel_at(const Side *side, int column, int row)
{
    return side->first[WITHIN(column, 0, side->length - 1) * side->along + row * side->inwards];
}

// What is bright both in a row and in the next one.
INLINE int upright_at(__global const PIXEL *row, int inwards, int column)
{
    const int here = row[column], next = row[column + inwards];
    return MIN(here, next);
}

// Of the columns from .x up to .y: the lowest and the highest upright value, and the mean step between neighbours.
INLINE int4 survey_row(__global const PIXEL *row, int inwards, int2 columns)
{
    int lowest = upright_at(row, inwards, columns.x), highest = lowest, steps = 0;
    for (int column = columns.x + 1; column < columns.y; column++) {
        const int before = upright_at(row, inwards, column - 1), value = upright_at(row, inwards, column);
        lowest = MIN(lowest, value);
        highest = MAX(highest, value);
        steps += DISTANCE(value, before);
    }
    return (int4)(lowest, highest, steps / (columns.y - columns.x - 1), 0);
}

// Whether the column ends just below this row, as a letter does. A beam's lobes, rings and fringes fade instead.
INLINE bool is_foot(__global const PIXEL *row, int inwards, int column, int least)
{
    int highest = 0, fading = 0;
    for (int past = FOOT_SPAN; past < FOOT_SPAN + ROWS_PAST_FOOT; past++) {
        const int value = upright_at(row + past * inwards, inwards, column);
        highest = MAX(highest, value);
        fading = MAX(fading, highest - value);
    }
    const int step = upright_at(row, inwards, column) - highest;
    return 2 * step > least && step > FOOT_TIMES_FADING * fading;
}

// The first and the last column before a stroke, and how many strokes are feet, up to LEAST_FEET.
// It is NO_STROKES if the row has too few for text.
INLINE int4 strokes_in_row(__global const PIXEL *row, int inwards, int2 columns, int least)
{
    int first = -1, last = -1, strokes = 0, feet = 0;
    for (int column = columns.x; column + 1 < columns.y; column++) {
        if (upright_at(row, inwards, column + 1) - upright_at(row, inwards, column) > least) {
            first = strokes ? first : column;
            last = column;
            strokes++;
            if (feet < LEAST_FEET && is_foot(row, inwards, column + 1, least))
                feet++;
        }
    }
    return strokes >= LEAST_STROKES ? (int4)(first, last, feet, 0) : NO_STROKES;
}

// The first and the last column to erase, and the depth, which is 0 without text.
INLINE int4 box_around(__local const int4 *strokes, int searched, int widest_margin)
{
    int left = INT_MAX, right = 0, top = searched, bottom = 0, rows = 0, feet = 0;
    for (int row = 0; row < searched; row++) {
        if (strokes[row].x >= 0) {
            left = MIN(left, strokes[row].x);
            right = MAX(right, strokes[row].y);
            top = MIN(top, row);
            feet = MAX(feet, strokes[row].z);
            bottom = row;
            rows++;
        }
    }
    if (rows < LEAST_TEXT_ROWS || top > widest_margin || bottom >= searched - 2 || feet < LEAST_FEET)
        return (int4)(0, 0, 0, 0);
    const int size = bottom - top + 2;
    return (int4)(left - 2 * size, right + 2 * size, MIN(bottom + 4 + size / 2, searched), 0);
}

// A work-group for each half of the top and of the bottom, with an item for each row.
GROUP_KERNEL void find_text(BATCH_VIEW(PIXEL), PER_FRAME(int4, boxes))
{
    SELECT_FRAME(image);
    SELECT_FRAME(boxes);
    __local int4 surveys[DEEPEST_TEXT];
    __local int4 strokes[DEEPEST_TEXT];
    const int corner = get_group_id(0), item = get_local_id(0), searched = MIN(height / 4, DEEPEST_TEXT);
    const Side side = side_of(image + origin, pitch, width, height, corner / 2);
    const int2 columns = corner % 2 ? (int2)(width / 2, width) : (int2)(0, width / 2);
    __global const PIXEL *row = side.first + MIN(item, searched - 1) * side.inwards;
    if (item < searched)
        surveys[item] = survey_row(row, side.inwards, columns);
    barrier(CLK_LOCAL_MEM_FENCE);

    if (item < searched) {
        int lowest = INT_MAX, highest = 0, roughness = INT_MAX;
        for (int other = 0; other < searched; other++) {
            lowest = MIN(lowest, surveys[other].x);
            highest = MAX(highest, surveys[other].y);
            roughness = MIN(roughness, surveys[other].z);
        }
        const int least = MAX(2 * (highest - lowest) / 5, LEAST_STEP + TIMES_ROUGHNESS * roughness);
        const bool can_have_strokes = surveys[item].y - surveys[item].x > least;
        strokes[item] = can_have_strokes ? strokes_in_row(row, side.inwards, columns, least) : NO_STROKES;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item == 0)
        boxes[corner] = box_around(strokes, searched, MAX(height / 8, DEEPEST_STAMP));
}

// The mean step between neighbours, in half of a segment's columns and in three rows.
INLINE int roughness_at(const Side *side, int first_column, int first_row)
{
    int steps = 0;
    for (int row = first_row; row < first_row + 3; row++) {
        for (int column = first_column + 1; column < first_column + COLUMNS / 2; column++) {
            const int before = pixel_at(side, column - 1, row), value = pixel_at(side, column, row);
            steps += DISTANCE(value, before);
        }
    }
    return steps / (3 * (COLUMNS / 2 - 1));
}

// The least step that is not noise, for the COLUMNS columns from `first`.
INLINE int least_step(const Side *side, int first, int deepest)
{
    const int one_half = roughness_at(side, first, deepest), other = roughness_at(side, first + COLUMNS / 2, deepest);
    return LEAST_STEP + TIMES_ROUGHNESS * MIN(one_half, other);
}

// The row in which the column's last step down ends, and how far the edge lies above that; or 0 for both.
// A step takes `span` rows.
INLINE int2 last_step(const Side *side, int column, int deepest, int span, int least)
{
    const int outermost = pixel_at(side, column, 0), second = pixel_at(side, column, 1);
    int end = 0, height = 0, highest = outermost;
    for (int depth = 1; depth <= deepest; depth++) {
        const int here = pixel_at(side, column, depth), highest_outside = highest;
        highest = MAX(highest, here);
        if (depth < span || highest_outside - here <= least)  // as nearly everywhere
            continue;
        const int next = pixel_at(side, column, depth + 1), last = pixel_at(side, column, depth + 2);
        const int inside = MAX(MAX(here, next), last), step = pixel_at(side, column, depth - span) - inside;
        if (step > least && step > TIMES_FADING * (inside - last) && 2 * step > highest_outside - inside) {
            end = depth;
            height = MAX(outermost, second) - inside;
        }
    }
    return (int2)(end, height);
}

// The rows that a stamp takes in the segment from `start`, or 0.
INLINE int stamp_depth(const Side *side, int start, int deepest)
{
    const int first = MIN(start, side->length - SEGMENT) - OVERLAP, least = least_step(side, first, deepest);
    int depth = 0, tallest = 0, with_step = 0;
    for (int i = 0; i < COLUMNS; i++) {
        const int2 step = last_step(side, first + i, deepest, 1, least);
        depth = MAX(depth, step.x);
        tallest = MAX(tallest, step.y);
        with_step += step.x > 0;
    }
    return tallest > least && with_step >= LEAST_STAMP_COLUMNS ? depth : 0;
}

// The same for a border.
INLINE int border_depth(const Side *side, int start, int deepest)
{
    const int first = WITHIN(start, deepest, side->length - SEGMENT - deepest) - OVERLAP;
    const int least = least_step(side, first, deepest);
    int ends[COLUMNS], heights[COLUMNS], depth = 0, tallest = 0, alike = 0;
    for (int i = 0; i < COLUMNS; i++) {
        const int2 step = last_step(side, first + i, deepest, SOFT_SPAN, least);
        ends[i] = step.x;
        heights[i] = step.y;
        depth = MAX(depth, step.x);
        tallest = MAX(tallest, step.y);
    }
    for (int i = 0; i < COLUMNS; i++)
        alike += ends[i] >= depth - 1 && 2 * heights[i] > tallest && heights[i] > least;
    return alike >= LEAST_BORDER_COLUMNS ? depth : 0;
}

// One item for each segment of each side. Every side has room in `depths` for as many `segments` as the longest.
GROUP_KERNEL void find_stamps(BATCH_VIEW(PIXEL), int segments, PER_FRAME(const int4, boxes), PER_FRAME(int, depths))
{
    SELECT_FRAME(image);
    SELECT_FRAME(boxes);
    SELECT_FRAME(depths);
    const int index = get_global_id(0), which = index / segments, segment = index % segments;
    if (which >= SIDES)
        return;
    const Side side = side_of(image + origin, pitch, width, height, which);
    const int start = segment * SEGMENT;
    if (start >= side.length)
        return;
    const int deepest = MIN(MIN(width, height) / 4, DEEPEST_STAMP);
    const int of_stamp = stamp_depth(&side, start, deepest), of_border = border_depth(&side, start, deepest);
    int depth = MAX(of_stamp, of_border);
    if (which == TOP || which == BOTTOM) {
        for (int corner = 2 * which; corner < 2 * which + 2; corner++) {
            const int4 box = boxes[corner];
            if (start + SEGMENT > box.x && start <= box.y)
                depth = MAX(depth, box.z);
        }
    }
    depths[index] = depth;
}

// One item for each square of SEGMENT pixels. The rows of `erased` are a whole number of segments long, and one
// segment of slack comes before the first.
GROUP_KERNEL void erase_stamps(BATCH_VIEW(PIXEL), int segments, PER_FRAME(const int, depths),
                               PER_FRAME(Pixels, erased))
{
    SELECT_FRAME(image);
    SELECT_FRAME(depths);
    SELECT_FRAME(erased);
    const int across = (width + SEGMENT - 1) / SEGMENT, square = get_global_id(0), segment = square % across;
    const int left = segment * SEGMENT, top = square / across * SEGMENT;
    const int first_row = depths[TOP * segments + segment], last_row = height - 1 - depths[BOTTOM * segments + segment];
    for (int y = top; y < MIN(top + SEGMENT, height); y++) {
        const int source = WITHIN(y, first_row, last_row);
        const int first = depths[LEFT * segments + source / SEGMENT];
        const int last = width - 1 - depths[RIGHT * segments + source / SEGMENT];
        __global const PIXEL *row = image + origin + y * pitch, *beyond = image + origin + source * pitch;
        __global Pixels *target = erased + 1 + y * across + segment;
        if (source == y && left >= first && left + SEGMENT - 1 <= last) {
            *target = LOAD(__global, PIXEL, 16, row + left);
        } else {
            PIXEL lanes[SEGMENT];
            for (int lane = 0; lane < SEGMENT; lane++) {
                const int own = row[MIN(left + lane, width - 1)], inner = beyond[WITHIN(left + lane, first, last)];
                lanes[lane] = MIN(own, inner);
            }
            *target = LOAD(__private, PIXEL, 16, lanes);
        }
    }
}
