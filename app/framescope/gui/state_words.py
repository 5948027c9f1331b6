"""Words for the state of the source and of a recording."""

from PyQt6.QtGui import QColor

from framescope.base.timecode import clock
from framescope.base.words import size_words
from framescope.gui.engine.frames import ShownFrame
from framescope.gui.engine.recordings import WindowRecording
from framescope.gui.engine.state import PlayerStatus
from framescope.gui.theme import ALERT, CAUTION, PASS

Badge = tuple[str, QColor]


def describe_source(status: PlayerStatus, picture: ShownFrame | None) -> str:
    """Its name, size, depth, rate and length."""
    if picture is None or status.opened is None or status.info is None:
        return ""
    result, fps, frames = picture.result, status.info.fps, status.opened.expected_frames
    parts = [status.opened.request.title, f"{result.width}×{result.height}", f"{result.bits} bits"]
    if frames == 1:
        return "  ·  ".join(parts)
    if fps:
        parts.append(f"{fps:.4g} fps")
    if frames and not status.live:
        parts.append(f"{frames:,} frames, {clock(frames / fps)}" if fps else f"{frames:,} frames")
    return "  ·  ".join(parts)


def live_badge(status: PlayerStatus, lost: bool, playing: bool, recording: bool) -> Badge | None:
    if not status.live:
        return None
    if status.source_failed:
        return "LOST: press Play to try again", ALERT
    if lost:
        seconds = status.silent_for
        return f"LOST: no picture for {seconds:.0f} s" if seconds else "LOST: reconnecting", ALERT
    if playing:
        return "LIVE", PASS
    return "PAUSED: the recording goes on" if recording else "PAUSED: frames are not checked", CAUTION


def recording_badge(recording: WindowRecording) -> Badge:
    size, options = recording.size(), recording.options
    written = f"{size / 1e9:.2f} GB" if size >= 1e9 else f"{size / 1e6:.1f} MB"
    if options.max_size is not None:
        written += f" of {size_words(options.max_size)}"
    kept = {"all": "every frame", "events": f"pictures {options.around:g} s around events", "none": "results only"}
    text = f"● REC {clock(int(recording.seconds), digits=0)}  ·  {written}"
    # Unless the user chose what to keep, that follows from the source, and is settled with the first frame.
    return f"{text}  ·  {kept[options.keep]}" if options.keep else text, ALERT
