import gzip
import hashlib
import re

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from framescope.errors import SettingsError
from framescope.functions.hog import model_file
from framescope.functions.hog.geometry import HogGeometry
from framescope.functions.hog.model import HogModel
from tests.functions.hog.peer import needs_opencv_hog

YAML = """%YAML:1.0
---
small: !!opencv-object-detector-hog
   winSize: [ 8, 16 ]
   blockSize: [ 8, 8 ]
   blockStride: [ 4, 8 ]
   cellSize: [ 8, 8 ]
   nbins: 2
   derivAperture: 1
   winSigma: -1.
   histogramNormType: 0
   L2HysThreshold: 2.0000000000000001e-01
   gammaCorrection: 1
   nlevels: 64
   signedGradient: 0
   SVMDetector: [ 1., -2.5e-01, 3.,
       4., 0.5 ]
"""
XML = """<?xml version="1.0"?>
<opencv_storage>
<small type_id="opencv-object-detector-hog">
  <winSize>
    8 16</winSize>
  <blockSize>8 8</blockSize><blockStride>4 8</blockStride><cellSize>8 8</cellSize>
  <nbins>2</nbins><winSigma>2.</winSigma><L2HysThreshold>0.2</L2HysThreshold>
  <gammaCorrection>1</gammaCorrection> <!-- <nbins>3</nbins> -->
  <SVMDetector>1. -0.25 3. 4. 0.5</SVMDetector></small>
</opencv_storage>
"""
MATRIX = "SVMDetector: !!opencv-matrix\n      rows: 5\n      cols: 1\n      dt: f\n      data:"
XML_MATRIX = '<SVMDetector type_id="opencv-matrix"><rows>5</rows><cols>1</cols><dt>f</dt><data>'

GOOD = {
    "yaml": YAML.encode(),
    "xml": XML.encode(),
    "bom and crlf": YAML.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": YAML.encode("utf-16"),
    "utf-16 xml": XML.replace('"1.0"', '"1.0" encoding="UTF-16"').encode("utf-16"),
    "upper case": YAML.upper().encode(),
    "lower case xml": ("\n" + XML.lower()).encode(),
    "yaml 1.2": YAML.replace("%YAML:1.0", "%YAML 1.2").replace("Correction: 1", "Correction: true").encode(),
    "opencv 2": YAML.replace("---\n", "").replace("   signedGradient: 0\n", "").encode(),
    "comments": YAML.replace("nbins: 2", "nbins: 2  # was nbins: 3, naïvely").encode(),
    "block list": YAML.replace("[ 8, 16 ]", "\n      - 8\n      - 16").encode(),
    "matrix": YAML.replace("SVMDetector:", MATRIX).encode(),
    "xml matrix": XML.replace("<SVMDetector>", XML_MATRIX).replace("</SVMD", "</data></SVMD").encode(),
}
BAD = {
    "no winSize": "",
    "cut short": YAML[: YAML.index(", 0.5")],
    "XML is broken": XML[:-30],
    "has 3 numbers": YAML.replace("3.,\n       4.,", ""),
    "no SVMDetector": YAML[: YAML.index("SVMDetector")],
    "no gammaCorrection": YAML.replace("gammaCorrection", "gamaCorrection"),
    "'.Nan'": YAML.replace("4.,", ".Nan,"),
    "'inf'": YAML.replace("4.,", "inf,"),
    "beyond": YAML.replace("4.,", "1e39,"),
    "blockStride holds 0": YAML.replace("[ 4, 8 ]", "[ 0, 8 ]"),
    "nbins holds 2.5": YAML.replace("nbins: 2", "nbins: 2.5"),
    "winSize holds 8e+09": YAML.replace("[ 8, 16 ]", "[ 8000000000, 16 ]"),
    "multiple of cellSize": YAML.replace("cellSize: [ 8", "cellSize: [ 3"),
    "multiple of blockStride": YAML.replace("[ 8, 16 ]", "[ 9, 16 ]"),
    "features": YAML.replace("cellSize: [ 8, 8", "cellSize: [ 1, 1").replace("nbins: 2", "nbins: 99"),
    "winSigma": YAML.replace("-1.", "1e-200"),
    "twice": YAML + YAML,
    "brackets": YAML.replace("[ 8, 16 ]", "[" * 100_000 + "]" * 100_000),
    "keys": "a: " * 100_000,
    "nested": "<a>" * 100_000,
    "DOCTYPE": XML.replace("<opencv_storage>", '<!DOCTYPE a [<!ENTITY b "bb">]><opencv_storage>'),
}


def load(folder, data, name="modèle.YML"):
    (folder / name).write_bytes(data)
    return HogModel.load(folder / name)


def test_people_holds_opencvs_numbers():
    model = HogModel.load("people")
    digest = hashlib.sha256(np.append(model.weights, np.float32(model.bias)).astype("<f4").tobytes()).hexdigest()
    assert digest == "cb2198952eaa5bc7e43d950b9f2aa1966528063c7295c7262133e7fa0d3d564c"
    assert (model.source, model.object_share, model.weights.shape) == ("people", (0.5, 0.75), (7, 15, 36))
    assert not model.weights.flags.writeable


