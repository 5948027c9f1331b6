// Shared by the kernels of both styles. The numbers match opencl/plan.py, opencl/memory.py and limits.py.

#define GROUP_SIZE 256   // GPU style: the items of a work-group
#define TILE_WIDTH 64    // GPU style: the pixels of a work-group launched by Plan.tiles
#define TILE_HEIGHT 32
#define STRIP_ROWS 32    // CPU style: the rows of an item launched by Plan.tiles or Plan.rows
#define SLACK 256        // bytes before and after every image that may be read, and must be ignored
#define MAX_SIDE 16384

#define GROUP_KERNEL __kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1)))
#define SINGLE_KERNEL __kernel __attribute__((reqd_work_group_size(1, 1, 1)))
#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("unroll")
#define NO_UNROLL _Pragma("unroll 1")

// The arguments that describe a rectangle of the frame. Its pixel (x, y) is image[origin + y * pitch + x].
#define VIEW(type) __global const type *restrict image, int origin, int pitch, int width, int height

// For scalars and vectors alike. Some CPU runtimes make a real call of every built-in min and max.
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

#define JOIN_(a, b) a##b
#define JOIN(a, b) JOIN_(a, b)

// What lies outside the picture, in the order of functions/sobel.py.
#define BORDER_REPLICATE 0
#define BORDER_CONSTANT 1
#define BORDER_UNDEFINED 2

// The rows from .x up to .y that fall to this work-group in a launch by Plan.bands.
INLINE int2 band_of_rows(int height)
{
    const int band = get_group_id(0), bands = get_num_groups(0);
    return (int2)(band * height / bands, (band + 1) * height / bands);
}
