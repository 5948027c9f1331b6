// Min/max location for any PIXEL type. Pixels are compared as integer keys, so that every device agrees on
// zeros, denormals and NaN whatever its floating-point mode.

#define NO_KEY INT_MIN  // NaN's key. It equals no extreme, since those start from -INT_MAX and INT_MAX.

#if PIXEL_IS_FLOAT
typedef int stored_t;  // a float's bits
INLINE int key_of(int bits)
{
    const int magnitude = bits & 0x7fffffff;
    return magnitude > 0x7f800000 ? NO_KEY : bits < 0 ? -magnitude : magnitude;
}
#else
typedef PIXEL stored_t;
INLINE int key_of(PIXEL value)
{
    return value;
}
#endif

// The extremes of some pixels: .x the lowest key, .y the highest, .z and .w how many pixels hold them.
typedef int4 extremes_t;
#define NO_EXTREMES ((int4)(INT_MAX, -INT_MAX, 0, 0))

INLINE extremes_t combine(extremes_t a, extremes_t b)
{
    const int low = MIN(a.x, b.x), high = MAX(a.y, b.y);
    const int low_count = (a.x == low ? a.z : 0) + (b.x == low ? b.z : 0);
    const int high_count = (a.y == high ? a.w : 0) + (b.y == high ? b.w : 0);
    return (int4)(low, high, low_count, high_count);
}

INLINE extremes_t with_pixel(extremes_t so_far, stored_t value)
{
    const int key = key_of(value);
    return key == NO_KEY ? so_far : combine(so_far, (int4)(key, key, 1, 1));
}

// How many pixels of `part` hold the whole image's lowest (.x) and highest (.y) value.
INLINE int2 share_of(extremes_t part, extremes_t whole)
{
    return (int2)(part.x == whole.x ? part.z : 0, part.y == whole.y ? part.w : 0);
}

// `found` is the whole image's extremes_t, then rows of: the i-th minimum's x, y, the i-th maximum's x, y.
INLINE void store_location(__global int *found, int is_maximum, int place, int x, int y)
{
    found[4 + 4 * place + 2 * is_maximum] = x;
    found[5 + 4 * place + 2 * is_maximum] = y;
}
