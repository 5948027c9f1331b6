// Sums across a work-group. Every item must call these together. `shared` holds GROUP_SIZE values.

// The sum of `value` over the items before this one; *total gets the sum over all.
// Two levels of 16 need four barriers, where doubling steps need sixteen.
INLINE int sum_before(int value, int *total, __local int *shared)
{
    const int item = get_local_id(0), first = item & ~15;
    shared[item] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    int before = 0;
    for (int i = 0; i < 16; i++)
        before += first + i < item ? shared[first + i] : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item == first + 15)
        shared[item >> 4] = before + value;
    barrier(CLK_LOCAL_MEM_FENCE);
    int all = 0;
    for (int i = 0; i < GROUP_SIZE / 16; i++) {
        all += shared[i];
        before += i < item >> 4 ? shared[i] : 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    *total = all;
    return before;
}

INLINE int group_sum(int value, __local int *shared)
{
    int total;
    sum_before(value, &total, shared);
    return total;
}
