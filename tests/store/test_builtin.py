"""The store's copy of the ontology."""

from kglake import Lake
from kglake.store import builtin, repository
from kglake.store.vocabulary import KGL, ONTOLOGY_GRAPH, RDFS
from tests.harness import insert

OLD_TERM = KGL.retired, RDFS.label, '"retired"', ONTOLOGY_GRAPH


def stored(home):
    with Lake.open(home) as lake:
        insert(lake, "<urn:x:a> rdfs:label 'A'")
        with lake._connection.transport.service.tenant("default").lease.hold() as states, states.read() as store:
            return set(store.match(g=ONTOLOGY_GRAPH))


def test_each_release_that_opens_a_home_leaves_its_own_ontology(home, monkeypatch):
    for _ in range(2):
        with monkeypatch.context() as earlier:
            earlier.setattr(repository, "ontology", lambda: frozenset({OLD_TERM, *sorted(builtin.ontology())[1:]}))
            earlier.setattr(repository, "ontology_digest", lambda: "earlier")
            assert OLD_TERM in stored(home)
        assert stored(home) == stored(home) == builtin.ontology()
