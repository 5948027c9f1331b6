"""Video behind a URL, from a server of the fuzzer's own on loopback.

The samples hold no playlist, session description or redirect, so no change can send the reader to another address.
"""

import contextlib
import functools
import logging
import pickle
from unittest import mock

from framescope.capture.network import relay, stream
from framescope.capture.network.connection import Connection
from framescope.capture.settings import StreamSettings
from tests.capture.servers import Server, read_head
from tests.fuzz.mutate import cut_short, mutate_bytes
from tests.fuzz.sources import read
from tests.fuzz.video import CLIPS, changed, sample_of


class AnswerServer(Server):
    """Gives `answer` to every request."""

    answer = b""

    def talk(self, connection, lines):
        read_head(lines)
        connection.sendall(b"HTTP/1.0 200 OK\r\n" + self.answer)


class InlineConnection(Connection):
    """Runs the relay's code in this process. Starting one for each case would take a hundred times as long."""

    def __init__(self, url, reader, tls, context, *_):
        self.header = self.error = self.reach = None
        self.arrived, self._context = 0.0, context
        self._messages = relay.with_pyav(url, tls)
        self.header = next(self.messages(), [None])[0]

    def _receive(self):
        return pickle.loads(pickle.dumps((self.arrived + 0.001, *next(self._messages, ("end",)))))

    def close(self):
        self._messages.close()


@functools.cache
def multipart(folder):
    pictures = sample_of("mjpg", folder).split(b"\xff\xd8")[1:]
    head = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n\xff\xd8"
    return b"".join(head % (len(picture) + 2) + picture + b"\r\n" for picture in pictures)


@functools.cache
def server():
    """One for all cases. Its thread ends with the process."""
    logging.getLogger("libav").setLevel(logging.CRITICAL + 1)  # the relay's own process has no standard error
    return AnswerServer()


def fuzz_stream(random, folder):
    suffix = random.choice([*CLIPS, "multipart", "multipart"])
    body = multipart(folder) if suffix == "multipart" else sample_of(suffix, folder)
    head = random.choice([b"Content-Length: %d\r\n" % len(body)] * 2 + [b""])  # without a length it is live
    if suffix == "multipart":
        head = b"Content-Type: multipart/x-mixed-replace; boundary=frame\r\n"
    kind = random.randrange(10)
    if kind == 0:
        head = mutate_bytes(random, head)
    else:
        body = cut_short(random, body) if kind == 1 else changed(random, body)
    server().answer = head + b"\r\n" + body
    (folder / "answer").write_bytes(server().answer)
    with contextlib.ExitStack() as patches:
        patches.enter_context(mock.patch.object(stream, "Connection", InlineConnection))
        patches.enter_context(mock.patch("framescope.capture.ReaderContext.sleep"))
        read(server().url, decoder_threads=1, stream=StreamSettings(give_up_after=0))
