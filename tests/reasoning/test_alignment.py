"""What the built-in ontology adds to a catalog."""

import openpyxl
import pytest

from kglake import RefusedError
from tests.harness import Folder, column, delete, dumped, holds, insert

HELD = "SELECT ?label { ?table kgl:path ?path ; kgl:holdsTag/skos:prefLabel ?label }"


def test_a_table_holds_the_effective_tags_of_its_fields_at_any_depth(lake, folder):
    folder.write("in.csv", "mail,age\na@b.c,3\n")
    folder.write("out.jsonl", '{"who": {"contact": {"mail": "a@b.c"}}}\n')
    lake.ingest(folder.path, name="lake")
    lake.tags.nest("email", "pii")
    lake.tags.add("lake/in.csv#mail", "email")
    edge = f"<{lake.show('lake/out.jsonl#who.contact.mail').iri}> kgl:derivedFrom <{lake.show('lake/in.csv#mail').iri}>"
    insert(lake, edge)
    assert column(lake, HELD, path="lake/out.jsonl") == ["email", "pii"]
    assert "lineage-tag" in {step.rule for step in lake.explain("lake/out.jsonl", "kgl:holdsTag", "pii").steps}
    delete(lake, edge)
    assert column(lake, HELD, path="lake/out.jsonl") == []
    assert column(lake, HELD, path="lake/in.csv") == ["email", "pii"]
    assert lake.check().ok


def test_a_table_holds_the_tags_of_a_field_that_only_lineage_names(lake):
    insert(lake, ":table kgl:path 't' . :field kgl:placeholderIn :table")
    lake.tags.add("urn:x:field", "pii")
    assert column(lake, HELD, path="t") == ["pii"]


def test_a_hidden_table_lends_its_tags_only_to_what_is_made_from_it(team):
    secret = team.ann.files.upload(("secret.csv", b"mail,pay\na,1\n"))[0].path
    team.ann.tags.add(f"{secret}#pay", "salary")
    team.ann.tags.add(f"{secret}#mail", "contact")
    own = team.bob.files.upload(("own.csv", b"mail\na\n"))[0].path
    ends = (team.operator.show(f"{each}#mail").iri for each in (own, secret))
    insert(team.operator, "<{}> kgl:derivedFrom <{}>".format(*ends))
    assert team.bob.query("SELECT ?path ?tag { ?t kgl:holdsTag ?tag OPTIONAL { ?t kgl:path ?path } }").rows == (
        (own, "urn:kglake:tag:contact"),
    )


def pairs(lake, predicate):
    name = "OPTIONAL {{ ?{0} kgl:path ?{0}p }} OPTIONAL {{ ?{0} kgl:name ?{0}n }}"
    query = f"SELECT (COALESCE(?ap, ?an, ?a) AS ?x) (COALESCE(?bp, ?bn, ?b) AS ?y) {{ ?a {predicate} ?b "
    return sorted(lake.query(query + name.format("a") + name.format("b") + "}").rows)


def test_prov_gives_lineage_between_stored_fields_across_in_flight_ones(scanned):
    def record(source):
        with scanned.run("job", policy="override") as run:
            fields = run.read("lake/sales/2024.csv")
            half = run.transform("parse", fields[source], "half")
            whole = run.transform("concat", [half["half"], fields["id"]], "whole")
            run.write("postgres://db/mart.out", {"key": whole["whole"], "sum": fields["amount"]})

    def of_fields():
        return pairs(scanned, "a kgl:Field ; prov:wasDerivedFrom")

    record("email")
    assert of_fields() == [("key", "email"), ("key", "id"), ("sum", "amount")]
    steps = scanned.explain("postgres://db/mart.out#key", "prov:wasDerivedFrom", "lake/sales/2024.csv#email").steps
    assert [step.rule for step in steps if step.rule] == ["stored-lineage", "in-flight-lineage", "in-flight-lineage"]
    record("amount")
    assert of_fields() == [("key", "amount"), ("key", "id"), ("sum", "amount")]
    assert scanned.check(full=True).ok


def test_the_files_that_hold_a_table_s_rows_are_its_distributions(lake, tmp_path):
    files, book = Folder(tmp_path / "small"), openpyxl.Workbook()
    for name in ("one.csv", "parts/y=1/a.csv", "parts/y=2/a.csv"):
        files.write(name, "a,b\n1,2\n")
    for sheet in (book.active, book.create_sheet("Other")):
        sheet.append(["a", "b"])
        sheet.append([1, 2])
    book.save(files.path / "book.xlsx")
    lake.ingest(files.path, name="l")
    assert pairs(lake, "dcat:distribution") == [
        ("l/book.xlsx/Other", "l/book.xlsx"),
        ("l/book.xlsx/Sheet", "l/book.xlsx"),
        ("l/one.csv", "l/one.csv"),
        ("l/parts", "l/parts/y=1/a.csv"),
        ("l/parts", "l/parts/y=2/a.csv"),
    ]
    assert not lake.datapoints.ls()
    assert not [line for line in dumped(lake) if "#distribution>" in line]


THESAURUS = """:personal a skos:Concept ; skos:prefLabel 'personal' ; skos:narrower :contact .
    :contact a skos:Concept ; skos:prefLabel 'contact' ."""


def test_a_thesaurus_that_states_only_narrower_gives_a_hierarchy(scanned):
    insert(scanned, THESAURUS)
    mail, copy = "lake/sales/2024.csv#email", "lake/sales/2023.csv#id"
    scanned.tags.add(mail, "contact")
    insert(scanned, f"<{scanned.show(copy).iri}> kgl:derivedFrom <{scanned.show(mail).iri}>")
    assert [row[1] for row in scanned.query(name="tagged", parameters={"tag": "personal"}).rows] == ["email"]
    assert scanned.show(copy).effective_tags == ("contact", "personal")
    scanned.blocks.add(copy, "personal", reason="It is a count")
    assert scanned.show(copy).effective_tags == ()
    assert scanned.check().ok
    assert not scanned.tags.unnest("contact", "personal").warnings
    assert scanned.show(copy).effective_tags == ("contact",)
    scanned.tags.nest("contact", "personal")
    assert holds(scanned, ":personal skos:narrower :contact")


def test_an_ordinary_account_cannot_change_the_hierarchy_by_narrower(team):
    insert(team.admin, THESAURUS)
    team.admin.tags.nest("email", "pii")
    own = team.ann.show(team.ann.files.upload(("a.csv", b"x\n1\n"))[0].path).iri
    for triple in (
        f"<{own}> skos:narrower <urn:kglake:tag:pii>",
        f"<{own}> skos:narrower <urn:kglake:tag:later>",
        f"<{own}> skos:narrower :contact",
        "<urn:kglake:tag:pii> skos:narrower :other",
    ):
        with pytest.raises(RefusedError, match="only admins keep tags"):
            insert(team.ann, triple)
    with pytest.raises(RefusedError):
        delete(team.ann, ":personal skos:narrower :contact")
