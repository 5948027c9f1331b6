// The pyramid that flow is followed in. Its levels lie in one buffer, each half the size of the one before.
// The host lays them out, and gives a row of origin, pitch, width and height for each.

#define RADIUS 10  // of the window round a point
#define SIDE (2 * RADIUS + 1)

// Beyond a level's edges, its outermost pixels repeat. The GPU style clamps both coordinates. The CPU style clamps
// only y, and stores the repeats in this many bytes on either side of each row.
#define MARGIN 64

typedef struct {
    __global const uchar *pixels;
    int pitch, width, height;
} Level;

INLINE Level level_of(__global const uchar *pyramid, int4 layout)
{
    const Level level = {pyramid + layout.x, layout.y, layout.z, layout.w};
    return level;
}

INLINE int clamped(int position, int length)
{
    return MIN(MAX(position, 0), length - 1);
}

INLINE __global const uchar *row_of(Level level, int y)
{
    return level.pixels + clamped(y, level.height) * level.pitch;
}

// The filter that smooths a level before it is halved. Its weights add up to 16.
#define BINOMIAL(a, b, c, d, e) ((a) + (e) + (((b) + (c) + (d)) << 2) + ((c) << 1))
