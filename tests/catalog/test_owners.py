"""A folder's owner counts in the same way wherever owners are shown or asked for."""

import pytest

from kglake import Lake

TABLES = ["lake/hr/deep/staff.csv", "lake/hr/pay.csv", "lake/loose.csv"]


@pytest.fixture
def lake(tmp_path):
    for path in TABLES:
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text("id,amount\n1,2\n")
    with Lake.temporary() as lake:
        lake.ingest(tmp_path / "lake")
        with lake.run("copy") as run:
            for path in TABLES[:2]:
                run.write(path, {"id": run.read("lake/loose.csv")["id"]})
        yield lake


def check(lake, *owners):
    wanted = dict(zip(TABLES, owners, strict=True))
    for name in ("people", "payroll"):
        owned = [path for path, owner in wanted.items() if owner == name]
        assert sorted(hit.ref for hit in lake.search(f"owner:{name} kind:table").hits) == owned
        assert len(lake.search(f"owner:{name} kind:field").hits) == 2 * len(owned)
        rows = lake.query(name="owned-by", parameters={"owner": name}).rows if owned else ()
        assert [path for path, _ in rows if path in TABLES] == owned
    assert [row[0] for row in lake.query(name="unowned").rows] == [path for path in TABLES if not wanted[path]]
    impacted = {each.ref: each.owners for each in lake.impact("lake/loose.csv#id")}
    for path, owner in wanted.items():
        names = (owner,) if owner else ()
        assert lake.show(path).owners == lake.show(f"{path}#id").owners == impacted.get(f"{path}#id", names) == names


def test_the_nearest_owner_counts_everywhere_after_each_change(lake):
    check(lake, None, None, None)
    lake.owners.add("lake/hr", "people")
    check(lake, "people", "people", None)
    lake.owners.add("lake/hr/pay.csv", "payroll")
    check(lake, "people", "payroll", None)
    assert [lake.show(path).owners_from for path in TABLES] == ["lake/hr", None, None]
    lake.owners.remove("lake/hr", "people")
    check(lake, None, "payroll", None)


def test_removing_an_inherited_owner_says_where_it_is_named(lake):
    lake.owners.add("lake/hr", "people")
    assert "those of lake/hr." in lake.owners.remove("lake/hr/pay.csv", "people").warnings[-1]
