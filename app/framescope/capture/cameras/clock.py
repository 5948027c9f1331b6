"""Times a camera's frames, and counts those that the driver lost."""

from framescope.capture.cameras.camera import CameraImage

# A camera's clock that gains this much on this machine's between two frames was set, as by a time server.
_LEAP_SECONDS = 5.0


class CameraClock:
    """Follows the camera's own times where it has them. This machine's clock bridges whatever interrupts them."""

    def __init__(self) -> None:
        self.time = 0.0  # of the latest frame, from the first
        self._origin: float | None = None
        self._arrived = 0.0
        self._stamp: float | None = None
        self._fps: float | None = None

    def restart(self, fps: float | None) -> None:
        """The camera was opened anew, so its clock may have changed."""
        self._stamp, self._fps = None, fps

    def advance(self, image: CameraImage, arrived: float) -> int:
        """Move on to an image that came at `arrived` seconds, and return how many frames are missing before it."""
        step = self._own_step(image, arrived)
        if self._origin is None:
            self._origin = arrived
        else:
            self.time += max(step or arrived - self._arrived, 1e-6)
        self._arrived, self._stamp = arrived, image.stamp
        if image.lost is not None:
            return image.lost
        # Times of arrival are too uneven to count by.
        return max(round(step * self._fps) - 1, 0) if step and self._fps else 0

    def _own_step(self, image: CameraImage, arrived: float) -> float | None:
        if image.stamp is None or self._stamp is None or self._origin is None:
            return None
        step = image.stamp - self._stamp
        behind = max(arrived - self._origin - self.time, arrived - self._arrived)
        return step if 0 < step < behind + _LEAP_SECONDS else None
