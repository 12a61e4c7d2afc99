"""What goes with a file that moves, and what stays behind."""

import shutil
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import pytest

from kglake import ConflictError, Lake, LimitError, NotFoundError, RefusedError
from tests.harness import run, triples
from tests.pages.visitor import Visitor, text


@pytest.fixture
def office(team):
    """ann may do anything in both directories, and bob and cy read one each."""
    for directory, reader in (("old", "bob"), ("new", "cy")):
        team.admin.directories.add(directory)
        team.admin.access.grant(directory, "ann", "rwd")
        team.admin.access.grant(directory, reader, "r")
    return team


def with_versions(files, directory):
    """A file with a deleted record, an archived file, a savepoint and an archived version."""
    files.delete(files.upload(("a.csv", b"n\n0\n"), directory=directory)[0].uri)
    files.archive(files.upload(("a.csv", b"n\n1\n"), directory=directory)[0].uri)
    files.upload(("a.csv", b"n\n2\n"), directory=directory, savepoint="v1")
    files.upload(("a.csv", b"n\n3\n"), directory=directory)
    file = files.upload(("a.csv", b"n\n4\n"), directory=directory, mode="archive")[0]
    return file, files.versions(file.uri)


def seen(lake):
    return [each.path for each in (*lake.files.ls(), *lake.files.ls(status="deleted"))]


def test_versions_follow_their_file_through_directories_spaces_and_names(office):
    ann, (file, versions) = office.ann, with_versions(office.ann.files, "old")
    assert len(versions) == 4 and len(seen(office.bob)) == 5
    for place, name, reader in (
        ("new", "b.csv", "cy"),
        ("@", "x/c.csv", None),
        ("old", None, "bob"),
        ("@", None, None),
    ):
        path = ann.files.move(file.uri, place, name=name).path
        assert [(each.uri, each.path) for each in ann.files.versions(file.uri)] == [
            (each.uri, f"{path}@{each.savepoint}") for each in versions
        ]
        for other in ("bob", "cy"):
            assert len(seen(office[other])) == 5 * (other == reader)
            assert any(file.uri[:16] in s for s, _, _ in triples(office[other])) == (other == reader)
    with pytest.raises(NotFoundError):
        office.bob.files.read(versions[0].uri)
    ann.files.restore(next(each.uri for each in versions if each.savepoint.startswith("archived")))
    assert ann.files.read("c.csv") in (b"n\n1\n", b"n\n3\n") and office.operator.check().ok
    office.admin.directories.remove("old")


def test_shares_of_versions_end_with_a_move_and_those_of_a_file_with_its_deletion(office):
    files, (file, versions) = office.ann.files, with_versions(office.ann.files, None)
    kept = [each.uri for each in versions if each.status != "deleted"]
    for uri in kept:
        files.share(uri, "bob")
    files.move(file.uri, name="b.csv")
    assert len(seen(office.bob)) == 3
    assert files.delete(kept[0]).shared_with == () and len(seen(office.bob)) == 2
    with pytest.raises(ConflictError, match="deleted"):
        files.share(kept[0], "bob")
    files.move(file.uri, "new")
    assert seen(office.bob) == []


def test_a_removed_account_s_quota_and_shares_can_be_cleared(team):
    admin = team.admin
    for owner, others in (("ann", ["bob"]), ("bob", ["ann", "cy"])):
        team[owner].files.share(team[owner].files.upload(("a.bin", b"x"))[0].uri, *others)
    admin.quotas.set(5, user="ann")
    with pytest.raises(ConflictError, match="in use"):
        admin.users.clear("ann")
    admin.users.remove("ann")
    assert admin.quotas.set(None, user="ann").limit is None
    admin.quotas.set(5, user="ann")
    with pytest.raises(RefusedError):
        team.bob.users.clear("ann")
    admin.users.clear("ann")
    assert [(each.path, each.shared_with) for each in team.bob.files.ls()] == [("@bob/a.bin", ("cy",))]
    assert [each.user for each in admin.quotas.ls()] == ["admin"] and team.operator.files.read("@ann/a.bin") == b"x"


