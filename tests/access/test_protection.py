"""An ordinary account cannot disarm a tag, or change what others recorded."""

import io
import json
import random
import tempfile
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import pytest

from kglake import KglakeError, NotFoundError, RefusedError
from tests.harness import delete, holds, insert, seeded

CSV = b"id,contact,town\n1,a,b\n"
PEOPLE, MART = "lake/people.csv", "pg://db/mart"
CONTACT = "<urn:kglake:resource:lake/people.csv#contact>"


def stream(text, name):
    file = io.BytesIO(text.encode())
    file.name = name
    return file


def pii(lake):
    return {f"{row['path']}#{row['field']}" for row in lake.query(name="pii-fields")}


def masked(lake, ref, tag="pii"):
    """The columns that a job would mask. The run is left open, so nothing is stored."""
    run = lake.run("masker")
    fields = run.read(ref)
    frame, _ = run.mask(pa.table({name: ["x"] for name in fields}), fields, tag)
    return {f"{ref}#{name}" for name in fields if frame[name].null_count}


def copy(lake, source, target, field="contact", pipeline="copy", **options):
    with lake.run(pipeline, **options) as run:
        run.write(target, {"contact": run.read(source, field)[field]})
    return run.outcome


def send(lake, id, source, target, field="contact", minute=0, **facets):
    def named(url):
        namespace, _, name = url.rpartition("/")
        return {"namespace": namespace, "name": name}

    lineage = {"fields": {"contact": {"inputFields": [named(source) | {"field": field}]}}}
    event = {
        "eventType": "COMPLETE",
        "eventTime": f"2024-01-01T00:{minute:02}:00Z",
        "run": {"runId": id},
        "job": {"namespace": "n", "name": "job"},
        "inputs": [named(source)],
        "outputs": [named(target) | {"facets": {"columnLineage": lineage, **facets}}],
    }
    return lake.imports.openlineage(stream(json.dumps(event), "event.json"))


def script(lake, sql):
    return lake.imports.sql(stream(sql, "report.sql"), namespace="pg://db", tables={"people": PEOPLE})


OVERWRITE = {"lifecycleStateChange": {"lifecycleStateChange": "OVERWRITE"}}


def tagged_as(*keys):
    return {"tags": {"tags": [{"key": key, "value": "true", "field": "contact"} for key in keys]}}


@pytest.fixture
def guarded(team, tmp_path):
    (tmp_path / "lake").mkdir()
    (tmp_path / "lake/people.csv").write_bytes(CSV)
    team.admin.ingest(tmp_path / "lake")
    team.admin.tags.nest("email", "pii")
    team.admin.tags.add(f"{PEOPLE}#contact", "email")
    return team


def test_only_admins_change_what_a_tag_means(guarded):
    ann, nested = guarded.ann, guarded.admin.history()[1].id
    tag = "<urn:kglake:tag:pii>"
    theme = ":d a dcat:Dataset; dct:title 'D'; dcat:theme :c . :c a skos:Concept; skos:prefLabel 'pii'"
    for action in (
        lambda: ann.tags.unnest("email", "pii"),
        lambda: ann.tags.nest("pii", "harmless"),
        lambda: ann.revert(nested, force=True),
        lambda: ann.update("DELETE WHERE { ?tag skos:broader ?above }"),
        lambda: ann.update(f"DELETE DATA {{ {tag} skos:prefLabel 'pii' }}; INSERT DATA {{ {tag} skos:prefLabel 'x' }}"),
        lambda: insert(ann, f"{tag} skos:prefLabel 'a'@en"),
        lambda: insert(ann, f"{tag} kgl:clearedByMasking true"),
        lambda: insert(ann, "<urn:kglake:tag:phone> a :Thing"),
        lambda: insert(ann, f"{CONTACT} a skos:Concept; skos:prefLabel 'pii'"),
        lambda: insert(ann, f"{theme} . {CONTACT} kgl:tag :c"),
    ):
        with pytest.raises(RefusedError, match="admin"):
            action()
    assert masked(guarded.bob, PEOPLE) == {f"{PEOPLE}#contact"}
    assert guarded.admin.tags.unnest("email", "pii").commit


