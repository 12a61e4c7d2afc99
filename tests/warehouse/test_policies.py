"""Each row of the paper's Table 1, the events on requirements and processes, and the queue of reviews."""

import pytest

from kglake import ConflictError, InvalidInputError, Lake
from tests.warehouse.designs import change, define, edit, names, rows, states

SOURCE = """
s:Work a owl:Class . s:Book a owl:Class ; rdfs:subClassOf s:Work . s:Person a owl:Class . s:Pet a owl:Class .
s:author a owl:ObjectProperty ; rdfs:range s:Person .
:emma a s:Book ; s:author :jane ; rdfs:label "Emma" . :jane a s:Person . :rex a s:Pet .
"""
WORKS = "  works: [context: web, extract: s:Work, retrieve: {w:by: s:author}, load: w:Publication]\n"
DESIGN = f"""
ontology: w:Publication rdfs:subClassOf w:Thing . w:by a owl:ObjectProperty .
sources: {{web: external}}
tables: {{facts: w:Publication}}
requirements:
  things: SELECT * {{ ?thing a w:Thing }}
  credits: SELECT * {{ ?work w:by ?who }}
  people: SELECT * {{ ?who a w:Person }}
processes:
  people: [context: web, extract: s:Person, load: w:Person]
{WORKS}"""


@pytest.fixture
def dw(lake):
    edit(lake, SOURCE)
    define(lake, DESIGN)
    return lake.warehouses


def events(report):
    return [(each.action, each.construct, each.subject, each.severity) for each in report.events]


def parameters(lake, requirement):
    query = "SELECT ?term { ?r rdfs:label ?name ; kgl:parameter/kgl:denotes ?term }"
    return [row[0] for row in lake.query(query, parameters={"name": requirement}).rows]


def test_a_concept_added_in_the_hierarchy_joins_the_requirements_and_is_loaded(lake, dw):
    report = change(lake, "s:Journal a owl:Class ; rdfs:subClassOf s:Book . :nature a s:Journal")
    assert events(report)[0] == ("add", "concept", "s:Journal", "additive")
    assert [run.process for run in report.runs] == ["works"] and rows(lake, "?x a w:Thing") == ["emma", "nature"]
    things = next(each for each in report.affected if each.name == "things")
    assert things.path == ("s:Journal of web", "s:Work", "works", "w:Publication", "w:Thing", "things")
    assert (names(report.affected, "table"), names(report.affected, "instance")) == (["facts"], ["i:nature"])
    assert parameters(lake, "things") == ["urn:s:Journal"] and parameters(lake, "people") == []
    checked = {each.requirement: (each.satisfied, each.rows, each.gained_examples) for each in report.requirements}
    assert checked == {"things": (True, 2, (("i:nature",),)), "credits": (True, 1, ())}
    assert dw.sync("dw").commits == ()


def test_an_added_role_joins_the_requirements_and_is_loaded(lake, dw):
    report = change(lake, "s:editor rdfs:subPropertyOf s:author . :emma s:editor :ed")
    assert events(report)[0] == ("add", "role", "s:editor", "additive")
    assert rows(lake, ":emma w:by ?who") == ["ed", "jane"] and parameters(lake, "credits") == ["urn:s:editor"]


def test_a_new_concept_calls_for_a_redesign_and_a_near_name_is_suggested(lake, dw):
    report = change(lake, "s:OnlinePublication a owl:Class . s:Comet a owl:Class . :blog a s:OnlinePublication")
    assert (report.events, report.affected, report.runs) == ((), (), ())
    assert report.suggestions == (
        "s:OnlinePublication of web may belong in w:Publication.",
        "New concepts lie outside the design, 2 in all: s:Comet, s:OnlinePublication.",
    )


@pytest.mark.parametrize(
    ("add", "remove", "action", "credits"),
    [
        (":dune a s:Book ; s:author :frank", "", "add", ["frank dune", "jane emma"]),
        (":emma s:author :anon", ":emma s:author :jane", "modify", ["anon emma"]),
        ("", ":emma a s:Book ; s:author :jane", "delete", []),
    ],
)
def test_an_event_on_an_instance_runs_only_its_processes(lake, dw, add, remove, action, credits):
    change(lake, ":kim a s:Book ; s:author :rudyard")
    report, credits = change(lake, add, remove), [*credits, "rudyard kim"]
    assert [each[:3] for each in events(report)] == [(action, "instance", "s:Work")]
    assert [run.process for run in report.runs] == ["works"] and rows(lake, "?work w:by ?who") == credits
    assert "people" not in names(report.affected, "requirement") and not report.reviews


def test_annotations_and_what_nothing_reads_are_stored_and_go_no_further(lake, dw):
    report = change(lake, ':emma rdfs:comment "A novel" ; s:colour "red" . :rex s:author :jane . s:Work rdfs:label "W"')
    assert (report.events, report.runs, report.commits) == ((), (), ())


