"""OpenLineage events, by file and over HTTP."""

import gzip
import io
import json
import uuid

import pytest
from openlineage.client import OpenLineageClient, event_v2
from openlineage.client.facet_v2 import schema_dataset
from openlineage.client.transport.http import HttpConfig, HttpTransport

from kglake import InvalidInputError, Lake
from tests.harness import column, holds, run, triples
from tests.lineage.events import columns, dataset, event, same_in_any_order, send, source

EDGES = "SELECT ?o ?i { ?a kgl:%s ?b . ?a kgl:name ?o . ?b kgl:name ?i }"


def edges(lake, kind="derivedFrom"):
    return {tuple(row) for row in lake.query(EDGES % kind).rows}


def unresolved(lake):
    return [each.ref for each in lake.imports.unresolved()]


def test_the_samples_give_one_graph_in_any_order_and_when_repeated(lake, tmp_path, shared_data):
    folders, events = [shared_data / "openlineage" / name for name in ("captured", "handwritten")], []
    for file in sorted(path for folder in folders for path in folder.rglob("*.json*")):
        for text in file.read_text().splitlines() if file.suffix == ".jsonl" else [file.read_text()]:
            events += given if isinstance(given := json.loads(text), list) else [given]
    report = lake.imports.openlineage(*folders)
    assert (report.events, report.warnings) == (len(events), ()) and len(events) > 90
    assert len(edges(lake)) > 20 and edges(lake, "influencedBy") and edges(lake, "copiedFrom")
    assert lake.imports.openlineage(*folders).commit is None
    same_in_any_order(lake, tmp_path, events, [1])


def test_late_events_symlinks_and_replaced_facets(lake, tmp_path):
    raw, named = dataset("raw"), dataset("out")
    link = {"identifiers": [{"namespace": "db://h", "name": "out", "type": "TABLE"}]}
    old = {"columnLineage": columns(x=[source(raw, "a")]), "tags": {"tags": [{"key": "old", "value": "true"}]}}
    new = {
        "columnLineage": columns(x=[source(raw, "b", masking=True)], y=[source(raw, "b")]),
        "tags": {"_deleted": True},
    }
    events = [
        event([raw], kind="START", job="early"),
        event([], [dataset("out", **old)], 1, "RUNNING"),
        event([], [dataset("out", **new)], 2, "FAIL"),
        event(minute=3, kind="RUNNING"),
        event([named], [dataset("report")], id="r2"),
        {"eventTime": "2024-01-01T00:00:00", "dataset": dataset("/out", "s3a://b", symlinks=link)},
    ]
    send(lake, *events)
    assert unresolved(lake) == ["db://h/raw", "db://h/report", "s3://b/out"]
    assert edges(lake) == {("out", "raw"), ("report", "out"), ("y", "b")}
    assert column(lake, "SELECT ?s { ?r kgl:runStatus ?s }") == ["complete", "failed"]
    assert not holds(lake, "?s kgl:tag ?t")
    same_in_any_order(lake, tmp_path, events, range(3))


def test_transformations_and_the_lineage_facet(lake):
    a, b = dataset("a"), dataset("b")
    lineage = columns(
        same=[source(a, "id", type="DIRECT", subtype="IDENTITY"), source(b, "key", type="INDIRECT", subtype="JOIN")],
        hashed=[source(a, "mail", type="DIRECT", masking=True)],
    )
    declared = dataset("d", lineage={"inputs": [b]}, columnLineage=columns(z=[source(a, "id")]))
    send(lake, event([a, b], [dataset("c", columnLineage=lineage), declared]))
    assert edges(lake) == {("c", "a"), ("c", "b"), ("d", "b"), ("same", "id")}
    assert edges(lake, "copiedFrom") == {("same", "id")} and ("same", "key") in edges(lake, "influencedBy")
    assert holds(lake, '[kgl:name "hashed"] kgl:derivedFrom [kgl:masks true; kgl:derivedFrom [kgl:name "mail"]]')


