"""Organizing a catalog into topics, browsing and exporting them, and learning tags."""

import io
import json
import os
import pty
import shutil
import subprocess

import numpy as np
import pyshacl
import pytest
import rdflib
from click.testing import CliRunner
from rdflib.namespace import SH, SKOS

from kglake import ConflictError, InvalidInputError, Lake, NotFoundError, RefusedError, ShapeError
from kglake.cli import command
from kglake.features.topics import outline, places
from kglake.features.topics.inventory import tables_in
from tests.access.answers import answers
from tests.conftest import ROOT
from tests.harness import KGLAKE, Folder, column, insert

SUBJECTS = {
    "sports": ("football", "tennis", "basketball", "golf", "baseball", "hockey"),
    "health": ("cancer", "malaria", "diabetes", "vaccines", "asthma", "hospitals"),
    "agriculture": ("wheat", "barley", "maize", "potatoes", "cattle", "orchards"),
}


def write(folder, subject, words, tagged=True):
    """One table for each word. The last has no text field."""
    for word in words:
        text = f"kind,amount\n{word},1\n{subject},2\n" if word != words[-1] else f"{word},amount\n1,2\n"
        folder.write(f"{subject}/{word}.csv", text)
    return [f"{subject}/{word}.csv,{word.title()} figures,{subject * tagged}\n" for word in words]


def ingest(lake, folder, subjects=SUBJECTS, tagged=True, name="lake"):
    rows = [row for subject, words in subjects.items() for row in write(folder, subject, words, tagged)]
    tags = Folder(folder.path.parent).write(f"{name}.csv", "path,title,tags\n" + "".join(rows))
    lake.ingest(folder.path, name=name, tags=tags)


def walk(lake, topic=""):
    view = lake.browse(topic)
    return [view, *(below for each in view.choices for below in walk(lake, each.iri))]


def home_of(lake, word):
    [table] = [each for each in lake.topics.tables() if each.ref.endswith(f"/{word}.csv")]
    return lake.topics.of(table.ref)[-1]


def shell(lake, *arguments, status=0):
    done = CliRunner().invoke(command, ["--home", str(lake.home), *map(str, arguments)], catch_exceptions=False)
    assert done.exit_code == status, done.output
    return done.stdout


@pytest.fixture(scope="module")
def built(model, tmp_path_factory):
    files = Folder(tmp_path_factory.mktemp("organized") / "files")
    with Lake.open(files.path.parent / "home", actor="ada") as lake:
        ingest(lake, files)
        report = lake.organize(method="clustering")
    return files, report


@pytest.fixture
def organized(built, home):
    """A copy of the organized lake, whose source stays as it is."""
    shutil.copytree(built[0].path.parent / "home", home)
    with Lake.open(home, actor="ada") as lake:
        yield lake


def test_tables_on_one_subject_share_a_labelled_topic(organized, built):
    top = organized.browse()
    assert [each.label.split(", ")[0] for each in top.choices] == ["Agriculture", "Health", "Sports"]
    assert (top.topic.count, top.trail, top.tables) == (18, (), ())
    for subject, words in SUBJECTS.items():
        view = organized.browse(subject)
        assert {each.ref for each in view.tables} == {f"lake/{subject}/{word}.csv" for word in words}
        assert (view.trail, view.topic) == ((top.topic,), home_of(organized, words[0]))
        assert set(view.topic.examples) < set(view.tables)
    first = organized.browse("health", limit=4)
    rest = organized.browse(first.topic.iri, cursor=first.next_cursor, limit=4)
    assert (first.tables + rest.tables, rest.next_cursor) == (organized.topics.tables("Health"), None)
    with pytest.raises(NotFoundError, match="Its topics are: Agriculture"):
        organized.browse("cooking")
    assert [each.name for each in built[1].scores] == ["clustering", "flat", "topics"]


def test_sparql_walks_both_schemes_and_topics_are_no_tags(organized, built):
    under = """SELECT ?path { ?top skos:topConceptOf kgl:Topics; skos:prefLabel ?label . FILTER STRSTARTS(?label, "Sp")
        ?top ^skos:broader*/kgl:member/kgl:path ?path }"""
    assert column(organized, under) == sorted(f"lake/sports/{word}.csv" for word in SUBJECTS["sports"])
    [(score, method, actor, held)] = organized.query(
        """SELECT ?score ?method ?actor (COUNT(DISTINCT ?held) AS ?n) { kgl:Topics prov:wasDerivedFrom ?graph .
        ?graph kgl:effectiveness ?score; kgl:method ?method; prov:wasAttributedTo/rdfs:label ?actor .
        GRAPH ?graph { ?root skos:topConceptOf ?graph; ^skos:broader*/kgl:member ?held } }
        GROUP BY ?score ?method ?actor"""
    ).rows
    assert (score, method, actor, held) == (pytest.approx(built[1].scores[0].effectiveness), "clustering", "ada", 18)
    label = home_of(organized, "golf").label
    organized.tags.add("lake/sports/golf.csv", label)
    assert {each.label.lower() for each in organized.tags.ls()} == {*SUBJECTS, label.lower()}
    assert all(each.iri.startswith("urn:kglake:tag:") for each in organized.tags.ls())
    assert organized.check().ok


