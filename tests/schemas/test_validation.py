"""`validate`, shapes with queries or recursion, and validation that is slow."""

import io
import json
import threading

import pytest
import rdflib

from kglake import InvalidInputError, KglakeError, Lake, LimitError, NotFoundError, ShapeError
from kglake.kernel import schema_gate
from tests.harness import holds, insert, run, wait_for

HEAD = "@prefix : <urn:x:> . "
FILE = "lake/sales/2024.csv"
QUERY = HEAD + ':S sh:targetClass :C ; sh:sparql [ sh:message "{?value} is odd" ; sh:select """%s""" ] .'
ENDLESS = QUERY % (
    "SELECT (COUNT(*) AS ?value) { " + " ".join(f"GRAPH ?g{n} {{ ?s{n} ?p{n} ?o{n} }}" for n in range(5)) + " }"
)


def validated(lake, shapes, **options):
    return lake.validate(io.BytesIO((HEAD + shapes).encode()), **options)


def test_the_shell_gives_three_formats_and_installs_nothing(scanned, home, tmp_path):
    scanned.tags.add(f"{FILE}#id", "pii")
    commits = len(scanned.history())
    scanned.close()
    (targets := tmp_path / "targets.jsonld").write_text(
        json.dumps({"@id": "urn:x:S", "http://www.w3.org/ns/shacl#targetClass": {"@id": "urn:kglake:vocab:Table"}})
    )
    (rules := tmp_path / "rules.ttl").write_text("<urn:x:S> sh:property [ sh:path kgl:holdsTag ; sh:maxCount 0 ] .")
    text = run(home, "validate", "--shapes", targets, rules, status=1).stdout
    assert text.startswith(f"Violation: {FILE}: kgl:holdsTag must have at most 0") and "which is tagged pii" in text
    found = json.loads(
        run(home, "validate", "--shapes", targets, "--shapes", rules, "--format", "json", status=1).stdout
    )
    assert (found["conforms"], [each["path"] for each in found["results"]]) == (False, ["kgl:holdsTag"])
    rules.write_text(rules.read_text().replace("0 ]", "0 ; sh:severity sh:Warning ]"))
    report = rdflib.Graph().parse(data=run(home, "validate", "--shapes", targets, rules, "--format", "turtle").stdout)
    assert list(report.objects(None, rdflib.SH.resultSeverity)) == [rdflib.SH.Warning]
    assert "no shape has a target" in run(home, "validate", "--shapes", rules, status=1).stderr
    assert (len(scanned.history()), scanned.schemas.ls()) == (commits, ())


def test_a_server_validates_a_named_graph_alone(lake, serve):
    insert(lake, ":a a :C . GRAPH :g { :b a :C }")
    lake.close()
    shapes = ":S sh:targetClass :C ; sh:nodeKind sh:Literal ."
    with Lake.connect(serve().url) as remote:
        assert [each.focus for each in validated(remote, shapes, graph="urn:x:g").results] == ["<urn:x:b>"]
        assert "nothing was checked" in validated(remote, shapes.replace(":C", ":D")).warnings[0]
        with pytest.raises(NotFoundError, match="There is no graph"):
            validated(remote, shapes, graph="urn:x:h")


def test_an_ill_typed_literal_fails_its_datatype(lake):
    cases = {
        "decimal": ("1.5", "1.25E1"), "integer": ("12", "1_000"), "double": ("1e3", "1,5"),
        "date": ("2024-02-29", "20240229"), "dateTime": ("-0044-03-15T12:00:00", "2024-03-01 12:00:00"),
        "boolean": ("1", "True"), "gYear": ("2024", "24"), "duration": ("P1DT2H", "P"), "byte": ("5", "300"),
        "gYearMonth": ("2024-12", "2024-13"), "hexBinary": ("0f", "f"), "time": ("24:00:00", "12:00"),
    }  # fmt: skip
    insert(lake, " ".join(f':a :{kind} "{text}"^^xsd:{kind} .' for kind in cases for text in cases[kind]))
    shapes = " ".join(f"[] sh:targetNode :a ; sh:path :{kind} ; sh:datatype xsd:{kind} ." for kind in cases)
    assert sorted(each.value.split('"')[1] for each in validated(lake, shapes).results) == sorted(
        bad for _, bad in cases.values()
    )


