"""The three access models, and raw RDF under them."""

import io

import pytest

from kglake import ConflictError, InvalidInputError, KglakeError, NotFoundError, RefusedError
from tests.harness import holds, insert

CSV = b"id,email\n1,a@example.org\n"


def rights(team, user, ref):
    """What the account can really do to a file, which `why` must agree with."""
    lake, found = team[user], ""
    for right, action in {"r": lambda: lake.files.read(ref), "w": lambda: lake.files.lock(ref)}.items():
        try:
            action()
            found += right
        except (NotFoundError, RefusedError):
            pass
    team.operator.files.unlock(ref)
    why = team.operator.access.why(user, ref)
    assert (why.can_read, why.can_read and why.can_write) == ("r" in found, "w" in found), why
    return found + "d" * why.can_delete


def test_a_file_is_its_owner_s_until_shared_and_the_default_admin_cannot_read_it(team):
    path = team.ann.files.upload(("a.csv", CSV))[0].path
    assert [rights(team, each, path) for each in ("ann", "bob", "admin")] == ["rwd", "", ""]
    assert team.bob.files.upload(("a.csv", b"other\n"))[0].path == "@bob/a.csv"
    team.ann.files.share("a.csv", "bob", "admin")
    assert [rights(team, each, path) for each in ("bob", "admin", "cy")] == ["r", "r", ""]
    assert [each.path for each in team.bob.files.ls(shared=True)] == [path]
    assert team.bob.access.why("bob", path).reason == "ann shared the file with bob."
    for action in (
        lambda: team.bob.files.share(path, "cy"),
        lambda: team.bob.files.delete(path),
        lambda: team.bob.files.move(path, "@"),
        lambda: team.bob.tags.add(f"{path}#email", "pii"),
        lambda: team.bob.files.upload(("a.csv", b""), directory="@ann", mode="overwrite"),
        lambda: team.admin.tokens.add(user="ann"),
        lambda: team.admin.users.password("a new password", user="ann"),
    ):
        with pytest.raises(RefusedError):
            action()
    team.ann.files.unshare(path, "bob")
    assert rights(team, "bob", path) == "" and [each.path for each in team.bob.ls()] == ["@bob"]


def test_a_directory_gives_each_right_alone_and_passes_none_down(team):
    admin = team.admin
    admin.directories.add("project/raw")
    for user, right in (("ann", "r"), ("bob", "w"), ("cy", "d")):
        admin.access.grant("project", user, right)
    dropped = team.bob.files.upload(("a.csv", CSV), directory="project", metadata={"k": "v"})[0]
    assert (dropped.path, dropped.size, team.bob.files.ls()) == ("project/a.csv", None, ())
    assert admin.files.show(dropped.path).owner == "admin"
    assert [rights(team, each, dropped.path) for each in ("admin", "ann", "bob")] == ["rwd", "r", ""]
    inner = admin.files.upload(("b.csv", CSV), directory="project/raw")[0].path
    assert rights(team, "ann", inner) == "" and [each.path for each in team.ann.directories.ls()] == ["project"]
    for user in ("ann", "cy"):
        with pytest.raises(RefusedError, match="may not write"):
            team[user].files.upload(("c.csv", CSV), directory="project")
    with pytest.raises(ConflictError, match="is taken"):
        team.bob.files.upload(("a.csv", b""), directory="project", mode="overwrite")
    with pytest.raises(RefusedError, match="may not delete"):
        team.ann.files.delete(dropped.path)
    with pytest.raises(ConflictError, match="cannot be shared"):
        admin.files.share(dropped.path, "cy")
    for action in (lambda: team.ann.directories.add("mine"), lambda: team.ann.access.grant("project", "ann", "rwd")):
        with pytest.raises(RefusedError):
            action()
    assert team.cy.files.delete(dropped.path).status == "deleted"
    admin.access.grant("project/raw", "cy", "r")
    admin.access.revoke("project", "cy")
    assert [each.path for each in team.cy.ls(recursive=True)] == ["project/raw", inner]
    for path in ("project", "project/raw"):
        with pytest.raises(ConflictError, match="not empty"):
            admin.directories.remove(path)
    admin.files.delete(inner)
    admin.directories.remove("project/raw")
    assert team.cy.ls() == () and team.cy.history() == () and team.operator.check().ok


