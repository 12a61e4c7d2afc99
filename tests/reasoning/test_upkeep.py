"""Inference as part of each commit."""

import io
import random

import pytest

from kglake import InvalidInputError, Lake, LimitError, NotFoundError
from kglake.reasoning import built_in
from tests.harness import column, delete, dumped, holds, insert, run, seeded, triples

TRANSITIVE = ":p a owl:TransitiveProperty ."


def chain(length):
    return " ".join(f":n{at} :p :n{at + 1} ." for at in range(length))


@pytest.mark.parametrize("lost", [":a a :A", ":a a :B"])
@pytest.mark.parametrize("first", ["asserted", "inferred"])
def test_a_triple_that_is_asserted_and_inferred_survives_losing_either_reason(lake, first, lost):
    for statement in [":a a :B", ":A rdfs:subClassOf :B . :a a :A"][:: 1 if first == "asserted" else -1]:
        assert insert(lake, statement).commit
    assert column(lake, "SELECT (COUNT(*) AS ?n) { <urn:x:a> a <urn:x:B> }") == [1]
    assert delete(lake, lost).commit
    assert holds(lake, ":a a :B")
    delete(lake, ":a a :A, :B")
    assert not holds(lake, ":a ?p ?o")


def test_removing_an_inferred_triple_says_why_it_remains(lake):
    insert(lake, ":A rdfs:subClassOf :B . :a a :A")
    outcome = delete(lake, ":a a :B")
    assert outcome.commit is None
    assert (
        "remains, because it is inferred from: <urn:x:a> a <urn:x:A>; <urn:x:A> rdfs:subClassOf" in outcome.warnings[0]
    )


def test_a_cycle_does_not_keep_itself_alive(lake):
    insert(lake, ":A rdfs:subClassOf :B . :B rdfs:subClassOf :A . :a a :A ." + TRANSITIVE + chain(3) + ":n3 :p :n0")
    assert holds(lake, ":n1 :p :n1 . :a a :B . :A owl:equivalentClass :B")
    delete(lake, ":a a :A . :n3 :p :n0")
    assert not holds(lake, "{ :a a ?c } UNION { ?n :p ?n }")
    assert holds(lake, ":n0 :p :n3")


def test_trivia_are_not_stored(lake):
    insert(lake, ":A a owl:Class ; rdfs:subClassOf owl:Thing . :a a :A ; owl:sameAs :b . :p a owl:ObjectProperty")
    assert len(triples(lake)) == 7
    assert holds(lake, ":b a :A ; owl:sameAs :a")
    with pytest.raises(NotFoundError, match="trivia"):
        lake.explain("urn:x:a", "owl:sameAs", "urn:x:a")


def test_an_axiom_stops_holding_when_its_list_is_broken_and_holds_again_when_mended(lake):
    insert(
        lake, ":r owl:propertyChainAxiom :l1 . :l1 rdf:first :p ; rdf:rest :l2 . :l2 rdf:first :q . :a :p :b . :b :q :c"
    )
    for change, expected in ((insert, True), (delete, False), (insert, True)):
        change(lake, ":l2 rdf:rest rdf:nil")
        assert holds(lake, ":a :r :c") is expected


def test_anonymous_inverses_work_across_commits(lake, home):
    insert(lake, ":sibling owl:propertyChainAxiom (:parent [ owl:inverseOf :parent ]) . :a :parent :m")
    run(home, "update", "INSERT DATA { <urn:x:b> <urn:x:parent> <urn:x:m> }")
    assert holds(lake, ":a :sibling :b . :b :sibling :a")
    assert [step.rule for step in lake.explain("urn:x:b", "urn:x:sibling", "urn:x:a").steps if step.rule] == [
        "prp-spo2",
        "prp-inv2",
    ]
    delete(lake, ":a :parent :m")
    assert column(lake, "SELECT ?o { ?s <urn:x:sibling> ?o }") == ["urn:x:b"]
    assert lake.check(full=True).ok


def test_values_count_as_members_of_their_datatypes(lake):
    insert(
        lake,
        "[] owl:onProperty :age ; owl:someValuesFrom xsd:nonNegativeInteger ; rdfs:subClassOf :Aged . "
        ":a :age 5 . :b :age -1",
    )
    assert column(lake, "SELECT ?s { ?s a <urn:x:Aged> }") == ["urn:x:a"]
    assert lake.check(full=True).ok


