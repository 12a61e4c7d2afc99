"""Metadata schemas, directory rules and the mode."""

import io
import json
import random
import re
import subprocess
import sys
from datetime import date
from pathlib import Path

import pyshacl
import pytest
import rdflib
from rdflib.compare import isomorphic

from kglake import ConflictError, KglakeError, Lake, NotFoundError, RefusedError, ShapeError
from kglake.store.vocabulary import PREFIXES
from tests.harness import column, dumped, insert, run

SCHEMA = """
keys:
  project: {required: true, pattern: '^P-[0-9]+$', description: Who pays}
  country: {allowed: [NO, no, 01, 2024-03-01]}
  years: {type: integer, required: true, min: 1, max: 10}
  share: {type: number, max: 0.1}
  public: boolean
  due: {type: date, min: 2020-01-01}
  seen: {type: datetime, max: 2030-01-01T00:00:00Z}
"""
RULE = "keys: {contract: {required: true}}"
GOOD = {"project": "P-1", "years": "3"}
FILE = "lake/sales/2024.csv"
SALES = "<urn:kglake:resource:lake/sales>"
HEAD = "".join(f"@prefix {prefix}: <{base}> . " for prefix, base in {**PREFIXES, "": "urn:x:"}.items())


def upload(lake, name, said="", directory=SALES):
    return insert(lake, f':{name} a kgl:File ; kgl:path "lake/sales/{name}" ; dct:isPartOf {directory} ; {said} .')


def refusal(function, *arguments, error=ShapeError, **options):
    with pytest.raises(error) as raised:
        function(*arguments, **options)
    return str(raised.value)


def broken(lake, ref=None):
    return {each.ref: [problem.key for problem in each.problems] for each in lake.schemas.check(ref)}


def test_a_refused_upload_names_every_missing_or_wrong_key_and_stores_nothing(scanned):
    scanned.schemas.mode("strict")
    scanned.schemas.set("basics", SCHEMA)
    scanned.schemas.set(directory="lake/sales", source=RULE)
    before = dumped(scanned)
    said = 'prop:years 11 ; prop:country "SE" ; prop:public "yes" ; prop:projet "P-1" ; prop:due 5'
    assert refusal(upload, scanned, "new", said).split("\n  lake/sales/new: ")[1:-1] == [
        "contract is missing: give text, not empty (rule of lake/sales).",
        "country must be one of 'NO', 'no', '01', '2024-03-01'; found 'SE' (schema basics).",
        "due must be a date (YYYY-MM-DD), at least 2020-01-01; found 5 (schema basics).",
        "project is missing: give text, matching ^P-[0-9]+$ (schema basics).",
        "projet is in no schema for it, and the catalog is strict. Did you mean 'project'?",
        "public must be true or false; found the text 'yes' (schema basics).",
    ]
    assert "years must be an integer, at least 1, at most 10; found 11" in refusal(upload, scanned, "new", said)
    assert dumped(scanned) == before
    assert upload(scanned, "new", 'prop:years 10 ; prop:project "P-1" ; prop:contract "c"').commit


def test_only_what_a_change_brings_about_is_refused(scanned):
    assert "4 resources do not conform" in scanned.schemas.set("basics", SCHEMA).warnings[-1]
    assert broken(scanned, FILE) == {FILE: ["project", "years"]}
    scanned.tags.add(FILE, "pii")
    scanned.properties.set(FILE, {"years": "3"})
    assert broken(scanned, FILE) == {FILE: ["project"]}
    assert "project" not in refusal(scanned.properties.remove, FILE, "years")
    assert "found 'P-1\\n'" in refusal(scanned.properties.set, FILE, {"project": "P-1\n"})
    assert "at most 1 value" in refusal(insert, scanned, "<urn:kglake:resource:lake/sales/2024.csv> prop:years 4")
    scanned.properties.set(FILE, GOOD)
    assert list(broken(scanned, "lake/sales")) == ["lake/sales/2023.csv"]