def test_a_file_moves_between_the_models_and_keeps_its_uri(team):
    team.admin.directories.add("project")
    team.admin.access.grant("project", "ann", "rw")
    file = team.ann.files.upload(("a.csv", CSV))[0]
    team.ann.files.share(file.path, "bob")
    moved = team.ann.files.move(file.path, "project")
    assert (moved.uri, moved.owner, moved.shared_with, rights(team, "bob", file.uri)) == (file.uri, "admin", (), "")
    with pytest.raises(RefusedError, match="may not delete"):
        team.ann.files.move(file.uri, "@")
    assert team.admin.files.move(file.uri, "@").path == "@admin/a.csv"
    assert rights(team, "ann", file.uri) == "" and not holds(team.ann, "?field a kgl:Field")


@pytest.fixture
def firm(new_team):
    team = new_team()
    for path in ("acme/sales/emea", "acme/labs"):
        team.operator.positions.add(path)
    team.add("ceo", by="operator", admin=True, position="acme")
    team.add("head", by="ceo", admin=True, position="acme/sales").add(
        "peer", by="ceo", admin=True, position="acme/labs"
    )
    return team.add("lead", by="head", admin=True, position="acme/sales/emea").add(
        "rep", by="lead", position="acme/sales/emea"
    )


def test_admins_above_a_user_inherit_and_can_be_overridden(firm):
    everyone = ("ceo", "head", "lead", "rep", "peer", "admin")
    own = firm.rep.files.upload(("own.csv", CSV))[0].path
    assert [rights(firm, each, own) for each in everyone] == ["rwd", "rwd", "rwd", "rwd", "", ""]
    firm.ceo.directories.add("deals")
    deal = firm.ceo.files.upload(("deal.csv", CSV), directory="deals")[0].path
    assert [rights(firm, each, deal) for each in everyone] == ["rwd", "", "", "", "", ""]
    firm.ceo.access.grant("deals", "rep", "r")
    assert [rights(firm, each, deal) for each in everyone] == ["rwd", "rwd", "rwd", "r", "", ""]
    assert "above rep" in firm.lead.access.why("head", deal).reason
    for by, user in (("lead", "head"), ("lead", "lead"), ("head", "peer")):
        with pytest.raises(RefusedError, match="Only an admin above"):
            firm[by].access.grant("deals", user, "r")
    # Or the denial would end rep's grant too, since lead saw its first token.
    firm.tokens["rep"] = firm.rep.users.password("chosen by its owner").token.token
    firm.head.access.grant("deals", "lead", "none")
    firm.ceo.access.grant("deals", "head", "r")
    assert [rights(firm, each, deal) for each in everyone] == ["rwd", "r", "", "r", "", ""]
    with pytest.raises(RefusedError):
        firm.head.access.revoke("deals", "head")
    firm.ceo.access.revoke("deals", "lead")
    assert rights(firm, "lead", deal) == "r"  # as much as head, who added it
    firm.ceo.access.revoke("deals", "head")
    assert rights(firm, "lead", deal) == "rwd"
    firm.ceo.users.move("rep", "acme/labs")
    assert [rights(firm, each, own) for each in everyone] == ["rwd", "", "", "rwd", "rwd", ""]


def test_nobody_puts_themselves_above_another(firm):
    firm.add("solo")
    for action in (
        lambda: firm.admin.users.add("spy", admin=True, position="acme"),
        lambda: firm.admin.users.move("solo", "acme"),
        lambda: firm.lead.users.move("solo", "acme/sales/emea"),
        lambda: firm.lead.users.move("lead", "acme"),
        lambda: firm.lead.users.add("twin", admin=True, position="acme/sales/emea"),
        lambda: firm.lead.users.add("free", admin=True),
        lambda: firm.peer.users.remove("rep"),
        lambda: firm.lead.positions.add("acme/other"),
    ):
        with pytest.raises(RefusedError):
            action()
    firm.lead.users.remove("rep")
    with pytest.raises(ConflictError, match="taken"):
        firm.admin.users.add("REP")


