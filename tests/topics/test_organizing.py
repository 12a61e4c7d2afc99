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
from kglake.features.topics import build, outline, places
from kglake.features.topics.inventory import tables_in
from tests.access.answers import answers
from tests.conftest import ROOT
from tests.harness import KGLAKE, Folder, column, insert
from tests.topics import business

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
    assert [each.label for each in top.choices] == ["Agriculture", "Health", "Sports"]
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
    more.write("invoices.csv", "vat,due\n1,2\n")
    organized.ingest(more.path)

    def homes():
        return [home_of(organized, each).label for each in ("tennis_rankings", "influenza", "invoices")]

    assert homes() == ["Sports", "Health", "Not Yet Organized"]
    update = organized.topics.update()
    assert (update.placed, update.drift > 1e-3, organized.topics.update().commit) == (3, True, None)
    assert homes() == ["Sports", "Health", "Other"]
    more.remove("invoices.csv")
    organized.ingest(more.path)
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


def test_a_series_is_listed_under_its_subject_and_tables_without_one_go_to_other(model, lake, tmp_path):
    with pytest.raises(ConflictError, match="no tables"):
        lake.organize()
    files = Folder(tmp_path / "files")
    for number in range(14):
        files.write(f"{10 + 6 * number}-01.csv", "1,2\n3,4\n")
    lake.ingest(files.path)
    assert lake.organize(method="flat").top == () and len(lake.browse().tables) == 14
    for word in SUBJECTS["health"]:
        files.write(f"wxq/wxq_{word}.csv", "wxq,amount\n1,2\n")
    for day in range(1, 27):
        files.write(f"logs/server_requests_{day:02}.csv", "page\nhome\n")
    lake.ingest(files.path)
    lake.organize(method="flat")
    assert [(view.topic.label, len(view.tables)) for view in walk(lake)[1:]] == [
        ("Health", 6),
        ("Server Requests", 26),
        ("Other", 14),
    ]
    assert not lake.topics.update().rebuild


def test_a_business_catalog_gets_its_glossarys_terms_and_then_general_subjects(model, lake, tmp_path):
    business.fill(lake, Folder(tmp_path / "files"))
    lake.tags.define("PII", definition="Personal data of customers and employees.")
    for name in ("dim_customer", "cust_addresses", "employees"):
        lake.tags.add(f"acme/dwh/{name}.csv", "PII")
    lake.tags.add("acme/dwh/abandoned_carts.csv", "Order")
    top = lake.organize(method="flat").top
    labels = {"customers": "Customer", "orders": "Order", "finance": "Finance", "staff": "Workforce", "odd": "Other"}
    labels |= {"shipping": "Logistics", "marketing": "Marketing"}
    assert sorted(top) == sorted(labels.values())
    assert [name for part, name, _ in business.tables() if home_of(lake, name).label != labels[part]] == []


