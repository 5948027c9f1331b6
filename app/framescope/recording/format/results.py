"""Writes batches of results so that a crash loses little, and reading stays quick however slowly they came.

A camera gives a dozen rows between two flushes. Batches that small compress badly, and take forty times as long to
read for each frame. So they go into a journal, and are written to the results as one batch once there are enough.
"""

import contextlib
from pathlib import Path

import pyarrow as pa

from framescope.recording.format import layout
from framescope.recording.format.streams import MAX_BATCH_ROWS, StreamWriter

FULL_ROWS = 1024
FULL_BYTES = 8 << 20
_LARGE_BATCH_BYTES = 2 << 20  # a fast run's, which would only be written twice
MOST_ROWS_AT_ONCE = MAX_BATCH_ROWS - FULL_ROWS


class ResultsWriter:
    """Takes batches of consecutive frames. The journal is folded in before it reaches `full_bytes`."""

    def __init__(self, folder: Path, full_bytes: int = FULL_BYTES) -> None:
        self._folder, self._full_bytes = folder, full_bytes
        self._stream: StreamWriter | None = None
        self._settings_id = -1  # of that stream
        self._journal: StreamWriter | None = None
        self._recent: list[pa.RecordBatch] = []  # what the journal holds
        self._closed_bytes = 0
        self._failed = False  # set during each write, so that it stays set if that raises

    @property
    def size(self) -> int:
        """The bytes on disk."""
        return self._closed_bytes + sum(stream.size for stream in (self._stream, self._journal) if stream)

    def write(self, batch: pa.RecordBatch, first_frame: int, settings_id: int) -> None:
        if self._failed:  # a message may be half written, so no other can follow it
            return
        self._failed = True
        if self._stream is None or settings_id != self._settings_id or batch.schema != self._stream.schema:
            self._end_stream()
            self._stream = StreamWriter(self._folder / layout.results_name(first_frame), batch.schema)
            self._settings_id = settings_id
            self._stream.write(batch)
        else:
            self._recent.append(batch)
            rows, journal_bytes = sum(map(len, self._recent)), self._journal.size if self._journal else 0
            size = batch.nbytes
            if rows >= FULL_ROWS or size >= _LARGE_BATCH_BYTES or journal_bytes + size >= self._full_bytes:
                self._fold_in_journal()
            else:
                if self._journal is None:
                    path = self._folder / layout.journal_name(first_frame)
                    self._journal = StreamWriter(path, batch.schema, compress=False)
                self._journal.write(batch)
        self._failed = False

    def close(self) -> None:
        """Complete the results. After a failed write the journal stays, and readers take the last rows from it."""
        try:
            if not self._failed:
                self._failed = True
                self._end_stream()
        finally:
            for stream in (self._stream, self._journal):
                if stream is not None:
                    stream.close(complete=False)

    def _end_stream(self) -> None:
        if self._stream is not None:
            self._fold_in_journal()
            self._stream.close()
            self._closed_bytes += self._stream.size
            self._stream = None

    def _fold_in_journal(self) -> None:
        assert self._stream is not None
        if self._recent:
            self._stream.write(pa.concat_batches(self._recent) if len(self._recent) > 1 else self._recent[0])
            self._recent = []
        if self._journal is not None:
            self._journal.close(complete=False)
            for path in (self._journal.path, self._journal.path.with_suffix(layout.INDEX_SUFFIX)):
                # On Windows a reader may have it open just now. One that is left behind is ignored.
                with contextlib.suppress(PermissionError):
                    path.unlink()
            self._journal = None
