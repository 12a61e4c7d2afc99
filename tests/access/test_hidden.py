"""What is hidden from an account changes none of its answers, in the present or the past."""

import collections
import contextlib
import io
import itertools
import json
import random
import re
import shutil
import textwrap
import threading

import pytest
from prometheus_client.parser import text_string_to_metric_families

from kglake import NotFoundError, RefusedError
from kglake.kernel.features import load
from kglake.kernel.operation import ROUTES
from tests.access.answers import QUERIES, answers, attempt
from tests.access.tool_answers import tool_answers
from tests.harness import Folder, insert, seeded

TAGS, KEYS = ["pii", "gold", "raw"], ["project", "level"]
# By these `shared` is one table, with a hidden folder in it, and the other directories, sources and spaces hold tables.
PATTERNS = "{zone=curated}sh{table}", "{zone=raw}{source}/{table}", "{zone=export}@{source}/{table}"


class Dealer(random.Random):
    """Takes each option once before any comes again, so that a short test has every kind of step."""

    def __init__(self, seed):
        super().__init__(seed)
        self._decks = collections.defaultdict(list)

    def deal(self, name, options):
        deck = self._decks[name]
        deck += [] if deck else self.sample(range(len(options)), len(options))
        return options[deck.pop()]


class World:
    """A tenant in which `out` sees the directory `shared`, the source `lake`, and what is shared with it."""

    def __init__(self, team, folder):
        self.team, self.folder, self.names, self.commits = team, folder, {team.tenant: "TENANT"}, []
        self.said = []
        self.openly(lambda: team.admin.ingest(folder.path, name="lake"))
        self.openly(lambda: team.admin.layout.add(*PATTERNS))
        self.openly(lambda: team.admin.directories.add("shared"))
        # `out` gets into `shared` through its group. Hidden things are granted to the other one.
        team.admin.groups.add("crew", "out")
        team.admin.groups.add("insiders", "ann")
        for name in ("crew", "ann"):
            self.openly(lambda name=name: team.admin.access.grant("shared", name, "rwd"))
        loads = ((f"{name}.csv", b"id\n1\n") for name in ("full-20250101", "delta-20250102"))
        self.openly(lambda: team.admin.files.upload(*loads, directory="shared"))
        self.openly(lambda: team.ann.datapoints.add("catalog", "Open catalog").iri)
        self.openly(lambda: insert(team.out, "GRAPH :graph { :a :p 0 }"))
        self.openly(lambda: team.out.access.grant("urn:x:graph", "everyone", "rw"))
        self.openly(lambda: define(team.admin, "open", "lake/sales/2023.csv"))
        self.openly(lambda: import_event(team.ann, "open-job", "open-run", "s3://open/table"))
        table = "lake/sales/2024.csv"
        self.openly(lambda: team.admin.contracts.set(table, team.admin.contracts.draft(table)))
        # As data points, these are for any account to write about.
        self.openly(lambda: insert(team.admin, ":a a dcat:Dataset . :b a dcat:Dataset . :c a dcat:Dataset"))
        for name in "abc":
            self.openly(lambda name=name: team.admin.access.grant(f"urn:x:{name}", "everyone", "rw"))
        self.openly(lambda: insert(team.admin, ":cites rdfs:range :Cited . :a rdfs:label 'a' . :b rdfs:label 'b'"))

    def openly(self, action):
        """Runs a step that both worlds take, and gives what it made the same name in both."""
        before = self.team.operator.history(limit=1)
        self.said.append(attempt(action))
        made = itertools.takewhile(lambda each: each not in before, self.team.operator.history(limit=4))
        for commit in reversed(list(made)):
            self.names[commit.id] = f"COMMIT-{len(self.commits)}"
            self.commits.append(commit.id)
        for made in re.findall(r"urn:kglake:(?:file|directory|datapoint):(\w+)", json.dumps(self.said[-1])):
            self.names.setdefault(made, f"MADE-{len(self.names)}")

    def name_downloads(self):
        """Commits those that wait. The commits of hidden ones come with them, and get no name."""
        self.team.out.files.statistics()
        for number, commit in enumerate(each for each in self.team.out.history() if each.id not in self.commits):
            self.names[commit.id] = f"COMMIT-{1000 + number}"

    def normal(self, value):
        """Without random ids and times, and so without the order that they bring."""
        if isinstance(value, dict):
            return {key: self.normal(each) for key, each in value.items()}
        if isinstance(value, list):
            return sorted((self.normal(each) for each in value), key=json.dumps)
        if not isinstance(value, str):
            return value
        value = re.sub("|".join(self.names), lambda found: self.names[found[0]], value)
        value = re.sub(r"(?<=operation:)\w+|(?<=measurement:)\w+|(?<=_:k)\w+|(?<=COMMIT-)(\d+)/\d+", r"\1", value)
        return re.sub(r"\d{4}-\d\d-\d\d[T ][\d:.]+|\d{8}T\d{6}Z|\b\d{10}\.\d+", "TIME", value)