def test_a_topic_is_divided_only_by_labels_that_belong_under_it(model, lake, tmp_path):
    folder = Folder(tmp_path / "files")
    sports = [f"{game}_{what}" for game in ("football", "tennis", "golf") for what in ("scores", "players", "fans")]
    sports += [f"{game}_{what}" for game in ("baseball", "hockey") for what in ("scores", "players", "leagues")]
    others = "wheat maize cancer malaria burglary homicide elections voters schools exams rainfall snow"
    others += " flights airports invoices payments movies songs coal electricity marriages divorces"
    for name in (*sports, *(f"{word}_{what}" for word in others.split() for what in ("north", "south"))):
        folder.write(f"{name}.csv", "n\n1\n")
    lake.ingest(folder.path)
    lake.organize(method="flat")
    views = walk(lake)
    assert all(len(view.choices) <= 12 and "," not in view.topic.label for view in views)
    assert [each.label for each in lake.browse("Sports").choices] == [
        "Baseball",
        "Football",
        "Golf",
        "Hockey",
        "Tennis",
    ]
    assert sorted(each.ref.rpartition("/")[2][:-4] for each in lake.topics.tables("Sports")) == sorted(sports)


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
        assert [home_of(lake, each).label for each in ("golf", "golf_scores")] == ["Sports", "Not Yet Organized"]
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

    # Permissions change after the labels were chosen. A label stays as long as one table that shows it is seen.
    *hidden, left = (each.ref for each in admin.topics.tables("sports"))
    for path in hidden:
        admin.access.place(path, "vault")
    assert [(each.iri, each.label, each.count) for each in team.bob.topics.of(left)] == [(sports.iri, "Sports", 1)]
    everything = told(before).replace('"health": null', "").replace('"state": "healthy"', "")  # of any table
    words = ["health", health.iri, *SUBJECTS["health"], *hidden, "organization:", "effectiveness"]
    assert "wheat" in everything and [word for word in words if word in everything] == []

    more = Folder(tmp_path / "more")
    ingest(admin, more, {"x": ("tuberculosis", "oats")}, tagged=False, name="more")
    assert [each.tag for each in admin.tags.suggest().suggestions] == ["agriculture"]
    admin.forget("more")
    admin.access.grant("vault", "bob", "r")
    assert walk(team.bob) == walk(admin) and team.bob.exports.skos(io.BytesIO()).states


def drawn(lake):
    """The names of the tables in each topic, by the labels that lead to it."""
    paths = {"/".join(each.label for each in (*view.trail, view.topic)[1:]): view.tables for view in walk(lake)[1:]}
    return {path: {each.ref.rpartition("/")[2][:-4] for each in tables} for path, tables in paths.items()}


def test_a_stewards_changes_outlast_a_rebuild_draw_new_tables_and_can_be_undone(organized, tmp_path):
    lake, start = organized, drawn(organized)
    sports, health, farming = map(set, SUBJECTS.values())
    changes = [
        lambda: lake.topics.rename("sports", "  Team   Blue "),
        lambda: lake.topics.move("Team Blue", "Health"),
        lambda: lake.topics.place("Health/Team Blue", "lake/agriculture/cattle.csv"),
        lambda: lake.topics.merge("Agriculture", "Health"),
    ]
    for commit in reversed([change().commit for change in changes]):
        lake.revert(commit)
    assert drawn(lake) == start and not lake.query("ASK { ?topic kgl:curated|kgl:keeps|kgl:standsFor ?any }")

    shell(lake, "topic", "rename", "sports", "Team Blue")
    shell(lake, "topic", "move", "Team Blue", "Health")
    shell(lake, "topic", "place", "Health/Team Blue", "lake/agriculture/cattle.csv")
    shell(lake, "topic", "merge", "Agriculture", "Health")
    assert drawn(lake) == {"Health": health | farming - {"cattle"}, "Health/Team Blue": sports | {"cattle"}}
    iri, more = lake.browse("Team Blue").topic.iri, Folder(tmp_path / "more")
    for name in ("rugby", "oats"):
        more.write(f"{name}.csv", "n\n1\n")
    lake.ingest(more.path)
    for step in (lambda: None, lake.topics.update, *[lambda: lake.organize(method="flat")] * 2):
        step()
        assert [each.label for each in lake.browse().choices] == ["Health"]
        assert drawn(lake)["Health/Team Blue"] == sports | {"cattle", "rugby"}
        assert not {"Sports", "Agriculture"} & {view.topic.label for view in walk(lake)}
    assert lake.browse("Team Blue").topic.iri == iri and lake.check().ok
    assert len(column(lake, "SELECT ?table { ?topic skos:prefLabel 'Health'; kgl:covers ?table }")) == 20

    shell(lake, "topic", "move", "Team Blue", "/")
    for wrong, error, words in (
        (lambda: lake.topics.rename("Team Blue", "health"), ConflictError, "Merge the two"),
        (lambda: lake.topics.rename("Team Blue", " "), InvalidInputError, "characters"),
        (lambda: lake.topics.rename("Team Blue", "x" * 81), InvalidInputError, "at most 80"),
        (lambda: lake.topics.rename("", "Everything"), InvalidInputError, "not a stored topic"),
        (lambda: lake.topics.merge("Health", "Health"), InvalidInputError, "into itself"),
        (lambda: lake.topics.move("Health", lake.browse("Health").choices[0].iri), InvalidInputError, "under it"),
        (lambda: lake.topics.place("Health", "lake/sports"), InvalidInputError, "not one of the lake's tables"),
        (lambda: lake.topics.place("Health"), InvalidInputError, "at least one"),
    ):
        with pytest.raises(error, match=words):
            wrong()
    for topic in ("Health", "Team Blue"):
        shell(lake, "topic", "release", topic)
    lake.forget("more")
    lake.organize(method="flat")
    assert drawn(lake) == start and len(column(lake, "SELECT ?label { ?label kgl:labelText ?text }")) == 3