def test_a_sensitive_tag_is_taken_off_by_whoever_assigned_it(guarded):
    ann, bob, town = guarded.ann, guarded.bob, f"{PEOPLE}#town"
    assigned = bob.tags.add(town, "PII", "sales").commit
    for action in (
        lambda: ann.tags.remove(town, "PII"),
        lambda: ann.revert(assigned),
        lambda: ann.update("DELETE WHERE { ?field kgl:tag ?tag }"),
        lambda: ann.changesets.apply(
            removed=stream(f"{CONTACT} <urn:kglake:vocab:tag> <urn:kglake:tag:email> .", "r.nt")
        ),
    ):
        with pytest.raises(RefusedError, match="whoever assigned it"):
            action()
    assert ann.tags.remove(town, "sales").commit and bob.tags.remove(town, "PII").commit
    assert ann.revert(ann.tags.add(town, "pii").commit).commit
    bob.tags.add(town, "pii")
    assert guarded.admin.tags.remove(town, "pii").commit


def test_a_tag_that_a_job_masks_is_protected_and_an_unknown_one_is_refused(guarded):
    bob, town = guarded.bob, f"{PEOPLE}#town"
    for tag, hint in (("pi", "'pii'"), ("secret", "Tag the fields")):
        with pytest.raises(NotFoundError, match=hint):
            masked(bob, PEOPLE, tag)
    bob.tags.add(town, "secret")
    with bob.run("masker") as run:
        run.mask(pa.table({"town": ["x"]}), run.read(PEOPLE, "town"), "secret")
        assert run.mask(pa.table({"id": [1]}), run.read(PEOPLE, "id"), "pii")[0]["id"].to_pylist() == [1]
    with pytest.raises(RefusedError, match="whoever assigned it"):
        guarded.ann.tags.remove(town, "secret")


def test_a_block_needs_the_tag_to_be_all_one_s_own(guarded):
    ann, field = guarded.ann, f"{MART}#contact"
    copy(ann, PEOPLE, MART, "town")
    with pytest.raises(RefusedError, match="block the tag pii"):
        ann.blocks.add(field, "pii", "before it comes")
    ann.tags.add(f"{PEOPLE}#town", "pii")
    assert ann.blocks.add(field, "pii", "mine").commit and field not in pii(ann)
    lifted = guarded.bob.blocks.remove(field, "pii").commit
    copy(guarded.bob, PEOPLE, MART, pipeline="other")
    guarded.admin.tags.nest("pii", "regulated")
    for action in (
        lambda: ann.blocks.add(field, "pii", "not only mine"),
        lambda: ann.blocks.add(field, "regulated", "above it"),
        lambda: ann.revert(lifted),
        lambda: ann.update("INSERT { ?f kgl:stops kgl:AllMetadata } WHERE { ?f kgl:name 'contact' }"),
    ):
        with pytest.raises(RefusedError, match="whoever assigned it"):
            action()
    assert ann.blocks.add(field, "sales", "not sensitive").commit and field in pii(ann)


def test_a_run_is_changed_only_by_its_recorder(guarded):
    ann, bob = guarded.ann, guarded.bob
    recorded = copy(bob, PEOPLE, MART, id="r1").commit
    for action in (
        lambda: ann.revert(recorded),
        lambda: ann.update("DELETE WHERE { ?a kgl:derivedFrom ?b }"),
        lambda: ann.update("DELETE WHERE { ?run kgl:followed ?plan }"),
        lambda: ann.update("DELETE WHERE { ?step kgl:input ?field }"),
        lambda: ann.update(
            "DELETE { ?f kgl:name 'contact' } INSERT { ?f kgl:name 'x' } WHERE { ?f kgl:derivedFrom [] }"
        ),
        lambda: insert(ann, "<urn:kglake:plan:guess> rdfs:comment 'taken'"),
        lambda: send(ann, "r1", "pg://db/other", MART),
    ):
        with pytest.raises(RefusedError):
            action()
    assert "another account" in copy(ann, PEOPLE, MART, "town", policy="override").warnings[0]
    assert f"{MART}#contact" in pii(bob)
    assert "another account" in copy(bob, PEOPLE, MART, "id", policy="override").warnings[0]
    assert f"{MART}#contact" not in pii(bob)
    assert not copy(guarded.admin, PEOPLE, MART, "id", policy="override").warnings
    assert guarded.operator.check().ok


