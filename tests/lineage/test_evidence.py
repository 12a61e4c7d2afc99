"""Partial evidence removes nothing, and a commit that takes a sensitive tag off says so."""

import json
import random
import uuid

import pytest
from openlineage.client import OpenLineageClient, event_v2
from openlineage.client.facet_v2 import column_lineage_dataset, lifecycle_state_change_dataset, tags_run
from openlineage.client.generated import base_subset_dataset
from openlineage.client.transport.http import HttpConfig, HttpTransport

from kglake import NotFoundError
from tests.harness import column, holds, insert, run, seeded
from tests.lineage.events import columns, dataset, event, same_in_any_order, send, source

EMAIL, MART = "lake/sales/2024.csv#email", "pg://db/mart"
WITHOUT_EMAIL, WITH_EMAIL = "id,amount\n1,9.5\n", "id,amount,email\n1,9.5,a@example.org\n"
OVERWRITE = {"lifecycleStateChange": "OVERWRITE"}


def pii(lake):
    return {f"{path}#{field}" for path, field, _ in lake.query(name="pii-fields").rows}


def copy(lake, ref=EMAIL, target=MART, name="contact", **options):
    table, _, field = ref.partition("#")
    with lake.run(f"into {target}", **options) as job:
        job.write(target, {name: job.read(table)[field]})
    return job.outcome


@pytest.fixture
def copied(scanned):
    scanned.tags.add(EMAIL, "pii")
    copy(scanned)
    return scanned


def test_a_dropped_column_leaves_its_tag_until_what_was_made_from_it_is_rebuilt(copied, folder, home):
    lake = copied
    folder.write("sales/2024.csv", WITHOUT_EMAIL)
    said = f"{EMAIL} is gone, and had pii. {MART}#contact keeps pii, since it still holds that data."
    assert lake.ingest(folder.path).warnings == lake.history()[0].lost_tags == (said,)
    assert pii(lake) == {f"{MART}#contact"} and lake.ingest(folder.path).commit is None
    assert [(it.ref, it.broken) for it in lake.impact(EMAIL)] == [(f"{MART}#contact", True)]
    assert {it.ref: it.broken for it in lake.impact("lake/sales")} == {MART: False, f"{MART}#contact": True}
    assert [(it.ref, it.gone) for it in lake.lineage(EMAIL).nodes] == [(EMAIL, True), (f"{MART}#contact", False)]
    assert f"ada assigned pii to {EMAIL}. {EMAIL} is gone" in lake.why(f"{MART}#contact", "pii").reason
    assert lake.why(EMAIL, "pii").has_tag and lake.show(EMAIL).gone
    assert "broken" in run(home, "impact", EMAIL, "--fail-if-any", status=1).stdout
    assert f"{EMAIL} (gone)" in run(home, "lineage", f"{MART}#contact").stdout
    assert lake.check().ok

    (warning,) = copy(lake, "lake/sales/2024.csv#id", policy="override").warnings
    assert warning == f"{MART}#contact loses pii, because {MART}#contact no longer comes from {EMAIL}."
    assert lake.history(f"{MART}#contact")[0].lost_tags == (warning,)
    assert not holds(lake, "?s kgl:effectiveTag ?t") and lake.impact(EMAIL) == ()
    with pytest.raises(NotFoundError):
        lake.show(EMAIL)
    folder.write("sales/2024.csv", WITH_EMAIL)
    lake.ingest(folder.path)
    assert pii(lake) == {EMAIL} and lake.check().ok