def test_a_json_number_that_is_typed_as_a_decimal_is_stored_as_one(lake):
    width = {"@value": 12.5, "@type": "http://www.w3.org/2001/XMLSchema#decimal"}
    lake.load(io.BytesIO(json.dumps({"@id": "urn:x:a", "urn:x:width": width}).encode()), format="jsonld")
    assert holds(lake, "<urn:x:a> <urn:x:width> 12.5") and lake.check().ok


def test_a_schema_s_query_judges_each_change_with_its_inferences(lake):
    insert(lake, ":near rdfs:subPropertyOf :link . :a a :C . :b :size 0 . [] a :C ; :near :c .")
    lake.schemas.set("s", QUERY % "SELECT ?value { $this <urn:x:link> ?other . ?other ?any ?value FILTER(?value = 0) }")
    for change in (":a :near :b", ":c :weight 0"):
        with pytest.raises(ShapeError, match="0 is odd"):
            insert(lake, change)
    assert insert(lake, ":a :near :c").commit and lake.schemas.check() == ()
    assert not holds(lake, "?s <urn:x:weight> ?o") and not holds(lake, "<urn:x:a> <urn:x:link> <urn:x:b>")


def test_this_is_bound_in_every_part_of_a_query(lake):
    insert(lake, ":a a :C ; :p 1, 2 . [] a :C ; :p 3 ; :q 3 . :other :p 4 ; :q 1, 2 .")
    for body, values in [
        ("$this :p ?value OPTIONAL { $this :q ?q FILTER(?q = ?value) } FILTER(!bound(?q))", "12"),
        ("{ $this :q ?value } UNION { $this :p ?value { FILTER(isIRI($this)) } }", "123"),
        ("{ ?s :p ?value } { ?s :q ?q FILTER(?s = $this) }", "3"),
        ("?s :p ?value FILTER NOT EXISTS { $this :p ?value } FILTER(isIRI($this))", "34"),
        ("{ SELECT $this (COUNT(*) AS ?value) { $this :p ?o } GROUP BY $this }", "12"),
        ("{ SELECT $this ?value { $this :p ?value } ORDER BY DESC(?value) LIMIT 1 }", "23"),
    ]:
        found = validated(lake, QUERY % f"PREFIX : <urn:x:> SELECT $this ?value {{ {body} }}").results
        assert "".join(sorted(each.value[1] for each in found)) == values, body


def test_a_component_is_asked_about_zero_false_and_the_empty_text(lake):
    insert(lake, ':a :p 0, false, "", 1, "} SERVICE"')
    component = """:K a sh:ConstraintComponent ; sh:parameter [ sh:path :wanted ] ;
      sh:validator [ sh:ask "ASK { FILTER(sameTerm($value, $wanted)) }" ] ."""
    assert len(validated(lake, component + "[] sh:targetNode :a ; sh:path :p ; :wanted 1 .").results) == 4


def test_a_shape_s_query_is_held_to_the_rules_for_all_queries(lake):
    for query, message in [
        ("SELECT * { SERVICE <http://127.0.0.1:9/> { ?s ?p ?o } }", "SERVICE"),
        ("SELECT * { ?s ?p 1SERVICE<http://127.0.0.1:9/>{ ?s ?p ?o } }", "SERVICE|line 1"),
        ("SELECT * { FILTER" + "(" * 20_000 + "1" + ")" * 20_000 + "}", "nest over 200 deep"),
        ("CONSTRUCT WHERE { ?s ?p ?o }", "of the form SELECT"),
    ]:
        with pytest.raises(KglakeError, match=message):
            lake.schemas.set("s", QUERY % query)
        with pytest.raises(KglakeError, match=message):
            validated(lake, QUERY % query)
    insert(lake, ":a a :C")
    with pytest.raises(InvalidInputError, match="reported a failure"):
        validated(lake, QUERY % "SELECT (true AS ?failure) {}")


