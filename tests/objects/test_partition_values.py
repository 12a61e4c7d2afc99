"""A partition key is one field in any case, and its values are read as they were written."""

from datetime import UTC, datetime
from decimal import Decimal

import pyarrow as pa
from deltalake import write_deltalake
from pyiceberg.catalog.sql import SqlCatalog

from tests.objects.tables import facts, rows, stored

TEXTS = [" a ", "a", "", "NA", "null", None]
PRICES = [Decimal("12345678901234567.10"), Decimal("0.10"), None, Decimal("3.00"), Decimal("1.01"), Decimal("2.50")]


def write(root, files):
    for name, columns in files.items():
        (root / name).parent.mkdir(parents=True)
        (root / name).write_bytes(stored(columns))


def test_a_key_matches_its_column_and_its_other_spellings_in_any_case(lake, tmp_path):
    write(
        tmp_path / "t",
        {
            "ZONE=n/Day=1/0.parquet": {"zone": ["n"], "kg": [1]},
            "Zone=s/day=2/0.parquet": {"zone": ["s"], "kg": [2]},
            "zone=w/DAY=3/0.parquet": {"kg": [3]},
        },
    )
    lake.ingest(tmp_path / "t")
    fields = [(each.name, each.is_partition_key) for each in lake.show("t").fields]
    assert fields == [("zone", True), ("kg", False), ("Day", True)]
    assert rows(lake, "t", "kg", "zone", "Day") == [(1, "n", 1), (2, "s", 2), (3, "w", 3)]


def test_partition_values_are_read_exactly(lake, tmp_path):
    root, noon = tmp_path / "lake", datetime(2024, 5, 6, 12, tzinfo=UTC)
    table = pa.table({"n": range(6), "k": TEXTS, "price": pa.array(PRICES, pa.decimal128(20, 2)), "at": [noon] * 6})
    write_deltalake(root / "delta", table, partition_by=["k", "price", "at"])
    catalog = SqlCatalog("c", uri=f"sqlite:///{tmp_path}/c.db", warehouse=root.as_uri())
    catalog.create_namespace("db")
    made = catalog.create_table("db.t", table.schema, location=(root / "iceberg").as_uri())
    made.update_spec().add_identity("k").commit()
    made.append(table)
    spelled = zip(["%20a%20", "a", "", "NA", "null", "__HIVE_DEFAULT_PARTITION__"], PRICES, strict=True)
    write(root / "hive", {f"k={k}/price={it or 'NULL'}/0.parquet": {"n": [n]} for n, (k, it) in enumerate(spelled)})
    lake.ingest(root)
    assert facts(lake, "lake/hive")[1] == {"n": ("integer", 0, 6), "k": ("string", 1, 5), "price": ("number", 1, 5)}

    exact = list(zip(range(6), TEXTS, PRICES, strict=True))
    assert repr(rows(lake, "lake/hive", "n", "k", "price")) == repr(exact)
    assert repr(rows(lake, "lake/iceberg", "n", "k", "price")) == repr(exact)
    # Delta's protocol makes the empty text a null.
    assert rows(lake, "lake/delta", "n", "k", "price", "at") == [(n, k or None, price, noon) for n, k, price in exact]
