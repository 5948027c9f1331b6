// The histogram's binning.

#define IS_BYTE (sizeof(PIXEL) == 1)

// -1 outside the range. The product is below 2^32, since both factors are at most 2^16 and the first is less.
INLINE int bin_of(int value, int bins, int offset, int span)
{
    const uint above = value - offset;
    return above < (uint)span ? (int)(above * (uint)bins / (uint)span) : -1;
}