def test_positions_span_tenants_and_files_do_not(firm, new_team):
    other = new_team().add("rep", by="operator", position="acme/sales").add("lead", by="operator", position="acme")
    file = other.rep.files.upload(("a.csv", CSV))[0]
    for ref in (file.uri, file.path):
        with pytest.raises(NotFoundError):
            firm.ceo.files.read(ref)
    assert {each.path: each.users for each in other.admin.positions.ls()}["acme/sales"] == ("rep",)
    with pytest.raises(NotFoundError, match="no account"):
        other.rep.files.share(file.path, "ceo")


def test_a_scanned_source_is_open_until_it_is_placed_and_rescans_stay_placed(team, folder):
    team.admin.ingest(folder.path, name="lake")
    assert team.ann.tags.add("lake/sales/2024.csv#email", "pii").commit
    for action in (lambda: team.ann.forget("lake"), lambda: team.ann.ingest(folder.path, name="again")):
        with pytest.raises(RefusedError, match="Only an admin"):
            action()
    team.admin.directories.add("finance")
    team.admin.access.grant("finance", "ann", "r")
    team.admin.access.place("lake/sales", "finance")
    folder.write("sales/2025.csv", "id\n1\n")
    team.admin.ingest(folder.path)
    assert "lake/sales/2025.csv" in [each.path for each in team.ann.ls(recursive=True)]
    assert [each.path for each in team.bob.ls("lake")] == [
        "lake/notes.md",
        "lake/people.json",
    ] and not team.bob.tags.ls()
    with pytest.raises(RefusedError, match="may not write"):
        team.ann.tags.remove("lake/sales/2024.csv#email", "pii")
    team.add("other", admin=True)
    for action in (lambda: team.other.forget("lake"), lambda: team.other.ingest(folder.path)):
        with pytest.raises(ConflictError, match="is taken"):
            action()
    with pytest.raises(ConflictError, match="not empty"):
        team.admin.directories.remove("finance")
    then = team.admin.history()[0].time
    team.admin.forget("lake")
    assert not holds(team.bob, "?s kgl:name '2024.csv'", at=then) and holds(team.ann, "?s kgl:name '2024.csv'", at=then)
    team.admin.ingest(folder.path, name="lake")
    team.admin.access.release("lake/sales")
    assert team.bob.show("lake/sales/2024.csv").fields and team.operator.check().ok


