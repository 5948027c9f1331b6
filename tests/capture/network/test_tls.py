"""Certificates and URL schemes, against servers on loopback."""

import datetime
import re
import ssl

import av
import pytest
import trustme

import framescope as fs
from framescope.capture.network import tls
from framescope.capture.network.schemes import check_scheme
from framescope.capture.settings import StreamSettings
from framescope.errors import SourceError
from tests.capture import clips
from tests.capture.reading import read
from tests.capture.servers import FileServer, MjpegServer, RtspServer, Server, read_head

ALL = list(range(30))


def serving(authority, host="127.0.0.1", **dates):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(host, **dates).configure_cert(context)
    return context


@pytest.fixture
def authority(tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "root.pem")
    return authority


@pytest.fixture
def trusting(tmp_path, authority):
    return StreamSettings(ca_file=str(tmp_path / "root.pem"))


class RedirectServer(Server):
    def __init__(self, target, tls=None):
        self.target = target
        super().__init__(tls=tls)

    def talk(self, connection, lines):
        if "video/a.m3u8" in (head := read_head(lines)) or "video/a.mkv" in head:
            connection.sendall(f"HTTP/1.0 302 Found\r\nLocation: {self.target}\r\n\r\n".encode())


@pytest.mark.parametrize("server_type", [MjpegServer, RtspServer])
def test_a_server_is_refused_until_its_certificate_is_trusted(authority, trusting, server_type):
    with server_type(login="ann:s3cret", tls=serving(authority)) as server:
        url = server.url.replace("//", "//ann:s3cret@")
        with pytest.raises(SourceError, match=r"certificate was refused.*127\.0\.0\.1.*stream\.ca_file") as refusal:
            read(url, frames=(0, 3))
        assert "s3cret" not in str(refusal.value)
        assert read(url, frames=(0, 3), stream=trusting).numbers == [0, 1, 2]


@pytest.mark.parametrize(
    "fault", [{"host": "other.example"}, {"not_after": datetime.datetime(2020, 1, 1)}], ids=["name", "date"]
)
def test_a_trusted_signer_is_not_enough(authority, trusting, fault):
    with MjpegServer(tls=serving(authority, **fault)) as server, pytest.raises(SourceError, match="certificate"):
        read(server.url, frames=(0, 3), stream=trusting)


def test_the_systems_roots_are_trusted(tmp_path, authority, monkeypatch):
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.setattr(tls, "_SYSTEM_ROOTS", (str(tmp_path / "absent.pem"), str(tmp_path / "root.pem")))
    clips.write(tmp_path / "a.mkv")
    with FileServer(tmp_path, serving(authority)) as server:
        assert clips.numbers_in(read(f"{server.url}/a.mkv").images) == ALL


@pytest.mark.parametrize("encrypted", [False, True])
def test_a_playlist_is_read_with_the_same_trust(tmp_path, authority, trusting, encrypted):
    (tmp_path / "a.key").write_bytes(bytes(range(16)))
    (tmp_path / "key.txt").write_text(f"a.key\n{tmp_path / 'a.key'}\n")
    muxer = {"hls_time": "0.4"} | ({"hls_key_info_file": str(tmp_path / "key.txt")} if encrypted else {})
    clips.write(tmp_path / "a.m3u8", muxer=muxer)
    with (
        FileServer(tmp_path, serving(authority)) as server,
        RedirectServer(f"{server.url}/a.m3u8", serving(authority)) as front,
    ):
        got = read(f"{front.url}/a.m3u8", stream=trusting)
    assert (clips.numbers_in(got.images), got.warnings) == (ALL, [])


def test_a_live_playlist(tmp_path, authority, trusting):
    playlist = clips.write(tmp_path / "a.m3u8", muxer={"hls_time": "0.4"})
    playlist.write_text(playlist.read_text().replace("#EXT-X-ENDLIST", ""))
    with FileServer(tmp_path, serving(authority)) as server:
        got = read(f"{server.url}/a.m3u8", frames=(0, 5), stream=trusting)
    assert (got.info.live, got.numbers) == (True, ALL[:5])


def test_a_playlists_segments_are_checked_too(tmp_path, authority, trusting):
    with FileServer(tmp_path, serving(authority)) as server, FileServer(tmp_path, serving(trustme.CA())) as stranger:
        clips.write(tmp_path / "a.m3u8", muxer={"hls_base_url": f"{stranger.url}/"})
        with pytest.raises(SourceError, match="certificate"):
            read(f"{server.url}/a.m3u8", stream=trusting)


def test_a_redirect_is_checked_and_opencv_gets_no_tls(tmp_path, authority, trusting):
    clips.write(tmp_path / "a.mkv")
    with FileServer(tmp_path, serving(authority)) as server, RedirectServer(f"{server.url}/a.mkv") as front:
        with pytest.raises(SourceError, match="certificate; use --reader native"):
            read(f"{server.url}/a.mkv", reader="opencv")
        with pytest.raises(SourceError, match="OpenCV cannot open it"):
            read(f"{front.url}/a.mkv", reader="opencv")
        assert server.connections == 0
        with pytest.raises(SourceError, match="certificate"):
            read(f"{front.url}/a.mkv")
        assert read(f"{front.url}/a.mkv", stream=trusting).numbers == ALL


def test_ca_file_is_found_beside_its_settings_file(tmp_path, authority):
    (tmp_path / "a.toml").write_text('[minmax]\n[stream]\nca_file = "root.pem"\n')
    with (
        MjpegServer(tls=serving(authority)) as server,
        fs.Pipeline(fs.Config.load(tmp_path / "a.toml"), "reference") as pipeline,
    ):
        assert len(list(pipeline.run(server.url, frames=(0, 2)))) == 2


@pytest.mark.parametrize(("name", "cause"), [("absent.pem", "no such file"), ("text.pem", "holds no certificate")])
def test_a_bad_ca_file_is_named(tmp_path, name, cause):
    (tmp_path / "text.pem").write_text("hello")
    with pytest.raises(SourceError, match=rf"stream\.ca_file .*{name}.*{cause}"):
        tls.tls_options(str(tmp_path / name))


def test_only_schemes_that_ffmpeg_has_are_offered():
    with pytest.raises(SourceError, match="no URL that starts with") as refusal:
        check_scheme("nosuch://camera/", "nosuch://camera/", "native")
    offered = re.findall(r" (\w+)://", str(refusal.value).partition("starts with")[2])
    assert {"rtsp", "http", "https"} <= set(offered)
    has_srt = "--enable-libsrt" in av._core.library_meta["libavformat"]["configuration"]
    assert ("srt" in offered) == has_srt
    if not has_srt:
        with pytest.raises(SourceError, match="built without srt"):
            check_scheme("srt://camera/", "srt://camera/", "native")
