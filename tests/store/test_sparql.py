"""Queries and updates: their meaning, their errors and their limits."""

import io
import random
import socket
from datetime import UTC, date, datetime
from decimal import Decimal

import pyoxigraph as ox
import pytest

from kglake import IRI, InvalidInputError, Lake, LimitError, ParseError, RefusedError
from tests.harness import dumped, seeded

NUMBERS = "VALUES ?%s { " + " ".join(map(str, range(100))) + " }"
ENDLESS = " ".join(NUMBERS % name for name in "abcdefg")


@pytest.fixture(scope="module")
def shared():
    with Lake.temporary() as lake:
        yield lake


def test_results_are_python_values(shared):
    result = shared.query(
        "SELECT * { VALUES (?a ?b ?c ?d ?e ?f ?g ?h) "
        "{ (<urn:x> 'é'@fr 1 1.5 true '2024-01-02'^^xsd:date '2024-01-02T03:00:00Z'^^xsd:dateTime UNDEF) } }"
    )
    assert result.rows == (
        ("urn:x", "é", 1, Decimal("1.5"), True, date(2024, 1, 2), datetime(2024, 1, 2, 3, tzinfo=UTC), None),
    )
    assert isinstance(next(iter(result))["a"], IRI)
    assert (bool(shared.query("ASK {}")), bool(shared.query("ASK { FILTER (false) }"))) == (True, False)
    assert shared.query("CONSTRUCT { <urn:a> <urn:b> ?x } {}", parameters={"x": IRI("urn:c")}).rows == (
        ("urn:a", "urn:b", "urn:c"),
    )
    with pytest.raises(InvalidInputError, match="Ask for json"):
        shared.query_to(io.BytesIO(), "ASK {}", format="turtle")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("SELECT * {\n  ?s ?p }\n\nLIMIT 1000000", "query, line 2, column 9: unexpected }"),
        ("SELEKT * {}", "line 1, column 1: unexpected SELEKT"),
        ("# é\nSELECT * { ?s ?p 'éé' FILTER (1 +) }", "line 2, column 34: unexpected \\)"),
        ("SELECT * { ?s foaf:name ?o }", "line 1, column 15: the prefix foaf: is not declared"),
        ("SELECT * { <a> ?p ?o }", "line 1, column 12: <a> is a relative IRI"),
        ("SELECT * {\n?s ?p ?o", "line 2, column 9: the text ends too early"),
        ("SELECT ?s { ?s ?p ?o } GROUP BY ?o", "line 1, column 1: this SELECT names a variable that is neither"),
        ("", "line 1, column 1: there is no query"),
        ("ASK { ?s foo:downloadURL ?o }", "the prefix foo: is not declared"),
        ('ASK {\n ?s ?p "open .\n ?s ?q "x" }', "line 2, column 8: this string is not closed"),
        ("INSERT DATA { <urn:a> <urn:b> 1 }", "kglake update"),
    ],
)
def test_a_syntax_error_names_its_place(shared, text, message):
    with pytest.raises(ParseError, match=message):
        shared.query(text)


def test_an_update_with_an_error_in_its_last_operation_stores_nothing(lake):
    with pytest.raises(ParseError, match="update, line 2, column 31: unexpected }"):
        lake.update("INSERT DATA { <urn:a> <urn:b> 1 } ;\nINSERT DATA { <urn:a> <urn:b> }")
    with pytest.raises(RefusedError, match="urn:kglake:history"):
        lake.update(
            "INSERT DATA { <urn:a> <urn:b> 1 } ; INSERT DATA { GRAPH <urn:kglake:history> { <urn:a> <urn:b> 1 } }"
        )
    assert lake.history() == ()
    assert not lake.query("ASK { ?s ?p ?o }")


@pytest.mark.parametrize(
    "text",
    [
        "SELECT * { SERVICE <URL> { ?s ?p ?o } }",
        "SELECT * { sErViCe SILENT<URL>{ ?s ?p ?o } }",
        "SELECT * { SERVICESILENT<URL>{ ?s ?p ?o } }",
        "PREFIX : <URL> SELECT * { SERVICE:x { ?s ?p ?o } }",
        "SELECT * { BIND (1 AS ?x) OPTIONAL { ?s ?p 1.SERVICE<URL>{} } }",
        "PREFIX : <URL> SELECT * { BIND (1 AS ?a) FILTER(?a<2)SERVICE:x#>\n{ ?s ?p ?o } }",
        "ASK { FILTER EXISTS { \\u0053ERVICE <URL> {} } }",
        "INSERT { <urn:a> <urn:b> ?o } WHERE { SERVICE <URL> { ?s ?p ?o } }",
        "LOAD <URL>",
        "CLEAR DEFAULT;load silent<URL>INTO GRAPH <urn:g>",
        "PREFIX : <URL> LOAD:x",
    ],
)
def test_service_and_load_are_refused_in_every_spelling(shared, text):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        text = text.replace("URL", f"http://127.0.0.1:{listener.getsockname()[1]}/")
        with pytest.raises((RefusedError, ParseError), match=r"(SERVICE|LOAD) is refused|\\u0053"):
            (shared.query if "SELECT" in text or "ASK" in text else shared.update)(text)
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert shared.query("ASK {}")