def test_withdrawing_a_run_leaves_the_edges_that_other_runs_give(guarded):
    ann, bob, field = guarded.ann, guarded.bob, f"{MART}#contact"
    copy(guarded.admin, PEOPLE, MART, "id", pipeline="first")
    own = copy(ann, PEOPLE, MART).commit
    ann.update("DELETE { ?a kgl:derivedFrom ?b } WHERE { ?a kgl:derivedFrom ?b . ?b kgl:name 'contact' }")
    assert field not in pii(bob)
    private = bob.files.upload(("private.csv", CSV))[0].path
    with bob.run("hidden") as run:
        run.write(MART, {"contact": run.read(PEOPLE)["contact"]}, indirect=run.read(private)["id"])
    assert field in pii(bob) and not ann.runs.ls(pipeline="hidden")
    copy(ann, PEOPLE, MART, "town", policy="override")
    assert field in pii(bob)
    ann.revert(own, force=True)
    assert field in pii(bob) and guarded.operator.check().ok


def test_events_and_scripts_replace_only_their_account_s_lineage(guarded):
    ann, bob = guarded.ann, guarded.bob
    send(bob, "b1", "pg://db/raw", "pg://db/clean", **tagged_as("pii"))
    send(bob, "b2", "pg://db/clean", MART)
    script(bob, "CREATE TABLE report AS SELECT contact FROM people")
    before = pii(bob)
    assert len(before) == 4
    symlink = {"symlinks": {"identifiers": [{"namespace": "pg://db", "name": "clean", "type": "TABLE"}]}}
    for outcome, words in (
        (send(ann, "a1", "pg://db/raw", MART, "id", 5, **OVERWRITE), "another account"),
        (send(ann, "a2", "pg://db/raw", "pg://db/clean", "id", 5, **tagged_as("sales")), "keeps the tag pii"),
        (send(ann, "a3", "pg://db/raw", MART, "id", 6, **symlink), "stay apart"),
        (script(ann, "CREATE TABLE report AS SELECT id AS contact FROM people"), "another account"),
    ):
        assert words in " ".join(outcome.warnings)
    send(guarded.admin, "x", "pg://db/raw", MART, "id", 1)
    assert pii(bob) == before
    script(bob, "CREATE TABLE report AS SELECT town AS contact FROM people")
    send(bob, "b3", "pg://db/raw", MART, "id", 9, **OVERWRITE)
    assert pii(bob) == {f"{PEOPLE}#contact", "pg://db/clean#contact"} and guarded.operator.check().ok


def test_a_script_stays_its_importer_s_when_a_scan_finds_its_table(guarded, tmp_path):
    def sql(column):
        return stream(f"CREATE TABLE report AS SELECT {column} FROM people", "report.sql")

    options = {"tables": {"people": PEOPLE, "report": "out/report.csv"}}
    (tmp_path / "out").mkdir()
    (tmp_path / "out/report.csv").write_text("id\n1\n")
    guarded.admin.ingest(tmp_path / "out")
    guarded.bob.imports.sql(sql("contact"), **options)
    (tmp_path / "out/report.csv").write_text("id,contact\n1,a\n")
    guarded.admin.ingest(tmp_path / "out")
    assert "out/report.csv#contact" in pii(guarded.bob)
    (warning,) = guarded.bob.imports.sql(sql("town AS contact"), **options).warnings
    assert warning.startswith("out/report.csv#contact loses email, pii")
    assert "out/report.csv#contact" not in pii(guarded.bob)


def test_file_commands_neither_shed_a_tag_nor_make_it_one_s_own(guarded):
    ann, admin, file = guarded.ann, guarded.admin, "shared/a.csv"
    admin.directories.add("shared")
    admin.access.grant("shared", "everyone", "rwd")
    ann.files.upload(("a.csv", CSV), directory="shared")
    admin.tags.add(f"{file}#contact", "pii")
    copy(guarded.bob, file, MART)
    dropped = ann.files.upload(("a.csv", b"id,town\n1,b\n"), directory="shared", mode="overwrite")[0]
    assert f"{MART}#contact" in pii(admin) and any("keeps pii" in each for each in dropped.warnings)
    ann.files.upload(("a.csv", CSV), directory="shared", mode="overwrite")
    for action in (
        lambda: ann.tags.remove(f"{file}#contact", "pii"),
        lambda: ann.blocks.add(f"{MART}#contact", "pii", "not wanted"),
        lambda: ann.rename(f"{file}#contact", "other"),
    ):
        with pytest.raises(RefusedError, match="whoever assigned it"):
            action()
    ann.files.delete(file)
    assert f"{MART}#contact" in pii(admin) and admin.tags.remove(f"{file}#contact", "pii").commit
    assert f"{MART}#contact" not in pii(admin)


