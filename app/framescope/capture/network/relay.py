"""Holds one connection to a network stream, in a process of its own, and passes on what arrives.

Neither PyAV nor OpenCV can be woken from a blocked connect or read, and both crash if closed from another thread.
A process can always be ended. It also keeps their log lines, which quote the URL, away from the terminal.

This file is run as a script, and imports nothing of framescope, so that it starts quickly. Its request comes on
standard input, where no process list shows the password. It answers with pickled tuples on standard output:

    ("open", header), then ("packet", ...) or ("picture", ...) many times, then ("end",) or ("error", reason)

A file that states only its overall length sends ("reach", seconds read, seconds stated) before its end.
"""

import contextlib
import itertools
import os
import pickle
import sys
import threading
import time
import warnings
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, cast
from urllib.parse import urlsplit

if TYPE_CHECKING:
    from av.container import InputContainer

Message = tuple[Any, ...]

# Without "file": a remote playlist must not read from this machine.
PLAIN_PROTOCOLS = "http,httpproxy,tcp,udp,rtp,srtp,rtsp,rtmp,crypto,data"
PROTOCOLS = PLAIN_PROTOCOLS + ",https,tls,rtsps,rtmps,srt"
DECODER_NEEDS = ("extradata", "width", "height", "pix_fmt", "bits_per_coded_sample", "color_range", "colorspace")
SEGMENT_PATIENCE = 6  # a playlist is silent for a whole segment at a time


class CertificateRefusedError(Exception):
    """The server's certificate did not pass. The message is for the user."""


def with_pyav(url: str, tls: dict[str, str]) -> Iterator[Message]:
    """Packets, which are decoded by the parent: they are a hundredth of the size of pictures."""
    import av

    try:
        container = _connect(url, tls)
        streams = [s for s in container.streams.video if not s.disposition & av.stream.Disposition.attached_pic]
        codec = streams[0].codec_context if streams else None
        if codec is None or codec.codec.type != "video" or container.format.name == "tty":
            yield "error", "it has no video that can be decoded"
            return
        stream, kind = streams[0], container.format.name
        live = kind == "mpjpeg" or not (container.duration or (kind != "hls" and (container.size or 0) > 0))
        flags: Any = container.format.flags  # releases of PyAV declare the values of Flags differently
        has_times = kind != "mpjpeg" and not flags & av.format.Flags.no_timestamps.value
        ends: dict[int, float] = {}
        packets = _packets_of(container, stream.index, ends)
        matrix = None
        if not live:
            # The container's rotation shows only on a picture from the container's own decoder.
            early = []
            for packet in packets:
                early.append(packet)
                try:
                    frames = packet.decode()
                except av.FFmpegError:
                    break
                if frames:
                    side_data = frames[0].side_data.get("DISPLAYMATRIX")
                    matrix = None if side_data is None else bytes(side_data)
                    break
            packets = itertools.chain(early, packets)
        rate = stream.average_rate or stream.codec_context.framerate or stream.guessed_rate
        header = {
            "live": live,
            "bursts": kind in ("hls", "dash"),
            "fps": float(rate) if rate and has_times else None,
            "frame_count": stream.frames,
            "aspect": float(stream.sample_aspect_ratio or 1),
            "time_base": (stream.time_base.numerator, stream.time_base.denominator) if stream.time_base else (1, 1),
            "has_times": has_times,
            "may_jump": bool(flags & av.format.Flags.ts_discont.value),
            "duration": float(stream.duration * stream.time_base) if stream.duration and stream.time_base else None,
            "matrix": matrix,
            "codec": codec.name,
            "context": {key: getattr(codec, key) for key in DECODER_NEEDS},
        }
        yield "open", header
        for packet in packets:
            ticks = (packet.dts if kind == "avi" else packet.pts) if has_times else None
            yield "packet", bytes(packet), ticks, packet.is_keyframe, packet.is_discard, packet.is_corrupt
        if container.duration and ends and kind in ("matroska,webm", "flv"):
            # Over all streams, since the sound may outlast the picture.
            yield "reach", max(ends.values()), container.duration / av.time_base
    except av.error.MemoryError:  # FFmpeg's answer to a broken count, which it does not try to allocate
        yield "error", "it states sizes that do not fit into memory"
    except av.FFmpegError as error:
        yield "error", error.strerror  # the full message has the URL in it
    except CertificateRefusedError as error:
        yield "error", str(error)


def _connect(url: str, tls: dict[str, str]) -> "InputContainer":
    """Opens the stream so that every TLS connection of it is checked with the options in `tls`."""
    import av

    access = {"protocol_whitelist": PROTOCOLS, **tls}
    options = access | {"rtsp_flags": "prefer_tcp", "allowed_media_types": "video"}
    # Frames are held back while FFmpeg studies them, which would spoil the times of a stream timed by arrival.
    options |= {"analyzeduration": "500000", "fpsprobesize": "3" if url.startswith("rtsp") else "0"}
    if not url.startswith("https"):
        return _open(url, options)
    # FFmpeg does not pass its TLS options on to what a playlist lists. So playlists are ruled out at first, and then
    # read with each of their files opened from here.
    try:
        return _open(url, options | {"format_whitelist": ",".join(av.formats_available - {"hls", "dash"})})
    except av.error.ArgumentError:
        return _open(
            _after_redirects(url, tls),
            options | {"http_persistent": "0"},
            format="hls",
            io_open=lambda listed, _flags, wanted: Download(listed, wanted | access),
        )