def open_step(rng, number, files):
    """One that `out` can see, or makes. `files` are the paths that may be there."""
    ref = rng.choice([*files, "lake/sales/2024.csv", "lake/sales/2024.csv#email"])
    tag, key, other = rng.choice(TAGS), rng.choice(KEYS), rng.choice([*files, "lake/notes.md"])
    who, file, content = rng.choice(["out", "ann"]), (f"f{number}.csv", b"id,email\n1,a@b.c\n"), b"2,x@y.z\n"
    steps = [
        lambda t: t.out.tags.add(ref, tag),
        lambda t: bool(t.ann.tags.add(ref, tag)),
        lambda t: t.out.tags.remove(ref, tag),
        lambda t: t.out.tags.nest(tag, "sensitive"),
        lambda t: t.out.properties.set(ref, {key: number}),
        lambda t: t.out.properties.remove(ref, key),
        lambda t: t.out.owners.add(ref, "crew"),
        lambda t: t.out.links.add(ref, "feeds", other),
        lambda t: insert(t.out, ":a kgl:tracesTo :c . GRAPH :graph { :a :p 1 }"),
        lambda t: insert(t.out, ":c kgl:tracesTo :b . :b :cites :a"),
        lambda t: t.out.update("DELETE WHERE { ?s kgl:tracesTo <urn:x:b> }"),
        lambda t: t.out.update("INSERT { <urn:x:a> <urn:x:count> ?n } WHERE { SELECT (COUNT(*) AS ?n) { ?s ?p ?o } }"),
        lambda t: t.out.revert(t.out.history()[0].id),
        lambda t: t.out.files.upload((other.rpartition("/")[2], content), directory="shared", mode="append"),
        lambda t: (t.out.files.read(other), t.out.read(other).to_pylist()),
        lambda t: t.out.files.delete(other),
    ]
    if not files or not (step := rng.deal("open", [*steps, None, None, None])):
        directory = rng.choice(["shared", None])
        files.append(f"{directory or '@out'}/{file[0]}")
        return lambda t: t[who if directory else "out"].files.upload(file, directory=directory, metadata={key: "x"})
    return step


def derive(lake, source, target):
    with lake.run("secret-copy") as run:
        run.write(target, run.transform("secret-step", run.read(source)["email"], "email"))


def copy(lake, source, target):
    with lake.run("secret-export") as run:
        run.write(target, run.read(source, ["email"]))


def fail(lake, source):
    lake.run("secret-failure").read(source)  # raises if it is gone: a run that read nothing would show to all
    with contextlib.suppress(ZeroDivisionError), lake.run("secret-failure") as run:
        run.read(source)
        raise ZeroDivisionError


def named(name, text):
    file = io.BytesIO(text.encode())
    file.name = name
    return file


def define(lake, name, table):
    design = f"""
        warehouse: {name}
        prefixes: {{w: "urn:x:{name}:"}}
        sources: {{t: {{table: {table}}}}}
        processes: {{p: [context: t, extract, retrieve: {{w:amount: amount}}, load]}}
        requirements: {{all: {{query: "SELECT * {{ ?row w:amount ?amount }}"}}}}"""
    return bool(lake.warehouses.define(named("design.yaml", textwrap.dedent(design))))


def import_sql(lake, source, target):
    text = "CREATE TEMP TABLE t AS SELECT * FROM source; INSERT INTO target (email) SELECT md5(email) FROM t"
    return lake.imports.sql(named("secret.sql", text), tables={"source": source, "target": target})


