"""Reads and writes the files of OpenCV's `HOGDescriptor.save`.

`cv2.FileStorage` recurses without limit and knows neither UTF-16 nor every YAML header, and YAML libraries refuse
OpenCV's dialect. A model is a flat list of named numbers, so it is read as one.
"""

import gzip
import io
import json
import math
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from xml.parsers import expat

import numpy as np
from numpy.typing import NDArray

from framescope.base.text import decode_text, read_bytes
from framescope.errors import SettingsError
from framescope.functions.hog.geometry import HogGeometry, Pair

# Each is far above the models in use: the people model has a window of 128, 9 bins, 36 features and 3,780 weights.
MAX_BYTES = 16 << 20
MAX_WINDOW = 2048
MAX_BLOCK = 256
MAX_BINS = 180
MAX_FEATURES = 4096
MAX_WEIGHT = 1e12  # keeps a score finite in float32
_MAX_KEYS = 1000
_MAX_DEPTH = 20

_KEYS = (
    *("winSize", "blockSize", "blockStride", "cellSize", "nbins", "winSigma", "histogramNormType"),
    *("L2HysThreshold", "gammaCorrection", "signedGradient", "objectShare", "SVMDetector"),
)
_KEY_NAMES = {key.lower(): key for key in _KEYS}
_YAML_KEY = re.compile(r"""(?<![\w"'])["']?([A-Za-z_]\w*+)["']?[ \t]*+:""")
_MATRIX_KEYS = ("rows", "cols", "dt")

# For the files that people mistake for a model.
_SIZES = "winSize, blockSize, blockStride, cellSize and nbins"
_REMEDY = "pass the weights to setSVMDetector of the cv2.HOGDescriptor that made the features, and save that"
_BINARY_KINDS = {b"\x93NUMPY": "a NumPy array", b"PK\x03\x04": "a .npz or another ZIP archive", b"\x80": "a pickle"}
_CONTROL_BYTES = re.compile(rb"[\x00-\x08\x0e-\x19]")  # which no text holds
_SNIFFED_BYTES = 64


class ModelData(NamedTuple):
    geometry: HogGeometry
    weights: NDArray[np.float32]
    bias: float
    object_share: tuple[float, float]


class _Invalid(Exception):
    """The cause alone; `read_model` adds the file's name."""


def read_model(path: Path) -> ModelData:
    """The format is told from the content, not from the name."""
    if not path.is_file():  # reading a pipe could wait for ever
        raise SettingsError(f"the HOG model {path} is not a file")
    data = read_bytes(path, MAX_BYTES, "HOG model")
    try:
        text = decode_text(_unpacked(data), path).strip()
        if "stageType" in text or "opencv-haar-classifier" in text:
            raise _Invalid("it is a cascade classifier, which has no SVM; framescope train makes a HOG model")
        values: dict[str, list[str]] = {}
        for name, words in _xml_entries(text) if text.startswith("<") else _yaml_entries(text):
            if name in values:
                raise _Invalid(f"{name} appears twice; keep one model in a file")
            values[name] = words
        if "winSize" not in values and "support_vectors" in text:
            raise _Invalid(f"it is a file of OpenCV's SVM class, which lacks the descriptor's {_SIZES}; {_REMEDY}")
        return _interpret(values)
    except _Invalid as error:
        raise SettingsError(f"{path} is not a usable OpenCV HOG model: {error}") from None


def model_text(model: ModelData, xml: bool) -> str:
    """A model file, as XML or YAML."""
    geometry = model.geometry
    values: dict[str, object] = {
        "winSize": geometry.window,
        "blockSize": geometry.block,
        "blockStride": geometry.block_stride,
        "cellSize": geometry.cell,
        "nbins": geometry.bins,
        "derivAperture": 1,
        "winSigma": geometry.sigma,
        "histogramNormType": 0,
        "L2HysThreshold": geometry.clip,
        "gammaCorrection": int(geometry.gamma),
        "nlevels": 64,
        "signedGradient": int(geometry.signed),
    }
    if model.object_share != (1, 1):
        values["objectShare"] = model.object_share  # ours; OpenCV passes over it
    # Nine digits bring every float32 back exactly.
    values["SVMDetector"] = tuple(f"{weight:.8e}" for weight in [*model.weights.ravel().tolist(), model.bias])

    def listed(items: tuple[object, ...], comma: str) -> str:
        rows = (f"{comma} ".join(map(str, items[i : i + 6])) for i in range(0, len(items), 6))
        return f"{comma}\n      ".join(rows)

    if xml:
        body = [f"  <{key}>{listed(v, '') if isinstance(v, tuple) else v}</{key}>" for key, v in values.items()]
        head = ['<?xml version="1.0"?>', "<opencv_storage>", '<model type_id="opencv-object-detector-hog">']
        lines = [*head, *body, "</model>", "</opencv_storage>"]
    else:
        body = [f"   {k}: [ {listed(v, ',')} ]" if isinstance(v, tuple) else f"   {k}: {v}" for k, v in values.items()]
        lines = ["%YAML:1.0", "---", "model: !!opencv-object-detector-hog", *body]
    return "\n".join(lines) + "\n"


