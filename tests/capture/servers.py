"""A small MJPEG server and a small RTSP server, on loopback.

Each connection follows the next entry of `script`: (frames, then), where `then` is "drop", "stall" or, for MJPEG,
"junk". The last entry repeats. Frames show `clips.picture` of a number that runs on across connections.
"""

import base64
import contextlib
import re
import socketserver
import struct
import threading
from fractions import Fraction

import av
import cv2

from tests.capture.clips import HEIGHT, WIDTH, picture

FOREVER = 10**6
FPS = 50


class Server(socketserver.ThreadingTCPServer):
    scheme = "http"

    def __init__(self, script=((FOREVER, "drop"),), login=None, tls=None):
        """`tls` is the SSLContext to serve with."""
        super().__init__(("127.0.0.1", 0), None)
        self.script, self.login, self.tls = list(script), login, tls
        self.connections = self.sent = 0
        self.ending, self.stalled = threading.Event(), threading.Event()
        self.address = f"127.0.0.1:{self.server_address[1]}"
        self.url = f"{self.scheme}{'s' if tls else ''}://{self.address}/video"
        self._thread = threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True)
        self._thread.start()

    def __exit__(self, *_):
        self.ending.set()
        self.shutdown()
        self._thread.join()
        self.server_close()

    def finish_request(self, request, _):
        self.connections += 1
        request.settimeout(20)
        with contextlib.suppress(OSError):
            connection = self.tls.wrap_socket(request, server_side=True) if self.tls else request
            with connection, connection.makefile("rb") as lines:
                self.talk(connection, lines)

    def allows(self, head):
        return self.login is None or base64.b64encode(self.login.encode()).decode() in head

    def play(self, send):
        frames, then = self.script.pop(0) if len(self.script) > 1 else self.script[0]
        for index in range(frames):
            send(index, picture(self.sent))
            self.sent += 1
            if self.ending.wait(1 / FPS):
                return
        while then == "junk" and not self.ending.wait(1 / FPS):
            send(frames, None)
        if then == "stall":
            self.stalled.set()
            self.ending.wait()


def read_head(lines):
    head = ""
    while (line := lines.readline().decode()).strip():
        head += line
    return head


class SilentServer(Server):
    """Accepts a connection, and never answers."""

    def talk(self, connection, lines):
        self.stalled.set()
        self.ending.wait()


class FileServer(Server):
    """Serves the files in `folder`, or only their first `limit` bytes while promising all."""

    def __init__(self, folder, tls=None):
        self.folder, self.limit = folder, None
        super().__init__(tls=tls)

    def talk(self, connection, lines):
        data = (self.folder / read_head(lines).split()[1].rpartition("/")[2]).read_bytes()
        connection.sendall(b"HTTP/1.0 200 OK\r\nContent-Length: %d\r\n\r\n" % len(data) + data[: self.limit])


class MjpegServer(Server):
    def talk(self, connection, lines):
        if not self.allows(read_head(lines)):
            connection.sendall(b'HTTP/1.0 401 Unauthorized\r\nWWW-Authenticate: Basic realm="x"\r\n\r\n')
            return
        connection.sendall(b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace; boundary=frame\r\n\r\n")

        def send(_, image):
            jpeg = b"x" * 800
            if image is not None:
                jpeg = cv2.imencode(".jpg", cv2.cvtColor(image, cv2.COLOR_GRAY2BGR))[1].tobytes()
            part = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(jpeg)
            connection.sendall(part + jpeg + b"\r\n")

        self.play(send)


class RtspServer(Server):
    """H.264 in RTP, interleaved in the TCP connection."""

    scheme = "rtsp"
    DESCRIPTION = (
        "v=0\r\no=- 0 0 IN IP4 127.0.0.1\r\ns=test\r\nc=IN IP4 127.0.0.1\r\nt=0 0\r\n"
        "m=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\na=fmtp:96 packetization-mode=1\r\na=control:track\r\n"
    )

    def talk(self, connection, lines):
        while head := read_head(lines):
            status, headers, body = "200 OK", "Session: 1\r\n", ""
            if not self.allows(head):
                status, headers = "401 Unauthorized", 'WWW-Authenticate: Basic realm="x"\r\n'
            elif head.startswith("DESCRIBE"):
                headers, body = "Content-Type: application/sdp\r\n", self.DESCRIPTION
            elif head.startswith("SETUP"):
                headers += "Transport: RTP/AVP/TCP;unicast;interleaved=0-1\r\n"
            sequence = re.search(r"CSeq: (\d+)", head)[1]
            answer = f"RTSP/1.0 {status}\r\nCSeq: {sequence}\r\n{headers}Content-Length: {len(body)}\r\n\r\n{body}"
            connection.sendall(answer.encode())
            if head.startswith("PLAY") and self.allows(head):
                self.stream(connection)
                return

    def stream(self, connection):
        encoder = av.CodecContext.create("libx264", "w")
        encoder.width, encoder.height, encoder.pix_fmt = WIDTH, HEIGHT, "yuv420p"
        encoder.time_base, encoder.framerate, encoder.thread_count = Fraction(1, FPS), FPS, 1
        encoder.options = {"tune": "zerolatency", "preset": "ultrafast", "g": "10"}
        sequence = 0

        def send(index, image):
            nonlocal sequence
            frame = av.VideoFrame.from_ndarray(cv2.cvtColor(image, cv2.COLOR_GRAY2BGR), format="bgr24")
            frame.pts = index
            for packet in encoder.encode(frame):
                units = re.split(b"\0?\0\0\1", bytes(packet))[1:]
                for unit in units:
                    sequence += 1
                    marker = 0x80 if unit is units[-1] else 0
                    rtp = struct.pack(">BBHII", 0x80, marker | 96, sequence % 65536, 5000 + index * 90000 // FPS, 1)
                    connection.sendall(struct.pack(">cBH", b"$", 0, len(rtp) + len(unit)) + rtp + unit)

        self.play(send)
