"""Streams, against servers on loopback."""

import socket
import threading
import time
import warnings

import av
import numpy as np
import psutil
import pytest

import framescope as fs
from framescope.capture import outages
from framescope.capture.settings import StreamSettings
from framescope.errors import SourceError
from tests.capture import clips
from tests.capture.reading import read, start
from tests.capture.servers import FOREVER, FPS, FileServer, MjpegServer, RtspServer, SilentServer

SERVERS = pytest.mark.parametrize("server_type", [MjpegServer, RtspServer])


def relays():
    return [child for child in psutil.Process().children() if "relay.py" in " ".join(child.cmdline())]


@pytest.mark.parametrize("reader", ["native", "opencv"])
@SERVERS
def test_frames_are_live_and_the_password_stays_hidden(server_type, reader, capfd):
    with server_type(login="ann:s3cret") as server:
        got = read(server.url.replace("//", "//ann:s3cret@"), frames=(0, 8), reader=reader, colour=True)
    assert got.numbers == list(range(8))
    assert got.times[0] == 0
    assert np.diff(got.times).min() > 0
    shown = clips.numbers_in(got.images)
    assert (np.diff(shown) % 77).tolist() == [frame.dropped + 1 for frame in got.frames[1:]]
    assert clips.number_in(got.frames[3].colour()[..., 1]) == shown[3]
    assert got.frames[-1].captured == pytest.approx(time.time(), abs=10)
    assert got.info.live
    assert got.info.name == server.url.replace("//", "//ann:***@")
    assert got.warnings == []
    assert "s3cret" not in "".join(capfd.readouterr())
    assert relays() == []


def test_rtsp_frames_are_timed_by_the_camera():
    with RtspServer() as server:
        got = read(server.url, frames=(0, 10))
    assert np.diff(got.times) == pytest.approx([(frame.dropped + 1) / FPS for frame in got.frames[1:]], abs=1e-3)


@pytest.mark.parametrize("then", ["drop", "stall"])
@SERVERS
def test_a_lost_stream_is_joined_again_and_the_gap_is_noted(server_type, then):
    with server_type([(35, then), (FOREVER, "drop")]) as server:
        got = read(server.url, frames=(0, 40), stream=StreamSettings(timeout=0.7))
    assert got.numbers == list(range(40))
    assert np.diff(got.times).min() > 0
    assert np.diff(got.times).max() > outages.FIRST_PAUSE_SECONDS
    assert "reconnecting" in got.warnings[0]
    assert "after a gap of" in got.warnings[1]
    assert not got.damaged


def test_a_stream_that_stays_away_is_given_up():
    with MjpegServer([(10, "drop"), (0, "drop")]) as server, pytest.raises(SourceError, match="could not reconnect"):
        read(server.url, stream=StreamSettings(give_up_after=0.3))


def test_a_stream_that_turns_to_junk_is_lost_and_joined_again():
    with MjpegServer([(20, "junk"), (FOREVER, "drop")]) as server:
        got = read(server.url, frames=(0, 25), stream=StreamSettings(timeout=0.7))
    assert "nothing that arrived for 0.7 s could be decoded; reconnecting" in got.warnings[0]
    assert "after a gap of" in got.warnings[1]


def test_a_loss_is_told_while_the_run_waits_for_a_frame():
    config = fs.Config.from_dict({"minmax": {}, "stream": {"give_up_after": float("inf")}})
    told = []

    def stop_on_warning(message, *_):
        told.append((str(message), run.source_state))
        run.stop()

    with MjpegServer([(10, "drop"), (0, "drop")]) as server, fs.Pipeline(config, "reference") as pipeline:
        with warnings.catch_warnings(action="always", category=fs.FramescopeWarning):
            warnings.showwarning = stop_on_warning
            run = pipeline.run(server.url)
            assert {run.source_state for _ in run} <= {"running", "lost"}
        assert run.source_state == "ended"
    assert [(text.split()[0], state) for text, state in told] == [("lost", "lost")]


@pytest.mark.parametrize(
    "make", [SilentServer, lambda: MjpegServer([(35, "stall")]), lambda: RtspServer([(35, "stall")])]
)
def test_closing_a_stalled_stream_leaves_nothing_behind(make):
    with make() as server:
        capture = start(server.url)
        assert server.stalled.wait(20)
        capture.close()  # waits for the thread for less time than either timeout
        assert not [thread for thread in threading.enumerate() if thread.name == "framescope-capture"]
        assert relays() == []


def test_duration_ends_a_stalled_stream():
    with MjpegServer([(20, "stall")]) as server:
        got = read(server.url, duration=1)
        assert server.connections == 1
    assert 0 < len(got.frames) <= 20


def test_a_server_that_never_answers_times_out(monkeypatch):
    monkeypatch.setattr(outages, "OPEN_SECONDS", 1)
    with SilentServer() as server, pytest.raises(SourceError, match="timed out"):
        read(server.url, stream=StreamSettings(timeout=1))


@SERVERS
def test_a_wrong_password_is_named_but_not_shown(server_type):
    with server_type(login="ann:right") as server, pytest.raises(SourceError, match="401") as caught:
        read(server.url.replace("//", "//ann:s3cret@"))
    assert "s3cret" not in str(caught.value)


def test_a_closed_port_is_refused():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        with pytest.raises(SourceError, match=r"cannot open rtsp://a:\*\*\*@127"):
            read(f"rtsp://a:s3cret@127.0.0.1:{unheard.getsockname()[1]}/")


