"""A change is judged by what it does to the answers, attribute by attribute, and reviews do what was decided."""

import io
import re
from urllib.parse import unquote

import pytest

from kglake import ConflictError, LimitError
from tests.harness import run
from tests.warehouse.designs import PREFIXES, change, define, edit, names, rows, states

SOURCE = """
s:Book a owl:Class . s:Film a owl:Class . s:Novel a owl:Class ; rdfs:subClassOf s:Book .
:emma a s:Novel ; s:by :jane ; s:pages 400 ; s:isbn "1" . :kim a s:Book ; s:by :rudyard ; s:pages 90 .
:jaws a s:Film ; s:by :steven . :rex a s:Pet ; s:pages 1 .
"""
DESIGN = """
sources: {web: }
processes:
  works:
    [context: web, extract: [s:Book, s:Film], retrieve: {w:by: s:by, w:pages: s:pages, w:isbn: s:isbn}, load: w:Work]
requirements:
  works: SELECT * { ?x a w:Work }
  credits: SELECT * { ?x w:by ?who }
  numbers: SELECT * { ?x w:isbn ?isbn }
  shelf: SELECT (SUM(?n) AS ?pages) { ?x w:pages ?n }
  never: SELECT * { ?x w:by i:nobody }
"""
NO_FILMS, NO_ISBN = "s:Film a owl:Class . :jaws a s:Film ; s:by :steven .", ':emma s:isbn "1" .'
NO_BOOKS = "s:Book a owl:Class . s:Novel rdfs:subClassOf s:Book . :kim a s:Book ."


@pytest.fixture
def dw(lake):
    edit(lake, SOURCE)
    define(lake, DESIGN)
    return lake.warehouses


def judged(report):
    return {each.name: each.severity for each in report.affected if each.kind == "requirement"}


def faults(checks):
    return {each.requirement: each.state for each in checks if not each.satisfied}


def test_a_last_value_is_a_deletion_whose_preview_shows_the_rows(lake, dw, home, folder):
    folder.write("1.removed.nt", '<urn:i:emma> <urn:s:isbn> "1" .\n<urn:i:kim> <urn:s:isbn> "2" .\n')
    folder.write("1.added.nt", "<urn:i:kim> <urn:s:by> <urn:i:anon> .\n")
    apply = ("changeset", "apply", folder.path / "1.removed.nt", folder.path / "1.added.nt", "--source", "web")
    said = run(home, *apply, "--dry-run", "--fail-on-breaking", status=1).stdout
    assert (
        "breaking: delete role s:isbn in web: its last value is gone" in said and "Approving it empties numbers" in said
    )
    assert re.search(r"numbers +NO: emptied +1 -> 0", said) and "1 removal matched nothing in web" in said
    run(home, *apply)
    assert dw.answer("dw", "numbers").rows and set(faults(dw.check("dw").requirements).values()) == {"waiting"}
    dw.approve("dw", 1)
    assert faults(dw.check("dw").requirements) == {"numbers": "emptied"} and dw.ls()[0].state == "broken"


def test_a_preview_leaves_the_workers_copy_as_it_was(lake, dw):
    before = rows(lake, "?s ?p ?o")
    report = lake.changesets.apply(removed=io.BytesIO(b'<urn:i:emma> <urn:s:isbn> "1" .'), source="web", dry_run=True)
    assert judged(report.warehouses[0]) == {"numbers": "breaking"} and rows(lake, "?s ?p ?o") == before
    assert lake.query("SELECT * FROM <urn:kglake:source:web> { ?s <urn:s:isbn> ?o }").rows


def test_a_path_starts_at_the_event_that_reaches_its_attribute(lake, dw):
    report = change(lake, ":kim s:by :anon", NO_ISBN)
    paths = {each.name: each.path for each in report.affected}
    assert paths["numbers"][0] == "s:isbn of web" and paths["credits"] == ("s:Book of web", "works", "w:by", "credits")
    assert judged(report) == {"numbers": "breaking", "credits": "harmless"}


