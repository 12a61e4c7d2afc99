"""A warehouse stays equal to a rebuilt one, and loses nothing unreviewed, as its design and its sources change."""

import io

import pytest

from kglake import InvalidInputError, Lake
from kglake.kernel.operation import Edit
from tests.warehouse.designs import SALES, change, define, edit, rows, states

WEB = "sources: {web: }\nprocesses:\n"
BOOKS = "  books: [context: web, extract: s:Book, load: w:Book]\n"
COPY = "  copy: [context: warehouse, extract: w:Work, load: w:Copy]\n"


def define_again(lake):
    return lake.warehouses.define(io.BytesIO(lake.warehouses.design("dw").encode()))


def test_a_process_that_reads_the_warehouse_follows_its_ontology_and_the_other_processes(lake):
    edit(lake, ":emma a s:Book ; s:aka :novel ; s:kind w:Work")
    define(lake, WEB + BOOKS + COPY)
    ontology = "ontology: w:Book rdfs:subClassOf w:Work .\n"
    define(lake, ontology + WEB + BOOKS + COPY)
    assert rows(lake, "?x a w:Copy") == ["emma"]
    define(lake, ontology + WEB + BOOKS.replace("load: w:Book", "load: w:Other") + COPY)
    assert rows(lake, "?x a w:Copy") == []
    typed = "  books: [context: web, extract: s:Book, retrieve: {rdf:type: s:kind}, load]\n"
    define(lake, ontology + WEB + typed + COPY)
    report = change(lake, ":dune a s:Book ; s:kind w:Work")
    assert rows(lake, "?x a w:Copy") == ["dune", "emma"] and "copy" in [each.name for each in report.affected]


def test_classes_can_be_extracted_and_types_can_be_read_by_a_path(lake):
    edit(lake, "s:Book a owl:Class ; rdfs:label 'Book'")
    path = "  typed: [context: web, query: 'SELECT ?id {?id a/rdfs:label ?l}', load: w:Typed]\n"
    define(lake, WEB + "  kinds: [context: web, extract: owl:Class, load: w:Kind]\n" + path)
    change(lake, ":emma a s:Book")
    assert rows(lake, "?x a w:Typed") == ["emma"]
    change(lake, "s:Film a owl:Class", "s:Book a owl:Class")
    assert rows(lake, "?x a w:Kind") == ["urn:s:Film"]


def test_a_deletion_that_waits_keeps_the_data_of_a_process_whose_input_went_with_it(lake):
    edit(lake, ":emma a s:Book")
    define(lake, WEB + "  part: [context: web, extract: s:Book]\n  all: [union: part, load: w:Book]\n")
    assert len(define(lake, WEB).reviews) == 1 and rows(lake, "?x a w:Book") == ["emma"]
    lake.warehouses.approve("dw", 1)
    assert rows(lake, "?x a w:Book") == []


def test_a_review_outlasts_edits_that_have_no_bearing_on_it(lake):
    edit(lake, "s:Book a owl:Class . :emma a s:Book")
    edit(lake, ":dune a s:Book", source="own")
    design = """
sources: {web: {same: [%s]}, own: }
processes:
  ours: [context: own, extract: %s]
  all: [context: web, extract: s:Book, union: ours, load: w:Book]
"""
    define(lake, design % ("", "s:Book"))
    change(lake, ":emma a s:Volume", "s:Book a owl:Class . :emma a s:Book")
    define(lake, design % ("[s:Cat, s:Feline]", "[s:Book, s:Map]"))
    assert states(lake) == {"all": "waiting"} and rows(lake, "?x a w:Book") == ["dune", "emma"]
    define(lake, design % ("[s:Book, s:Volume]", "[s:Book, s:Map]"))
    assert states(lake) == {} and rows(lake, "?x a w:Book") == ["dune", "emma"]


def test_policies_reach_a_rewritten_process_and_an_instance_that_leaves_its_concept(lake):
    edit(lake, ":emma a s:Book, s:Thing")
    head = "policies: [ON modify TO process THEN ignore, 'ON delete TO instance THEN validate, run']\n"
    define(lake, head + WEB + BOOKS)
    report = define(lake, head + WEB + BOOKS.replace("s:Book", "[s:Book, s:Boook]"))
    assert states(lake) == {"books": "stale"} and "reads s:Boook, which web does not have" in report.warnings[0]
    assert change(lake, "", ":emma a s:Book").reviews and rows(lake, "?x a w:Book") == ["emma"]


