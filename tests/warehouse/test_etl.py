"""The operators, on RDF sources and on cataloged tables."""

import pytest

from kglake import Lake
from tests.warehouse.designs import change, define, edit, names, rows, states

SOURCE = """
:a a s:Book ; s:title "Alpha" ; s:pages 9 ; s:by :ann, :bob ; s:tags "x; y" ; s:isbn "1" ; s:day "2020-02-03" .
:b a s:Book ; s:title " Beta " ; s:pages "120" ; s:by :ann ; s:isbn "2" .
:c a s:Tome ; s:title "Gamma" ; s:pages "many" .
:ann a s:Person ; s:name "Ann van Dijk" .
:x a s:Copy ; s:isbn "2"@en ; s:title "Other" ; s:day "1999-01-01" . :y a s:Copy ; s:isbn "3" ; s:title "Delta" .
"""
BOOKS = "context: web, extract: s:Book, retrieve: {title: s:title, n: s:pages, by: s:by, tags: s:tags, day: s:day}"
CASES = {
    "equivalence": ("merge: {w:v: '{title}'}", ["a Alpha", "b  Beta ", "c Gamma"]),
    "filter-number": ("filter: n > 10, merge: {w:v: '{n}'}", ["b 120"]),
    "filter-term": ("filter: by != i:bob, filter: n exists, merge: {w:v: ok}", ["b ok", "c ok"]),
    "filter-pattern": ("filter: title matches ^(A|G), filter: tags missing, merge: {w:v: ok}", ["c ok"]),
    "filter-date": ("filter: day < 2021-01-01, merge: {w:v: ok}", ["a ok"]),
    "convert": ("merge: {w:v: '{n}'}, convert: {w:v: integer}", ["a 9", "b 120"]),
    "mint": ("filter: n = 120, convert: {title: [trim, lower, 'i:t/']}, merge: {w:v: '{title}'}", ["b t/beta"]),
    "merge": ("filter: n < 10, merge: {w:v: '{title} by {by}'}", ["a Alpha by urn:i:ann", "a Alpha by urn:i:bob"]),
    "split": ("split: {of: tags, at: ;, into: w:v}", ["a x", "a y"]),
    "count": ("aggregate: {by: by, w:v: count}", ["ann 2", "bob 1"]),
    "average": ("aggregate: {as: 'i:all', w:v: 'average {n}'}", ["all 64.5"]),
    "sort": ("convert: {n: integer}, sort: {by: n, order: descending, limit: 2, rank: w:v}", ["a 2", "b 1"]),
    "union": ("union: copies, filter: title >= G, merge: {w:v: '{title}'}", ["c Gamma", "x Other"]),
    "join": ("join: {with: people, on: by}, merge: {w:v: '{last}'}", ["a van Dijk", "b van Dijk"]),
    "outer-join": ("join: {with: people, on: by, keep: all}, filter: last missing, merge: {w:v: ok}", ["c ok"]),
    "synchronize": (
        "retrieve: {isbn: s:isbn}, synchronize: {with: copies, on: isbn}, filter: isbn > 1, "
        "merge: {w:v: ['{title}', '{day}']}",
        ["b  Beta ", "b 1999-01-01", "y Delta"],
    ),
    "query": (
        "query: 'SELECT ?id (STRLEN(?t) AS ?l) { ?id a s:Copy ; s:title ?t }', merge: {w:v: '{l}'}",
        ["x 5", "y 5"],
    ),
}


@pytest.fixture(scope="module")
def filled():
    processes = [
        f"  {name}: [{BOOKS}, {steps.replace('w:v', f'w:{name}')}, load]\n" for name, (steps, _) in CASES.items()
    ]
    design = f"""
sources: {{web: {{same: [[s:Book, s:Tome]]}}}}
processes:
  copies: [context: web, extract: s:Copy, retrieve: {{isbn: s:isbn, title: s:title, day: s:day}}]
  people: [context: web, extract: s:Person, retrieve: {{name: s:name}}, split: {{of: name, into: [first, last]}}]
{"".join(processes)}"""
    with Lake.temporary() as lake:
        edit(lake, SOURCE)
        yield lake, define(lake, design)


@pytest.mark.parametrize("name", CASES)
def test_an_operator_gives_its_records(filled, name):
    assert rows(filled[0], f"?id w:{name} ?value") == CASES[name][1]


