"""Makes a new format's other two samples, by opening those of format 1. A released sample is never made again."""

import shutil
import tempfile
from pathlib import Path

from kglake import Lake
from kglake.store.home import FORMAT_VERSION

SAMPLES = Path(__file__).parent

for kind in ("", "-accounts"):
    with tempfile.TemporaryDirectory() as folder:
        home = shutil.copytree(SAMPLES / f"format-1{kind}", Path(folder, "home"))
        with Lake.open(home, tenant="acme" if kind else None) as lake:
            if kind:
                lake.update("INSERT DATA { GRAPH <urn:x:notes> { <urn:x:a> <urn:x:p> 1 } }")
                lake.access.grant("urn:x:notes", "boss", "r")
            else:
                lake.dump(SAMPLES / f"format-{FORMAT_VERSION}.nq")
        made_again = shutil.ignore_patterns("store", "cache", "lock", "queue", "key")
        shutil.copytree(home, SAMPLES / f"format-{FORMAT_VERSION}{kind}", ignore=made_again)
