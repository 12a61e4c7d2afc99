"""What is at risk follows lineage, is kept up as that changes, and tells nothing of what is hidden."""

import random

import pytest

from kglake import NotFoundError, RefusedError
from kglake.features.health.risks import given_by
from tests.harness import Folder, holds, seeded, triples
from tests.health.loads import dataset, event, found, land, make_warehouse, orders, send, states


@seeded(2)
def test_upkeep_equals_a_recomputation_and_each_risk_has_a_proof(lake, seed):
    chance, tables = random.Random(seed), [f"db://w/t{number}" for number in range(5)]
    seen = set()
    for step in range(24):
        source, target = chance.sample(tables, 2)
        with lake.run(f"job {target}", policy=chance.choice(["merge", "override"])) as run:
            if step % 3 == 0:
                run.read(source, "a")
                run.measure(source + chance.choice(["", "#a", "#b"]), errors=chance.choice([0, 1, 1]))
            elif chance.random() < 0.3:
                run.made(target, sources=source)
            else:
                made = run.transform("clean", run.read(source, chance.choice("abc")), "x")
                run.write(target, {chance.choice("abc"): made["x"]})
        present = triples(lake)
        risks = {each for each in present if each[1].endswith(("atRiskFrom>", "failsCheck>"))}
        assert risks == given_by(present - triples(lake, "urn:kglake:inferred"))
        seen |= risks
    assert len(seen) > 10
    for triple in chance.sample(sorted(risks), min(5, len(risks))):
        assert "failed-check" in [each.rule for each in lake.explain(*triple).steps]


def test_a_fault_of_one_field_passes_between_tables_only_where_their_fields_are_not_traced(lake, tmp_path):
    def copied(name, column, *more):
        source = {"namespace": "postgres://db", "name": "s.raw", "field": column}
        schema = {"fields": [{"name": each} for each in (column, *more)]}
        return dataset(name, columnLineage={"fields": {column: {"inputFields": [source]}}}, schema=schema)

    failed = {"assertions": [{"assertion": "not_null", "column": "a", "success": False}]}
    outputs = [copied("s.same", "a"), copied("s.other", "b"), copied("s.partly", "b", "c"), dataset("s.opaque")]
    send(lake, tmp_path, event(outputs, [dataset("s.raw", dataQualityAssertions=failed)]))
    assert {ref.rpartition(".")[2] for ref in states(lake)} == {"raw", "same", "partly", "opaque"}
    assert [lake.health(f"postgres://db/s.partly#{each}").state for each in "bc"] == ["healthy", "at risk"]


def test_a_hidden_cause_is_not_named_and_a_job_is_still_told(team, tmp_path):
    files, admin = Folder(tmp_path / "files"), team.admin

    def load(rows):
        land(files, "orders.csv", orders(rows))
        admin.ingest(files.path, name="secret")

    load(30)
    make_warehouse(admin, "secret/orders.csv")
    for rows in (31, 29, 30, 32):
        load(rows)
    admin.directories.add("restricted")
    admin.access.grant("restricted", "bob", "r")
    admin.access.place("secret", "restricted")
    assert team.ann.health("db://w/totals").state == "healthy"
    load(1)

    health = team.ann.health("db://w/totals")
    assert (health.state, health.has_hidden_cause, health.causes, dict(health.paths)) == ("at risk", True, (), {})
    assert set(states(team.ann).values()) == {"at risk"} and "secret" not in repr(team.ann.health())
    assert [hit.health for hit in team.ann.search("totals kind:table").hits] == ["at risk"]
    assert not found(team.ann) and not holds(
        team.ann, "{ ?s kgl:checkStatus ?o } UNION { GRAPH ?g { ?s dqv:value ?o } }"
    )
    (finding,) = team.bob.health("db://w/totals").causes
    assert holds(team.bob, "GRAPH <urn:kglake:measurements> { ?s dqv:value 1 }")
    with pytest.raises(NotFoundError):
        team.ann.findings.mute(finding.id)
    for action in (team.bob.findings.mute, team.bob.findings.acknowledge, team.bob.findings.accept):
        with pytest.raises(RefusedError):
            action(finding.id)

    send(team.ann, tmp_path, event([dataset("s.own", outputStatistics={"rowCount": 77})]))
    assert holds(team.ann, "GRAPH <urn:kglake:measurements> { ?s dqv:value 77 }")
    load(30)
    assert team.ann.health().state == "healthy"

    # That an open table is missed must not tell of the hidden one that misses it.
    opened = Folder(tmp_path / "open")
    opened.write("kept.csv", orders(2))
    opened.write("lost.csv", orders(3))
    admin.ingest(opened.path, name="open")
    with admin.run("copy") as run:
        run.write("secret/orders.csv", run.read("open/lost.csv", "id"))
    opened.remove("lost.csv")
    admin.ingest(opened.path, name="open")
    assert ("open/lost.csv", "breaking change") in found(team.bob)
    assert not holds(team.ann, "?s kgl:checkStatus ?o") and "open/lost.csv" not in states(team.ann)
