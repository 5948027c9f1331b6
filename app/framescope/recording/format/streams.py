"""Arrow IPC streams that can be trusted after a crash.

Beside each stream lies an index with one record per message: its size, its rows and its checksum. A record is written
after its message, so it marks what is complete. It also gives random access, and lets a reader check the bytes before
Arrow parses them.
"""

import functools
import io
import os
import struct
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa
from xxhash import xxh3_64_intdigest

from framescope.errors import RecordingError
from framescope.recording.format import layout
from framescope.recording.format.unpacked import unpacked_size

MAX_BATCH_ROWS = 4096
MAX_BATCH_BYTES = 1 << 30  # packed or unpacked

_ENTRY = struct.Struct("<QQQ")  # bytes, rows, checksum of the message
_RECORD = struct.Struct(f"<{_ENTRY.size}sQ")  # the entry, and its own checksum seeded with its place in the index
_END_OF_STREAM = b"\xff\xff\xff\xff\0\0\0\0"
_LEAST_MESSAGE_BYTES = 64
_MAX_JOURNAL_BYTES = 64 << 20  # far more than the writer lets one grow to
_MAX_INDEX_BYTES = 256 << 20
_ZSTD_LEVEL = 1  # level 3 saves another 2% of the bytes, and takes a third longer


class StreamWriter:
    """Writes one stream and its index."""

    def __init__(self, path: Path, schema: pa.Schema, *, compress: bool = True) -> None:
        self.path, self.schema = path, schema
        self.size = 0  # of both files
        self._options = pa.ipc.IpcWriteOptions(compression=pa.Codec("zstd", _ZSTD_LEVEL) if compress else None)
        self._data = path.open("xb", buffering=0)
        try:
            self._index = path.with_suffix(layout.INDEX_SUFFIX).open("xb", buffering=0)
        except OSError:
            self._data.close()
            raise
        self._records = 0

    def write(self, batch: pa.RecordBatch) -> None:
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, self.schema, options=self._options) as writer:
            writer.write_batch(batch)
        stream, schema = sink.getvalue(), self.schema.serialize()
        message = stream[schema.size : stream.size - len(_END_OF_STREAM)]
        if max(message.size, batch.nbytes) > MAX_BATCH_BYTES:
            raise RecordingError(f"one frame's results exceed {MAX_BATCH_BYTES >> 30} GiB; lower a capacity setting")
        if not self._records:
            self.append_message(schema, 0)
        self.append_message(message, batch.num_rows)

    def append_message(self, message: pa.Buffer, rows: int) -> None:
        entry = _ENTRY.pack(message.size, rows, xxh3_64_intdigest(message))
        _write_all(self._data.fileno(), message)
        _write_all(self._index.fileno(), _RECORD.pack(entry, xxh3_64_intdigest(entry, self._records)))
        self._records += 1
        self.size += message.size + _RECORD.size

    def close(self, *, complete: bool = True) -> None:
        with self._data, self._index:
            if complete:
                _write_all(self._data.fileno(), _END_OF_STREAM)
                self.size += len(_END_OF_STREAM)


@dataclass(frozen=True, slots=True)
class Message:
    """Where one message of a stream is."""

    path: Path
    offset: int
    size: int
    checksum: int
    contents: bytes | None = field(default=None, repr=False)  # of the whole file, if it may be deleted meanwhile

    def read(self) -> bytes:
        with layout.open_regular(self.path) if self.contents is None else io.BytesIO(self.contents) as file:
            file.seek(self.offset)
            data = file.read(self.size)
        if xxh3_64_intdigest(data) != self.checksum:
            raise RecordingError(f"{self.path} is damaged: the checksum fails at byte {self.offset}")
        return data


class StoredSchema:
    """The first message of a stream. It is read when it is first needed."""

    def __init__(self, message: Message) -> None:
        self.message = message

    @functools.cached_property
    def data(self) -> bytes:
        return self.message.read()

    @functools.cached_property
    def columns(self) -> dict[str, bool]:
        """Each column's name, and whether it has a type that this release reads."""
        data = self.data
        try:
            schema = pa.ipc.read_schema(pa.py_buffer(data))
            columns = {field.name: _is_plain(field.type) for field in schema}
        except (pa.ArrowException, ValueError, OSError, EOFError, MemoryError) as error:
            raise RecordingError(f"{self.message.path} is damaged in its schema: {error!s:.200}") from None
        if len(columns) < len(schema) or not columns.get("frame"):
            raise RecordingError(f"{self.message.path} is damaged: it lacks the column frame, or has a column twice")
        return columns


