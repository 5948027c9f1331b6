"""Recordings that were cut, corrupted or forged."""

import contextlib
import os
import random
import select
import shutil
import socket

import numpy as np
import pyarrow as pa
import pytest

from framescope import FramescopeError, FramescopeWarning, Recording
from framescope.errors import RecordingError
from framescope.recording.format.streams import StreamWriter
from framescope.replay.run import replay_recording
from framescope.testing import assert_replays
from tests.recording.making import LIGHT, edit_manifest, noise, plain, record, write_clip

FIRST, LAST, KEPT = "results-000000000.arrows", "results-000000006.arrows", "frames-000000000.nut"


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    """Nine frames in three streams, a batch for each frame."""
    folder = tmp_path_factory.mktemp("sound") / "run"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("framescope.recording.writer.MOST_ROWS_AT_ONCE", 1)
        patch.setattr("framescope.recording.format.results.FULL_ROWS", 1)
        results = record(folder, noise(9), changes={3: LIGHT | {"fast": {"threshold": 50}}, 6: LIGHT})
    return folder, plain(results)


@pytest.fixture
def folder(sound, tmp_path):
    return shutil.copytree(sound[0], tmp_path / "run")


def change(path, edit):
    path.write_bytes(edit(path.read_bytes()))


def flip(place):
    return lambda data: data[:place] + bytes([data[place] ^ 1]) + data[place + 1 :]


@pytest.mark.parametrize(
    ("name", "edit"),
    [
        (LAST, lambda data: data[:-100]),
        (LAST, lambda data: data[:-1000] + bytes(5000)),
        ("results-000000006.index", lambda data: data[:-5]),
        ("results-000000006.index", lambda data: data[:-32] + bytes(4096)),
    ],
)
def test_a_lost_end_is_left_out_with_a_warning(sound, folder, name, edit):
    change(folder / name, edit)
    with pytest.warns(FramescopeWarning, match="damaged: it is cut short, and holds 8 of the 9"):
        recording = Recording.open(folder)
    assert not recording.finished
    assert plain(recording) == sound[1][:8]
    with pytest.raises(RecordingError, match="cannot be compared"):
        assert_replays(recording, "reference")

    edit_manifest(folder, lambda manifest: manifest.update(finished=False, frames=None))
    with pytest.warns(FramescopeWarning, match="unfinished"):
        assert_replays(folder, "reference")


@pytest.mark.parametrize(
    "damage",
    [
        lambda folder: change(folder / FIRST, flip(-200)),
        lambda folder: change(folder / FIRST, flip(100)),
        lambda folder: change(folder / FIRST, lambda data: data[:-200]),
        lambda folder: change(folder / "results-000000006.index", flip(40)),
        lambda folder: (folder / "results-000000003.arrows").unlink(),
        lambda folder: change(folder / KEPT, flip(3000)),
        lambda folder: change(folder / KEPT, lambda data: data[:3000]),
        lambda folder: (folder / KEPT).unlink(),
        lambda folder: (folder / KEPT).write_text("#EXTM3U\n#EXTINF:1,\nother.ts\n" * 20),
    ],
)
def test_a_damaged_middle_is_reported(folder, damage):
    damage(folder)
    with pytest.raises(RecordingError, match="damaged"):
        assert_replays(folder, "reference")


@pytest.mark.filterwarnings("ignore::framescope.FramescopeWarning")
def test_random_damage_gives_an_error_or_true_results(sound, folder):
    chance, images, refused = random.Random(1), noise(9), 0
    for _ in range(120):
        path = chance.choice(sorted(folder.iterdir()))
        original = path.read_bytes()
        place = chance.randrange(len(original))
        filling = chance.choice([b"", b"\xff" * 8, bytes(64), chance.randbytes(2), b"\xff\xff\xff\x7f"])
        path.write_bytes(original[:place] + filling + (original[place + len(filling) :] if filling else b""))
        try:
            recording = Recording.open(folder)
            assert plain(recording) == sound[1][: len(recording)]
            assert recording.finished == (len(recording) == 9)
            assert all((recording.image(frame) == images[frame]).all() for frame in recording.frames[::4])
        except RecordingError:
            refused += 1
        path.write_bytes(original)
    assert 60 < refused < 115  # damage to the end, or to what no reader needs, leaves true results


