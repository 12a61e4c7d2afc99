"""The pipeline API, and the answers that follow from it."""

import json
import subprocess
import sys
from datetime import UTC, datetime

import pandas
import pytest

from kglake import InvalidInputError, NotFoundError, RefusedError
from tests.harness import run
from tests.reference import DOCS

SALES = "lake/sales/2024.csv"


def copy(lake, target, column="email", source=SALES, **options):
    with lake.run("copy", **options) as job:
        fields = job.read(source)
        job.write(target, job.transform("trim", fields[column], "value", description="trim it"), indirect=fields["id"])
    return job


def test_the_stories_run():
    told = subprocess.run([sys.executable, DOCS.parent / "examples/pipelines.py"], capture_output=True, text=True)
    assert told.stdout.splitlines() == [
        "id comes from create:id <- concat:name <- parse:first_name <- parse:last_name <- read:body <- lake/users.raw",
        "PassengerId needs Born, Country, FirstName, FullName, LastName",
        "address has {'PII': True}",
        "normalized has {'PII': True}",
        "district has {'anonymized': True}",
        "In flight, Name has ('User Identifier',)",
        "phone is now *** with {'anonymized': True}",
        "Stamped [{'story': 'rain', 'views': 7, 'publisher': 'daily', 'source_file': 'lake/views-daily.csv'}]",
        "Skipped lake/views-weekly.csv",
    ], told.stderr


@pytest.mark.parametrize("is_served", [False, True])
def test_a_run_is_one_commit_and_tags_follow_values_and_not_filters(scanned, serve, is_served):
    if is_served:
        serve()
    scanned.tags.add(f"{SALES}#id", "key")
    scanned.owners.add("lake", "Sales")
    before, job = len(scanned.history()), copy(scanned, "pg://db/out")
    assert len(scanned.history()) == before + 1
    scanned.tags.add(f"{SALES}#email", "pii")
    assert scanned.show("pg://db/out#value").effective_tags == ("pii",)
    why = scanned.why("pg://db/out#value", "pii")
    assert (why.by, [hop.ref for hop in why.path]) == ("ada", [f"{SALES}#email", "trim:value", "pg://db/out#value"])
    assert (why.path[1].runs, why.path[1].operations[0].description) == ((job.id,), "trim it")
    assert [(each.ref, each.indirect) for each in scanned.impact(f"{SALES}#id")] == [("pg://db/out#value", True)]
    assert [node.ref for node in scanned.lineage(SALES).nodes] == [SALES, "pg://db/out"]
    assert [each.name for each in scanned.runs.show(job.id).operations if "#" in str(each)] == ["read", "trim", "write"]
    assert copy(scanned, "pg://db/out").outcome.added < 12 and len(scanned.runs.ls(SALES)) == 2
    assert [tuple(row) for row in scanned.query(name="pii-fields").rows] == [
        (SALES, "email", False),
        ("pg://db/out", "value", True),
    ]
    assert SALES not in [row["path"] for row in scanned.query(name="blind-spots")] and scanned.check().ok


def test_a_failed_run_is_recorded_as_failed_and_adds_no_lineage(scanned):
    with pytest.raises(ZeroDivisionError), scanned.run("copy") as job:
        job.write("pg://db/out", job.read(SALES))
        raise ZeroDivisionError("a value")
    assert [(each.status, each.failure) for each in scanned.runs.ls()] == [("failed", "ZeroDivisionError")]
    assert scanned.impact(SALES) == () and [each.used for each in scanned.runs.ls(SALES)] == [(SALES,)]
    with pytest.raises(NotFoundError):
        copy(scanned, "lake/absent.csv")
    assert "placeholder" in copy(scanned, "lake/sales/2023.csv").outcome.warnings[0]