def test_an_emptied_sum_waits_though_its_term_is_in_use_and_ends_when_a_value_is_back(lake, dw):
    said = edit(lake, remove=":emma s:pages 400 . :kim s:pages 90").warnings
    assert "This breaks the warehouse dw" in said[0] and "at stake: shelf." in said[0]
    assert (dw.ls()[0].state, dw.show("dw").behind) == ("broken", 1)
    assert faults(dw.check("dw").requirements)["shelf"] == "stale"
    report = dw.sync("dw")
    assert judged(report) == {"shelf": "breaking"} and report.reviews[0].empties == ("shelf",) and not report.runs
    assert not change(lake, ":jaws s:by :peter").reviews and states(lake) == {"works": "waiting"}
    change(lake, ":kim s:pages 91")
    assert dw.answer("dw", "shelf").rows == ((91,),) and dw.check("dw").ok and dw.ls()[0].state == "ok"


def test_an_emptied_requirement_is_unsatisfied_until_it_has_an_answer(lake, dw):
    change(lake, remove=":emma s:pages 400 . :kim s:pages 90")
    assert faults(dw.approve("dw", 1).requirements) == {"shelf": "emptied"} and dw.show("dw").unsatisfied == ("shelf",)
    change(lake, ":kim s:pages 91")
    assert dw.check("dw").ok


def test_a_term_is_not_lost_while_one_below_it_is_used_and_its_review_ends_when_it_is_used_again(lake, dw):
    assert not edit(lake, remove=":kim a s:Book").warnings and not dw.sync("dw").reviews
    (review,) = change(lake, remove=":jaws a s:Film").reviews
    assert review.summary == "delete concept s:Film in web: its last instance is gone"
    change(lake, ":up a s:Film")
    assert dw.reviews("dw") == () and rows(lake, "?x a w:Work") == ["emma", "up"]


def test_a_large_changeset_that_is_not_synced_gives_no_verdict_on_requirements(lake, dw):
    added = "".join(f"<urn:i:kim> <urn:s:by> <urn:i:{number}> .\n" for number in range(1001))
    (report,) = lake.changesets.apply(added=io.BytesIO(added.encode()), source="web", sync=False).warehouses
    assert report.is_untried and judged(report) == {"credits": None, "never": None}
    assert {report.severity, *(each.severity for each in report.events)} == {"untried"}
    assert judged(dw.impact("dw")) == {"credits": "harmless"}


def test_a_change_that_cannot_be_tried_waits_for_a_review(lake, dw, monkeypatch):
    def too_slow(*arguments):
        raise LimitError("It took too long.")

    monkeypatch.setattr("kglake.features.warehouse.previews.try_requirements", too_slow)
    report = change(lake, remove=":emma s:pages 400 . :kim s:pages 90")
    assert report.severity == "untried" and not report.runs and "may empty shelf" in report.reviews[0].summary
    assert dw.answer("dw", "shelf").rows == ((490,),) and dw.ls()[0].state == "waiting"
    assert faults(dw.approve("dw", 1).requirements) == {"shelf": "emptied"}


def test_a_preview_counts_in_the_changes_that_were_not_followed(lake, dw):
    def remove(name, pages, **options):
        line = f'<urn:i:{name}> <urn:s:pages> "{pages}"^^<http://www.w3.org/2001/XMLSchema#integer> .'
        return lake.changesets.apply(removed=io.BytesIO(line.encode()), source="web", **options).warehouses[0]

    assert judged(remove("emma", 400, sync=False)) == {"shelf": "harmless"}
    assert judged(remove("kim", 90, dry_run=True)) == judged(remove("kim", 90, sync=False)) == {"shelf": "breaking"}


def test_an_answer_of_several_zeros_is_empty(lake, dw):
    query = "SELECT ?who (COUNT(?x) AS ?n) { VALUES ?who { i:jane i:ann } OPTIONAL { ?x w:by ?who } } GROUP BY ?who"
    define(lake, f"{DESIGN}  counts: {query}\n")
    assert change(lake, remove=":emma s:by :jane").reviews[0].empties == ("counts",)