@dataclass(frozen=True, slots=True)
class StoredBatch:
    """Where the results of consecutive frames are."""

    schema: StoredSchema
    message: Message
    first_frame: int
    rows: int

    @property
    def stop(self) -> int:
        return self.first_frame + self.rows

    def read(self, wanted: Collection[str] | None = None) -> pa.RecordBatch:
        """Unpack the columns that are wanted, or all."""
        included = [
            place
            for place, (name, readable) in enumerate(self.schema.columns.items())
            if readable and (wanted is None or name in wanted)
        ]
        try:
            data = self.message.read()
            if unpacked_size(data) > MAX_BATCH_BYTES:
                raise ValueError(f"it would unpack to more than {MAX_BATCH_BYTES >> 30} GiB")
            options = pa.ipc.IpcReadOptions(included_fields=included, use_threads=False)
            batch = pa.ipc.open_stream(pa.py_buffer(self.schema.data + data), options=options).read_next_batch()
            batch.validate(full=True)
            if batch.num_rows != self.rows:
                raise ValueError("its size is not the one in the index")
        except RecordingError:
            raise
        except (pa.ArrowException, ValueError, OSError, EOFError, MemoryError, StopIteration) as error:
            raise self.damaged(str(error)) from None
        return batch

    def damaged(self, reason: str) -> RecordingError:
        return RecordingError(f"{self.message.path} is damaged at frame {self.first_frame}: {reason:.200}")


def find_batches(folder: Path, first_frame: int) -> list[StoredBatch]:
    """Every complete batch of a recording. A cut or unwritten end is left out; a hole before the end is an error."""
    # The journal comes first: if a run that is still going deletes it meanwhile, its rows are in the results by then.
    recent = _read_journal(folder)
    batches: list[StoredBatch] = []
    expected = first_frame
    for start, path in layout.numbered(folder, layout.RESULTS):
        found = _read_index(path, start)
        if found and start != expected:
            raise RecordingError(f"{folder} is damaged: results should go on at frame {expected}, not at {start}")
        batches += found
        expected += sum(batch.rows for batch in found)
    _drop_unwritten_end(batches)
    if recent and recent[0].first_frame == (batches[-1].stop if batches else first_frame):
        batches += recent
        _drop_unwritten_end(batches)
    return batches


def _read_journal(folder: Path) -> list[StoredBatch]:
    for start, path in reversed(layout.numbered(folder, layout.JOURNALS)):
        try:
            with layout.open_regular(path) as file:
                contents = file.read(_MAX_JOURNAL_BYTES)
            return _read_index(path, start, contents)
        except RecordingError:
            if path.exists() and path.with_suffix(layout.INDEX_SUFFIX).exists():
                raise
    return []


def _read_index(path: Path, frame: int, contents: bytes | None = None) -> list[StoredBatch]:
    index = path.with_suffix(layout.INDEX_SUFFIX)
    if not index.exists():
        return []
    with layout.open_regular(path) as file:
        available = os.fstat(file.fileno()).st_size if contents is None else len(contents)
    with layout.open_regular(index) as file:
        # No message is smaller than its record, so the stream's size bounds the index.
        data = file.read(
            min(os.fstat(file.fileno()).st_size, available, _MAX_INDEX_BYTES) // _RECORD.size * _RECORD.size
        )
    schema: StoredSchema | None = None
    batches: list[StoredBatch] = []
    offset = 0
    for place, (entry, check) in enumerate(_RECORD.iter_unpack(data)):
        if xxh3_64_intdigest(entry, place) != check:
            if data[(place + 1) * _RECORD.size :].strip(b"\0"):
                raise RecordingError(f"{index} is damaged at frame {frame}")
            break
        size, rows, checksum = _ENTRY.unpack(entry)
        if not _LEAST_MESSAGE_BYTES <= size <= MAX_BATCH_BYTES or rows > MAX_BATCH_ROWS or (place and not rows):
            raise RecordingError(f"{index} is damaged at frame {frame}: a batch has an impossible size")
        if offset + size > available:
            break
        message = Message(path, offset, size, checksum, contents)
        offset += size
        if schema is None:
            schema = StoredSchema(message)
        else:
            batches.append(StoredBatch(schema, message, frame, rows))
            frame += rows
    return batches


def _drop_unwritten_end(batches: list[StoredBatch]) -> None:
    """After a power cut a file can have its full length, and zeros where its last writes should be."""
    while batches:
        try:
            batches[-1].message.read()
        except RecordingError:
            batches.pop()
        except MemoryError:
            raise batches[-1].damaged("a batch does not fit in memory") from None
        else:
            return


def _is_plain(kind: pa.DataType) -> bool:
    """Whether the type is text, a number or flag, a list of those numbers, or a list of rows of them."""
    if kind == pa.string():
        return True
    leaves = [kind.value_type if pa.types.is_list(kind) else kind]
    if pa.types.is_list(kind) and pa.types.is_struct(leaves[0]):
        leaves = [field.type for field in leaves[0]]
    elif pa.types.is_list(kind) and pa.types.is_fixed_size_list(leaves[0]):
        leaves = [leaves[0].value_type] if leaves[0].list_size > 0 else []
    numbers = [pa.types.is_integer(leaf) or pa.types.is_floating(leaf) or pa.types.is_boolean(leaf) for leaf in leaves]
    return bool(numbers) and all(numbers)


def _write_all(descriptor: int, data: bytes | pa.Buffer) -> None:
    rest = memoryview(data)
    while rest:
        rest = rest[os.write(descriptor, rest) :]