def test_tags_pass_through_tables_that_are_gone_and_can_still_be_changed(scanned, folder):
    lake, staged = scanned, "lake/staging.csv"
    folder.write("staging.csv", "contact\na\n")
    lake.ingest(folder.path)
    copy(lake, target=staged)
    copy(lake, f"{staged}#contact")
    folder.remove("staging.csv")
    dropped = lake.ingest(folder.path).commit
    lake.tags.add(EMAIL, "pii")
    assert pii(lake) == {EMAIL, f"{MART}#contact"}
    assert [(it.ref, it.gone, it.broken) for it in lake.impact(EMAIL)] == [
        (f"{staged}#contact", True, False),
        (f"{MART}#contact", False, True),
    ]
    lake.revert(dropped)
    assert pii(lake) == {EMAIL, f"{staged}#contact", f"{MART}#contact"}
    folder.remove("sales/2024.csv")
    lake.ingest(folder.path)
    assert pii(lake) == {f"{MART}#contact"}
    assert f"{MART}#contact" in lake.tags.remove(EMAIL, "pii").warnings[0] and not pii(lake)
    lake.tags.add(EMAIL, "pii")
    assert pii(lake) == {f"{MART}#contact"} and lake.check().ok
    assert f"{MART}#contact loses pii" in " ".join(lake.forget("lake").warnings) and not pii(lake)


@pytest.mark.parametrize("drop", ["column", "table"])
def test_sql_that_is_imported_again_keeps_what_came_from_a_source_that_is_gone(lake, folder, drop):
    folder.write("guests.csv", "id,town\n1,Leeds\n")
    script = folder.write("../q.sql", "CREATE TABLE places AS SELECT id, town FROM guests")
    lake.ingest(folder.path, name="lake")
    lake.tags.add("lake/guests.csv#town", "pii")
    lake.imports.sql(script)
    folder.write("guests.csv", "id,age\n1,30\n") if drop == "column" else folder.remove("guests.csv")
    lake.ingest(folder.path)
    lake.imports.sql(script)
    assert pii(lake) == {"sql://places#town"}


def test_a_column_that_went_can_be_renamed_to_its_successor(copied, folder):
    folder.write("sales/2024.csv", "id,amount,mail\n1,9.5,x\n")
    copied.ingest(folder.path)
    assert not any("lose" in each for each in copied.rename(EMAIL, "mail").warnings)
    assert pii(copied) == {"lake/sales/2024.csv#mail", f"{MART}#contact"}
    assert not copied.impact("lake/sales/2024.csv#mail")[0].broken and copied.check().ok


def test_an_upload_that_loses_a_column_or_is_deleted(lake):
    lake.files.upload(("a.csv", b"id,mail\n1,x\n"))
    lake.tags.add("@ada/a.csv#mail", "pii")
    copy(lake, "@ada/a.csv#mail")
    assert "keeps pii" in " ".join(lake.files.upload(("a.csv", b"id\n2\n"), mode="overwrite")[0].warnings)
    assert pii(lake) == {f"{MART}#contact"}
    lake.files.upload(("a.csv", b"id,mail\n1,x\n"), mode="overwrite")
    assert "keeps pii" in lake.files.delete("@ada/a.csv").warnings[0]
    assert pii(lake) == {f"{MART}#contact"} and lake.impact("@ada/a.csv#mail")[0].broken


def schema(*names):
    return {"fields": [{"name": name} for name in names]}