def test_text_takes_the_declared_type_from_every_door(scanned, folder, tmp_path):
    scanned.schemas.set("basics", SCHEMA)
    given = {"share": "0.1", "public": "Yes", "due": "2024-03-01", "seen": "2024-03-01 12:00+01:00", "country": "01"}
    scanned.properties.set(FILE, GOOD | given)
    assert scanned.show(FILE).properties == GOOD | given | {
        "years": 3, "share": 0.1, "public": True, "seen": "2024-03-01T11:00:00Z"
    }  # fmt: skip
    for key, text in (
        ("years", "3.5"),
        ("share", "nan"),
        ("due", "01/02/2024"),
        ("seen", "soon"),
        ("due", "2024-02-30"),
    ):
        assert f"found the text '{text}'" in refusal(scanned.properties.set, FILE, {key: text})
    assert "share must be a number" in refusal(upload, scanned, "new", 'prop:share "NaN"^^xsd:decimal')
    sheet = tmp_path / "sheet.csv"
    sheet.write_text("path,property:years\nlake/notes.md,07\n")
    scanned.annotate(sheet)
    assert scanned.show("lake/notes.md").properties == {"years": 7}
    folder.write("new.md", "new")
    sheet.write_text("path,property:years,property:share\nnew.md,2,0.000000050\n")
    scanned.ingest(folder.path, tags=sheet)
    assert scanned.show("lake/new.md").properties == {"years": 2, "share": 5e-8}
    assert scanned.ingest(folder.path, tags=sheet).commit is None


def test_allowed_numbers_are_compared_by_value(scanned):
    scanned.schemas.set("n", {"keys": {"n": {"type": "number", "allowed": [1, 2.5]}}})
    assert all(scanned.properties.set(FILE, {"n": value}).commit for value in (1.0, "2.50", "1.0"))
    assert "one of 1, 2.5; found 3" in refusal(scanned.properties.set, FILE, {"n": 3})


def test_modes(scanned):
    scanned.properties.set(FILE, {"old": "x"})
    assert scanned.schemas.mode() == "free-form"
    scanned.schemas.set("basics", "keys: {years: integer}")
    scanned.schemas.set(directory="lake/sales", source="keys: {contract: {allowed: [a]}}")
    assert (scanned.schemas.mode(), broken(scanned)) == ("schematic", {})
    assert scanned.properties.set(
        "lake/people.json",
        {"any": "x"},
    ).commit
    scanned.properties.remove("lake/people.json", "any")
    assert "1 resource does not conform" in scanned.schemas.mode("strict").warnings[0]
    assert broken(scanned) == {FILE: ["old"]}
    scanned.properties.set(FILE, {"old": "y", "contract": "a"})
    for ref, key in ((FILE, "other"), ("lake/notes.md", "contract"), (f"{FILE}#id", "years")):
        assert f"{ref}: {key} is in no schema" in refusal(scanned.properties.set, ref, {key: "1"})
    scanned.schemas.mode("schematic")
    assert scanned.properties.set(FILE, {"other": "1"}).commit
    assert "years must be" in refusal(scanned.properties.set, FILE, {"years": "x"})
    scanned.schemas.mode("free-form")
    assert scanned.properties.set(FILE, {"years": "x"}).commit
    assert "rule of lake/sales" in refusal(scanned.properties.set, FILE, {"contract": "b"})
    assert (broken(scanned), scanned.schemas.show("basics").in_force) == ({}, False)


def test_fields_and_data_points_are_bound_and_a_table_is_no_data_point(scanned):
    scanned.schemas.set("units", "applies_to: [fields, datasets]\nkeys: {unit: {allowed: [EUR], required: yes}}")
    assert f"{FILE}#amount: unit must be" in refusal(scanned.properties.set, f"{FILE}#amount", {"unit": "x"})
    assert "urn:x:d: unit is missing" in refusal(insert, scanned, ":d a dcat:Dataset")
    assert FILE not in broken(scanned) and f"{FILE}#id" in broken(scanned, FILE)


