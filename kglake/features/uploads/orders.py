"""What an upload asks for."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from kglake.errors import InvalidInputError
from kglake.features.uploads.places import check_path
from kglake.model.properties import PropertyValue
from kglake.store.terms import Term

Mode: TypeAlias = Literal["create", "overwrite", "append", "archive"]
Metadata: TypeAlias = Mapping[str, PropertyValue]
MODES: tuple[Mode, ...] = ("create", "overwrite", "append", "archive")
MOST_FILES = 500


def check_count(files: int) -> None:
    if not 1 <= files <= MOST_FILES:
        raise InvalidInputError(f"An upload takes 1 to {MOST_FILES} files. `kglake file replicate` takes a folder.")


@dataclass(frozen=True)
class Order:
    """What is asked for. A bundle is one file, made of `members`. A restore names the version that it `restores`."""

    names: tuple[str, ...]
    members: tuple[str, ...]
    directory: str | None
    metadata: Mapping[str, Metadata]
    savepoint: str | None
    mode: Mode
    restores: Term | None = None

    @classmethod
    def of(
        cls,
        names: Sequence[str],
        directory: str | None,
        metadata: Metadata | None,
        file_metadata: Mapping[str, Metadata] | None,
        savepoint: str | None,
        mode: Mode,
        bundle: str | None,
    ) -> Order:
        check_count(len(names))
        if mode not in MODES:
            raise InvalidInputError(f"{mode!r} is not a mode. Choose one of: {', '.join(MODES)}.")
        for name, times in Counter(names).items():
            if times > 1:
                raise InvalidInputError(f"Two of the files are called {check_path(name, 'A name')}. Rename one.")
            check_path(name, "A file's name")
        if bundle is not None and mode == "append":
            raise InvalidInputError("A bundle cannot be appended to a file. Choose another mode.")
        stored = tuple(names) if bundle is None else (bundle if bundle.lower().endswith(".zip") else f"{bundle}.zip",)
        if unknown := set(file_metadata or ()).difference(stored):
            raise InvalidInputError(f"There is metadata for {min(unknown)[:200]!r}, and no file of that name.")
        each = {name: {**(metadata or {}), **(file_metadata or {}).get(name, {})} for name in stored}
        return cls(stored, () if bundle is None else tuple(names), directory, each, savepoint, mode)
