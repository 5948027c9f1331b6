// Puts the hits in order and merges them by overlap, in one work-group. merge.py defines the answer; this gives the
// same one sooner, or declines. It declines a list longer than MOST_HITS, and any case that rounding or trimming
// might decide otherwise. The host then merges, so the answer never depends on who did.
//
//     before    count | .        | the hits, as they were found
//     after     count | kept     | the hits, in order | the `kept` hits that remain, in order
//     declined  count | DECLINED | the hits, as they were found
#include "common.h"
#include "hog.h"

#define DECLINED (-1)
#define DOUBT 4e-6f         // the overlaps below are within 1e-6 of the exact ones
#define LEAST_SHARE 0.001f  // and so are the host's, unless it trims a box to next to nothing

// The order among hits of one score and size.
INLINE bool precedes(hit_t a, hit_t b)
{
    if (a.class_index != b.class_index)
        return a.class_index < b.class_index;
    return a.y != b.y ? a.y < b.y : a.x < b.x;
}

// Intersection over union of the middle `share` of two windows. It goes by their centres, which floats hold exactly.
INLINE float overlap_of(hit_t a, hit_t b, float2 share)
{
    const float2 window_a = (float2)(a.width, a.height), window_b = (float2)(b.width, b.height);
    const float2 apart = fabs((float2)(a.x - b.x, a.y - b.y) + 0.5f * (window_a - window_b));
    const float2 size_a = window_a * share, size_b = window_b * share;
    const float2 common = clamp(0.5f * (size_a + size_b) - apart, (float2)0, fmin(size_a, size_b));
    return common.x * common.y / (size_a.x * size_a.y + size_b.x * size_b.y - common.x * common.y);
}

GROUP_KERNEL void merge(float share_x, float share_y, float max_overlap, PER_FRAME(int, found))
{
    SELECT_FRAME(found);
    __local hit_t hits[MOST_HITS];
    __local ushort order[MOST_HITS];  // order[0] is the index of the best hit
    __local uchar is_dropped[MOST_HITS];
    __local int in_doubt;
    __global hit_t *list = (__global hit_t *)(found + HITS_HEADER);
    const int item = get_local_id(0), count = found[0] <= MOST_HITS ? found[0] : 0;

    if (item == 0)
        in_doubt = found[0] > MOST_HITS || fmin(share_x, share_y) < LEAST_SHARE;
    for (int i = item; i < count; i += GROUP_SIZE) {
        hits[i] = list[i];
        is_dropped[i] = false;
    }
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);

    // A hit's place is the number of hits that precede it. Of two equal ones, the one found first comes first.
    for (int i = item; i < count; i += GROUP_SIZE) {
        const hit_t own = hits[i];
        int place = 0, ties = -1;
        for (int j = 0; j < count; j++) {
            place += hits[j].score > own.score;
            ties += hits[j].score == own.score;
        }
        for (int j = 0; ties && j < count; j++) {
            if (hits[j].score != own.score || j == i)
                continue;
            place += j < i ? !precedes(own, hits[j]) : precedes(hits[j], own);
            if (hits[j].width != own.width || hits[j].height != own.height)
                atomic_or(&in_doubt, 1);  // trimming moves them by different margins, and may swap them
        }
        order[place] = i;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    // Each round keeps the best hit that is left, and drops those after it that overlap it too much.
    int kept = 0;
    for (int best = 0; best < count; kept++) {
        const hit_t winner = hits[order[best]];
        if (item == 0)
            list[count + kept] = winner;
        for (int i = best + 1 + item; i < count; i += GROUP_SIZE) {
            if (is_dropped[i] || hits[order[i]].class_index != winner.class_index)
                continue;
            const float excess = overlap_of(winner, hits[order[i]], (float2)(share_x, share_y)) - max_overlap;
            is_dropped[i] = excess > 0;
            if (!(fabs(excess) > DOUBT))
                atomic_or(&in_doubt, 1);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        do
            best++;
        while (best < count && is_dropped[best]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    for (int i = item; i < count && !in_doubt; i += GROUP_SIZE)
        list[i] = hits[order[i]];
    if (item == 0)
        found[1] = in_doubt ? DECLINED : kept;
}
