"""The catalog follows `kglake.yaml`: what is in it comes, what leaves it goes, and what people added stays."""

import json
import signal
import sys

import pytest

from kglake import ConflictError, Lake, NotFoundError, RefusedError
from kglake.features.apply.schedule import Schedule
from kglake.sources import schemes
from tests.atlas.atlas_cases import hive_table
from tests.database_servers import PASSWORD
from tests.forking import start
from tests.harness import KGLAKE, Folder, dumped, run, wait_for
from tests.lineage.manifests import SOURCE, artifact, exposure, mart, staged

EMAIL = "crm/raw/users.csv#email"
RULE = "CONSTRUCT { ?file prop:size ?size } WHERE { ?file dcat:byteSize ?size }"
WHOLE = f"""
layout:
  patterns: ['{{source}}/{{zone}}/{{table}}']
  aliases: {{Landing: raw}}
glossary:
  business: glossary.csv
sources:
  crm: data/crm
  web: {{location: data/web, exclude: ['*.log']}}
sql:
  etl: {{path: etl, tables: {{visits: web/visits.csv}}}}
dbt:
  shop: dbt
owners:
  crm: Sales
tags:
  {EMAIL}: [contact]
annotations:
  notes: notes.csv
rules:
  sizes: sizes.rq
schemas:
  levels: levels.yaml
  raw: {{file: levels.yaml, directory: CRM/raw/}}
"""


class Project(Folder):
    def apply(self, lake, text, name="platform", **options):
        """Gives the action of each step."""
        self.report = lake.apply(self.write(f"{name}.yaml", f"name: {name}\n{text}"), **options)
        return {f"{step.section} {step.name}".strip(): step.action for step in self.report.steps}

    @property
    def errors(self):
        return " ".join(error for step in self.report.steps for error in step.errors)


@pytest.fixture
def project(tmp_path):
    files = Project(tmp_path / "project")
    files.write("data/crm/raw/users.csv", "id,email\n1,a@example.org\n")
    files.write("data/crm/secret.csv", "key;value\n1;2\n")
    files.write("data/web/visits.csv", "page,user_id\n/,1\n")
    files.write("data/web/access.log", "GET /\n")
    files.write("glossary.csv", "term,definition\ncontact,A way to reach someone\nchurn,Leaving\n")
    files.write("notes.csv", "path,description\nweb/visits.csv,One row a page view\n")
    files.write("etl/export.sql", "CREATE TABLE outbox.letters AS SELECT * FROM mart.mail;")
    files.write("sizes.rq", RULE)
    files.write("levels.yaml", "keys: {level: string}\n")
    artifact(files, "manifest", staged() | mart(), SOURCE, exposures=exposure("board", "model.shop.mail"))
    return files


def tops(lake):
    return [each.path for each in lake.ls()]


def test_a_whole_file_is_planned_applied_applied_again_and_taken_out(lake, project):
    plan = project.apply(lake, WHOLE, dry_run=True)
    assert set(plan.values()) == {"add"} and len(plan) == 12 and not lake.home.exists()
    project.apply(lake, WHOLE)
    assert not project.errors
    assert {f"{it.section} {it.name}".strip() for it in project.report.steps if it.action == "add"} == plan.keys()
    assert lake.show("sql://outbox.letters#email").effective_tags == ("contact", "pii")
    assert lake.show("crm/raw/users.csv").owners == ("Sales",)
    assert lake.show("web/visits.csv").description == "One row a page view"
    assert [each.path for each in lake.ls("web")] == ["web/visits.csv"]
    assert (len(lake.rules.ls()), len(lake.schemas.ls()), lake.layout.rules().aliases) == (1, 2, {"landing": "raw"})

    commits = lake.history()
    for dry_run in (True, False):
        assert set(project.apply(lake, WHOLE, dry_run=dry_run).values()) == {"keep"}
    with pytest.raises(ConflictError, match="lacks 10 of the 12 entries"):
        project.apply(lake, WHOLE[: WHOLE.index("sources:")])
    assert set(project.apply(lake, "", force=True, dry_run=True).values()) == {"remove"}
    assert lake.history() == commits

    assert set(project.apply(lake, "", force=True).values()) == {"remove"}
    assert (tops(lake), lake.rules.ls(), lake.schemas.ls(), lake.layout.rules().patterns) == ([], (), (), ())
    assert dumped(lake) == set()
    assert project.apply(lake, "") == {}
    project.apply(lake, WHOLE)
    assert not project.errors and lake.show("exposure://shop/board").effective_tags == ("contact", "pii")
    assert not lake.check(full=True).problems


