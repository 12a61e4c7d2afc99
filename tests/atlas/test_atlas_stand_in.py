"""The stand-in serves Atlas's own client and sample requests, and has Atlas's traps."""

import json

import httpx
import pytest
from apache_atlas.client.base_client import AtlasClient
from apache_atlas.exceptions import AtlasServiceException
from apache_atlas.model.instance import AtlasEntitiesWithExtInfo, AtlasEntityWithExtInfo
from apache_atlas.model.typedef import AtlasTypesDef

from tests.atlas.atlas_stand_in.server import PASSWORD, USER


def dataset(name, **more):
    return {"typeName": "DataSet", "guid": "-1", "attributes": {"qualifiedName": name, "name": name}} | more


def test_the_official_client_creates_reads_searches_and_deletes(atlas, shared_data):
    def sample(name):
        return json.loads((shared_data / "atlas/requests" / name).read_text())

    client = AtlasClient(atlas.url, (USER, PASSWORD))
    client.session.trust_env = False
    client.typedef.create_atlas_typedefs(AtlasTypesDef(sample("typedef_create.json")))
    client.entity.create_entity(AtlasEntityWithExtInfo(sample("entity_create_db.json")))
    table = client.entity.create_entity(AtlasEntityWithExtInfo(sample("entity_create_table_us.json")))
    guid = table.guidAssignments["-1"]
    assert len(client.entity.get_entity_by_guid(guid).entity.relationshipAttributes["columns"]) == 3
    client.entity.create_entities(AtlasEntitiesWithExtInfo({"entities": [dataset("d")]}))
    client.entity.add_classifications_by_guid(guid, [{"typeName": "sample_pii"}])
    client.entity.add_labels_by_guid(guid, ["gold", "old"])
    client.entity.remove_labels_by_guid(guid, ["old"])
    [found] = client.discovery.faceted_search({"typeName": "sample_table"}).entities
    assert (found.guid, found.labels, found.classifications[0].propagate) == (guid, ["gold"], True)
    assert len(client.entity.delete_entities_by_guids([guid]).mutatedEntities["DELETE"]) == 4
    with pytest.raises(AtlasServiceException, match="ATLAS-409-00-001"):
        client.typedef.create_atlas_typedefs(AtlasTypesDef(sample("typedef_create.json")))


def column(**attributes):
    return {"typeName": "hive_column", "attributes": {"qualifiedName": "c", "name": "c", "type": "int"} | attributes}


def classification(name, **more):
    return {"classificationDefs": [{"name": name} | more]}


NOWHERE = {"typeName": "hive_table", "uniqueAttributes": {"qualifiedName": "nowhere"}}
REJECTED = {
    "no entities": ("POST", "/entity/bulk", {"entities": []}, "400-00-01A"),
    "no parent": ("POST", "/entity", {"entity": column()}, "404-00-007"),
    "no mandatory value": ("POST", "/entity", {"entity": column(type=None, table=NOWHERE)}, "404-00-007"),
    "a wrong value": ("POST", "/entity", {"entity": column(position="first", table=NOWHERE)}, "404-00-007"),
    "a dangling reference": ("POST", "/entity", {"entity": column(table=NOWHERE)}, "404-00-00A"),
    "an unknown tag": ("POST", "/entity", {"entity": dataset("d", classifications=[{"typeName": "x"}])}, "404-00-008"),
    "a label with a space": ("POST", "/entity", {"entity": dataset("d", labels=["a b"])}, "400"),
    "a long property": ("POST", "/entity", {"entity": dataset("d", customAttributes={"k": "x" * 501})}, "400"),
    "a hyphen in a type": ("POST", "/types/typedefs", classification("a-b"), "400"),
    "a primitive's name": ("POST", "/types/typedefs", classification("date"), "400"),
    "another type's name": ("POST", "/types/typedefs", classification("Process"), "409-00-001"),
    "an update of nothing": ("PUT", "/types/typedefs", classification("new"), "404-00-001"),
    "a dropped attribute": ("PUT", "/types/typedefs", {"entityDefs": [{"name": "Referenceable"}]}, "400"),
    "a dot in a glossary": ("POST", "/glossary", {"name": "a.b"}, "400"),
    "an unknown guid": ("GET", "/entity/bulk?guid=none", None, "404-00-005"),
}


def test_what_atlas_rejects_is_rejected_and_changes_nothing(atlas, steward):
    for title, (method, path, body, code) in REJECTED.items():
        assert steward.request(method, path, json=body).json()["errorCode"].startswith(f"ATLAS-{code}"), title
    assert not atlas.store.entities
    assert httpx.get(f"{atlas.url}/api/atlas/v2/types/typedefs", trust_env=False).status_code == 401
    assert steward.post("/entity", json={"entity": dataset("d")}, headers={"User-Agent": "Mozilla"}).status_code == 400


def test_classifications_and_labels_in_a_body_count_only_on_creation(atlas, steward):
    steward.post("/types/typedefs", json=classification("PII"))
    guid = steward.post("/entity", json={"entity": dataset("d", labels=["a"])}).json()["guidAssignments"]["-1"]
    again = dataset("d", labels=["b"], classifications=[{"typeName": "PII"}])
    assert "mutatedEntities" not in steward.post("/entity", json={"entity": again}).json()
    path = f"/entity/guid/{guid}"
    assert [steward.post(f"{path}/classifications", json=[{"typeName": "PII"}]).status_code for _ in "12"] == [204, 400]
    steward.post(f"{path}/labels", json=["c"])
    steward.put(f"{path}/labels", json=["d"])
    assert steward.get(path).json()["entity"]["labels"] == ["c", "d"]
    steward.delete(path)
    assert steward.post("/entity", json={"entity": dataset("d")}).json()["guidAssignments"]["-1"] != guid