def test_a_schema_keeps_its_text_and_never_beside_another_versions_shapes(scanned, home):
    texts = ["# first\nkeys: {a: string}\n", "# second\nkeys: {a: string}\n"]
    commits = [scanned.schemas.set("s", each.replace("\n", "\r\n")).commit for each in texts]
    assert run(home, "schema", "show", "s", "--text").stdout == texts[1]
    assert scanned.schemas.set("s", texts[1]).commit is None
    # A view could not hide that IRI in a text.
    named = f"[] sh:targetNode <{scanned.show(FILE).iri}> ; sh:property [ sh:path prop:a ; sh:maxCount 1 ] ."
    last = scanned.schemas.set("s", named).commit
    assert scanned.schemas.show("s").text is None
    with pytest.raises(ConflictError):
        scanned.revert(commits[1], force=True)
    scanned.revert(last)
    scanned.revert(commits[1])
    assert scanned.schemas.show("s").text == texts[0]


def test_the_schemas_of_format_1_keep_their_meaning(scanned):
    from kglake.features.schemas.migration import migrate
    from kglake.kernel.operation import Caller, Session

    scanned.schemas.set("units", "[] sh:targetClass dcat:Dataset ; sh:property [ sh:path prop:unit ; sh:minCount 1 ] .")
    assert FILE in broken(scanned)
    with Session.open(scanned._connection.transport.service, Caller("test"), "admin").edit() as edit:
        migrate(edit)
        edit.commit("Migrate")
    assert (scanned.schemas.mode(), broken(scanned)) == ("strict", {})
    assert "unit is missing" in refusal(insert, scanned, ":d a dcat:Dataset")


def test_a_rule_binds_the_files_directly_in_its_directory(scanned, folder):
    folder.write("sales/old/1999.md", "old")
    scanned.ingest(folder.path)
    scanned.schemas.set(directory="lake/sales", source=RULE)
    assert list(broken(scanned)) == ["lake/sales/2023.csv", FILE]
    assert "lake/sales/notes.md: contract is" in refusal(scanned.rename, "lake/notes.md", "lake/sales/notes.md")
    scanned.properties.set("lake/notes.md", {"contract": "c"})
    scanned.rename("lake/notes.md", "lake/sales/notes.md")
    scanned.rename("lake/sales", "revenue")
    assert scanned.schemas.show(directory="lake/revenue").directory == "lake/revenue"
    assert column(scanned, "SELECT DISTINCT (STR(?g) AS ?n) { GRAPH ?g { ?s sh:path ?o } }") == [SALES[1:-1]]
    assert set(column(scanned, "SELECT (STR(?s) AS ?n) { GRAPH <urn:kglake:schemas> { ?s ?p ?o } }")) == {SALES[1:-1]}
    scanned.forget("lake")
    assert scanned.schemas.ls() == ()


def test_a_rule_can_follow_links(scanned):
    shapes = "[] sh:property [ sh:path ( kgl:hasField prop:secret ) ; sh:maxCount 0 ] ."
    scanned.schemas.set(directory="lake/sales", source=shapes)
    assert f"{FILE}: (kgl:hasField/secret)" in refusal(scanned.properties.set, f"{FILE}#id", {"secret": "x"})
    assert scanned.properties.set("lake/people.json#name", {"secret": "x"}).commit


def test_a_scan_that_breaks_a_schema_is_cataloged_and_reported(scanned, folder):
    scanned.schemas.set("basics", SCHEMA)
    for number in range(12):
        folder.write(f"new/{number:02}.md", str(number))
    warnings = scanned.ingest(folder.path).warnings
    assert warnings[0].startswith("lake/new/00.md does not conform: project is missing") and "years" in warnings[0]
    assert (len(warnings), warnings[-1][:21]) == (11, "2 more resources do n")
    assert len(broken(scanned, "lake/new")) == 12
    folder.remove("notes.md")
    folder.write("readme.md", "other")
    scanned.ingest(folder.path)
    assert scanned.rename("lake/notes.md", "readme.md").commit


