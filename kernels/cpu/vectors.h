// Vector operations for the CPU style. Only this file, products.h and shorts.h use compiler extensions.
//
// Some PoCL builds make a real call of every built-in (vload, convert, sqrt), which doubles a kernel's time.
// With Clang on a real CPU these macros give the instruction itself; elsewhere they fall back to standard OpenCL C.

#if defined(__clang__) && (defined(__x86_64__) || defined(__aarch64__))

#define UNALIGNED(type, count) \
    typedef type##count __attribute__((aligned(1), may_alias)) unaligned_##type##count;
UNALIGNED(uchar, 8) UNALIGNED(uchar, 16) UNALIGNED(short, 8) UNALIGNED(short, 16) UNALIGNED(ushort, 16)
UNALIGNED(int, 8) UNALIGNED(int, 16) UNALIGNED(uint, 8) UNALIGNED(float, 8) UNALIGNED(float, 16)
typedef uint __attribute__((aligned(1), may_alias)) unaligned_uint;

// `space` is the pointer's address space: __global or __private.
#define LOAD(space, type, count, pointer) (*(space const JOIN(unaligned_, JOIN(type, count)) *)(pointer))
#define STORE(space, type, count, pointer, value) (*(space JOIN(unaligned_, JOIN(type, count)) *)(pointer) = (value))
#define CONVERT(type, value) __builtin_convertvector(value, type)
#define LOWEST_SET_BIT(word) __builtin_ctzl(word)
#define PREFETCH(pointer) __builtin_prefetch((const void *)(size_t)(pointer))

// Two neighbouring values, the first in the low half.
INLINE int load_pair(const short *pointer)
{
    return *(const unaligned_uint *)pointer;
}

#define SQUARE_ROOT_IS_EXACT 1
#if __has_builtin(__builtin_elementwise_sqrt)
#define square_root_8 __builtin_elementwise_sqrt
#define square_root_16 __builtin_elementwise_sqrt
#else
// Before Clang 18, the instruction must be named: PoCL 5 takes a loop's roots one by one, which doubles the time.
INLINE float8 square_root_8(float8 values)
{
#ifdef __AVX__
    return __builtin_ia32_sqrtps256(values);
#else
    UNROLL for (int lane = 0; lane < 8; lane++)
        values[lane] = __builtin_sqrtf(values[lane]);
    return values;
#endif
}

INLINE float16 square_root_16(float16 values)
{
#ifdef __AVX512F__
    return __builtin_ia32_sqrtps512(values, 4);  // 4: round as usual
#else
    return (float16)(square_root_8(values.lo), square_root_8(values.hi));
#endif
}
#endif

// As many bytes as a register holds. OpenCL's own vectors stop at 16.
#define BYTE_LANES 32
typedef uchar bytes_t __attribute__((ext_vector_type(32)));
typedef bytes_t __attribute__((aligned(1), may_alias)) unaligned_bytes_t;
#define LOAD_BYTES(space, pointer) (*(space const unaligned_bytes_t *)(pointer))
#define STORE_BYTES(space, pointer, value) (*(space unaligned_bytes_t *)(pointer) = (value))

INLINE bool any_byte(bytes_t value)
{
    const ulong4 words = __builtin_astype(value, ulong4);
    return (words.x | words.y | words.z | words.w) != 0;
}

#else

#define LOAD(space, type, count, pointer) JOIN(vload, count)(0, pointer)
#define STORE(space, type, count, pointer, value) JOIN(vstore, count)(value, 0, pointer)
#define CONVERT(type, value) JOIN(convert_, type)(value)
#define LOWEST_SET_BIT(word) (63 - (int)clz((word) & -(word)))
#define PREFETCH(pointer)

INLINE int load_pair(const short *pointer)
{
    return as_int((short2)(pointer[0], pointer[1]));
}

#define SQUARE_ROOT_IS_EXACT 0
#define square_root_8 sqrt
#define square_root_16 sqrt

#define BYTE_LANES 16
typedef uchar16 bytes_t;
#define LOAD_BYTES(space, pointer) vload16(0, pointer)
#define STORE_BYTES(space, pointer, value) vstore16(value, 0, pointer)

INLINE bool any_byte(bytes_t value)
{
    const ulong2 words = as_ulong2(value);
    return (words.x | words.y) != 0;
}

#endif

// The rows from .x up to .y that fall to this item in a launch by Plan.tiles or Plan.rows.
INLINE int2 strip_of_rows(int height)
{
    const int first = get_global_id(0) * STRIP_ROWS;
    return (int2)(first, MIN(first + STRIP_ROWS, height));
}