def test_what_cannot_be_converted_is_reported(filled):
    assert "The process convert left out 1 values of w:convert, which" in " ".join(filled[1].warnings)


@pytest.mark.parametrize("format", ["yaml", "turtle"])
def test_an_exported_design_reads_back_as_the_same(filled, tmp_path, format):
    (path := tmp_path / "design").write_text(filled[0].warehouses.design("dw", format=format))
    assert filled[0].warehouses.define(path).commits == ()


def test_processes_run_in_dependency_order_and_a_failed_one_keeps_its_data(lake):
    edit(lake, SOURCE)
    design = """
ontology: w:Book rdfs:subClassOf w:Item .
sources: {web: }
processes:
  a-count: [context: warehouse, extract: w:Item, aggregate: {as: 'i:all', w:count: count}, load]
  books: [context: web, extract: s:Book, retrieve: {to: s:alias}, filter: to missing, load: w:Book]
  aliases: [context: web, extract: s:Book, retrieve: {to: s:alias}, merge: {id: '{to}'}, load: w:Alias]
"""
    assert [run.process for run in define(lake, design).runs] == ["aliases", "books", "a-count"]
    assert change(lake, ":a s:alias :z").runs[-1].process == "a-count" and rows(lake, "?a w:count ?n") == ["all 1"]
    assert "an id must be one IRI" in change(lake, ":a s:alias 'text'").runs[0].error
    assert states(lake) == {"aliases": "failed"} and rows(lake, "?x a w:Alias") == ["z"]
    change(lake, ":ann s:alias :y", ":a s:alias :z, 'text'")
    lake.update("INSERT DATA { GRAPH <urn:kglake:warehouse:dw> { <urn:i:stray> a <urn:w:Alias> } }")
    lake.warehouses.run("dw")
    assert states(lake) == {} and rows(lake, "?x a w:Alias") == [] and lake.check().ok


TABLES = """
sources: {sales: {table: lake/sales/2024.csv}, unused: }
processes:
  sales:
    - context: sales
    - extract: {key: id, as: 'i:sale/'}
    - retrieve: {w:amount: amount, w:buyer: email}
    - load: w:Sale
requirements:
  revenue: SELECT (SUM(?amount) AS ?total) { ?sale a w:Sale ; w:amount ?amount }
"""


def test_a_table_fills_a_warehouse_and_a_dropped_column_breaks_its_requirement(scanned, folder):
    define(scanned, TABLES)
    dw = scanned.warehouses
    assert dw.answer("dw", "revenue").rows == ((9.5,),) and dw.check("dw").unneeded == ("unused",)
    scanned.rename("lake/sales/2024.csv#email", "buyer")
    folder.write("sales/2024.csv", "id,amount,email\n1,9.5,a@example.org\n3,1.5,\n")
    scanned.ingest(folder.path, name="lake")
    assert dw.sync("dw").severity == "harmless" and rows(scanned, "?s w:amount ?v") == ["sale/1 9.5", "sale/3 1.5"]
    folder.write("sales/2024.csv", "id,email\n1,a@example.org\n")
    scanned.ingest(folder.path, name="lake")
    report = dw.sync("dw")
    assert str(report.events[0]) == "delete role lake/sales/2024.csv#amount in sales: gone from the lake"
    assert report.reviews[0].requirements == ("revenue",) and len(rows(scanned, "?s w:amount ?v")) == 2
    assert dw.approve("dw", 1).requirements[0].missing == ("w:amount",)


def test_a_column_dropped_upstream_is_traced_through_field_lineage(scanned, folder):
    with scanned.run("carry") as run:
        run.write("lake/sales/2024.csv", {"amount": run.read("lake/sales/2023.csv")["amount"]})
    define(scanned, TABLES)
    assert names(scanned.warehouses.trace("dw", "lake/sales/2023.csv"), "requirement") == ["revenue"]
    folder.write("sales/2023.csv", "id,other\n1,x\n")
    scanned.ingest(folder.path, name="lake")
    (broken,) = [each for each in scanned.warehouses.impact("dw").affected if each.kind == "requirement"]
    assert broken.severity == "breaking"
    assert broken.path[:3] == ("lake/sales/2023.csv#amount of sales", "lake/sales/2024.csv#amount", "sales")