def test_raw_rdf_needs_what_the_matching_command_needs(team, folder):
    team.admin.ingest(folder.path, name="lake")
    file, hidden = (f"<{team.ann.files.upload((name, CSV))[0].uri}>" for name in ("a.csv", "b.csv"))
    team.ann.files.share("a.csv", "bob")
    shared = team.ann.history()[0].id
    table = "<urn:kglake:resource:lake/sales/2024.csv>"
    assert insert(team.ann, f"{file} dct:title 'T'; :p [ :q 1 ]").commit and insert(team.bob, f"{table} :p 1").commit
    titled, before = team.ann.history(file)[0].id, team.operator.history()
    for lake, update, words in [
        (team.bob, f"INSERT DATA {{ {file} dct:description 'D' }}", "may not write"),
        (team.bob, "DELETE WHERE { ?s <urn:x:q> ?o }", "may not write"),
        (team.bob, "CLEAR DEFAULT", "kept by kglake"),
        (team.bob, f"DELETE WHERE {{ {table} kgl:rowCount ?n }}", "only admins"),
        (team.bob, "INSERT DATA { <urn:x:t> a kgl:Table; kgl:path 'mine' }", "only admins"),
        (team.bob, "INSERT DATA { <urn:x:p> rdfs:subPropertyOf kgl:tag }", "axioms"),
        (team.bob, "INSERT DATA { <urn:x:p> owl:sameAs rdfs:subClassOf }", "axioms"),
        (team.bob, "INSERT DATA { <urn:x:g> a kgl:ReasonedGraph }", "only admins"),
        (team.bob, f"INSERT DATA {{ <urn:x:a> <urn:x:p> {hidden} }}", "is taken"),
        (team.bob, "INSERT DATA { <urn:x:a> <urn:x:p> <urn:kglake:resource:guess> }", "is taken"),
        (team.admin, "INSERT DATA { <urn:x:t> a kgl:Table; kgl:path '@ann/b.csv' }", "make up"),
        (team.admin, "INSERT DATA { <urn:kglake:file:1> a kgl:ManagedFile }", "make up"),
        (team.ann, f"DELETE WHERE {{ {file} dcat:byteSize ?n }}", "kept by kglake"),
        (team.ann, f"INSERT DATA {{ {file} kgl:lockedBy <urn:kglake:agent:bob> }}", "kept by kglake"),
        (team.operator, f"DELETE WHERE {{ {file} ?p ?o }}", "kept by kglake"),
        (team.admin, f"INSERT DATA {{ GRAPH <urn:kglake:access> {{ {hidden} kgl:readableBy kgl:Everyone }} }}", "own"),
    ]:
        with pytest.raises((RefusedError, ConflictError), match=words):
            lake.update(update)
    for action in (
        lambda: team.bob.load(io.BytesIO(f"{file} <urn:x:p> 2 .".encode())),
        lambda: team.bob.revert(titled),
        lambda: team.ann.revert(shared),
    ):
        with pytest.raises(RefusedError):
            action()
    body = {"content": f"{file} <urn:x:p> 2 .", "headers": {"Content-Type": "text/turtle"}}
    assert team.http("bob", "POST", "/store?default", **body).status_code == 403
    assert team.operator.history() == before
    insert(team.bob, f"{table} kgl:tracesTo {file} . GRAPH :own {{ {file} kgl:tracesTo {table} }}")
    team.admin.load(io.BytesIO(b"<urn:x:t> <urn:kglake:vocab:readableBy> <urn:kglake:agent:cy> ."))
    assert team.cy.files.ls(status="stored") == () and team.operator.check().ok


def test_a_data_point_is_its_maker_s_and_can_be_closed_or_opened_to_others(team):
    catalog = team.ann.datapoints.add("catalog", "Finance").iri
    dataset = team.ann.datapoints.add("dataset", "Sales", parent="Finance", metadata={"contact": "Ann"}).iri
    assert [each.title for each in team.bob.datapoints.ls()] == ["Finance", "Sales"]
    for action in (
        lambda: team.bob.datapoints.update("Sales", metadata={"description": "D"}),
        lambda: team.bob.datapoints.add("dataset", "More", parent="Finance"),
        lambda: team.bob.access.grant(catalog, "bob", "rwd"),
    ):
        with pytest.raises(RefusedError):
            action()
    team.ann.access.grant("Sales", "bob", "rw")
    assert team.bob.datapoints.update("Sales", metadata={"description": "D"}).commit
    with pytest.raises(RefusedError):
        team.bob.datapoints.remove("Sales")
    for point in (catalog, dataset):
        team.ann.access.revoke(point, "everyone")
    assert [[each.title for each in team[name].datapoints.ls()] for name in ("bob", "cy")] == [["Sales"], []]
    assert not team.cy.query("SELECT * { ?s ?p ?o }").rows
    with pytest.raises(InvalidInputError, match="not a managed directory or a data point"):
        insert(team.admin, ":thing :p 1")
        team.admin.access.grant("urn:x:thing", "bob", "r")


def test_linking_to_an_open_thing_does_not_hide_it(team):
    insert(team.operator, ":open a dcat:Dataset; dct:title 'Open' . :x a :Class")
    mine = team.bob.datapoints.add("catalog", "Mine").iri
    team.bob.access.revoke(mine, "everyone")
    insert(team.bob, f"<{mine}> dcat:dataset :open, :Class . :Class a dcat:Dataset")
    assert holds(team.cy, ":open dct:title 'Open' . :x a :Class")


