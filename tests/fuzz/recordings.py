"""Recordings in each version of the format."""

import functools
import io
import json
import shutil

import pyarrow as pa

from framescope import Recording
from framescope.export import files as export
from framescope.recording.format.streams import StreamWriter, find_batches
from framescope.recording.reanalyse import reanalyse
from tests.fuzz.mutate import mutate_bytes, mutate_tree
from tests.recording.making import BRIGHT, VERSION_1, edit_manifest, flashes, record


def forge_stream(random, path):
    """Changes a stream and writes checksums that match, so that the change reaches Arrow and the decoder."""
    batch = next(batch for batch in find_batches(path.parent, 0) if batch.message.path == path)
    columns = batch.read()
    messages = [batch.schema.data, batch.message.read()]
    if random.random() < 0.5:
        which = random.randrange(2)
        place = random.randrange(len(messages[which]))
        new = random.choice([random.randbytes(1), random.randbytes(4), bytes(4), b"\xff\xff\xff\x7f", b"\xff" * 8])
        messages[which] = messages[which][:place] + new + messages[which][place + len(new) :]
    else:
        index = random.randrange(columns.num_columns)
        field, values = columns.field(index), mutate_tree(random, columns.column(index).to_pylist())
        try:
            columns = columns.set_column(index, field.name, pa.array(values, random.choice([field.type] * 4 + [None])))
        except (ValueError, TypeError, OverflowError):
            columns = columns.remove_column(index)
        messages = [columns.schema.serialize().to_pybytes(), columns.serialize().to_pybytes()]
    path.unlink()
    path.with_suffix(".index").unlink()
    writer = StreamWriter(path, columns.schema)
    for message, rows in zip(messages, (0, batch.rows), strict=True):
        writer.append_message(pa.py_buffer(message), rows)
    writer.close()


@functools.cache
def recording_samples(folder):
    """A recording in each version of the format, with all that it exports."""
    reanalyse(Recording.open(VERSION_1), folder / "version-2", lambda config: config)
    return [(path, exports_of(Recording.open(path))) for path in (VERSION_1, folder / "version-2")]


def exports_of(recording):
    out = io.BytesIO()
    export.write_jsonl(recording, recording.frames, out)
    for table in ("frames", "corners", "detections", "tracks", "crossings", "visits", "events"):
        export.write_csv(recording, table, recording.frames, out)
    # The other frames' pictures would come from a file that is no part of the recording.
    return out.getvalue(), [list(export.pngs(recording, frames)) for frames in recording.kept]


def fuzz_recording(random, folder):
    shutil.rmtree(folder / "run", ignore_errors=True)
    sample, truth = random.choice(recording_samples(folder))
    run = shutil.copytree(sample, folder / "run")
    kind = random.randrange(4)
    if kind == 0:
        path = random.choice(sorted(run.iterdir()))
        path.write_bytes(mutate_bytes(random, path.read_bytes()))
        recording = Recording.open(run)
        if path.name != "recording.json" and recording.finished:  # the checksums cover all other files
            assert exports_of(recording) == truth, f"a change to {path.name} went unnoticed"
    elif kind == 1:
        path = run / "recording.json"
        manifest = json.loads(path.read_bytes())
        key = random.choice([*manifest, *["settings", "source"] * 6])
        path.write_text(json.dumps(manifest | {key: mutate_tree(random, manifest[key])}), encoding="utf-8")
    else:
        forge_stream(random, random.choice(sorted(run.glob("*.arrows"))))

    exports_of(Recording.open(run))


@functools.cache
def sample_with_logs(folder):
    """It has events and a notice, and keeps only some frames. Its logs have no checksums, as after a crash."""
    frames = [(number / 25, image) for number, image in enumerate(flashes(12, {2, 3, 9}))]
    record(folder / "logs", frames, BRIGHT, run={"fps": 5}, keep="events", around=0.04)
    edit_manifest(folder / "logs", lambda manifest: manifest.update(logs={}))
    return folder / "logs"


def fuzz_logs(random, folder):
    shutil.rmtree(folder / "run", ignore_errors=True)
    run = shutil.copytree(sample_with_logs(folder), folder / "run")
    path = random.choice(sorted(run.glob("*.jsonl")))
    entries = [json.loads(line) for line in path.read_bytes().splitlines()]
    place = random.randrange(len(entries))
    entries[place] = mutate_tree(random, entries[place])
    path.write_text("".join(json.dumps(entry) + "\n" for entry in entries), encoding="utf-8")
    exports_of(Recording.open(run))
