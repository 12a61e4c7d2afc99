"""Makes the home `format-1-twins`. Run it with a release of format 1, and keep only the logs and formats."""

import sys
import tempfile
from pathlib import Path

from kglake import Lake

home, table = sys.argv[1], "lake/g.csv"
with Lake.open(home) as operator:
    token = operator.accounts.enable().admin.token
with Lake.open(home, token=token) as admin, tempfile.TemporaryDirectory() as folder:
    Path(folder, "lake").mkdir()
    Path(folder, table).write_text("id,mail,town,faith\n1,a,b,c\n")
    admin.ingest(Path(folder, "lake"))
    admin.update("INSERT DATA { <urn:x:r> a skos:Concept; skos:prefLabel 'Religion'@en; skos:altLabel 'Creed'@en }")
    admin.tags.nest("Creed", "pii")
    tokens = {name: admin.users.add(name).token for name in ("ann", "bob")}
for name, tags, owner in (
    ("ann", {"mail": "PII", "faith": "Creed", "id": "PII"}, "Finance"),
    ("bob", {"town": "pii", "id": "pii"}, "finance"),
):
    with Lake.open(home, token=tokens[name]) as lake:
        lake.owners.add(table, owner)
        for column, tag in tags.items():
            lake.tags.add(f"{table}#{column}", tag)
