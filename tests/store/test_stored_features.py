"""What a release stored, as `homes/make_features.py` had it do, is all there in each later one."""

import shutil
from pathlib import Path

import pytest

from kglake import ShapeError
from kglake.store.home import FORMAT_VERSION


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_the_stored_sample_with_something_of_each_kind_opens_whole(home, lake, folder, version):
    shutil.copytree(Path(__file__).parent / f"homes/format-{version}-features", home)
    assert lake.check().problems == ()

    people, orders = lake.show("lake/crm/raw/people.csv"), lake.show("lake/crm/raw/orders")
    assert (people.owners, people.properties, people.fields[1].tags) == (("sales",), {"years": 7}, ("email",))
    assert (orders.row_count, [field.name for field in orders.fields]) == (3, ["id", "total", "month"])
    visits = lake.show("lake/crm/curated/visits")
    assert (visits.table_format, visits.table_version, visits.row_count) == ("delta", "1", 4)
    assert not lake.search("value:lyon").total and lake.search("field:city kind:table").hits[0].ref == people.ref
    assert lake.show(people.ref, at=lake.history(people.ref)[-1].id).owners == ()
    with pytest.raises(ShapeError, match="years"):
        lake.properties.set(people.ref, {"years": 11})

    stock = lake.layout.show("lake/crm/landing/stock")
    assert (stock.zone, stock.source, len(stock.snapshots), len(stock.increments)) == ("raw", "crm", 1, 2)
    assert [each.name for each in lake.layout.tables(zone="curated")] == ["visits"]

    users = lake.show("postgres://db/users")
    assert {field.name for field in users.fields if "pii" in field.effective_tags} == {"email"}
    assert users.within == ("postgres://db",) and lake.show("postgresql://db:5432/Users").iri == users.iri
    assert [each.path for each in lake.ls("hive://prod/db")] == ["hive://prod/db.leads"]
    assert "made up" in lake.why(f"{users.ref}#alias", "pii").reason
    assert (users.rows_written, lake.runs.show("export-1").used) == (2, (people.ref,))
    assert lake.runs.show("towns-1").status == "complete"
    assert [each.ref for each in lake.impact(f"{people.ref}#city")] == ["postgres://db/towns#town"]
    assert [(each.id, each.tags) for each in lake.show("hive://prod/db.leads").remotes] == [("guid-1", ("gold",))]
    assert [each.title for each in lake.datapoints.ls("orders", parent="Finance")] == ["Sales"]

    [earlier] = lake.files.versions("project/a.csv")
    assert (lake.files.read(earlier.uri), lake.files.read("project/a.csv")) == (b"id\n1\n", b"id\n2\n")
    assert (lake.files.show("project/a.csv").locked_by, lake.quotas.ls()[0].limit) == ("sample", 1000)
    assert [(rule.tier, rule.path, rule.age_days) for rule in lake.tiers.ls()] == [("cold", "project", 365)]
    assert "lake/sports/golf.csv" in [each.ref for each in lake.topics.tables("sports")]

    assert [each.name for each in lake.changesets.ls(source="press")] == ["changes/1", "changes/2"]
    [review] = lake.warehouses.reviews("library")
    assert (review.holds, lake.warehouses.answer("library", "pages").rows) == (("books",), ((120,),))
    assert lake.warehouses.impact("library").events == ()
    assert [(each.added, each.removed) for each in lake.warehouses.approve("library", review.id).runs] == [(0, 1)]

    folder.write("crm/raw/people.csv", "id|email|city\n1|?|Lyon\n")
    folder.write("gone.csv", "id\n1\n")
    lake.ingest(folder.path, name="lake", force=True)
    assert (lake.show(f"{people.ref}#email").null_count, lake.show("lake/gone.csv").tags) == (1, ("old",))
