"""A backup as one tar file, which is how a server gives it in a single answer."""

from __future__ import annotations

import shutil
import tarfile
from collections.abc import Callable, Iterator
from pathlib import Path

from kglake.errors import StorageError
from kglake.store.log import read_bytes


def packed(folder: Path) -> Iterator[bytes]:
    """`tarfile` cannot give a file piece by piece. The list of parts comes first, so a cut archive shows as that."""
    paths = [path for path in folder.rglob("*") if path.is_file()]
    for path in sorted(paths, key=lambda path: (path != folder / "format.json", path)):
        member = tarfile.TarInfo(path.relative_to(folder).as_posix())
        member.size, member.mode = path.stat().st_size, 0o600
        yield member.tobuf()
        yield from read_bytes(path.open("rb"), member.size)
        yield bytes(-member.size % tarfile.BLOCKSIZE)
    yield bytes(2 * tarfile.BLOCKSIZE)


def unpack(source: Path, folder: Path, is_wanted: Callable[[str], object]) -> None:
    try:
        with tarfile.open(source) as archive:
            for member in archive:
                if member.isfile() and is_wanted(member.name) and (content := archive.extractfile(member)):
                    (folder / member.name).parent.mkdir(parents=True, exist_ok=True)
                    with (folder / member.name).open("wb") as file:
                        shutil.copyfileobj(content, file)
    except (tarfile.TarError, EOFError):
        raise StorageError(f"{source} is cut short or damaged. Nothing was changed.") from None