def _unpacked(data: bytes) -> bytes:
    """Undo the compression that OpenCV uses for a name that ends in .gz."""
    if data.startswith(b"\x1f\x8b"):
        try:
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_BYTES + 1)
        except (OSError, EOFError, zlib.error) as error:
            raise _Invalid(f"its gzip data is broken ({error})") from None
        if len(data) > MAX_BYTES:
            raise _Invalid(f"it unpacks to more than the limit of {MAX_BYTES >> 20} MiB")
    for signature, kind in _BINARY_KINDS.items():
        if data.startswith(signature):
            raise _Invalid(f"it is {kind}, which lacks the descriptor's {_SIZES}; {_REMEDY}")
    if _CONTROL_BYTES.search(data[:_SNIFFED_BYTES]) and json.detect_encoding(data).startswith("utf-8"):
        raise _Invalid(
            "it is not YAML or XML text; for a neural detector, give its boxes to [detections], or wrap it in a plug-in"
        )
    return data


def _yaml_entries(text: str) -> Iterator[tuple[str, list[str]]]:
    """A value is whatever stands between its key and the next. That also reads OpenCV's JSON."""
    text = re.sub(r"#.*", "", text)
    pieces = _YAML_KEY.split(text, maxsplit=_MAX_KEYS)
    if len(pieces) > 2 * _MAX_KEYS:
        raise _Invalid(f"it has {_MAX_KEYS} keys or more")
    matrix = None  # the key whose value is a cv::Mat, and so comes later under "data"
    for key, value in zip(pieces[1::2], pieces[2::2], strict=True):
        name = matrix if key.lower() == "data" else _KEY_NAMES.get(key.lower())
        if key.lower() not in _MATRIX_KEYS:
            matrix = name if "opencv-matrix" in value else None
        if name is None or name == matrix:
            continue
        if value.count("[") != value.count("]") or value.count("[") > 1:
            raise _Invalid(f"the brackets of {name} do not make one list; is the file cut short?")
        words = re.sub(r"[\[\]{},]", " ", value).split()
        yield name, [word for word in words if word not in ("-", "---", "...")]


def _xml_entries(text: str) -> list[tuple[str, list[str]]]:
    entries: list[tuple[str, list[str]]] = []
    open_elements: list[tuple[str, list[str]]] = []

    def start(tag: str, attributes: object) -> None:
        if len(open_elements) >= _MAX_DEPTH or len(entries) >= _MAX_KEYS:
            raise _Invalid("its XML is nested too deeply, or has too many keys")
        open_elements.append((tag.lower(), []))

    def end(_: str) -> None:
        tag, pieces = open_elements.pop()
        if tag in _KEY_NAMES:
            entries.append((_KEY_NAMES[tag], "".join(pieces).split()))
        elif tag in ("data", "_") and open_elements:  # the numbers of a cv::Mat, or one item of a list
            open_elements[-1][1].extend([" ", *pieces, " "])

    def refuse_doctype(*_: object) -> None:
        raise _Invalid("it has a DOCTYPE, which OpenCV never writes")  # and which could define entities

    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler = lambda data: open_elements[-1][1].append(data)
    parser.StartDoctypeDeclHandler = refuse_doctype
    try:
        parser.Parse(text, True)
    except (expat.ExpatError, ValueError) as error:
        raise _Invalid(f"its XML is broken ({error})") from None
    return entries


