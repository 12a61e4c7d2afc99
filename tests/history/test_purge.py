"""Erasing a value for good."""

import html
import json
import re
from functools import partial, reduce
from urllib.parse import quote

import pytest
import yaml

from kglake import ConflictError, InvalidInputError, Lake
from kglake.store.log import Log
from tests.harness import column, dumped, holds, insert, run, triples

VALUE = "zoë.quxley@example.org"


def everything_in(home):
    """The bytes of each file, and what the compressed log and store would give a determined reader."""
    content = [path.read_bytes() for path in home.rglob("*") if path.is_file()]
    return b"".join(content + [record.patch().to_rdf_patch() for record in Log(home / "commits.log").records()]).lower()


@pytest.mark.parametrize("is_served", [False, True])
def test_a_purged_value_is_in_no_byte_of_the_home_and_all_else_is_kept(lake, home, folder, serve, is_served):
    folder.write(f"people/{VALUE}.csv", "n\n1\n")
    folder.write("t/k=1/part-0.csv", f"{VALUE},n\n1,2\n")
    lake.ingest(folder.path, name="lake")
    lake.tags.add("lake/notes.md", VALUE, "kept")
    first = lake.describe("lake/notes.md", description=f'Ask "{VALUE.upper()}"\nfirst').commit
    lake.describe("lake/notes.md", description="Nobody to ask")
    with Lake.open(home, actor=VALUE) as other:
        other.update(
            f"INSERT DATA {{ <mailto:{VALUE}> a <urn:x:A> . <urn:x:A> rdfs:subClassOf <urn:x:B> }}",
            message=f"For {VALUE}",
        )
    if is_served:
        serve()
    size, commits = len(triples(lake)), [commit.id for commit in lake.history()]
    assert lake.query("ASK {}", at=first) and b"quxley" in everything_in(home)
    assert "Dry run" in run(home, "purge", VALUE, "--dry-run").stdout and b"quxley" in everything_in(home)

    assert "Backups and dumps made before now still hold the value" in run(home, "purge", VALUE).stderr

    assert b"quxley" not in everything_in(home)
    for at in (None, *commits):
        assert not holds(
            lake,
            "{ ?s ?p ?o } UNION { GRAPH ?g { ?s ?p ?o } } FILTER REGEX(CONCAT(STR(?s), STR(?o)), 'quxley', 'i')",
            at=at,
        )
    assert (len(triples(lake)), [commit.id for commit in lake.history()][1:]) == (size, commits)
    assert lake.show("lake/notes.md", at=first).description.startswith('Ask "purged-')
    kept, token = lake.show("lake/notes.md").tags
    assert (kept, holds(lake, "?someone a :B"), lake.check().problems) == ("kept", True, ())
    lake.tags.remove("lake/notes.md", token)
    assert [tag.label for tag in lake.tags.ls()] == ["kept"]


def test_a_number_can_be_purged_without_touching_measures(scanned, folder):
    folder.write("big.bin", bytes(98765))
    scanned.ingest(folder.path)
    scanned.properties.set("lake/notes.md", {"phone": 98765})
    scanned.purge("98765")
    assert scanned.show("lake/notes.md").properties["phone"].startswith("purged-")
    assert (scanned.show("lake/big.bin").size, scanned.check().problems) == (98765, ())


def test_a_value_inside_longer_words_needs_force(lake):
    insert(lake, ":a :says 'Quxley', 'Quxleyville', 'quxleys'")
    with pytest.raises(ConflictError, match="Quxleyville"):
        lake.purge("Quxley")
    lake.purge("Quxley", force=True)
    token, town, other = column(lake, "SELECT ?o { ?s ?p ?o }")
    assert (town, other) == (f"{token}ville", "quxleys")


def test_a_value_that_is_absent_short_or_ours_changes_nothing(scanned):
    before = dumped(scanned)
    assert scanned.purge("never there").commit is None
    for value in ("a", "   ", "hasField", "urn:kglake", "x" * 2000):
        with pytest.raises(InvalidInputError):
            scanned.purge(value)
    assert (dumped(scanned), len(scanned.history())) == (before, 1)


