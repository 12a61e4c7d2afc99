"""A sensitive tag stays with a path and a column, however the file there is replaced."""

import pytest

from kglake import RefusedError

PATH = "shared/people.csv"


def upload(lake, header="id,email", name="people.csv", **options):
    return lake.files.upload((name, f"{header}\n1,x\n2,y\n".encode()), directory="shared", **options)[0]


def again(change, **options):
    return lambda lake: (change(lake), upload(lake, **options))[1]


def by_a_move(lake):
    lake.files.delete(PATH)
    upload(lake, name="fresh.csv")
    return lake.files.move("shared/fresh.csv", name="people.csv")


def after_a_gap(lake):
    lake.files.delete(PATH)
    upload(lake, "id,other")
    return upload(lake, mode="overwrite")


def behind_a_renamed_column(lake):
    upload(lake, "id,decoy", mode="overwrite")
    return lake.files.upload(("people.csv", b"id,email,decoy\n1,x,z\n"), directory="shared", mode="overwrite")[0]


WAYS = {
    "archive": again(lambda lake: lake.files.archive(PATH)),
    "delete": again(lambda lake: lake.files.delete(PATH), header="ID,Email"),
    "rename": again(lambda lake: lake.files.move(PATH, name="old.csv"), name="People.CSV"),
    "case": lambda lake: upload(lake, "id,EMAIL", mode="overwrite"),
    "savepoint": lambda lake: upload(lake, savepoint="v2"),
    "move": by_a_move,
    "gap": after_a_gap,
    "decoy": behind_a_renamed_column,
}


@pytest.mark.parametrize("way", WAYS)
def test_anothers_sensitive_tag_passes_to_the_same_path_and_column(team, way):
    admin, ann, bob = team.admin, team.ann, team.bob
    admin.directories.add("shared")
    for name in ("ann", "bob"):
        admin.access.grant("shared", name, "rwd")
    upload(bob)
    ann.tags.add(f"{PATH}#email", "pii", "colour")
    file = WAYS[way](bob)
    first, second, *_ = bob.show(file.uri).fields
    assert (first.tags, second.tags) == ((), ("colour", "pii") if way == "case" else ("pii",))
    with pytest.raises(RefusedError, match="whoever assigned it"):
        bob.tags.remove(second.ref, "pii")
    ann.tags.remove(second.ref, "pii")
    assert not bob.show(upload(bob, name="unrelated.csv").uri).fields[1].tags