def test_a_newer_schema_or_a_drop_marks_what_is_gone_in_any_order(lake, tmp_path):
    tags = {"tags": [{"key": "pii", "value": "true", "field": "mail"}]}
    raw, stage = dataset("raw", schema=schema("id", "mail"), tags=tags), dataset("stage")
    drop = {"lifecycleStateChange": "DROP"}
    events = [
        event([raw], [dataset("stage", columnLineage=columns(mail=[source(raw, "mail")]))]),
        event([stage], [dataset("out", columnLineage=columns(to=[source(stage, "mail")]))], 1, id="r2"),
        event([], [dataset("raw", schema=schema("id"))], 2, id="r3"),
        event([], [dataset("stage", lifecycleStateChange=drop)], 3, id="r4"),
    ]
    told = [send(lake, each).warnings for each in events]
    assert told[2][0].startswith("db://h/raw#mail is gone") and "db://h/out#to keeps pii" in told[3][0]
    assert pii(lake) == {"db://h/out#to"} and lake.impact("db://h/raw#mail")[-1].broken
    assert [(it.name, it.gone) for it in lake.show("db://h/raw").fields if it.gone] == [("mail", True)]
    assert [it.path for it in lake.ls("db://h") if it.gone] == ["db://h/stage"]
    same_in_any_order(lake, tmp_path, events, range(2))

    # A schema that lists only some of the columns that its own run writes drops none.
    partial = dataset("out", schema=schema("n"), columnLineage=columns(to=[source(stage, "mail")]))
    events += [
        event([], [dataset("out", schema=schema("n", "to"))], 4, id="r5"),
        event([], [partial, stage], 5, id="r6"),
        event([], [dataset("raw", schema=schema("id", "mail"))], 6, id="r7"),
    ]
    send(lake, *events)
    assert pii(lake) == {"db://h/raw#mail", "db://h/stage#mail", "db://h/out#to"}
    assert not holds(lake, "?s kgl:gone ?any")
    same_in_any_order(lake, tmp_path, events, [2])


def test_an_account_cannot_hide_anothers_tagged_field_by_a_schema(team):
    send(team.ann, event([], [dataset("t", schema=schema("id", "mail", "note"))]))
    team.admin.tags.add("db://h/t#mail", "pii")
    assert "not marked as gone" in send(team.bob, event([], [dataset("t", schema=schema("id"))], 1, id="b")).warnings[0]
    assert pii(team.admin) == {"db://h/t#mail"} and team.admin.show("db://h/t#note").gone


def test_a_field_that_is_gone_does_not_tell_of_a_hidden_heir(team, folder):
    admin, ann, tags = team.admin, team.ann, "SELECT ?s ?p { ?s ?p <urn:kglake:tag:pii> }"
    admin.ingest(folder.path, name="lake")
    admin.tags.add(EMAIL, "pii")
    copy(admin)
    admin.directories.add("vault")
    admin.access.place(MART, "vault")
    before, held = ann.history()[0].id, sorted(ann.query(tags).rows)
    folder.write("sales/2024.csv", WITHOUT_EMAIL)
    admin.ingest(folder.path)
    assert pii(admin) == {f"{MART}#contact"} and admin.show(EMAIL).gone
    for account in (ann, team.bob):  # a view that was kept up, and a new one
        assert not account.query(tags).rows and sorted(account.query(tags, at=before).rows) == held
        with pytest.raises(NotFoundError):
            account.show(EMAIL)
    assert ann.history()[0].lost_tags == (f"{EMAIL} loses pii, because the source no longer has that data.",)
    admin.access.release(MART)
    assert pii(ann) == {f"{MART}#contact"} and ann.why(f"{MART}#contact", "pii").path[0].ref == EMAIL
    admin.access.place(MART, "vault")
    assert not ann.query(tags).rows
    folder.write("sales/2024.csv", WITH_EMAIL)
    admin.ingest(folder.path)
    assert pii(ann) == {EMAIL}


def test_a_write_to_the_graph_store_tells_of_lost_tags(copied, serve):
    copied.close()
    assert "lose pii" in serve().http.delete("/store?default").headers["Kglake-Warning"]


def test_a_tree_in_one_direction_shows_a_circle_once(copied, home):
    copy(copied, f"{MART}#contact", "lake/sales/2024.csv", "email")
    assert "->" not in run(home, "lineage", EMAIL, "--upstream").stdout