def import_event(lake, job, run, table="s3://secret/sales/2024.csv"):
    """A job event if there is no run."""
    read, made = ({"namespace": "s3://", "name": each} for each in (table, table))
    made["facets"] = {"columnLineage": {"fields": {"amount": {"inputFields": [read | {"field": "email"}]}}}}
    facets = {"sql": {"query": f"UPDATE '{table}' SET amount = length(email)"}}
    event = {"eventTime": "2025-01-01T00:00:00Z", "job": {"namespace": "spark", "name": job, "facets": facets}}
    event |= {"inputs": [read], "outputs": [made]} | ({"eventType": "COMPLETE", "run": {"runId": run}} if run else {})
    return lake.imports.openlineage(named("event.json", json.dumps(event)))


def hidden_step(rng, number, world, secrets, files):
    """One that has to do with something that `out` cannot see. `secrets` are pairs of an account and a path."""
    team, tag, key = world.team, rng.choice([*TAGS, "secret-tag"]), rng.choice([*KEYS, "secret-key"])
    places = [("ann", None), ("bob", None), ("ann", "secret-dir"), ("admin", "shared/secret-sub")]
    who, directory = rng.deal("place", places)
    file = f"secret-{number + 2}.csv", b"secret_column,email\n1,2\n"
    with contextlib.suppress(NotFoundError, RefusedError) if secrets else contextlib.nullcontext():  # rights may change
        secrets.append((who, team[who].files.upload(file, directory=directory, metadata={key: "secret"})[0].uri))
    who, secret = rng.choice(secrets)
    lake, seen = team[who], rng.choice(["lake/notes.md", *(path for path in files if path.startswith("shared"))])
    steps = [
        lambda: lake.tags.add(secret, tag),
        lambda: lake.tags.add(f"{secret}#email", tag),
        lambda: lake.tags.remove(secret, tag),
        lambda: lake.owners.add(secret, "secret-owner", "out", "crew"),
        lambda: lake.links.add(secret, rng.choice(["feeds", "secret-relation"]), seen),
        lambda: lake.links.add(seen, "feeds", secret),
        lambda: insert(lake, f":a kgl:tracesTo <{secret}> . <{secret}> kgl:tracesTo :b"),
        lambda: insert(lake, f"<{secret}> :cites :a ; :contact [ :name 'secret' ; :in [ :name 'secret' ] ]"),
        lambda: insert(lake, f"GRAPH :graph {{ :a :p <{secret}> }} GRAPH :secret-{who} {{ :a :p :b }}"),
        lambda: derive(lake, "lake/sales/2024.csv", secret),
        lambda: fail(lake, secret),
        lambda: insert(team.ann, f"GRAPH :secret-ann {{ :a :p :b, {number} . <urn:kglake:tag:pii> :p [ :q 1 ] }}"),
        lambda: import_sql(team.ann, "lake/sales/2024.csv", "secret-scan/sales/2024.csv"),
        lambda: import_event(team.ann, "secret-job", f"secret-run-{number}"),
        lambda: import_event(team.ann, "secret-static-job", None),
        lambda: lake.files.share(secret, "bob", "insiders"),
        lambda: lake.files.move(secret, "secret-dir"),
        lambda: lake.files.read(secret),
        lambda: lake.files.lock(secret),
        lambda: lake.files.delete(secret),
        lambda: lake.files.register(f"s3://secret/{team.tenant}/{number}"),
        lambda: team.admin.schemas.set(directory="secret-dir", source={"keys": {"secret-key": "string"}}),
        lambda: team.ann.datapoints.add(
            "dataset", f"secret-{number}", parent="secret-catalog", metadata={"publisher": "secret", "keyword": tag}
        ),
        lambda: team.admin.tags.add("secret-scan/sales/2024.csv#amount", tag),
    ]
    for step in (rng.deal("hidden", steps) for _ in range(3)):
        # Some are refused, as when a file is gone. None may be a wrong call that never hides anything.
        assert not str(attempt(step)).startswith(("InvalidInputError", "ParseError", "KglakeError"))


