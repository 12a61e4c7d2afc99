"""A home of format 1 comes under the present rules without anyone doing anything."""

import shutil
from pathlib import Path

import pytest

from kglake import Lake, RefusedError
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
