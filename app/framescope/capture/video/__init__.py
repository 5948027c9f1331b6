"""The native reader, on PyAV. Its modules that use PyAV are imported only when a file or stream needs them."""

from framescope.errors import SourceError


def require_pyav() -> None:
    try:
        import av  # noqa: F401
    except ImportError as error:
        raise SourceError(f"the native reader needs PyAV ({error}); install av, or use --reader opencv") from None
