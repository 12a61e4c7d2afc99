"""Groups, and owners that are accounts or groups."""

import json

import pytest

from kglake import ConflictError, InvalidInputError, NotFoundError, RefusedError
from tests.harness import insert, run
from tests.pages.visitor import Visitor, text


def rights(team, name, ref):
    found = team.operator.access.why(name, ref)
    return "r" * found.can_read + "w" * found.can_write + "d" * found.can_delete


def paths(lake):
    return [each.path for each in lake.files.ls()]


def test_a_group_takes_grants_and_shares_until_its_member_leaves_or_it_is_removed(team, new_team):
    admin = team.admin
    admin.directories.add("finance")
    admin.files.upload(("q1.csv", b"a\n1\n"), directory="finance")
    shared = team.cy.files.upload(("own.csv", b"a\n1\n"))[0].path
    assert admin.groups.add("Analysts", "ann").members == ("ann",)
    admin.access.grant("finance", "analysts", "r")
    team.cy.files.share(shared, "analysts")
    assert (paths(team.ann), paths(team.bob)) == ([shared, "finance/q1.csv"], [])
    assert admin.access.why("ann", "finance").reason.startswith("ann is in the group Analysts, which was granted r")
    assert "group Analysts, with which cy shared" in team.ann.access.why("ann", shared).reason
    assert team.ann.accounts.whoami().groups == ("Analysts",)

    other = new_team("ann")
    assert other.admin.groups.ls() == () and other.ann.accounts.whoami().groups == ()

    def follows():
        """These keep up with the log, in which a change of members leaves no commit."""
        return team.ann.search("q1").total > 0, bool(team.ann.query("ASK { ?file kgl:name 'q1.csv' }"))

    cursor = team.http("ann", "GET", "/api/v1/replica/changes").json()["cursor"]
    assert follows() == (True, True)
    admin.groups.add("analysts", "bob")
    admin.groups.remove("analysts", "ann")
    changes = team.http("ann", "GET", "/api/v1/replica/changes", params={"cursor": cursor}).json()
    assert follows() == (False, False) and (changes["needs_copy"] or "q1.csv" in changes["removed"])
    assert (paths(team.ann), len(paths(team.bob))) == ([], 2)
    with pytest.raises(NotFoundError, match="ann is not in the group"):
        admin.groups.remove("analysts", "ann")
    assert team.cy.files.unshare(shared, "bob").warnings == ("bob still has r through the group Analysts.",)
    assert admin.access.revoke("finance", "bob").warnings == ("bob still has r through the group Analysts.",)

    assert admin.groups.remove("analysts").is_removed and paths(team.bob) == []
    for taken in (lambda: admin.users.add("analysts"), lambda: admin.groups.add("ANN")):
        with pytest.raises(ConflictError, match="is taken"):
            taken()
    assert admin.groups.add("analysts", "ann", "cy").members == ("ann", "cy")
    assert paths(team.ann) == [] and admin.access.ls("finance").grants == ()
    admin.users.remove("cy")
    assert admin.groups.ls("analysts")[0].members == ("ann",) and team.operator.check().ok


def test_rights_add_up_and_no_group_gets_past_a_denial(team):
    admin = team.add("boss", admin=True).add("puppet", by="boss").admin
    admin.directories.add("d")
    for group, given in (("readers", "r"), ("writers", "w")):
        admin.groups.add(group, "ann", "bob", "boss", "puppet")
        admin.access.grant("d", group, given)
    admin.access.grant("d", "bob", "d")
    assert [rights(team, name, "d") for name in ("ann", "bob", "cy", "puppet")] == ["rw", "rwd", "", "rw"]
    assert not admin.access.why("bob", "d").can_grant
    for name in ("ann", "boss"):
        admin.access.grant("d", name, "none")
    assert [rights(team, name, "d") for name in ("ann", "boss", "puppet")] == ["", "", ""]
    with pytest.raises(InvalidInputError, match="A group cannot be denied"):
        admin.access.grant("d", "readers", "none")

    top = team.cy.datapoints.add("catalog", "Top").iri
    inner = team.cy.datapoints.add("dataset", "Inner", parent=top).iri
    team.cy.access.revoke(top, "everyone")
    team.cy.access.grant(top, "readers", "r")
    team.cy.access.grant(inner, "ann", "none")
    assert [rights(team, name, inner) for name in ("bob", "ann", "admin")] == ["r", "", ""]
    assert "group readers" in team.cy.access.why("bob", inner).reason and team.bob.datapoints.show("Inner")


