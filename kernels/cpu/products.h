// Products of small integers, several to a lane. x86 has an instruction for each; elsewhere they are spelt out.
// The results are the same either way. Include vectors.h first.

#if defined(__clang__) && defined(__x86_64__) && defined(__AVX2__)

#define AS(type, value) __builtin_astype(value, type)
typedef char x86_char32 __attribute__((vector_size(32)));
typedef short x86_short16 __attribute__((vector_size(32)));

// In each lane: the low halves' product plus the high halves', all signed.
INLINE int8 multiply_halves(int8 a, int8 b)
{
    return AS(int8, __builtin_ia32_pmaddwd256(AS(x86_short16, a), AS(x86_short16, b)));
}

// Lanes 0 to 3 take their bytes from the 16 at `low`, and lanes 4 to 7 from those at `high`, by `selectors`.
#define CAN_SELECT_BYTES 1
INLINE int8 select_bytes(const short *low, const short *high, int8 selectors)
{
    const short16 windows = (short16)(LOAD(__private, short, 8, low), LOAD(__private, short, 8, high));
    return AS(int8, __builtin_ia32_pshufb256(AS(x86_char32, windows), AS(x86_char32, selectors)));
}

// Adds to each lane the products of its four unsigned bytes with the four signed bytes of `weights`.
// The sum is kept as two shorts, for bytes 0 and 1 and for bytes 2 and 3. Each must fit; `whole_sum` joins them.
INLINE int8 add_products_8(int8 sums, int8 bytes, int weights)
{
    const x86_short16 products = __builtin_ia32_pmaddubsw256(AS(x86_char32, bytes), AS(x86_char32, (int8)weights));
    return AS(int8, AS(x86_short16, sums) + products);
}

INLINE int8 whole_sum_8(int8 sums)
{
    return multiply_halves(sums, (int8)0x00010001);
}

#else

INLINE int8 multiply_halves(int8 a, int8 b)
{
    const int8 low_a = as_int8(as_uint8(a) << 16) >> 16, low_b = as_int8(as_uint8(b) << 16) >> 16;
    return low_a * low_b + (a >> 16) * (b >> 16);
}

#define CAN_SELECT_BYTES 0
#define select_bytes(low, high, selectors) ((int8)0)

INLINE int8 add_products_8(int8 sums, int8 bytes, int weights)
{
    UNROLL for (int shift = 0; shift < 32; shift += 8)
        sums += (bytes >> shift & 255) * (char)(weights >> shift);
    return sums;
}

INLINE int8 whole_sum_8(int8 sums)
{
    return sums;
}

#endif

#if defined(__clang__) && defined(__x86_64__) && defined(__AVX512BW__)

typedef char x86_char64 __attribute__((vector_size(64)));
typedef short x86_short32 __attribute__((vector_size(64)));

INLINE int16 add_products_16(int16 sums, int16 bytes, int weights)
{
    const x86_short32 products = __builtin_ia32_pmaddubsw512(AS(x86_char64, bytes), AS(x86_char64, (int16)weights));
    return AS(int16, AS(x86_short32, sums) + products);
}

INLINE int16 whole_sum_16(int16 sums)
{
    return AS(int16, __builtin_ia32_pmaddwd512(AS(x86_short32, sums), AS(x86_short32, (int16)0x00010001)));
}

#else

INLINE int16 add_products_16(int16 sums, int16 bytes, int weights)
{
    return (int16)(add_products_8(sums.lo, bytes.lo, weights), add_products_8(sums.hi, bytes.hi, weights));
}

INLINE int16 whole_sum_16(int16 sums)
{
    return (int16)(whole_sum_8(sums.lo), whole_sum_8(sums.hi));
}

#endif
