"""Makes the 1080p H.264 clip behind the file-to-answer figures in docs/speed.md.

    python benchmarks/make_clip.py vtest.avi clip.mp4 [REPEATS]

Six stretches of the source, 80 frames apart, are tiled 3 by 2 and cropped, which keeps the footage's density of corners
and people. 480 frames are encoded, and their packets are repeated.
"""

import io
import itertools
import sys
from fractions import Fraction

import av
import numpy as np

WIDTH, HEIGHT, FRAMES, RATE = 1920, 1080, 480, 30
ENCODER = {"preset": "veryfast", "b": "7M", "g": "60", "sc_threshold": "0"}


def tiled(pictures: list[np.ndarray], number: int) -> av.VideoFrame:
    stretches = [pictures[(number + 80 * index) % len(pictures)] for index in range(6)]
    mosaic = np.vstack([np.hstack(stretches[:3]), np.hstack(stretches[3:])])
    return av.VideoFrame.from_ndarray(np.ascontiguousarray(mosaic[:HEIGHT, :WIDTH]), format="bgr24")


def main(source: str, target: str, repeats: str = "30") -> None:
    with av.open(source) as container:
        frames = itertools.islice(container.decode(video=0), FRAMES + 400)
        pictures = [frame.to_ndarray(format="bgr24") for frame in frames]
    if 3 * pictures[0].shape[1] < WIDTH or 2 * pictures[0].shape[0] < HEIGHT:
        sys.exit(f"{source} is too small: six of its frames must cover {WIDTH}×{HEIGHT}")

    once = io.BytesIO()
    with av.open(once, "w", format="mp4") as container:
        stream = container.add_stream("libx264", RATE, options=ENCODER, width=WIDTH, height=HEIGHT)
        stream.codec_context.thread_type = "FRAME"
        for number in range(FRAMES):
            container.mux(stream.encode(tiled(pictures, number)))
        container.mux(stream.encode())

    with av.open(target, "w") as writer:
        copy = None
        for repeat in range(int(repeats)):
            with av.open(io.BytesIO(once.getvalue())) as reader:
                original = reader.streams.video[0]
                copy = copy or writer.add_stream_from_template(original)
                shift = round(Fraction(repeat * FRAMES, RATE) / original.time_base)
                for packet in reader.demux(original):
                    if packet.size:
                        packet.pts, packet.dts, packet.stream = packet.pts + shift, packet.dts + shift, copy
                        writer.mux(packet)


if __name__ == "__main__":
    main(*sys.argv[1:])