STEPS = {
    "merge: {w:x: '{a}', w:y: '{a} {b}'}": {"a": "xy", "b": "y"},
    "merge: {w:x: '{a}'}, merge: {w:x: '{b}'}": {"a": "", "b": "x"},
    "filter: a exists, merge: {w:x: '{b}'}": {"a": "Cx", "b": "x"},
    "merge: {id: '{a}', w:x: '{b}'}": {"a": "Cx", "b": "x"},
    "split: {of: a, into: [w:x, w:y]}, convert: {w:x: trim}": {"a": "xy", "b": ""},
    "aggregate: {by: a, w:x: 'sum {b}', w:y: count}": {"a": "Cxy", "b": "x"},
    "sort: {by: a, rank: w:x}": {"a": "x"},
    "sort: {by: a, limit: 1}": {"a": "C"},
    "union: other, merge: {w:x: '{a}'}": {"a": "x", "c": "y", "d": ""},
    "join: {with: other, on: a, equals: d}": {"a": "Cy", "b": "", "c": "y", "d": "Cy"},
    "join: {with: other, on: a, keep: all}, merge: {w:x: '{b}'}": {"a": "y", "b": "x", "c": "y", "d": ""},
    "merge: {d: '{a}'}, synchronize: {with: other, on: d}": {"a": "Cy", "b": "", "c": "y", "d": "Cy"},
}


def test_each_attribute_is_followed_through_the_operators(lake):
    for steps, expected in STEPS.items():
        define(
            lake,
            "policies: [ON modify TO process THEN ignore]\nsources: {web: }\nprocesses:\n"
            "  other: [context: web, extract: s:B, retrieve: {w:y: s:c, d: s:d}]\n"
            f"  p: [context: web, extract: s:A, retrieve: {{a: s:a, b: s:b}}, {steps}, load: w:C]",
        )
        for term, loaded in expected.items():
            traced = lake.warehouses.trace("dw", f"s:{term}")
            assert "".join(it[2:] for it in names(traced, "concept") + names(traced, "role")) == loaded, (steps, term)
        back = names(lake.warehouses.trace("dw", "w:C", backward=True), "source term")
        assert all((f"s:{term} of web" in back) == ("C" in loaded) for term, loaded in expected.items()), steps


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("removed", "rejected", "approved", "works", "isbns"),
    [
        (NO_BOOKS + NO_ISBN, "s:Book", "s:isbn", ["emma", "jaws", "kim"], []),
        (NO_FILMS + NO_ISBN, "s:isbn", "s:Film", ["emma", "kim"], ["1"]),
        (NO_FILMS + NO_BOOKS, "s:Film", "s:Book", ["jaws"], []),
    ],
)
def test_the_rejected_change_stays_out_and_the_approved_one_goes_in(
    lake, dw, order, removed, rejected, approved, works, isbns
):
    for review in change(lake, remove=removed).reviews[::order]:
        if rejected in review.summary.split()[2]:
            dw.reject("dw", review.id, "keep")
        else:
            dw.approve("dw", review.id)
    assert rows(lake, "?x a w:Work") == works == rows(lake, "?x w:by []") and rows(lake, "[] w:isbn ?n") == isbns
    assert approved not in dw.design("dw") and states(lake) == {"works": "paused"}
    assert faults(dw.check("dw").requirements)["works"] == "paused"


@pytest.mark.parametrize("last", ["approve", "reject"])
def test_what_the_first_of_three_reviews_empties_is_marked_once_the_last_is_decided(lake, dw, last):
    pets = "  pets: [context: web, extract: s:Pet, retrieve: {w:isbn: s:chip}, load: w:Pet]\nrequirements:"
    define(lake, DESIGN.replace("requirements:", pets))
    reviews = change(
        lake, remove=f"{NO_ISBN} :emma s:pages 400 . :kim s:pages 90 . :rex s:pages 1 . {NO_FILMS}"
    ).reviews
    ids = {each.summary.split()[2]: each.id for each in reviews}
    assert dw.approve("dw", ids["s:isbn"], dry_run=True).severity == "breaking"
    dw.approve("dw", ids["s:isbn"])
    dw.approve("dw", ids["s:Film"])
    getattr(dw, last)("dw", ids["s:pages"], "so be it")
    assert rows(lake, "?x a w:Work") == ["emma", "kim"] and faults(dw.check("dw").requirements)["numbers"] == "emptied"
    assert bool(rows(lake, "?x w:pages ?n")) == (last == "reject")