def test_an_export_meets_the_integrity_shapes_which_refuse_what_breaks_skos(organized, tmp_path):
    report = organized.exports.skos(path := tmp_path / "topics.rdf")
    graph, shapes = rdflib.Graph().parse(path), rdflib.Graph().parse(ROOT / "shapes/skos.ttl")
    concepts = set(graph.subjects(rdflib.RDF.type, SKOS.Concept))
    assert len(concepts) == report.topics + report.states > 6
    assert all(len(list(graph.objects(each, SKOS.prefLabel))) == 1 for each in concepts)
    shapes.add((rdflib.URIRef("urn:kglake:shape:Concept"), SH.targetClass, SKOS.Concept))
    assert pyshacl.validate(graph, shacl_graph=shapes)[0]
    narrow, broad = next(graph.subject_objects(SKOS.broader))
    graph.add((narrow, SKOS.related, broad))
    assert "S27" in pyshacl.validate(graph, shacl_graph=shapes)[2]
    one, other = (f"<{each.iri}>" for each in organized.browse().choices[:2])
    for broken in (
        f"{one} a skos:ConceptScheme",
        f"{one} skos:broader {other}",
        f"{one} skos:prefLabel 'Second'",
        f"{one} skos:altLabel 'a'; skos:hiddenLabel 'a'",
        f"{one} skos:exactMatch :a; skos:broadMatch :a",
        f":a kgl:covers :b; a skos:Concept; skos:inScheme kgl:Topics; skos:broader :a, {one}, {other}",
    ):
        with pytest.raises(ShapeError):
            insert(organized, broken)


def test_tables_come_and_go_without_a_rebuild_and_one_keeps_the_iris(organized, tmp_path):
    before, more = {each.iri for each in organized.browse().choices}, Folder(tmp_path / "more")
    assert organized.topics.update() == organized.topics.update(dry_run=True)
    assert organized.topics.update().drift == pytest.approx(0, abs=1e-4)
    more.write("tennis_rankings.csv", "player\nsomeone\n")
    more.write("influenza.csv", "illness\nfever\n")
    organized.ingest(more.path)
    assert home_of(organized, "tennis_rankings") == home_of(organized, "golf")
    assert home_of(organized, "influenza").label == "Not Yet Organized"
    update = organized.topics.update()
    assert (update.placed, update.drift > 1e-3, organized.topics.update().commit) == (2, True, None)
    assert home_of(organized, "influenza") == home_of(organized, "malaria")
    assert organized.organize(seed=1, method="flat", dry_run=True).commit is None
    assert organized.organize(dimensions=2, method="clustering").kept == 3
    assert {each.iri for each in organized.browse().choices} == before
    assert len(column(organized, "SELECT ?g { GRAPH ?g { ?root skos:topConceptOf ?g } }")) == 2

    more.remove("influenza.csv")
    organized.ingest(more.path)
    held = "SELECT ?o { { ?s kgl:member|kgl:covers ?o } UNION { GRAPH ?g { ?s kgl:member ?o } } }"
    assert organized.browse().topic.count == 19 and "influenza" not in str(column(organized, held))
    organized.forget("lake")
    assert [each.ref for each in organized.topics.tables()] == ["more/tennis_rankings.csv"]
    assert organized.topics.update().rebuild
    assert len(column(organized, "SELECT ?topic { ?topic skos:inScheme kgl:Topics }")) == 1


def test_browsing_follows_small_commits_without_reading_every_table_again(organized, tmp_path, monkeypatch):
    lake, more, golf, read = organized, Folder(tmp_path / "more"), "lake/sports/golf.csv", []
    monkeypatch.setattr(places, "tables_in", lambda *given: read.extend(found := tables_in(*given)) or found)
    more.write("tennis_rankings.csv", "player\nsomeone\n")
    more.write("unknown.csv", "n\n1\n")
    for change in (
        lambda: lake.tags.add(golf, "outdoors"),
        lambda: lake.describe(golf, title="Aces"),
        lambda: lake.rename("lake/health/asthma.csv", "lungs.csv"),
        lambda: lake.ingest(more.path),
        lambda: lake.tags.add("more/unknown.csv", "health"),
        lambda: lake.update("DELETE WHERE { ?topic kgl:member ?t . ?t dct:title 'Aces' }"),
        lambda: lake.forget("more"),
        lambda: lake.revert(lake.history()[0].id),
    ):
        walk(lake)
        read.clear()
        change()
        followed = walk(lake)
        assert len(read) <= 2
        with monkeypatch.context() as afresh:
            afresh.setattr(outline, "_kept", {})
            assert followed == walk(lake)


