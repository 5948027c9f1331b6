"""Sound files that are not read are refused by name, and never called broken."""

import struct

import numpy as np
import pytest
import tifffile

from framescope.errors import SourceError
from tests.capture.reading import read


@pytest.mark.parametrize(
    ("name", "start", "cause"),
    [
        ("a.NEF", b"MM\0*", "raw sensor"),
        ("a.bin", b"II*\0\x10\0\0\0CR\x02\0", "raw sensor"),
        ("a.bin", b"\0\0\0\x18ftypcrx ", "raw sensor"),
        ("a.braw", b"\0\0\0\x08wide", "raw sensor"),
        ("a.czi", b"ZISRAWFILE", "Zeiss CZI"),
        ("a.nd2", struct.pack("<I", 0x0ABECEDA), "Nikon ND2"),
        ("a.h5", b"\x89HDF\r\n\x1a\n", "HDF5"),
        ("a.raw", b"\7\1", "no header"),
        ("a.yuv", b"\7\1", "no header"),
    ],
)
def test_refused_by_name(tmp_path, name, start, cause):
    (tmp_path / name).write_bytes(start + b"\7\1" * 2000)
    with pytest.raises(SourceError, match=cause) as refusal:
        read(tmp_path / name)
    assert "broken" not in str(refusal.value).replace(str(tmp_path), "")


def test_the_preview_of_a_raw_photo_does_not_pass_for_it(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as writer:
        writer.write(np.zeros((8, 8, 3), np.uint8), subifds=1, subfiletype=1)
        writer.write(np.zeros((32, 32), np.uint16), photometric="cfa")
    with pytest.raises(SourceError, match="raw sensor"):
        read(tmp_path / "a.tif")
