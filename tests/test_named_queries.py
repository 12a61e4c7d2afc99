"""Each named query, on one small catalog."""

import os
from datetime import UTC, datetime

import pytest

from kglake import InvalidInputError, Lake, NotFoundError
from tests.harness import Folder

A, B, J = "lake/d/a.csv", "lake/d/b.csv", "lake/j.json"
CASES = {
    "tables": ({"under": "lake/d"}, [(A, "Alpha", 2, 3), (B, None, 1, 2)]),
    "fields": ({"table": B}, [(1, "n", "integer", 0, 1), (2, "m", "integer", 0, 1)]),
    "tagged": ({"tag": "pii"}, [(A, None, "pii"), (A, "Mail", "email"), (J, "mail", "email")]),
    "find-field": ({"text": "MAIL"}, [(A, "Mail", "string"), (J, "mail", "string")]),
    "with-property": ({"key": "days"}, [(A, "Mail", 30)]),
    "owned-by": ({"owner": "finance"}, [("lake/d", None), (A, None), (B, None)]),
    "unowned": ({}, [("lake/copy.csv",), (J,)]),
    "untagged": ({}, [("lake/copy.csv",), (B,), (J,)]),
    "largest-files": ({"min_bytes": 20}, [(A, 34), (J, 31)]),
    "duplicate-files": ({}, [(..., 8, "lake/copy.csv"), (..., 8, B)]),
    "pii-fields": ({}, [(A, "Mail", False), (B, "m", True), (J, "mail", False)]),
    "low-quality": ({"score": 50}, [(B, 40, None, 3)]),
    "at-risk": (
        {},
        [(A, "failing", A, "schema", ...), (B, "at risk", A, "schema", ...), (B, "failing", B, "errors", ...)],
    ),
    "blind-spots": ({}, [("lake/copy.csv", False, False), (J, False, False)]),
    "sparse-fields": ({}, [(A, "note", 1, 2)]),
    "scan-problems": ({}, [("lake/bad.parquet", "error", ...)]),
    "modified-since": ({"since": "2030-01-01"}, [(J, ...)]),
    "schema-changes": (
        {},
        [
            (..., A, "gone", "removed", None, None, None),
            (..., A, "id", "retyped", "integer", "number", None),
            (..., A, "note", "added", None, None, None),
        ],
    ),
    "zones": ({}, [("raw", "crm", "dev", 1, 2, 10)]),
    "in-zone": ({"zone": "raw"}, [("crm", "dev", "t", "crm-dev/raw/t")]),
    "latest-loads": ({}, [("crm-dev/raw/t", datetime(2025, 1, 1, tzinfo=UTC), datetime(2025, 1, 2, tzinfo=UTC))]),
    "tag-history": ({"tag": "a typo!"}, [(..., "ada", "removed", ...), (..., "ada", "assigned", ...)]),
}


@pytest.fixture(scope="module")
def catalog(tmp_path_factory):
    folder = Folder(tmp_path_factory.mktemp("files"))
    folder.write("d/a.csv", "id,Mail,gone\n1,a@b.c,x\n")
    folder.write("d/b.csv", "n,m\n1,2\n")
    folder.write("copy.csv", "n,m\n1,2\n")
    folder.write("bad.parquet", "no")
    os.utime(folder.write("j.json", '[{"person": {"mail": "a@b.c"}}]'), (2e9, 2e9))
    with Lake.temporary(actor="ada") as lake:
        lake.ingest(folder.path, name="lake")
        folder.write("d/a.csv", "id,Mail,note\n1.5,a@b.c,\n2,d@e.f,x\n")
        lake.ingest(folder.path)
        lake.describe(A, title="Alpha")
        lake.tags.add(A, "pii", "a typo!")
        lake.tags.remove(A, "a typo!")
        lake.tags.add(f"{A}#Mail", "email")
        lake.tags.add(f"{J}#person.mail", "email")
        lake.tags.nest("email", "pii")
        lake.properties.set(f"{A}#Mail", {"days": 30})
        lake.owners.add("lake/d", "finance")
        with lake.run("count") as run:
            run.write(B, run.transform("length", run.read(A)["Mail"], "m"))
            run.measure(B, errors=3, quality=40)
        yield lake


@pytest.fixture(scope="module")
def zoned():
    with Lake.temporary() as lake:
        lake.layout.add("bucket-per-source")
        for day, kind in enumerate(("snapshot", "increment"), 1):
            where = {"zone": "raw", "source": "crm", "environment": "dev", "table": "t"}
            lake.layout.upload(("t.csv", b"id\n1\n"), kind=kind, time=datetime(2025, 1, day), **where)
        yield lake


def test_every_named_query_has_a_case_and_opens_with_its_question(catalog):
    assert {query.name for query in catalog.queries.ls()} == set(CASES)
    assert all(query.question.endswith("?") for query in catalog.queries.ls())


@pytest.mark.parametrize("name", CASES)
def test_a_named_query_answers_its_question(request, name):
    catalog = request.getfixturevalue("zoned" if name in ("zones", "in-zone", "latest-loads") else "catalog")
    parameters, expected = CASES[name]
    rows = catalog.query(name=name, parameters=parameters).rows
    masked = [tuple(... if want is ... else got for got, want in zip(row, expected[0], strict=True)) for row in rows]
    assert masked == expected


def test_a_parameter_stays_text(catalog):
    assert catalog.query(name="tagged", parameters={"tag": 'pii") } } SERVICE <urn:x> { #'}).rows == ()


@pytest.mark.parametrize(
    ("name", "parameters", "error", "message"),
    [
        ("tagged", {}, InvalidInputError, "needs --param tag="),
        ("pii-fields", {"tag": " "}, InvalidInputError, "parameter tag of pii-fields is empty"),
        ("find-field", {"text": ""}, InvalidInputError, "is empty. It needs a value: part of the field's name"),
        ("tagged", {"tag": "a", "other": 1}, InvalidInputError, "no parameter 'other'"),
        ("largest-files", {"min_bytes": "many"}, InvalidInputError, "not a valid integer"),
        ("../tagged", {}, NotFoundError, "The names are"),
    ],
)
def test_bad_parameters_are_explained(catalog, name, parameters, error, message):
    with pytest.raises(error, match=message):
        catalog.query(name=name, parameters=parameters)
