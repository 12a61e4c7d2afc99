"""Writes a first `kglake.yaml` from what the sections find in a folder."""

from __future__ import annotations

import os
from pathlib import Path

import yaml

from kglake.errors import ConflictError, InvalidInputError, NotFoundError
from kglake.features.apply.file import sections

_MOST_FILES_A_FOLDER, _DEEPEST = 200, 6
_NOT_DATA = frozenset({"node_modules", "__pycache__", "dbt_packages", "site-packages"})
_OPENING = """\
# `kglake apply --dry-run` shows what this file would do, and `kglake apply` does it.
# Paths start in this file's folder. Keep the name: the catalog knows the file by it.
"""
_EXAMPLES = """
# More that this file can say (`kglake apply --schema` has every key):
#
# sources:
#   shop: {location: "postgresql://reader@db/shop", password_env: SHOP_PASSWORD, every: 1h}
# owners:
#   shop: [data-platform]
# tags:
#   shop/public/customers#email: [pii]
"""


def _sample(folder: Path) -> list[Path]:
    """Some files of each folder, relative to the top. It skips what is hidden, virtual environments and homes."""
    found = []
    for here, folders, names in os.walk(folder):
        at = Path(here).relative_to(folder)
        if "pyvenv.cfg" in names or "commits.log" in names:
            folders.clear()
            continue
        folders[:] = sorted(it for it in folders if it[0] != "." and it not in _NOT_DATA and len(at.parts) < _DEEPEST)
        names = sorted(each for each in names if each[0] != ".")
        found += [at / name for name in (names[:_MOST_FILES_A_FOLDER] if at.parts else names)]
    return found


def write_draft(folder: Path) -> tuple[Path, dict[str, object]]:
    """Gives the new file, and its sections."""
    if not folder.is_dir():
        raise NotFoundError(f"There is no folder {folder}.")
    folder = Path(os.path.abspath(folder))
    files, path = _sample(folder), folder / "kglake.yaml"
    found = {key: value for key, section in sections().items() if (value := section.draft(folder, files))}
    parts = [{"name": folder.name[:100] or "kglake"}, *({key: value} for key, value in found.items())]
    text = _OPENING + "\n".join(
        yaml.safe_dump(each, sort_keys=False, allow_unicode=True, width=10_000) for each in parts
    )
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text + _EXAMPLES)
    except FileExistsError:
        raise ConflictError(f"{path} exists already, and was left as it is.") from None
    except OSError as error:
        raise InvalidInputError(f"{path} cannot be written: {error.strerror}.") from None
    return path, found