def hide_things(world):
    admin = world.team.admin
    admin.ingest(world.folder.path, name="secret-scan")
    for path in ("secret-dir", "shared/secret-sub"):
        admin.directories.add(path)
    admin.access.grant("secret-dir", "insiders", "rwd")
    admin.files.upload(("full-20250103.csv", b"secret_column\n1\n"), directory="shared/secret-sub")
    admin.access.place("secret-scan", "secret-dir")
    admin.imports.alias("secret-scan", "s3://secret")
    define(admin, "secret", "secret-scan/sales/2023.csv")
    admin.contracts.set("secret-scan/sales", admin.contracts.draft("secret-scan/sales"))
    admin.contracts.check("secret-scan")
    ann = world.team.ann
    insert(ann, "GRAPH :secret-ann { :a :p :b }")
    ann.files.upload(("secret-1.csv", b"secret_column\n1\n"))
    import_event(ann, "secret-job", "secret-run")
    ann.access.revoke(ann.datapoints.add("catalog", "secret-catalog", parent="Open catalog").iri, "everyone")


def differences(ours, theirs):
    def side(one, other):
        return [each for each in one if each not in other][:5] if isinstance(one, list) else one

    return {key: (side(ours[key], it), side(it, ours[key])) for key, it in theirs.items() if ours.get(key) != it}


@seeded(1)
def test_a_tenant_with_hidden_things_answers_as_one_without(new_team, folder, seed):
    rng, files, secrets, is_admin = Dealer(seed), [], [], seed % 2 == 0  # an admin has more ways to ask
    bare, full = worlds = [World(new_team("ann", "bob").add("out", admin=is_admin), folder) for _ in range(2)]
    for world in worlds:
        world.team.admin.groups.add("crew", "bob")  # so that `out` shares a view with one who has secrets
    hide_things(full)
    for number in range(20):
        step = open_step(rng, number, files)
        for world in worlds:
            world.openly(lambda step=step, world=world: step(world.team))
        if number % 2:
            hidden_step(rng, number, full, secrets, files)
    assert [bare.normal(each) for each in bare.said] == [full.normal(each) for each in full.said]
    states = rng.sample(range(2, len(bare.commits)), 2)
    for world in worlds:
        world.name_downloads()
    without, with_hidden = (w.normal(answers(w.team, "out", [w.commits[at] for at in states])) for w in worlds)
    if is_admin:  # an admin who compacts a directory learns that it has a hidden one, or rows would be lost
        assert with_hidden.pop("compact").startswith("RefusedError")
    assert not differences(without, with_hidden)
    assert not differences(*(world.normal(tool_answers(world.team, "out", may_edit=True)) for world in worlds))
    # The same questions do show the hidden things to those who may see them.
    ann = full.team.ann
    assert all(
        "secret-scan" in str(each) for each in (ann.query(QUERIES[0]).rows, ann.layout.zones(), ann.layout.tables())
    )
    assert "secret-scan/sales/2024.csv" in json.dumps(tool_answers(full.team, "ann")["search secret kind:table"])
    assert "secret-sub" in full.team.admin.layout.files("shared")[0].path


def served(team):
    """How often the server has answered each route without a refusal."""
    counts = collections.Counter()
    for family in text_string_to_metric_families(team.http("operator", "GET", "/metrics").text):
        for sample in family.samples if family.name == "kglake_requests" else ():
            counts[sample.labels["route"]] += sample.value * (sample.labels["status"] < "300")
    return counts


def test_every_read_operation_is_among_the_answers(new_team, folder, model):
    """Each must also succeed once, or it could hide nothing. The operator's are for one who sees everything."""
    world = World(team := new_team("ann").add("out", admin=True), folder)
    for name, tag in (("2023", "gold"), ("2024", "secret-tag")):
        team.admin.tags.add(f"lake/sales/{name}.csv", tag)
    team.admin.organize()
    team.admin.schemas.set(directory="shared", source={"keys": {"level": "string"}})
    team.admin.rules.set("secret", "CONSTRUCT { ?file prop:size ?size } WHERE { ?file dcat:byteSize ?size }")
    insert(team.admin, ":b :cites :a")
    before = served(team)
    answers(team, "out", world.commits[-1:])
    load("calls")
    reads = {route.path for route in ROUTES.values() if not route.writes and route.role != "operator"}
    assert reads - set(served(team) - before) == set(), "add these to tests/access/answers.py"


