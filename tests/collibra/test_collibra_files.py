"""Files of Import API commands, out and in."""

import gzip
import io
import json

import pytest

from kglake import InvalidInputError, Lake, LimitError
from tests.collibra.collibra_stand_in.catalog import Catalog, stock
from tests.collibra.collibra_stand_in.fixtures import CLEAN, CUSTOMERS, asset, fill, place
from tests.collibra.collibra_stand_in.server import specification
from tests.harness import Folder, column, holds

DOMAIN = "collibra://DBs Community/Physical Domain"


def exported(lake, copies=False, **config):
    lake.exports.collibra(output := io.BytesIO(), config=config, copies=copies)
    return json.loads(output.getvalue())


def stream(*commands):
    return io.BytesIO(json.dumps(commands).encode())


def described(lake):
    def walk(each):
        facts = each.kinds, each.name, each.title, each.description, each.tags, each.effective_tags, each.owners
        yield each.ref, (*facts, each.properties, each.position, each.data_type, each.native_type)
        for field in each.fields:
            yield from walk(field)

    paths = column(lake, "SELECT DISTINCT ?path { VALUES ?kind { kgl:Table kgl:File } ?s a ?kind ; kgl:path ?path }")
    return dict(pair for path in paths for pair in walk(lake.show(path)))


def sources(lake, edge):
    rows = lake.query(f"SELECT ?a ?b {{ ?a {edge} ?b . ?a kgl:name ?x . ?b kgl:name ?y }}").rows
    return {(lake.show(str(a)).ref, lake.show(str(b)).ref) for a, b in rows}


@pytest.fixture(scope="module")
def rich(tmp_path_factory):
    files = Folder(tmp_path_factory.mktemp("files"))
    files.write("notes.md", "# Notes\n")
    files.write("a>b #1 100%.csv", "col,COL,x,x,größe <b>,a>b(column)\n1,2,3,4,5,6\n")
    files.write("people.json", '[{"address": {"zip": "01234", "geo": {"lat": 1.5}}, "address.zip": 5, " ": 1}]')
    with Lake.temporary() as lake:
        fill(lake, files)
        lake.tags.nest("pii", "restricted data")
        lake.tags.add(f"{CUSTOMERS}#id", "key")
        lake.tags.add("lake/people.json#address.geo.lat", "a <b> & c")
        lake.blocks.add(f"{CLEAN}#id", "key", "renumbered")
        lake.describe(CUSTOMERS, title="Customers", description="a < b & <script>\nsecond line")
        lake.owners.add(CUSTOMERS, "Team <data>")
        lake.properties.set(CUSTOMERS, {"retention": 30, "audited": True, "zone": "a\nb"})
        iris = lake.show(f"{CLEAN}#contact").iri, lake.show(f"{CUSTOMERS}#id").iri
        lake.update("INSERT DATA {{ <{}> kgl:influencedBy <{}> }}".format(*iris))
        yield lake


def test_an_export_is_a_bare_array_of_commands_that_the_schema_and_the_model_accept(rich, shared_data):
    commands, catalog = exported(rich), Catalog()
    for command in commands:
        specification(shared_data / "collibra/specs").check_command(command)
    assert [each["resourceType"] for each in commands[:4]] == ["Community", "Domain", "Domain", "Asset"]
    assert catalog.apply(commands) == {}
    assets, relations = catalog.picture()
    email, contact = f"{CUSTOMERS}>email(column)", f"{CLEAN}>contact(column)"
    assert assets[contact, "Column"][:2] == ("contact", ["pii", "restricted data"])
    assert assets[email, "Column"][2]["Column Position"] == ["2"]
    assert assets[CUSTOMERS, "File"][2]["Location"] == [rich.show(CUSTOMERS).location]
    assert assets[CUSTOMERS, "Table"][2]["Description from source system"] == [
        "a &lt; b &amp; &lt;script&gt;<br>second line"
    ]
    assert {(email, "is part of", CUSTOMERS), (email, "targets", contact)} <= relations
    assert (contact, "targets", email) not in relations
    assert not any(each.get("tags") == [] for each in commands)  # which would wipe those that are there


