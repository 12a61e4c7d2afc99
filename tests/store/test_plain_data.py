"""The quick way to load plain data, held to the usual way, and the limit on a load's memory."""

import io
import random
import re

import pytest

from kglake import Lake, LimitError, ParseError
from kglake.features.sparql import plain_data, updates
from kglake.store import repository
from kglake.store.draft import Draft
from tests.harness import holds, insert, seeded

PROLOGUE = """@prefix : <urn:x:> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix xsd: <http://www.w3.org/2001/XMLSchema#> . @prefix owl: <http://www.w3.org/2002/07/owl#> .
"""
VALUES = [
    ":s1", ":s20", "1", '"01"^^xsd:int', '"1.50"^^xsd:decimal', "1.5", '"a"@EN', '"a"@en', '"é\\r\\n_:b \\"x\\" ."',
    '" <http://www.w3.org/1999/02/22-rdf-syntax-ns#type> <no> ."',
]  # fmt: skip
RARE = ['"300"^^xsd:byte', '"x"^^xsd:date', "[ :p 1 ]", "_:shared"]
AXIOMS = [
    "", ":other rdfs:domain :C", ":p rdfs:domain :B", ":A rdfs:subClassOf :B", ":back owl:inverseOf :q",
    ":s1 owl:sameAs :twin", ":r owl:propertyChainAxiom (:p :q)", "rdf:type rdfs:range :Kind",
    "<urn:x:g> a kgl:ReasonedGraph . GRAPH :g { :A rdfs:subClassOf :B }",
]  # fmt: skip


def turtle(text):
    return io.BytesIO((PROLOGUE + text).encode())


def statements(dice):
    def statement():
        predicate = dice.choice([":p", ":q", "rdfs:label", "a"])
        value = ":A" if predicate == "a" else dice.choice(RARE if dice.random() < 0.05 else VALUES)
        return f":s{dice.randrange(40)} {predicate} {value} ."

    return "\n".join(statement() for _ in range(150))


@pytest.fixture
def quick(monkeypatch):
    """Small files take the quick way too. It lists the bytes that stayed text in each commit."""
    sizes, patch = [], Draft.patch
    monkeypatch.setattr(updates, "_LARGE_BYTES", 0)
    monkeypatch.setattr(plain_data, "_PIECE_BYTES", 1)
    monkeypatch.setattr(Draft, "patch", lambda self: (sizes.append(sum(map(len, self.spelled))), patch(self))[1])
    return sizes


@seeded(len(AXIOMS))
def test_the_quick_way_makes_the_same_commit_as_the_usual_one(lake, seed, quick, monkeypatch):
    dice, made = random.Random(seed), []
    insert(lake, f":s2 :p 1 . :s3 skos:prefLabel 'a'@en . {AXIOMS[seed % len(AXIOMS)]}")
    append = repository.Repository._store_record

    def store(self, header, patch):
        rows = re.sub(rb"urn:kglake:commit:\w+|[^\n]*#endedAtTime[^\n]*", b"", patch.to_rdf_patch())
        made.append(sorted(rows.splitlines()))
        if is_stored:
            append(self, header, patch)

    monkeypatch.setattr(repository.Repository, "_store_record", store)
    for graph in ("default", "urn:kglake:source:mirror" if seed == 1 else "urn:x:g"):
        texts, outcomes = [statements(dice), statements(dice)], []
        for is_stored in (False, True):
            monkeypatch.setattr(updates, "_LARGE_BYTES", 0 if is_stored else 10**9)
            outcome = lake.load(*map(turtle, texts), graph=graph)
            outcomes.append((outcome.added, outcome.inferred_added, outcome.warnings))
        assert made[-1] == made[-2] and outcomes[0] == outcomes[1]
        if seed < 2:
            assert quick[-1] > 1000
        assert lake.load(*map(turtle, texts), graph=graph).commit is None
    assert lake.check().problems == ()


def test_a_file_s_own_axioms_and_faults_count(lake, quick):
    lake.load(turtle(":a a :A . :b a :A . :A rdfs:subClassOf :B ."))
    assert holds(lake, ":b a :B")
    with pytest.raises(ParseError, match="line 4"):
        lake.load(turtle(":c :p 1 .\n:d :p ."))
    assert lake.load(turtle(":c :p 1 . :d :p 2, 2 ."), dry_run=True).added == 2 and not holds(lake, ":d :p 2")
    lake.load(turtle(":c :p 1 . :d :p 2 . :g { :e :p 3 }"))
    assert holds(lake, ":d :p 2 . GRAPH :g { :e :p 3 }") and not any(quick)


def test_a_new_graph_that_is_loaded_quickly_is_closed(lake, quick):
    lake.accounts.enable()
    token = lake.users.add("bob").token
    lake.load(turtle(":a :p 1 . :b :p 2 . :c :p 3 ."), graph="urn:x:g")
    assert any(quick) and holds(lake, "GRAPH :g { :c :p 3 }")
    with Lake.open(lake.home, token=token) as bob:
        assert not holds(bob, "GRAPH ?g { ?s :p ?o }")


@pytest.mark.parametrize(
    "text",
    [
        ":a :p " + ", ".join(map(str, range(20_000))) + " .",
        ":a owl:differentFrom " + ", ".join(f":n{at}" for at in range(2000)) + " .",
        f"@prefix long: <urn:{'x' * 5000}> . :a :p " + ", ".join(f"long:{at}" for at in range(200)) + " .",
        " ".join(f":n{at} owl:sameAs :n0 ." for at in range(40)),
    ],
    ids=["plain", "read", "long names", "inferences"],
)
def test_a_load_that_may_not_fit_in_memory_is_refused(home, quick, text):
    with Lake.open(home, settings={"load_memory_mb": 1}) as lake:
        assert lake.load(turtle(":a :p 1 . :b :p 2 .")).commit
        with pytest.raises(LimitError, match=r"smaller parts.*1 MB.*load_memory_mb"):
            lake.load(turtle(text))
        assert len(lake.history()) == 1


def test_running_out_of_memory_is_told_in_words(lake, monkeypatch):
    def fail(self):
        raise MemoryError

    with monkeypatch.context() as patched, pytest.raises(LimitError, match="ran out of memory"):
        patched.setattr(Draft, "patch", fail)
        lake.load(turtle(":a :p 1 ."))
    assert lake.load(turtle(":a :p 1 .")).added == 1