def test_a_renamed_concept_or_role_is_updated_in_the_traces(lake, dw):
    report = change(
        lake,
        "s:Human a owl:Class . :jane a s:Human . "
        "s:writer a owl:ObjectProperty ; rdfs:range s:Human . :emma s:writer :jane",
        "s:Person a owl:Class . :jane a s:Person . "
        "s:author a owl:ObjectProperty ; rdfs:range s:Person . :emma s:author :jane",
    )
    assert [each.detail for each in report.events[:2]] == ["likely renamed to s:Human", "likely renamed to s:writer"]
    assert names(dw.trace("dw", "credits", backward=True), "source term") == ["s:Work of web", "s:writer of web"]
    assert rows(lake, "?work w:by ?who . ?who a w:Person") == ["jane emma"] and not report.reviews


def test_a_concept_that_moves_out_of_the_hierarchy_is_breaking_and_its_instances_go(lake, dw):
    report = change(lake, "s:Book rdfs:subClassOf s:Pet", "s:Book rdfs:subClassOf s:Work")
    assert events(report) == [("modify", "concept", "s:Book", "breaking")] and rows(lake, "?x a w:Thing") == ["emma"]
    assert report.events[0].detail == "no longer under s:Work; now under s:Pet; it would empty credits, things"
    dw.approve("dw", 1)
    assert rows(lake, "?x a w:Thing") == []
    assert names(report.affected, "instance") == ["i:emma"]


def test_a_role_whose_type_changes_waits_for_validation(lake, dw):
    old, new = (
        "s:author rdfs:range s:Person . :emma s:author :jane",
        's:author rdfs:range xsd:string . :emma s:author "J"',
    )
    report = change(lake, new, old)
    assert events(report)[0] == ("retype", "role", "s:author", "breaking") and not report.runs
    assert states(lake) == {"works": "waiting"} and rows(lake, "?work w:by ?who") == ["jane emma"]
    dw.approve("dw", report.reviews[0].id)
    assert states(lake) == {} and rows(lake, "?work w:by ?who") == ["J emma"]


def test_a_deleted_concept_waits_durably_and_approval_removes_its_process(lake, dw, home):
    review = change(lake, remove="s:Person a owl:Class . :jane a s:Person").reviews[0]
    assert (review.holds, review.requirements) == (("people",), ("people",)) and rows(lake, "?x a w:Person") == ["jane"]
    lake.close()
    with Lake.open(home, actor="bo") as again:
        assert again.warehouses.reviews("dw") == (review,)
        assert again.warehouses.approve("dw", review.id, dry_run=True).commits == ()
        report = again.warehouses.approve("dw", review.id, "the source dropped it")
        assert [(it.requirement, it.satisfied, it.missing, it.lost) for it in report.requirements] == [
            ("people", False, ("w:Person",), 1)
        ]
        (decided,) = again.warehouses.reviews("dw", decided=True)
        assert (decided.state, decided.decided_by, decided.reason) == ("approved", "bo", "the source dropped it")
        check = again.warehouses.check("dw")
        assert not check.ok and check.unsourced == ("people",) and again.warehouses.reviews("dw") == ()
        with pytest.raises(ConflictError, match="is approved"):
            again.warehouses.reject("dw", review.id, "no")
        again.revert(report.commits[0])
        assert rows(again, "?x a w:Person") == ["jane"] and again.warehouses.reviews("dw") == (review,)


def test_a_deleted_role_leaves_its_steps_and_the_requirements_once_approved(lake, dw):
    change(lake, "s:editor a owl:ObjectProperty ; rdfs:subPropertyOf s:author")
    gone = """s:editor a owl:ObjectProperty ; rdfs:subPropertyOf s:author .
        s:author a owl:ObjectProperty ; rdfs:range s:Person"""
    first, second = change(lake, remove=gone).reviews
    assert not dw.approve("dw", first.id).runs
    credits = dw.approve("dw", second.id).requirements[0]
    assert (credits.satisfied, credits.unfed, parameters(lake, "credits")) == (False, ("w:by",), [])
    assert rows(lake, "?x a w:Thing") == ["emma"] and "retrieve" not in dw.design("dw")


def test_a_rejection_keeps_the_data_and_pauses_the_process_until_it_is_run(lake, dw):
    review = change(lake, remove="s:Person a owl:Class . :jane a s:Person").reviews[0]
    with pytest.raises(ConflictError, match="waits for a review"):
        dw.run("dw", "people")
    assert "people is paused" in dw.reject("dw", review.id, "vandalism").warnings[0]
    tried = dw.run("dw", "people", dry_run=True)
    assert (names(tried.affected, "process"), tried.commits) == (["people"], ())
    change(lake, ":joe a s:Person")
    assert states(lake) == {"people": "paused"} and rows(lake, "?x a w:Person") == ["jane"]
    for processes in ([], ["people"]):
        with pytest.raises(ConflictError, match=r"review 1 was rejected.*--force"):
            dw.run("dw", *processes)
    dw.run("dw", "people", force=True)
    assert states(lake) == {} and rows(lake, "?x a w:Person") == ["joe"]


