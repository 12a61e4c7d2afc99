"""A home of format 1 comes under the present rules without anyone doing anything."""

import shutil
from pathlib import Path

import pytest

from kglake import Lake, RefusedError
from tests.harness import holds, insert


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