def test_what_people_said_of_a_source_waits_for_it_and_follows_a_new_name(lake, project):
    project.write("etl/export.sql", "CREATE TABLE outbox.letters AS SELECT email FROM raw.users;")
    rest = "  web: data/web\nsql: {etl: etl}\n"
    project.apply(lake, f"sources:\n  crm: data/crm\n{rest}")
    lake.tags.add(EMAIL, "pii")
    lake.owners.add("crm", "Sales")
    iri = lake.show(EMAIL).iri

    assert project.apply(lake, f"sources:\n{rest}")["sources crm"] == "remove"
    assert tops(lake) == ["sql:", "web"] and lake.show("sql://outbox.letters#email").effective_tags == ("pii",)
    with pytest.raises(NotFoundError):
        lake.ls("crm")
    for name in ("crm", "customers", None, "clients"):
        project.apply(lake, "sources:\n" + f"  {name}: data/crm\n" * bool(name) + rest)
        assert not project.errors and tops(lake) == [*filter(None, [name]), "sql:", "web"]
        if name:
            field = lake.show(f"{name}/raw/users.csv#email")
            assert (field.iri, field.tags, lake.show(name).owners) == (iri, ("pii",), ("Sales",))

    project.apply(lake, f"sources:\n{rest}")
    lake.forget("clients")
    project.apply(lake, f"sources:\n  clients: data/crm\n{rest}")
    assert lake.show("clients/raw/users.csv#email").tags == () and not lake.check(full=True).problems


def test_a_source_that_cannot_be_reached_stays_and_stops_no_other(lake, home, project):
    project.apply(lake, text := "sources:\n  crm: data/crm\n  web: data/web\n")
    project.move("data/crm", "data/unmounted")
    project.write("data/web/more.csv", "a\n1\n")
    done = run(home, "apply", project.path / "platform.yaml", status=1)
    assert done.stdout.splitlines() == [
        "fail    sources crm",
        "change  sources web: 2 tables; 1 added",
        "platform: 1 changed, 1 failed.",
    ]
    assert "Error: sources crm: " in done.stderr and lake.show(EMAIL)

    (project.path / "data/empty").mkdir()
    assert project.apply(lake, text.replace("data/crm", "data/empty"))["sources crm"] == "fail"
    renamed = project.apply(lake, text.replace("crm: data/crm", "clients: data/typo"))
    assert (renamed["sources clients"], renamed["sources crm"]) == ("fail", "keep") and lake.show(EMAIL)

    project.move("data/web", "data/site")
    project.write("data/web/left.csv", "a\n1\n")
    assert project.apply(lake, "sources:\n  crm: data/unmounted\n  web: data/site\n") == {
        "sources crm": "change",
        "sources web": "change",
    }


def test_what_was_made_by_hand_stays(lake, project):
    lake.ingest(project.path / "data/crm", exclude=["secret*"])
    lake.layout.add("bucket-per-source", aliases={"inbox": "raw"})
    lake.rules.set("sizes", RULE.replace("prop:size", "prop:bytes"))
    lake.imports.dbt(project.path / "dbt")
    lake.owners.add("crm", "Sales")
    lake.tags.define("churn", synonyms=["attrition"])
    kept, before = "sources:\n  web: data/web\n", dumped(lake)
    text = (
        f"{kept}  crm: {{location: data/crm, exclude: raw}}\nlayout: {{patterns: bucket-per-source}}\ndbt: {{a: dbt}}\n"
        "rules: {sizes: sizes.rq}\nowners: {crm: [Sales, Legal]}\nglossary: {words: glossary.csv}\n"
    )
    project.write("data/crm/other.csv", "a\n1\n")
    assert project.apply(lake, text)["rules sizes"] == "fail" and "made by hand" in project.errors
    assert [each.path for each in lake.ls("crm")] == ["crm/other.csv"]
    project.remove("data/crm/other.csv")
    project.apply(lake, text.replace(", exclude: raw", ""))
    assert [each.path for each in lake.ls("crm")] == ["crm/raw"] and lake.show("crm").owners == ("Legal", "Sales")

    steps = project.apply(lake, kept, force=True)
    assert (steps["sources crm"], steps["dbt shop in postgres"], steps["owners owners of platform"]) == (
        "release",
    ) * 2 + ("remove",)
    assert {each for each in before - dumped(lake) if "resource:crm/raw" not in each} == set()
    assert lake.show("crm").owners == ("Sales",) and lake.tags.show("churn").definition is None
    assert project.apply(lake, f"{kept}  clients: data/crm\n")["sources clients"] == "fail"
    assert "has this location as the source crm" in project.errors
    assert project.apply(lake, f"{kept}layout: {{aliases: {{inbox: export}}}}")["layout"] == "fail"