def test_traces_are_transitive_and_follow_trace_links(lake):
    insert(
        lake, ":t1 kgl:traceSource :source ; kgl:traceTarget :etl . :t2 kgl:traceSource :etl ; kgl:traceTarget :concept"
    )
    insert(lake, ":concept kgl:tracesTo :requirement")
    reached = "SELECT ?o { <urn:x:source> kgl:tracesTo ?o }"
    assert column(lake, reached) == ["urn:x:concept", "urn:x:etl", "urn:x:requirement"]
    assert holds(lake, ":t1 a kgl:TraceLink ; kgl:traceTarget :concept")
    delete(lake, ":t2 kgl:traceSource :etl")
    assert column(lake, reached) == ["urn:x:etl"]
    assert not holds(lake, ":t1 kgl:traceTarget :concept")


def test_broader_tags_are_effective_and_tables_are_dcat_datasets(scanned):
    field = "lake/sales/2024.csv#email"
    scanned.tags.nest("pii", "sensitive")
    scanned.tags.add(field, "email")
    scanned.tags.nest("email", "pii")
    assert scanned.show(field).effective_tags == ("email", "pii", "sensitive")
    scanned.tags.unnest("email", "pii")
    assert scanned.show(field).effective_tags == ("email",)
    assert column(scanned, "SELECT (COUNT(*) AS ?n) { ?t a dcat:Dataset, dcat:Distribution }") == [3]


def test_equality_never_merges_catalog_resources(scanned):
    same = "INSERT { ?t owl:sameAs <urn:x:it> ; <urn:x:id> 1 } WHERE { ?t a kgl:Table }"
    assert "never merges catalog resources" in scanned.update(same).warnings[0]
    insert(scanned, ":id a owl:InverseFunctionalProperty")
    assert column(scanned, "SELECT (COUNT(*) AS ?n) { ?t a kgl:Table ; kgl:path ?path }") == [3]
    assert scanned.check(full=True).ok


def test_reasoning_stays_inside_a_graph_and_a_named_one_must_opt_in(lake):
    insert(
        lake, ":A rdfs:subClassOf :Z . :d a :B . GRAPH :g { :A rdfs:subClassOf :B . :B rdfs:subClassOf :C . :a a :A }"
    )
    before = triples(lake, "urn:x:g")
    assert (len(before), holds(lake, ":d a :C")) == (3, False)
    assert lake.reasoning.enable("urn:x:g").inferred_added == 3
    insert(lake, "GRAPH :g { :b a :B }")
    assert holds(lake, "GRAPH :g { :b a :C FILTER NOT EXISTS { ?x a :Z } }") and not holds(lake, ":a ?p ?o")
    assert lake.explain("urn:x:b", "a", "urn:x:C", graph="urn:x:g").steps[0].rule == "cax-sco"
    assert (lake.reasoning.ls(), lake.check(full=True).ok) == (("urn:x:g",), True)
    with Lake.temporary() as other:
        other.load(io.BytesIO("\n".join(dumped(lake)).encode()), format="nquads")
        assert triples(other, "urn:x:g") == triples(lake, "urn:x:g")
    delete(lake, "GRAPH :g { :b a :B }")
    lake.reasoning.disable("urn:x:g")
    assert triples(lake, "urn:x:g") == before
    with pytest.raises(InvalidInputError):
        lake.reasoning.enable("urn:kglake:history")


@pytest.mark.parametrize(
    ("settings", "statements"),
    [
        ({"inference_triples": 1000}, TRANSITIVE + chain(200)),
        ({"inference_triples": 1000}, " ".join(f":n{at} owl:sameAs :n0 ." for at in range(1, 200))),
        ({"inference_seconds": 0.05}, TRANSITIVE + chain(5000)),
    ],
    ids=["chain", "equality", "time"],
)
def test_a_closure_that_would_explode_stops_and_changes_nothing(home, settings, statements):
    with Lake.open(home, settings=settings) as lake:
        with pytest.raises(LimitError, match=next(iter(settings))):
            insert(lake, statements)
        assert (lake.history(), triples(lake)) == ((), set())
    with Lake.open(home) as lake:
        insert(lake, chain(2))
        assert len(triples(lake)) == 2