def test_the_words_service_and_load_are_fine_as_names_and_text(lake):
    lake.update("PREFIX service: <urn:load:> INSERT DATA { service:load dcat:service 'LOAD <x>' } # SERVICE")
    found = lake.query("SELECT ?service { <urn:load:load> dcat:service ?service FILTER ('a'@load != 'SERVICE') }")
    assert found.rows == (("LOAD <x>",),)


@pytest.mark.parametrize(
    ("setting", "value", "text"),
    [
        ("query_seconds", 1, f"SELECT (COUNT(*) AS ?n) {{ {ENDLESS} }}"),
        ("query_memory_mb", 150, f"SELECT * {{ {ENDLESS} }} ORDER BY ?a"),
        ("result_mb", 1, f"SELECT * {{ {ENDLESS} }}"),
        ("result_mb", 1, f"INSERT {{ [] <urn:p> ?a }} WHERE {{ ?s ?p ?o {ENDLESS} }}"),
        ("query_text_mb", 0.01, "ASK {}" + " " * 20_000),
        ("query_depth", 200, "ASK { FILTER " + "(" * 20_000 + "1" + ")" * 20_000 + " }"),
        ("query_depth", 200, "INSERT DATA { <urn:a> <urn:b> " + "[ <urn:b> " * 20_000),
    ],
    ids=lambda value: str(value)[:16],
)
def test_a_request_past_a_limit_is_refused_and_the_next_is_answered(setting, value, text):
    with Lake.temporary(settings={setting: value}) as lake:
        lake.update("INSERT DATA { <urn:a> <urn:b> 1 }")
        with pytest.raises(LimitError, match=setting):
            (lake.update if text.startswith("INSERT") else lake.query)(text)
        assert lake.query("SELECT ?o { ?s ?p ?o }").rows == ((1,),)


def test_a_query_that_crashes_the_engine_is_refused_and_the_next_is_answered(shared):
    with pytest.raises(LimitError, match="too deeply nested or too long"):
        shared.query("ASK { FILTER (" + "1 + " * 300_000 + "1) }")
    assert shared.query("ASK {}")


def test_clear_all_spares_history_measurements_and_the_ontology(scanned):
    scanned.update("INSERT DATA { GRAPH <urn:g> { <urn:a> <urn:b> 1 } }")
    scanned.update("DROP ALL")
    assert [row[0] for row in scanned.query("SELECT ?g { GRAPH ?g {} } ORDER BY ?g").rows] == [
        "urn:kglake:history",
        "urn:kglake:measurements",
        "urn:kglake:ontology",
    ]
    assert (dumped(scanned), len(scanned.history())) == (set(), 3)
    for text in ("DROP GRAPH <urn:kglake:history>", "DELETE WHERE { GRAPH ?g { ?s ?p ?o } }"):
        with pytest.raises(RefusedError):
            scanned.update(text)


def test_a_commit_is_a_prov_activity(lake):
    commit = lake.update("INSERT DATA { <urn:a> <urn:b> 1 }", message="Because").commit
    found = lake.query(
        "SELECT ?c ?who ?why ?what FROM <urn:kglake:history> "
        "{ ?c a prov:Activity; prov:wasAssociatedWith/rdfs:label ?who; rdfs:comment ?why; kgl:changed ?what }"
    )
    assert found.rows == ((f"urn:kglake:commit:{commit}", "ada", "Because", "urn:a"),)
    assert lake.update("INSERT DATA { <urn:x> <urn:b> 1 }; DELETE DATA { <urn:x> <urn:b> 1 }").commit is None


