"""Makes shop.duckdb from shop.sql. It stands for the shop's operational database."""

from pathlib import Path

import duckdb

here = Path(__file__).parent
(here / "shop.duckdb").unlink(missing_ok=True)
with duckdb.connect(here / "shop.duckdb") as database:
    database.execute((here / "shop.sql").read_text())
