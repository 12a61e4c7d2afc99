"""Fixtures that write real files and scan them."""

import pytest

from kglake.sources.files.options import ReadOptions
from kglake.sources.files.scanner import scan


@pytest.fixture
def write(tmp_path):
    """Writes a file under `tmp_path / "lake"`."""

    def write(name, content):
        path = tmp_path / "lake" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def read(write):
    """Writes one file and returns its description."""

    def read(content, name="t.csv", **options):
        [file] = scan(str(write(name, content)), options=[ReadOptions(**options)]).files
        return file

    return read


@pytest.fixture(scope="session")
def facts():
    """The row count of a table or of a file's only table, and each field's name, type, nulls and distinct values."""

    def of_fields(fields, prefix=""):
        for field in fields:
            yield prefix + field.name, field.data_type, field.null_count, field.distinct_count
            yield from of_fields(field.fields, f"{prefix}{field.name}>")

    def facts(described):
        if hasattr(described, "tables"):
            assert described.error is None
            [described] = described.tables
        return described.row_count, list(of_fields(described.fields))

    return facts
