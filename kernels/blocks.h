// What the kernels that measure blocks of pixels share with the one that reads their results.
// ENERGY is int or long: wide enough for a block's sums of squares.

#define BLOCK 8
#define REACH 12  // a block's differences look this far from its first pixel

typedef JOIN(ENERGY, 4) energy4;  // a block's slope, curve and noise, and one unused value
typedef JOIN(ENERGY, 8) energy8;

#ifdef PIXEL
// For a block without its full reach, at the right or bottom edge. It may be smaller than the others.
INLINE int sum_of_pixels(__global const PIXEL *first, int pitch, int columns, int rows)
{
    int sum = 0;
    for (int y = 0; y < rows; y++)
        for (int x = 0; x < columns; x++)
            sum += first[y * pitch + x];
    return sum;
}
#endif
