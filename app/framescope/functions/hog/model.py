"""A trained HOG detector."""

import functools
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_hexdigest

from framescope.base.paths import data_folder
from framescope.base.words import counted
from framescope.errors import SettingsError
from framescope.functions.files import StoredFile
from framescope.functions.hog.geometry import HogGeometry
from framescope.functions.hog.model_file import ModelData, model_text, read_model


@dataclass(frozen=True)
class TrainingReport:
    """What a model was trained from, and how a first model did on the boxes that were held out from it."""

    boxes: int
    images: int
    held_out: int = 0  # boxes; none if there were too few
    found: int = 0  # of those
    false: int = 0  # detections in their images that matched no box

    @property
    def precision(self) -> float | None:
        return self.found / (self.found + self.false) if self.found + self.false else None

    @property
    def recall(self) -> float | None:
        return self.found / self.held_out if self.held_out else None

    def __str__(self) -> str:
        source = f"trained from {self.boxes} {'box' if self.boxes == 1 else 'boxes'} in {counted(self.images, 'image')}"
        if self.recall is None:
            return f"{source}; too few to tell precision and recall, which takes 10 boxes in 2 images or more"
        precision = "unknown" if self.precision is None else f"{self.precision:.2f}"
        return f"{source}; on {self.held_out} held out: precision {precision}, recall {self.recall:.2f}"


@dataclass(frozen=True)
class HogModel(StoredFile):
    """A descriptor's geometry and a linear classifier over it. Models are equal when their contents are."""

    built_in: ClassVar[tuple[str, ...]] = ("people",)

    source: str = field(compare=False)  # a built-in name, or the absolute path that it was loaded from
    geometry: HogGeometry = field(repr=False)
    bias: float = field(repr=False)
    object_share: tuple[float, float] = field(repr=False)  # the middle part of the window that the object fills
    _weights: bytes = field(repr=False)  # bytes cannot be changed, and remember their hash
    training: TrainingReport | None = field(default=None, compare=False, repr=False)  # set by `train`; not saved

    @classmethod
    def load(cls, source: str | os.PathLike[str]) -> Self:
        """From a built-in name, or an OpenCV YAML or XML file. A file named like a built-in is "./people"."""
        if not isinstance(source, str | os.PathLike):
            raise TypeError(f"a HOG model is a built-in name or a path, not {type(source).__name__}")
        if isinstance(source, str) and source.lower() in cls.built_in:
            name = source.lower()
            data = _read_built_in(name)
        else:
            name = os.path.abspath(os.path.expanduser(source))
            if not os.path.exists(name):
                raise SettingsError(
                    f"there is no HOG model file {name}; the built-in models are {', '.join(cls.built_in)}"
                )
            data = read_model(Path(name))
        return cls(name, data.geometry, data.bias, data.object_share, data.weights.tobytes())

    @property
    def weights(self) -> NDArray[np.float32]:
        """Read-only, as (block columns, block rows, features) of a window."""
        return np.frombuffer(self._weights, np.float32).reshape(*self.geometry.window_blocks, -1)

    @property
    def stored_name(self) -> str:
        contents = repr((self.geometry, self.bias, self.object_share)).encode() + self._weights
        return f"model-{xxh3_64_hexdigest(contents)}.yml"

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a file that OpenCV and `load` both read: XML when the name ends in .xml, else YAML."""
        Path(path).write_bytes(self.text(xml=Path(path).suffix.lower() == ".xml").encode())

    def text(self, xml: bool = False) -> str:
        """What `save` writes."""
        return model_text(ModelData(self.geometry, self.weights, self.bias, self.object_share), xml)


@functools.cache
def _read_built_in(name: str) -> ModelData:
    """Read once, since the window checks all settings at each edit."""
    return read_model(data_folder("resources") / f"{name}.yml")
