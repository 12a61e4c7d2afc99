"""Entities, messages and views of a catalog that the Atlas tests share."""

import base64
import gzip
import io
import json
import zipfile

from tests.harness import column


def named(kind, name):
    return {"typeName": kind, "uniqueAttributes": {"qualifiedName": name}}


def hive_table(name, *columns, location=None, **more):
    """The body with which Hive's hook creates or updates a table in `db`."""
    table = {"guid": "-1", "typeName": "hive_table"}
    referred = {
        f"-c{number}": {
            "typeName": "hive_column",
            "guid": f"-c{number}",
            "attributes": {"qualifiedName": f"db.{name}.{each}@prod", "name": each, "type": "int", "position": number},
            "relationshipAttributes": {"table": table},
        }
        for number, each in enumerate(columns)
    }
    links = {"columns": [{"guid": guid, "typeName": "hive_column"} for guid in referred]}
    if location:
        attributes = {
            "qualifiedName": f"db.{name}@prod_storage",
            "location": location,
            "compressed": False,
            "table": table,
        }
        referred["-s"] = {"typeName": "hive_storagedesc", "guid": "-s", "attributes": attributes}
        links["sd"] = {"guid": "-s", "typeName": "hive_storagedesc"}
    entity = table | {"attributes": {"qualifiedName": f"db.{name}@prod", "name": name}, "relationshipAttributes": links}
    return {"entities": [entity | more], "referredEntities": referred}


def process(name, kind, inputs, outputs):
    ends = {"inputs": [named(kind, each) for each in inputs], "outputs": [named(kind, each) for each in outputs]}
    attributes = {"qualifiedName": name, "name": name}
    return {
        "entities": [{"typeName": "Process", "guid": "-1", "attributes": attributes, "relationshipAttributes": ends}]
    }


def create(body):
    return {"type": "ENTITY_CREATE_V2", "user": "hive", "entities": body}


def envelope(message, **more):
    plain = {"version": {"version": "1.0.0"}, "msgCompressionKind": "NONE", "msgSplitIdx": 1, "msgSplitCount": 1}
    return plain | {"message": message} | more


def packed(message, parts=1, *, compressed=True, id="m1"):
    """As AbstractNotification sends a large one: the whole envelope, as base64, inside others."""
    data = json.dumps(envelope(message)).encode()
    text = base64.b64encode(gzip.compress(data) if compressed else data).decode()
    size, outer = -(-len(text) // parts), {"msgId": id, "msgCompressionKind": "GZIP" if compressed else "NONE"}
    if parts == 1:
        return [envelope(text, **outer)]
    return [
        envelope(text[n * size : (n + 1) * size], **outer, msgSplitIdx=n, msgSplitCount=parts) for n in range(parts)
    ]


def lines(*values):
    return io.BytesIO("\n".join(map(json.dumps, values)).encode())


def zipped(files):
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return io.BytesIO(output.getvalue())


def tables(lake):
    return column(lake, "SELECT ?path { ?table a kgl:Table; kgl:path ?path }")


def fields(lake, ref):
    return [each.name for each in lake.show(ref).fields]


def sources(lake, ref):
    """One step upstream, through fields in flight, with `~` before an indirect one."""
    lineage = lake.lineage(ref, direction="upstream")
    nodes, found, queue = {node.iri: node for node in lineage.nodes}, set(), [(lineage.nodes[0].iri, False)]
    for target, was_indirect in queue:
        for edge in lineage.edges:
            if edge.target == target and nodes[edge.source].in_flight:
                queue.append((edge.source, was_indirect or edge.indirect))
            elif edge.target == target:
                found.add("~" * (was_indirect or edge.indirect) + nodes[edge.source].ref)
    return sorted(found)


def picture(lake):
    """All that an exchange should carry, by REF."""
    found = {}
    queue = [
        lake.show(path)
        for path in column(lake, "SELECT DISTINCT ?path { VALUES ?k { kgl:File kgl:Table } ?s a ?k; kgl:path ?path }")
    ]
    for it in queue:
        queue += it.fields
        kinds = {"file", "table", "field"}.intersection(it.kinds)
        facts = (it.name, it.title, it.description, it.owners, repr(sorted(it.properties.items())), it.row_count)
        found[it.ref] = kinds, facts, it.position, it.data_type, it.tags, it.effective_tags, sources(lake, it.ref)
    return found


AWKWARD = ["health-care", "date", "Process", "a.b", "größe <x>/y@z", "kgl_x", "x" * 60 + "!"]


def enrich(lake):
    """Gives the `scanned` lake a bit of everything."""
    new, old = "lake/sales/2024.csv", "lake/sales/2023.csv"
    lake.tags.add(f"{new}#email", "email", "secret")
    lake.tags.nest("email", "PII")
    lake.tags.add(old, *AWKWARD)
    lake.tags.add("lake/people.json#address.zip", "geo")
    lake.describe(new, title="Sales", description="Ünïcode, and\nlines")
    lake.owners.add(new, "Ada", "Bo, Jr.")
    lake.properties.set(new, {"days": 30, "ok": True, "ratio": 1.0, "long": "x" * 501, "a key": "1"})
    with lake.run("load") as run:
        read = run.read(new)
        domain = run.transform("cut", read["email"], "domain", stop_tags="secret")
        run.write("postgres://db/mart.users", {"email": read["email"], **domain}, indirect=read["amount"])
    return lake


def entity(atlas, ref):
    find = atlas.store.find
    found = find("Referenceable", f"{ref}@kglake") or find("Referenceable", ref) or find("AtlasGlossaryTerm", ref)
    return found and atlas.store.whole(found["guid"])


def live(links):
    return [it for it in links if it["relationshipStatus"] == it["entityStatus"] == "ACTIVE"]


def tags(atlas, ref):
    """Its classifications, labels and terms."""
    it = entity(atlas, ref)
    terms = sorted(each["displayText"] for each in live(it["relationshipAttributes"]["meanings"]))
    return sorted(each["typeName"] for each in it["classifications"]), sorted(it["labels"]), terms


def remote(atlas):
    """All that is live there, without guids."""
    store, found = atlas.store, {}

    def name(guid):
        it = store.entities[guid]
        return it["attributes"]["name" if "dependency" in it["attributes"] else "qualifiedName"]

    for guid in [guid for guid, it in store.entities.items() if it["status"] == "ACTIVE"]:
        it = store.whole(guid)
        links = {
            key: [each] if isinstance(each, dict) else each or [] for key, each in it["relationshipAttributes"].items()
        }
        assert name(guid) not in found
        found[name(guid)] = (
            {key: value for key, value in it["attributes"].items() if key != "qualifiedName" and value is not None},
            sorted((each["typeName"], each["propagate"]) for each in it["classifications"]),
            sorted(it["labels"]),
            it["customAttributes"],
            {key: sorted(name(each["guid"]) for each in live(value)) for key, value in links.items()},
        )
    return found


def exported(lake, **options):
    lake.exports.atlas(output := io.BytesIO(), **options)
    return io.BytesIO(output.getvalue())


def import_there(steward, atlas, archive):
    reply = steward.post(f"{atlas.url}/api/atlas/admin/import", files={"data": archive})
    assert reply.status_code == 200, reply.text


def pushed(lake, config, **options):
    report = lake.push("atlas", config=config, **options)
    assert report.failures == ()
    return report
