"""Formats that framescope knows but does not read. Each is refused by name, with advice on how to convert it."""

import os
import re

from framescope.errors import SourceError

RAW_SENSOR = "it is a camera's raw sensor file; develop it to a linear 16-bit TIFF first, for example with dcraw -4 -T"
_RAW_CINEMA = "it is raw sensor video; export it from the maker's software, as a TIFF sequence or as ProRes"
_HEADERLESS = (
    "it holds bare pixels, with no header to give their size; pipe it through "
    "ffmpeg -f rawvideo -pixel_format gray16le -video_size WxH -i FILE -c:v rawvideo -f nut - with its true format"
)
_MICROSCOPE = "it is a {} file; convert it to OME-TIFF, for example with Bio-Formats' bfconvert or with Fiji"
_ARRAYS = "it is {}; load its frames in Python and pass them to Pipeline.run, or save them as .npy or TIFF"

# Most raw photos are TIFF files whose first page is a small preview, so their content alone would mislead.
_RAW_SUFFIXES = "3fr arw cr2 cr3 crw dcr dng erf iiq kdc mef mos mrw nef nrw orf pef raf rw2 rwl sr2 srf srw x3f"
_BY_SUFFIX = {
    **dict.fromkeys(_RAW_SUFFIXES.split(), RAW_SENSOR),
    **dict.fromkeys(("braw", "r3d", "ari", "crm"), _RAW_CINEMA),
    **dict.fromkeys(("oib", "oir", "vsi"), _MICROSCOPE.format("microscope maker's own")),
    "mraw": "it is a Photron MRAW file; export it from Photron's viewer as TIFF",
    "npz": _ARRAYS.format("an archive of NumPy arrays"),
}
_BY_CONTENT = [
    (rb"II\*\0.{4}CR\x02|IIR[OS]|MMOR|IIU\0|FUJIFILMCCD-RAW|.{4}ftypcrx |II.{4}HEAPCCDR|FOVb", RAW_SENSOR),
    (rb"ZISRAWFILE", _MICROSCOPE.format("Zeiss CZI")),
    (rb"\xda\xce\xbe\x0a", _MICROSCOPE.format("Nikon ND2")),
    (rb"\x70\0\0\0.{4}\x2a", _MICROSCOPE.format("Leica LIF")),
    (rb"DCIMG", _MICROSCOPE.format("Hamamatsu DCIMG")),
    (rb".{128}DICM", _MICROSCOPE.format("DICOM")),
    (rb".{208}MAP ", _MICROSCOPE.format("MRC")),
    (rb"\xed\xfe\0\0N\0?o\0?r\0?p", "it is a Norpix sequence; export it from StreamPix as TIFF or AVI"),
    (rb"\x89HDF\r\n", _ARRAYS.format("an HDF5 file")),
    (rb"MATLAB \d", _ARRAYS.format("a MATLAB file")),
    (rb"XISF0100", "it is a PixInsight XISF file; save it as FITS or TIFF"),
]
# These names are also given to files that can be read, such as bare H.264. So they explain only a failure.
_HEADERLESS_SUFFIXES = ("raw", "yuv", "rgb", "gray", "bayer")


def foreign_cause(name: str, head: bytes) -> str | None:
    """Why a file that starts with these bytes is not read; None if it is no foreign kind that is known here."""
    by_content = (cause for start, cause in _BY_CONTENT if re.match(start, head, re.DOTALL))
    return _BY_SUFFIX.get(_suffix(name)) or next(by_content, None)


def headerless_cause(name: str) -> str | None:
    """Why FFmpeg could not open a file, if its name suggests bare pixels."""
    return _HEADERLESS if _suffix(name) in _HEADERLESS_SUFFIXES else None


def refuse_foreign(name: str, head: bytes) -> None:
    if cause := foreign_cause(name, head):
        raise SourceError(f"cannot read {name}: {cause}")


def _suffix(name: str) -> str:
    return os.path.splitext(name)[1][1:].lower()
