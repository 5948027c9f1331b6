// Clears the start of each frame's part of a buffer. One launch serves a batch, where a fill would serve one frame.
#include "common.h"

GROUP_KERNEL void clear(PER_FRAME(uint, words), int count)
{
    SELECT_FRAME(words);
    if (get_global_id(0) < count)
        words[get_global_id(0)] = 0;
}