def test_what_an_axiom_tags_by_is_protected(guarded):
    town = CONTACT.replace("contact", "town")
    guarded.ann.tags.add(f"{PEOPLE}#town", "pii")  # which must not stand in for the class
    insert(guarded.admin, ":Personal rdfs:subClassOf [ owl:onProperty kgl:tag; owl:hasValue <urn:kglake:tag:pii> ]")
    insert(guarded.admin, f":Short rdfs:subClassOf :Text . {town} a :Personal, :Short")
    with pytest.raises(RefusedError, match="rests on that"):
        delete(guarded.ann, f"{town} a :Personal")
    assert delete(guarded.ann, f"{town} a :Short").commit


def test_loose_rdf_is_the_admins(guarded):
    ann = guarded.ann
    loaded = insert(guarded.admin, ":tax a skos:Concept; skos:prefLabel 'Tax'; :note [ :text 'old' ]").commit
    for action in (
        lambda: delete(ann, ":tax skos:prefLabel 'Tax'"),
        lambda: insert(ann, ":tax skos:altLabel 'Levy'"),
        lambda: insert(ann, ":tax a dcat:Dataset"),
        lambda: insert(ann, ":new :p 1"),
        lambda: insert(ann, ":d a dcat:Dataset; dct:title 'D'; dcat:theme :tax . :tax skos:altLabel 'Levy'"),
        lambda: ann.update("DELETE WHERE { ?note <urn:x:text> ?text }"),
        lambda: ann.describe("urn:x:tax", title="Mine"),
        lambda: ann.revert(loaded),
    ):
        with pytest.raises(RefusedError, match="loose RDF"):
            action()
    own = insert(ann, ":d a dcat:Dataset; dct:title 'D'; dct:publisher :us . :us rdfs:label 'Us'").commit
    assert ann.revert(own).commit and insert(ann, f"{CONTACT} dct:subject :tax; :note [ :text 'mine' ]").commit
    portal = """
        @prefix dcat: <http://www.w3.org/ns/dcat#> . @prefix skos: <http://www.w3.org/2004/02/skos/core#> .
        <urn:x:sales> a dcat:Dataset; dcat:theme <urn:x:tax>, <urn:x:trade> .
        <urn:x:tax> skos:altLabel "Levy" . <urn:x:trade> skos:prefLabel "Trade" .
    """
    assert "only admins change" in " ".join(ann.imports.dcat(stream(portal, "portal.ttl")).warnings)
    assert holds(ann, ":sales dcat:theme :tax . :trade skos:prefLabel 'Trade'") and not holds(ann, "?s ?p 'Levy'")


def tag_by(door, lake, field, tag):
    table, _, column = field.partition("#")
    if door == "command":
        lake.tags.add(field, tag)
    elif door == "sheet":
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "sheet.csv").write_text(f"path,tags\n{field},{tag}\n")
            lake.annotate(Path(folder, "sheet.csv"))
    elif door == "update":
        insert(lake, f"<{lake.show(field).iri}> kgl:tag <urn:kglake:tag:{tag}>")
    elif door == "event":
        facet = {"tags": [{"key": tag, "value": "true", "field": column}]}
        send(lake, f"e{len(lake.runs.ls())}", "pg://db/raw", table, minute=30, tags=facet)
    else:
        with lake.run("tagger") as run:
            run.annotate(field, tags=[tag])


@pytest.mark.parametrize("door", ["command", "sheet", "update", "event", "run"])
def test_a_second_assignment_of_a_tag_counts(guarded, door):
    ann, bob, field = guarded.ann, guarded.bob, f"{MART}#contact"
    copy(guarded.admin, PEOPLE, MART, "town")
    first = "event" if door == "event" else "command"
    tag_by(first, ann, field, "pii")
    assigned = ann.history()[0].id
    tag_by(door, bob, field, "pii" if door == "event" else "PII")
    for action in (
        lambda: ann.tags.remove(field, "pii"),
        lambda: ann.revert(assigned, force=True),
        lambda: ann.revert(ann.history()[0].id, force=True),
        lambda: send(ann, "later", "pg://db/raw", MART, minute=40, **tagged_as("sales")),
        lambda: ann.tags.remove(field, "pii"),
    ):
        with suppress(RefusedError):
            action()
        assert masked(bob, MART) == {field}
    assert bob.tags.add(field, "pii") and not bob.tags.add(field, "pii").commit
    guarded.admin.tags.remove(field, "pii")
    ann.tags.add(field, "pii")
    assert ann.tags.remove(field, "pii").commit and guarded.operator.check().ok


