"""Fixtures for the tests of Collibra and of syncing."""

import pytest

from tests.collibra.collibra_stand_in.server import PASSWORD, USER, StandIn
from tests.harness import Folder

CUSTOMERS, CLEAN = "lake/customers.csv", "lake/out/clean.csv"


@pytest.fixture
def new_collibra(shared_data, monkeypatch, tmp_path):
    """Starts stand-ins. Each has a `config` that leads to it, with a state folder of its own."""
    monkeypatch.setenv("COLLIBRA_USER", USER)
    monkeypatch.setenv("COLLIBRA_PASSWORD", PASSWORD)
    started = []

    def start():
        started.append(server := StandIn(shared_data / "collibra/specs"))
        section = {
            "url": server.url,
            "user_env": "COLLIBRA_USER",
            "password_env": "COLLIBRA_PASSWORD",
            "backoff_seconds": 0,
        }
        server.config = {"state": str(tmp_path / f"state-{len(started)}"), "collibra": section}
        return server

    yield start
    for each in started:
        each.close()
        assert each.invalid == []


@pytest.fixture
def collibra(new_collibra):
    return new_collibra()


def fill(lake, files):
    """Two tables with lineage between them."""
    files.write("customers.csv", "id,email\n1,a@example.org\n")
    files.write("out/clean.csv", "id,contact\n1,a@example.org\n")
    lake.ingest(files.path, name="lake")
    lake.tags.add(f"{CUSTOMERS}#email", "pii")
    with lake.run("clean") as run:
        fields = run.read(CUSTOMERS)
        lowered = run.transform("lower", fields["email"], ["lowered"])
        run.write(CLEAN, {"id": fields["id"], "contact": lowered["lowered"]})
    return lake


@pytest.fixture
def disk(tmp_path):
    return Folder(tmp_path / "disk")


@pytest.fixture
def pair(lake, disk):
    return fill(lake, disk)


def asset(name, type, domain="Physical Domain", **more):
    return {"resourceType": "Asset", "identifier": place(name, domain), "type": {"name": type}, **more}


def place(name, domain="Physical Domain"):
    return {"name": name, "domain": {"name": domain, "community": {"name": "Sales"}}}


def warehouse(collibra, *more):
    """A table that stewards keep, with two columns."""
    domains = {"Physical Domain": "Physical Data Dictionary", "Terms": "Glossary"}
    part_of = {"00000000-0000-0000-0000-000000007042:TARGET": [place("dwh>people")]}
    commands = [
        {"resourceType": "Community", "identifier": {"name": "Sales"}},
        *(
            {"resourceType": "Domain", "identifier": place("", name)["domain"], "type": {"name": type}}
            for name, type in domains.items()
        ),
        asset(
            "dwh>people", "Table", tags=["gold"], attributes={"Description": [{"value": "<p>R&amp;D <b>staff</b></p>"}]}
        ),
        asset(
            "dwh>people>mail(column)",
            "Column",
            relations=part_of,
            tags=["gdpr"],
            attributes={"Column Position": [{"value": "2"}]},
        ),
        asset("dwh>people>age(column)", "Column", relations=part_of, attributes={"Column Position": [{"value": "1"}]}),
    ]
    assert collibra.catalog.apply([*commands, *more]) == {}
