"""Makes the home `format-1-grants`. Run it with a release of format 1, and keep only the logs, formats and content."""

import sys

from kglake import Lake

home = sys.argv[1]
with Lake.open(home) as operator:
    token = operator.accounts.enable().admin.token
with Lake.open(home, token=token) as admin:
    tokens = {name: admin.users.add(name, admin=name == "boss").token for name in ("boss", "ann", "bob", "cy")}
with Lake.open(home, token=tokens["boss"]) as boss:
    boss.users.add("puppet")
with Lake.open(home, token=tokens["ann"]) as ann:
    ann.update("INSERT DATA { GRAPH <urn:x:g> { <urn:x:a> <urn:x:p> 1 } }")
    for top in ("Open", "Closed"):
        ann.datapoints.add("repository", top)
        for name in ("granted", "shut", "public"):
            ann.datapoints.add("dataset", f"{top} {name}", parent=top)
        ann.access.grant(f"{top} granted", "bob", "rw")
        ann.access.revoke(f"{top} shut", "everyone")
        ann.access.grant(f"{top} public", "everyone", "rw")
    ann.access.revoke("Closed", "everyone")
    ann.access.grant("Open", "cy", "r")
    ann.access.grant("Open", "boss", "none")
    ann.files.upload(("s.csv", b"secret_pay\n1\n"))
    with ann.run("j") as run:
        run.write("s3://out/r", run.read("@ann/s.csv"))