def test_a_mask_takes_every_spelling_and_a_hidden_one_is_not_told(guarded):
    ann, bob, admin = guarded.ann, guarded.bob, guarded.admin
    ann.tags.add(f"{PEOPLE}#town", "PII")
    assert masked(bob, PEOPLE) == masked(bob, PEOPLE, " Pii") == {f"{PEOPLE}#contact", f"{PEOPLE}#town"}
    private = bob.files.upload(("own.csv", CSV))[0].path
    bob.tags.add(f"{private}#contact", "Merger")
    bob.owners.add(private, "Deal Team")
    assert not ann.tags.add(f"{PEOPLE}#id", "merger").warnings and ann.show(f"{PEOPLE}#id").tags == ("merger",)
    assert ann.owners.add(PEOPLE, "deal team").commit and ann.show(PEOPLE).owners == ("deal team",)
    assert masked(bob, PEOPLE, "Merger") | masked(bob, private, "merger") == {f"{PEOPLE}#id", f"{private}#contact"}
    assert [tag.count for tag in bob.tags.ls() if tag.label.lower() == "merger"] == [2]
    assert len(bob.query(name="owned-by", parameters={"owner": "DEAL TEAM"}).rows) == 2
    admin.tags.nest("merger", "pii")
    assert {f"{private}#contact", f"{PEOPLE}#id"} <= pii(bob)
    assert bob.tags.remove(f"{private}#contact", "MERGER").commit and guarded.operator.check().ok


def test_an_ordinary_account_s_concept_captures_no_name(guarded):
    ann, bob, town = guarded.ann, guarded.bob, f"{PEOPLE}#town"
    labels = "a skos:Concept; skos:prefLabel 'secret'; skos:altLabel 'pii'"
    insert(ann, f":d a dcat:Dataset; dct:title 'D'; dcat:theme :c . :c {labels}")
    portal = f"<urn:x:e> a d:Dataset; d:theme <urn:x:f> . <urn:x:f> {labels} ."
    prefixes = "@prefix skos: <http://www.w3.org/2004/02/skos/core#> . @prefix d: <http://www.w3.org/ns/dcat#> ."
    ann.imports.dcat(stream(prefixes + portal, "portal.ttl"))
    insert(ann, f":f {labels}")
    delete(ann, ":d dcat:theme :c")
    for concept in (":c", ":f"):
        with pytest.raises(RefusedError, match="make a tag of"):
            insert(ann, f"{CONTACT} kgl:tag {concept}")
    bob.tags.add(town, "pii", "secret")
    assert {tag.iri for tag in bob.tags.ls()} == {f"urn:kglake:tag:{name}" for name in ("email", "pii", "secret")}
    assert masked(bob, PEOPLE, "secret") == {town}


def test_a_tag_that_raw_rdf_only_named_is_declared_when_it_is_assigned(guarded):
    insert(guarded.ann, f"{CONTACT} kgl:stops <urn:kglake:tag:sales>")
    assert guarded.ann.tags.add(PEOPLE, "sales").commit and guarded.operator.check().ok


def test_a_merge_leaves_a_tag_with_those_who_assigned_it(guarded):
    ann, bob, admin = guarded.ann, guarded.bob, guarded.admin
    with admin.run("fill") as run:
        run.write(MART, {name: run.read("pg://db/raw", name)[name] for name in ("town", "id")})
    ann.tags.add(f"{MART}#town", "pii", "religion")
    ann.tags.add(f"{PEOPLE}#id", "pii")
    bob.tags.add(f"{MART}#id", "pii")
    admin.imports.alias(PEOPLE, MART)
    insert(admin, ":faith a skos:Concept; skos:prefLabel 'Faith'; skos:altLabel 'Religion'")
    for lake, field, tag in ((bob, "town", "pii"), (bob, "town", "faith"), (ann, "id", "pii"), (bob, "id", "pii")):
        with pytest.raises(RefusedError, match="whoever assigned it"):
            lake.tags.remove(f"{PEOPLE}#{field}", tag)
    assert (bob.why(f"{PEOPLE}#town", "pii").by, bob.why(f"{PEOPLE}#id", "pii").by) == ("ann", "ann and bob")
    assert ann.tags.remove(f"{PEOPLE}#town", "pii", "faith").commit and not ann.show(f"{PEOPLE}#town").tags


