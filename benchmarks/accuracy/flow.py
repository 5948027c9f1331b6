"""Optical flow beside OpenCV's, and the picture's motion beside a known one, on one frame of each clip.

Takes folders of videos that have at least 42 frames. It needs no labels.
"""

import cv2
import numpy as np

import framescope as fs

FRAME = 40
SHIFTS = [(0.3, 0.25), (7.5, -3.2), (20, 0), (-14.3, 13.8), (20, -20), (-19.6, 19.2)]
DEGREES = [0.5, -1, 2, -3, 3, 5]


def distance_from_opencv(before, after, points):
    """The median, over the points that both find."""
    theirs, they_found, _ = cv2.calcOpticalFlowPyrLK(before, after, points, None)
    ours = fs.track_points(before, after, points)
    both = ours.found & (they_found.ravel() > 0)
    return np.median(np.linalg.norm(ours.points - theirs, axis=1)[both])


def flow_after_moving(pipeline, image, shift=(0, 0), degrees=0):
    """The result for a copy of the image that is turned clockwise about its centre, and shifted."""
    height, width = image.shape
    matrix = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), -degrees, 1)
    matrix[:, 2] += shift
    moved = cv2.warpAffine(image, matrix, (width, height), borderMode=cv2.BORDER_REFLECT)
    _, result = pipeline.run([image, moved])
    return result.flow


def score(pipeline, clip):
    before, after = (result.image for result in pipeline.run(clip, keep="image", frames=(FRAME, FRAME + 2)))
    corners = cv2.goodFeaturesToTrack(before, 500, 0.01, 5).reshape(-1, 2)
    between = corners + np.random.default_rng(0).uniform(-0.5, 0.5, corners.shape).astype(np.float32)
    shifted = [flow_after_moving(pipeline, before, shift=shift) for shift in SHIFTS]
    turned = [flow_after_moving(pipeline, before, degrees=degrees) for degrees in DEGREES]
    shift_error = np.abs(np.subtract([(flow.dx, flow.dy) for flow in shifted], SHIFTS)).max()
    rotation_error = np.abs(np.subtract([flow.rotation for flow in turned], DEGREES)).max()
    print(
        f"{clip.name}: {distance_from_opencv(before, after, corners):.4f} px from OpenCV, "
        f"{distance_from_opencv(before, after, between):.4f} px between pixels; "
        f"shift within {shift_error:.4f} px, rotation within {rotation_error:.4f}°"
    )


def main(folders):
    with fs.Pipeline(fs.Config.from_dict({"flow": {}})) as pipeline:
        for folder in folders:
            for clip in sorted(folder.iterdir()):
                score(pipeline, clip)
