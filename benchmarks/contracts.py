"""Contracts and `lake.read`: on every real table, beside datacontract-cli, and on a large file beside DuckDB.

    python benchmarks/contracts.py [lake] [peer] [types] [speed] [--megabytes 200]

`peer` and `types` install datacontract-cli into a new environment, unless DATACONTRACT_PYTHON names one that has it.
"""

import argparse
import json
import os
import random
import sys
import tempfile
import time
from collections import Counter
from datetime import UTC, datetime, timedelta
from pathlib import Path

import duckdb
import jsonschema
import pyarrow as pa
import yaml
from _measuring import ROOT, call, shared_data, verdict
from pyarrow import csv, parquet

from kglake import Lake
from kglake.features.contracts.odcs import read_contract

HEAD = {"apiVersion": "v3.1.0", "kind": "DataContract", "id": "c", "version": "1.0.0", "status": "active"}
PEER = """
import json, sys
from datacontract.data_contract import DataContract
runs = (DataContract(data_contract_file=path).test() for path in sys.argv[1:])
found = [[(it.type, it.field, it.qualityId, it.result) for it in run.checks] for run in runs]
print(json.dumps(found, default=lambda result: result.value))
"""


def whole_lake(_folder, options):
    data = shared_data()
    examples = [read_contract(each.read_text()) for each in (data / "contracts/examples").glob("*.yaml")]
    schema = json.loads((data / "contracts/odcs-json-schema-v3.1.0.json").read_text())
    validator, faults, statuses = jsonschema.Draft201909Validator(schema), [], Counter()
    with Lake.temporary() as lake:
        lake.ingest(data / "lake")
        entries = lake.ls("lake", recursive=True)
        tables = [lake.show(each.path) for each in entries if "table" in each.kinds and options.only in each.path]
        for shown in tables:
            table = lake.read(shown.ref)
            found = len(table), table.column_names, [each.null_count for each in table.columns]
            if found != (shown.row_count, [it.name for it in shown.fields], [it.null_count for it in shown.fields]):
                faults.append(f"{shown.ref}: its rows, columns or nulls are not the catalog's")
            draft = lake.contracts.draft(shown.ref)
            faults += [f"{shown.ref}: {each.message[:200]}" for each in validator.iter_errors(yaml.safe_load(draft))]
            lake.contracts.set(shown.ref, draft)
            for each in lake.contracts.check(shown.ref, dry_run=True)[0].results:
                statuses[each.status] += 1
                faults += [f"{shown.ref}: {each.name}: {each.detail}"] * (each.status != "passed")
    print(*faults[:40], sep="\n")
    print(f"{len(examples)} examples load. {len(tables)} tables were read and drafted: {dict(statuses)}")
    print(f"Faults: {len(faults)}. Target of none: {verdict(not faults)}")
    return not faults