@seeded(1)
def test_a_view_that_was_kept_up_equals_a_new_one_through_grants_and_revocations(new_team, folder, seed):
    rng, files, secrets = Dealer(seed), [], []
    world = World(team := new_team("out", "ann", "bob"), folder)
    hide_things(world)
    for number in range(7):
        hidden_step(rng, number, world, secrets, files)
        world.openly(lambda number=number: open_step(rng, number, files)(team))
        (who, secret), directory = rng.choice(secrets), rng.choice(["secret-dir", "shared", "shared/secret-sub"])
        changes = [
            (team.admin.access.grant, directory, "out", rng.choice(["r", "w", "rwd", "none"])),
            (team.admin.access.revoke, directory, "out"),
            (team.admin.access.grant, directory, "crew", rng.choice(["r", "w", "rwd"])),
            (team.admin.access.revoke, directory, "crew"),
            (rng.choice([team.admin.groups.add, team.admin.groups.remove]), rng.choice(["crew", "insiders"]), "out"),
            (team[who].files.share, secret, rng.choice(["out", "crew"])),
            (team[who].files.unshare, secret, "out"),
            (team[who].files.move, secret, rng.choice([directory, "@"])),
            (team.admin.access.place, rng.choice(["secret-scan", "secret-scan/sales", "lake/sales"]), directory),
            (team.admin.access.release, rng.choice(["secret-scan", "secret-scan/sales", "lake/sales"])),
        ]
        ends = [secret, "secret-scan/sales/2024.csv", "lake/sales/2024.csv", *(f"s3://out/{n}" for n in range(4))]
        attempt(copy, team.operator, rng.choice(ends), rng.choice(ends[3:]))
        for _ in range(3):
            attempt(*rng.deal("change", changes))
            team.out.ls()
    states = [commit.id for commit in rng.sample(team.out.history(), 2)]
    kept_up = answers(team, "out", states)
    team.operator.positions.add("elsewhere")
    team.operator.users.move("out", "elsewhere")  # which changes no right, and makes the layer again
    shutil.rmtree(team.server.home / "tenants" / team.tenant / "cache/views")
    shutil.rmtree(team.server.home / "tenants" / team.tenant / "cache/kept", ignore_errors=True)
    differing = differences(world.normal(kept_up), world.normal(answers(team, "out", states)))
    # Where a triple has several proofs, any may be given.
    assert not {key: both for key, both in differing.items() if not all("steps" in each for each in both)}
    assert team.operator.check().ok


def test_a_directory_whose_grant_is_revoked_is_named_neither_in_the_past_nor_by_a_file_that_left(new_team, folder):
    rng, world = Dealer(0), World(team := new_team("out", "ann", "bob"), folder)
    hide_things(world)
    team.admin.access.grant("secret-dir", "out", "r")
    file = team.ann.files.upload(("secret-1.csv", b"secret_column\n1\n"), directory="secret-dir")[0]
    team.ann.tags.add(file.path, "secret-tag")
    plan = team.ann.files.upload(("plan.csv", b"a\n1\n"), directory="secret-dir")[0]
    team.ann.tags.add(f"{plan.path}#a", "pii")
    then = team.out.history()[0]
    assert team.out.files.read(file.uri) and team.out.show(file.path, at=then.id)
    world.openly(lambda: open_step(rng, 0, [])(team))
    team.admin.files.move(plan.path, "shared")
    team.admin.access.revoke("secret-dir", "out")
    for action in (team.out.files.read, team.out.show, lambda ref: team.out.show(ref, at=then.time)):
        with pytest.raises(NotFoundError):
            action(file.uri)
    found = answers(team, "out", [then.time.isoformat(), world.commits[-1]])
    del found["/ontology"]  # whose definitions may use the word
    told = {key: value for key, value in found.items() if not str(value).startswith("NotFoundError")}
    assert {key: value for key, value in told.items() if "secret" in json.dumps(value)} == {}
    assert file.uri not in json.dumps(found)
    assert team.out.feed(cursor=then.id).cursor  # a reader of the feed is not stranded
    assert team.out.show(plan.uri, at=then.id).ref == "…/plan.csv"
    assert [each.action for each in team.out.files.history(plan.uri)] == ["move", "upload"]


