"""What people say about resources, one at a time and in bulk."""

import pytest

from kglake import ConflictError, InvalidInputError, NotFoundError
from tests.harness import column, dumped

TABLE = "lake/sales/2024.csv"


@pytest.mark.parametrize(
    "ref", ["lake", "lake/sales", "lake/notes.md", TABLE, f"{TABLE}#email", "lake/people.json#address.zip"]
)
def test_anything_takes_tags_properties_titles_descriptions_and_owners(scanned, ref):
    before = dumped(scanned)
    scanned.tags.add(ref, "pii", 'say "no" }')
    scanned.owners.add(ref, "Data team")
    scanned.properties.set(ref, {"PII": True, "days": 30, "share": 0.5, "a b/c": "x\ny"})
    scanned.describe(ref, title="Títle", description="Words")
    shown = scanned.show(ref)
    assert (shown.tags, shown.owners) == (("pii", 'say "no" }'), ("Data team",))
    assert shown.properties == {"PII": True, "days": 30, "share": 0.5, "a b/c": "x\ny"}
    assert (shown.title, shown.description) == ("Títle", "Words")
    assert column(scanned, "SELECT ?r { ?r prop:days 30 ; kgl:tag/skos:prefLabel 'pii' }") == [shown.iri]
    assert scanned.check().problems == ()
    scanned.tags.remove(ref, "PII", 'say "no" }')
    scanned.owners.remove(ref, "Data team")
    scanned.properties.remove(ref, "PII", "days", "share", "a b/c")
    scanned.describe(ref, title="", description="")
    assert dumped(scanned) == before


def test_saying_the_same_again_makes_no_commit_and_removing_what_is_absent_warns(scanned):
    assert scanned.tags.add(TABLE, "a").commit
    assert scanned.tags.add(TABLE, "a").commit is None
    outcome = scanned.tags.remove(TABLE, "b")
    assert (outcome.commit, outcome.warnings) == (None, (f"{TABLE} has no tag 'b'.",))


def test_history_says_who_changed_what(scanned):
    scanned.properties.set(TABLE, {"tier": "gold"})
    scanned.properties.set(TABLE, {"tier": "silver"})
    scanned.tags.add("lake/notes.md", "unrelated")
    latest, _, first = scanned.history(TABLE)
    assert (latest.actor, first.message) == ("ada", "Ingest lake: 4 added")
    assert [(c.property, c.removed, c.added) for c in latest.changes] == [("property:tier", ("gold",), ("silver",))]
    assert [commit.id for commit in scanned.history(limit=2)][1] == latest.id


def test_tags_nest_but_not_in_a_circle(scanned):
    scanned.tags.add(f"{TABLE}#email", "email")
    scanned.tags.nest("email", "pii")
    scanned.tags.nest("pii", "sensitive")
    with pytest.raises(ConflictError):
        scanned.tags.nest("sensitive", "email")
    assert [(tag.label, tag.count, tag.broader) for tag in scanned.tags.ls()] == [
        ("email", 1, ("pii",)),
        ("pii", 0, ("sensitive",)),
        ("sensitive", 0, ()),
    ]
    scanned.tags.unnest("pii", "sensitive")
    assert [tag.label for tag in scanned.tags.ls()] == ["email", "pii"]


def test_a_concept_of_one_s_own_serves_as_a_tag(scanned):
    scanned.update(
        "INSERT { ?t kgl:tag <urn:c> . <urn:c> a skos:Concept; skos:prefLabel 'mine' } WHERE { ?t kgl:path 'lake' }"
    )
    scanned.tags.add(TABLE, "mine")
    assert [(tag.iri, tag.count) for tag in scanned.tags.ls()] == [("urn:c", 2)]


@pytest.mark.parametrize("tag", ["", "  ", "x" * 501, "\udcff"])
def test_a_bad_tag_is_refused(scanned, tag):
    with pytest.raises(InvalidInputError):
        scanned.tags.add(TABLE, "fine", tag)
    assert scanned.tags.ls() == ()