def test_show_gives_typed_keys_and_turtle_that_sets_the_same_schema(scanned):
    scanned.schemas.set("basics", SCHEMA)
    scanned.schemas.set(
        "cols", {"applies_to": "fields", "keys": {"größe 😀": {"type": "date", "max": date(2030, 1, 1)}}}
    )
    scanned.schemas.set(directory="lake/sales", source="keys: {years: {type: number, max: 5}, contract: }")
    form = scanned.schemas.show(upload="lake/sales")
    keys = {key.name: key for key in form.keys}
    assert list(keys) == ["project", "country", "years", "share", "public", "due", "seen", "contract"]
    assert (keys["years"].type, keys["years"].required, keys["years"].min, keys["years"].max) == ("integer", True, 1, 5)
    assert (keys["project"].patterns, keys["project"].description) == (("^P-[0-9]+$",), "Who pays")
    assert (keys["share"].type, keys["share"].max, form.other_keys) == ("number", 0.1, True)
    assert len(scanned.schemas.show(upload="").keys) == 7
    for name in ("basics", "cols"):
        shown = scanned.schemas.show(name)
        scanned.schemas.set("copy", shown.turtle)
        copy = scanned.schemas.show("copy")
        assert (copy.keys, copy.applies_to) == (shown.keys, shown.applies_to)
        assert isomorphic(*(rdflib.Graph().parse(data=each.turtle) for each in (shown, copy)))
    assert (copy.keys[0].name, copy.keys[0].max) == ("größe 😀", "2030-01-01")
    assert scanned.schemas.set("basics", SCHEMA).commit is None
    assert "Did you mean 'basics'?" in refusal(scanned.schemas.show, "basic", error=NotFoundError)


BOMB = (
    "keys:\n  a: &a {allowed: ["
    + ",".join(map(str, range(900)))
    + "]}\n"
    + "".join(f"  k{n}: *a\n" for n in range(900))
)
KEY = "[] sh:targetClass kgl:File ; sh:property [ sh:path prop:a ; %s ] ."
BAD = [
    ("keys:\n  a:\n    requierd: true", "line 3: 'requierd' is not a word of the key 'a'. Did you mean 'required'?"),
    ("keys:\n  a: interger", "line 2: 'interger' is not a type. Did you mean 'integer'?"),
    ("applies_to: file\nkeys: {a: }", "Did you mean 'files'?"),
    ("keys:\n  a:\n  a:", "line 3: 'a' is given twice"),
    ("keys:\n  a:\xa0integer\n  b: date", "Line 2 has a no-break space"),
    ("keys:\n\ta:", "line 2: .* Use spaces"),
    ("keys:\n  a:\n    pattern: [A-Z]+", "line 3: .*single quotes"),
    ("keys:\n  a: {pattern: '(a'}", "line 2: the pattern '.a' cannot be used: unclosed group"),
    ("keys:\n  a: {type: integer, allowed: [1, x]}", "line 2: .* 'x' is not"),
    ("keys:\n  a: {min: 1}", "line 2: min needs the type"),
    ("keys:\n  a: {type: date, min: 2024-01-02, max: 2024-01-01}", "line 2: the min of 'a' is above its max"),
    ("keys:\n  a: {required: maybe}", "line 2: required must be of the type boolean"),
    ("keys:\n  a: !!python/name:os.getcwd", "line 2: quote"),
    ("keys:\n  a: \x00", "line 2: there is a control character"),
    ("keys: &k\n  a: *k", "alias is inside"),
    ("keys: " + "[" * 100_000, "line 1: this nests over 10 deep"),
    ("# nothing\n", "is empty"),
    (BOMB, "aliases repeat over"),
    (KEY % "sh:sparql [ sh:select 'SELECT * {' ]", "The schema: query, line 1"),
    (KEY % "sh:js []", "sh:js is not supported"),
    (KEY % "sh:mincount 1", "Did you mean 'minCount'?"),
    (KEY % "sh:minCount '1'", "sh:minCount takes an integer"),
    (KEY % "sh:in 'a'", "sh:in takes a list"),
    (KEY % "sh:in _:l ] . _:l rdf:first 1 ; rdf:rest _:l . [ rdfs:label 'x'", "sh:in takes a list"),
    (KEY % "sh:pattern '(?=a)'", "look-around"),
    (KEY % "sh:qualifiedMinCount 1", "qualifiedValueShape"),
    ("<urn:s> sh:target [ a sh:SPARQLTarget ] .", "is not supported"),
    ("<urn:s> sh:targetClass kgl:File ; sh:path _:p . _:p sh:inversePath _:p .", "a path holds itself"),
    ("<urn:s> sh:targetClass kgl:File ; sh:property [ sh:minCount 1 ] .", "sh:path"),
    ("<urn:s> sh:property [ sh:path prop:a ] .", "no shape has a target"),
    ("<urn:s> a sh:NodeShape ;\n oops", "line 2"),
]