@pytest.mark.parametrize("kind", GOOD)
def test_files_as_they_are_saved(tmp_path, kind):
    model = load(tmp_path, GOOD[kind])
    assert model.geometry == HogGeometry((8, 16), (8, 8), (4, 8), (8, 8), 2, False, True, 0.2, 2.0)
    assert (model.weights.tolist(), model.bias, model.object_share) == ([[[1, -0.25], [3, 4]]], 0.5, (1, 1))


def test_the_bias_is_optional(tmp_path):
    model = load(tmp_path, YAML.replace(", 0.5", "").encode())
    assert model.bias == 0
    assert model != load(tmp_path, YAML.encode())


@pytest.mark.parametrize("cause", BAD)
def test_broken_files_are_refused_with_the_cause(tmp_path, cause):
    with pytest.raises(SettingsError, match=f"modèle.YML.*{re.escape(cause)}"):
        load(tmp_path, BAD[cause].encode())


def test_what_is_no_model_file_is_refused(tmp_path, monkeypatch):
    with pytest.raises(SettingsError, match="built-in models are people"):
        HogModel.load("peeple")
    with pytest.raises(SettingsError, match="not a file"):
        HogModel.load(tmp_path)
    monkeypatch.setattr(model_file, "MAX_BYTES", 100)
    with pytest.raises(SettingsError, match="too large"):
        load(tmp_path, YAML.encode())


@settings(max_examples=200)
@given(st.sampled_from([YAML, XML]), st.integers(0, 400), st.integers(0, 9), st.text("[]<>/:-e.09 \n&#\0é", max_size=5))
def test_a_damaged_file_is_refused_or_whole(tmp_path, text, at, lost, junk):
    try:
        model = load(tmp_path, (text[:at] + junk + text[at + lost :]).encode())
    except SettingsError:
        return
    assert model.weights.shape == (*model.geometry.window_blocks, model.geometry.features)
    assert np.isfinite(model.weights).all()


def test_people_is_the_built_in_even_beside_a_file_of_that_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    small = load(tmp_path, YAML.encode(), "people")
    assert HogModel.load("people") != small
    assert HogModel.load("./people").source == str(tmp_path / "people")


@pytest.mark.parametrize("name", ["copy.yml", "copy.XML"])
def test_a_saved_model_loads_back(tmp_path, name):
    for model in HogModel.load("people"), load(tmp_path, YAML.encode()):
        model.save(tmp_path / name)
        assert {HogModel.load(tmp_path / name)} == {model}


@needs_opencv_hog
@pytest.mark.parametrize("suffix", ["yml", "xml"])
def test_files_pass_to_and_from_opencv(tmp_path, suffix):
    people = HogModel.load("people")
    people.save(tmp_path / f"ours.{suffix}")
    peer = cv2.HOGDescriptor(str(tmp_path / f"ours.{suffix}"))
    assert np.array_equal(np.ravel(peer.svmDetector), np.ravel(peer.getDefaultPeopleDetector()))
    for name in f"theirs.{suffix}", "theirs.json":
        peer.save(str(tmp_path / name))
        back = HogModel.load(tmp_path / name)
        assert (back.geometry, back.bias, back.object_share) == (people.geometry, people.bias, (1, 1))
        assert np.array_equal(back.weights, people.weights)


def test_a_compressed_model_loads(tmp_path):
    assert load(tmp_path, gzip.compress(YAML.encode()), "a.yml.gz") == load(tmp_path, YAML.encode())
    with pytest.raises(SettingsError, match="gzip data is broken"):
        load(tmp_path, gzip.compress(YAML.encode())[:-20])
    with pytest.raises(SettingsError, match="unpacks to more than"):
        load(tmp_path, gzip.compress(bytes(model_file.MAX_BYTES + 1), 1))


@pytest.mark.parametrize("name", ["a.npy", "a.npz", "a.txt", "svm.yml", "svm.xml"])
def test_bare_weights_are_told_what_they_lack(tmp_path, name):
    path, weights = tmp_path / name, np.ones((1, 3780), np.float32)
    if name.startswith("svm"):
        storage = cv2.FileStorage(str(path), cv2.FILE_STORAGE_WRITE)
        storage.startWriteStruct("opencv_ml_svm", cv2.FILE_NODE_MAP)
        storage.write("support_vectors", weights)
        storage.endWriteStruct()
        storage.release()
    else:
        {".npy": np.save, ".npz": np.savez, ".txt": np.savetxt}[path.suffix](path, weights)
    with pytest.raises(SettingsError, match=r"winSize, blockSize.*setSVMDetector"):
        HogModel.load(path)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"\x08\x07\x12\x07pytorch\xff\xfe", "not YAML or XML text; for a neural detector"),
        (b"<opencv_storage><cascade><stageType>BOOST</stageType></cascade></opencv_storage>", "a cascade classifier"),
    ],
)
def test_another_kind_of_detector_is_named(tmp_path, data, message):
    (tmp_path / "detector").write_bytes(data)
    with pytest.raises(SettingsError, match=message):
        HogModel.load(tmp_path / "detector")
