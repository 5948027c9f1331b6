// Pyramidal Lucas-Kanade tracking, for both styles. It is all in integers, so every device gives the same tracks.
//
// A window of the first picture is looked for in the second. Each step solves
//
//     (sum of gradient * gradient) * step = (sum of gradient * first) - (sum of gradient * second)
//
// where the second picture is sampled between its pixels. Bilinear sampling is linear, so the last sum is a blend of
// four sums at whole pixels. Those are taken once, and serve every step until the estimate crosses to another pixel.
//
// The file that includes this one supplies the sums: the type Window, take_window, correlate and moments.

#define SUBPIXEL_BITS 10  // positions and shifts are in 1/1024 of a pixel
#define ONE_PIXEL (1 << SUBPIXEL_BITS)
#define MAX_STEPS 20           // on each level
#define LAST_STEP 10           // a step this short ends the search on the finest level: 0.01 pixels
#define LAST_COARSE_STEP 32    // and on the others
#define MIN_EIGENVALUE 11560   // a mean squared gradient of 0.1, in grey levels a pixel, in the weakest direction
#define INVERSE_BITS 44        // the inverse of the gradients' matrix is scaled by 2^44
#define GRADIENT_BITS 4        // gradients are in 1/16 of a grey level a pixel
#define DRIFT_SCALE 64         // drifts are in 1/64 of a pixel
#define MAX_DRIFT (32 * DRIFT_SCALE)

INLINE long squared_length(int2 vector)
{
    return (long)vector.x * vector.x + (long)vector.y * vector.y;
}

// Whether a position lies in the picture, or at most `beyond` outside the centres of its outermost pixels.
INLINE bool lies_within(int2 position, int width, int height, int beyond)
{
    return position.x >= -beyond && position.x <= (width - 1) * ONE_PIXEL + beyond &&
           position.y >= -beyond && position.y <= (height - 1) * ONE_PIXEL + beyond;
}

// `products` is the sums of gx * gx, gx * gy and gy * gy. A plain patch or a straight edge cannot be followed.
INLINE bool has_texture(int3 products)
{
    const long xx = products.x - MIN_EIGENVALUE, xy = products.y, yy = products.z - MIN_EIGENVALUE;
    return xx >= 0 && yy >= 0 && xx * yy >= xy * xy;
}

INLINE int3 inverse_of(int3 products)
{
    const long xx = products.x, xy = products.y, yy = products.z;
    // The scale is split between the two sides, so that neither overflows.
    const long scale = 1L << 31, determinant = (xx * yy - xy * xy) >> (INVERSE_BITS - 31);
    return (int3)((int)(yy * scale / determinant), (int)(-xy * scale / determinant), (int)(xx * scale / determinant));
}

// `sums` is those at four pixels: top left, top right, bottom left and bottom right.
INLINE int blend(int4 sums, int2 fraction)
{
    const long top = (long)sums.x * (ONE_PIXEL - fraction.x) + (long)sums.y * fraction.x;
    const long bottom = (long)sums.z * (ONE_PIXEL - fraction.x) + (long)sums.w * fraction.x;
    return (top * (ONE_PIXEL - fraction.y) + bottom * fraction.y + ONE_PIXEL * ONE_PIXEL / 2) >> 2 * SUBPIXEL_BITS;
}

INLINE int2 solve(int3 inverse, int2 mismatch)
{
    const int bits = INVERSE_BITS - GRADIENT_BITS - SUBPIXEL_BITS;
    const long x = (long)inverse.x * mismatch.x + (long)inverse.y * mismatch.y;
    const long y = (long)inverse.y * mismatch.x + (long)inverse.z * mismatch.y;
    return (int2)((int)((x + (1L << (bits - 1))) >> bits), (int)((y + (1L << (bits - 1))) >> bits));
}

// Whether the second picture has the window's gradients where `sums` were taken, at a third of their strength or more.
// The steps come to rest somewhere even in unrelated noise, and often find their way back from there.
INLINE bool looks_alike(int3 products, int8 sums)
{
    const long across = (long)sums.s1 - sums.s0 + sums.s3 - sums.s2, down = (long)sums.s6 - sums.s4 + sums.s7 - sums.s5;
    return 3 * (across + down) * (1 << GRADIENT_BITS) >= 2 * ((long)products.x + products.z);
}