def test_a_pipeline_shows_with_its_first_visible_run_and_keeps_the_sql_of_hidden_ones(new_team, folder):
    hide_things(World(team := new_team("out", "ann", "bob"), folder))

    def told(name):
        return str([team[name].query(each).rows for each in QUERIES[:2]])

    import_event(team.ann, "nightly", "first")
    import_event(team.ann, "nightly", None)
    assert import_sql(team.ann, "secret-scan/sales/2024.csv", "lake/sales/2024.csv").columns
    assert "nightly" not in told("out") and told("ann").count("UPDATE 's3://secret") >= 2
    refused, allowed = (team.admin.access.why(name, "first") for name in ("out", "ann"))
    assert (refused.can_read, refused.guard, allowed.can_read) == (False, "secret-dir", True)
    assert refused.reason.startswith("out may not read all that the run reads and writes: out has no permission")
    assert not team.admin.access.why("out", "urn:kglake:pipeline:spark/nightly").can_read
    import_event(team.bob, "nightly", "second", "s3://open/table")
    assert [(run.id, run.pipeline) for run in team.out.runs.ls()] == [("second", "nightly"), ("open-run", "open-job")]
    assert "secret" not in told("out") and team.operator.check().ok


def test_past_states_have_the_tags_that_came_from_hidden_sources_then(team):
    secret, seen = (team.ann.files.upload((name, b"email\n1\n"))[0].path for name in ("secret.csv", "seen.csv"))
    team.ann.files.share(seen, "bob")
    times = []
    for step in (
        lambda: team.ann.tags.add(f"{secret}#email", "pii"),
        lambda: derive(team.ann, secret, seen),
        lambda: team.ann.tags.add(f"{secret}#email", "gold"),
        lambda: team.ann.tags.remove(f"{secret}#email", "pii"),
    ):
        step()
        team.ann.properties.set(seen, {"step": len(times)})
        times.append(team.bob.history()[0].id)
    found = [team.bob.show(f"{seen}#email", at=each).effective_tags for each in times]
    assert found == [(), ("pii",), ("gold", "pii"), ("gold",)]


def test_a_compacted_snapshot_neither_drops_hidden_rows_nor_shows_them_to_more_accounts(team):
    team.add("boss", admin=True).admin.layout.add("{zone}/{table}")
    team.admin.directories.add(secret := "raw/people/unit=secret")
    loads = ("full-20250101.csv", b"id\n1\n"), ("delta-20250103.csv", b"id\n3\n")
    team.admin.files.upload(*loads, directory=(table := "raw/people"))
    for name in ("ann", "boss"):
        team.admin.access.grant(table, name, "rwd")

    def refusals():
        return [attempt(team[name].compact, table, key="id") for name in ("ann", "boss")]

    without_file = refusals()
    assert all(each.startswith("RefusedError") and "secret" not in each for each in without_file)
    team.admin.files.upload(("delta-20250102.csv", b"id\n2\n"), directory=secret)
    assert refusals() == without_file
    team.admin.access.grant(secret, "boss", "r")
    for name in ("boss", "operator"):
        with pytest.raises(RefusedError, match="would show them its rows"):
            team[name].compact(table, key="id")
    team.admin.access.grant(secret, "ann", "r")
    assert team.boss.compact(table, key="id").row_count == 3


def test_a_commit_that_is_partly_hidden_shows_its_visible_part_without_its_message(team):
    mine, theirs = (team.ann.files.upload((name, b"x"))[0] for name in ("secret.bin", "shared.bin"))
    team.ann.files.share(theirs.path, "bob")
    both = " . ".join(f"<{file.uri}> dct:title 'T'" for file in (mine, theirs))
    team.ann.update(f"INSERT DATA {{ {both} }}", message="Title secret.bin too")
    (commit, *_), query = team.bob.history(theirs.path), "SELECT ?s { GRAPH ?g { ?s kgl:property dct:title } }"
    assert (commit.message, [change.ref for change in commit.changes]) == ("Edit", [theirs.path])
    assert [str(row[0]) for row in team.bob.query(query).rows] == [f"urn:kglake:commit:{commit.id}/1"]
    assert team.ann.history()[0].message == "Title secret.bin too"