def forge(folder, edit, serialize=None):
    """Rewrite the first stream with valid checksums."""
    batches = [edit(batch) for batch in pa.ipc.open_stream((folder / FIRST).read_bytes())]
    for path in folder.glob("results-000000000.*"):
        path.unlink()
    with contextlib.closing(StreamWriter(folder / FIRST, batches[0].schema)) as stream:
        stream.append_message(batches[0].schema.serialize(), 0)
        for batch in batches:
            stream.append_message((serialize or pa.RecordBatch.serialize)(batch), 1)


def with_column(name, values, kind=None):
    def edit(batch):
        column = pa.array(values, kind or batch.schema.field(name).type)
        return batch.set_column(batch.schema.get_field_index(name), name, column)

    return edit


@pytest.mark.parametrize(
    "edit",
    [
        with_column("width", [2**31 - 1]),
        with_column("time", [float("nan")]),
        with_column("frame", [5]),
        with_column("bits", [None]),
        with_column("settings_id", [77]),
        with_column("fast.count", ["many"], pa.string()),
        with_column("fast.corners", [[1, 2, 3]], pa.list_(pa.int32())),
        with_column("fast.corners", [[(1, None, 3)]]),
        with_column("fast.corners", [[(1, 2)]], pa.list_(pa.struct({"x": pa.int16(), "y": pa.int16()}))),
        with_column("fast.corners", [[(1, 2, 3)]], pa.list_(pa.struct(dict.fromkeys("xyz", pa.int16())))),
        with_column("fast.cells", [[(1,)]], pa.list_(pa.struct({"x": pa.int16()}))),
        with_column("fast.cells", [[None] * 9], pa.list_(pa.null())),
        lambda batch: batch.drop_columns("sobel.energy"),
        lambda batch: batch.drop_columns("digest"),
    ],
)
def test_forged_columns_are_refused(folder, edit):
    forge(folder, edit)
    with pytest.raises(RecordingError):
        list(Recording.open(folder))


def test_fields_that_a_later_release_added_are_missing_and_not_compared(folder):
    forge(folder, lambda batch: batch.drop_columns(["fast.coverage", "fast.cells"]))
    recording = Recording.open(folder)
    assert (recording[0].fast.coverage, len(recording[0].fast.cells)) == (None, 0)
    assert replay_recording(recording, "reference").lines() == [
        "note: not compared, as the recording lacks them: fast.cells, fast.coverage",
        "equal: 9 frames",
    ]


def test_a_batch_that_claims_to_unpack_to_a_huge_size_is_refused(sound, folder):
    def compressed(batch):
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, batch.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")) as writer:
            writer.write_batch(batch)
        return list(pa.ipc.MessageReader.open_stream(sink.getvalue()))[1].serialize()

    def bomb(batch):
        data = compressed(batch).to_pybytes()
        length = data.index(b"\x28\xb5\x2f\xfd") - 8  # the unpacked length comes before zstd's magic number
        return pa.py_buffer(data[:length] + (1 << 40).to_bytes(8, "little") + data[length + 8 :])

    forge(folder, lambda batch: batch, compressed)
    assert plain(Recording.open(folder)) == sound[1]
    forge(folder, lambda batch: batch, bomb)
    with pytest.raises(RecordingError, match="would unpack to more than 1 GiB"):
        list(Recording.open(folder))


