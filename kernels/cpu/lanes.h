// Vectors of as many floats as one of the processor's registers holds. The host defines LANES as 8 or 16.
// Each lane does the same arithmetic at either width, so the width does not change a result.
#include "vectors.h"

typedef JOIN(float, LANES) floats_t;
typedef JOIN(int, LANES) ints_t;

#define TO_FLOATS(values) CONVERT(JOIN(float, LANES), values)
#define TO_INTS(values) CONVERT(JOIN(int, LANES), values)

// Each lane takes the value of the lane to its right.
INLINE floats_t from_the_right(floats_t values, float beyond)
{
#if LANES == 8
    return (floats_t)(values.s1234, values.s567, beyond);
#else
    return (floats_t)(values.s12345678, values.s9abc, values.sdef, beyond);
#endif
}

// `values` in the lanes where a comparison held, and 0 in the others.
INLINE floats_t where(ints_t mask, floats_t values)
{
    return JOIN(as_float, LANES)(mask & JOIN(as_int, LANES)(values));
}

INLINE floats_t magnitude_of(floats_t values)
{
    return where((ints_t)INT_MAX, values);
}

INLINE floats_t square_root(floats_t values)
{
    return JOIN(square_root_, LANES)(values);
}
