"""Designs as YAML and as RDF, good and bad, and who may see and change a warehouse."""

import io
import re

import pytest

from kglake import InvalidInputError, KglakeError, Lake, NotFoundError, RefusedError, ShapeError
from tests.harness import dumped
from tests.warehouse.designs import SALES, define, edit, rows

WEB = "sources: {web: }\nprocesses:\n  p: "
AS_RDF = """
@prefix kgl: <urn:kglake:vocab:> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix rdf: <http://www.w3.org/1999/02/22-rdf-syntax-ns#> .
<urn:x:w> a kgl:Warehouse ; rdfs:label "dw" .
<urn:w:Book> rdfs:subClassOf <urn:w:Item> .
[] a kgl:WarehouseSource ; kgl:inWarehouse <urn:x:w> ; rdfs:label "web" .
[] a kgl:Requirement ; kgl:inWarehouse <urn:x:w> ; rdfs:label "items" ; kgl:needs <urn:w:Item> .
[] a kgl:EtlProcess ; kgl:inWarehouse <urn:x:w> ; rdfs:label "books" ; kgl:step
  [ kgl:position 1 ; kgl:operator "context" ; kgl:argument [ rdf:value "web" ] ],
  [ kgl:position 2 ; kgl:operator "extract" ; kgl:argument [ rdf:value <urn:s:Book> ] ],
  [ kgl:position 3 ; kgl:operator "load" ; kgl:argument [ rdf:value <urn:w:Book> ] ] .
"""


@pytest.fixture(scope="module")
def empty():
    with Lake.temporary() as lake:
        yield lake


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("proceses: {}", "line 3: 'proceses' is not a word of a design. Did you mean 'processes'"),
        (WEB + "[context: web, extrct: s:A]", "line 5: 'extrct' is not an operator. Did you mean 'extract'"),
        (WEB + "[context: web, extract: no:A]", "line 5: the prefix no: is not declared"),
        (WEB + "[context: web, extract: Book]", "line 5: 'Book' is no IRI"),
        (WEB + "[context: wbe, extract: s:A]", "The process p, step 1: 'wbe' is not among the sources"),
        (WEB + "[extract: s:A]", "step 1: say which source it reads"),
        (WEB + "[context: web, extract: s:A, filter: n > 1]", "step 3: no earlier step sets n"),
        (WEB + "[context: web, extract: s:A, filter: id about 1]", "line 5: write this step as `filter: "),
        (WEB + "[context: web, extract: s:A, filter: id matches (]", "line 5: the pattern '(' cannot be used"),
        (WEB + "[union: q]\n  q: [union: p]", "These processes feed each other"),
        (WEB + "[context: warehouse, extract: w:A, load: w:A]", "These processes feed each other"),
        (WEB + "[union: nothing]", "names 'nothing', which is no process"),
        (WEB + "[context: web, query: 'SELECT ?id { SERVICE <urn:x> { ?id ?p ?o } }']", "p, step 2: query, line 1"),
        ("requirements:\n  r: SELECT ?x { ?x }", "The requirement r: query, line 1"),
        ("requirements:\n  r: missing.rq", "There is no file"),
        ("sources: {t: {table: no/such.csv}}", "line 3: There is no 'no/such.csv'"),
        ("ontology: w:A w:b <", "the ontology.ttl, line 1"),
        ("facts: " + "[" * 1000, "nests over 10 deep"),
    ],
)
def test_a_bad_design_is_refused_with_its_place(empty, text, message):
    with pytest.raises(KglakeError, match=re.escape(message)):
        define(empty, text)
    assert empty.warehouses.ls() == ()


def test_a_design_can_be_rdf_and_can_be_edited_by_sparql(lake):
    edit(lake, ":a a s:Book . :b a s:Film")
    with pytest.raises(ShapeError, match="expected one operator"):
        lake.warehouses.define(io.BytesIO(AS_RDF.replace('"load"', '"store"').encode()))
    assert lake.warehouses.define(io.BytesIO(AS_RDF.encode())).requirements[0].satisfied
    lake.update(
        "DELETE { ?a rdf:value ?old } INSERT { ?a rdf:value <urn:s:Film> } "
        "WHERE { ?a rdf:value ?old FILTER(?old = <urn:s:Book>) }"
    )
    assert [str(each) for each in lake.warehouses.sync("dw").events] == ["modify process books"]
    assert rows(lake, "?x a w:Item") == ["b"] and lake.check().ok


def test_a_dump_carries_a_warehouse_to_another_home_and_removing_it_leaves_only_its_source(lake):
    edit(lake, ":a a s:Book")
    before = dumped(lake)
    lake.warehouses.define(io.BytesIO(AS_RDF.encode()))
    with Lake.temporary() as other:
        other.load(io.BytesIO("\n".join(dumped(lake)).encode()), format="nquads")
        edit(other, ":b a s:Book", ":a a s:Book")
        other.warehouses.sync("dw")
        assert rows(other, "?x a w:Item") == ["b"]
    lake.warehouses.remove("dw")
    assert dumped(lake) == before
    with pytest.raises(NotFoundError, match="no warehouse 'dw'"):
        lake.warehouses.sync("dw")