def test_what_a_later_release_added_is_ignored(sound, folder):
    def add_settings(manifest):
        manifest.update(novel=1, logs={"novel.jsonl": {"size": 9, "checksum": "0"}})
        manifest["source"].update(novel=1, kind="screen", reader="novel")
        tables = manifest["settings"][0]["tables"]
        tables["fast"]["subpixel"], tables["source"]["gamma"], tables["trigger"] = False, 2, {"level": 3}

    def add_columns(batch):
        corners = [{"angle": 0.5, **corner} for corner in batch["fast.corners"][0].as_py()]
        fields = pa.struct([("angle", pa.float32()), *batch["fast.corners"].type.value_type])
        batch = with_column("fast.corners", [corners], pa.list_(fields))(batch)
        for name, value in {"fast.novel": {"a": ["b"]}, "novel": 1, "novel.count": 2}.items():
            batch = batch.append_column(name, pa.array([value]))
        return batch

    edit_manifest(folder, add_settings)
    forge(folder, add_columns)
    (folder / "novel.bin").write_bytes(b"anything")
    (folder / "analysis.jsonl").write_text('{"table":"novel"}\n')
    recording = Recording.open(folder)
    assert plain(recording) == sound[1]
    assert replay_recording(recording, "reference").lines() == [
        "note: ignored, as this framescope does not know them: the recorded settings "
        "fast.subpixel, source.gamma, trigger",
        "equal: 9 frames",
    ]


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (lambda manifest: manifest.update(format_version=3, settings=None), "format version 3, newer .* upgrade"),
        (lambda manifest: manifest.update(format_version="1"), "no valid format_version"),
        (lambda manifest: manifest.pop("format"), "not a recording"),
        (lambda manifest: manifest.update(frames=3), "holds 9 frames, but 3 were written"),
        (lambda manifest: manifest.update(settings=[]), "out of order"),
        (lambda manifest: manifest["source"].update(decoder_threads=10**6), "source.decoder_threads"),
    ],
)
def test_a_bad_manifest_is_refused(folder, edit, words):
    edit_manifest(folder, edit)
    with pytest.raises(RecordingError, match=words):
        Recording.open(folder)


@pytest.mark.parametrize("tables", [{"hog": {"models": ["../a.yml"]}}, {"HOG": {"Models": "../a.yml"}}])
def test_no_model_is_loaded_from_outside(folder, tables):
    edit_manifest(folder, lambda manifest: manifest["settings"][0].update(tables=tables))
    with pytest.raises(RecordingError, match="nor one of the recording's own files"):
        Recording.open(folder)


@pytest.mark.parametrize("kind", ["file", "images", "camera", "stream"])
@pytest.mark.parametrize("path", ["camera:0", "http://127.0.0.1/a.mp4", "{}/**/*.png", "{}/*/*.png"])
def test_only_local_footage_is_ever_opened(tmp_path, monkeypatch, kind, path):
    record(tmp_path / "run", write_clip(tmp_path / "clip.mkv", noise(1)))
    path = path.format(tmp_path)
    claim = {"kind": kind, "name": path, "path": path, "relative_path": path}
    edit_manifest(tmp_path / "run", lambda manifest: manifest["source"].update(claim))
    monkeypatch.setattr("framescope.recording.origin.open_reader", lambda *_: pytest.fail("it was opened"))
    with pytest.raises(RecordingError, match="has no kept frames"):
        assert_replays(tmp_path / "run", "reference")


@pytest.mark.parametrize("reader", ["native", "opencv"])
def test_a_playlist_as_the_source_reaches_no_server(tmp_path, reader):
    record(tmp_path / "run", write_clip(tmp_path / "clip.mkv", noise(1)))
    claim = {"reader": reader, "relative_path": "list.m3u8"}
    edit_manifest(tmp_path / "run", lambda manifest: manifest["source"].update(claim))
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"http://127.0.0.1:{server.getsockname()[1]}/a.ts"
        playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{address}\n#EXT-X-ENDLIST\n"
        (tmp_path / "run" / "list.m3u8").write_text(playlist)
        with pytest.raises(FramescopeError, match=r"list\.m3u8"):
            assert_replays(tmp_path / "run", "reference")
        assert select.select([server], [], [], 0)[0] == []


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
@pytest.mark.parametrize("name", ["recording.json", FIRST, "results-000000000.index", KEPT])
def test_a_pipe_in_place_of_a_file_does_not_hang(folder, name):
    (folder / name).unlink()
    os.mkfifo(folder / name)
    with pytest.raises(RecordingError):
        assert_replays(folder, "reference")


@pytest.mark.filterwarnings("error")
def test_forged_half_floats_are_refused_without_an_overflow(folder):
    halves = pa.FixedSizeListArray.from_arrays(pa.array(np.arange(6, dtype=np.float16)), 6)

    def add_detections(batch):
        return batch.append_column("hog.detections", pa.ListArray.from_arrays([0] + [1] * len(batch), halves))

    forge(folder, add_detections)
    with pytest.raises(RecordingError, match="not those of its settings"):
        Recording.open(folder)[0]
