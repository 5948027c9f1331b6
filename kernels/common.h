// Shared by the kernels of both styles. The host defines the sizes in opencl/sizes.py: GROUP_SIZE, TILE_WIDTH,
// TILE_HEIGHT, STRIP_ROWS, SLACK and MAX_SIDE.

#define GROUP_KERNEL __kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1)))
#define SINGLE_KERNEL __kernel __attribute__((reqd_work_group_size(1, 1, 1)))
#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("unroll")
#define NO_UNROLL _Pragma("unroll 1")

// One launch covers a batch of frames, which lie along its third axis. A kernel declares memory that differs from
// frame to frame with PER_FRAME, and begins with SELECT_FRAME, which moves the pointer to this work-group's frame.
#define PER_FRAME(type, name) __global type *restrict name, uint name##_stride
#define SELECT_FRAME(name) name += get_group_id(2) * (name##_stride / sizeof(*name))

// For Plan.remembered. After SELECT_WITH_BEFORE, `name_before` is what the frame before left in the same memory.
#define WITH_BEFORE(type, name) __global const type *name, uint name##_stride, __global const type *name##_before
#define SELECT_WITH_BEFORE(name) \
    SELECT_FRAME(name);          \
    name##_before = get_group_id(2) ? name - name##_stride / sizeof(*name) : name##_before

// The arguments that describe a rectangle of the frame. Its pixel (x, y) is image[origin + y * pitch + x].
// VIEW is for a kernel that takes one frame at a time.
#define BATCH_VIEW(type) PER_FRAME(const type, image), int origin, int pitch, int width, int height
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

// Of `count` things, those from .x up to .y fall to this work-group.
INLINE int2 share_of_group(int count)
{
    const int each = (count + get_num_groups(0) - 1) / get_num_groups(0), first = get_group_id(0) * each;
    return (int2)(MIN(first, count), MIN(first + each, count));
}

// The rows from .x up to .y that fall to this work-group in a launch by Plan.bands.
INLINE int2 band_of_rows(int height)
{
    const int band = get_group_id(0), bands = get_num_groups(0);
    return (int2)(band * height / bands, (band + 1) * height / bands);
}