@pytest.mark.parametrize(
    ("query", "concepts"),
    [
        (
            "SELECT ?x { ?x a w:A ; w:p/^w:q [ a w:B ] , 3 . FILTER NOT EXISTS { ?x w:r 'w:no'^^xsd:string } }",
            "A B p q r",
        ),
        ("SELECT ?x { VALUES ?x { i:one i:two i:three } ?x (w:p|w:q)+ ?y FILTER(?y != i:four) ?y a w:A }", "A p q"),
        ("SELECT ?x { { SELECT ?x (COUNT(?y) AS ?n) { ?x w:p ?y } GROUP BY ?x } OPTIONAL { ?x w:q ?z } }", "p q"),
    ],
)
def test_a_requirement_needs_the_concepts_and_roles_of_its_query(empty, query, concepts):
    (check,) = define(empty, f"requirements:\n  r: |\n    {query}").requirements
    empty.warehouses.remove("dw")
    assert check.missing == tuple(f"w:{name}" for name in concepts.split())


def test_only_admins_change_a_warehouse_and_it_is_hidden_with_its_tables(team):
    admin, ann = team["admin"], team["ann"]
    admin.directories.add("pay")
    admin.files.upload(("secret.csv", b"who,wage\nbob,100\n"), directory="pay")
    design = (
        "sources: {t: {table: pay/secret.csv}}\nprocesses: {p: [context: t, extract, retrieve: {w:wage: wage}, load]}"
    )
    define(admin, design)
    everything = """SELECT * { { ?s ?p ?o } UNION { GRAPH ?g { ?s ?p ?o } }
        FILTER(CONTAINS(CONCAT(STR(?s), STR(?p), STR(?o)), ?word)) }"""

    def mentions():
        return [len(ann.query(everything, parameters={"word": word})) for word in ("wage", "warehouse:dw")]

    assert ann.warehouses.ls() == () and mentions() == [0, 0]
    admin.access.grant("pay", "ann", "r")
    assert rows(ann, "?row w:wage ?a") == ["100 urn:kglake:warehouse:dw/row/t/1"] and ann.warehouses.check("dw").ok
    with pytest.raises(RefusedError, match="Only an admin"):
        ann.warehouses.sync("dw")
    admin.access.revoke("pay", "ann")
    admin.warehouses.remove("dw")
    define(admin, "sources: {web: }")
    assert mentions() == [0, 0]
    with pytest.raises(InvalidInputError, match="is not a table"):
        define(admin, "sources: {t: {table: pay}}")


def test_a_reader_neither_writes_to_a_warehouse_nor_learns_what_is_upstream_of_it(team):
    admin, ann = team["admin"], team["ann"]
    for directory, name in (("pay", "secret.csv"), ("open", "sales.csv")):
        admin.directories.add(directory)
        admin.files.upload((name, b"id,amount\n1,100\n"), directory=directory)
    admin.access.grant("open", "ann", "r")
    with admin.run("carry") as run:
        run.write("open/sales.csv", {"amount": run.read("pay/secret.csv")["amount"]})
    define(admin, SALES % ("open/sales.csv", "amount"))
    admin.files.upload(("secret.csv", b"id\n1\n"), directory="pay", mode="overwrite")
    admin.warehouses.sync("dw")
    assert "pay/secret.csv#amount" in admin.warehouses.reviews("dw")[0].summary
    seen = ann.warehouses.reviews("dw")
    assert "upstream of open/sales.csv#amount" in seen[0].summary and "secret" not in str(seen)
    assert "secret" not in str(ann.warehouses.impact("dw"))
    for update in (
        "INSERT DATA { GRAPH <urn:kglake:warehouse:dw> { <urn:i:a> <urn:w:v> 1 } }",
        "DELETE {?a rdf:value 'string'} INSERT {?a rdf:value 'upper'} WHERE {?a rdf:value 'string'}",
    ):
        with pytest.raises(RefusedError, match="only admins change a warehouse"):
            ann.update(update)


def test_only_admins_change_the_mirror_that_a_warehouse_reads(team, tmp_path):
    admin, ann = team["admin"], team["ann"]
    changeset = tmp_path / "000001.added.nt"
    changeset.write_text("<urn:i:emma> <http://www.w3.org/1999/02/22-rdf-syntax-ns#type> <urn:s:Book> .\n")
    commit = admin.changesets.apply(changeset, source="web").applied[0].commit
    define(admin, "sources: {web: }\nprocesses: {books: [context: web, extract: s:Book, load: w:Book]}")
    (other := tmp_path / "000002.added.nt").write_text(changeset.read_text().replace("emma", "forged"))
    for attempt in (
        lambda: ann.changesets.apply(other, source="web"),
        lambda: ann.load(other, graph="urn:kglake:source:web"),
        lambda: edit(ann, ":forged a s:Book"),
        lambda: ann.update("DROP GRAPH <urn:kglake:source:web>"),
        lambda: ann.revert(commit),
        lambda: ann.reasoning.enable("urn:kglake:source:web"),
    ):
        with pytest.raises(RefusedError, match=r"[Oo]nly (an )?admin"):
            attempt()
    assert admin.changesets.apply(other).applied and ann.load(other, graph="urn:x:hers").commit
    admin.warehouses.sync("dw")
    assert rows(ann, "?x a w:Book") == ["emma"]


def test_aliases_cannot_make_a_small_design_huge(lake):
    terms, sources = ", ".join(f"s:t{at}" for at in range(400)), "".join(f"  s{at}: *a\n" for at in range(400))
    with pytest.raises(KglakeError, match="aliases repeat over 100,000 values"):
        define(lake, f"sources:\n  first: &a {{same: [[{terms}]]}}\n{sources}")
    assert lake.warehouses.ls() == ()