def test_a_stewards_topic_follows_its_tables_through_renames_and_goes_with_the_last(organized, built):
    lake = organized
    lake.topics.rename("Sports", "Team Blue")
    lake.topics.place("Team Blue", "lake/health/asthma.csv")
    lake.rename("lake/health/asthma.csv", "lungs.csv")
    lake.organize(method="flat")
    assert home_of(lake, "lungs").label == "Team Blue"
    lake.forget("lake")
    lake.ingest(built[0].path, name="again")
    assert lake.organize(method="flat").top == ("Agriculture", "Health", "Team Blue")
    lake.forget("again")
    lake.ingest(built[0].path / "health")
    assert lake.organize(method="flat").top == ()
    assert not lake.query("ASK { ?topic kgl:curated|kgl:keeps|kgl:labelText ?any }")


def test_a_change_to_a_topic_during_a_rebuild_is_not_lost(organized, monkeypatch):
    def interrupted(*given, whole=build.build_tree):
        organized.topics.rename("Sports", "Games")
        return whole(*given)

    monkeypatch.setattr(build, "build_tree", interrupted)
    with pytest.raises(ConflictError, match="changed a topic meanwhile"):
        organized.organize(method="flat")
    assert "Games" in drawn(organized)


def test_only_admins_change_topics_which_shows_no_hidden_label_and_loses_no_hidden_table(model, team, tmp_path):
    admin, ann, bob, operator = team.admin, team.ann, team.bob, team.operator
    ingest(admin, Folder(tmp_path / "files"))
    ann.files.upload(*((f"{name}.csv", b"n\n1\n") for name in ("burglaries", "arrests", "homicides")))
    operator.organize(method="flat")
    secret = home_of(ann, "arrests")
    assert secret.label == "Crime" and secret.iri not in str(walk(admin))
    for call, *given in (
        ("rename", "Games"),
        ("merge", "Health"),
        ("move", "Health"),
        ("release",),
        ("place", "lake/health/asthma.csv"),
    ):
        with pytest.raises(RefusedError):
            getattr(bob.topics, call)("Sports", *given)
    with pytest.raises(NotFoundError):
        admin.topics.rename(secret.iri, "Mine")

    operator.topics.rename("Crime", "Project Falcon")
    operator.topics.place("Project Falcon", "lake/sports/golf.csv")
    for step in (lambda: None, lambda: admin.organize(method="flat"), lambda: admin.topics.move(secret.iri, "Health")):
        told = [step(), walk(bob), bob.history(), list(bob.query("SELECT * { ?s ?p ?o FILTER isLiteral(?o) }").rows)]
        assert not [word for word in ("falcon", "crime", "arrests") if word in str(told).lower()]
        assert home_of(bob, "golf").iri == secret.iri
        assert {each.ref for each in ann.topics.tables("Project Falcon")} == {
            "lake/sports/golf.csv",
            *(f"@ann/{name}.csv" for name in ("burglaries", "arrests", "homicides")),
        }
    assert [each.count for each in ann.topics.of("@ann/arrests.csv")] == [10, 4]