def test_descriptive_facets(lake):
    table = dataset(
        "t",
        schema={"fields": [{"name": "a", "type": "struct", "fields": [{"name": "zip", "description": "Post code"}]}]},
        documentation={"description": "Orders"},
        ownership={"owners": [{"name": "team:sales"}]},
        tags={"tags": [{"key": "pii", "value": "true", "field": "a.zip"}, {"key": "tier", "value": "gold"}]},
        lifecycleStateChange={"lifecycleStateChange": "CREATE"},
        dataQualityMetrics={"columnMetrics": {"a": {"nullCount": 2, "max": 1.5}}},
        dataQualityAssertions={"assertions": [{"assertion": "not_null", "success": False, "column": "a"}]},
        symlinks={"identifiers": 5},
    )
    given = event([], [table | {"outputFacets": {"outputStatistics": {"rowCount": 7}}}], sql={"query": "SELECT 1"})
    given["run"]["facets"] = {"parent": {"run": {"runId": "p"}, "job": {"namespace": "n", "name": "dag"}}}
    (warning,) = send(lake, given).warnings
    assert "symlinks.identifiers" in warning
    for pattern in (
        '?t dct:description "Orders"; kgl:rowsWritten 7; kgl:owner [rdfs:label "team:sales"]',
        '?t kgl:tag [skos:prefLabel "tier:gold"]; prop:lifecycleStateChange.state "CREATE"',
        '?f kgl:name "a.zip"; dct:description "Post code"; kgl:tag [skos:prefLabel "pii"]',
        '?f kgl:name "a"; kgl:nativeType "struct"; prop:dataQualityMetrics.nullCount 2',
        '?t prop:dataQualityAssertions.failures "not_null(a)"',
        '?r prop:sql.query "SELECT 1"; dct:isPartOf [kgl:pipeline [rdfs:label "dag"]]',
    ):
        assert holds(lake, pattern), pattern
    send(lake, event([], [dataset("u", columnLineage=columns(x=[source(table, "A")]))], id="r2"))
    assert edges(lake) == {("u", "t"), ("x", "a"), ("x", "a.zip")}
    lake.describe("db://h/t", description="Ours")
    send(lake, event([dataset("t", documentation={"description": "Newer"})], minute=1))
    assert column(lake, 'SELECT ?d { [] kgl:name "t"; dct:description ?d }') == ["Ours"]


def test_datasets_resolve_to_scanned_tables_by_location_and_symlink(scanned, folder):
    link = {"identifiers": [{"namespace": "hive://h", "name": "people"}]}
    people = dataset(folder.path / "people.json", "file", symlinks=link)
    lineage = columns(email=[source(dataset("people", "hive://h"), "address.zip")], nope=[source(people, "name")])
    report = send(scanned, event([people], [dataset("sales/2024.csv", f"file:{folder.path}", columnLineage=lineage)]))
    assert edges(scanned) == {("2024.csv", "people.json"), ("email", "zip")}
    assert unresolved(scanned) == [] and "placeholder" in report.warnings[0]


def test_an_alias_gives_the_same_graph_before_or_after_the_events(scanned, folder, tmp_path):
    old = dataset("sales/2023.csv", "s3a://b", schema={"fields": [{"name": "id", "description": "Key"}, {"name": "x"}]})
    lineage = columns(id=[source(old, "id")], email=[source(old, "amount", masking=True)])
    given = event([old], [dataset("sales/2024.csv", "s3://b", columnLineage=lineage)])
    send(scanned, given)
    assert unresolved(scanned) == ["s3://b/sales/2023.csv", "s3://b/sales/2024.csv"]
    scanned.imports.alias("lake", "s3://b/")
    assert unresolved(scanned) == [] and edges(scanned) == {("2024.csv", "2023.csv"), ("id", "id")}
    with Lake.open(tmp_path / "other") as other:
        other.ingest(folder.path, name="lake")
        other.imports.alias("lake", "s3a://b")
        send(other, given)
        assert {each for each in triples(other) ^ triples(scanned) if ":scan:" not in "".join(each)} == set()