def test_export_then_import_gives_the_same_tables_fields_tags_and_lineage(rich, lake):
    report = lake.imports.collibra(stream(*exported(rich)))
    assert (report.warnings, report.tables, report.files) == ((), 4, 1)
    assert described(lake) == described(rich)
    assert sources(lake, "kgl:derivedFrom+") == sources(rich, "kgl:derivedFrom+") >= {(CLEAN, CUSTOMERS)}
    assert sources(lake, "kgl:influencedBy") == sources(rich, "kgl:influencedBy") != set()
    assert CUSTOMERS in [each.path for each in lake.ls()]
    assert lake.imports.collibra(stream(*exported(rich))).commit is None
    assert lake.check().ok
    origin, other = Catalog(), Catalog()
    origin.apply(exported(rich))
    before = origin.picture()
    assert origin.apply(exported(lake, copies=True)) == other.apply(exported(lake, copies=True)) == {}
    for assets, relations in (origin.picture(), other.picture()):
        assert (assets.keys(), relations) == (before[0].keys(), before[1])
    with Lake.temporary() as third:
        third.imports.collibra(stream(*exported(lake, copies=True)))
        assert described(third) == described(rich)
        assert sources(third, "kgl:influencedBy") == sources(rich, "kgl:influencedBy")


def test_a_partial_export_keeps_inherited_tags_and_names_nothing_that_it_leaves_out(rich, lake):
    commands = exported(rich, send={"paths": ["lake/out"], "tags": ["!restricted*"], "properties": []})
    assert "customers" not in json.dumps(commands) and "restricted" not in json.dumps(commands)
    assert Catalog().apply(commands) == {}
    lake.imports.collibra(stream(*commands))
    assert lake.show(f"{CLEAN}#contact").effective_tags == ("pii",)
    tables = exported(rich, send={"kinds": ["table"], "paths": ["*.csv", "!lake/a*"], "properties": ["ret*"]})
    assert {(each["name"], each["type"]["name"]) for each in tables[3:]} == {
        (path, type) for path in (CUSTOMERS, CLEAN) for type in ("File", "Table")
    }
    assert (
        "retention" in json.dumps(tables)
        and "audited" not in json.dumps(tables)
        and "derived" not in json.dumps(tables)
    )


def test_type_ids_come_from_the_config(rich):
    assert "table_in_file" in rich.exports.collibra(io.BytesIO()).warnings[0]
    types = {"table": stock(1), "column": "Spalte", "table_in_file": stock(2), "table_lineage": stock(3), "note": None}
    commands = exported(rich, collibra={"name": "lake", "types": types, "attributes": {"audited": "Audited"}})
    tables = {each["name"]: each for each in commands if each.get("type") == {"id": stock(1)}}
    assert set(tables[CLEAN]["relations"]) == {f"{stock(2)}:SOURCE", f"{stock(3)}:SOURCE"}
    assert (
        tables[CUSTOMERS]["attributes"]["Audited"] == [{"value": "true"}]
        and "Note" not in tables[CUSTOMERS]["attributes"]
    )
    assert {"name": "Spalte"} in [each.get("type") for each in commands] and commands[0]["identifier"] == {
        "name": "lake"
    }


def test_its_own_export_adds_no_claims_to_a_catalog(lake, tmp_path):
    fill(lake, Folder(tmp_path / "files"))
    assert lake.imports.collibra(stream(*exported(lake))).matched == 6
    lake.tags.remove(f"{CUSTOMERS}#email", "pii")
    assert lake.show(f"{CLEAN}#contact").effective_tags == ()
    assert not holds(lake, "?s a kgl:External") and not holds(lake, "?s kgl:namespace 'collibra'")


def test_a_later_scan_takes_over_imported_tables_and_what_collibra_said_stays_its_own(lake, tmp_path):
    files = Folder(tmp_path / "files")
    with Lake.temporary() as other:
        commands = exported(fill(other, files))
    lake.imports.collibra(stream(*commands))
    files.path.rename(tmp_path / "elsewhere")
    lake.ingest(tmp_path / "elsewhere", name="lake")
    assert lake.imports.unresolved() == () and lake.check().ok
    assert lake.show(f"{CLEAN}#contact").effective_tags == ("pii",)
    assert next(each for each in exported(lake) if each.get("displayName") == "email")["tags"] == ["pii"]
    lake.imports.collibra(stream(*({**each, "tags": []} for each in commands[3:])))
    assert lake.show(f"{CLEAN}#contact").effective_tags == ()


