// Min/max location in two steps: each row's extremes, then the locations in the rows that hold the image's.
// The rows' counts say where in the list each row starts, so the list is in raster order with no sorting.
#include "common.h"
#include "extremes.h"
#include "group.h"

INLINE extremes_t combine_group(extremes_t own, __local extremes_t *shared)
{
    const int item = get_local_id(0);
    shared[item] = own;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item < 16) {
        for (int i = item + 16; i < GROUP_SIZE; i += 16)
            own = combine(own, shared[i]);
        shared[item] = own;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    extremes_t all = shared[0];
    for (int i = 1; i < 16; i++)
        all = combine(all, shared[i]);
    return all;
}

// A work-group for each row.
GROUP_KERNEL void row_extremes(BATCH_VIEW(stored_t), PER_FRAME(extremes_t, per_row))
{
    SELECT_FRAME(image);
    SELECT_FRAME(per_row);
    __local extremes_t shared[GROUP_SIZE];
    const int y = get_group_id(0);
    extremes_t own = NO_EXTREMES;
    for (int x = get_local_id(0); x < width; x += GROUP_SIZE)
        own = with_pixel(own, image[origin + y * pitch + x]);
    const extremes_t row = combine_group(own, shared);
    if (get_local_id(0) == 0)
        per_row[y] = row;
}

// A work-group for each band of rows. Each works out the whole image's extremes for itself, which saves a launch.
GROUP_KERNEL void list_extremes(BATCH_VIEW(stored_t), int left, int top, PER_FRAME(const extremes_t, per_row),
                                int capacity, PER_FRAME(int, found))
{
    SELECT_FRAME(image);
    SELECT_FRAME(per_row);
    SELECT_FRAME(found);
    __local extremes_t shared[GROUP_SIZE];
    __local int sums[GROUP_SIZE];
    const int item = get_local_id(0);
    const int2 band = band_of_rows(height);

    extremes_t own = NO_EXTREMES;
    for (int y = item; y < height; y += GROUP_SIZE)
        own = combine(own, per_row[y]);
    const extremes_t whole = combine_group(own, shared);
    if (get_global_id(0) == 0)
        vstore4(whole, 0, found);

    // Each item takes a run of the band's pixels, so that the order of the items is raster order.
    const int pixels = (band.y - band.x) * width, run = (pixels + GROUP_SIZE - 1) / GROUP_SIZE;
    const int first = MIN(item * run, pixels), last = MIN(first + run, pixels);

    int2 above = 0, inside = 0;
    for (int y = item; y < band.y; y += GROUP_SIZE) {
        const int2 share = share_of(per_row[y], whole);
        above += y < band.x ? share : (int2)0;
        inside += y < band.x ? (int2)0 : share;
    }

    UNROLL for (int is_maximum = 0; is_maximum < 2; is_maximum++) {
        const int wanted = is_maximum ? whole.y : whole.x;
        const int start = group_sum(is_maximum ? above.y : above.x, sums);
        const int in_band = group_sum(is_maximum ? inside.y : inside.x, sums);
        const int end = in_band && start < capacity ? last : first;

        int count = 0, total;
        for (int i = first; i < end; i++)
            count += key_of(image[origin + (band.x + i / width) * pitch + i % width]) == wanted;
        int place = start + sum_before(count, &total, sums);
        for (int i = first; count && i < end && place < capacity; i++) {
            const int x = i % width, y = band.x + i / width;
            if (key_of(image[origin + y * pitch + x]) == wanted)
                store_location(found, is_maximum, place++, left + x, top + y);
        }
    }
}
