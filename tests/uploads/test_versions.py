"""Listing and restoring a file's versions."""

import pytest

from kglake import ConflictError, NotFoundError, RefusedError


def test_restoring_a_version_keeps_the_uri_and_archives_what_it_replaces(lake):
    file = lake.files.upload(("a.txt", b"one"), metadata={"draft": 1})[0]
    lake.tags.add(file.uri, "pii")
    lake.files.upload(("a.txt", b"two"), metadata={"draft": 2}, mode="archive")
    lake.tags.remove(file.uri, "pii")
    lake.files.upload(("other/a.txt", b"unrelated"))
    lake.files.move(file.uri, name="b.txt")
    (old,) = lake.files.versions(file.uri)
    assert [each.uri for each in lake.files.versions(old.uri)] == [file.uri]
    restored = lake.files.restore(old.uri)
    assert (restored.uri, restored.path, restored.metadata) == (file.uri, "@ada/b.txt", {"draft": 1})
    assert "lacks: pii" in restored.warnings[0] and restored.tags == ("pii",)
    assert [lake.files.read(each.uri) for each in (restored, *lake.files.versions(file.uri))] == [
        b"one",
        b"two",
        b"one",
    ]
    lake.files.lock(file.uri)
    for ref in (old.uri, file.uri):
        with pytest.raises(ConflictError, match="locked"):
            lake.files.restore(ref)


def test_an_archived_file_takes_its_name_and_savepoint_back(lake):
    for savepoint in (None, "v1"):
        file = lake.files.upload(("a.txt", b"one"), savepoint=savepoint)[0]
        assert lake.files.restore(lake.files.archive(file.uri).path) == file
        assert lake.files.history(file.uri)[0].action == "restore"
    with pytest.raises(ConflictError, match="which is deleted"):
        lake.files.restore(lake.files.delete(file.uri).uri)
    assert not lake.check().problems


def test_a_share_gives_neither_the_other_versions_nor_the_right_to_restore(team):
    file = team.ann.files.upload(("a.txt", b"one"))[0]
    team.ann.files.upload(("a.txt", b"two"), mode="archive")
    team.ann.files.share(file.uri, "bob")
    (old,) = team.ann.files.versions(file.uri)
    assert team.bob.files.versions(file.uri) == ()
    with pytest.raises(NotFoundError):
        team.bob.files.restore(old.uri)
    team.ann.files.share(old.uri, "bob")
    with pytest.raises(RefusedError):
        team.bob.files.restore(old.uri)