def test_a_lock_or_a_taken_savepoint_stops_the_whole_move(lake):
    (file, _), files = with_versions(lake.files, None), lake.files
    files.upload(("b.csv", b"other"), savepoint="v1")
    before = seen(lake)
    with pytest.raises(ConflictError, match=r"b\.csv@v1 is taken"):
        files.move(file.uri, name="b.csv")
    files.lock("a.csv@v1")
    with pytest.raises(ConflictError, match=r"a\.csv@v1 is locked"):
        files.move(file.uri, name="c.csv")
    assert seen(lake) == before


def test_versions_that_were_archived_in_the_same_second_both_stay(lake):
    stamp = "archived-20250301T120000Z"
    for name, savepoint in (("a", None), ("a", stamp), ("b", stamp)):
        lake.files.upload((name, name.encode()), savepoint=savepoint)
    lake.files.move("a", name="b")
    assert [lake.files.read(f"b@{stamp}{number}") for number in ("", "-2")] == [b"b", b"a"]


def test_a_version_that_is_moved_alone_stays_where_it_was_put(lake):
    file, versions = with_versions(lake.files, None)
    lake.files.move(file.uri, name="b.csv")
    lake.files.move(versions[0].uri, name="a.csv")
    lake.files.move("b.csv@v1", name="a.csv")
    lake.files.move(file.uri, name="c.csv")
    assert sorted(path[5] for path in seen(lake)) == [*"aaccc"]


def test_a_directory_keeps_who_moved_what_out_and_not_where_to(office):
    admin, (file, _) = office.admin, with_versions(office.ann.files, "old")
    admin.access.grant("old", "cy", "w")
    office.ann.files.move(file.uri, name="b.csv")
    assert admin.files.history("old", action="move out") == ()
    office.ann.files.move(file.uri, "@", name="secret.csv")
    told = "Move b.csv out of old, with 4 other versions"
    (trace,) = admin.files.history("old", action="move out")
    assert (trace.actor, trace.message) == ("ann", told) and admin.files.history("old/b.csv") == (trace,)
    for commit in (admin.history()[0], admin.history("old")[0]):
        assert (commit.id, commit.actor, commit.message) == (trace.commit, "ann", told)
    assert (
        told in run(office.server.home, "file", "history", "old", env={"KGLAKE_TOKEN": office.tokens["admin"]}).stdout
    )
    everything = office.http("admin", "GET", "/sparql", params={"query": "SELECT * { GRAPH ?g { ?s ?p ?o } }"}).text
    assert told in everything and "secret.csv" not in everything and file.uri not in everything
    assert "b.csv" not in repr([office.cy.files.history("old"), office.cy.history("old"), office.cy.history()])
    assert told in text(Visitor.of(office, "admin").get("/files", directory="old"))
    with pytest.raises(RefusedError):
        office.ann.revert(trace.commit)


def used(lake):
    return lake.quotas.ls()[0].used


def test_content_that_leaves_its_payer_s_reach_counts_against_one_who_has_it(office):
    admin, ann, bob = office.admin, office.ann, office.bob
    admin.access.grant("old", "bob", "rw")
    for mode in ("create", "archive"):
        file = bob.files.upload(("a.bin", b"12345"), directory="old", mode=mode)[0]
    ann.files.move(file.uri, name="b.bin")
    assert (used(bob), used(ann)) == (10, 0)
    admin.quotas.set(9, user="ann")
    with pytest.raises(LimitError, match="quota of ann"):
        ann.files.move(file.uri, "@")
    admin.quotas.set(10, user="ann")
    ann.files.move(file.uri, "@")
    assert (used(bob), used(ann)) == (0, 10)
    admin.access.grant("new", "ann", "w")
    ann.files.move(file.uri, "new")
    assert used(ann) == 10
    other = bob.files.upload(("c.bin", b"123"), directory="old")[0]
    ann.files.move(other.uri, "new")
    assert (used(bob), used(ann), admin.quotas.ls()[-1].user, admin.quotas.ls()[-1].used) == (0, 10, "admin", 3)