def test_a_new_run_brings_back_a_deleted_edge_and_an_old_one_does_not(copied):
    raw = dataset("raw")
    out = dataset("out", columnLineage=columns(x=[source(raw, "a")]))
    send(copied, first := event([raw], [out]))
    deleted = copied.update("DELETE WHERE { ?a kgl:derivedFrom ?b }")
    assert deleted.warnings[0].startswith(f"{MART}#contact loses pii")
    assert send(copied, first).commit is None and not holds(copied, "?a kgl:derivedFrom ?b")
    assert "brings back deleted edges" in copy(copied).warnings[0]
    assert f"{MART}#contact" in pii(copied) and copied.impact("db://h/raw") == ()
    send(copied, event([raw], [out], 1, id="r2"))
    assert [it.ref for it in copied.impact("db://h/raw")] == ["db://h/out", "db://h/out#x"]


def test_an_accounts_new_run_brings_back_an_edge_that_an_admin_deleted(team):
    raw = dataset("raw")
    out = dataset("out", columnLineage=columns(x=[source(raw, "a")]))
    send(team.ann, event([raw], [out]))
    team.admin.update("DELETE WHERE { ?a kgl:derivedFrom ?b }")
    send(team.ann, event([raw], [out], 1, id="r2"))
    assert [it.ref for it in team.admin.impact("db://h/raw#a")] == ["db://h/out#x"]


def at(*locations):
    return {"type": "location", "locations": [f"s3a://zoo/daily{each}" for each in locations]}


def partitions(*dimensions):
    return {"type": "partition", "partitions": [{"dimensions": each} for each in dimensions]}


def compare(field, value, comparison="EQUAL"):
    sides = {"left": {"type": "field", "field": field}, "right": {"type": "literal", "value": value}}
    return {"type": "compare", "comparison": comparison, **sides}


def both(left, operator, right):
    return {"type": "binary", "left": left, "operator": operator, "right": right}


def load(minute, origin, condition, table="daily", kind="COMPLETE"):
    read = dataset(origin, "s3://zoo")
    out = dataset(table, "s3://zoo", lifecycleStateChange=OVERWRITE, columnLineage=columns(c=[source(read, "c")]))
    subset = {} if condition is None else {"outputFacets": {"subset": {"outputCondition": condition}}}
    return event([read], [out | subset], minute, kind, id=f"{table} {minute}")


def test_an_overwrite_of_a_subset_replaces_only_that_part(lake):
    cases = [
        (at("/dt=1"), at("/dt=2"), True),
        (at("/dt=1"), at("/dt=10"), True),
        (at("/dt=1"), at("/dt=1/"), False),
        (at("/dt=1/hr=2"), at("/dt=1"), False),
        (at("/dt=1"), at("/dt=1/hr=2"), True),
        (at("/2024/01", "/2024/02"), at("/2024/02"), True),
        (at("/2024/01"), at("/2024"), False),
        (at("/dt=1"), at(""), False),
        (at("/dt=1"), None, False),
        (None, at("/dt=1"), True),
        (at("/dt=1"), partitions({"DT": 1}), False),
        (partitions({"dt": 1}), partitions({"dt": 2}, {"dt": 3}), True),
        (partitions({"dt": 1}), both(compare("dt", "1"), "OR", compare("dt", "2")), False),
        (partitions({"dt": 1}), both(compare("dt", "1"), "AND", compare("hr", "2")), True),
        (compare("dt", "1", "LESS_THAN"), compare("dt", "1", "GREATER_THAN"), True),
        (at("/dt=1"), partitions(), True),
        ({"type": "new"}, {"type": "new"}, True),
    ]
    events = []
    for number, (first, second, _) in enumerate(cases):
        text = json.dumps([load(1, "guests", first, f"t{number}"), load(2, "counts", second, f"t{number}")])
        events += json.loads(text.replace("zoo/daily", f"zoo/t{number}"))
    assert len(send(lake, *events).warnings) == 2
    lake.tags.add("s3://zoo/guests#c", "pii")
    assert pii(lake) - {"s3://zoo/guests#c"} == {f"s3://zoo/t{n}#c" for n, case in enumerate(cases) if case[2]}