def test_a_recursive_shape_is_followed_to_the_end_and_through_cycles(lake):
    lake.schemas.set(
        "s",
        HEAD
        + """:S sh:targetClass :C ; sh:property [ sh:path :next ; sh:node :S ], [ sh:path :bad ; sh:maxCount 0 ] .""",
    )
    clique = " ".join(f":k{a} :next :k{b} ." for a in range(12) for b in range(12))
    insert(lake, ":n0 a :C . :n600 :next :k0 . " + clique + " ".join(f":n{n} :next :n{n + 1} ." for n in range(600)))
    with pytest.raises(ShapeError, match="urn:x:n0: <urn:x:next> must be"):
        insert(lake, ":k7 :bad 1")


def test_validation_has_a_time_limit_that_refuses_no_sensitive_tag(scanned, home, monkeypatch):
    scanned.close()
    monkeypatch.setenv("KGLAKE_VALIDATION_SECONDS", "0.3")
    with Lake.open(home) as lake:
        slow = ENDLESS.replace(":C", "kgl:Table")
        with pytest.raises(LimitError, match="validation_seconds"):
            validated(lake, slow)
    monkeypatch.delenv("KGLAKE_VALIDATION_SECONDS")
    with Lake.open(home) as lake:
        lake.schemas.set("s", ENDLESS.replace("sh:targetClass :C", "sh:targetSubjectsOf kgl:tag"))
    monkeypatch.setenv("KGLAKE_VALIDATION_SECONDS", "0.3")
    with Lake.open(home) as lake:
        with pytest.raises(LimitError, match=r"Nothing was stored.*time limit of 0\.3 s"):
            lake.tags.add(FILE, "sales")
        outcome = lake.tags.add(FILE, "pii")
        assert outcome.commit and "stored without a check" in outcome.warnings[0]


@pytest.fixture
def beside(monkeypatch):
    """Runs a second write as soon as the next validation starts, to which that one is then too slow."""
    judge, threads = schema_gate.SchemaGate._judge, []

    def start(write):
        def waited_for(gate, *arguments):
            monkeypatch.setattr(schema_gate.SchemaGate, "_judge", judge)
            threads.append(threading.Thread(target=write))
            threads[-1].start()
            wait_for(gate.is_wanted)
            return judge(gate, *arguments)

        monkeypatch.setattr(schema_gate.SchemaGate, "_judge", waited_for)

    monkeypatch.setattr(schema_gate, "_TURN_SECONDS", 0)
    yield start
    for thread in threads:
        thread.join()


def test_slow_validation_lets_other_writers_pass_and_then_judges_what_they_changed(scanned, beside):
    def load(text):
        return scanned.load(io.BytesIO((HEAD + text).encode()), message="Load")

    scanned.schemas.set("s", HEAD + "[] sh:targetClass :C ; sh:path [ sh:oneOrMorePath :next ] ; sh:nodeKind sh:IRI .")
    beside(lambda: scanned.tags.add(FILE, "oats"))
    assert load(":a a :C ; :next :b .").commit
    assert [each.message[:4] for each in scanned.history()[:2]] == ["Load", "Tag "]
    beside(lambda: scanned.tags.add(FILE, "rye"))
    with pytest.raises(ShapeError, match="urn:x:c"):
        load(":c a :C ; :next 1 .")
    # Each of the two changes conforms alone.
    beside(lambda: load(":e :next 1 ."))
    with pytest.raises(ShapeError, match="urn:x:d"):
        load(":d a :C ; :next :e .")
    assert scanned.schemas.check() == ()


def test_slow_validation_lets_another_process_have_the_home(scanned, home, beside):
    scanned.schemas.set("s", HEAD + "[] sh:targetClass :C ; sh:nodeKind sh:IRI .")
    beside(lambda: run(home, "tag", "add", FILE, "oats"))
    assert insert(scanned, ":a a :C").commit
    assert scanned.history()[1].message.startswith("Tag ")


def test_evidence_is_stored_unchecked_before_it_holds_other_writers_up(scanned, folder, beside):
    scanned.schemas.set("s", "keys: {project: {required: true}}")
    folder.write("new.md", "new")
    beside(lambda: scanned.tags.add(FILE, "oats"))
    assert "others were waiting" in scanned.ingest(folder.path).warnings[0]
    assert scanned.schemas.check("lake/new.md")
