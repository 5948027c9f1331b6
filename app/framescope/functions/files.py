"""Settings whose value is a file, such as a model. A recording keeps a copy of each, so that it replays anywhere."""

import os
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import GetCoreSchemaHandler
from pydantic_core import core_schema
from xxhash import xxh3_64_hexdigest

from framescope.errors import SettingsError


class StoredFile(ABC):
    """A file that was read when the settings were. Two are equal when their contents are.

    As the type of a setting, it accepts a path and is written back as one.
    """

    built_in: ClassVar[tuple[str, ...]] = ()  # names that stand for files of framescope's own
    source: str  # one of those names, or the absolute path that it was loaded from

    @classmethod
    @abstractmethod
    def load(cls, source: str | os.PathLike[str]) -> Self:
        """Read and check the file, or raise a ValueError that names it and the cause."""

    @abstractmethod
    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a file that `load` reads back as an equal one."""

    @property
    @abstractmethod
    def stored_name(self) -> str:
        """The name of its copy in a recording, made from its contents: `model-HASH.yml` or `file-HASH.SUFFIX`."""

    @classmethod
    def of(cls, value: Any) -> Self:
        """The file that a setting's value stands for."""
        if isinstance(value, cls):
            return value
        if not isinstance(value, str | os.PathLike):
            raise ValueError("it must name a file")
        try:
            return cls.load(value)
        except ValueError as error:
            # pydantic cannot carry a message that holds a file name in another encoding.
            raise ValueError(str(error).encode(errors="backslashreplace").decode()) from None

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: GetCoreSchemaHandler) -> core_schema.CoreSchema:
        as_path = core_schema.plain_serializer_function_ser_schema(lambda file: file.source)
        return core_schema.no_info_plain_validator_function(cls.of, serialization=as_path)

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: core_schema.CoreSchema, handler: Any) -> dict[str, Any]:
        return {"type": "string"}


@dataclass(frozen=True)
class DataFile(StoredFile):
    """Any file, as its bytes."""

    MAX_BYTES: ClassVar[int] = 1 << 30

    source: str = field(compare=False)
    data: bytes = field(repr=False)

    @classmethod
    def load(cls, source: str | os.PathLike[str]) -> Self:
        path, data = read_named_file(source, cls.MAX_BYTES, "file")
        return cls(str(path), data)

    def save(self, path: str | os.PathLike[str]) -> None:
        Path(path).write_bytes(self.data)

    @property
    def stored_name(self) -> str:
        return f"file-{xxh3_64_hexdigest(self.data)}.bin"


def read_named_file(source: str | os.PathLike[str], max_bytes: int, kind: str) -> tuple[Path, bytes]:
    """The absolute path and the contents of a file that a setting names. `kind` is what messages call it."""
    path = Path(os.path.abspath(os.path.expanduser(source)))
    try:
        if not path.is_file():  # reading a pipe could wait for ever
            raise SettingsError(f"there is no {kind} {path}")
        if path.stat().st_size > max_bytes:
            raise SettingsError(f"{path} is too large; the limit is {max_bytes >> 20} MiB")
        return path, path.read_bytes()
    except OSError as error:
        raise SettingsError(f"cannot read {path}: {error.strerror}") from None