def test_a_mistake_is_refused_where_it_is_made_and_the_run_goes_on(scanned):
    scanned.tags.add(f"{SALES}#email", "PII")
    with scanned.run("careful") as job:
        fields = job.read(SALES)
        for mistake in (
            lambda: job.measure(SALES, quality=101),
            lambda: job.measure(SALES, rows=1.5),
            lambda: job.measure(SALES, errors="3"),
            lambda: job.annotate(SALES, tags=[""]),
            lambda: job.annotate(SALES, properties={"a": [1]}),
            lambda: job.transform("trim", "email", "out"),
            lambda: job.transform("trim", fields["email"], None),
            lambda: job.write("pg://db/out", list(fields.values())),
            lambda: job.mask(pandas.DataFrame({"email": ["a@b.c"]}), fields, " "),
        ):
            with pytest.raises(InvalidInputError):
                mistake()
    with pytest.raises(InvalidInputError, match="has ended"):
        job.annotate(SALES, tags="late")
    with pytest.raises(InvalidInputError, match="not a policy"):
        scanned.run("careful", policy="replace")
    assert scanned.runs.show(job.id).status == "complete"


def test_a_struct_carries_the_tags_of_the_fields_inside_it(scanned, folder):
    folder.write("nested.json", '[{"id": 1, "address": {"home": {"zip": "1"}}}]')
    scanned.ingest(folder.path, name="lake")
    scanned.tags.add("lake/nested.json#address.home.zip", "pii")
    frame = pandas.DataFrame({"id": [1], "address": ["1"]})
    with pytest.raises(SystemExit), scanned.run("copy") as job:
        job.write("pg://db/out", fields := job.read("lake/nested.json"))
        job.annotate("pg://db/other#note", tags="gold")
        assert job.mask(frame, fields, "pii", by="*")[0].to_dict("list") == {"id": [1], "address": ["*"]}
        with pytest.raises(InvalidInputError, match="index"):
            job.mask(frame.set_index("address", drop=False), fields, "pii")
        sys.exit(0)  # which is no failure
    assert [each.effective_tags for each in scanned.show("pg://db/out").fields] == [("pii",), ()]
    assert [each.tags for each in scanned.show("pg://db/other").fields] == [("gold",)]
    assert scanned.why("pg://db/out", "pii").reason.endswith("Its field pg://db/out#address has it.")


def test_show_gives_what_a_run_measured_and_made_a_file_from(scanned, home):
    counted = pandas.Series([1, 2])
    with scanned.run("load", id="r1") as job:
        job.made(SALES, sources="lake/notes.md")
        job.measure(SALES, rows=counted.sum(), warnings=0, errors=2, quality=counted.mean())
        job.annotate(SALES, properties={"largest": counted.max()})
    shown = scanned.show(SALES)
    assert (shown.rows_written, shown.warning_count, shown.error_count, shown.quality_score) == (3, 0, 2, 1.5)
    assert (shown.made_by_run, shown.made_from, shown.properties) == ("r1", ("lake/notes.md",), {"largest": 2})
    assert "quality score 1.5 rows written 3" in " ".join(run(home, "show", SALES).stdout.split())


def test_runs_merge_or_override_and_never_strip_what_an_earlier_file_holds(scanned, folder):
    scanned.tags.add(f"{SALES}#email", "pii")
    first, between = copy(scanned, "pg://db/out"), datetime.now(UTC)
    copy(scanned, "pg://db/out", "amount")
    assert scanned.why("pg://db/out#value", "pii").has_tag
    copy(scanned, "pg://db/out", "amount", policy="override")
    assert not scanned.why("pg://db/out#value", "pii").has_tag
    for options, column in (({"run": first.id}, "email"), ({"since": between}, "amount")):
        assert scanned.lineage("pg://db/out#value", **options).nodes[-1].ref == f"{SALES}#{column}"
    for day, column, part in ((1, "email", 1), (2, "amount", 2), (3, "amount", 1)):
        folder.write(f"out/day={part}/part.csv", f"value\n{day}\n")
        with scanned.run("daily", policy="override") as job:
            scanned.ingest(folder.path)
            job.write("lake/out", {"value": job.read(SALES)[column]})
            job.made(f"lake/out/day={part}/part.csv", sources=SALES)
        assert scanned.why("lake/out#value", "pii").has_tag == (day < 3)