@pytest.mark.parametrize("way", ["tag", "same tag", "edge", "nest"])
def test_an_ordinary_account_s_block_ends_when_it_would_stop_another_s_tag(guarded, way):
    ann, bob, admin, field, town = guarded.ann, guarded.bob, guarded.admin, f"{MART}#contact", f"{PEOPLE}#town"
    copy(ann, PEOPLE, MART, "town")
    copy(ann, PEOPLE, "pg://db/kept", "town", pipeline="kept")
    tag = "sales" if way == "nest" else "pii"
    (bob if way == "nest" else ann).tags.add(town, tag)
    for lake, blocked in ((ann, field), (admin, "pg://db/kept#contact")):
        lake.blocks.add(blocked, tag, "harmless")
    bob.tags.add(f"{PEOPLE}#id", "pii")
    assert field not in pii(bob)
    outcome = {
        "tag": lambda: bob.tags.add(town, "email"),
        "same tag": lambda: bob.tags.add(town, "pii"),
        "edge": lambda: copy(bob, PEOPLE, MART, pipeline="other"),
        "nest": lambda: admin.tags.nest("sales", "pii"),
    }[way]()
    assert "by ann is lifted" in " ".join(outcome.warnings) and masked(bob, MART, tag) == {field}
    assert not masked(bob, "pg://db/kept", tag) and guarded.operator.check().ok


def first_day(team, folder):
    admin, bob = team.admin, team.bob
    admin.ingest(folder)
    admin.directories.add("shared")
    admin.access.grant("shared", "everyone", "rwd")
    admin.tags.nest("email", "pii")
    admin.tags.add(f"{PEOPLE}#contact", "email")
    bob.files.upload(("a.csv", CSV), directory="shared")
    bob.tags.add("shared/a.csv#contact", "pii")
    bob.files.upload(("own.csv", CSV))
    copy(bob, PEOPLE, MART, id="b0")
    copy(bob, MART, "@bob/own.csv", pipeline="private")
    copy(bob, "shared/a.csv", "pg://db/from_file", pipeline="file")
    send(bob, "b1", "pg://db/raw", "pg://db/clean", **tagged_as("pii"))
    send(bob, "b2", "pg://db/clean", "pg://db/export")
    script(bob, "CREATE TABLE report AS SELECT contact FROM people")


def second_day(team):
    """What the others go on to say must take effect too."""
    team.admin.tags.add(f"{PEOPLE}#town", "pii")
    copy(team.bob, PEOPLE, "pg://db/later", "town", pipeline="later")
    copy(team.bob, PEOPLE, MART)
    return {f"{PEOPLE}#town", "pg://db/later#contact", "pg://db/blocked#contact"}


