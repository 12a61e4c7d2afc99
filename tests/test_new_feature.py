"""The core names no feature: a copy of kglake gains one folder and loses several, and no other file changes."""

import os
import re
import shutil
from collections import Counter
from itertools import count
from pathlib import Path

import pytest

from kglake import InvalidInputError, Lake, RefusedError
from kglake.kernel.features import offered
from kglake.kernel.settings import feature_groups, read_settings
from kglake.store.traits import prefixes
from kglake.store.vocabulary import KGL
from tests.harness import Server, Team, column, run

ROOT = Path(__file__).parent.parent
DELETED = ("atlas", "backup", "changesets", "collibra", "replicas", "sync", "tiers", "warehouse", "zones")
TABLE, TEXT = "lake/sales/2024.csv", "Quokka <b>counts</b> are estimates"
SHOWN = "Quokka &lt;b&gt;counts&lt;/b&gt; are estimates"


@pytest.fixture(scope="module")
def altered(tmp_path_factory):
    """The options that start a process from the copy. A fork cannot honour PYTHONSAFEPATH, so each starts anew."""
    root = tmp_path_factory.mktemp("altered")
    for name in ("kglake", "ontology", "shapes", "queries"):
        shutil.copytree(ROOT / name, root / name)
    for name in DELETED:
        shutil.rmtree(root / "kglake/features" / name)
        for path in root.glob(f"*/{name}*.ttl"):
            path.unlink()
    shutil.copytree(ROOT / "tests/new_feature/notes", root / "kglake/features/notes")
    shutil.copy(ROOT / "tests/new_feature/notes.ttl", root / "ontology")
    plain = {name: value for name, value in os.environ.items() if not name.startswith("KGLAKE_")}
    return {"cwd": root, "env": plain | {"PYTHONPATH": str(root), "PYTHONSAFEPATH": "1"}}


@pytest.fixture(scope="module")
def new_team(altered, tmp_path_factory):
    numbers, home = count(), tmp_path_factory.mktemp("home")
    token = re.search(r'"token": "(.*?)"', run(home, "accounts", "enable", "--new-home", "--json", **altered).stdout)[1]
    with (
        Server(home, "--set", "note_letters=50", **altered) as server,
        Lake.connect(server.url, token=token) as operator,
    ):
        yield lambda *users: Team(server, token, it := f"t{next(numbers)}", operator.tenants.add(it).token).add(*users)


@pytest.fixture
def team(team, folder):
    team.admin.ingest(folder.path, name="lake")
    team.admin.directories.add("sales")
    team.admin.access.grant("sales", "ann", "rw")
    team.admin.access.grant("sales", "cy", "r")
    return team


def add_note(team, name, ref=TABLE):
    return team.http(name, "POST", "/api/v1/notes/add", json={"ref": ref, "text": TEXT})


def places_that_show_it(team, name):
    pages = ("/notes", "/", "/resource?ref=lake/people.json&tab=notes")
    return [
        TEXT in team.http(name, "GET", "/api/v1/notes").json(),
        *(SHOWN in team.http(name, "GET", path).raise_for_status().text for path in pages),
        [(hit.kind, hit.title) for hit in team[name].search("quokka").hits] == [("note", TEXT)],
        bool(team[name].query("ASK { ?note a kgl:Note }").boolean),
    ]


def test_a_new_feature_has_its_command_call_route_page_and_menu_entry(team, altered, home):
    run(
        home,
        "note",
        TABLE,
        TEXT,
        "--url",
        team.server.url,
        **altered | {"env": altered["env"] | {"KGLAKE_TOKEN": team.tokens["ann"]}},
    )
    assert all(places_that_show_it(team, "bob"))
    page = team.http("bob", "GET", "/notes").text
    assert '<a href="/notes" aria-current="page">Notes</a>' in page and "Warehouses" not in page
    assert "italic" in team.server.http.get("/static/notes.css").text
    hit = re.search(r'href="(/resource\?ref=urn:kglake:note:\w+)"', team.http("bob", "GET", "/search?q=quokka").text)
    assert SHOWN in team.http("bob", "GET", hit[1]).raise_for_status().text
    paths = team.http("bob", "GET", "/openapi.json").json()["paths"]
    assert "/api/v1/notes/add" in paths and not any("warehouse" in each for each in paths)
    assert "What the note says." in team.http("bob", "GET", "/reference").text


def test_a_new_feature_has_its_setting(team):
    refused = team.http("ann", "POST", "/api/v1/notes/add", json={"ref": TABLE, "text": "x" * 51})
    assert "longer than 50 letters" in refused.json()["detail"] and "KGLAKE_NOTE_LETTERS" in refused.text


def test_each_setting_is_declared_by_the_module_that_has_it():
    assert offered("settings") == {name: [group.__module__] for group in feature_groups() for name in group.known()}
    with pytest.raises(InvalidInputError, match="hot_price must be a number"):
        read_settings({"hot_price": "dear"})


def test_a_new_kind_is_hidden_with_its_parent_whichever_came_first(team):
    add_note(team, "ann").raise_for_status()
    team.admin.access.place("lake/sales", "sales")
    assert all(places_that_show_it(team, "cy")) and not any(places_that_show_it(team, "bob"))
    add_note(team, "ann", f"{TABLE}#amount").raise_for_status()
    assert not any(places_that_show_it(team, "bob"))
    assert [add_note(team, name).status_code for name in ("cy", "bob")] == [403, 404]
    team.admin.access.release("lake/sales")
    assert team.http("bob", "GET", "/api/v1/notes").json() == [TEXT, TEXT]


def test_a_feature_s_check_holds_for_raw_rdf(team):
    add_note(team, "ann").raise_for_status()
    (note,) = column(team.ann, "SELECT ?note { ?note a kgl:Note }")
    with pytest.raises(RefusedError, match="a note stays where it was left"):
        team.ann.update(f"INSERT DATA {{ <{note}> kgl:noteOn <{team.ann.show('lake/people.json').iri}> }}")


def test_the_other_pages_and_commands_work_without_the_deleted_features(team, altered, home):
    menu = re.search(r'(?s)<nav aria-label="Sections">.*?</nav>', team.http("admin", "GET", "/").text)[0]
    paths = re.findall(r'href="(.*?)"', menu)
    assert " ".join(paths) == (
        "/topics /tree /glossary /files /datapoints /notes /findings /report /alerts /breaches /contracts /history "
        "/query /ontology /rules /reference /admin"
    )
    for path in (*paths, f"/resource?ref={TABLE}", f"/lineage?ref={TABLE}"):
        assert team.http("admin", "GET", path).status_code == 200, path
    commands = set(re.findall(r"(?m)^  ([\w-]+)  ", run(home, "--help", **altered).stdout))
    assert {"note", "ls", "import"} <= commands and commands.isdisjoint({"warehouse", "tier", "backup"})


def test_the_graphs_of_a_deleted_feature_are_closed_to_writing(team):
    with pytest.raises(RefusedError, match="kglake's own"):
        team.ann.update("INSERT DATA { GRAPH <urn:kglake:warehouse:sales> { <urn:a> <urn:b> <urn:c> } }")


def test_a_rule_for_a_class_without_a_prefix_is_an_error():
    with pytest.raises(ValueError, match="kgl:iriPrefix"):
        prefixes([KGL.Warehouse, KGL.Changeset])


def test_no_two_features_have_a_template_or_a_static_file_of_one_name():
    names = Counter(path.name for folder in ("templates", "static") for path in ROOT.glob(f"kglake/**/{folder}/*"))
    assert max(names.values()) == 1, names.most_common(3)