def test_two_files_share_a_catalog_and_an_entry_can_move_between_them(lake, project):
    project.apply(lake, "sources: {crm: data/crm, web: data/web}\nowners: {crm: Sales}", "a")
    project.apply(lake, "owners: {crm: [Sales, Legal]}\nsources: {web: data/crm}", "b")
    assert "The source web is at" in project.errors
    project.apply(lake, "owners: {crm: Legal}\nsources: {crm: data/crm}", "b")
    assert lake.show("crm").owners == ("Legal", "Sales")
    assert project.apply(lake, "sources: {web: data/web}", "a")["sources crm"] == "release"
    assert (tops(lake), lake.show("crm").owners) == (["crm", "web"], ("Legal",))
    assert project.apply(lake, "rules: {sizes: sizes.rq}", "b", force=True)["sources crm"] == "remove"
    assert tops(lake) == ["web"]


def test_a_misspelled_ref_takes_no_tag_away_and_a_person_s_removal_holds(lake, project):
    sources = "sources: {crm: data/crm}\ntags:\n"
    project.apply(lake, f"{sources}  {EMAIL}: pii\n  crm/secret.csv: no")
    assert project.apply(lake, f"{sources}  {EMAIL}l: pii\n  crm/raw: raw\n  crm/secret.csv: no")["tags"] == "fail"
    assert f"Did you mean {EMAIL!r}" in project.errors
    assert [lake.show(each).tags for each in (EMAIL, "crm/raw", "crm/secret.csv")] == [("pii",), ("raw",), ("no",)]

    lake.tags.remove("crm/raw", "raw")
    project.remove("data/crm/secret.csv")
    project.apply(lake, text := f"{sources}  crm/raw: raw\n  crm/secret.csv: no")
    assert not project.errors and lake.show(EMAIL).tags == lake.show("crm/raw").tags == ()
    assert "removed holds: crm/raw" in " ".join(project.report.steps[-1].warnings)
    assert set(project.apply(lake, text).values()) == {"keep"}


def test_a_deleted_script_is_withdrawn_and_a_renamed_entry_is_not(lake, project):
    project.write("etl/export.sql", "CREATE TABLE outbox.letters AS SELECT email FROM raw.users;")
    project.write("etl/old.sql", "CREATE TABLE old.a AS SELECT id FROM raw.users; CREATE TABLE old.b AS SELECT 1 AS n;")
    text = "sources: {crm: data/crm}\nsql: {etl: etl}\ndbt: {shop: dbt}\nglossary: {words: glossary.csv}\n"
    project.apply(lake, text)
    lake.tags.add("sql://old.a#id", "contact")
    project.remove("etl/old.sql")
    project.write("glossary.csv", "term,definition\ncontact,An address\n")
    steps = project.apply(lake, text.replace("{etl:", "{jobs:").replace("{shop:", "{dw:").replace("{words:", "{terms:"))
    assert [name for name, action in steps.items() if action == "remove"] == [
        "sql etl/old.sql in sql",
        "glossary words of platform",
    ]
    assert lake.tags.show("contact").definition == "An address"
    assert len([each for each in dumped(lake) if "core#definition" in each]) == 1
    assert {each.ref for each in lake.impact("crm/raw/users.csv")} >= {"sql://outbox.letters", "exposure://shop/board"}
    assert not [each for each in lake.impact("crm/raw/users.csv") if "old" in each.ref]
    assert lake.show("sql://old.a#id").tags == ("contact",) and not [it for it in dumped(lake) if "old.b" in it]


def test_a_directory_s_rule_leaves_with_its_entry_after_its_source_was_renamed(lake, project):
    text = "sources: {crm: data/crm}\nschemas: {raw: {file: levels.yaml, directory: crm/raw}}"
    project.apply(lake, text)
    project.apply(lake, text := text.replace("{crm:", "{clients:").replace(" crm/", " clients/"))
    assert not project.errors and [each.directory for each in lake.schemas.ls()] == ["clients/raw"]
    project.apply(lake, text.partition("\n")[0])
    assert lake.schemas.ls() == ()


def test_a_secret_comes_from_the_environment_and_is_stored_nowhere(lake, home, project, postgres, monkeypatch):
    script = "CREATE TABLE t (n int); CREATE VIEW v AS TABLE t; CREATE SCHEMA audit; CREATE TABLE audit.log (n int)"
    url = postgres.url(postgres.create(script))
    text = f"sources:\n  db: {{location: '{schemes.locate(url)}', password_env: WORD, schemas: public}}\n"
    text += "  web: {location_env: WEB}\n"
    project.apply(lake, text)
    assert "WORD is not set" in project.errors and "WEB is not set" in project.errors
    monkeypatch.setenv("WORD", "not this/one")
    monkeypatch.setenv("WEB", "data/web")
    assert project.apply(lake, text) == {"sources db": "fail", "sources web": "add"} and "this" not in project.errors
    monkeypatch.setenv("WORD", PASSWORD)
    assert project.apply(lake, text) == {"sources db": "add", "sources web": "keep"}
    assert [each.path for each in lake.ls("db", recursive=True)] == ["db/public", "db/public/t", "db/public/v"]
    text = text.replace("  db:", "  shop:")
    assert project.apply(lake, text)["sources shop"] == "add"
    assert set(project.apply(lake, text).values()) == {"keep"}
    assert not [each for each in home.rglob("*") if each.is_file() and PASSWORD.encode() in each.read_bytes()]


