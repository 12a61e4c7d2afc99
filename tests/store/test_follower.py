"""Following the commit log through commits, purges and restores."""

import shutil

import pytest

from kglake import Lake, NotFoundError, UnavailableError
from kglake.store.follower import commits_after, follow, last_commit_id
from tests.harness import insert


def ask(lake, question):
    with lake._connection.transport.service.tenant("default").lease.hold() as states, states.read() as store:
        return question(states, store)


def news(lake, cursor=None):
    return ask(lake, lambda states, store: follow(states, store, cursor))


def events(lake, commit):
    return [entry.header.id for entry in ask(lake, lambda states, _: commits_after(states, commit))]


def say(lake, text):
    return insert(lake, f'<urn:x:a> rdfs:label "{text}"').commit


def copy_back(copy, home):
    shutil.rmtree(home)
    shutil.copytree(copy, home)


def test_a_cursor_gives_each_later_commit_once(lake):
    assert ask(lake, lambda states, _: last_commit_id(states)) == ""
    empty = news(lake)
    first, middle, later = say(lake, "one"), news(lake).cursor, [say(lake, "two"), say(lake, "three")]
    assert empty.start is None and not empty.is_within(10**9) and not list(empty.records())
    assert [record.header.id for record in news(lake, empty.cursor).records()] == [first, *later] == events(lake, "")
    assert [record.header.id for record in news(lake, middle).records()] == later == events(lake, first)
    assert news(lake, middle).is_within(10**6) and not news(lake, middle).is_within(10)
    assert news(lake, news(lake).cursor).is_within(0)


def test_a_cursor_that_was_not_given_out_means_starting_over(lake):
    say(lake, "one")
    old = news(lake).cursor.split("-")
    say(lake, "two")
    new = news(lake).cursor.split("-")
    wound_back = "-".join([*old[:2], new[2]])
    for cursor in ("", "-", "now", "51", "51--", "9" * 5000, "²-a-b", "60-\udc80-b", wound_back):
        assert news(lake, cursor).start is None, cursor


def test_a_purge_ends_the_cursor_of_a_copy_and_not_that_of_events(lake):
    first, cursor, second = say(lake, "one"), news(lake).cursor, say(lake, "a secret value")
    under_way = news(lake, cursor)
    lake.purge("a secret value")
    assert news(lake, cursor).start is None and events(lake, first)[0] == second
    with pytest.raises(UnavailableError, match="purged"):
        list(under_way.records())
    with pytest.raises(UnavailableError, match="purged"):
        ask(lake, lambda states, _: under_way.refuse_purged(states))


def test_a_home_that_is_copied_back_ends_only_the_cursors_that_it_lacks(home, tmp_path):
    with Lake.open(home) as lake:
        first, kept = say(lake, "one"), news(lake).cursor
    shutil.copytree(home, tmp_path / "copy")
    with Lake.open(home) as lake:
        second, lost = say(lake, "two"), news(lake).cursor
    copy_back(tmp_path / "copy", home)
    with Lake.open(home) as lake:
        later = [say(lake, text) for text in ("2", "3", "4")]
        assert news(lake, lost).start is None
        assert [record.header.id for record in news(lake, kept).records()] == later == events(lake, first)
        with pytest.raises(NotFoundError):
            events(lake, second)


def test_an_idle_account_loses_a_grant_that_a_home_copied_back_lacks(home, tmp_path):
    with Lake.open(home) as lake:
        admin = lake.accounts.enable().admin.token
    with Lake.open(home, token=admin) as lake:
        token = lake.users.add("ann").token
        lake.directories.add("hr")
    shutil.copytree(home, tmp_path / "copy")
    with Lake.open(home, token=token) as ann:
        with Lake.open(home, token=admin) as lake:
            lake.access.grant("hr", "ann", "r")
        assert [each.path for each in ann.ls()] == ["hr"]
        with Lake.open(home, token=admin) as lake:  # which makes her let go of the home
            lake.ls()
        copy_back(tmp_path / "copy", home)
        assert ann.ls() == ()
