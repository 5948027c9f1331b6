// The 16 pixels of FAST's ring around the centre C, numbered clockwise from the top:
//
//           15  0  1
//        14           2
//     13                 3
//     12        C        4
//     11                 5
//        10           6
//            9  8  7
//
// A corner has 9 in a row that are all brighter, or all darker, than C by more than the threshold.
// Any such arc holds one of 0 and 8, and one of 4 and 12, which rules out most pixels cheaply.

INLINE int ring_offset(int position, int pitch)
{
    const int dx[16] = {0, 1, 2, 3, 3, 3, 2, 1, 0, -1, -2, -3, -3, -3, -2, -1};
    return dx[(position + 12) & 15] * pitch + dx[position];
}

// Along one axis: the cell of the coverage grid that a pixel lies in.
INLINE int cell_of(int position, int length, int cells)
{
    return position * cells / length;
}
