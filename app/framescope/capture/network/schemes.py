"""The kinds of URL that each reader can open."""

from framescope.errors import SourceError

_PLAIN = ("rtsp", "http", "rtmp", "udp", "rtp", "tcp")
_WITH_TLS = ("rtsps", "https", "rtmps")
_ALL = (*_PLAIN, *_WITH_TLS, "srt")


def check_scheme(url: str, name: str, reader: str) -> None:
    """Refuses a URL that `reader` cannot open, and offers those that it can. `name` is the URL without its password."""
    scheme = url.partition("://")[0]
    if _can_open(scheme, reader):
        return
    if reader == "opencv" and scheme in _WITH_TLS:
        # Some of its builds do not compare the certificate with the host's name, and none can be asked.
        raise SourceError(f"cannot read {name}: OpenCV cannot be relied on to check a certificate; use --reader native")
    offered = ", ".join(f"{known}://" for known in _ALL if _can_open(known, reader))
    if scheme in _ALL:
        raise SourceError(f"cannot read {name}: the installed FFmpeg was built without {scheme}; it has {offered}")
    raise SourceError(f"cannot read {name}: no such file, and no URL that starts with {offered}")


def _can_open(scheme: str, reader: str) -> bool:
    if reader == "opencv":
        return scheme in _PLAIN
    return scheme in _ALL and _ffmpeg_has(scheme)


def _ffmpeg_has(scheme: str) -> bool:
    """PyAV has no list of protocols. So try with all of them forbidden: FFmpeg first says if it knows no such one."""
    import av

    try:
        av.open(f"{scheme}://", container_options={"protocol_whitelist": "none"}).close()
    except av.FFmpegError as error:
        return not isinstance(error, av.error.ProtocolNotFoundError)
    return True