def test_a_warehouse_whose_graph_was_cleared_satisfies_nothing_until_it_is_run(lake, dw):
    lake.update("CLEAR GRAPH <urn:kglake:warehouse:dw>")
    assert dw.ls()[0].state == "broken" and not any(each.satisfied for each in dw.check("dw").requirements)
    dw.run("dw")
    assert dw.check("dw").ok


@pytest.mark.parametrize("is_synced", [True, False])
def test_a_rewrite_that_still_reads_a_deleted_term_lets_nothing_past_its_review(lake, dw, is_synced):
    (change if is_synced else edit)(lake, remove=NO_ISBN)
    define(lake, DESIGN.replace("load: w:Work", "load: [w:Work, w:Thing]"))
    assert rows(lake, "[] w:isbn ?n") == ["1"] and [each.empties for each in dw.reviews("dw")] == [("numbers",)]
    define(lake, DESIGN.replace("s:isbn", "s:pages"))
    assert rows(lake, "[] w:isbn ?n") == ["400", "90"] and dw.check("dw").ok


def test_a_run_that_would_undo_a_rejection_needs_force(lake, dw, home):
    dw.reject("dw", change(lake, remove=NO_FILMS).reviews[0].id, "keep")
    assert "review 1 was rejected" in run(home, "warehouse", "run", "dw", status=1, input="").stderr
    assert "takes that change in" in dw.run("dw", dry_run=True).warnings[0] and "jaws" in rows(lake, "?x a w:Work")
    run(home, "warehouse", "run", "dw", "--force")
    dw.reject("dw", change(lake, remove=NO_ISBN).reviews[0].id, "keep")
    with pytest.raises(ConflictError) as refusal:
        dw.run("dw")
    assert "review 1" not in str(refusal.value) and "jaws" not in rows(lake, "?x a w:Work")


@pytest.mark.parametrize("edited", [("load: w:Work", "load: [w:Work, w:Thing]"), ("  works:\n", "  renamed:\n")])
def test_a_design_that_would_undo_a_rejection_needs_force(lake, dw, edited):
    dw.reject("dw", change(lake, remove=NO_FILMS).reviews[0].id, "keep")
    with pytest.raises(ConflictError, match=r"review 1 was rejected.*--force"):
        define(lake, DESIGN.replace(*edited))
    assert "review 1 was rejected" in define(lake, DESIGN.replace(*edited), dry_run=True).warnings[0]
    define(lake, f"{DESIGN}  more: {{concepts: [w:Work]}}\n")
    assert "jaws" in rows(lake, "?x a w:Work")
    define(lake, DESIGN.replace(*edited), force=True)
    assert "jaws" not in rows(lake, "?x a w:Work") and states(lake) == {}


def test_a_paused_process_stays_paused_if_it_is_edited_as_rdf_or_its_deletion_waits(lake, dw):
    dw.reject("dw", change(lake, remove=NO_FILMS).reviews[0].id, "keep")
    lake.update(
        "DELETE { ?s ?p <urn:s:pages> } INSERT { ?s ?p <urn:s:leaves> } "
        "WHERE { ?s ?p <urn:s:pages> FILTER(?p != kgl:denotes) }"
    )
    assert "stays paused" in dw.sync("dw").warnings[0] and "jaws" in rows(lake, "?x a w:Work")
    (review,) = define(lake, re.sub(r"(?s)processes:.*(?=requirements:)", "", DESIGN)).reviews
    dw.reject("dw", review.id, "keep")
    assert states(lake) == {"works": "paused"}


SHOPS = """
sources: {t: {table: lake/shops.csv}}
processes:
  shops: [context: t, extract: {key: id, as: 'i:'}, retrieve: {w:town: town, w:boss: boss, w:size: size}, load: w:Shop]
requirements:
  towns: SELECT * { ?x w:town ?town }
  bosses: SELECT * { ?x w:boss ?boss }
  sizes: SELECT * { ?x a w:Shop ; w:size ?size }
"""