// Improves *shift on one level, for the window round the pixel `centre`. Returns whether it found its like.
INLINE bool refine(Window *window, Level first, Level second, int2 centre, int last_step, int2 *shift)
{
    const int8 own = take_window(window, first, centre);
    const bool is_textured = has_texture(own.s012);
    const int3 inverse = is_textured ? inverse_of(own.s012) : (int3)0;
    int2 position = centre * ONE_PIXEL + *shift, step_before = 0;
    int8 sums = 0;
    int steps = 0;
    bool goes_on = is_textured && lies_within(position, second.width, second.height, RADIUS * ONE_PIXEL);

    while (goes_on) {
        const int2 pixel = position >> SUBPIXEL_BITS;
        sums = correlate(window, second, pixel);
        do {
            const int2 fraction = position & (ONE_PIXEL - 1);
            const int2 step = solve(inverse, own.s34 - (int2)(blend(sums.lo, fraction), blend(sums.hi, fraction)));
            // A step that undoes the one before would be repeated for ever. The answer lies halfway.
            const bool swings = steps > 0 && squared_length(step + step_before) <= last_step * last_step;
            position += swings ? step >> 1 : step;
            step_before = step;
            steps++;
            goes_on = !swings && steps < MAX_STEPS && squared_length(step) > last_step * last_step &&
                      lies_within(position, second.width, second.height, RADIUS * ONE_PIXEL);
        } while (goes_on && position.x >> SUBPIXEL_BITS == pixel.x && position.y >> SUBPIXEL_BITS == pixel.y);
    }
    *shift = position - centre * ONE_PIXEL;
    return is_textured && looks_alike(own.s012, sums);
}

INLINE int drift_from(long numerator, long determinant)
{
    const long drift = numerator * DRIFT_SCALE / determinant;
    return MIN(MAX(drift, -MAX_DRIFT), MAX_DRIFT);
}

// A window is followed as if it only shifted, so it moves with its texture, which may lie off its centre. This is how
// far it strays from its centre's motion: x and y for each unit of growth, and then x and y for each radian of turn.
INLINE int4 drift_of(const Window *window)
{
    const int8 sums = moments(window);
    const long xx = sums.s0, xy = sums.s1, yy = sums.s2;
    const long determinant = MAX(xx * yy - xy * xy, 1);
    return (int4)(drift_from(yy * sums.s3 - xy * sums.s4, determinant),
                  drift_from(xx * sums.s4 - xy * sums.s3, determinant),
                  drift_from(yy * sums.s5 - xy * sums.s6, determinant),
                  drift_from(xx * sums.s6 - xy * sums.s5, determinant));
}

// Follows a point from one pyramid to the next and back. Returns where it went, and in .z whether it was found:
// it was matched both ways, stayed in the picture, and came back to within `tolerance` of its start. *drift is set
// for the window in the first picture.
//
// The window is centred on the pixel nearest the point, so the first picture is never interpolated.
INLINE int3 follow_and_check(Window *window, __global const uchar *before, __global const uchar *after,
                             __global const int4 *levels, int level_count, int2 start, int tolerance, int4 *drift)
{
    const int width = levels[0].z, height = levels[0].w;
    bool is_found = lies_within(start, width, height, ONE_PIXEL / 2);
    int2 point = start, end = start;
    *drift = 0;

    NO_UNROLL for (int is_backward = 0; is_backward < 2 && is_found; is_backward++) {
        int2 shift = 0;
        bool is_matched = false;
        NO_UNROLL for (int index = level_count - 1; index >= 0; index--) {
            const Level first = level_of(is_backward ? after : before, levels[index]);
            const Level second = level_of(is_backward ? before : after, levels[index]);
            const int2 nearest = ((point >> index) + ONE_PIXEL / 2) >> SUBPIXEL_BITS;
            const int2 centre = (int2)(clamped(nearest.x, first.width), clamped(nearest.y, first.height));
            shift *= 2;
            is_matched = refine(window, first, second, centre, index ? LAST_COARSE_STEP : LAST_STEP, &shift);
        }
        if (!is_backward)
            *drift = drift_of(window);
        point += shift;
        end = is_backward ? end : point;
        is_found = is_found && is_matched && lies_within(end, width, height, ONE_PIXEL / 2);
    }
    return (int3)(end, is_found && squared_length(point - start) <= (long)tolerance * tolerance);
}

// Points are stored one pixel further right and down. So 0 lies outside the picture, and cleared memory holds no point.
INLINE int2 read_point(__global const int2 *points, int index)
{
    return points[index] - ONE_PIXEL;
}

// A row of the output: x0, y0, x1, y1, found, and the four drifts.
INLINE void write_track(__global int *tracks, int index, int2 start, int3 end, int4 drift)
{
    __global int *row = tracks + 9 * index;
    row[0] = start.x;
    row[1] = start.y;
    row[2] = end.x;
    row[3] = end.y;
    row[4] = end.z;
    row[5] = drift.s0;
    row[6] = drift.s1;
    row[7] = drift.s2;
    row[8] = drift.s3;
}