def test_a_review_ends_when_its_concept_is_back_or_its_process_is_rewritten(lake, dw):
    gone = edit(lake, remove="s:Person a owl:Class . :jane a s:Person")
    dw.sync("dw")
    lake.revert(gone.commit)
    dw.sync("dw")
    change(lake, remove="s:Person a owl:Class")
    define(lake, DESIGN.replace("s:Person", "s:Pet"))
    assert [each.state for each in dw.reviews("dw", decided=True)] == ["superseded"] * 2
    assert states(lake) == {} and rows(lake, "?x a w:Person") == ["rex"]


def test_policies_can_be_overridden(lake, dw):
    rules = [
        "on delete to instance then validate, run",
        "ON add TO instance THEN ignore",
        "ON delete TO role THEN remove, run",
    ]
    define(lake, f"{DESIGN}policies: {rules}")
    assert not change(lake, ":joe a s:Person").runs and states(lake) == {"people": "stale"}
    assert change(lake, remove="s:author a owl:ObjectProperty ; rdfs:range s:Person").runs[0].removed == 1
    change(lake, ":kim a s:Book")
    assert change(lake, remove=":emma a s:Book").reviews[0].policy == "ON delete TO instance THEN validate, run"
    with pytest.raises(InvalidInputError, match=r"line \d+: after add to instance, the actions can be"):
        define(lake, f"{DESIGN}policies: [ON add TO instance THEN remove]")


def test_events_on_requirements_update_the_traces_and_leave_the_concepts(lake, dw):
    edited = DESIGN.replace("  people: SELECT", "  humans: SELECT").replace("?thing a w:Thing", "?who a w:Person")
    report = define(lake, edited)
    assert [each[:3] for each in events(report)] == [
        ("add", "requirement", "humans"), ("delete", "requirement", "people"), ("modify", "requirement", "things"),
    ]  # fmt: skip
    assert not report.runs and names(dw.trace("dw", "s:Person"), "requirement") == ["humans", "things"]
    inferred = "SELECT ?name { [] kgl:denotes <urn:s:Person> ; kgl:tracesTo [ a kgl:Requirement ; rdfs:label ?name ] }"
    assert sorted(lake.query(inferred).rows) == [("humans",), ("things",)]


def test_events_on_processes_run_them_and_deleting_the_last_for_a_concept_waits(lake, dw):
    twin = WORKS.replace("works", "books").replace("s:Work", "s:Book")
    assert [run.process for run in define(lake, DESIGN + twin).runs] == ["books"]
    assert define(lake, DESIGN + twin.replace("s:Book", "s:Pet")).runs[0].added == 1
    assert not define(lake, DESIGN).reviews and rows(lake, "?x a w:Thing") == ["emma"]
    (review,) = define(lake, DESIGN.replace(WORKS, "")).reviews
    assert "nothing else feeds w:Publication, w:by" in review.summary and rows(lake, "?x a w:Thing") == ["emma"]
    dw.approve("dw", review.id)
    assert rows(lake, "?x a w:Thing") == [] and [each.name for each in dw.show("dw").processes] == ["people"]


def test_a_change_to_the_ontology_is_traced_and_consistency_is_checked(lake, dw):
    report = define(
        lake, DESIGN.replace("w:by a", "w:Person rdfs:subClassOf w:Thing ; owl:disjointWith w:Publication . w:by a")
    )
    assert events(report) == [("add", "concept", "w:Person", "additive")] and dw.check("dw").ok
    assert {each.requirement: each.gained for each in report.requirements}["things"] == 1
    assert "cax-dw" in change(lake, ":emma a s:Person").inconsistencies[0]
    assert "cax-dw" in dw.check("dw").inconsistencies[0]


def test_a_dry_run_changes_nothing_and_hand_made_traces_are_followed(lake, dw):
    link = "[] kgl:traceSource <urn:kglake:warehouse:dw/requirement/people> ; kgl:traceTarget <urn:x:board>"
    lake.update(f"INSERT DATA {{ {link} . <urn:x:board> rdfs:label 'Dashboard' }}")
    last = edit(lake, remove="s:Person a owl:Class").commit
    for report in (dw.sync("dw", dry_run=True), dw.impact("dw")):
        assert report.severity == "breaking" and report.reviews[0].id == 1 and not report.commits
        assert next(each.path for each in report.affected if each.kind == "other")[-2:] == ("people", "Dashboard")
    assert lake.history(limit=1)[0].id == last and dw.reviews("dw") == () and dw.check("dw").behind == 1