def test_a_file_behind_a_url_gives_every_frame_upright(tmp_path):
    turned = clips.write(
        tmp_path / "a.mp4", muxer={"movflags": "faststart"}, prepare=lambda video: video.set_display_rotation(90)
    )
    local = read(turned)
    with FileServer(tmp_path) as server:
        remote = read(f"{server.url}/a.mp4")
        server.limit = clips.packet_spans(turned)[20][0]
        partial = read(f"{server.url}/a.mp4")
    assert not remote.info.live
    assert remote.warnings == []
    assert [(frame.time, frame.digest) for frame in remote.frames] == [(f.time, f.digest) for f in local.frames]
    assert partial.damaged
    assert len(partial.frames) == 20


def test_a_playlist_is_read_whole_if_it_ends_and_at_its_own_pace_if_live(tmp_path):
    playlist = clips.write(tmp_path / "a.m3u8", count=75, options={"g": "25"}, muxer={"hls_time": "1"})
    with FileServer(tmp_path) as server:
        whole = read(f"{server.url}/a.m3u8")
        playlist.write_text(playlist.read_text().replace("#EXT-X-ENDLIST", ""))
        live = read(f"{server.url}/a.m3u8", frames=(0, 10))
    assert (clips.numbers_in(whole.images), whole.warnings) == (list(range(75)), [])
    assert live.info.live
    assert live.frames[-1].captured - live.frames[0].captured == pytest.approx(live.times[-1], abs=0.2)
    assert live.times[-1] > 0.35


@pytest.mark.parametrize("reader", ["native", "opencv"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nhttp://ADDRESS/a.ts\n#EXT-X-ENDLIST\n"),
        ("b.m3u8", "#EXTM3U\n#EXT-X-STREAM-INF:BANDWIDTH=1\nhttp://ADDRESS/a.m3u8\n"),
        ("c.mp4", "ffconcat version 1.0\nfile http://ADDRESS/a.ts\n"),
    ],
)
def test_a_local_playlist_opens_no_connection(tmp_path, name, text, reader):
    with FileServer(tmp_path) as server:
        (tmp_path / name).write_text(text.replace("ADDRESS", server.address))
        with pytest.raises(SourceError, match=name):
            read(tmp_path / name, reader=reader)
        assert server.connections == 0


def test_a_cut_matroska_file_behind_a_url_is_damaged(tmp_path):
    clips.write(tmp_path / "long_sound.mkv", audio_seconds=3)
    path = clips.write(tmp_path / "cut.mkv")
    clips.cut(path, clips.packet_spans(path)[15][0])
    with FileServer(tmp_path) as server:
        assert read(f"{server.url}/cut.mkv").damaged
        assert read(f"{server.url}/long_sound.mkv").warnings == []


@pytest.mark.parametrize(
    ("mark", "offset", "value", "cause"),
    [(b"stts", 8, b"\xff\xff\xff\xa6", "sizes that do not fit"), (b"esds", 21, b"\x40", "no video that can be")],
    ids=["a table of billions", "the codec of a sound"],
)
def test_a_broken_header_behind_a_url_is_named(tmp_path, mark, offset, value, cause):
    path = clips.write(tmp_path / "a.mov", "mpeg4")
    data = path.read_bytes()
    place = data.rindex(mark) + offset
    path.write_bytes(data[:place] + value + data[place + len(value) :])
    with FileServer(tmp_path) as server, pytest.raises(SourceError, match=cause):
        read(f"{server.url}/a.mov")


def test_a_restarted_clock_behind_a_url_is_reported(tmp_path):
    (tmp_path / "a.ts").write_bytes(2 * clips.write(tmp_path / "1.ts").read_bytes())
    with FileServer(tmp_path) as server:
        assert any("restarts at 1.200 s" in warning for warning in read(f"{server.url}/a.ts").warnings)


def test_opencv_times_a_file_behind_a_url_and_says_when_it_falls_short(tmp_path):
    path = clips.stamp_in_file_order(tmp_path / "a.mkv")
    with FileServer(tmp_path) as server:
        whole = read(f"{server.url}/a.mkv", reader="opencv")
        server.limit = clips.packet_spans(path)[17][0]
        partial = read(f"{server.url}/a.mkv", reader="opencv")
    assert (whole.times, whole.warnings) == (pytest.approx(np.arange(30) / 25), [])
    assert "at 0.6 s of a stated 1.2 s; --reader native can tell" in partial.warnings[0]


def test_a_subtitle_that_outlasts_the_video_behind_a_url_is_no_damage(tmp_path):
    cues = "1\n00:00:00,100 --> 00:00:06,000\nlong\n\n2\n00:00:01,000 --> 00:00:01,100\nshort\n"
    (tmp_path / "a.srt").write_text(cues)
    with av.open(str(tmp_path / "a.mkv"), "w") as target:
        sources = [av.open(str(path)) for path in (clips.write(tmp_path / "video.mkv"), tmp_path / "a.srt")]
        streams = [target.add_stream_from_template(source.streams[0]) for source in sources]
        for source, copy in zip(sources, streams, strict=True):
            for packet in source.demux():
                if packet.size:
                    packet.stream = copy
                    target.mux(packet)
            source.close()
    with FileServer(tmp_path) as server:
        got = read(f"{server.url}/a.mkv")
    assert (len(got.frames), got.warnings) == (30, [])