def test_a_refused_or_dry_commit_leaves_no_rule_behind(lake):
    insert(lake, ":a a :A")
    assert lake.update("INSERT DATA { <urn:x:A> rdfs:subClassOf <urn:x:B> }", dry_run=True).inferred_added == 1
    insert(lake, ":b a :A")
    assert not holds(lake, "?x a :B")


@seeded(1)
def test_wide_and_narrow_removals_in_a_large_graph_agree_with_recomputation(lake, seed):
    dice = random.Random(seed)
    edges = [f":n{dice.randrange(60)} :p :n{dice.randrange(60)} ." for _ in range(70)]
    members = [f":m{at} :q :n{at % 3} ." for at in range(800)]
    axioms = [TRANSITIVE, ":q rdfs:domain :A ; rdfs:range :B .", ":A rdfs:subClassOf :C .", ":q owl:inverseOf :back ."]
    insert(lake, " ".join(edges + members + axioms))
    for group in (edges, members, axioms, edges, members):
        taken = " ".join(dice.sample(group, dice.choice([1, len(group) // 2, len(group)])))
        for change in (delete, insert):
            change(lake, taken)
            assert lake.check().problems == ()


def test_an_inconsistency_is_reported_with_its_causes_until_it_is_mended(lake, home):
    insert(lake, ":Cat owl:disjointWith :Dog . :barksAt rdfs:domain :Dog . :tom a :Cat")
    (warning,) = insert(lake, ":tom :barksAt :moon").warnings
    assert "disjoint classes share a member (cax-dw)" in warning
    assert set(warning.replace("urn:x:", "").split("comes from: ")[1].split("; ")) == {
        "<tom> a <Cat>",
        "<tom> <barksAt> <moon>",
        "<barksAt> rdfs:domain <Dog>",
        "<Cat> owl:disjointWith <Dog>",
    }
    assert insert(lake, ":tom :barksAt :sun").warnings == ()
    assert "cax-dw" in run(home, "check", status=1).stdout
    delete(lake, ":tom a :Cat")
    assert lake.check().ok


@pytest.mark.parametrize(
    ("statements", "rule"),
    [
        (":a :p '2024-02-30'^^xsd:date", "ill-typed"),
        (":p rdfs:range xsd:positiveInteger . :a :p 0", "dt-not-type"),
        (":p a owl:FunctionalProperty . :a :p 1, 2", "dt-diff"),
        (":p a owl:FunctionalProperty . :a :p 1, 1.0", None),
        (":p rdfs:range xsd:decimal . :a :p 1, '2'^^:unknown", None),
        ("[] a owl:AllDifferent ; owl:members (:a :b :c) . :b owl:sameAs :c", "eq-diff2"),
    ],
)
def test_literals_and_lists_are_checked(lake, statements, rule):
    warnings = insert(lake, statements).warnings
    assert [rule in warning for warning in warnings] == ([True] if rule else [])


@pytest.mark.parametrize(
    ("axiom", "words"),
    [
        (":A rdfs:subClassOf [ owl:onProperty :p ; owl:someValuesFrom :B ]", "owl:someValuesFrom as a superclass"),
        (":p rdfs:range [ owl:unionOf (:A :B) ]", "owl:unionOf as a superclass"),
        ("[ owl:intersectionOf (:B [ owl:complementOf :C ]) ] rdfs:subClassOf :A", "owl:complementOf as a subclass"),
        (":A rdfs:subClassOf [ owl:onProperty :p ; owl:maxCardinality 2 ]", "owl:maxCardinality"),
        (":p a owl:ReflexiveProperty", "ReflexiveProperty"),
        (
            "[ owl:onProperty :p ; owl:someValuesFrom :B ] rdfs:subClassOf "
            "[ owl:onProperty :p ; owl:allValuesFrom :B ]",
            None,
        ),
    ],
)
def test_an_axiom_outside_the_profile_gets_a_warning(lake, axiom, words):
    warnings = insert(lake, axiom).warnings
    assert ["Outside OWL 2 RL" in warning and words in warning for warning in warnings] == ([True] if words else [])


def test_a_proof_names_rules_commits_and_actors(lake, home):
    axiom = insert(lake, ":p rdfs:subPropertyOf :q . :q rdfs:domain :A").commit
    run(home, "update", "INSERT DATA { <urn:x:a> <urn:x:p> 'v' }", "--actor", "bo")
    fact = lake.history()[0].id
    insert(lake, ":a :other 1")
    goal, *steps = lake.explain("<urn:x:a>", "a", "urn:x:A").steps
    assert (goal.rule, goal.commit) == ("prp-dom", None)
    leaves = {(step.predicate, step.commit, step.actor) for step in steps if not step.rule}
    assert ("<urn:x:p>", fact, "bo") in leaves and {leaf[1:] for leaf in leaves} == {(fact, "bo"), (axiom, "ada")}
    printed = run(home, "explain", "urn:x:a", "urn:x:q", "v").stdout
    assert "inferred by prp-spo1" in printed and f"asserted by bo in commit {fact}" in printed
    both = insert(lake, ":a a :A").commit
    assert [(step.commit, step.rule) for step in lake.explain("urn:x:a", "a", "urn:x:A").steps[:1]] == [
        (both, "prp-dom")
    ]
    assert lake.explain("urn:x:a", "a", "urn:x:A", at=fact).steps[0].commit is None
    with pytest.raises(NotFoundError, match="neither asserted nor inferred"):
        lake.explain("urn:x:a", "a", "urn:x:A", at=axiom)


def test_a_long_chain_has_a_proof(lake):
    insert(lake, TRANSITIVE + chain(150))
    steps = lake.explain("urn:x:n0", "urn:x:p", "urn:x:n150").steps
    assert sum(step.predicate == "<urn:x:p>" and bool(step.commit) for step in steps) == 150


def test_check_finds_wrong_inferences_and_repairs_them(home, monkeypatch):
    with monkeypatch.context() as faulty, Lake.open(home) as lake:
        insert(lake, ":A rdfs:subClassOf :B . :a a :A")
        faulty.setattr("kglake.reasoning.reasoner.Reasoner.infer", lambda *_, **__: None)
        lake.update("DELETE DATA { <urn:x:a> a <urn:x:A> } ; INSERT DATA { <urn:x:b> a <urn:x:A> }")
    problems = run(home, "check", "--full", status=1).stdout
    assert "lacks 1 triples that follow, such as <urn:x:b>" in problems
    assert "has 1 inferred triples that do not follow, such as <urn:x:a>" in problems
    assert "No problems" in run(home, "check", "--repair").stdout


def test_a_home_from_a_release_with_other_rules_is_brought_up_to_date_once(home, monkeypatch):
    with monkeypatch.context() as earlier, Lake.open(home) as lake:
        earlier.setattr("kglake.reasoning.reasoner.fingerprint", lambda: built_in.fingerprint()[::-1])
        earlier.setattr("kglake.reasoning.closure.by_equality", lambda *_, **__: ())
        insert(lake, ":a owl:sameAs :b")
        assert not holds(lake, ":b owl:sameAs :a")
    for _ in range(2):
        with Lake.open(home) as lake:
            assert (holds(lake, ":b owl:sameAs :a"), len(lake.history())) == (True, 2)


def test_what_earlier_commits_inferred_does_not_count_against_the_limit(home):
    with Lake.open(home, settings={"inference_triples": 200}) as lake:
        for length in range(3, 48, 3):
            insert(lake, TRANSITIVE + chain(length) + ":z :name 'Quxley'")
        assert delete(lake, ":n22 :p :n23").inferred_removed == 23 * 23 - 1
        assert lake.purge("Quxley").commit


def test_the_catalog_s_structure_is_never_taken_from_inferences(scanned, folder):
    axioms = "dct:isPartOf a owl:TransitiveProperty . prov:Entity rdfs:subClassOf kgl:Table"
    before, listed = dumped(scanned), [entry.path for entry in scanned.ls("lake")]
    insert(scanned, axioms)
    assert [entry.path for entry in scanned.ls("lake")] == listed
    assert scanned.ingest(folder.path, reread=True).commit is None
    scanned.rename("lake", "other")
    scanned.rename("other", "lake")
    delete(scanned, axioms)
    assert dumped(scanned) == before


def test_explain_takes_any_text_as_a_value(scanned):
    commit = scanned.describe("lake", description="owl: a bird").commit
    assert scanned.explain("lake", "dct:description", "owl: a bird").steps[0].commit == commit