def test_a_later_scan_adopts_the_dataset_with_what_people_said(lake, folder):
    folder.write("a b.csv", "Id,ID,mail\n1,2,x\n")
    raw = dataset(folder.path / "a b.csv", "file")
    send(lake, event([raw], [dataset("t", columnLineage=columns(to=[source(raw, "mail")], n=[source(raw, "id")]))]))
    lake.tags.add(f"file://{raw['name']}#mail", "pii")
    lake.ingest(folder.path, name="lake")
    assert unresolved(lake) == ["db://h/t"] and edges(lake) == {("t", "a b.csv"), ("to", "mail")}
    assert holds(lake, '[kgl:path "lake/a b.csv"] kgl:hasField [kgl:name "mail"; kgl:tag ?t]')
    assert holds(lake, '[kgl:name "to"] kgl:effectiveTag [skos:prefLabel "pii"]')


def tagged(lake):
    return set(column(lake, "SELECT ?n { [] kgl:name ?n; kgl:effectiveTag [] }"))


def test_a_later_scan_gives_a_new_column_what_its_placeholder_had(lake, folder):
    folder.write("a.csv", "id\n1\n")
    lake.ingest(folder.path, name="lake")
    raw = dataset("raw", tags={"tags": [{"key": "pii", "field": "address"}]})
    schema = {"fields": [{"name": "note", "description": "Free text"}]}
    lineage = columns(mail=[source(raw, "address")], never=[source(raw, "x")])
    a = dataset(folder.path / "a.csv", "file", schema=schema, columnLineage=lineage)
    events = [event([raw], [a]), event([], [dataset("t", columnLineage=columns(to=[source(a, "mail")]))], id="r2")]
    send(lake, *events)
    lake.tags.add(str(*column(lake, 'SELECT (STR(?f) AS ?s) { ?f kgl:placeholderIn []; rdfs:label "mail" }')), "ours")
    folder.write("a.csv", "id,Mail,note\n1,x,y\n")
    lake.ingest(folder.path, name="lake")
    assert column(lake, "SELECT ?n { [] kgl:placeholderIn []; rdfs:label ?n }") == ["never"]
    assert {("Mail", "address"), ("to", "Mail")} <= edges(lake) and tagged(lake) == {"address", "Mail", "to"}
    assert holds(lake, '[kgl:name "Mail"] kgl:tag [skos:prefLabel "ours"]')
    assert holds(lake, '[kgl:name "note"] dct:description "Free text"')
    assert send(lake, *events).commit is None


def written(table, origin, minute, state="OVERWRITE", *, reads=(), kind="COMPLETE", with_columns=True):
    facets = {"lifecycleStateChange": {"lifecycleStateChange": state}} if state else {}
    facets |= {"columnLineage": columns(x=[source(dataset(origin), f"{origin}x")])} if with_columns else {}
    return event([dataset(origin), *reads], [table | {"facets": facets}], minute, kind, f"r{minute}")


def test_an_overwrite_retires_the_edges_of_runs_that_ended_before_it_in_any_order(lake, tmp_path):
    t, link = dataset("t"), {"identifiers": [dataset("u")]}
    events = [
        {"eventTime": "2024-01-01T00:00:00", "dataset": dataset("a", tags={"tags": [{"key": "pii", "field": "ax"}]})},
        written(t, "a", 1),
        written(t, "stream", 2, None, kind="RUNNING"),
        written(t, "b", 3, None),
        written(dataset("u"), "c", 4),
        written(t, "b", 5, None),
        {"eventTime": "2024-01-01T00:00:00", "dataset": dataset("t", symlinks=link)},
    ]
    send(lake, *events[:2])
    assert tagged(lake) == {"ax", "x"}
    send(lake, *events[2:])
    assert edges(lake) == {edge for each in ("stream", "b", "c") for edge in (("t", each), ("x", f"{each}x"))}
    assert tagged(lake) == {"ax"}
    assert "db://h/a#ax" in [each.ref for each in lake.lineage("db://h/t#x", run="r1").nodes]
    same_in_any_order(lake, tmp_path, events, [0])


