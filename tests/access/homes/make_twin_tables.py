"""Makes the home `format-1-twin-tables`. Run it with a release of format 1, and keep only the logs and formats."""

import io
import json
import sys

from kglake import Lake


def named(name, text):
    file = io.BytesIO(text.encode())
    file.name = name
    return file


def send(lake, id, inputs, outputs):
    event = {"eventType": "COMPLETE", "eventTime": "2024-03-04T12:00:00Z", "run": {"runId": id}}
    event |= {"job": {"namespace": "jobs", "name": id}, "inputs": inputs, "outputs": outputs}
    lake.imports.openlineage(named("event.json", json.dumps(event)))


def copy(lake, id, read, written):
    """Each is a namespace, a name and a field."""
    source = dict(zip(("namespace", "name", "field"), read, strict=True))
    facets = {"columnLineage": {"fields": {written[2]: {"inputFields": [source]}}}}
    send(lake, id, [source], [{"namespace": written[0], "name": written[1], "facets": facets}])


with Lake.open(home := sys.argv[1]) as operator:
    token = operator.accounts.enable().admin.token
with Lake.open(home, token=token) as admin, Lake.open(home, token=admin.users.add("ann").token) as ann:
    admin.directories.add("hr")
    admin.files.upload(("pay.csv", b"wage,n\n1,2\n3,4\n"), directory="hr")
    admin.imports.alias("hr/pay.csv", "hr://files/pay")
    copy(admin, "secret", ("hr://files", "pay", "wage"), ("postgresql://DB", "SHOP.RAW.GUESTS", "wage"))
    copy(admin, "load", ("kafka://k", "in", "email"), ("postgres://db:5432", "shop.raw.guests", "email"))
    copy(admin, "again", ("kafka://k", "in", "EMAIL"), ("s3://b", "loud", "mail"))
    copy(ann, "export", ("postgresql://DB", "SHOP.RAW.GUESTS", "EMAIL"), ("s3://b", "out", "mail"))
    admin.tags.add("kafka://k/in#email", "pii")
    ann.owners.add("postgresql://DB/SHOP.RAW.GUESTS", "sales")
    ann.imports.sql(named("a.sql", "CREATE TABLE x.y AS SELECT email FROM raw.guests"))