def test_percent_encoded_spellings_go_too_and_what_must_stay_is_named(lake, home, folder):
    folder.write("t/mail=quxley%40example.org/part-0.csv", "n\n1\n")
    lake.ingest(folder.path, name="lake")
    lake.purge("quxley@example.org")
    assert (b"quxley" in everything_in(home), lake.check().problems) == (False, ())
    insert(lake, ":a :p dct:Quxley, <urn:kglake:Quxley:1>")
    assert "<http://purl.org/dc/terms/Quxley>" in lake.purge("Quxley").warnings[1]
    assert column(lake, "SELECT ?o { ?s ?p ?o FILTER CONTAINS(STR(?o), 'Quxley') }") == [
        "http://purl.org/dc/terms/Quxley"
    ]


def test_a_value_goes_from_escaped_text_of_any_kind_and_that_text_stays_well_formed(lake, home):
    value = 'Zoë "Quxley" O\'Neil & <Sons> \\ 😀 dept\\'
    padded = f"{'word ' * 4}\n{value} and after"
    rich = lambda text: html.escape(text).replace("\n", "<br>")  # noqa: E731
    as_json = lambda text: json.dumps({"said": text}, ensure_ascii=False), lambda text: json.loads(text)["said"]
    as_html = rich, lambda text: html.unescape(text.replace("<br>", "\n"))
    kinds = [
        [as_json],
        [(json.dumps, json.loads)],
        [as_json, as_json],
        [as_html],
        [as_json, as_html, as_json],
        [(lambda text: text.encode("ascii", "xmlcharrefreplace").decode(), html.unescape)],
        [(lambda text: text.replace("'", "''"), lambda text: text.replace("''", "'"))],
        *(
            [(partial(yaml.dump, default_style=style, width=20, allow_unicode=style != '"'), yaml.safe_load)]
            for style in "\"'|>"
        ),
    ]
    for number, layers in enumerate(kinds):
        text = reduce(lambda text, layer: layer[0](text), layers, padded)
        insert(lake, f":r{number} kgl:remoteRecord {json.dumps(text, ensure_ascii=False)}")
    insert(lake, f":link :to <urn:x:{quote(json.dumps([value]))}>")

    lake.purge(value)

    assert b"quxley" not in everything_in(home) and lake.check().problems == ()
    for number, layers in enumerate(kinds):
        (text,) = column(lake, f"SELECT ?text {{ <urn:x:r{number}> ?p ?text }}")
        plain = reduce(lambda text, layer: layer[1](text), reversed(layers), text)
        assert re.fullmatch(r"(word ){4}\npurged-[a-z]{10} and after", plain), text


def test_a_name_goes_from_a_policy_which_still_binds_the_same_tables(lake, home, folder):
    folder.write("a.csv", "n\n1\n")
    folder.write("b.csv", "n\n2\n")
    lake.ingest(folder.path, name="own")
    lake.owners.add("own/a.csv", "Maria Quxley")
    lake.owners.add("own/b.csv", VALUE)
    policy = {"when": {"owner": ["maria quxley", VALUE]}, "needs": "description", "severity": "warning"}
    lake.schemas.set("s", yaml.safe_dump({"applies_to": "tables", "policies": {"described": policy}}))
    lake.purge("Maria Quxley")
    lake.purge(VALUE)
    assert [each.ref for each in lake.schemas.check()] == ["own/a.csv", "own/b.csv"]
    assert lake.check().ok and b"quxley" not in everything_in(home)


def test_json_stays_json_when_the_value_is_a_number_or_starts_inside_an_escape(lake):
    insert(lake, ":a kgl:remoteRecord " + json.dumps(json.dumps({"id": 4915123, "a": "\nancy", "b": "x\nNANCY"})))
    lake.purge("4915123")
    lake.purge("nancy", force=True)
    (text,) = column(lake, "SELECT ?text { ?s kgl:remoteRecord ?text }")
    assert [re.sub("purged-[a-z]+", "…", each) for each in json.loads(text).values()] == ["…", "…", "x\n…"]
