"""A block on a whole table."""

import pytest

from kglake import RefusedError
from tests.harness import run


def copy(lake, source, target, *names):
    with lake.run(f"make {target}") as job:
        fields = job.read(source)
        job.write(target, {name: fields[name] for name in names})


def having(lake, table, tag="pii"):
    return [each.name for each in lake.show(table).fields if tag in each.effective_tags]


def test_a_block_on_a_table_covers_its_present_fields_and_is_lifted_as_one(lake, home, folder):
    for name in ("raw", "mart", "board"):
        folder.write(f"{name}.csv", "a,b,c,d\n1,2,3,4\n")
    lake.ingest(folder.path, name="lake")
    raw, mart, board = (f"lake/{name}.csv" for name in ("raw", "mart", "board"))
    copy(lake, raw, mart, *"abcd")
    copy(lake, mart, board, *"abcd")
    lake.tags.nest("email", "pii")
    for ref, tag in (raw, "pii"), (f"{raw}#a", "email"), (f"{raw}#b", "pii"), (f"{mart}#d", "email"):
        lake.tags.add(ref, tag)
    lake.blocks.add(f"{mart}#b", "pii", "Hashed")

    assert f"{mart}#d has pii assigned, and keeps it" in lake.blocks.add(mart, "pii", "Totals only").warnings[0]
    assert having(lake, mart) == having(lake, board) == ["d"]
    assert not lake.show(mart).effective_tags
    assert lake.why(f"{board}#a", "email").reason.endswith(f"on {mart}#a, with its whole table: Totals only")
    assert lake.why(f"{mart}#c", "pii").reason.endswith("Totals only")
    assert lake.why(f"{mart}#b", "pii").reason.endswith("Hashed")
    assert {each.ref for each in lake.report("pii").blocks} == {mart, f"{mart}#a", f"{mart}#b"}
    assert "pii (blocked)" in run(home, "show", mart).stdout

    folder.write("raw.csv", "a,b,c,d,e\n1,2,3,4,5\n")
    folder.write("mart.csv", "a,b,c,d,e\n1,2,3,4,5\n")
    lake.ingest(folder.path)
    copy(lake, raw, mart, *"abcde")
    lake.tags.add(f"{raw}#c", "pii")
    lake.tags.add(f"{raw}#e", "pii")
    assert having(lake, mart) == ["d", "e"]  # nobody has looked at the new field
    lake.blocks.add(mart, "pii", "Still totals")
    assert having(lake, mart) == ["d"]
    assert lake.why(f"{mart}#a", "pii").reason.endswith("Still totals")

    assert f"blocks of their own, which stay: {mart}#b." in lake.blocks.remove(mart, "pii").warnings[0]
    assert having(lake, mart) == ["a", "c", "d", "e"]
    assert len(list(lake.query("SELECT * { ?block a kgl:Block }"))) == 1
    assert "does not cover what lies in" in lake.blocks.add("lake", "pii", "All of it").warnings[0]


def test_an_ordinary_account_blocks_on_a_table_only_the_sensitive_tags_that_it_assigned(new_team):
    team = new_team("ann", "bob")
    team.admin.directories.add("shop")
    team.admin.access.grant("shop", "ann", "rw")
    team.admin.access.grant("shop", "bob", "r")
    team.ann.files.upload(("raw.csv", b"a,b\n1,2\n"), ("mart.csv", b"a,b\n3,4\n"), directory="shop")
    raw, mart = "shop/raw.csv", "shop/mart.csv"
    copy(team.ann, raw, mart, *"ab")
    with pytest.raises(RefusedError):
        team.ann.blocks.add(mart, "pii", "Ahead of time")
    team.ann.tags.add(f"{raw}#a", "pii")
    with pytest.raises(RefusedError):
        team.bob.blocks.add(mart, "pii", "Not mine to write")
    team.ann.blocks.add(mart, "pii", "Totals only")
    assert having(team.bob, mart) == []
    assert team.bob.why(mart, "pii").reason == f"ann blocked pii on {mart}: Totals only"
    assert team.bob.show(mart).blocked_tags == ("pii",)

    team.admin.tags.add(f"{raw}#b", "pii")
    assert having(team.bob, mart) == ["b"]
    assert "The block on pii does not cover b." in team.http("bob", "GET", f"/resource?ref={mart}").text
    with pytest.raises(RefusedError, match="block the tag"):
        team.ann.blocks.add(mart, "pii", "Once more")
    team.ann.blocks.remove(mart, "pii")
    assert having(team.bob, mart) == ["a", "b"]
