"""A grant on a data point adds to what it inherits."""

import pytest

from kglake import ConflictError


@pytest.fixture
def points(team):
    """Repo holds Catalog, which holds Sales, which holds CSV."""
    parent = None
    for kind, title in (("repository", "Repo"), ("catalog", "Catalog"), ("dataset", "Sales"), ("distribution", "CSV")):
        parent = team.ann.datapoints.add(kind, title, parent=parent).iri
    return team.ann.access


def seen(team, name):
    """The initials of what an account sees, which `why` must agree with."""
    titles = {each.title for each in team[name].datapoints.ls()}
    for each in team.operator.datapoints.ls():
        assert team.operator.access.why(name, each.iri).can_read == (each.title in titles), each.title
    return " ".join(sorted(titles))


def test_closing_a_repository_closes_a_dataset_to_all_but_those_granted_by_name(team, points):
    granted = points.grant("Sales", "bob", "w")
    assert [(each.user, each.rights) for each in (*granted.grants, *granted.inherited)] == [
        ("bob", "w"),
        ("everyone", "r"),
    ]
    assert team.bob.datapoints.update("Sales", metadata={"description": "D"}).commit
    points.grant("Sales", "bob", "r")
    then = team.cy.history()[0].time
    points.revoke("Repo", "everyone")
    assert [seen(team, name) for name in ("bob", "cy", "admin")] == ["CSV Sales", "", ""]
    assert not team.cy.query("SELECT * { ?s ?p ?o }", at=then).rows
    points.grant("Repo", "cy", "rw")
    assert team.cy.datapoints.update("CSV", metadata={"description": "D"}).commit
    with pytest.raises(ConflictError, match="inherits a permission"):
        points.revoke("Sales", "cy")
    points.revoke("Repo", "cy")
    assert seen(team, "cy") == ""


def test_a_guard_that_comes_between_is_followed_and_a_closed_child_stays_closed(team, points):
    points.grant("CSV", "bob", "r")
    assert seen(team, "cy") == "CSV Catalog Repo Sales"
    points.revoke("Catalog", "everyone")
    points.grant("Repo", "everyone", "rw")
    assert [seen(team, name) for name in ("bob", "cy", "admin")] == ["CSV Repo", "Repo", "Repo"]
    points.grant("Repo", "cy", "r")
    points.grant("Sales", "everyone", "r")
    assert [seen(team, name) for name in ("cy", "admin")] == ["CSV Catalog Repo Sales", "CSV Repo Sales"]


def test_a_denial_holds_below_until_a_grant_by_name(team, points):
    points.grant("Sales", "everyone", "r")
    points.grant("Repo", "bob", "none")
    assert seen(team, "bob") == ""
    points.grant("CSV", "bob", "r")
    points.grant("Catalog", "cy", "none")
    assert [seen(team, name) for name in ("bob", "cy")] == ["CSV", "Repo"]
    assert not team.bob.access.why("bob", "CSV").can_write


def test_a_data_point_that_moves_is_never_more_open_than_either_place(team, points):
    add, move = team.ann.datapoints.add, team.ann.datapoints.update
    for kind, title in (("repository", "Other"), ("dataset", "Loose")):
        add(kind, title)
    move("Sales", parent="Other")
    move("Loose", parent="Other")
    assert seen(team, "bob") == "CSV Catalog Loose Other Repo Sales"
    points.revoke("Other", "everyone")
    points.grant("Other", "cy", "r")
    assert [seen(team, name) for name in ("bob", "cy")] == ["Catalog Repo", "CSV Catalog Loose Other Repo Sales"]
    add("dataset", "Born closed", parent="Other")
    for title in ("Born closed", "Sales"):
        move(title, parent="Repo")
    points.grant("Loose", "everyone", "r")
    assert seen(team, "bob") == "Catalog Loose Repo" and team.operator.check().ok


def test_a_move_among_equal_permissions_inherits_from_the_new_parent(team, points):
    team.ann.datapoints.add("catalog", "Second", parent="Repo")
    points.grant("Sales", "bob", "rw")
    team.ann.datapoints.update("Sales", parent="Second")
    points.revoke("Catalog", "everyone")
    assert seen(team, "cy") == "CSV Repo Sales Second"
    points.revoke("Second", "everyone")
    assert seen(team, "cy") == "Repo"