def random_update(dice):
    def graph():
        return dice.choice([":g", ":h"])

    def term(variables):
        return dice.choice([":a", ":b", *variables])

    def block(variables=(), blank=()):
        value = dice.choice([term(variables), "01", "'x;}'@en", *blank])
        triples = f"{term(variables)} :p {value} ; :q {term(variables)} ."
        return dice.choice([triples, triples, f"GRAPH {graph()} {{ {triples} }}"])

    def either():
        return dice.choice(["DEFAULT", graph(), f"GRAPH {graph()}"])

    pattern = dice.choice(["?s :p ?o", "?s :q ?o OPTIONAL { ?o :p ?x FILTER(?x<2||?x>0) }", "GRAPH :g { ?s :q ?o }"])
    variables = ["?s", "?o", "?x"]
    modify = f"DELETE {{ {block(variables)} }} INSERT {{ {block(variables, ['[]'])} }}"
    return dice.choice(
        [
            *[f"INSERT DATA {{ {block(blank=['[]'])} {block()} }}"] * 4,
            f"delete data {{ {block()} }}",
            f"DELETE WHERE {{ {block(variables)} }}",
            f"INSERT {{ {block(variables)} }} WHERE {{ {pattern} }}",
            f"{modify} WHERE {{ {pattern} }}",
            f"WITH {graph()} {modify} WHERE {{ ?s :p ?o }}",
            f"{modify} USING {graph()} USING NAMED :g WHERE {{ {pattern} }}",
            f"ADD SILENT {either()} TO {either()}",
            f"{dice.choice(['COPY', 'MOVE'])} SILENT DEFAULT TO {either()}",
            f"CLEAR SILENT {dice.choice(['DEFAULT', 'NAMED', 'GRAPH :g'])}",
        ]
    )


def canonical(quads):
    dataset = ox.Dataset(quads)
    dataset.canonicalize(ox.CanonicalizationAlgorithm.UNSTABLE)
    return set(map(str, dataset))


@seeded(3)
def test_updates_do_what_oxigraph_s_own_do(lake, seed):
    dice, twin = random.Random(seed), ox.Store()
    for _ in range(50):
        operations = [random_update(dice) for _ in range(dice.randint(1, 3))]
        for operation in operations:
            twin.update("PREFIX : <urn:x:> " + operation)
        lake.update(text := "PREFIX : <urn:x:> " + " ;\n".join(operations))
        assert canonical(ox.parse("\n".join(dumped(lake)), ox.RdfFormat.N_QUADS)) == canonical(twin), text
    assert lake.check().problems == ()


def test_each_operation_of_an_update_can_have_its_own_prefixes(lake):
    lake.update("PREFIX e: <urn:a:> INSERT DATA { e:s e:p 1 }; PREFIX e: <urn:b:> INSERT DATA { e:s e:p 1 };")
    assert dumped(lake) == {f'<urn:{x}:s> <urn:{x}:p> "1"^^<http://www.w3.org/2001/XMLSchema#integer> .' for x in "ab"}
    with pytest.raises(ParseError, match=r"line 2, .*Variables are not allowed"):
        lake.update("CLEAR ALL;\nPREFIX e: <urn:b:> INSERT DATA { e:s e:p ?x }")


PAIRS = "VALUES (?k ?v) { ('a' 1) ('a' 2) ('b' 3) }"


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        (f"SELECT ?c {{ {{ SELECT (COUNT(*) AS ?c) {{ {PAIRS} FILTER (?k = ?n) }} }} }}", [(2,)]),
        (f"SELECT ?v {{ {{ {PAIRS} FILTER (?k != ?n) }} UNION {{ FILTER (!BOUND(?n)) }} }}", [(3,)]),
        (f"SELECT ?n ?v {{ SELECT ?n ?v {{ {PAIRS} MINUS {{ {PAIRS} FILTER (?k = $n) }} }} }}", [("a", 3)]),
        (f"SELECT ?n (SUM(?v) AS ?sum) {{ {PAIRS} }} GROUP BY ?n ORDER BY ?n", [("a", 6)]),
    ],
)
def test_a_parameter_holds_in_every_scope(shared, text, rows):
    assert list(shared.query(text, parameters={"n": "a"}).rows) == rows


def test_parameters_keep_their_types(shared):
    given = {"a": Decimal("1.5"), "b": date(2024, 1, 2), "c": datetime(2024, 1, 2, tzinfo=UTC), "d": 0.5, "e": True}
    assert shared.query("SELECT ?a ?b ?c ?d ?e ?f {}", parameters=given | {"f:integer": "7"}).rows == (
        (*given.values(), 7),
    )
    for text, value in [("ASK { ?s ?n ?o }", "text"), ("ASK { BIND (1 AS ?n) }", 1), ("ASK { ?s ?p ?n }", None)]:
        with pytest.raises(InvalidInputError, match="parameter"):
            shared.query(text, parameters={"n": value})


def test_what_rdf_xml_cannot_express_is_refused(shared):
    with pytest.raises(InvalidInputError, match="RDF/XML cannot express"):
        shared.query_to(io.BytesIO(), "CONSTRUCT { <urn:a> prop:2020 1 } {}", format="xml")
