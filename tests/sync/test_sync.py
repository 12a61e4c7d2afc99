"""What makes a sync safe to leave running, shown against the stand-in for Collibra."""

import io
import json
import os
import random
import signal
import subprocess
import time
from datetime import UTC, datetime

import pytest
import yaml

from kglake import ConflictError, InvalidInputError, KglakeError, Lake, NotFoundError, RefusedError, UnavailableError
from tests.collibra.collibra_stand_in.fixtures import CLEAN, CUSTOMERS, asset, warehouse
from tests.collibra.collibra_stand_in.server import PASSWORD
from tests.forking import start
from tests.harness import KGLAKE, holds, run, wait_for

EMAIL, CONTACT = f"{CUSTOMERS}>email(column)", f"{CLEAN}>contact(column)"


def push(lake, server, **options):
    return lake.push("collibra", config=server.config, **options)


def test_a_second_push_sends_nothing_and_one_tag_costs_the_same_few_requests_at_any_size(pair, collibra, disk):
    costs = []
    for number in (0, 25):
        for each in range(number):
            disk.write(f"more/{each}.csv", f"a\n{each}\n")
        pair.ingest(disk.path, name="lake")
        assert push(pair, collibra).created == (2 * number or 6)
        collibra.log.clear()
        pair.update('INSERT DATA { <urn:x:a> rdfs:label "Nothing to send" }')
        assert push(pair, collibra).requests == 0 and collibra.log == []
        ref = f"{CLEAN}#id" if number else CLEAN
        pair.tags.add(ref, "new")
        costs.append(push(pair, collibra).requests)
    assert costs == [3, 3] and collibra.catalog.named(f"{CLEAN}>id(column)").tags == {"new"}


def test_a_dry_run_counts_and_leaves_no_trace(pair, collibra):
    report = push(pair, collibra, dry_run=True)
    assert (report.created, collibra.log, os.path.exists(collibra.config["state"])) == (6, [], False)
    push(pair, collibra)
    pair.tags.add(f"{CUSTOMERS}#email", "new")
    last = pair.history()[0]
    for _ in range(2):
        (report,) = pair.sync(config=collibra.config, dry_run=True)
        assert (report.pushed.updated, report.pulled.matched, pair.history()[0]) == (2, 6, last)
    assert collibra.catalog.named(EMAIL).tags == {"pii"}


def edit(lake, disk, rng):
    tables = [each.path for each in lake.ls("lake", recursive=True) if "table" in each.kinds]
    table, other = rng.choice(tables), rng.choice(tables)
    field, source = (rng.choice(lake.show(each).fields) for each in (table, other))
    name = f"n{rng.randrange(10**6)}"
    header = rng.choice(["email", name])

    def rescan(change, *arguments):
        change(*arguments)
        lake.ingest(disk.path, name="lake", force=True)

    rng.choice([
        lambda: lake.tags.add(field.ref, rng.choice(["pii", "gold"])),
        lambda: lake.tags.remove(field.ref, "pii", "gold"),
        lambda: rng.choice([lake.tags.nest, lake.tags.unnest])("pii", "restricted"),
        lambda: lake.rename(rng.choice([table, field.ref]), name),
        lambda: lake.properties.set(table, {"k": name}),
        lambda: lake.update(f"INSERT DATA {{ <{field.iri}> kgl:derivedFrom <{source.iri}> }}"),
        lambda: lake.update(f"INSERT DATA {{ <{field.iri}> kgl:influencedBy <{source.iri}> }}"),
        lambda: lake.update(f"DELETE WHERE {{ <{field.iri}> kgl:derivedFrom ?o }}"),
        lambda: rescan(disk.write, rng.choice(["customers.csv", "third.csv"]), f"id,{header}\n1,{name}\n"),
    ])()  # fmt: skip


def test_incremental_pushes_through_faults_and_crashes_end_as_one_clean_push_does(pair, disk, new_collibra):
    rng, faults, shaky = random.Random(0), random.Random(0), new_collibra()
    shaky.config["collibra"] |= {"retries": 1, "batch": 4}
    shaky.fault = lambda method, path: faults.choice([429, 500, "drop", "lose", *[None] * 12])
    crashes = 0
    for _ in range(8):
        edit(pair, disk, rng)
        edit(pair, disk, rng)
        (report,) = pair.sync(config=shaky.config)
        crashes += len(report.errors)
    shaky.config["collibra"]["retries"] = 20
    clean = new_collibra()
    assert push(pair, shaky).failures == push(pair, clean).failures == ()
    assert shaky.catalog.picture() == clean.catalog.picture() and crashes


