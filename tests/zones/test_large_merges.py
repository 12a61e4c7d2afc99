"""A merge in many small batches gives what one in a single batch does, and what a dictionary does."""

import json
import random

import pyarrow as pa
import pytest
from pyarrow import parquet

from kglake.features.zones import batches
from kglake.features.zones.merge import Input, merge
from kglake.sources.files.options import ReadOptions


@pytest.fixture(autouse=True)
def short_batches(monkeypatch):
    monkeypatch.setattr(batches, "_FIRST_ROWS", 7)


def write(path, rows):
    if path.suffix == ".parquet":
        parquet.write_table(pa.Table.from_pylist(rows), path, row_group_size=90)
    elif path.suffix == ".jsonl":
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    else:
        path.write_text("\n".join(";".join(map(str, each)) for each in (rows[0], *(row.values() for row in rows))))


def merged(folder, files, key, memory, options=ReadOptions()):  # noqa: B008
    for name, rows in files.items():
        write(folder / name, rows)
    inputs = [Input(name, name, folder / name, name, options, (), at > 0, ()) for at, name in enumerate(files)]
    found = merge(None, inputs, key, "gone", None, folder / "out", memory)
    return found, parquet.read_table(folder / "out")


@pytest.mark.parametrize(("seed", "key"), [(0, ["id"]), (1, ["code"]), (2, ["code", "id"])])
def test_batches_and_buckets_change_nothing(tmp_path, seed, key):
    chance = random.Random(seed)
    forms = chance.sample(["parquet", "csv", "jsonl"], 3)

    def row(number, **more):
        return {"id": number, "code": f"c{number}", "amount": chance.randrange(10**6), **more}

    files = {f"0.{forms[0]}": [row(each) for each in chance.sample(range(400), 300)]}
    for at, form in enumerate(forms, 1):
        files[f"{at}.{form}"] = [row(chance.randrange(450), gone=chance.choice("nnny")) for _ in range(200)]
    last = {each["id"]: each for rows in files.values() for each in rows}
    expected = [{name: it[name] for name in ("id", "code", "amount")} for it in last.values() if it.get("gone") != "y"]
    small, large = (merged(tmp_path, files, key, memory) for memory in (200_000, 1 << 30))
    assert small == large and small[1].to_pylist() == expected and small[0].rows == len(expected)


def test_a_type_is_settled_by_all_batches(tmp_path):
    rows = [{"id": f"k{n}", "wide": n, "code": n, "cost": "1,5"} for n in range(60)]
    rows += [{"id": "k0 ", "wide": 10**20, "code": "007", "cost": "1.234"}] * 1
    rows[7:60] = [row | {"cost": "2"} for row in rows[7:60]]
    found, table = merged(tmp_path, {"0.csv": rows}, ["id"], 64_000, ReadOptions(decimal=","))
    assert table.schema.types == [pa.string(), pa.decimal128(38, 0), pa.string(), pa.string()]
    assert table.to_pylist()[-1] == rows[-1] and "differ only by spaces" in found.warnings[-1]
