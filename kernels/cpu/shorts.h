// Vectors of as many 16-bit integers as one of the processor's registers holds, and sums of their products.
// Like vectors.h, this names instructions where the compiler allows it, and is standard OpenCL C elsewhere.
#include "vectors.h"

#if defined(__clang__) && defined(__x86_64__) && defined(__AVX512BW__)

#define SHORT_LANES 32
typedef short shorts_t __attribute__((ext_vector_type(32)));
typedef int16 sums_t;
#define LOAD_AS_SHORTS(pointer) CONVERT(shorts_t, LOAD_BYTES(__global, pointer))
#define LANE_NUMBERS (shorts_t)(FIRST_16_LANES, FIRST_16_LANES + (short)16)
#define multiply_pairs __builtin_ia32_pmaddwd512
typedef long8 wide_sums_t;
typedef shorts_t __attribute__((aligned(1), may_alias)) unaligned_shorts_t;
#define LOAD_SHORTS(pointer) (*(const unaligned_shorts_t *)(pointer))
#define STORE_SHORTS(pointer, value) (*(unaligned_shorts_t *)(pointer) = (value))
#define AS_SHORTS(values) __builtin_astype(values, shorts_t)
#define AS_WIDE_SUMS as_long8

#else

#define SHORT_LANES 16
typedef short16 shorts_t;
typedef int8 sums_t;
#define LOAD_AS_SHORTS(pointer) CONVERT(short16, LOAD(__global, uchar, 16, pointer))
#define LANE_NUMBERS FIRST_16_LANES
typedef long4 wide_sums_t;
#define LOAD_SHORTS(pointer) LOAD(__private, short, 16, pointer)
#define STORE_SHORTS(pointer, value) STORE(__private, short, 16, pointer, value)
#define AS_SHORTS as_short16
#define AS_WIDE_SUMS as_long4

#if defined(__clang__) && defined(__x86_64__) && defined(__AVX2__)
#define multiply_pairs __builtin_ia32_pmaddwd256
#else
// Multiplies lane by lane, and adds each even lane's product to the next one's.
INLINE sums_t multiply_pairs(shorts_t a, shorts_t b)
{
    const int16 products = CONVERT(int16, a) * CONVERT(int16, b);
    return products.even + products.odd;
}
#endif

#endif

#define FIRST_16_LANES (short16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15)

// The squares of two neighbouring lanes, added.
INLINE wide_sums_t squares_of_pairs(sums_t values)
{
    const wide_sums_t pairs = AS_WIDE_SUMS(values), low = pairs << 32 >> 32, high = pairs >> 32;
    return low * low + high * high;
}

INLINE sums_t add_neighbours(sums_t a, sums_t b)
{
    return (sums_t)(a.even, b.even) + (sums_t)(a.odd, b.odd);
}

// The total of each of eight vectors.
INLINE int8 totals_of(const sums_t *sums)
{
    const sums_t low = add_neighbours(add_neighbours(sums[0], sums[1]), add_neighbours(sums[2], sums[3]));
    const sums_t high = add_neighbours(add_neighbours(sums[4], sums[5]), add_neighbours(sums[6], sums[7]));
    const sums_t all = add_neighbours(low, high);
#if SHORT_LANES == 32
    return all.even + all.odd;
#else
    return all;
#endif
}