def test_a_table_that_is_appended_to_keeps_the_tags_that_came_through_an_overwritten_one(lake):
    stage = dataset("stage")
    final = dataset("final", columnLineage=columns(y=[source(stage, "x")]))
    send(lake, written(stage, "a", 1), written(stage, "b", 3))
    lake.tags.add("db://h/a#ax", "pii")
    assert tagged(lake) == {"ax"}
    send(lake, event([stage], [final], 2, id="append"))
    assert tagged(lake) == {"ax", "x", "y"}
    final["facets"]["lifecycleStateChange"] = {"lifecycleStateChange": "OVERWRITE"}
    send(lake, event([stage], [final], 4, id="refresh"))
    assert tagged(lake) == {"ax"}


def test_edges_stay_where_earlier_data_may_have(lake, folder):
    folder.write("parts/day=1/a.csv", "x\n1\n")
    folder.write("parts/day=2/a.csv", "x\n2\n")
    lake.ingest(folder.path, name="lake")
    tables = [*map(dataset, ("dropped", "failed", "rewritten", "silent")), dataset(folder.path / "parts", "file")]
    later = [
        {"state": "DROP"},
        {"kind": "FAIL"},
        {"reads": [dataset("rewritten")]},
        {"with_columns": False},
        {},
    ]
    send(lake, *(written(table, "old", minute) for minute, table in enumerate(tables)))
    send(lake, *(written(table, "new", 10 + n, **later[n]) for n, table in enumerate(tables)))
    kept = column(lake, 'SELECT ?n { [] kgl:name ?n; kgl:hasField [kgl:derivedFrom [kgl:name "oldx"]] }')
    assert sorted(kept) == ["dropped", "failed", "parts", "rewritten", "silent"]


def test_a_partition_a_data_file_or_a_pattern_stands_for_its_table(lake, folder):
    folder.write("t/day=1/a.csv", "mail\n1\n")
    folder.write("t/day=2/a.csv", "mail\n2\n")
    parts = [dataset(folder.path / "t" / each, "file") for each in ("day=1", "day=1/a.csv", "day=9/b.csv", "*/*.csv")]
    events = [
        event([], [dataset("out", columnLineage=columns(**{f"c{n}": [source(part, "mail")]}))], id=f"r{n}")
        for n, part in enumerate(parts)
    ]
    send(lake, *events[:2])
    lake.ingest(folder.path, name="lake")
    assert send(lake, *events).warnings == () and unresolved(lake) == ["db://h/out"]
    lake.tags.add("lake/t#mail", "pii")
    assert tagged(lake) == {"mail", "c0", "c1", "c2", "c3"}


def test_files_as_shells_and_jq_write_them(lake):
    first, second = (json.dumps(event([dataset("Zürich")], id=id), indent=2, ensure_ascii=False) for id in "ab")
    for text, encoding in [
        (f"{first}\r\n{second}", "utf-16"),
        (f"[{first},{second}]", "utf-16-le"),
        (f"\ufeff{first}\r\ufeff{second}", "utf-8"),
    ]:
        assert lake.imports.openlineage(io.BytesIO(text.encode(encoding))).events == 2
    assert unresolved(lake) == ["db://h/Zürich"]
    assert "holds no events" in lake.imports.openlineage(io.BytesIO(b"\n")).warnings[0]
    for content, words in [
        (first.encode("cp1252"), "line 1[0-9] is not valid utf-8"),
        (b'{}\n{"a": \n{}', "line 2: what"),
    ]:
        with pytest.raises(InvalidInputError, match=words):
            lake.imports.openlineage(io.BytesIO(content))


def test_a_reader_of_a_table_can_name_it_as_an_input(team, folder):
    team.admin.ingest(folder.path, name="lake")
    team.admin.directories.add("shared")
    team.admin.access.place("lake", "shared")
    team.admin.access.grant("shared", "ann", "r")
    people = dataset(folder.path / "people.json", "file", documentation={"description": "Mine"})
    out = dataset("out", columnLineage=columns(x=[source(people, "unscanned")]))
    response = team.http("ann", "POST", "/api/v1/lineage", json=event([people], [out]))
    assert ["left out" in each for each in response.json()["warnings"]] == [True, True]
    assert edges(team.ann) == {("out", "people.json")} and not holds(team.admin, '?s dct:description "Mine"')
    assert edges(team.bob) == set() and not any("people" in "".join(each) for each in triples(team.bob))


