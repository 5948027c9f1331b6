"""What framescope raises and warns with. Front ends print these as one line, without a traceback."""

from framescope.base.messages import printable, printable_lines
from framescope.base.notices import Notice


class FramescopeError(Exception):
    """A failure that the user can act on; the message names the cause."""

    def __str__(self) -> str:
        return printable(super().__str__())


class SettingsError(FramescopeError, ValueError):
    """A setting, argument, settings file or model file is wrong."""


class SourceError(FramescopeError, ValueError):
    """A video, image, camera or stream cannot be read."""


class DeviceError(FramescopeError, ValueError):
    """The device that was asked for is missing, failed its self-test, or cannot hold the work."""

    def __str__(self) -> str:
        return printable_lines(Exception.__str__(self))  # it may quote a compiler's log


class KernelError(DeviceError):
    """The device works, but cannot build or launch one of the kernels. Another device may."""


class UsageError(FramescopeError, ValueError):
    """A program used a pipeline or a run in a way that cannot work; the message says what to do instead."""


class RecordingError(FramescopeError, ValueError):
    """A recording cannot be written, opened or replayed."""


class FramescopeWarning(UserWarning):
    """The work went on, but the user should know something about its result. `notice` says of what kind."""

    def __init__(self, notice: Notice | str = "") -> None:
        self.notice = notice if isinstance(notice, Notice) else Notice("other", str(notice))
        super().__init__(self.notice.text)