def _interpret(values: dict[str, list[str]]) -> ModelData:
    if not values:
        raise _Invalid(f"it has no {_SIZES}, and no SVMDetector; if it holds only weights, {_REMEDY}")
    geometry = _geometry(values)
    columns, rows = geometry.window_blocks
    count = columns * rows * geometry.features
    if not values.get("SVMDetector"):
        raise _Invalid("it has no SVMDetector; call setSVMDetector before saving")
    if len(values["SVMDetector"]) not in (count, count + 1):
        raise _Invalid(f"SVMDetector has {len(values['SVMDetector'])} numbers; its sizes need {count}, plus a bias")
    numbers = np.array(_numbers(values, "SVMDetector"))
    if np.abs(numbers).max() > MAX_WEIGHT:
        raise _Invalid(f"SVMDetector holds a number beyond ±{MAX_WEIGHT:g}")
    weights = numbers.astype(np.float32)
    bias = float(weights[count]) if len(weights) > count else 0.0
    across, down = _numbers(values, "objectShare", 2, default=["1", "1"])
    if not (0.01 <= across <= 1 and 0.01 <= down <= 1):
        raise _Invalid("objectShare must be from 0.01 to 1")
    return ModelData(geometry, weights[:count].reshape(columns, rows, -1), bias, (across, down))


def _geometry(values: dict[str, list[str]]) -> HogGeometry:
    window, stride = _size(values, "winSize", MAX_WINDOW), _size(values, "blockStride", MAX_WINDOW)
    block, cell = _size(values, "blockSize", MAX_BLOCK), _size(values, "cellSize", MAX_BLOCK)
    for axis in (0, 1):
        if block[axis] % cell[axis]:
            raise _Invalid(f"blockSize {list(block)} is not a multiple of cellSize {list(cell)}")
        if window[axis] < block[axis] or (window[axis] - block[axis]) % stride[axis]:
            raise _Invalid(f"winSize {list(window)} is not blockSize {list(block)} plus a multiple of blockStride")
    if _numbers(values, "histogramNormType", 1, default=["0"]) != [0]:
        raise _Invalid("histogramNormType must be 0, which is L2-Hys")
    (clip,) = _numbers(values, "L2HysThreshold", 1)
    if not 1e-6 <= clip <= 1e6:
        raise _Invalid(f"L2HysThreshold is {clip:g}; it must be from 0.000001 to 1,000,000")
    (sigma,) = _numbers(values, "winSigma", 1, default=["-1"])
    if 0 < sigma < 0.01:
        raise _Invalid(f"winSigma is {sigma:g}; it must be at least 0.01, or −1 for the default")
    geometry = HogGeometry(
        window,
        block,
        stride,
        cell,
        bins=_whole_numbers(values, "nbins", 1, MAX_BINS)[0],
        signed=_flag(values, "signedGradient", default=["0"]),  # OpenCV 2 had no such key
        gamma=_flag(values, "gammaCorrection"),
        clip=clip,
        sigma=sigma if sigma > 0 else sum(block) / 8,
    )
    if geometry.features > MAX_FEATURES:
        raise _Invalid(f"a block has {geometry.features} features; the limit is {MAX_FEATURES}")
    return geometry


def _words(values: dict[str, list[str]], name: str, default: list[str] | None) -> list[str]:
    words = values.get(name, default)
    if words is None:
        raise _Invalid(f"it has no {name}")
    return words


def _numbers(values: dict[str, list[str]], name: str, count: int = 0, default: list[str] | None = None) -> list[float]:
    words = _words(values, name, default)
    if count and len(words) != count:
        raise _Invalid(f"{name} has {len(words)} values, not {count}")
    numbers = []
    for word in words:
        try:
            number = float(word)
        except ValueError:
            number = math.nan
        if not math.isfinite(number):
            raise _Invalid(f"{name} holds {word[:40]!r}, which is not a finite number")
        numbers.append(number)
    return numbers


def _whole_numbers(values: dict[str, list[str]], name: str, count: int, limit: int) -> list[int]:
    numbers = _numbers(values, name, count)
    for number in numbers:
        if not (number.is_integer() and 1 <= number <= limit):
            raise _Invalid(f"{name} holds {number:g}; it must be a whole number from 1 to {limit}")
    return [int(number) for number in numbers]


def _size(values: dict[str, list[str]], name: str, limit: int) -> Pair:
    width, height = _whole_numbers(values, name, 2, limit)
    return width, height


def _flag(values: dict[str, list[str]], name: str, default: list[str] | None = None) -> bool:
    word = " ".join(_words(values, name, default)).lower()
    if word not in ("0", "1", "false", "true"):
        raise _Invalid(f"{name} is {word[:40]!r}; it must be 0, 1, false or true")
    return word in ("1", "true")