def test_the_command_reads_lines_and_names_a_bad_one(home, tmp_path):
    file = tmp_path / "events.jsonl.gz"
    file.write_bytes(gzip.compress(f"{json.dumps(event([dataset('a')]))}\n\n{json.dumps(event())}\n".encode()))
    assert "Read 2 events." in run(home, "import", "openlineage", file).stdout
    assert "db://h/a" in run(home, "import", "unresolved").stdout
    with Lake.open(home) as lake, pytest.raises(InvalidInputError, match="line 2: eventTime"):
        lake.imports.openlineage(io.BytesIO(json.dumps(event()).encode() + b"\n{}"))


def test_the_real_client_with_a_plain_users_token_and_gzip(team):
    auth = {"type": "api_key", "apiKey": team.tokens["ann"]}
    config = HttpConfig.from_dict({"url": team.server.url, "compression": "gzip", "auth": auth})
    schema = schema_dataset.SchemaDatasetFacet([schema_dataset.SchemaDatasetFacetFields("id", "int")])
    client = OpenLineageClient(transport=HttpTransport(config))
    client.emit(
        event_v2.RunEvent(
            eventType=event_v2.RunState.COMPLETE,
            eventTime="2024-01-01T00:00:00Z",
            run=event_v2.Run(str(uuid.uuid4())),
            job=event_v2.Job("n", "j"),
            inputs=[event_v2.InputDataset("db://h", "a")],
            outputs=[event_v2.OutputDataset("db://h", "b", {"schema": schema})],
        )
    )
    client.close()
    assert edges(team.ann) == {("b", "a")}
    assert [each.fields for each in team.ann.imports.unresolved()] == [0, 1]
    for given in (written(dataset("b"), "c", 1), written(dataset("b"), "d", 2)):
        assert team.http("bob", "POST", "/api/v1/lineage", json=given).is_success
    assert edges(team.ann) == {("b", "a"), ("b", "d"), ("x", "dx")}  # an overwrite replaces only its account's runs
    assert team.server.http.post("/api/v1/lineage", json=event()).status_code == 401


def test_malformed_events_are_named_and_a_batch_keeps_the_others(team):
    faults = {
        "eventTime": event() | {"eventTime": "soon"},
        "eventType": event(kind="DONE"),
        "run.runId": event() | {"run": {}},
        "job": event() | {"job": None},
        "inputs.0.name": event([{"namespace": "n"}]),
    }
    for name, given in faults.items():
        response = team.http("ann", "POST", "/api/v1/lineage", json=given)
        assert response.status_code == 400 and response.json()["detail"].startswith(f"{name}:")
    batch = [event([dataset("a")], [dataset("b")]), faults["job"]]
    answer = team.http("ann", "POST", "/api/v1/lineage/batch", json=batch).json()
    assert (answer["status"], answer["summary"]) == ("partial_success", {"received": 2, "successful": 1, "failed": 1})
    assert [each["index"] for each in answer["failed_events"]] == [1] and edges(team.ann) == {("b", "a")}


def test_the_size_limit_holds_after_decompression(serve, monkeypatch):
    monkeypatch.setenv("KGLAKE_LOAD_MB", "1")
    headers = {"Content-Type": "application/json", "Content-Encoding": "gzip"}
    response = serve().http.post("/api/v1/lineage", content=gzip.compress(b" " * 3_000_000), headers=headers)
    assert response.status_code == 422 and "load_mb" in response.text


def test_an_event_that_is_dated_in_the_future_blocks_no_later_one(lake):
    def described(text, time):
        made = columns(c=[source(dataset("in"), text)])
        output = dataset("t", documentation={"description": text}, columnLineage=made)
        send(lake, event(outputs=[output]) | {"eventTime": time})
        return lake.show("db://h/t").description, edges(lake) - {("t", "in")}

    assert described("a", "2999-01-01T00:00:00Z") == ("a", {("c", "a")})
    assert described("b", "2024-01-02T00:00:00Z") == ("b", {("c", "b")})
    assert described("late", "2024-01-01T00:00:00Z")[0] == "b"