def test_only_its_keeper_lets_anyone_into_a_group_and_not_past_a_limit_of_its_own(team):
    admin, boss = team.add("boss", admin=True).admin, team.boss
    admin.groups.add("hr", "ann")
    for change in (boss.groups.add, boss.groups.remove, team.ann.groups.add):
        with pytest.raises(RefusedError):
            change("hr", "boss")
    boss.groups.add("ops")
    admin.directories.add("d")
    admin.access.grant("d", "ops", "rw")
    admin.access.grant("d", "boss", "r")
    for name in ("boss", "bob"):
        with pytest.raises(RefusedError, match="a right that you are denied"):
            boss.groups.add("ops", name)
    admin.users.remove("boss")
    assert admin.groups.add("ops", "bob").members == ("bob",)


def test_an_owner_has_a_contact_and_a_page_and_takes_over_the_plain_names_that_are_joined_to_it(team, folder):
    admin, ann = team.admin, team.ann
    admin.ingest(folder.path, name="lake")
    hidden = team.bob.files.upload(("secret.csv", b"a\n1\n"))[0].path
    team.bob.owners.add(hidden, "data TEAM")
    admin.owners.add("lake/sales", "Data Team")
    admin.schemas.set("s", "policies:\n  p: {when: {owner: Data Team}, needs: description}")
    breaches = len(admin.schemas.breaches())

    def shell(*words):
        return run("", *words, env={"KGLAKE_URL": team.server.url, "KGLAKE_TOKEN": team.tokens["admin"]}).stdout

    shell("group", "add", "data", "ann", "--contact", "data@example.org")
    with pytest.raises(RefusedError):
        ann.owners.join("Data Team", "data")
    for name, owner, error in (("bob", "data", ConflictError), ("Data Team", "nobody", NotFoundError)):
        with pytest.raises(error):
            admin.owners.join(name, owner)
    shell("owner", "join", "Data Team", "data")
    assert team.bob.show(hidden).owners == ann.show("lake/sales/2024.csv").owners == ("data",)
    assert len(admin.schemas.breaches()) == breaches > 0
    admin.schemas.remove("s")
    ann.owners.add("lake/notes.md", "data  team")
    insert(ann, "<urn:kglake:resource:lake/people.json> kgl:owner <urn:kglake:agent:Data%20Team>")
    shown = json.loads(shell("owner", "show", "Data Team", "--json"))
    assert [each["ref"] for each in shown.pop("owned")] == ["lake/notes.md", "lake/people.json", "lake/sales"]
    facts = {"name": "data", "kind": "group", "contact": "data@example.org", "members": ["ann"]}
    assert shown == facts | {"owns": 3, "joined": ["data team"]}
    assert [(each.name, each.owns) for each in team.bob.owners.ls()] == [("data", 4)]
    with pytest.raises(ConflictError, match="is taken"):
        admin.users.add("Data Team")
    with pytest.raises(RefusedError):
        insert(ann, "<urn:kglake:agent:ann> kgl:joinedName 'data'")

    ann.users.contact("https://chat.example.org/ann")
    assert team.bob.owners.show("ANN").contact == "https://chat.example.org/ann"
    for contact in ("javascript:alert(1)", "a@example.org\nBcc: b@example.org", "a@example.org, b@example.org"):
        with pytest.raises(InvalidInputError, match="A contact is"):
            ann.users.contact(contact)
    with pytest.raises(RefusedError):
        ann.users.contact("ann@example.org", "bob")

    visitor = Visitor.of(team, "admin")
    page = visitor.follow(visitor.get("/resource", ref="lake/sales"), "data")
    assert 'href="mailto:data@example.org"' in page.text and "lake/sales" in text(page) and "secret" not in page.text
    admin.owners.add("lake/sales/2023.csv", "A. Smith")
    joined = visitor.submit(visitor.follow(visitor.get("/owners"), "A. Smith"), "join", {"owner": "ann"})
    assert "A. Smith now stands for ann" in text(joined) and "lake/sales/2023.csv" in text(joined)
    page = visitor.submit(visitor.get("/admin/groups"), "add", {"name": "data", "members": "bob\r\ncy"})
    visitor.submit(page, "leave", member="ann")
    assert "bob, cy" in shell("group", "ls") and team.operator.check().ok


def test_without_accounts_a_name_is_joined_to_another_and_a_revert_parts_them(scanned):
    scanned.owners.add("lake/sales", "A. Lovelace")
    scanned.owners.add("lake/notes.md", "ada@example.org")
    scanned.owners.join("a. lovelace", "ada@example.org")
    assert [(it.name, it.contact, it.owns) for it in scanned.owners.ls()] == [("ada@example.org",) * 2 + (2,)]
    scanned.revert(scanned.history()[0].id)
    assert [each.name for each in scanned.owners.ls()] == ["A. Lovelace", "ada@example.org"]