def test_edges_go_with_the_last_part_that_holds_their_data_in_any_order(lake, tmp_path):
    events = [
        load(1, "guests", at("/dt=1")),
        load(2, "guests", at("/dt=2")),
        load(3, "counts", at("/dt=1")),
        load(4, "counts", at("/dt=2"), kind="FAIL"),
        load(5, "counts", at("/dt=2")),
    ]
    send(lake, *events[:-1])
    lake.tags.add("s3://zoo/guests#c", "pii")
    assert "s3://zoo/daily#c" in pii(lake) and not holds(lake, '?s ?p ?o FILTER CONTAINS(STR(?o), "dt=")')
    assert send(lake, events[-1]).warnings[0].startswith("s3://zoo/daily#c loses pii")
    lake.tags.remove("s3://zoo/guests#c", "pii")
    same_in_any_order(lake, tmp_path, events, range(2))


def test_a_subset_in_an_earlier_event_of_the_run_counts(lake):
    send(lake, load(1, "guests", None), load(2, "counts", at("/dt=2"), kind="START"), load(2, "counts", None))
    assert [it.ref for it in lake.impact("s3://zoo/guests#c")] == ["s3://zoo/daily#c"]


def test_the_real_client_sends_subsets_odd_namespaces_and_airflow_tags(team):
    config = {"url": team.server.url, "auth": {"type": "api_key", "apiKey": team.tokens["ann"]}}
    client, subsets = OpenLineageClient(transport=HttpTransport(HttpConfig.from_dict(config))), base_subset_dataset
    change, lineage = lifecycle_state_change_dataset, column_lineage_dataset
    systems = ["mongodb+srv://u:secret@cluster.example", "sqlserver://db.example:1433;databaseName=north"]
    for day, system in enumerate(systems, 1):
        field = lineage.Fields([lineage.InputField(system, "dbo.guests", "c")])
        facets = {
            "lifecycleStateChange": change.LifecycleStateChangeDatasetFacet(change.LifecycleStateChange.OVERWRITE),
            "columnLineage": lineage.ColumnLineageDatasetFacet({"c": field}),
        }
        part = subsets.LocationSubsetCondition(locations=[f"s3://zoo/daily/dt={day}"], type="location")
        output = event_v2.OutputDataset(
            "s3://zoo", "daily", facets=facets, outputFacets={"subset": subsets.OutputSubsetOutputDatasetFacet(part)}
        )
        tags = tags_run.TagsRunFacet([tags_run.TagsRunFacetFields("finance", "finance", "AIRFLOW")])
        client.emit(
            event_v2.RunEvent(
                eventType=event_v2.RunState.COMPLETE,
                eventTime=f"2024-01-0{day}T00:00:00Z",
                run=event_v2.Run(str(uuid.uuid4()), {"tags": tags}),
                job=event_v2.Job("airflow", "load"),
                inputs=[event_v2.InputDataset(system, "dbo.guests")],
                outputs=[output],
            )
        )
    assert [it.ref for it in team.ann.lineage("s3://zoo/daily#c").nodes[1:]] == [
        "mongodb+srv://cluster.example/dbo.guests#c",
        "sqlserver://db.example:1433/north/dbo.guests#c",
    ]
    assert "finance" in column(team.ann, "SELECT ?l { ?r kgl:tag/skos:prefLabel ?l }")


NAMESPACES = [
    "warehouse+driver://ws.example", "kafka://b1:9092,b2:9092", "postgres://[2001:db8::1]:5432", "postgres://[::1",
    "sqlserver://db\\inst:1433;databaseName=n;encrypt=true", "jdbc:oracle:thin:@//h:1521/svc", "arn:aws:glue:eu:1",
    "bigquery", "my namespace", "://", "a://", "http://h/%zz?x=<y>#z", "x://h:port", "é://ü/\u202e", "s3://", "file",
    "file://host/share", "a\nb\x00://{c}|^`", "postgres://@", "postgres://h:99999999/\"", ";", "#", "\ud800", "kafka://,",
]  # fmt: skip