def test_every_file_of_the_maker_imports_or_says_why_not(shared_data, lake):
    files = sorted((shared_data / "collibra/import-commands").rglob("*.json"))
    assert len(files) == 21
    for file in files:
        report, commands = lake.imports.collibra(file, dry_run=True), json.loads(file.read_bytes())
        typed = {
            json.dumps(each["identifier"]) for each in commands if each["resourceType"] == "Asset" and "type" in each
        }
        assert report.tables + report.fields + report.objects == len(typed), file
        assert typed or any("nothing to import" in each or "not imported" in each for each in report.warnings), file
    assert lake.imports.collibra(shared_data / "collibra/import-commands").commit and lake.check().ok


def test_commands_merge_across_imports_by_name_and_by_mapping(shared_data, lake):
    folder = shared_data / "collibra/import-commands"
    lake.imports.collibra(folder / "add-community-domain-with-tables-columns")
    lake.tags.add(f"{DOMAIN}/TABLE_1#TAB_1_COLUMN_1", "mine")
    assert lake.show(f"{DOMAIN}/TABLE_1").properties == {"Schema": "SCHEMA_1"}
    for name in ("add-mappings-for-assets", "change-assets-identified-by-mappings"):
        assert lake.imports.collibra(folder / name).warnings == ()
    fields = {each.name: each.tags for each in lake.show(f"{DOMAIN}/TABLE_1").fields}
    assert fields == {"TAB_1_COLUMN_1_NEW": ("mine",), "TAB_1_COLUMN_2": ()}
    lake.imports.collibra(folder / "add-complex-relations/precondition_for_complex_relations_creation.json")
    lake.imports.collibra(folder / "add-complex-relations/complex-relations.json")
    assert len(lake.impact(f"{DOMAIN}/DB_COL_SOURCE_1")) == 2


def test_a_list_that_is_sent_replaces_and_one_that_is_not_stays(lake):
    table, attributes = "collibra://Sales/Physical Domain/t", {"Size": [{"value": 5}], "Keys": [{"values": ["a", "b"]}]}
    feeds = {f"{stock(7069)}:TARGET": [place("t>b(column)")]}
    lake.imports.collibra(
        stream(
            asset(
                "t",
                "Table",
                tags=["x", "y"],
                attributes=attributes,
                relations={f"{stock(7042)}:SOURCE": [place("t>a(column)"), place("t>b(column)")]},
            ),
            asset("t>a(column)", "Column", tags=["pii"], relations=feeds),
            asset("t>b(column)", "Column", displayName=None),
        )
    )
    lake.tags.add(table, "mine")
    assert lake.show(f"{table}#b").effective_tags == ("pii",)
    change = {"resourceType": "Asset", "identifier": place("t"), "tags": ["y", " "], "attributes": {"Size": []}}
    assert "A tag must be" in lake.imports.collibra(stream(change)).warnings[0]
    assert (lake.show(table).tags, lake.show(table).properties) == (("mine", "y"), {"Keys": "a, b"})
    lake.imports.collibra(stream(asset("t>a(column)", "Column", relations={f"{stock(7069)}:TARGET": []})))
    assert [each.effective_tags for each in lake.show(table).fields] == [("pii",), ()]


def test_files_are_read_as_people_save_them(lake):
    text = json.dumps([asset("Größe", "Table")], ensure_ascii=False, indent=1)
    lake.imports.collibra(io.BytesIO(text.encode()))
    line = json.dumps(asset("Größe", "Table"))
    for data in (
        text.replace("\n", "\r\n").encode("utf-8-sig"),
        text.encode("utf-16"),
        gzip.compress(text.encode()),
        f"{line}\n{line}".encode(),
    ):
        report = lake.imports.collibra(io.BytesIO(data))
        assert (report.tables, report.commit) == (1, None)


def test_a_bad_file_is_refused_with_its_fault_and_nothing_is_stored(lake):
    for data, message in (
        (b"[{", "is not JSON: .*line 1"),
        (b"[" * 100_000, "is not JSON"),
        (b'{"assets": []}', "command 1, resourceType"),
        (b'[{"resourceType": "Asset", "identifier": {}}]', "needs an id"),
        (b'[{"resourceType": "Asset", "identifier": {"name": "a"}, "tags": "x"}]', "command 1, tags"),
        (b'["\\ud800"]', "is not JSON: .*escape"),
        (b'["\xe9"]', "UTF-8"),
    ):
        with pytest.raises(InvalidInputError, match=message):
            lake.imports.collibra(stream(asset("t", "Table")), io.BytesIO(data))
    assert lake.history() == ()
    with Lake.temporary(settings={"load_mb": 0.01}) as small, pytest.raises(LimitError, match="load_mb"):
        small.imports.collibra(io.BytesIO(gzip.compress(b" " * 100_000)))
