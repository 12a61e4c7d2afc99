"""Makes `format-1-samples`: what a release of format 1, which must run this, kept of cell values unasked."""

import shutil
import tempfile
from pathlib import Path

from kglake import Lake, ReadOptions

STAFF = "n,who,town\n1,Quixote,Toboso\n2,Panza,Barataria\n"
FILES = {
    "plain/staff.csv": STAFF,
    "plain/towns.csv": "n,town\n1,Toboso\n2,Barataria\n",
    "plain/counts.csv": "n,count\n" + "".join(f"{n},{n}\n" for n in range(9)) + "9,Rocinante\n",
    "mixed/asked.csv": "n,fish\n1,Turbot\n2,Halibut\n",
    "mixed/unasked.csv": "n,bird\n1,Dulcinea\n2,Aldonza\n",
}

with tempfile.TemporaryDirectory() as folder, Lake.open(Path(folder, "home"), actor="sample") as lake:
    for name, content in FILES.items():
        Path(folder, name).parent.mkdir(exist_ok=True)
        Path(folder, name).write_text(content)
    lake.ingest(Path(folder, "plain"))
    lake.ingest(Path(folder, "mixed"), options=ReadOptions(match="asked.csv", samples=True))
    lake.tags.add("plain/staff.csv#who", "pii")
    lake.accounts.enable()
    with Lake.open(lake.home, token=lake.tenants.add("acme").token) as admin:
        admin.files.upload(("staff.csv", STAFF.encode()))
    lake.backup(Path(folder, "backup"))
    shutil.copytree(Path(folder, "backup"), Path(__file__).parent / "format-1-samples")
