"""Arrow IPC streams that can be trusted after a crash.

Beside each stream lies an index with one record per message: its size, its rows and its checksum. A record is written
after its message, so it marks what is complete; it also gives random access, and lets a reader check the bytes before
Arrow parses them.
"""

import os
import struct
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
from xxhash import xxh3_64_intdigest

from framescope.errors import RecordingError
from framescope.recording.format import folder as layout

MAX_BATCH_ROWS = 4096
MAX_BATCH_BYTES = 1 << 30

_ENTRY = struct.Struct("<QQQ")  # bytes, rows, checksum of the message
_RECORD = struct.Struct(f"<{_ENTRY.size}sQ")  # the entry, and its own checksum seeded with its place in the index
_END_OF_STREAM = b"\xff\xff\xff\xff\0\0\0\0"
_LEAST_BYTES_PER_ROW = 16  # the frame number and the time


class StreamWriter:
    def __init__(self, folder: Path, first_frame: int, schema: pa.Schema) -> None:
        self.schema = schema
        path = folder / layout.results_name(first_frame)
        self._data = path.open("xb", buffering=0)
        try:
            self._index = path.with_suffix(layout.INDEX_SUFFIX).open("xb", buffering=0)
        except OSError:
            self._data.close()
            raise
        self._records = 0

    def write(self, batch: pa.RecordBatch) -> None:
        if not self._records:
            self._append(self.schema.serialize(), 0)
        self._append(batch.serialize(), batch.num_rows)

    def close(self, *, complete: bool = True) -> None:
        with self._data, self._index:
            if complete:
                _write_all(self._data.fileno(), _END_OF_STREAM)

    def _append(self, message: pa.Buffer, rows: int) -> None:
        if message.size > MAX_BATCH_BYTES:
            raise RecordingError(f"one frame's results exceed {MAX_BATCH_BYTES >> 30} GiB; lower a capacity setting")
        entry = _ENTRY.pack(message.size, rows, xxh3_64_intdigest(message))
        _write_all(self._data.fileno(), message)
        _write_all(self._index.fileno(), _RECORD.pack(entry, xxh3_64_intdigest(entry, self._records)))
        self._records += 1


@dataclass(frozen=True, slots=True)
class Message:
    """Where one message of a stream is."""

    path: Path
    offset: int
    size: int
    checksum: int

    def read(self) -> pa.Buffer:
        with layout.open_regular(self.path) as file:
            file.seek(self.offset)
            data = file.read(self.size)
        if xxh3_64_intdigest(data) != self.checksum:
            raise RecordingError(f"{self.path} is damaged: the checksum fails at byte {self.offset}")
        return pa.py_buffer(data)


@dataclass(frozen=True, slots=True)
class StoredBatch:
    """Where the results of consecutive frames are."""

    schema: Message
    message: Message
    first_frame: int
    rows: int

    def read(self) -> pa.RecordBatch:
        try:
            schema = pa.ipc.read_schema(self.schema.read())
            if any(not _is_plain(field.type) for field in schema):
                raise ValueError("a column has a type that recordings do not use")
            message = pa.ipc.read_message(self.message.read())
            if message.metadata_version != pa.ipc.MetadataVersion.V5 or _is_compressed(message.metadata.to_pybytes()):
                raise ValueError("it is compressed, or of another Arrow version")
            batch = pa.ipc.read_record_batch(message, schema)
            batch.validate(full=True)
            # Columns that share their bytes would unfold to far more than the file holds.
            if batch.num_rows != self.rows or batch.nbytes > self.message.size:
                raise ValueError("its size is not the one in the index")
        except RecordingError:
            raise
        except (pa.ArrowException, ValueError, OSError, EOFError, MemoryError, struct.error) as error:
            raise self.damaged(str(error)) from None
        return batch

    def damaged(self, reason: str) -> RecordingError:
        return RecordingError(f"{self.message.path} is damaged at frame {self.first_frame}: {reason:.200}")


def find_batches(folder: Path, first_frame: int) -> list[StoredBatch]:
    """Every complete batch of a recording. A cut or unwritten end is left out; a hole before the end is an error."""
    batches: list[StoredBatch] = []
    expected = first_frame
    for start, path in layout.numbered(folder, layout.RESULTS):
        found = _read_index(path, start)
        if found and start != expected:
            raise RecordingError(f"{folder} is damaged: results should go on at frame {expected}, not at {start}")
        batches += found
        expected += sum(batch.rows for batch in found)
    while batches and not _was_written(batches[-1]):
        batches.pop()
    return batches


def _read_index(path: Path, frame: int) -> list[StoredBatch]:
    index = path.with_suffix(layout.INDEX_SUFFIX)
    if not index.exists():
        return []
    with layout.open_regular(path) as file:
        available = os.fstat(file.fileno()).st_size
    with layout.open_regular(index) as file:
        # No message is smaller than its record, so the stream's size bounds the index.
        data = file.read(min(os.fstat(file.fileno()).st_size, available, 1 << 28) // _RECORD.size * _RECORD.size)
    schema: Message | None = None
    batches: list[StoredBatch] = []
    offset = 0
    for place, (entry, check) in enumerate(_RECORD.iter_unpack(data)):
        if xxh3_64_intdigest(entry, place) != check:
            if data.count(0, (place + 1) * _RECORD.size) < len(data) - (place + 1) * _RECORD.size:
                raise RecordingError(f"{index} is damaged at frame {frame}")
            break
        size, rows, checksum = _ENTRY.unpack(entry)
        if size > MAX_BATCH_BYTES or rows > min(MAX_BATCH_ROWS, size // _LEAST_BYTES_PER_ROW) or (place and not rows):
            raise RecordingError(f"{index} is damaged at frame {frame}: a batch has an impossible size")
        if offset + size > available:
            break
        message = Message(path, offset, size, checksum)
        offset += size
        if schema is None:
            schema = message
        else:
            batches.append(StoredBatch(schema, message, frame, rows))
            frame += rows
    return batches


def _was_written(batch: StoredBatch) -> bool:
    """After a power cut a file can have its full length, and zeros where its last writes should be."""
    try:
        batch.message.read()
    except RecordingError:
        return False
    except MemoryError:
        raise batch.damaged("a batch does not fit in memory") from None
    return True


def _is_plain(kind: pa.DataType) -> bool:
    """A number or flag, a list of them, or a list of rows of them."""
    if pa.types.is_list(kind):
        kind = kind.value_type
        if pa.types.is_fixed_size_list(kind) and kind.list_size > 0:
            kind = kind.value_type
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind))


def _is_compressed(metadata: bytes) -> bool:
    """Arrow would allocate whatever size a compressed batch claims, and pyarrow has no way to ask beforehand."""

    def field(table: int, number: int) -> int:
        # A FlatBuffers table starts with the distance back to the list of its fields' offsets.
        fields = table - struct.unpack_from("<i", metadata, table)[0]
        present = fields >= 0 and 4 + 2 * number < struct.unpack_from("<H", metadata, fields)[0]
        offset = struct.unpack_from("<H", metadata, fields + 4 + 2 * number)[0] if present else 0
        return table + offset if offset else 0

    header = field(struct.unpack_from("<I", metadata)[0], 2)  # Message.header
    return bool(field(header + struct.unpack_from("<I", metadata, header)[0], 3))  # RecordBatch.compression


def _write_all(descriptor: int, data: bytes | pa.Buffer) -> None:
    rest = memoryview(data)
    while rest:
        rest = rest[os.write(descriptor, rest) :]