def test_a_schema_that_cannot_be_enforced_is_refused_when_it_is_set(lake):
    for text, message in BAD:
        assert re.search(message, refusal(lake.schemas.set, "s", text, error=KglakeError)), text[:100]
    assert lake.history() == ()
    assert "kglake rule set" in lake.schemas.set("s", "<urn:s> sh:targetClass kgl:File ; sh:rule [] .").warnings[0]


def test_files_as_editors_save_them(lake):
    text = "keys:\r\n  größe: {allowed: [ja, nein]}\r\n  no:\r\n"
    for encoding in ("utf-8-sig", "utf-16", "cp1252"):
        lake.schemas.set("s", io.BytesIO(text.encode(encoding)))
        assert [key.name for key in lake.schemas.show("s").keys] == ["größe", "no"]


def test_turtle_datatypes_that_the_store_rewrites_and_severities(scanned):
    scanned.schemas.set(
        "s",
        """[] sh:targetClass kgl:File ; sh:property [ sh:path prop:größe ; sh:datatype xsd:unsignedByte ],
             [ sh:path prop:price ; sh:datatype xsd:decimal ; sh:message "give a price" ],
             [ sh:path prop:note ; sh:maxLength 3 ; sh:severity sh:Warning ] .""",
    )
    assert scanned.properties.set(FILE, {"größe": "255", "price": 2}).commit
    assert insert(scanned, '<urn:kglake:resource:lake/notes.md> prop:gr%C3%B6%C3%9Fe "7"^^xsd:unsignedByte').commit
    assert "an xsd:unsignedByte; found 256" in refusal(scanned.properties.set, FILE, {"größe": 256})
    assert "price: give a price" in refusal(scanned.properties.set, FILE, {"price": "x"})
    assert "note must be of length 3" in scanned.properties.set(FILE, {"note": "long"}).warnings[0]


def test_a_catastrophic_pattern_does_not_hang_the_writer(scanned):
    scanned.schemas.set("s", "keys: {a: {pattern: '^(a+)+$'}}")
    assert "a must be" in refusal(scanned.properties.set, FILE, {"a": "a" * 50_000 + "!"})


def test_schemas_are_in_the_log_and_cannot_be_forged(scanned):
    first = scanned.schemas.set("s", "keys: {a: {allowed: [falcon]}}").commit
    second = scanned.schemas.set("s", "keys: {a: integer, b: }").commit
    for graph in ("<urn:kglake:schema:s>", "<urn:kglake:schemas>", SALES):
        assert "kglake's own" in refusal(insert, scanned, f"GRAPH {graph} {{ :a :b :c }}", error=RefusedError)
    assert "a later commit set the same" in refusal(scanned.revert, first, error=ConflictError)
    scanned.revert(second)
    scanned.properties.set(FILE, {"a": "falcon"})
    scanned.purge("falcon")
    assert "one of 'purged-" in refusal(scanned.properties.set, "lake/notes.md", {"a": "falcon"})
    assert broken(scanned) == {} and scanned.check().ok
    assert not any("shacl" in line for line in dumped(scanned))
    assert any("shacl#in" in line for line in dumped(scanned, "urn:kglake:schema:s"))
    scanned.revert(scanned.schemas.remove("s").commit)
    assert scanned.schemas.mode() == "schematic"
    scanned.revert(first)
    assert (scanned.schemas.ls(), scanned.schemas.mode()) == ((), "free-form")


