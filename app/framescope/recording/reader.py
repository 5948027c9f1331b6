"""Opens a recording. Reading one runs none of its contents, opens no camera or address, and writes nothing."""

import warnings
from typing import Any, Self

import pyarrow as pa
from numpy.typing import NDArray

from framescope.base.notices import Notice
from framescope.capture import Source
from framescope.errors import FramescopeWarning
from framescope.recording.format.layout import PathLike
from framescope.recording.pictures import images, source_of
from framescope.recording.stored import StoredResults
from framescope.recording.tables import read_table


class Recording(StoredResults):
    """The results of a run as a sequence, with its tables and pictures."""

    warnings: list[str]  # what the run warned of, and why the recording is incomplete

    def __init__(self, folder: PathLike) -> None:
        super().__init__(folder)
        self.warnings = [notice.text for notice in self.notices]
        if self.incomplete:
            self.warnings.append(self.incomplete)
            if not self.finished:  # a run that the user stopped is no surprise
                warnings.warn(FramescopeWarning(Notice("incomplete", self.incomplete)), stacklevel=3)

    @classmethod
    def open(cls, folder: PathLike) -> Self:
        """Raises RecordingError, here or on reaching the place, if the recording is damaged before its end."""
        return cls(folder)

    def __repr__(self) -> str:
        return f"<Recording {str(self.folder)!r}: {len(self)} frames{'' if self.finished else ', unfinished'}>"

    def table(self, name: str = "frames") -> pa.Table:
        """frames, corners, detections, tracks, crossings, visits, events, or any list by its full name."""
        schema, batches = read_table(self, name)
        return pa.Table.from_batches(list(batches), schema)

    def image(self, frame: int) -> NDArray[Any]:
        """The grey image that was analysed, by frame number: a kept frame, or else read from the source again."""
        [(_, image)] = images(self, [frame])
        return image

    def source(self) -> Source:
        """The recorded frames, for `Pipeline.run`. Raises RecordingError if none is kept or to be found."""
        return source_of(self)
