"""Writes the example stack into a folder, for a first try."""

from __future__ import annotations

import shutil
from pathlib import Path

from kglake.errors import InvalidInputError, UnavailableError
from kglake.packaged import packaged
from kglake.wording import install_advice


def write_example(folder: Path) -> None:
    try:
        import duckdb
    except ImportError:
        raise UnavailableError(f"The example needs the duckdb extra. {install_advice('duckdb')}") from None
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InvalidInputError(f"{folder} is there already. Name a new or empty folder for the example.")
    leftovers = shutil.ignore_patterns("*.duckdb", ".*", "logs")
    # The modes are not copied, since an installed package may be read-only.
    shutil.copytree(
        packaged("examples/stack"), folder, ignore=leftovers, copy_function=shutil.copyfile, dirs_exist_ok=True
    )
    with duckdb.connect(folder / "shop.duckdb") as database:
        database.execute((folder / "shop.sql").read_text(encoding="utf-8"))
