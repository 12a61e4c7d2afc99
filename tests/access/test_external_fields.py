"""The fields of an external table that come only from hidden tables are hidden."""

import json

import pytest

from kglake import ConflictError, NotFoundError
from tests.access.answers import attempt
from tests.access.test_hidden import named

OUT = "s3://out/report"
EVERYTHING = "SELECT * { { ?s ?p ?o } UNION { GRAPH ?g { ?s ?p ?o } FILTER(?g != <urn:kglake:ontology>) } }"


@pytest.fixture
def team(team, folder):
    folder.write("hr/staff.csv", "secret_pay,secret_name\n1,a\n")
    team.admin.ingest(folder.path, name="lake")
    team.admin.imports.alias("lake", "s3://lake")
    team.admin.directories.add("hr")
    team.admin.access.grant("hr", "ann", "rw")
    return team


def copy(lake, source, target, *names, job="copy"):
    with lake.run(job) as run:
        table = run.read(source)
        run.write(target, {name: run.transform("step", table[name], name)[name] for name in names})


def by_run(lake, _):
    copy(lake, "lake/hr/staff.csv", OUT, "secret_pay")
    copy(lake, OUT, "s3://out/second", "secret_pay", job="secret-onward")
    copy(lake, OUT, OUT, "secret_pay", job="secret-again")


def by_events(lake, _):
    read, made = {"namespace": "s3://lake", "name": "hr/staff.csv"}, {"namespace": "s3://out", "name": "report"}
    schema = {"schema": {"fields": [{"name": name, "type": "int"} for name in ("secret_pay", "secret_untraced")]}}
    traced = {"columnLineage": {"fields": {"secret_pay": {"inputFields": [read | {"field": "secret_pay"}]}}}}
    for second, (kind, inputs, facets) in enumerate([("START", [], schema), ("COMPLETE", [read], traced)]):
        event = {"eventTime": f"2025-01-01T00:00:0{second}Z", "eventType": kind, "run": {"runId": "r"}}
        event |= {"job": {"namespace": "spark", "name": "j"}, "inputs": inputs, "outputs": [made | {"facets": facets}]}
        lake.imports.openlineage(named("event.json", json.dumps(event)))
    onward = {"run": {"runId": "r2"}, "inputs": [made], "outputs": [made | {"name": "second", "facets": schema}]}
    lake.imports.openlineage(named("event.json", json.dumps(event | onward)))


def by_sql(lake, _):
    text = """CREATE TEMP TABLE t AS SELECT * FROM staff;
        CREATE TABLE report AS SELECT md5(secret_name) AS secret_hash, secret_pay, 1 AS secret_one FROM t"""
    lake.imports.sql(named("job.sql", text), tables={"staff": "lake/hr/staff.csv"})


def by_dbt(lake, tmp_path):
    source = {"resource_type": "source", "name": "staff", "source_name": "hr", "relation_name": "hr.staff"}
    model = {"resource_type": "model", "name": "report", "relation_name": "main.report", "package_name": "p"}
    model |= {"compiled_code": "select secret_pay from hr.staff", "depends_on": {"nodes": ["source.p.hr.staff"]}}
    model["columns"] = {"secret_pay": {"name": "secret_pay", "description": "secret words", "tags": ["pii"]}}
    metadata = {"dbt_schema_version": "https://schemas.getdbt.com/dbt/manifest/v12.json", "adapter_type": "duckdb"}
    manifest = {"metadata": metadata, "nodes": {"model.p.report": model}, "sources": {"source.p.hr.staff": source}}
    (path := tmp_path / "manifest.json").write_text(json.dumps(manifest))
    lake.imports.dbt(path, tables={"hr.staff": "lake/hr/staff.csv"})


def told(lake, at):
    asked = [lake.query(EVERYTHING).rows, lake.query(EVERYTHING, at=at).rows, attempt(lake.feed), attempt(lake.history)]
    return str([*asked, attempt(lake.search, "secret_pay")["hits"], attempt(lake.runs.ls)])


@pytest.mark.parametrize("record", [by_run, by_events, by_sql, by_dbt])
def test_they_follow_the_permissions_of_their_sources(team, record, tmp_path):
    record(team.ann, tmp_path)
    then = team.ann.history()[0].time
    (table,) = (
        row[0]
        for row in team.bob.query("SELECT ?p { ?t a kgl:External; kgl:path ?p FILTER(STRENDS(?p, 'report')) }").rows
    )
    assert team.bob.show(f"{table}#secret_pay") and "secret" in told(team.bob, then)
    team.admin.access.place("lake/hr", "hr")
    for name in ("bob", "cy"):  # a view that was kept up, and a new one
        assert "secret" not in told(team[name], then) and team[name].show(table).fields == ()
    assert [team.admin.access.why(name, f"{table}#secret_pay").can_read for name in ("ann", "bob")] == [True, False]
    team.admin.access.grant("hr", "bob", "r")
    assert team.bob.show(table).fields == team.ann.show(table).fields != ()


def test_a_field_that_an_open_table_feeds_or_that_was_open_before_shows(team):
    team.admin.access.place("lake/hr", "hr")
    with team.bob.run("reader") as run:
        run.write("s3://out/other", run.transform("step", run.read(OUT, ["known"])["known"], "known"))
    with team.ann.run("mixed") as run:
        staff, sales = run.read("lake/hr/staff.csv"), run.read("lake/sales/2024.csv")
        made = {"email": sales["email"], "known": staff["secret_pay"], "amount": staff["secret_pay"]}
        run.write(OUT, {name: run.transform("step", source, name)[name] for name, source in made.items()})
        run.write("lake/sales/2023.csv", {"secret_pay": staff["secret_pay"]})  # which has no such field
    assert "secret" not in told(team.bob, None) and {each.name for each in team.bob.show(OUT).fields} == {
        "known",
        "email",
    }
    with pytest.raises(NotFoundError):
        team.bob.show(f"{OUT}#amount")
    # A job that cannot see a field's tags must not go on as if it had none.
    with pytest.raises(ConflictError, match="is taken"), team.bob.run("blind") as run:
        run.write("s3://out/other", run.transform("step", run.read(OUT, ["amount"])["amount"], "amount"))
    copy(team.bob, "lake/sales/2024.csv", OUT, "amount")
    assert team.cy.show(f"{OUT}#amount") and team.operator.check().ok
