"""Names: how they are spelled, matched and changed."""

import csv
import io

import pytest

from kglake import ConflictError, InvalidInputError, Lake, NotFoundError
from kglake.store.terms import decode, encode

TABLE = "lake/sales/2024.csv"
ODD = [
    "a b",
    "@x",
    "a#b",
    "100%",
    "%41",
    "a:b",
    "a/b",
    "naïve 表",
    'say "x"',
    "<b>",
    "a.b",
    "a\\b",
    "@1",
    "x;2",
    "x",
    "X",
]


def every_field(resource):
    return [each for field in resource.fields for each in (field, *every_field(field))]


def test_odd_names_survive_and_each_ref_leads_back(lake, folder):
    names = [*ODD, "x", "", ""]
    csv.writer(text := io.StringIO()).writerows([names, range(len(names)), range(len(names))])
    path = "d #1 [ü]/50% @home:#x.csv"
    folder.write(path, text.getvalue())
    lake.ingest(folder.path, name="my lake")
    table = lake.show(f"my lake/{path}")
    assert [field.name for field in table.fields] == names
    assert len({field.iri for field in table.fields}) == len(names)
    for field in every_field(table) + every_field(lake.show("my lake/people.json")):
        assert lake.show(field.ref) == lake.show(field.iri) == field
    assert [decode(encode(name)) for name in names] == names


def test_a_name_matches_exactly_or_by_a_unique_case_fold(lake, folder):
    folder.write("t.csv", "col,COL,Café\n1,2,3\n")
    lake.ingest(folder.path, name="lake")
    assert [lake.show(f"lake/t.csv#{name}").position for name in ("col", "COL")] == [1, 2]
    assert lake.show("LAKE/T.csv#cafe\u0301").ref == "lake/t.csv#Café"
    with pytest.raises(InvalidInputError, match="ambiguous"):
        lake.show("lake/t.csv#Col")


def test_a_nested_field_differs_from_a_column_with_a_dot(scanned):
    assert scanned.show("lake/people.json#address.zip").data_type == "string"
    assert scanned.show('lake/people.json#"address.zip"').data_type == "integer"


@pytest.mark.parametrize("order", ["rename first", "scan first"])
def test_a_renamed_field_keeps_its_identity(scanned, folder, order):
    scanned.tags.add(f"{TABLE}#email", "pii")
    iri = scanned.show(f"{TABLE}#email").iri
    folder.write("sales/2024.csv", "id,amount,mail\n1,2.5,a@example.org\n")
    if order == "scan first":
        scanned.ingest(folder.path)
        scanned.tags.add(f"{TABLE}#mail", "contact")
    scanned.rename(f"{TABLE}#email", "mail")
    scanned.ingest(folder.path, reread=True)
    field = scanned.show(f"{TABLE}#mail")
    assert (field.iri, field.distinct_count) == (iri, 1)
    assert field.tags == (("contact", "pii") if order == "scan first" else ("pii",))
    assert any(commit.message.endswith("#email: pii") for commit in scanned.history(f"{TABLE}#mail"))
    assert len(scanned.show(TABLE).fields) == 3
    assert scanned.check().problems == ()


@pytest.mark.parametrize("order", ["rename first", "scan first"])
def test_a_file_that_changed_as_it_moved_keeps_its_identity_by_rename(scanned, folder, order):
    scanned.tags.add(f"{TABLE}#email", "pii")
    iri = scanned.show(TABLE).iri
    folder.remove("sales/2024.csv")
    folder.write("new/this year.csv", "email,n\nz@example.org,1\n")
    if order == "scan first":
        scanned.ingest(folder.path)
    scanned.rename(TABLE, "lake/new/this year.csv")
    scanned.ingest(folder.path)
    table = scanned.show("lake/new/this year.csv")
    assert (table.iri, [(f.name, f.tags) for f in table.fields]) == (iri, [("email", ("pii",)), ("n", ())])
    assert scanned.ingest(folder.path, reread=True).commit is None
    assert scanned.check().problems == ()


def test_a_rename_that_a_scan_has_followed_changes_nothing(scanned, folder):
    (folder.path / "sales/2024.csv").rename(folder.path / "sales/now.csv")
    scanned.ingest(folder.path)
    again = scanned.rename(TABLE, "now.csv")
    assert (again.commit, again.warnings) == (None, (f"{TABLE} is lake/sales/now.csv already.",))
    for ref, other in ((TABLE, "2023.csv"), ("lake/sales/now.csv#mail", "email")):
        with pytest.raises(NotFoundError):
            scanned.rename(ref, other)


def test_renames_in_the_catalog_alone_outlast_scans(scanned, folder):
    scanned.rename(f"{TABLE}#amount", "net")
    scanned.rename(TABLE, "current.csv")
    scanned.rename("lake/sales", "lake/finance/revenue")
    scanned.rename("lake", "company")
    assert scanned.ingest(folder.path, reread=True).commit is None
    folder.write("sales/2025.csv", "id\n1\n")
    assert scanned.ingest(folder.path).added == ("company/finance/revenue/2025.csv",)
    assert scanned.show("company/finance/revenue/current.csv#net").data_type == "number"
    scanned.ingest(folder.path / "sales", name="lake")
    assert [entry.path for entry in scanned.ls()] == ["company", "lake"]
    assert scanned.check().problems == ()


def test_a_rename_gives_way_when_a_file_takes_that_name(scanned, folder):
    scanned.tags.add(TABLE, "mine")
    scanned.rename(TABLE, "current.csv")
    folder.write("sales/current.csv", "other\n1\n")
    assert "has its own name again" in scanned.ingest(folder.path).warnings[0]
    assert (scanned.show(TABLE).tags, scanned.show("lake/sales/current.csv").tags) == (("mine",), ())


@pytest.mark.parametrize(
    ("ref", "new_name", "error"),
    [
        (TABLE, "2023.csv", ConflictError),
        (f"{TABLE}#id", "amount", ConflictError),
        (f"{TABLE}#id", " ", InvalidInputError),
        ("lake/sales", "lake/sales/inner", InvalidInputError),
        (TABLE, "elsewhere/x.csv", InvalidInputError),
        (TABLE, "lake/notes.md/x.csv", InvalidInputError),
        (TABLE, "lake/../x.csv", InvalidInputError),
        (TABLE, "", InvalidInputError),
        ("lake/none", "x", NotFoundError),
    ],
)
def test_a_bad_rename_changes_nothing(scanned, ref, new_name, error):
    with pytest.raises(error):
        scanned.rename(ref, new_name)
    assert len(scanned.history()) == 1


def test_results_cannot_be_changed(scanned):
    resource = scanned.show(TABLE)
    with pytest.raises(TypeError):
        resource.properties["a"] = 1
    with pytest.raises(AttributeError):
        resource.title = "x"


def test_a_temporary_lake_leaves_nothing_behind():
    with Lake.temporary() as lake:
        lake.update("INSERT DATA { <urn:a> <urn:b> 1 }")
        assert lake.home.exists()
    assert not lake.home.exists()
