"""An admin who is denied with `none` gets in through no other account."""

import pytest

from kglake import Lake, RefusedError

CSV, PASSWORD = b"id\n1\n", "chosen by its owner"


@pytest.fixture
def firm(new_team):
    """`head` is denied on a directory of `ceo`, on which `rep` has a right."""
    team = new_team()
    for path in ("acme/sales/emea/north", "acme/sales/asia"):
        team.operator.positions.add(path)
    team.add("ceo", by="operator", admin=True, position="acme").add("head", by="ceo", admin=True, position="acme/sales")
    team.add("rep", by="ceo", position="acme/sales/emea/north").add(
        "early", by="head", admin=True, position="acme/sales/emea"
    )
    team.ceo.directories.add("deals")
    team.ceo.files.upload(("deal.csv", CSV), directory="deals")
    team.ceo.access.grant("deals", "rep", "r")
    assert "early" in team.ceo.access.grant("deals", "head", "none").warnings[0]
    return team


def readers(team, *names):
    return [name for name in names if team[name].files.ls()]


def test_the_accounts_that_it_adds_inherit_nothing_and_are_not_everyone(firm):
    firm.add("late", by="head", admin=True, position="acme/sales/emea").add("plain", by="head", position="acme/sales")
    firm.add("second", by="late", admin=True, position="acme/sales/emea/north")
    firm.add("honest", by="ceo", admin=True, position="acme/sales/emea")
    firm.ceo.access.grant("deals", "everyone", "r")
    names = ("head", "early", "late", "second", "plain", "honest", "rep", "admin")
    assert readers(firm, *names) == ["honest", "rep", "admin"]
    assert firm.ceo.access.why("second", "deals").reason.startswith("head is denied on the directory")
    firm.ceo.access.revoke("deals", "head")
    assert readers(firm, *names) == list(names)


def test_a_denial_above_a_data_point_reaches_them_too(firm):
    firm.ceo.datapoints.add("dataset", "Sales", parent=firm.ceo.datapoints.add("catalog", "Top").iri)
    firm.ceo.access.grant("Sales", "rep", "r")
    firm.ceo.access.grant("Top", "head", "none")
    assert [len(firm[name].datapoints.ls()) for name in ("head", "early", "rep")] == [0, 0, 2]


def test_it_moves_nobody_in(firm):
    firm.add("friend", by="ceo", admin=True, position="acme/sales/asia")
    for name, position in (("friend", "acme/sales/emea"), ("rep", "acme/sales/asia")):
        with pytest.raises(RefusedError, match="that you are denied"):
            firm.head.users.move(name, position)
    firm.head.users.move("early", "acme/sales/emea/north")
    assert readers(firm, "friend", "early") == []
    firm.ceo.users.move("friend", "acme/sales/emea")
    assert readers(firm, "friend") == ["friend"]


def test_an_account_whose_first_credentials_it_knows_is_granted_only_once_they_have_ended(firm):
    firm.add("new", by="head", position="acme/sales", password="chosen by the admin")
    with pytest.raises(RefusedError, match="may know the first token"):
        firm.ceo.access.grant("deals", "new", "r")
    own = firm.new.users.password("chosen by its owner", present="chosen by the admin").token.token
    firm.ceo.access.grant("deals", "new", "r")
    with Lake.connect(firm.server.url, token=own) as lake:
        assert lake.files.read("deals/deal.csv") == CSV
    assert firm.http("new", "GET", "/api/v1/files").status_code == 401


def test_whoever_turned_accounts_on_added_nobody(lake):
    lake.files.upload(("a.csv", CSV))
    assert lake.accounts.enable().users == ("ada",)
    lake.directories.add("open")
    lake.access.grant("open", "everyone", "r")
    assert lake.access.grant("open", "ada", "none").warnings == ()


def test_an_admin_who_is_held_to_reading_adds_and_moves_nobody_who_does_more(firm):
    firm.ceo.access.grant("deals", "head", "r")
    firm.ceo.datapoints.add("dataset", "Sales", parent=firm.ceo.datapoints.add("catalog", "Top").iri)
    firm.ceo.access.grant("Sales", "rep", "r")
    firm.ceo.access.grant("Top", "head", "r")
    firm.add("friend", by="ceo", admin=True, position="acme/sales/asia")
    for ref in ("deals", "Sales"):
        said = firm.ceo.access.why("early", ref)
        assert (said.can_read, said.can_write, said.can_delete, said.can_grant) == (True, False, False, False)
    with pytest.raises(RefusedError):
        firm.early.files.delete("deals/deal.csv")
    with pytest.raises(RefusedError, match="that you are denied"):
        firm.head.users.move("friend", "acme/sales/emea")
    firm.ceo.access.grant("deals", "early", "rwd")
    firm.early.files.delete("deals/deal.csv")


def test_a_denial_ends_the_earlier_grants_of_accounts_whose_first_token_still_works(firm):
    firm.ceo.access.revoke("deals", "head")
    firm.add("new", "settled", by="head", position="acme/sales")
    changed = firm.http("settled", "POST", "/api/v1/users/password", json={"password": PASSWORD}).json()
    firm.tokens["settled"] = changed["token"]["token"]
    firm.ceo.datapoints.add("dataset", "Sales", parent=firm.ceo.datapoints.add("catalog", "Top").iri)
    for ref, denied in (("deals", "deals"), ("Sales", "Top")):
        for name in ("new", "settled"):
            firm.ceo.access.grant(ref, name, "r")
        assert "password of new, so their grants ended" in firm.ceo.access.grant(denied, "head", "none").warnings[1]
        assert [firm.ceo.access.why(name, ref).can_read for name in ("new", "settled")] == [False, True]
    assert readers(firm, "new", "settled") == ["settled"]
    firm.new.users.password(PASSWORD)  # as the denied admin could
    assert not firm.ceo.access.why("new", "deals").can_read
    firm.ceo.access.grant("deals", "new", "r")
    assert firm.ceo.access.why("new", "deals").can_read
