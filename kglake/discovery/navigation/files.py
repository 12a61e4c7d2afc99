"""Reads inputs from a NumPy archive, and gives an organization as JSON."""

from __future__ import annotations

import json
import lzma
import math
import zipfile
import zlib
from pathlib import Path
from tokenize import TokenError
from typing import Any

from numpy.lib import format as npy
from numpy.typing import NDArray

from kglake.discovery.navigation.inputs import Inputs
from kglake.discovery.navigation.organization import Organization
from kglake.errors import InvalidInputError, LimitError

MAX_ATTRIBUTES = 200_000
MAX_PAIRS = 2_000_000
MAX_NUMBERS = 80_000_000

_MAX_ROWS = dict.fromkeys(("vectors", "counts", "table"), MAX_ATTRIBUTES)
_MAX_TAG_ROWS = dict.fromkeys(("tag_attribute", "tag_index"), MAX_PAIRS)
# What zipfile and NumPy raise for a file that is cut short, encrypted or not theirs.
_DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, TokenError, SyntaxError, EOFError, RuntimeError, ValueError)


def read_inputs(path: str | Path) -> Inputs:
    """Reads `vectors`, `counts`, `table` and, if there are tags, `tag_attribute` and `tag_index`.

    Other arrays are ignored, and nothing is unpickled. Raises InvalidInputError or LimitError.
    """
    try:
        with zipfile.ZipFile(path) as archive:
            present = {name.removesuffix(".npy") for name in archive.namelist() if name.endswith(".npy")}
            wanted = _MAX_ROWS | (_MAX_TAG_ROWS if present & _MAX_TAG_ROWS.keys() else {})
            if missing := [name for name in wanted if name not in present]:
                raise InvalidInputError(f"It has no `{missing[0]}`. Save it with the arrays {', '.join(wanted)}.")
            return Inputs.of(**{name: _array(archive, name, rows) for name, rows in wanted.items()})
    except (InvalidInputError, LimitError) as error:
        raise type(error)(f"{path}: {error}") from None
    except OSError as error:
        raise InvalidInputError(f"Cannot read {path}: {error.strerror or error}.") from None
    except _DAMAGE as error:
        raise InvalidInputError(f"{path} is not a whole .npz file ({error}). Save it with numpy.savez.") from None


def _array(archive: zipfile.ZipFile, name: str, max_rows: int) -> NDArray[Any]:
    """Judges an array by its header, before any memory is set aside for it."""
    with archive.open(f"{name}.npy") as file:
        read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
        shape, _, kind = read_header(file)
        if kind.kind not in "fiu":
            raise InvalidInputError(f"`{name}` must hold numbers, not {kind.name}.")
        if max(shape[:1], default=0) > max_rows or math.prod(shape) > MAX_NUMBERS:
            raise LimitError(
                f"`{name}` has the shape {shape}, and the limit is {max_rows:,} rows and {MAX_NUMBERS:,} numbers. "
                "Organize the lake in parts."
            )
        file.seek(0)
        return npy.read_array(file, allow_pickle=False)


def to_json(organization: Organization) -> str:
    """`{"dimensions": [{"root": state, "children": {state: [states]}}]}`, on one line."""
    dimensions = [
        {"root": dimension.root, "children": {state: list(below) for state, below in dimension.children.items()}}
        for dimension in organization.dimensions
    ]
    return json.dumps({"dimensions": dimensions}, separators=(",", ":")) + "\n"
