"""Setting a password, the tokens that it ends, and the home in which accounts are turned on."""

import json
import shutil
from datetime import datetime
from pathlib import Path

import httpx
import pytest

from kglake import InvalidInputError, Lake, LimitError, NotFoundError, RefusedError, SignInError
from tests.harness import run

FIRST, OWN, NEXT = "the admin's choice", "a password of my own", "yet another password"


def works(team, token):
    return team.server.http.get("/api/v1/whoami", headers={"Authorization": f"Bearer {token}"}).is_success


def signed_in(team, name, password):
    with Lake.connect(team.server.url) as anyone:
        return anyone.accounts.sign_in(name, password, tenant=team.tenant).token


def made_with(team, token, label):
    with Lake.connect(team.server.url, token=token) as lake:
        return lake.tokens.add(label=label).token


def test_an_own_password_ends_all_that_an_admin_could_hold_and_nothing_else(new_team):
    team = new_team("bob").add("ann", password=FIRST)
    first, session = team.tokens["ann"], signed_in(team, "ann", FIRST)
    child = made_with(team, first, "child")
    known = [first, session, child, made_with(team, child, "grandchild"), made_with(team, session, "of a session")]
    issued = team.operator.tokens.add(user="ann", label="issued").token
    assert [each.label for each in team.ann.tokens.ls() if not each.is_provisional] == ["issued"]
    with pytest.raises(InvalidInputError, match="Choose another"):
        team.ann.users.password(FIRST, present=FIRST)

    change = team.ann.users.password(OWN, present=FIRST)
    assert [each.label for each in change.ended] == ["first", "sign-in", "child", "grandchild", "of a session"]
    assert not any(works(team, each) for each in known)
    assert all(works(team, each) for each in (issued, change.token.token, team.tokens["bob"]))

    job, session = team.ann.tokens.add(label="job").token, signed_in(team, "ann", OWN)
    later = made_with(team, session, "later")
    again = team.ann.users.password(NEXT, present=OWN)
    assert ([each.label for each in again.ended], again.token) == (["sign-in"], None)
    assert works(team, job) and works(team, later) and not works(team, session)


def test_a_change_needs_the_present_password_and_tries_are_limited_until_the_operator_resets_it(new_team):
    team = new_team().add("ann", password=FIRST)
    with pytest.raises(RefusedError, match="present one"):
        team.ann.users.password(OWN)
    for _ in range(5):
        with pytest.raises(RefusedError, match="is wrong"):
            team.ann.users.password(OWN, user="ann", present="a guess")
    with pytest.raises(LimitError):
        team.ann.users.password(OWN, present=FIRST)
    assert team.operator.users.password(NEXT, user="ann").token is None
    assert works(team, team.tokens["ann"]) and works(team, signed_in(team, "ann", NEXT))
    team.ann.users.password(OWN, present=NEXT)
    assert not works(team, team.tokens["ann"])


def test_a_cookie_is_replaced_by_one_that_ends_at_the_same_time(new_team):
    team = new_team().add("ann", password=FIRST)
    with httpx.Client(base_url=f"{team.server.url}/api/v1", trust_env=False) as browser:
        old = browser.post("/sign-in", json={"tenant": team.tenant, "user": "ann", "password": FIRST}).json()
        new = browser.post("/users/password", json={"password": OWN, "present": FIRST}).json()["token"]
        assert browser.get("/whoami").json()["name"] == "ann" and not works(team, old["token"])
    assert abs(datetime.fromisoformat(new["expires"]) - datetime.fromisoformat(old["expires"])).total_seconds() < 5


def test_the_operator_keeps_its_first_token_and_resets_its_own_password_with_the_home(lake, home):
    with Lake.open(home, token=lake.accounts.enable().operator.token) as operator:
        assert operator.users.password(OWN).ended == ()
        with pytest.raises(RefusedError, match="present one"):
            operator.users.password(NEXT, user="operator")
        lake.users.password(NEXT)
        assert operator.accounts.sign_in("operator", NEXT).user == "operator"


def test_tokens_of_an_old_home_work_until_the_next_password_since_their_origin_is_unknown(home):
    shutil.copytree(Path(__file__).parents[1] / "store/homes/format-1-accounts", home)
    with Lake.open(home, tenant="acme") as operator:
        (old,) = operator.tokens.ls("admin")
        assert old.is_provisional and not any(each.is_provisional for each in operator.tokens.ls())
        with Lake.open(home, token=operator.tokens.add(user="admin").token) as admin:
            assert admin.users.password(OWN).ended == (old,)


def test_the_shell_reads_both_passwords_and_prints_the_next_token(lake, home):
    lake.accounts.enable()
    first = lake.users.add("ann", password=FIRST).token
    change = (home, "user", "password")
    assert "second line" in run(*change, env={"KGLAKE_TOKEN": first}, input=f"{OWN}\n", status=1).stderr
    done = run(*change, env={"KGLAKE_TOKEN": first}, input=f"{FIRST}\n{OWN}\n")
    assert "(first) has ended" in done.stderr
    with Lake.open(home, token=done.stdout.strip()) as ann, Lake.open(home, token=first) as admin:
        assert ann.users.password(NEXT, present=OWN).name == "ann"
        with pytest.raises(SignInError):
            admin.accounts.whoami()
    run(*change, "ann", input=f"{OWN}\n")
    assert lake.accounts.sign_in("ann", OWN).user == "ann"


def test_accounts_are_not_turned_on_in_a_home_that_nobody_asked_for(home, tmp_path, monkeypatch):
    refused = run(home, "accounts", "enable", status=1)
    assert str(home) in refused.stderr and "--new-home" in refused.stderr and not refused.stdout
    monkeypatch.chdir(tmp_path)
    with Lake.open() as unnamed, Lake.open(home) as named:
        for enable in (unnamed.accounts.enable, lambda: named.accounts.enable(new_home=False)):
            with pytest.raises(NotFoundError, match="no home at"):
                enable()
        assert not home.exists() and not (tmp_path / ".kglake").exists()
        assert unnamed.accounts.enable(new_home=True).home == str(tmp_path / ".kglake")
    assert f"on in the home {home}." in run(home, "accounts", "enable", "--new-home").stderr
    with Lake.temporary() as temporary:
        assert temporary.accounts.enable().home == str(temporary.home)


def test_a_served_empty_home_takes_accounts_and_is_named(serve, home, tmp_path):
    enabled = run(tmp_path / "elsewhere", "accounts", "enable", "--json", "--url", serve().url)
    assert json.loads(enabled.stdout)["home"] == str(home)