def test_a_design_can_be_edited_while_a_column_is_gone_and_its_review_ends_when_it_is_back(scanned, folder):
    def rescan(content):
        folder.write("sales/2023.csv", content)
        scanned.ingest(folder.path, name="lake")
        return scanned.warehouses.sync("dw")

    define(scanned, SALES % ("lake/sales/2023.csv", "amount") + "requirements: {r: {concepts: w:v}}")
    rescan("id,other\n1,x\n")
    assert define_again(scanned).events == () and states(scanned) == {"p": "waiting"}
    rescan("id,amount\n1,4\n")
    assert states(scanned) == {} and rows(scanned, "?s w:v ?v") == ["1 4"]
    rescan("id,other\n1,x\n")
    report = scanned.warehouses.approve("dw", 2)
    assert not report.requirements[0].satisfied and "no earlier step sets w:v" in report.warnings[0]
    assert define_again(scanned).events == ()


def test_a_moved_partition_is_followed_and_a_forgotten_table_is_reviewed(lake, folder):
    for year in (1, 2):
        folder.write(f"parts/year={year}/a.csv", f"id\n{year}\n")
    lake.ingest(folder.path, name="lake")
    define(lake, SALES % ("lake/parts", "year"))
    folder.move("parts/year=1/a.csv", "parts/year=3/a.csv")
    lake.ingest(folder.path, name="lake")
    lake.warehouses.sync("dw")
    assert rows(lake, "?s w:v ?v") == ["1 3", "2 2"]
    lake.forget("lake")
    assert len(lake.warehouses.sync("dw").reviews) == 1 and define_again(lake).events == ()
    assert rows(lake, "?s w:v ?v") == ["1 3", "2 2"]
    lake.ingest(folder.path, name="lake")
    lake.warehouses.sync("dw")
    assert states(lake) == {}


def test_a_broken_design_does_not_hide_the_others_and_can_be_defined_again(lake):
    define(lake, WEB + BOOKS)
    lake.update("DELETE {?a rdf:value 'web'} INSERT {?a rdf:value 'net'} WHERE {?a rdf:value 'web'}")
    assert "'net' is not among the sources" in lake.warehouses.ls()[0].error
    define(lake, WEB + BOOKS)
    assert lake.warehouses.ls()[0].error is None


def test_a_run_that_finds_every_changeset_applied_syncs_a_warehouse_that_is_behind(lake, folder):
    define(lake, WEB + BOOKS)
    folder.write("live/1.added.nt", "<urn:i:emma> <http://www.w3.org/1999/02/22-rdf-syntax-ns#type> <urn:s:Book> .\n")
    folder.write("live/2.added.nt", "cut")
    with pytest.raises(InvalidInputError, match="Warehouses follow them then"):
        lake.changesets.apply(folder.path / "live", source="web")
    folder.remove("live/2.added.nt")
    assert len(lake.changesets.apply(folder.path / "live", source="web").warehouses) == 1
    assert rows(lake, "?x a w:Book") == ["emma"]
    assert lake.changesets.apply(folder.path / "live", source="web").warehouses == ()


def test_a_new_equivalence_is_not_blamed_for_another_concepts_move(lake):
    edit(lake, "s:Novel rdfs:subClassOf s:Book . s:Atlas a owl:Class ; rdfs:subClassOf s:Book")
    define(lake, WEB + BOOKS)
    report = change(lake, "s:Novel owl:equivalentClass s:Roman", "s:Atlas rdfs:subClassOf s:Book")
    assert {each.subject: each.severity for each in report.events} == {"s:Atlas": "breaking", "s:Novel": "additive"}


@pytest.mark.parametrize("commits_made", [0, 1, 2])
def test_a_sync_that_is_cut_short_goes_on_at_the_next(lake, home, monkeypatch, commits_made):
    edit(lake, ":emma a s:Book . :dune a s:Book")
    define(lake, "ontology: w:Book rdfs:subClassOf w:Work .\n" + WEB + BOOKS + COPY)
    edit(lake, ":kim a s:Book", ":emma a s:Book")
    commit, left = Edit.commit, iter(range(commits_made))

    def commit_or_stop(*arguments, **options):
        if next(left, None) is None:
            raise KeyboardInterrupt
        return commit(*arguments, **options)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Edit, "commit", commit_or_stop)
        lake.warehouses.sync("dw")
    assert rows(lake, "?x a w:Copy") == ["dune", "emma"]
    edit(lake, ":nana a s:Book")
    with Lake.open(home) as again:
        again.warehouses.sync("dw")
        assert rows(again, "?x a w:Copy") == rows(again, "?x a w:Book") == ["dune", "kim", "nana"]
        assert states(again) == {} and again.warehouses.check("dw").ok and again.warehouses.sync("dw").runs == ()
