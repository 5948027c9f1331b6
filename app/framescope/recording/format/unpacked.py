"""Finds how much memory an Arrow message will take, before Arrow reads it.

Arrow allocates whatever size a compressed batch claims, and pyarrow has no way to ask beforehand. So this reads the
few fields that tell, from the FlatBuffers tables that Arrow's Message.fbs defines.
"""

import struct

import pyarrow as pa

_MESSAGE_HEADER = 2  # the number of that field in the table Message
_BUFFERS, _COMPRESSION = 2, 3  # and of these in the table RecordBatch
_BUFFER = struct.Struct("<QQ")  # its offset in the body, and its length


def unpacked_size(data: bytes) -> int:
    """The bytes that the buffers of a batch take once unpacked. Raises ValueError if the message is not a batch."""
    message = pa.ipc.read_message(pa.py_buffer(data))
    if message.type != "record batch" or message.metadata_version != pa.ipc.MetadataVersion.V5 or not message.body:
        raise ValueError("it is not a batch of this Arrow version")
    metadata, body = message.metadata.to_pybytes(), memoryview(message.body)
    try:
        batch = _follow(metadata, _field(metadata, _follow(metadata, 0), _MESSAGE_HEADER))
        vector = _follow(metadata, _field(metadata, batch, _BUFFERS))
        (count,) = struct.unpack_from("<I", metadata, vector)
        buffers = list(_BUFFER.iter_unpack(metadata[vector + 4 : vector + 4 + count * _BUFFER.size]))
        packed = sum(length for _, length in buffers)
        if packed > len(body):
            raise ValueError("its columns share their bytes")
        if not _field(metadata, batch, _COMPRESSION):
            return packed
        # A compressed buffer starts with its unpacked length, or with -1 if it was left as it is.
        return sum(max(struct.unpack_from("<q", body, offset)[0], length) for offset, length in buffers if length)
    except (struct.error, OverflowError, IndexError):
        raise ValueError("its header is broken") from None


def _follow(metadata: bytes, place: int) -> int:
    """Where the offset stored at this place points."""
    return place + int(struct.unpack_from("<I", metadata, place)[0])


def _field(metadata: bytes, table: int, number: int) -> int:
    """Where a table's field is, or 0 if it is absent. A table starts with the distance back to its fields' offsets."""
    offsets = table - struct.unpack_from("<i", metadata, table)[0]
    if offsets < 0 or 4 + 2 * number >= struct.unpack_from("<H", metadata, offsets)[0]:
        return 0
    (offset,) = struct.unpack_from("<H", metadata, offsets + 4 + 2 * number)
    return table + int(offset) if offset else 0