def test_a_schema_that_a_purge_damaged_stops_no_scan(scanned, folder):
    scanned.schemas.set("s", KEY % "sh:maxLength 98765")
    scanned.purge("98765")
    folder.write("new.md", "new")
    assert "damaged shapes are set again (schema s)" in scanned.ingest(folder.path).warnings[0]
    assert scanned.schemas.remove("s").commit


def test_pyshacl_is_not_imported_unless_a_schema_applies(scanned, home):
    scanned.schemas.set("basics", SCHEMA)
    scanned.schemas.set(directory="lake/sales", source=RULE)
    scanned.close()
    code = (
        f"import kglake, sys; kglake.Lake.open({str(home)!r}).tags.add({FILE!r}, 'a'); print('pyshacl' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "False\n"


def test_the_shell_with_the_manual_s_example(scanned, home, tmp_path):
    scanned.close()
    manual = (Path(__file__).parents[2] / "docs/reference/schemas.md").read_text(encoding="utf-8")
    (file := tmp_path / "basics.yaml").write_text(re.search(r"(?s)```yaml\n(.*?)```", manual)[1])
    dry = run(home, "schema", "set", "basics", file, "--dry-run")
    assert "Dry run" in dry.stdout and "4 resources do not conform" in dry.stderr
    assert run(home, "schema", "check").stdout == "Everything conforms.\n"
    run(home, "schema", "set", "basics", file)
    run(home, "schema", "set", "--directory", "lake/sales", "-", input=RULE)
    run(home, "schema", "set", file, status=2)
    assert re.search(r"lake/sales +files +contract\*", run(home, "schema", "ls").stdout)
    assert re.search(r"contract +yes +text", run(home, "schema", "show", "--upload", "lake/sales").stdout)
    assert f"{FILE}: contract is missing" in run(home, "schema", "check", FILE, status=1).stdout
    assert json.loads(run(home, "schema", "mode", "--json").stdout) == "schematic"


def test_a_server_gives_the_same_answers(scanned, serve):
    scanned.close()
    server = serve()
    assert server.http.post("/api/v1/schemas/set", json={"name": "basics", "text": SCHEMA}).json()["commit"]
    refused = server.http.post("/api/v1/properties/set", json={"ref": FILE, "properties": {"years": "0"}})
    assert refused.status_code == 422 and "at least 1" in refused.json()["detail"]
    first = server.http.get("/api/v1/schemas/check", params={"limit": 3}).json()
    last = server.http.get("/api/v1/schemas/check", params={"cursor": first["next_cursor"]}).json()
    assert (len(first["items"]), len(last["items"]), last["next_cursor"]) == (3, 1, None)
    with Lake.connect(server.url) as remote:
        remote.schemas.mode("schematic")
        remote.schemas.set(directory="lake/sales", source=RULE)
        remote.schemas.remove(directory="lake/sales")
        (schema,) = remote.schemas.ls()
        assert (remote.schemas.mode(), schema) == ("schematic", remote.schemas.show("basics"))
        assert [repr(key.max) for key in schema.keys[2:4]] == ["10", "0.1"]
        assert broken(remote, FILE) == {FILE: ["project", "years"]}


NODES, CLASSES, LINKS = [":a", ":b", ":c", ":d"], [":A", ":B", ":C"], [":p", ":q"]


def random_shapes(chance):
    pick = chance.choice

    def path(depth):
        if not depth or chance.random() < 0.4:
            return pick([*LINKS, *LINKS, "rdf:type", f"[ sh:inversePath {pick(LINKS)} ]"])
        a, b = path(depth - 1), path(depth - 1)
        repeated = f"[ sh:{pick(['zeroOrMore', 'oneOrMore', 'zeroOrOne'])}Path {a} ]"
        return pick([f"( {a} {b} )", f"[ sh:alternativePath ( {a} {b} ) ]", repeated])

    def node(depth):
        simple = [f"sh:class {pick(CLASSES)}", "sh:nodeKind sh:IRI", "sh:in ( :a :b 1 )", "sh:pattern '[ab1]$'"]
        simple += ["sh:closed true ; sh:ignoredProperties ( rdf:type :p )", f"sh:disjoint {pick(LINKS)}"]
        if not depth or chance.random() < 0.3:
            return pick(simple)
        logic = f"sh:{pick(['and', 'or', 'xone'])} ( [ {node(depth - 1)} ] [ {node(depth - 1)} ] )"
        return pick([logic, f"sh:{pick(['not', 'node'])} [ {node(depth - 1)} ]", *[key(depth - 1)] * 3])

    def key(depth):
        counted = ["sh:minCount 1", "sh:maxCount 1", f"sh:equals {pick(LINKS)}", "sh:hasValue :a", *[node(depth)] * 3]
        counted.append(f"sh:qualifiedValueShape [ {node(depth)} ] ; sh:qualifiedMaxCount 0")
        return f"sh:property [ sh:path {path(2)} ; {pick(counted)} ]"

    targets = [f"sh:targetClass {pick(CLASSES)}", "sh:targetNode :a, :b", "a rdfs:Class"]
    targets += [f"sh:targetSubjectsOf {pick(LINKS)}", f"sh:targetObjectsOf {pick(LINKS)}"]
    return f"{HEAD} :A a sh:NodeShape ; {pick(targets)} ; {key(2)} ; {pick([key(1), node(2)])} ."


def random_triple(chance):
    pick = chance.choice
    typing = [f"{pick(NODES)} a {pick(CLASSES)} ."] * 3 + [f"{pick(CLASSES)} rdfs:subClassOf {pick(CLASSES)} ."]
    return pick(typing + [f"{pick(NODES)} {pick(LINKS)} {pick([*NODES, '1'])} ."] * 6)


def test_judging_what_a_change_affects_equals_judging_everything():
    from kglake.features.schemas.documents import read_shapes
    from kglake.settings import Settings
    from kglake.store.draft import Draft
    from kglake.store.patch import Patch
    from kglake.store.shacl.data_graphs import Reading
    from kglake.store.shacl.focus import changed_triples
    from kglake.store.store import Store

    def parsed(triples):
        return rdflib.Graph().parse(data=HEAD + " ".join(triples), format="turtle")

    def quads(triples):
        return [(*(term.n3() for term in triple), "") for triple in parsed(triples)]

    differences = 0
    for seed in range(80):
        chance = random.Random(seed)
        text = random_shapes(chance)
        shapes, store = read_shapes(text, "s.ttl", None, Settings(), is_rule=False).shapes, Store()
        triples = sorted({random_triple(chance) for _ in range(9)})
        store.apply(Patch.of([], quads(triples)))
        before = set(shapes.examiner.findings(Reading(store), shapes.targets.everywhere(store)))
        report = pyshacl.validate(parsed(triples), shacl_graph=rdflib.Graph().parse(data=text, format="turtle"))[1]
        results = report.objects(None, rdflib.SH.result)
        assert {finding.at or node for node, finding in before} == {
            report.value(result, rdflib.SH.focusNode).n3() for result in results
        }, seed
        for _ in range(6):
            draft = Draft(store)
            draft.remove(quads(chance.sample(triples, chance.randrange(3))))
            draft.add(quads([random_triple(chance) for _ in range(chance.randrange(3))]))
            everywhere = shapes.targets.everywhere(draft)
            after = set(shapes.examiner.findings(Reading(draft), everywhere))
            affected = shapes.targets.affected(draft, changed_triples(draft))
            assert all(nodes <= everywhere[shape] for shape, nodes in affected.items()), seed
            assert after - before <= set(shapes.examiner.findings(Reading(draft), affected)), seed
            differences += bool(after - before)
    assert differences > 50