def test_a_steward_s_tag_shows_with_its_origin_and_nothing_is_echoed_either_way(pair, collibra, home):
    pair.sync(config=collibra.config)
    email, began = collibra.catalog.named(EMAIL), datetime.now(UTC).replace(microsecond=0)
    email.tags.add("gdpr")
    pair.sync(config=collibra.config)
    field = pair.show(f"{CUSTOMERS}#email")
    (remote,) = field.remotes
    assert (field.tags, remote.system, remote.tags) == (("gdpr", "pii"), "collibra", ("gdpr", "pii"))
    assert remote.link == f"{collibra.url}/asset/{email.id}" and remote.fetched >= began
    shown = run(home, "show", field.ref).stdout
    assert f"{remote.link}, fetched {remote.fetched.isoformat()}" in shown and "collibra tags" in shown
    assert pair.show(f"{CLEAN}#contact").tags == () and not holds(pair, "?s kgl:namespace 'collibra'")
    email.tags.remove("gdpr")
    pair.tags.remove(field.ref, "pii")
    pair.pull("collibra", config=collibra.config)  # while our tag is still there
    for _ in range(2):
        (report,) = pair.sync(config=collibra.config)
    assert email.tags == collibra.catalog.named(CONTACT).tags == set()
    assert pair.tags.ls() == () and (report.pushed.requests, report.pulled.commit) == (0, None)


def test_another_catalog_pulls_tags_with_their_hierarchy_and_passes_them_on_to_atlas(pair, collibra, tmp_path):
    pair.tags.nest("pii", "restricted")
    push(pair, collibra)
    config = collibra.config | {"state": str(tmp_path / "other")}
    with Lake.temporary() as other:
        other.pull("collibra", config=config)
        contact = other.show(f"{CLEAN}#contact")
        assert (contact.tags, contact.effective_tags) == ((), ("pii", "restricted"))
        assert (other.exports.atlas(io.BytesIO()).fields, other.exports.collibra(io.BytesIO()).fields) == (4, 4)
        pair.tags.unnest("pii", "restricted")
        push(pair, collibra)
        other.pull("collibra", config=config)
        assert other.show(contact.ref).effective_tags == ("pii",)


def test_a_large_loss_on_either_side_needs_force(lake, collibra, disk):
    for each in range(6):
        disk.write(f"{each}.txt", f"Note {each}.")
    warehouse(collibra, *(asset(f"t{each}", "Table") for each in range(9)))
    lake.ingest(disk.path, name="lake")
    lake.sync(config=collibra.config)
    lake.forget("lake")
    for each in [id for id, it in collibra.catalog.assets.items() if not it.name.startswith("lake")]:
        collibra.catalog.delete(each)
    for action in (lake.push, lake.pull):
        with pytest.raises(ConflictError, match="--force"):
            action("collibra", config=collibra.config)
    assert len(collibra.catalog.assets) == 6 and len(lake.imports.unresolved()) == 10
    lake.pull("collibra", config=collibra.config, force=True)
    push(lake, collibra, force=True)
    assert collibra.catalog.assets == {} and lake.imports.unresolved() == ()


def test_the_state_belongs_to_one_server_and_one_process(pair, collibra, new_collibra):
    def push_meanwhile(method, path):
        collibra.fault = lambda method, path: None
        with pytest.raises(UnavailableError, match="Another push or pull"):
            push(pair, collibra)
        tried.append(path)

    collibra.fault, tried = push_meanwhile, []
    assert push(pair, collibra).created == 6 and tried
    other = new_collibra()
    other.config["state"] = collibra.config["state"]
    with pytest.raises(ConflictError, match="remembers pushes to"):
        push(pair, other)


def test_retries_back_off_heed_retry_after_and_end_with_the_next_step(lake, collibra, monkeypatch):
    pauses, sleep = [], time.sleep
    monkeypatch.setattr("kglake.io.http.time.sleep", pauses.append)
    collibra.config["collibra"] |= {"backoff_seconds": 1, "retries": 3}
    for fault, collibra.retry_after, error, message in (
        (503, "", UnavailableError, "in 4 tries: 503.*again later"),
        (429, "30", UnavailableError, "in 4 tries: 429"),
        (429, "Fri, 01 Jan 2100 00:00:00 GMT", UnavailableError, "in 1 tries"),
        (200, "", KglakeError, "not of a sign-in page"),
        (302, "", KglakeError, "server's own URL"),
    ):
        collibra.fault = lambda method, path, fault=fault: fault
        with pytest.raises(error, match=message):
            lake.pull("collibra", config=collibra.config)
    assert [2**at / 2 <= pause <= 2**at for at, pause in enumerate(pauses[:3])] == [True] * 3 and pauses[3:] == [30] * 3
    collibra.config["collibra"] |= {"timeout_seconds": 0.02, "retries": 0}
    collibra.fault = lambda method, path: sleep(0.1) or "drop"
    with pytest.raises(UnavailableError, match="timed out"):
        lake.pull("collibra", config=collibra.config)


