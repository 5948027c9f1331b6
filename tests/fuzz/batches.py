"""The stamp in each recording of a batch, which tells a later run what is finished."""

import functools
import json

from framescope.batch.archive import STAMP, Archive
from framescope.batch.job import SourceOutcome
from framescope.batch.sources import Search
from framescope.batch.summary import Item, table, write_csv
from framescope.errors import RecordingError
from tests.fuzz.mutate import mutate_bytes, mutate_tree
from tests.recording.making import noise, record, write_clip


@functools.cache
def finished_batch(folder):
    """Its archive, its one source, and that source's stamp."""
    (source,) = Search([str(write_clip(folder / "clip.mkv", noise(2)))]).sources
    archive = Archive(folder / "out", "job")
    with archive.locked():
        record(archive.work_folder / "new", source.path)
        outcome = SourceOutcome(frames=2, failed_rules=["dark"], warnings=["a warning"], seconds=0.5, device="cpu")
        archive.publish(archive.work_folder / "new", source, "clip", outcome)
    return archive, source, (archive.folder / "clip" / STAMP).read_bytes()


def fuzz_batch(random, folder):
    archive, source, stamp = finished_batch(folder)
    if random.random() < 0.3:
        changed = mutate_bytes(random, stamp)
    else:
        tree = json.loads(stamp)
        key = random.choice([*tree, *["findings"] * 5])
        changed = json.dumps(tree | {key: mutate_tree(random, tree[key])}).encode()
    (archive.folder / "clip" / STAMP).write_bytes(changed)
    (name,) = archive.names([source])
    outcome = archive.finished(source, name)
    if outcome is None:
        raise RecordingError("the source will be analysed again")
    items = [Item(source, name, "skipped", outcome)]
    write_csv(items, folder / "summary.csv")
    assert all(line.isprintable() for line in table(items))
