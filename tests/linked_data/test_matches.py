"""`kgl:matches` reaches the search index from SPARQL."""

import io

import pytest

from kglake import InvalidInputError, KglakeError
from tests.harness import column, insert


def matching(lake, words):
    return set(
        column(lake, "SELECT DISTINCT (STR(?x) AS ?iri) { ?x ?p ?o FILTER kgl:matches(?x, ?words) }", words=words)
    )


def test_it_is_true_of_what_search_finds(scanned):
    scanned.tags.add("lake/sales/2024.csv#email", "pii")
    for words in ("amount", "amounts sales", "tag:pii kind:field", "sales -email", "addr*"):
        assert matching(scanned, words) == {hit.iri for hit in scanned.search(words, limit=100).hits} != set(), words


def test_it_is_not_cut_short(lake):
    lake.load(io.BytesIO("".join(f'<urn:x:{n}> <http://schema.org/name> "pump {n}" .\n' for n in range(1200)).encode()))
    assert len(matching(lake, "pump")) == 1200


def test_it_does_not_guess_and_says_that_search_would(scanned):
    for words in ("amuont", "amount zebra"):
        assert scanned.search(words).total
        result = scanned.query(f"SELECT * {{ ?x a kgl:Table FILTER kgl:matches(?x, '{words}') }}")
        assert (len(result), "near hits" in result.warnings[0]) == (0, True)


def test_its_words_can_come_from_the_data(scanned):
    query = "SELECT ?w { VALUES ?w { 'email' 'zip' } ?t kgl:name '2024.csv' FILTER kgl:matches(?t, ?w) }"
    assert column(scanned, query) == ["email"]


def test_an_update_uses_it_unless_an_earlier_operation_changed_something(scanned):
    update = "INSERT { ?x dct:title 'Found' } WHERE { ?x a kgl:Table FILTER kgl:matches(?x, 'email') }"
    with pytest.raises(InvalidInputError, match="earlier operations"):
        scanned.update(f"INSERT DATA {{ <urn:x:a> rdfs:label 'email' }} ; {update}")
    scanned.update(update)
    assert [hit.ref for hit in scanned.search("found").hits] == ["lake/sales/2024.csv"]


def test_what_it_cannot_answer_fails_and_is_no_empty_result(scanned):
    first = scanned.history()[0].id
    insert(scanned, " ".join(f":a :word 'w{n}' ." for n in range(101)))
    for call, options, reason in (
        ("?x, 'amount'", {"at": first}, "past state"),
        ("?x", {}, "takes a resource and a text"),
        ("'amount', ?x", {}, "takes a resource and a text"),
        ("?x, '!!'", {}, "no letters"),
        ("?x, STR(?o)", {}, "at most 100 different"),
    ):
        pattern = "?x <urn:x:word> ?o" if "?o" in call else "?x kgl:name ?o"
        with pytest.raises(KglakeError, match=reason):
            scanned.query(f"SELECT * {{ {pattern} FILTER (!kgl:matches({call})) }}", **options)
    assert matching(scanned, "amount")


def test_the_endpoint_searches_as_the_asker(team, folder):
    team.admin.ingest(folder.path, name="lake")
    team.admin.directories.add("closed")
    team.admin.access.place("lake", "closed")
    query = "ASK { FILTER kgl:matches(<urn:kglake:resource:lake/sales/2024.csv>, 'email') }"
    answers = [
        team.http(name, "GET", "/sparql", params={"query": query}).json()["boolean"] for name in ("admin", "ann")
    ]
    assert answers == [True, False]