def any_write(ann, rng):
    urls = [f"pg://db/{name}" for name in ("mart", "raw", "clean", "export", "report", "from_file", "later")]
    table, other, url = rng.choice([PEOPLE, "shared/a.csv", *urls]), rng.choice([PEOPLE, *urls]), rng.choice(urls)
    column, tag = rng.choice(["contact", "contact", "town", "id"]), rng.choice(["pii", "PII", "email", "sales"])
    field, text = f"{table}#{column}", io.BytesIO()
    ann.query_to(
        text, "CONSTRUCT { ?s ?p ?o } WHERE { ?s ?p ?o FILTER (!isBlank(?s) && !isBlank(?o)) }", format="ntriples"
    )
    rows = sorted(row for row in text.getvalue().decode().splitlines() if any(word in row for word in TELLING))
    row, another = rng.choice(rows), rng.choice(rows)
    s, p, o = row[:-2].split(" ", 2)
    mixed = f"{another.split()[0]} {p} {o}"
    symlink = {"symlinks": {"identifiers": [{"namespace": "pg://db", "name": rng.choice(urls)[8:], "type": "TABLE"}]}}
    facets = rng.choice([OVERWRITE, tagged_as("sales"), tagged_as("pii"), symlink])
    policy, content = rng.choice(["merge", "override"]), rng.choice([CSV, b"id\n1\n"])
    writes = [
        lambda: ann.tags.add(field, tag),
        lambda: ann.tags.remove(field, tag),
        lambda: ann.tags.remove(f"{PEOPLE}#id", tag),
        lambda: insert(ann, f":d a dcat:Dataset; dcat:theme :c . :c a skos:Concept; skos:prefLabel '{tag}'"),
        lambda: ann.tags.unnest("email", "pii"),
        lambda: ann.blocks.add(field, tag, "why not"),
        lambda: ann.rename(field, rng.choice(["contact", "town", "other"])),
        lambda: ann.revert(rng.choice(ann.history()).id, force=True),
        lambda: ann.revert(ann.history()[0].id),
        lambda: ann.update(f"DELETE DATA {{ {row} }}"),
        lambda: ann.update(f"DELETE DATA {{ {row} }}; INSERT DATA {{ {mixed} }}"),
        lambda: ann.update(f"DELETE WHERE {{ {s} ?p ?o }}"),
        lambda: ann.update(f"DELETE WHERE {{ ?s {p} ?o }}"),
        lambda: ann.update(f"INSERT DATA {{ {s} kgl:stops <urn:kglake:tag:{tag}> }}"),
        lambda: ann.load(stream(f"{mixed} .", "one.nt")),
        lambda: ann.changesets.apply(removed=stream(row, f"{rng.random()}.nt")),
        lambda: copy(ann, other, table, column, rng.choice(["copy", "file", "later"]), policy=policy),
        lambda: copy(ann, other, table, column, rng.choice(["copy", "file", "later"]), policy=policy),
        lambda: send(ann, rng.choice(["b1", "b2", "a1", "a2"]), rng.choice(urls), url, column, 9, **facets),
        lambda: send(ann, f"a{rng.random()}", rng.choice(urls), url, column, rng.randrange(60), **facets),
        lambda: script(ann, f"CREATE TABLE report AS SELECT {column} AS contact FROM people"),
        lambda: ann.imports.alias(rng.choice([PEOPLE, "@ann/mine.csv"]), url),
        lambda: ann.files.upload(("a.csv", content), directory="shared", mode=rng.choice(["overwrite", "archive"])),
    ]
    try:
        rng.choice(writes)()
    except KglakeError:
        return False
    return True


TELLING = ("tag", "Tag", "skos", "derivedFrom", "followed", "put>", "Field", "name>", "path>", "openlineage", "Plan")


@seeded(2)
def test_no_writes_of_an_ordinary_account_take_a_field_out_of_another_s_mask(team, tmp_path, seed):
    (tmp_path / "lake").mkdir()
    (tmp_path / "lake/people.csv").write_bytes(CSV)
    first_day(team, tmp_path / "lake")
    ann, bob, rng = team.ann, team.bob, random.Random(seed)
    ann.files.upload(("mine.csv", CSV))
    protected, done = pii(bob), 0
    assert len(protected) == 8
    # Ann is first with a tag that Bob assigns too, and with a block on what the second day brings.
    copy(bob, PEOPLE, "pg://db/blocked", "town", pipeline="blocked")
    ann.tags.add(f"{PEOPLE}#town", "PII")
    ann.blocks.add("pg://db/blocked#contact", "pii", "only mine so far")
    ann.tags.add(f"{PEOPLE}#id", "Pii")
    tag_by(rng.choice(["command", "sheet", "update", "run"]), bob, f"{PEOPLE}#id", "pii")
    protected.add(f"{PEOPLE}#id")

    def expected():
        """A column that an upload leaves out is gone, and nothing to mask."""
        has_contact = "contact" in [each.name for each in bob.show("shared/a.csv").fields]
        return protected - (set() if has_contact else {"shared/a.csv#contact"})

    for _ in range(70):
        done += any_write(ann, rng)
        assert expected() <= pii(bob), [each.message for each in team.operator.history(limit=5)]
    protected |= {bob.show(ref).ref for ref in second_day(team)}  # an alias may have joined a new name to a table
    assert done > 10 and expected() <= pii(bob)
    assert expected() <= {each for ref in {it.partition("#")[0] for it in expected()} for each in masked(bob, ref)}
    assert team.operator.check().ok
