"""Reads and writes the files that a caller names, with clear errors."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path
from typing import BinaryIO, TypeAlias

from kglake.errors import InvalidInputError, NotFoundError
from kglake.graph.documents import Document
from kglake.graph.durable import replace_file
from kglake.settings import MEGABYTE, Settings

PathLike: TypeAlias = str | os.PathLike[str]


def read_document(source: PathLike | BinaryIO, settings: Settings) -> Document:
    name = (
        os.path.abspath(os.path.expanduser(source))
        if isinstance(source, str | os.PathLike)
        else str(getattr(source, "name", "input"))
    )
    limit, content = settings.load_mb * MEGABYTE, bytearray()
    try:
        with open(name, "rb") if isinstance(source, str | os.PathLike) else nullcontext(source) as file:
            while len(content) <= limit and (chunk := file.read(MEGABYTE)):
                content += chunk
    except FileNotFoundError:
        raise NotFoundError(f"There is no file {name}.") from None
    except OSError as error:
        raise InvalidInputError(f"{name} cannot be read: {error.strerror}.") from None
    if len(content) > limit:
        raise settings.passed("load_mb", name + " is larger than {} MB")
    return Document(name.encode(errors="replace").decode(), bytes(content))


def write_chunks(output: PathLike | BinaryIO, chunks: Iterable[bytes]) -> None:
    """A file named by its path is replaced whole or not at all."""
    if not isinstance(output, str | os.PathLike):
        output.writelines(chunks)
        return
    path = Path(output).expanduser()
    try:
        if path.exists() and not path.is_file():
            with path.open("wb") as device:
                device.writelines(chunks)
        else:
            replace_file(path.resolve(), chunks)
    except OSError as error:
        raise InvalidInputError(f"{path} cannot be written: {error.strerror}.") from None