def test_files_count_against_the_directory_s_owner_while_their_writer_has_no_right_there(office):
    admin, ann = office.admin, office.ann
    admin.quotas.set(5, user="ann")
    ann.files.upload(("a.bin", b"12345"), directory="old")
    admin.access.revoke("old", "ann")
    assert (used(ann), {each.user: each.used for each in admin.quotas.ls()}) == (0, {"admin": 5, "ann": 0})
    ann.files.upload(("b.bin", b"12345"))
    admin.access.grant("old", "ann", "w")
    assert used(ann) == 10
    admin.access.revoke("old", "ann")
    admin.quotas.set(10, user="admin")
    admin.files.upload(("a.bin", b"54321"), directory="old", mode="archive")
    with pytest.raises(LimitError):
        admin.files.upload(("c.bin", b"1"))


def test_new_content_names_the_tags_that_it_drops_and_keeps_those_of_a_renamed_field(lake):
    lake.files.upload(("a.csv", b"id,mail\n1,x\n"))
    lake.tags.add("@ada/a.csv#mail", "pii")
    assert lake.files.upload(("a.csv", b"id,mail\n2,y\n"), mode="overwrite")[0].warnings == ()
    file = lake.files.upload(("a.csv", b"id\n2\n"), mode="overwrite")[0]
    assert file.tags == () and "@ada/a.csv#mail (pii)" in file.warnings[0]
    lake.files.upload(("a.csv", b"id,mail\n1,x\n"), mode="overwrite")
    file = lake.files.upload(("a.csv", b"id,contact\n2,y\n"), mode="overwrite")[0]
    assert file.tags == ("pii",) and "@ada/a.csv#mail (pii)" in file.warnings[0]


def test_replicating_archives_what_someone_else_wrote(lake, home, folder):
    lake.directories.add("d")
    lake.files.replicate(folder.path, directory="d")
    with Lake.open(home, actor="bo") as other:
        other.files.upload(("notes.md", b"an edit"), directory="d", mode="overwrite")
    folder.write("sales/2023.csv", "id\n1\n")
    assert len(lake.files.replicate(folder.path, directory="d").changed) == 2
    assert [lake.files.read(each.uri) for each in lake.files.ls(status="archived")] == [b"an edit"]


def test_what_moves_and_deletions_left_behind_in_format_1_is_closed(home):
    """In this home ann moved old/a.csv to new/b.csv, without its savepoint v1 and an archived version.

    She also moved 5 bytes of bob's to her space, and deleted a file that she had shared with him.
    """
    shutil.copytree(Path(__file__).parent / "format-1-moves", home)
    with Lake.open(home) as operator:
        tokens = {name: operator.tokens.add(user=name).token for name in ("ann", "bob", "cy")}
    with ExitStack() as stack:
        lakes = [stack.enter_context(Lake.open(home, token=each)) for each in tokens.values()]
        ann, bob, cy = (each.files for each in lakes)
        assert used(lakes[1]) == 0 and bob.ls(status="deleted") == ()
        archived, savepoint, unrelated = (each.uri for each in bob.ls())
        for uri in (archived, savepoint):
            for attempt in (bob.read, partial(bob.move, directory="@")):
                with pytest.raises(RefusedError, match="moved to where bob may not read"):
                    attempt(uri)
        with pytest.raises(RefusedError):
            bob.restore(archived)
        assert (bob.read(unrelated), ann.read(savepoint), len(cy.ls())) == (b"later", b"saved", 1)
        ann.move("new/b.csv", "new")
        assert [each.uri for each in bob.ls()] == [unrelated]
        assert (cy.read(archived), cy.read("new/b.csv@v1")) == (b"first", b"saved")
