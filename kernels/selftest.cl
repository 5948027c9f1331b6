// Uses a little of all that the real kernels need: vectors, built-ins, local memory, barriers and atomics.
// Adds the square roots of all the values to `total`, and SALT once for each work-group.
__kernel void selftest(__global const float *squares, __global int *total)
{
    __local int group_total;
    if (get_local_id(0) == 0)
        group_total = SALT;
    barrier(CLK_LOCAL_MEM_FENCE);

    const int16 roots = convert_int16(sqrt(vload16(get_global_id(0), squares)) + 0.5f);
    const int8 eight = roots.lo + roots.hi;
    const int4 four = eight.lo + eight.hi;
    atomic_add(&group_total, four.x + four.y + four.z + four.w);
    barrier(CLK_LOCAL_MEM_FENCE);

    if (get_local_id(0) == 0)
        atomic_add(total, group_total);
}