def test_masking_clears_only_the_tags_that_say_so(scanned):
    scanned.tags.add(f"{SALES}#email", "pii", "contact")
    frame = pandas.DataFrame({"id": [1], "amount": [2], "email": ["a@example.org"]})
    with scanned.run("mask") as job:
        masked, fields = job.mask(frame, job.read(SALES), "pii")
        job.write("pg://db/out", fields)
        with pytest.raises(InvalidInputError, match="no column"):
            job.mask(frame[["id"]], fields, "pii")
        assert list(job.stamp(frame, SALES, publisher="daily").iloc[0])[-2:] == ["daily", SALES]
    assert (masked["email"][0], frame["email"][0]) == (None, "a@example.org")
    scanned.blocks.masking("contact", clears=True)
    assert scanned.show("pg://db/out#email").effective_tags == ("pii",)
    assert scanned.why("pg://db/out#email", "contact").reason.endswith("is masked, and masking clears contact.")


def test_the_shell_draws_lineage_and_fails_a_job_on_impact(scanned, home):
    copy(scanned, 'pg://db/a"]<b>')
    assert '    -> pg://db/a"]<b>#value  (write)' in run(home, "lineage", f"{SALES}#email", "--downstream").stdout
    assert '["pg://db/a#34;#93;#60;b#62;"]' in run(home, "lineage", SALES, "--format", "mermaid").stdout
    assert 'label="pg://db/a\\"]<b>"' in run(home, "lineage", SALES, "--format", "dot").stdout
    assert len(json.loads(run(home, "impact", "lake", "--fail-if-any", "--json", status=1).stdout)) == 2
    run(home, "impact", "lake/notes.md", "--fail-if-any")
    assert "does not have pii" in run(home, "why", f"{SALES}#email", "pii").stdout


def test_an_account_sees_an_inherited_tag_and_nothing_of_its_hidden_source(team):
    secret = team.ann.files.upload(("secret.csv", b"id,secret_column\n1,2\n"))[0].path
    out = team.ann.files.upload(("out.csv", b"value\n2\n"))[0].path
    team.ann.files.share(out, "bob")
    assert team.bob.show(f"{out}#value").effective_tags == ()
    copy(team.ann, out, "secret_column", secret)
    team.ann.tags.add(f"{secret}#secret_column", "pii")
    assert team.bob.why(f"{out}#value", "pii").reason == f"{out}#value has pii from a source you cannot see."
    everything = team.bob.query(
        "SELECT * { { ?s ?p ?o } UNION { GRAPH ?g { ?s ?p ?o } } FILTER(!CONTAINS(STR(?s), 'vocab')) }"
    )
    assert "secret" not in str(everything.rows) and "trim" not in str(everything.rows) and team.bob.runs.ls() == ()
    team.ann.files.share(secret, "bob")
    assert team.bob.why(f"{out}#value", "pii").by == "ann" and len(team.bob.runs.ls()) == 1
    with pytest.raises(RefusedError):
        copy(team.bob, out, "id", secret)
    assert copy(team.bob, "pg://db/bob", "id", secret).outcome.commit and team.cy.runs.ls() == ()
    team.ann.files.unshare(secret, "bob")
    assert team.bob.show(f"{out}#value").effective_tags == ("pii",) and team.bob.runs.ls() == ()
    team.ann.tags.remove(f"{secret}#secret_column", "pii")
    assert team.bob.tags.ls() == () and team.operator.check().ok


def test_a_scan_that_comes_later_takes_over_the_lineage_of_its_location(scanned, folder):
    scanned.tags.add(f"{SALES}#email", "pii")
    job = copy(scanned, (folder.path / "late.csv").as_uri())
    folder.write("late.csv", "value\na\n")
    scanned.ingest(folder.path)
    assert scanned.why("lake/late.csv#value", "pii").path[-1].runs == (job.id,)
    assert scanned.imports.unresolved() == () and scanned.check().ok