def test_any_namespace_is_taken_and_a_bad_event_costs_a_batch_nothing_else(team):
    names = ["t", "a.b.c", "/", "#", "a b/../ü?x=1", '"', "."]
    good = [
        event([read], [dataset("out", columnLineage=columns(c=[source(read, "c")]))], id=f"r{number}", job=namespace)
        for number, namespace in enumerate(NAMESPACES)
        for read in [dataset(names[number % len(names)], namespace)]
    ]
    for each in good:
        each["job"]["namespace"] = each["job"]["name"]
    bad = [5, {"eventTime": "soon"}, event([dataset("x" * 1999, "y" * 1999 + "://")] * 2, id="\x00"), event(id=" ")]
    answer = team.http("ann", "POST", "/api/v1/lineage/batch", **as_json([*bad, *good]))
    failed = {each["index"] - len(bad) for each in answer.json()["failed_events"]}
    assert answer.status_code == 200 and not any(each["retriable"] for each in answer.json()["failed_events"])
    assert {NAMESPACES[index] for index in failed if index >= 0} <= {"\ud800"} and {-4, -3, -1} <= failed
    assert len(team.ann.runs.ls()) == len(good) + len(bad) - len(failed)
    for node in team.ann.lineage("db://h/out#c").nodes[1:]:
        assert team.ann.impact(node.ref)[0].ref == "db://h/out#c", node.ref
    assert team.operator.check().ok


def as_json(value):
    return {"content": json.dumps(value), "headers": {"Content-Type": "application/json"}}


@pytest.mark.parametrize("read", ["abfs://raw@zoo.dfs.core.windows.net", "wasbs://raw@ZOO.blob.core.windows.net"])
def test_two_spellings_of_azure_are_one_dataset(lake, read):
    send(lake, event([dataset("in")], [dataset("/guests", "abfss://raw@zoo.dfs.core.windows.net")]))
    send(lake, event([dataset("guests", read)], [dataset("out")], id="r2"))
    assert lake.lineage("db://h/out").nodes[-1].ref == "db://h/in"


def test_each_way_of_losing_a_tag_is_told_in_the_dry_run_the_outcome_and_history(copied):
    lake, both_fields = copied, f"{EMAIL}, {MART}#contact"
    lake.tags.add("lake/sales/2024.csv#id", "gold")
    assert lake.tags.remove("lake/sales/2024.csv#id", "gold").warnings == ()

    def told(change):
        done = change()
        assert done.warnings == lake.history(limit=1)[0].lost_tags
        lake.revert(done.commit)
        return done.warnings[0]

    untag = "DELETE WHERE { ?s kgl:tag ?t }"
    said = f"{both_fields} lose pii, because the tag was taken off {EMAIL}."
    assert lake.update(untag, dry_run=True).warnings == (said,) and told(lambda: lake.update(untag)) == said
    assert told(lambda: lake.blocks.add(f"{MART}#contact", "pii", "hashed")).endswith(f"stopped at {MART}#contact.")
    lake.tags.nest("secret", "pii")
    lake.tags.add("lake/sales/2024.csv#id", "secret")
    assert told(lambda: lake.tags.unnest("secret", "pii")).endswith("the hierarchy of tags has changed.")

    def stop():
        with lake.run(f"into {MART}", policy="override") as job:
            field = job.read("lake/sales/2024.csv")["email"]
            job.write(MART, job.transform("hash", field, "contact", stop_tags="pii"))
        return job.outcome

    assert told(stop).endswith(f"a step between {EMAIL} and {MART}#contact now stops the tag.")