def test_a_fault_in_the_config_is_named_without_repeating_a_value(lake, tmp_path):
    file = tmp_path / "sync.yaml"
    with pytest.raises(NotFoundError, match="no config file"):
        lake.sync(config=file)
    for text, message in (
        ("", "gives no system a url"),
        ("collibra: {url: 'http://127.0.0.1:1', password: hunter2}", "password: there is no such key"),
        ("collibra: {url: 'http://me:hunter2@127.0.0.1:1'}", "must hold no credentials"),
        ("collibra: {url: 'http://127.0.0.1:1', token_env: hunter2}", "name of an environment variable"),
        ("collibra: {url: 'http://127.0.0.1:1', token_env: NOT_SET}", "Set the environment variable NOT_SET"),
        ("collibra: {url: 'http://127.0.0.1:1', types: {lineage: hunter2}}", "lineage needs an id"),
        ("send: {tags: [*hunter2]}", "line 1: found undefined alias"),
        ("send: {kinds: [hunter2]}", r"send\.kinds\.0"),
    ):
        file.write_text(text)
        with pytest.raises(InvalidInputError, match=message) as caught:
            lake.sync(config=file)
        assert "hunter2" not in str(caught.value)


def test_the_shell_watches_through_an_outage_and_keeps_credentials_to_itself(pair, collibra, home, tmp_path):
    config = tmp_path / "kglake-sync.yaml"
    config.write_text(yaml.safe_dump({"collibra": collibra.config["collibra"] | {"retries": 0}}))
    refused = run(home, "push", "collibra", env={"COLLIBRA_PASSWORD": PASSWORD + "x"}, cwd=tmp_path, status=1).stderr
    assert "Not signed in: Basic ***" in refused
    collibra.fault = lambda method, path: 503 if len(collibra.log) < 4 else None
    command = [*KGLAKE, "sync", "--watch", "--every", "0.05", "--config", str(config), "--home", str(home)]
    with start(command, text=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            wait_for(lambda: ("GET", "/tags") in collibra.log)
            collibra.catalog.named(EMAIL).tags = {"pii", "gdpr"}
            wait_for(lambda: "gdpr" in collibra.catalog.named(CONTACT).tags)
            process.send_signal(signal.SIGINT)
            output, errors = process.communicate(timeout=60)
        finally:
            process.kill()
    assert (process.returncode, "Collibra: 6 created" in output, "503" in errors) == (0, True, True)
    stored = [path.read_bytes() for path in (home / "commits.log", *(tmp_path / "kglake-sync.state").iterdir())]
    assert not any(PASSWORD.encode() in each for each in (*stored, output.encode(), errors.encode(), refused.encode()))


def test_an_account_sends_only_what_it_may_see_and_the_server_calls_nobody(team, collibra):
    for name in ("ann", "bob"):
        team[name].files.upload((f"{name}-only.csv", b"id\n1\n"))
    exported = team.http("ann", "POST", "/api/v1/export/collibra", json={"name": "acme"})
    assert (
        "ann-only" in exported.text
        and "bob-only" not in exported.text
        and exported.json()[0]["identifier"] == {"name": "acme"}
    )
    assert push(team.ann, collibra).failures == () and "bob-only" not in json.dumps(collibra.submitted)
    team.bob.files.share("@bob/bob-only.csv", "ann")
    assert push(team.ann, collibra).created == 2
    team.bob.files.unshare("@bob/bob-only.csv", "ann")
    assert push(team.ann, collibra).deleted == 2 and "bob-only" not in str(collibra.catalog.picture())
    commands = json.dumps([asset("t", "Table")]).encode()
    with pytest.raises(RefusedError, match="admin"):
        team.ann.imports.collibra(io.BytesIO(commands))
    assert team.http("admin", "POST", "/api/v1/import/collibra", files={"files": commands}).json()["tables"] == 1
    warehouse(collibra)
    collibra.config["collibra"]["communities"] = ["Sales"]
    assert team.admin.pull("collibra", config=collibra.config).fields == 2
