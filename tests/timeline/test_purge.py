"""Erasing a value for good."""

import pytest

from kglake import ConflictError, InvalidInputError, Lake
from kglake.graph.log import Log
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