def test_a_merge_of_tags_or_of_tables_loses_nothing(lake, folder):
    send(lake, event([], [dataset(folder.path / "sales/2024.csv", "file", schema=schema("email"))]))
    lake.tags.add(f"file://{folder.path}/sales/2024.csv#email", "pii")
    assert lake.ingest(folder.path, name="lake").warnings == () and pii(lake) == {EMAIL}
    lake.tags.add("lake/sales/2024.csv#id", "personal")
    merge = "<urn:kglake:tag:personal> skos:altLabel 'pii'"
    assert not any("lose" in each for each in insert(lake, merge).warnings) and len(pii(lake)) == 2
    assert not any(each.lost_tags for each in lake.history())


def test_a_loss_is_told_without_naming_what_is_hidden(team):
    ann, bob = team.ann, team.bob
    team.admin.directories.add("shared")
    team.admin.access.grant("shared", "everyone", "rw")
    ann.files.upload(("a.csv", b"mail\nx\n"), directory="shared")
    ann.files.upload(("b.csv", b"mail\nx\n"), directory="shared")
    bob.files.upload(("secret.csv", b"hush\nx\n"))
    ann.tags.add("shared/a.csv#mail", "pii")
    copy(bob, "shared/a.csv#mail", "@bob/secret.csv", "hush")
    copy(bob, "@bob/secret.csv#hush", "shared/b.csv", "mail")
    rehearsed = ann.update("DELETE WHERE { ?s kgl:tag ?t }", dry_run=True).warnings
    told = ann.tags.remove("shared/a.csv#mail", "pii").warnings
    assert rehearsed == told and "shared/b.csv#mail loses pii" in " ".join(told)
    assert "shared/b.csv#mail" in " ".join(recorded := ann.history(limit=1)[0].lost_tags)
    assert not any(word in " ".join((*told, *recorded)) for word in ("secret", "hush", "more"))
    assert "@bob/secret.csv#hush" in bob.history(limit=1)[0].lost_tags[0]


def test_pages_and_rest_show_what_is_gone(copied, folder, serve):
    folder.write("sales/2024.csv", WITHOUT_EMAIL)
    commit = copied.ingest(folder.path).commit
    get = serve().http.get
    assert get("/api/v1/impact", params={"ref": EMAIL}).json()[0]["broken"]
    assert "gone from its source" in get("/resource", params={"ref": EMAIL}).text
    assert "email (gone)" in get("/lineage", params={"ref": EMAIL}).text
    assert ">gone<" in get("/resource", params={"ref": f"{MART}#contact"}).text
    assert "keeps pii" in get("/history", params={"commit": commit}).text


@seeded(2)
def test_whatever_holds_a_tagged_columns_data_has_the_tag_as_columns_come_and_go(lake, folder, seed):
    """The twin keeps each edge until its table is written again, and knows nothing of what is gone."""
    rng, tables = random.Random(seed), [f"t{n}.csv" for n in range(4)]
    present, edges, tagged = {name: {"a", "b"} for name in tables}, {}, set()

    def scan():
        for name, fields in present.items():
            folder.write(name, ",".join(["id", *sorted(fields)]) + "\n" + ",".join("1" * (len(fields) + 1)) + "\n")
        lake.ingest(folder.path, name="lake")

    scan()
    for _ in range(30):
        refs = [f"lake/{name}#{field}" for name in tables for field in sorted(present[name])]
        if (choice := rng.random()) < 0.35 or len(refs) < 4:
            present[rng.choice(tables)] ^= {rng.choice("ab")}
            scan()
        elif choice < 0.5:
            tagged.add(ref := rng.choice(refs))
            lake.tags.add(ref, "pii")
        else:
            origin, target = rng.sample(refs, 2)
            table, _, name = target.partition("#")
            copy(lake, origin, table, name, policy="override")
            edges[table] = origin, target
        holders = set(tagged)
        while more := {target for origin, target in edges.values() if origin in holders} - holders:
            holders |= more
        assert pii(lake) == holders & {f"lake/{name}#{field}" for name in tables for field in present[name]}
    assert lake.check().problems == ()