def test_an_admin_applies_to_a_server_and_others_learn_nothing_of_the_file(team, project):
    project.apply(team.admin, WHOLE)
    assert not project.errors and set(project.apply(team.admin, WHOLE).values()) == {"keep"}
    with pytest.raises(RefusedError):
        project.apply(team.ann, WHOLE)
    record = "SELECT * { GRAPH <urn:kglake:applied> { ?s ?p ?o } }"
    assert team.operator.query(record).rows and not team.bob.query(record).rows
    team.admin.directories.add("restricted")
    team.admin.access.place("crm", "restricted")
    assert not team.ann.query(record).rows
    assert not [each for each in team.operator.history() if each.message.startswith("Note")]

    without = WHOLE.replace("  crm: data/crm\n", "")
    assert project.apply(team.admin, without)["sources crm"] == "remove"
    everything = "SELECT * { { ?s ?p ?o } UNION { GRAPH ?g { ?s ?p ?o } } FILTER(CONTAINS(STR(?o), 'crm')) }"
    assert not team.ann.query(everything).rows
    project.apply(team.admin, WHOLE)
    assert not project.errors and "crm" in tops(team.admin) and not team.ann.query(everything).rows


def test_a_sync_target_is_pushed_to_and_what_was_pulled_leaves_with_it(lake, project, atlas_config, steward):
    steward.post("/entity/bulk", json=hive_table("theirs", "x"))
    text = f"sources: {{web: data/web}}\nsync:\n  atlas: {json.dumps(atlas_config()['atlas'])}"
    assert project.apply(lake, text.replace("ATLAS_USER", "UNSET")) == {"sources web": "add", "sync atlas": "fail"}
    assert project.apply(lake, text)["sync atlas"] == "add" and "created there" in project.report.steps[-1].detail
    assert set(project.apply(lake, text).values()) == {"keep"}
    assert tops(lake) == ["hive://prod", "web"]
    assert project.apply(lake, "sources: {web: data/web}")["sync atlas"] == "remove" and tops(lake) == ["web"]


def test_under_watch_each_source_has_its_own_interval_and_a_broken_file_changes_nothing(lake, project):
    text = "name: a\nevery: 1h\nsources:\n  crm: {location: data/crm, every: 10 min}\n  web: data/web\n"
    now = 0
    schedule = Schedule(lake._connection, project.write("kglake.yaml", text), lambda: now)

    def look():
        return {step.name: step.action for step in schedule.look().steps}

    assert (look(), look()) == ({"crm": "add", "web": "add"}, {})
    for name in ("crm", "web"):
        project.write(f"data/{name}/new.csv", "a\n1\n")
    now = 600
    assert (look(), look()) == ({"crm": "change"}, {})
    for broken in ("", "name: a\nsources:\n", text[:-10]):
        project.write("kglake.yaml", broken)
        assert (look(), look(), look()) == ({}, {"kglake.yaml": "fail"}, {})
    now = 3600
    assert look() == {"crm": "keep", "web": "change"}
    project.write("kglake.yaml", text.replace("  web: data/web\n", ""))
    assert (look(), look()) == ({}, {"crm": "keep", "web": "remove"})


def test_init_writes_a_file_that_the_shell_watches(home, project):
    project.write("requirements.txt", "kglake\n")
    project.write(".git/index.json", "{}")
    project.write("dbt/dbt_project.yml", "name: shop\n")
    project.write("dbt/models/mail.sql", "select * from {{ ref('people') }}")
    assert json.loads(run(home, "init", "--json", cwd=project.path).stdout)["sections"] == {
        "glossary": {"glossary.csv": "glossary.csv"},
        "sources": {"notes.csv": "notes.csv", "data": "data"},
        "sql": {"scripts": {"path": ["etl"]}},
        "dbt": {"dbt": "dbt"},
    }
    assert "exists already" in run(home, "init", project.path, status=1).stderr

    with (log := project.path.parent / "log").open("w") as output:
        words = [*KGLAKE, "--home", str(home), "apply", "--watch"]
        with start(words, cwd=project.path, stdout=output, stderr=sys.__stderr__) as process:
            try:
                wait_for(lambda: "add     dbt" in log.read_text())
            finally:
                process.send_signal(signal.SIGINT)
            assert process.wait(60) == 0
    with Lake.open(home) as lake:
        assert lake.show("exposure://shop/board").effective_tags == ("pii",)
