"""Decides which certificates a stream's server is checked against."""

import os
import ssl

from framescope.errors import SourceError

# Where Debian, Red Hat, SUSE and macOS keep their roots. FFmpeg in PyAV's wheels looks only in the second place.
_SYSTEM_ROOTS = (
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/cert.pem",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
)


def tls_options(ca_file: str | None) -> dict[str, str]:
    """FFmpeg's options for trusting `ca_file`, or else the system's roots. On Windows FFmpeg finds those itself."""
    if ca_file is None:
        places = (os.environ.get("SSL_CERT_FILE"), *_SYSTEM_ROOTS)
        ca_file = next((place for place in places if place and os.path.isfile(place)), None)
    else:
        _check_certificates(ca_file)
    return {"tls_verify": "1"} if ca_file is None else {"tls_verify": "1", "ca_file": ca_file}


def _check_certificates(path: str) -> None:
    """FFmpeg would pass over a bad file, and then blame the server."""
    if not os.path.isfile(path):
        raise SourceError(f"cannot read stream.ca_file '{path}': no such file")
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(path)
    except ssl.SSLError:
        raise SourceError(f"stream.ca_file '{path}' holds no certificate in PEM format") from None
    except OSError as error:
        raise SourceError(f"cannot read stream.ca_file '{path}': {error.strerror}") from None