def test_a_purge_reaches_labels_and_a_revert_undoes_an_organization(organized):
    commit = organized.history()[0].id
    organized.purge("agriculture")
    assert "agriculture" not in str(walk(organized)).lower() and organized.browse().topic.count == 18
    organized.revert(commit)
    with pytest.raises(ConflictError, match="kglake organize"):
        organized.browse()


def test_a_lake_without_tags_gets_labels_and_tables_that_are_alike_get_ranges(model, lake, tmp_path):
    with pytest.raises(ConflictError, match="no tables"):
        lake.organize()
    files = Folder(tmp_path / "files")
    write(files, "health", SUBJECTS["health"])
    for day in range(1, 27):
        files.write(f"logs/server_requests_{day:02}.csv", "page\nhome\n")
    lake.ingest(files.path)
    lake.organize(method="clustering")
    views = walk(lake)
    assert all(len(view.choices) + len(view.tables) <= 12 for view in views)
    assert all(len({each.label for each in view.choices}) == len(view.choices) for view in views)
    assert sum(len(view.tables) for view in views) == 32
    assert "Health" in home_of(lake, "cancer").label
    assert home_of(lake, "server_requests_01").label == "requests 01 to 09"


def test_files_named_by_numbers_get_ranges_and_no_invented_subject(model, lake, tmp_path):
    files = Folder(tmp_path / "files")
    for number in range(14):
        files.write(f"{10 + 6 * number}-01.csv", "1,2\n3,4\n")
    lake.ingest(files.path)
    assert lake.organize(method="flat").top == ("10 01 to 46 01", "52 01 to 88 01")


def test_tags_are_suggested_from_this_lake_or_another_and_stay_apart_until_accepted(organized, tmp_path):
    new = {"a": ("soccer", "rugby"), "b": ("tuberculosis",)}
    ingest(organized, Folder(tmp_path / "new"), new, tagged=False, name="new")
    wanted = {("new/a/soccer.csv", "sports"), ("new/a/rugby.csv", "sports"), ("new/b/tuberculosis.csv", "health")}
    assert {(each.ref, each.tag) for each in organized.tags.suggest().suggestions} == wanted
    assert {(each.ref, each.tag) for each in organized.tags.suggestions()} == wanted
    assert not organized.show("new/a/rugby.csv").tags
    organized.tags.dismiss("new/a/soccer.csv")
    organized.tags.accept("new/a")
    assert organized.show("new/a/rugby.csv").tags == ("sports",)
    assert [each.ref for each in organized.tags.suggest().suggestions] == ["new/b/tuberculosis.csv"]

    with Lake.open(tmp_path / "other") as other:
        ingest(other, Folder(tmp_path / "theirs"), {"c": ("oats",)}, tagged=False)
        with pytest.raises(ConflictError, match="nothing to learn from"):
            other.tags.suggest()
        assert "lake/c/oats.csv  agriculture" in shell(other, "tag", "suggest", "--from", organized.home)


def test_a_taxonomy_is_scored_beside_the_baselines(organized, tmp_path):
    def score(text):
        prologue = "@prefix skos: <http://www.w3.org/2004/02/skos/core#> . @prefix : <urn:x:> ."
        return organized.topics.score(Folder(tmp_path).write("taxonomy.ttl", prologue + text), method="flat")

    found = score(
        ":all skos:narrower :a . :b skos:broader :all; skos:altLabel 'Health'@en . :a skos:prefLabel 'sports'."
    )
    assert (found.concepts, found.tags, found.tables) == (3, 2, 12)
    assert [each.name for each in found.scores] == ["taxonomy", "flat", "clustering"]
    assert found.scores[0].effectiveness == pytest.approx(found.scores[1].effectiveness)  # it is the flat list
    for text, words in (
        (":a skos:broader :b . :b skos:broader :a .", "cycle"),
        (":a :b :c .", "no SKOS concepts"),
        (":a skos:broader :b .", "kglake tag ls"),
    ):
        with pytest.raises(InvalidInputError, match=words):
            score(text)