def _open(url: str, options: dict[str, str], **arguments: Any) -> "InputContainer":
    """`av.open`. A refused certificate is only an 'I/O error' to FFmpeg, so the cause is taken from its log."""
    import av

    # As `open_input` in container.py does, which this script does not import.
    if int(av.__version__.split(".")[0]) < 19:
        arguments["metadata_errors"] = "replace"
    warnings.filterwarnings("ignore", "The demuxer did not use these options", module=__name__)
    av.logging.set_level(av.logging.ERROR)
    with av.logging.Capture() as log:
        try:
            return cast("InputContainer", av.open(url, container_options=options, **arguments))
        except av.FFmpegError:
            cause = next((text.strip() for _, _, text in log if "certificate" in text.lower()), None)
            if cause is None:
                raise
    trusted = options.get("ca_file", "the system's roots")
    raise CertificateRefusedError(
        f"the server's certificate was refused on connecting to {urlsplit(url).hostname} ({cause}). It must be "
        f"in date, name the server, and be signed by one in {trusted}; to trust another, set stream.ca_file"
    )


class Download:
    """One file of a playlist. FFmpeg fetches it as raw data, so logins, byte ranges and encryption work as usual."""

    def __init__(self, url: str, options: dict[str, str]) -> None:
        self._container = _open(url, options, format="data")
        self._packets = self._container.demux()
        self._unread = b""

    def read(self, size: int) -> bytes:
        pending = self._unread or bytes(next(self._packets, b""))
        self._unread = pending[size:]
        return pending[:size]

    def close(self) -> None:
        self._container.close()


def _after_redirects(url: str, tls: dict[str, str]) -> str:
    """Where a playlist really is, since the names in it are relative to that. PyAV does not tell."""
    import ssl
    import urllib.request

    if urlsplit(url).username is not None:  # urllib takes no login in a URL
        return url
    try:
        with urllib.request.urlopen(url, context=ssl.create_default_context(cafile=tls.get("ca_file"))) as answer:
            return str(answer.url)
    except (OSError, ValueError):  # FFmpeg tries next, and says what is wrong
        return url


def _packets_of(container: Any, index: int, ends: dict[int, float]) -> Iterator[Any]:
    """One stream's packets. `ends` gets the seconds that every stream has reached."""
    with contextlib.suppress(IndexError):  # PyAV, after the last packet, if a stream began midway
        for packet in container.demux():
            if packet.size:
                end = ((packet.pts or 0) + (packet.duration or 0)) * float(packet.time_base or 0)
                ends[packet.stream_index] = max(end, ends.get(packet.stream_index, end))
                if packet.stream_index == index:
                    yield packet


def with_opencv(url: str) -> Iterator[Message]:
    import cv2

    os.environ["OPENCV_FFMPEG_CAPTURE_OPTIONS"] = f"protocol_whitelist;{PLAIN_PROTOCOLS}|rtsp_flags;prefer_tcp"
    video = cv2.VideoCapture(url, cv2.CAP_FFMPEG)
    if not video.isOpened():
        yield "error", "OpenCV cannot open it; --reader native says why"
        return
    count, fps = video.get(cv2.CAP_PROP_FRAME_COUNT), video.get(cv2.CAP_PROP_FPS)
    live = not 0 < count < 1e10
    header = {"live": live, "bursts": False, "fps": fps or None, "frame_count": 0 if live else int(count), "aspect": 1}
    yield "open", header
    while (read := video.read())[0]:
        yield "picture", read[1], video.get(cv2.CAP_PROP_POS_MSEC) / 1000


def main() -> None:
    url, reader, tls, open_seconds, stall_seconds = pickle.load(sys.stdin.buffer)
    # A library that prints must not break into the messages.
    output = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    # On Windows, a library that looks at standard input as it loads would wait behind the read of it below.
    parent = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    sending = threading.Lock()
    patience = open_seconds
    deadline = time.monotonic() + patience

    def send(message: Message) -> None:
        pickle.dump((time.perf_counter(), *message), output, pickle.HIGHEST_PROTOCOL)
        output.flush()

    def end_with_the_parent() -> None:
        os.read(parent, 1)
        os._exit(0)

    def end_on_silence() -> None:
        while True:
            time.sleep(0.1)
            with sending:  # time spent waiting for the parent is not the server's silence
                if time.monotonic() > deadline:
                    send(("error", f"timed out: nothing arrived for {patience:g} s"))
                    os._exit(0)

    for watch in (end_with_the_parent, end_on_silence):
        threading.Thread(target=watch, daemon=True).start()
    for message in itertools.chain(with_opencv(url) if reader == "opencv" else with_pyav(url, tls), [("end",)]):
        with sending:
            send(message)
            if message[0] != "open":
                patience = stall_seconds
            elif message[1]["bursts"] or not message[1]["live"]:
                stall_seconds *= SEGMENT_PATIENCE
            deadline = time.monotonic() + patience
    os._exit(0)  # without waiting for the server to take its leave


if __name__ == "__main__":
    main()
