"""Makes tiny clips in which a white square's place tells the frame's number and which way up it is."""

from fractions import Fraction

import av
import numpy as np

WIDTH, HEIGHT, BACKGROUND = 96, 64, 40
QUICK = {
    "libx264": {"preset": "veryfast", "crf": "15"},
    "libx265": {"preset": "ultrafast", "crf": "15", "x265-params": "log-level=none:pools=none"},
    "libvpx": {"deadline": "realtime", "b": "1M"},
    "libvpx-vp9": {"deadline": "realtime", "cpu-used": "8", "crf": "15"},
    "mjpeg": {"qmin": "2", "qmax": "3"},
}


def picture(number, size=(WIDTH, HEIGHT)):
    """Grey. The square is 8 pixels wide, on a grid of 11 by 7 places."""
    image = np.full(size[::-1], BACKGROUND, np.uint8)
    y, x = divmod(number % 77, 11)
    image[8 * y : 8 * y + 8, 8 * x : 8 * x + 8] = 235
    return image


def number_in(image):
    cells = image[:56, :88].reshape(7, 8, 11, 8).mean(axis=(1, 3))
    return int(cells.argmax())


def numbers_in(images):
    return [number_in(image) for image in images]


def write(
    path,
    codec="libx264",
    pix_fmt="yuv420p",
    *,
    count=30,
    first=0,
    size=(WIDTH, HEIGHT),
    milliseconds=None,
    frames=None,
    options=None,
    muxer=None,
    prepare=None,
    audio_seconds=0,
    fps=25,
):
    """`frames` replaces the pictures with VideoFrames of your own; `prepare` gets the stream before it is opened."""
    if frames is None:
        images = (picture(first + number, size) for number in range(count))
        frames = [av.VideoFrame.from_ndarray(np.dstack([image] * 3), format="bgr24") for image in images]
    with av.open(str(path), "w", options=muxer or {}) as container:
        stream = container.add_stream(codec, fps, options={"g": "10", **QUICK.get(codec, {}), **(options or {})})
        context = stream.codec_context
        context.width, context.height, context.pix_fmt = frames[0].width, frames[0].height, pix_fmt
        context.thread_count = 1
        time_base = Fraction(1, 1000) if milliseconds else 1 / Fraction(fps)
        context.time_base = time_base
        if prepare:
            prepare(stream)
        sound = container.add_stream("pcm_s16le", 8000, layout="mono") if audio_seconds else None
        for number, frame in enumerate(frames):
            frame.pts, frame.time_base = milliseconds[number] if milliseconds else number, time_base
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
        if sound:
            container.mux(sound.encode(silence(audio_seconds)) + sound.encode())
    return path


def silence(seconds):
    frame = av.AudioFrame.from_ndarray(np.zeros((1, int(8000 * seconds)), np.int16), format="s16", layout="mono")
    frame.sample_rate, frame.pts = 8000, 0
    return frame


def remux(source, target, change, muxer=None):
    """Copies the packets. `change(index, packet)` may alter one, and returns False to leave it out."""
    with av.open(str(source)) as reader, av.open(str(target), "w", options=muxer or {}) as writer:
        stream = writer.add_stream_from_template(reader.streams.video[0])
        for index, packet in enumerate(reader.demux(video=0)):
            if packet.size and change(index, packet) is not False:
                packet.stream = stream
                writer.mux(packet)
    return target


def stamp_in_file_order(path):
    """A clip whose pictures are reordered, and whose display times say nothing of that."""

    def change(index, packet):
        packet.pts = packet.dts = 40 * index

    return remux(write(path.with_stem("ordered"), options={"x264-params": "b-adapt=0:bframes=3"}), path, change)


def packet_spans(path):
    """Where each video packet's bytes lie in the file."""
    data, spans, position = path.read_bytes(), [], 0
    with av.open(str(path)) as container:
        for packet in container.demux(video=0):
            if packet.size:
                found = data.find(bytes(packet), position)
                position = found if found >= 0 else packet.pos or position
                spans.append((position, packet.size))
                position += packet.size if found >= 0 else 0
    return spans


def zero(path, start, length):
    data = bytearray(path.read_bytes())
    data[start : start + length] = bytes(length)
    path.write_bytes(data)
    return path


def cut(path, length):
    path.write_bytes(path.read_bytes()[:length])
    return path