def test_the_shell_prints_topics_and_walks_them_in_a_terminal(organized):
    assert "All tables (18 tables)" in shell(organized, "browse")
    assert "lake/health/asthma.csv" in shell(organized, "browse", "--tables")
    assert len(shell(organized, "browse", "--depth", 2).splitlines()) == 3
    assert json.loads(shell(organized, "browse", "--of", "lake/sports/golf.csv", "--json"))[0]["count"] == 6
    assert "No rebuild is due" in shell(organized, "organize", "--update")
    shell(organized, "organize", "--update", "--seed", 1, status=2)
    organized.close()
    ours, theirs = pty.openpty()
    os.write(ours, b"99\n2\n1\nu\nq\n")
    subprocess.run(
        [*KGLAKE, "--home", organized.home, "browse"], stdin=theirs, stdout=theirs, stderr=theirs, check=True
    )
    screen = os.read(ours, 1 << 16).decode()
    for each in (ours, theirs):
        os.close(each)
    assert "no choice 99" in screen and "All tables > Health" in screen and "asthma.csv: kind, amount" in screen


def test_vectors_are_organized_without_a_home(lake, tmp_path):
    vectors, numbers = np.random.default_rng(0).normal(size=(12, 4)), np.arange(12)
    arrays = {"counts": numbers + 1, "table": numbers // 2, "tag_attribute": numbers, "tag_index": numbers % 4}
    np.savez(given := tmp_path / "in.npz", vectors=vectors, **arrays)
    said = shell(lake, "organize", "--vectors", given, "--output", out := tmp_path / "out.json", "--dimensions", 2)
    dimensions = json.loads(out.read_text())["dimensions"]
    states = {each for dimension in dimensions for below in dimension["children"].values() for each in below}
    assert len(dimensions) == 2 and states >= {f"a{number}" for number in numbers} and "annealing" in said
    assert not lake.home.exists()


def test_without_the_model_topics_can_still_be_browsed(organized, tmp_path):
    organized.close()
    with Lake.open(organized.home, settings={"embedding_model": str(tmp_path / "absent")}) as lake:
        lake.files.upload(("golf_scores.csv", b"hole\n1\n"))
        assert home_of(lake, "golf_scores") == home_of(lake, "golf")
        with pytest.raises(ConflictError, match="KGLAKE_EMBEDDING_MODEL"):
            lake.organize()
        for wrong in ({"dimensions": 0}, {"seed": -1}, {"method": "best"}):
            with pytest.raises(InvalidInputError):
                lake.organize(**wrong)


def test_an_account_sees_no_topic_label_or_count_that_comes_only_from_hidden_tables(model, team, tmp_path):
    admin, files = team.admin, Folder(tmp_path / "files")
    ingest(admin, files)
    admin.directories.add("vault")
    admin.access.grant("vault", "ann", "r")
    admin.access.place("lake/health", "vault")
    before = admin.organize(method="clustering").commit
    health, sports = home_of(admin, "asthma"), home_of(admin, "golf")
    assert walk(team.ann) == walk(admin)

    def told(*states):
        # The built-in ontology defines terms such as kgl:effectiveness for everyone.
        found = [answer for question, answer in answers(team, "bob", states).items() if question != "/ontology"]
        return json.dumps([each for each in found if not str(each).startswith("NotFoundError")]).lower()

    assert [each.count for each in (team.bob.browse().topic, *team.bob.browse().choices)] == [12, 6, 6]
    assert team.bob.browse("sports").topic == sports and team.bob.exports.skos(io.BytesIO()).states == 0
    for refused in (team.bob.organize, lambda: insert(team.bob, f"<{sports.iri}> skos:altLabel 'Mine'")):
        with pytest.raises(RefusedError):
            refused()

    # Permissions change after the labels were chosen. One table is left in a topic whose label draws on others.
    sources = column(admin, f"SELECT ?path {{ <{sports.iri}> kgl:labelledBy/kgl:drawsOn/kgl:path ?path }}")
    left, *hidden = sorted((each.ref for each in admin.topics.tables("sports")), key=sources.__contains__)
    for path in hidden:
        admin.access.place(path, "vault")
    [topic] = team.bob.topics.of(left)
    assert (topic.iri, topic.count) == (sports.iri, 1) and topic.label != sports.label
    assert not team.bob.query(f"ASK {{ <{sports.iri}> skos:prefLabel ?label }}")
    everything = told(before).replace('"health": null', "").replace('"state": "healthy"', "")  # of any table
    words = ["health", health.iri, *SUBJECTS["health"], *hidden, "organization:", "effectiveness"]
    assert "wheat" in everything and [word for word in words if word in everything] == []

    more = Folder(tmp_path / "more")
    ingest(admin, more, {"x": ("tuberculosis", "oats")}, tagged=False, name="more")
    assert [each.tag for each in admin.tags.suggest().suggestions] == ["agriculture"]
    admin.forget("more")
    admin.access.grant("vault", "bob", "r")
    assert walk(team.bob) == walk(admin) and team.bob.exports.skos(io.BytesIO()).states
