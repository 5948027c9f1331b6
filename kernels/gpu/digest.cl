// The digest of a frame's bytes, as reference/digest.py defines it. Each work-group sums its share of the words.
#include "common.h"

#define STEP 0x9e3779b97f4a7c15UL

INLINE ulong mixed(ulong word, int index)
{
    word += (ulong)(index + 1) * STEP;
    word = (word ^ word >> 30) * 0xbf58476d1ce4e5b9UL;
    word = (word ^ word >> 27) * 0x94d049bb133111ebUL;
    return word ^ word >> 31;
}

// The frame is `count` whole words, and then `odd_bytes` bytes.
__kernel void digest(PER_FRAME(const ulong, words), int count, int odd_bytes, PER_FRAME(ulong, sums))
{
    SELECT_FRAME(words);
    SELECT_FRAME(sums);
    words += SLACK / sizeof(ulong);
    __local ulong item_sums[GROUP_SIZE];
    const int item = get_local_id(0), items = get_local_size(0);
    const int2 share = share_of_group(count);

    ulong sum = 0;
    for (int i = share.x + item; i < share.y; i += items)
        sum += mixed(words[i], i);
    if (odd_bytes && get_global_id(0) == 0)
        sum += mixed(words[count] & ((1UL << 8 * odd_bytes) - 1), count);
    item_sums[item] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);

    if (item == 0) {
        for (int i = 1; i < items; i++)
            sum += item_sums[i];
        sums[get_group_id(0)] = sum;
    }
}
