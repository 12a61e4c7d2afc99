"""Makes a new format's sample that holds something of each stored kind. A released sample is never made again.

Run `python -m tests.store.homes.make_features /srv/lake`. The log names that folder, which must not exist yet.
"""

import io
import json
import shutil
import sys
from pathlib import Path

import pyarrow as pa
from deltalake import write_deltalake

from kglake import Lake, ReadOptions
from kglake.store.home import FORMAT_VERSION
from tests.harness import Folder

FILES = {
    "crm/raw/people.csv": "id|email|city\n1|a@example.org|Lyon\n2|b@example.org|?\n",
    "crm/raw/orders/month=1/part.csv": "id,amount\n1,9.5\n",
    "crm/raw/orders/month=2/part.csv": "id,amount\n2,3\n3,4\n",
    "crm/landing/stock/snapshot-2024-03-01.csv": "sku,units\ncup,120\ntea,300\n",
    "crm/landing/stock/increment-2024-03-02.csv": "sku,units\ncup,112\n",
    "crm/landing/stock/increment-2024-03-03.csv": "sku,units\ntea,288\n",
    "gone.csv": "id\n1\n",
}
# More tables than one topic takes.
SUBJECTS = {"sports": "football tennis golf hockey rugby", "health": "cancer malaria diabetes asthma measles"}
DESIGN = """
warehouse: library
prefixes: {w: "urn:example:w:", s: "urn:example:s:"}
sources: {press: {kind: external}}
processes:
  books: [{context: press}, {extract: "s:Book"}, {retrieve: {"w:pages": "s:pages"}}, {load: "w:Book"}]
requirements:
  pages: {query: "SELECT ?pages { ?book a w:Book ; w:pages ?pages }"}
"""
PAGES = "s:pages a owl:DatatypeProperty . s:proofs s:pages 120 ."
PREFIXES = "@prefix s: <urn:example:s:> . @prefix owl: <http://www.w3.org/2002/07/owl#> . "
COPIED = {"fields": {"town": {"inputFields": [{"namespace": "crm://sample", "name": "people", "field": "city"}]}}}
EVENT = {
    "eventType": "COMPLETE",
    "eventTime": "2024-03-04T12:00:00Z",
    "run": {"runId": "towns-1"},
    "job": {"namespace": "jobs", "name": "towns"},
    "inputs": [{"namespace": "crm://sample", "name": "people"}],
    "outputs": [{"namespace": "postgres://db", "name": "towns", "facets": {"columnLineage": COPIED}}],
}
ENTITY = {
    "typeName": "hive_table",
    "guid": "guid-1",
    "attributes": {"qualifiedName": "db.leads@prod", "name": "leads"},
    "classifications": [{"typeName": "gold"}],
}


def fill(lake, folder):
    for path, text in FILES.items():
        folder.write(f"data/{path}", text)
    for subject, words in SUBJECTS.items():
        for word in words.split():
            folder.write(f"data/{subject}/{word}.csv", f"kind\n{word}\n{subject}\n")
    for mode in ("error", "append"):
        write_deltalake(folder.path / "data/crm/curated/visits", pa.table({"page": ["home", "cart"]}), mode=mode)
    lake.layout.add("lake/{source}/{zone}/{table}", aliases={"landing": "raw"})
    options = ReadOptions(match="**/people.csv", delimiter="|", null_values=("?",))
    lake.ingest(folder.path / "data", name="lake", options=options, exclude=["*.tmp"])
    lake.tags.add("lake/gone.csv", "old")
    folder.remove("data/gone.csv")
    lake.ingest(folder.path / "data", name="lake")

    people = "lake/crm/raw/people.csv"
    lake.tags.add(f"{people}#email", "email")
    lake.tags.nest("email", "pii")
    lake.tags.remove(f"{people}#email", "email")
    lake.revert(lake.history()[0].id)
    lake.rename("lake/crm/raw/orders#amount", "total")
    lake.owners.add(people, "sales")
    lake.schemas.set("basics", {"applies_to": "tables", "keys": {"years": {"type": "integer", "max": 10}}})
    lake.schemas.mode("schematic")
    lake.properties.set(people, {"years": 7})

    with lake.run("export", id="export-1") as run:
        email = run.read(people)["email"]
        domain = run.transform("extract", email, "domain", stop_tags="pii")
        run.write("postgres://db/users", {"email": email, "alias": email, **domain})
        run.measure("postgres://db/users", rows=2)
    lake.blocks.add("postgres://db/users#alias", "pii", "made up")
    lake.imports.alias(people, "crm://sample/people")
    lake.imports.openlineage(io.BytesIO(json.dumps(EVENT).encode()))
    lake.imports.atlas(io.BytesIO(json.dumps({"entities": [ENTITY]}).encode()), config={})

    lake.datapoints.add("catalog", "Finance")
    lake.datapoints.add("dataset", "Sales", parent="Finance", metadata={"keyword": "orders"})

    lake.directories.add("project")
    lake.files.upload(("a.csv", b"id\n1\n"), directory="project")
    lake.files.upload(("a.csv", b"id\n2\n"), directory="project", mode="archive")
    lake.files.lock("project/a.csv")
    lake.quotas.set(1000)
    lake.tiers.set("old", "cold", path="project", age_days=365)

    books = f"{PREFIXES} s:Book a owl:Class . s:proofs a s:Book . {PAGES}"
    lake.changesets.apply(folder.write("changes/1.added.ttl", books), source="press")
    lake.warehouses.define(folder.write("design.yaml", DESIGN))
    lake.changesets.apply(folder.write("changes/2.removed.ttl", PREFIXES + PAGES), source="press")

    lake.organize(method="clustering")


if __name__ == "__main__":
    (root := Path(sys.argv[1])).mkdir()
    try:
        with Lake.open(root / "home", actor="sample") as opened:
            fill(opened, Folder(root))
        made_again = shutil.ignore_patterns("store", "cache", "lock", "queue", "key")
        shutil.copytree(root / "home", Path(__file__).parent / f"format-{FORMAT_VERSION}-features", ignore=made_again)
    finally:
        shutil.rmtree(root)