def test_a_tags_file_replaces_only_its_own_tags(scanned, folder):
    def scan_with(tags, title="From file"):
        file = folder.write("../tags.csv", f"path,title,tags\nsales/2024.csv,{title},{tags}\n")
        return scanned.ingest(folder.path, tags=file)

    scan_with("a|b|c|d")
    scanned.tags.add(TABLE, "mine", "b")
    scanned.tags.remove(TABLE, "c")
    assert scan_with("a|b|c|d").commit is None
    assert scanned.ingest(folder.path).commit is None
    scanned.describe(TABLE, title="By hand")
    scan_with("c|d|e", title="Newer")
    assert (scanned.show(TABLE).tags, scanned.show(TABLE).title) == (("b", "d", "e", "mine"), "By hand")
    scanned.tags.add(TABLE, "c")
    assert "c" in scanned.show(TABLE).tags


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbfPath;Title;Tags\r\n.\\sales\\2024.csv;Caf\xc3\xa9; a | b \r\n;;\r\n",
        "Our tags\n\ntags\tpath\ttitle\na|b|\tlake/sales/2024.csv\tCafé\n".encode("utf-16"),
        "path,title,tags\rSALES/2024.csv,Café,a\r/sales/2024.csv,,b\r".encode("cp1252"),
    ],
)
def test_a_tags_file_reads_the_same_however_it_was_saved(scanned, folder, content):
    scanned.ingest(folder.path, tags=folder.write("../tags.csv", content))
    assert (scanned.show(TABLE).title, scanned.show(TABLE).tags) == ("Café", ("a", "b"))


def test_doubts_about_a_tags_file_name_the_line_and_the_flag(scanned, folder):
    file = folder.write("../tags.csv", 'path,tags\nsales/2024.csv,"a, b"\nnowhere.csv,c\n')
    warnings = "\n".join(scanned.ingest(folder.path, tags=file).warnings)
    assert "line 2: 'a, b' was read as one tag" in warnings and "--tags-separator ','" in warnings
    assert "line 3: the source has no 'nowhere.csv'" in warnings
    scanned.ingest(folder.path, tags=file, tags_separator=",")
    assert scanned.show(TABLE).tags == ("a", "b")


def test_the_wrong_tags_file_wipes_nothing(scanned, folder):
    scanned.ingest(folder.path, tags=folder.write("../tags.csv", "path,tags\nsales/2024.csv,a\n"))
    for content in ("path,tags\nother/lake.csv,z\n", "path,tags\n"):
        with pytest.raises(InvalidInputError, match="no row of the tags file fits"):
            scanned.ingest(folder.path, tags=folder.write("../tags.csv", content))
    assert scanned.show(TABLE).tags == ("a",)


def test_bulk_annotation_is_all_or_nothing(scanned, folder):
    rows = f"path,tags,owners,description,property:tier\n{TABLE}#email,pii|NA,Ada,,gold\nlake/sales,,,All sales,\n"
    with pytest.raises(InvalidInputError, match=r"line 4: There is no 'lake/nothing'"):
        scanned.annotate(folder.write("../bulk.csv", rows + "lake/nothing,x,,,\n"))
    assert len(scanned.history()) == 1
    scanned.annotate(folder.write("../bulk.csv", rows))
    field = scanned.show(f"{TABLE}#email")
    assert (field.tags, field.owners, field.properties) == (("NA", "pii"), ("Ada",), {"tier": "gold"})
    assert (scanned.show("lake/sales").description, len(scanned.history())) == ("All sales", 2)


def test_an_unknown_ref_suggests_a_near_one(scanned):
    with pytest.raises(NotFoundError, match=r"Did you mean 'lake/sales/2024\.csv#email'"):
        scanned.tags.add(f"{TABLE}#emial", "pii")


def test_a_tags_file_s_rows_follow_moves_and_renames(scanned, folder):
    tags = folder.write("../tags.csv", "path,tags\nsales/2024.csv,a\nsales/2024.csv#email,b\nnotes.md,c\n")
    scanned.ingest(folder.path, tags=tags)
    scanned.rename(f"{TABLE}#email", "mail")
    scanned.rename(TABLE, "now.csv")
    folder.move("notes.md", "read me.md")
    for _ in range(2):
        assert scanned.ingest(folder.path, tags=tags).warnings == ()
        refs = ("lake/sales/now.csv", "lake/sales/now.csv#mail", "lake/read me.md")
        assert [scanned.show(ref).tags for ref in refs] == [("a",), ("b",), ("c",)]
