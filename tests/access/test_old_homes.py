"""A home of format 1 comes under the present rules without anyone doing anything."""

import shutil
from pathlib import Path

import pytest

from kglake import Lake, RefusedError
from tests.access.answers import QUERIES
from tests.access.test_hidden import named
from tests.harness import holds, insert


def test_twins_become_one_and_stay_with_those_who_assigned_them(home):
    """Ann tagged #mail `PII` and #faith `Creed`, Bob #town `pii`, and both #id in their own spelling."""
    shutil.copytree(Path(__file__).parent / "homes/format-1-twins", home)
    with Lake.open(home) as operator:
        assert [(tag.label, tag.count) for tag in operator.tags.ls()] == [("Religion", 1), ("pii", 3)]
        assert len(operator.query(name="pii-fields").rows) == 4 and operator.show("lake/g.csv").owners == ("finance",)
        assert len(operator.query("SELECT ?f { ?f kgl:tag <urn:kglake:tag:PII> }").rows) == 3
        assert holds(operator, "?f kgl:tag <urn:kglake:tag:Creed> . ?t kgl:owner <urn:kglake:agent:Finance>")
        assert not holds(operator, "?tag skos:prefLabel 'PII'") and operator.check(full=True).ok
        token = operator.tokens.add(user="ann").token
    with Lake.open(home, token=token) as ann:
        for column in ("town", "id"):
            with pytest.raises(RefusedError, match="whoever assigned it"):
                ann.tags.remove(f"lake/g.csv#{column}", "PII")
        assert ann.tags.remove("lake/g.csv#mail", "PII").commit and ann.tags.remove("lake/g.csv#faith", "Creed").commit


def test_copied_grants_graphs_denials_and_external_fields(home):
    shutil.copytree(Path(__file__).parent / "homes/format-1-grants", home)
    with Lake.open(home) as operator:
        points = operator.datapoints.ls()

        def seen(name):
            return [each.title for each in points if operator.access.why(name, each.iri).can_read]

        assert sorted(seen("bob")) == ["Closed granted", "Closed public", "Open", "Open granted", "Open public"]
        assert sorted(seen("cy")) == ["Closed public", "Open", "Open granted", "Open public"]
        assert seen("puppet") == seen("boss") == ["Closed public"]
        operator.access.revoke("Open", "everyone")
        assert sorted(seen("admin")) == ["Closed public", "Open public"] and operator.check().ok
        token = operator.tokens.add(user="cy").token
    with Lake.open(home, token=token) as cy:
        assert cy.show("s3://out/r").fields == () and holds(cy, "GRAPH :g { :a :p 1 }")
        with pytest.raises(RefusedError, match="may not write to the graph"):
            insert(cy, "GRAPH :g { :a :p 2 }")


def test_twin_tables_and_fields_become_one_and_what_was_hidden_stays_so(home):
    shutil.copytree(Path(__file__).parent / "homes/format-1-twin-tables", home)
    with Lake.open(home) as operator:
        guests = operator.show("urn:kglake:external:postgresql%3A%2F%2FDB%2FSHOP.RAW.GUESTS")
        assert (guests.ref, guests.owners) == ("postgres://db:5432/shop.raw.guests", ("sales",))
        assert [each.name for each in guests.fields] == ["email", "wage"]
        assert len(operator.show("kafka://k/in").fields) == 1 and operator.check(full=True).ok
        assert [operator.show(f"s3://b/{it}#mail").effective_tags for it in ("loud", "out")] == [("pii",)] * 2
        token = operator.tokens.add(user="ann").token
    with Lake.open(home, token=token) as ann:
        seen = str([ann.query(each).rows for each in QUERIES[:2]])
        assert "wage" not in seen and "secret" not in seen and ann.runs.show("export").used == (guests.ref,)
        ann.imports.sql(named("a.sql", "CREATE TABLE x.y AS SELECT email FROM raw.guests"))
        assert ann.show("sql://x.y#email").effective_tags == ("pii",)