def random_case(rng, folder, form):
    """Two tables, and a contract whose bounds lie at and around what the data has."""
    rows, now = rng.randint(5, 40), datetime.now(UTC).replace(tzinfo=None, microsecond=0)

    def column(values):
        share = rng.choice([0, 0, 0.1, 0.3])
        return [values(at) if at == 0 or rng.random() >= share else None for at in range(rows)]

    most, words = rng.choice([5, 10**6]), ["ab", "cd", "Ef", "ghi", "jklm"][: rng.randint(2, 5)]
    orders = {
        "line": list(range(rows)),
        "id": column(lambda _: rng.randint(1, most)),
        "buyer": column(lambda _: rng.randint(1, rng.choice([5, 5, 6]))),
        "code": column(lambda _: rng.choice(words)),
        "amount": column(lambda _: rng.randint(1, 400) / 4),
        "made": column(lambda _: now - timedelta(hours=rng.choice([30, 50, 100]))),
    }
    for name, table in {"orders": orders, "buyers": {"id": [1, 2, 3, 4, 5]}}.items():
        (csv.write_csv if form == "csv" else parquet.write_table)(pa.table(table), folder / f"{name}.{form}")
    ids = iter(range(1000))

    def rule(near, **keys):
        name = rng.choice(["", "Not"]) + "Be" + rng.choice(["", "Between"])
        name = rng.choice([name, "Be" + rng.choice(["GreaterThan", "GreaterOrEqualTo", "LessThan", "LessOrEqualTo"])])
        bound = max(0, near + rng.randint(-1, 1))
        keys |= {f"must{name}": [bound, bound + 2] if "Between" in name else bound}
        return {"id": f"r{next(ids)}", **keys} | rng.choice([{}, {}, {}, {"severity": "warning"}])

    def described(name, kind, **options):
        nulls = orders[name].count(None)
        quality = [rule(nulls, metric="nullValues"), rule(100 * nulls // rows, metric="nullValues", unit="percent")]
        quality = [rng.choice(quality)]  # the peer fails on two rules of one metric for a column
        quality += [rule(rng.randint(0, 5), metric="duplicateValues")]
        quality += [rule(rows - nulls, type="sql", query="SELECT count({property}) FROM {object}")]
        flags = {flag: rng.random() < 0.5 for flag in ("required", "unique")}
        return {"name": name, "logicalType": kind, **flags, "logicalTypeOptions": options, "quality": quality}

    code = described("code", "string", minLength=2, maxLength=rng.randint(2, 4), pattern=rng.choice(["^[a-z]+$", "."]))
    code["quality"] += [
        rule(
            orders["code"].count("cd") + orders["code"].count(None),
            metric="missingValues",
            arguments={"missingValues": [None, "cd"]},
        ),
        rule(
            rng.randint(0, 9),
            metric="invalidValues",
            arguments=rng.choice([{"validValues": ["ab", "cd", "ghi"]}, {"pattern": "^[a-z]{2}$"}]),
        ),
    ]
    properties = [
        described("id", "integer", minimum=rng.randint(1, 2)),
        described("buyer", "integer", exclusiveMaximum=6) | {"relationships": [{"to": "buyers.id"}]},
        code,
        described("amount", "number", maximum=rng.randint(90, 100), exclusiveMinimum=rng.randint(0, 5)),
        {"name": "made", "logicalType": "timestamp"},
        *[{"name": "absent", "logicalType": "string"}] * (rng.random() < 0.2),
    ]
    quality = [
        rule(rows, metric="rowCount"),
        rule(rng.randint(0, 5), metric="duplicateValues", arguments={"properties": ["buyer", "code"]}),
        rule(50, type="sql", query="SELECT floor(avg(amount)) FROM orders"),
    ]
    return HEAD | {
        "servers": [{"server": "here", "type": "local", "format": form, "path": f"{folder}/{{model}}.{form}"}],
        "schema": [
            {"name": "orders", "properties": properties, "quality": quality},
            {"name": "buyers", "properties": [{"name": "id", "logicalType": "integer"}]},
        ],
        "slaProperties": [
            {"property": "freshness", "value": rng.choice([1, 2]), "unit": "d", "element": "orders.made"}
        ],
    }


# The peer's name for each rule that has no id, by how ours starts after its column.
PEER_TYPES = {
    "is present": "field_is_present", "has no nulls": "field_required", "is unique": "field_unique",
    "has minLength": "field_min_length", "has maxLength": "field_max_length", "has pattern": "field_regex",
    "has minimum": "field_minimum", "has maximum": "field_maximum", "refers to": "field_relationships",
    "has a freshness": "servicelevel_freshness",
    # It checks these as the plain bound and as not being equal to it.
    "has exclusiveMinimum": "field_minimum field_not_equal", "has exclusiveMaximum": "field_maximum field_not_equal",
}  # fmt: skip


def peer_python():
    if not (python := os.environ.get("DATACONTRACT_PYTHON")):
        if not (python := ROOT / ".venv/datacontract/bin/python").exists():
            call(sys.executable, "-m", "venv", python.parent.parent)
        call(python, "-m", "pip", "install", "--quiet", "datacontract-cli[csv,parquet,duckdb]==1.2.8")
    return python


# A type, a value of it, and other cells that a column of CSV may have beside that.
TYPE_CASES = [
    ("integer", "12", ["", "-3", "ten", "N/A", "x"]),
    ("number", "1.5", ["2", "1e3", "#DIV/0!", "-"]),
    ("boolean", "true", ["FALSE", "maybe"]),
    ("date", "2024-01-31", ["2024-02-30", "soon", "NULL"]),
    ("timestamp", "2024-01-31 10:00:00", ["2024-02-01T11:00:00", "2024-02-01 25:00:00"]),
    ("string", "ab", ["12", "N/A"]),
]


def types_beside_the_peer(folder, _options):
    """The peer has no rule for a type in CSV. It fails to load the file, so whole contracts are compared."""
    cases, files = [(kind, usual, cell) for kind, usual, cells in TYPE_CASES for cell in cells], []
    for at, (kind, usual, cell) in enumerate(cases):
        (place := folder / "data" / f"case-{chr(97 + at)}").mkdir(parents=True)
        (place / "t.csv").write_text(f"id,value\n1,{usual}\n2,{cell}\n3,{usual}\n")
        server = {"server": "here", "type": "local", "format": "csv", "path": f"{place}/t.csv"}
        schema = {"name": "t", "properties": [{"name": "value", "logicalType": kind}]}
        files.append(folder / f"{place.name}.yaml")
        files[-1].write_text(yaml.safe_dump(HEAD | {"servers": [server], "schema": [schema]}))
    os.environ["DO_NOT_TRACK"] = "1"
    found, differing, failed = json.loads(call(peer_python(), "-c", PEER, *files).splitlines()[-1]), [], 0
    with Lake.temporary() as lake:
        lake.ingest(folder / "data")
        for (kind, _, cell), file, theirs in zip(cases, files, found, strict=True):
            lake.contracts.set(f"data/{file.stem}", file)
            is_ok = lake.contracts.check(f"data/{file.stem}", dry_run=True)[0].ok
            failed += not is_ok
            if is_ok != all(each[-1] == "passed" for each in theirs):
                differing.append(f"{cell!r} as {kind}: {'passed' if is_ok else 'failed'}, against {theirs}")
    print(*differing, f"{len(cases)} types, of which {failed} fail. Different verdicts: {len(differing)}", sep="\n")
    print(f"Target of none: {verdict(not differing)}")
    return not differing


def beside_the_peer(folder, options):
    python = peer_python()
    rng, files = (
        random.Random(0),
        [folder / f"case-{chr(97 + at // 26)}{chr(97 + at % 26)}.yaml" for at in range(options.cases)],
    )
    for at, file in enumerate(files):
        (place := folder / "data" / file.stem).mkdir(parents=True)
        file.write_text(yaml.safe_dump(random_case(rng, place, ("csv", "parquet")[at % 2])))
    os.environ["DO_NOT_TRACK"] = "1"
    agreed, differing, alone = Counter(), [], Counter()
    with Lake.temporary() as lake:
        lake.ingest(folder / "data")
        for file, theirs in zip(files, json.loads(call(python, "-c", PEER, *files).splitlines()[-1]), strict=True):
            lake.contracts.set(f"data/{file.stem}", file)
            for ours in lake.contracts.check(f"data/{file.stem}", dry_run=True)[0].results:
                column, _, rest = ours.name.partition(" ")
                types = next((it.split() for start, it in PEER_TYPES.items() if rest.startswith(start)), [])
                same = [it for kind, field, id, it in theirs if id == ours.name or (field == column and kind in types)]
                if not same or ours.status == "not run":
                    alone[ours.metric] += 1
                    continue
                status = next((str(each).replace("warning", "warned") for each in same if each != "passed"), "passed")
                agreed[status] += status == ours.status
                differing += [f"{file.name}, {ours.name}: {ours.status}, against {status}"] * (status != ours.status)
    is_met = not differing and agreed["failed"] > 0
    print(*differing[:40], sep="\n")
    print(f"{len(files)} contracts. The same verdict: {dict(agreed)}. Run only by kglake: {dict(alone)}")
    print(f"Different verdicts: {len(differing)}. Target of none: {verdict(is_met)}")
    return is_met


LARGE = """
schema:
- name: orders
  properties:
  - {name: id, logicalType: integer, primaryKey: true}
  - {name: customer, logicalType: integer, required: true, logicalTypeOptions: {minimum: 1}}
  - {name: email, logicalType: string, logicalTypeOptions: {pattern: '^[a-z0-9]+@example[.]org$', maxLength: 40}}
  - name: state
    logicalType: string
    required: true
    quality: [{metric: invalidValues, mustBe: 0, arguments: {validValues: [open, paid, sent]}}]
  - name: amount
    logicalType: number
    logicalTypeOptions: {minimum: 0, maximum: 1000}
    quality: [{metric: nullValues, mustBeLessThan: 5, unit: percent}]
  - {name: made, logicalType: timestamp, required: true}
  quality:
  - {metric: rowCount, mustBeGreaterThan: 0}
  - {type: sql, query: "SELECT count(*) FROM orders WHERE state = 'sent' AND amount > 2000", mustBe: 0}
slaProperties: [{property: latency, value: 100, unit: y, element: orders.made}]
"""
# One pass over the file, which also checks the types.
BY_HAND = """
SELECT count(*) > 0, count(id) = count(*), count(DISTINCT id) = count(id), count(customer) = count(*),
  min(customer) >= 1, bool_and(regexp_matches(email, '^[a-z0-9]+@example[.]org$')), max(length(email)) <= 40,
  count(state) = count(*), bool_and(state IN ('open', 'paid', 'sent')), min(amount) >= 0, max(amount) <= 1000,
  count(amount) > 0.95 * count(*), count(made) = count(*), max(made) > now()::TIMESTAMP - INTERVAL 100 YEAR,
  count(*) FILTER (state = 'sent' AND amount > 2000) = 0
FROM {}
"""
READERS = {
    "csv": "read_csv('{}', header = true, auto_detect = false, columns = {{id: 'BIGINT', customer: 'BIGINT', "
    "email: 'TEXT', state: 'TEXT', amount: 'DOUBLE', made: 'TIMESTAMP'}})",
    "parquet": "read_parquet('{}')",
}


def speed(folder, options):
    is_met = True
    for form, row_bytes in (("csv", 71), ("parquet", 28))[: 1 + options.parquet]:
        file = folder / f"orders.{form}"
        duckdb.execute(f"""
            COPY (SELECT i AS id, 1 + hash(i) % 500000 AS customer,
              'user' || hash(i, 1) % 9999999 || '@example.org' AS email,
              ['open', 'paid', 'sent'][1 + (hash(i, 2) % 3)::INT] AS state,
              CASE WHEN i % 50 > 0 THEN hash(i, 3) % 100000 / 100 END AS amount,
              TIMESTAMP '2024-01-01' + to_seconds((hash(i, 4) % 30000000)::BIGINT) AS made
            FROM range({options.megabytes * 10**6 // row_bytes}) t(i)) TO '{file}'""")
        with Lake.temporary() as lake:
            lake.ingest(file)
            lake.contracts.set(file.name, yaml.safe_dump(HEAD) + LARGE)

            def ours(lake=lake):
                assert {each.status for each in lake.contracts.check()[0].results} == {"passed"}

            def by_hand(source=READERS[form].format(file)):  # noqa: B008
                with duckdb.connect() as connection:
                    assert all(connection.execute(BY_HAND.format(source)).fetchone())

            def changed(file=file):
                os.utime(file)
                ours()

            times = {ours: [], by_hand: [], changed: []}
            for action in [*[ours, by_hand] * 3, *[changed, by_hand] * 3]:
                start = time.perf_counter(), time.process_time()
                action()
                times[action].append((time.perf_counter() - start[0], time.process_time() - start[1]))
        scanned, (their_wall, their_cpu), later = (map(min, zip(*each, strict=True)) for each in times.values())
        print(f"{form}, {file.stat().st_size / 1e6:.0f} MB, by hand: {their_wall:.2f} s ({their_cpu:.2f} s of CPU)")
        for case, (wall, cpu) in {"as scanned": scanned, "changed since": later}.items():
            is_met &= (is_quick := wall <= 1.5 * their_wall)
            print(f"  {case}: {wall:.2f} s ({cpu:.2f} s of CPU), {wall / their_wall:.2f} times", end=" ")
            print(f"({cpu / their_cpu:.2f} in CPU). Target of 1.5: {verdict(is_quick)}")
    return is_met


def main():
    parts = {"lake": whole_lake, "peer": beside_the_peer, "types": types_beside_the_peer, "speed": speed}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--megabytes", type=int, default=200)
    parser.add_argument("--only", default="", help="Take only the real tables with this text in their paths.")
    parser.add_argument("--cases", type=int, default=20)
    parser.add_argument("--parquet", action="store_true", help="Time a Parquet file of that size too.")
    options, met = parser.parse_args(), []
    for name in options.parts or parts:
        with tempfile.TemporaryDirectory() as folder:
            met.append(parts[name](Path(folder), options))
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