def test_an_account_imports_a_portal_and_takes_it_back(team, shared_data):
    path = shared_data / "dcat/catalogs/ckanext-dcat/catalog.rdf"
    imported = team.ann.imports.dcat(path)
    assert team.bob.datapoints.ls(kind="dataset") and not team.ann.imports.dcat(path).commit
    with pytest.raises(KglakeError):
        team.bob.revert(imported.commit)
    team.ann.revert(imported.commit)
    assert team.bob.datapoints.ls() == () and team.operator.check().ok


def test_raw_rdf_puts_nothing_under_other_permissions(team, folder):
    team.admin.ingest(folder.path, name="lake")
    team.admin.directories.add("d")
    team.admin.access.grant("d", "bob", "rwd")
    team.admin.access.place("lake", "d")
    insert(team.admin, ":b :salary 2 . GRAPH :g { :a :p 1 }")
    mine, table = f"<{team.bob.datapoints.add('catalog', 'Mine').iri}>", "<urn:kglake:resource:lake/notes.md>"
    for update in (
        f"INSERT DATA {{ <urn:x:g> kgl:root {mine} . <urn:x:salary> kgl:root {mine} }}",
        f"DELETE WHERE {{ {table} dct:isPartOf ?old }}; INSERT DATA {{ {table} dct:isPartOf {mine} }}",
        f"INSERT DATA {{ <urn:x:1> dct:isPartOf {mine}; kgl:path 'hr' }}",
    ):
        with pytest.raises(RefusedError, match="only admins"):
            team.bob.update(update)
    with pytest.raises(RefusedError, match="only an admin"):
        team.bob.describe("d", title="Bob's")
    insert(team.admin, ":pii a dcat:Dataset, skos:Concept; skos:prefLabel 'pii'; skos:inScheme kgl:Tags")
    team.ann.tags.add(team.ann.files.upload(("a.csv", CSV))[0].path, "pii")
    team.admin.access.revoke("urn:x:pii", "everyone")
    assert team.ann.files.show("a.csv").tags == ("pii",) and team.ann.rename("@ann/a.csv#id", "key").commit


def test_another_person_s_link_does_not_block_a_removal(team, folder):
    team.admin.ingest(folder.path, name="lake")
    file = team.ann.files.upload(("a.csv", CSV))[0].path
    team.ann.links.add(file, "from", "lake/notes.md")
    team.ann.files.share(file, "admin")
    theirs, mine = (team[name].datapoints.add("dataset", name).iri for name in ("ann", "cy"))
    team.cy.links.add(mine, "cites", theirs)
    assert team.admin.forget("lake").commit and team.ann.datapoints.remove(theirs).commit


def test_a_data_point_that_moves_needs_d_and_keeps_its_permissions(team):
    team.ann.datapoints.add("dataset", "Sales", parent=team.ann.datapoints.add("catalog", "Ann's").iri)
    team.bob.datapoints.add("catalog", "Bob's")
    team.ann.access.grant("Ann's", "bob", "rw")
    with pytest.raises(RefusedError, match="may not delete"):
        team.bob.datapoints.update("Sales", parent="Bob's")
    team.ann.access.grant("Ann's", "bob", "rwd")
    assert "keeps its permissions" in team.bob.datapoints.update("Sales", parent="Bob's").warnings[0]


def test_rights_are_granted_downwards_but_an_owner_opens_its_data_point_to_anyone(firm):
    firm.ceo.directories.add("deals")
    firm.ceo.access.grant("deals", "rep", "r")
    firm.ceo.access.grant("deals", "admin", "rwd")
    for by, user in (("head", "everyone"), ("admin", "head")):
        with pytest.raises(RefusedError, match="above"):
            firm[by].access.grant("deals", user, "none")
    assert firm.rep.access.grant(firm.rep.datapoints.add("catalog", "Mine").iri, "peer", "rw").owner == "rep"