def test_dropped_columns_break_only_their_requirements_and_are_decided_apart(lake, folder):
    def scan(content):
        folder.write("shops.csv", content)
        return lake.ingest(folder.path, name="lake")

    scan("id,town,boss,size\n1,Ghent,Els,30\n2,Lund,Per,40\n")
    define(lake, SHOPS)
    dw = lake.warehouses
    assert "at stake: bosses, towns." in scan("id,size\n1,30\n2,40\n").warnings[-1] and dw.ls()[0].state == "broken"
    assert judged(dw.impact("dw")) == {"towns": "breaking", "bosses": "breaking"}
    reviews = {each.requirements: each.id for each in dw.sync("dw").reviews}
    dw.reject("dw", reviews["towns",], "keep")
    dw.approve("dw", reviews["bosses",])
    assert rows(lake, "?x w:town ?y") == ["1 Ghent", "2 Lund"] and rows(lake, "?x w:boss ?y") == []
    assert dw.run("dw", force=True).runs[0].error and faults(dw.check("dw").requirements)["sizes"] == "failed"


def test_an_upload_and_a_deletion_say_that_they_break_a_warehouse(lake):
    def upload(content, **options):
        return lake.files.upload(("shops.csv", content), directory="lake", **options)

    lake.directories.add("lake")
    upload(b"id,town,boss,size\n1,Ghent,Els,30\n")
    define(lake, SHOPS)
    assert "at stake: towns." in upload(b"id,boss,size\n1,Els,30\n", mode="overwrite")[0].warnings[-1]
    assert "This breaks the warehouse dw" in lake.files.delete("lake/shops.csv").warnings[-1]


def test_a_drawing_has_every_link(lake, dw, home):
    drawn = run(home, "warehouse", "trace", "dw", "web", "--format", "mermaid").stdout
    label = dict(re.findall(r'(n\d+)\W+"(.*?)"', drawn))
    arrows = [(label[a], label[b]) for a, b in re.findall(r"(n\d+) --> (n\d+)", drawn)]
    assert len([a for a, b in arrows if a.endswith("of web") and b == "works"]) == 5 and len(set(arrows)) == len(arrows)


def test_an_account_s_upload_names_only_the_warehouses_that_it_may_see(team):
    admin, header = team.admin, b"id,town,boss,size\n1,Ghent,Els,30\n"
    for directory in ("lake", "vault"):
        admin.directories.add(directory)
        admin.access.grant(directory, "everyone", "none")
        admin.files.upload(("shops.csv", header), directory=directory)
    admin.access.grant("lake", "ann", "rw")
    admin.access.grant("lake", "bob", "w")
    define(admin, SHOPS)
    hidden = SHOPS.replace("sources: {", "sources: {v: {table: vault/shops.csv}, ")
    admin.warehouses.define(io.BytesIO(f'warehouse: secret\nprefixes: {{w: "urn:w:", i: "urn:i:"}}\n{hidden}'.encode()))
    (file,) = team.ann.files.upload(("shops.csv", b"id,boss,size\n1,Els,30\n"), directory="lake", mode="overwrite")
    assert [each.split(":")[0] for each in file.warnings] == ["This breaks the warehouse dw"]
    assert [(each.name, each.state) for each in team.ann.warehouses.ls()] == [("dw", "broken")]
    assert team.bob.files.upload(("more.csv", header), directory="lake")[0].warnings == ()


def test_both_protocols_say_that_they_break_a_warehouse(team):
    edit(team.admin, SOURCE)
    define(team.admin, DESIGN)
    update = f"{PREFIXES} DELETE DATA {{ GRAPH <urn:kglake:source:web> {{ {NO_ISBN} }} }}"
    assert "at stake: numbers." in team.http("admin", "POST", "/sparql", data={"update": update}).json()["warnings"][0]
    dropped = team.http("admin", "DELETE", "/store", params={"graph": "urn:kglake:source:web"})
    assert dropped.status_code == 204 and "This breaks the warehouse dw" in unquote(str(dropped.headers.raw))
