import cv2
import numpy as np


def belt(step):
    """A marked part on a cluttered belt, and its box. It moves right and grows with each step."""
    random = np.random.default_rng(step)
    image = cv2.resize(random.integers(60, 160, (12, 20), np.uint8), (200, 120), interpolation=cv2.INTER_CUBIC)
    for x, y in random.integers(0, 200, (4, 2)).tolist():
        cv2.circle(image, (x, y // 2), 9, 220, 2)
    part = np.full((40, 60), 230, np.uint8)
    cv2.line(part, (6, 34), (30, 6), 20, 4)
    cv2.circle(part, (44, 22), 9, 20, -1)
    x, y, width, height = 8 + 5 * step, 40 + step % 3, 48 + step // 2, 32 + step // 3
    image[y : y + height, x : x + width] = cv2.resize(part, (width, height))
    return image, (x, y, width, height)