def test_a_message_stays_though_its_commit_withheld_the_sketch_of_a_hidden_field(team):
    secret = team.ann.files.upload(("secret.csv", b"city\nOslo\nRome\n"))[0].path
    team.ann.tags.add(f"{secret}#city", "gold")
    sketched = "ASK { GRAPH <urn:kglake:sketches> { ?field ?p ?o } }"
    assert team.ann.query(sketched)
    team.admin.tags.nest("gold", "sensitive")
    assert not team.ann.query(sketched) and team.admin.history()[0].message == "Nest the tag gold under sensitive"


def test_large_changes_of_permission_reach_a_view_that_is_in_use(team, tmp_path):
    wide = Folder(tmp_path / "wide")
    for number in range(30):
        wide.write(f"part-{number % 3}/{number}.csv", ",".join(f"c{n}" for n in range(100)) + "\n" + "1," * 99 + "1\n")
    team.admin.ingest(wide.path)
    team.admin.directories.add("vault")

    def fields(name):
        return team[name].query("SELECT (COUNT(*) AS ?n) { ?field a kgl:Field }").rows[0][0]

    assert fields("ann") == 3000
    team.admin.access.place("wide", "vault")
    assert (fields("ann"), fields("bob")) == (0, 0)
    team.admin.access.grant("vault", "ann", "r")
    assert (fields("ann"), fields("bob"), fields("admin")) == (3000, 0, 3000)


def test_parts_that_were_removed_earlier_are_hidden_with_their_whole(team):
    team.admin.directories.add("public")
    team.admin.access.grant("public", "everyone", "r")
    file = team.admin.files.upload(("a.bin", b"1"), directory="public")[0]
    insert(team.admin, f"<{file.uri}> :note [ :in [ dct:title 'secret' ] ]")
    team.ann.datapoints.add("distribution", "secret", parent=team.ann.datapoints.add("dataset", "Sales").iri)
    then = team.bob.history()[0].time
    team.ann.datapoints.remove("secret")
    team.admin.update("DELETE WHERE { ?file <urn:x:note> ?a . ?a <urn:x:in> ?b . ?b ?p ?o }")
    found = [len(team.bob.query("SELECT ?s { ?s dct:title 'secret' }", at=at).rows) for at in (then, then, None, then)]
    assert found == [2, 2, 0, 2]
    team.ann.access.revoke("Sales", "everyone")
    team.admin.files.move(file.uri, "@")
    assert "secret" not in str(team.bob.query("SELECT * { ?s ?p ?o }", at=then).rows)


def test_a_message_does_not_name_the_hidden_directory_that_a_linked_file_was_in(team):
    for path in ("public", "secret"):
        team.admin.directories.add(path)
        team.admin.files.upload((f"{len(path)}{path[0]}.bin", b"1"), directory=path)
    team.admin.access.grant("public", "bob", "r")
    team.admin.links.add("public/6p.bin", "feeds", "secret/6s.bin")
    team.admin.files.move("secret/6s.bin", "public")
    assert team.bob.links.ls("public/6p.bin") and "secret" not in str(team.bob.history(by="admin"))


def test_purges_among_reads_and_writes_stop_nobody(team):
    path, failures, done = team.ann.files.upload(("a.csv", b"a\n1\n"))[0].path, [], threading.Event()

    def keep_doing(action):
        for number in itertools.takewhile(lambda _: not done.is_set(), itertools.count()):
            failures.extend(re.findall(r"^(?!Unavailable)\w+Error: .*", str(attempt(action, number))))

    actions = [lambda n: team.ann.tags.add(path, f"value-{n}x"), *[lambda _: team.ann.query("ASK {}")] * 2]
    actions += [lambda _: team.ann.ls(), lambda n: team.bob.files.upload((f"{n}.bin", b""))]
    threads = [threading.Thread(target=keep_doing, args=[each], daemon=True) for each in actions]
    for thread in threads:
        thread.start()
    for number in range(4):
        team.ann.tags.add(path, f"erase-{number}")
        assert team.operator.purge(f"erase-{number}").commit
    done.set()
    for thread in threads:
        thread.join(30)
    assert not failures and not any(thread.is_alive() for thread in threads) and team.operator.check().ok
