"""The SPARQL 1.1 Service Description, with VoID's counts of the graphs that the asker sees."""

from __future__ import annotations

from typing import Any

import pyoxigraph as ox

from kglake.errors import LimitError
from kglake.kernel.operation import Session
from kglake.reasoning.reasoner import reasoned_graphs
from kglake.store.public_iris import PublicIris
from kglake.store.sparql.messages import Call
from kglake.store.store import Store
from kglake.store.terms import DEFAULT_GRAPH, Term, iri, literal, term_of, text_of, to_oxigraph
from kglake.store.vocabulary import HISTORY_GRAPH, ONTOLOGY_GRAPH, PREFIXES, is_system_graph

_PREFIXES = {
    "sd": "http://www.w3.org/ns/sparql-service-description#",
    "void": "http://rdfs.org/ns/void#",
    "formats": "http://www.w3.org/ns/formats/",
    "ent": "http://www.w3.org/ns/entailment/",
    "profile": "http://www.w3.org/ns/owl-profile/",
    "kgl": PREFIXES["kgl"],
    "rdfs": PREFIXES["rdfs"],
}
# A named graph gets inference only if it opts in. What it does not get must be said, or it would have the default.
_SERVICE = """
_:service a sd:Service ; sd:supportedLanguage sd:SPARQL11Query, sd:SPARQL11Update ;
  sd:resultFormat formats:SPARQL_Results_JSON, formats:SPARQL_Results_XML, formats:SPARQL_Results_CSV,
    formats:SPARQL_Results_TSV, formats:Turtle, formats:N-Triples, formats:RDF_XML, formats:JSON-LD, formats:N-Quads,
    formats:TriG ;
  sd:defaultEntailmentRegime ent:OWL-RDF-Based ; sd:defaultSupportedEntailmentProfile profile:RL ;
  sd:extensionFunction kgl:matches ; sd:defaultDataset _:dataset .
kgl:matches a sd:Function .
_:dataset a sd:Dataset ; sd:defaultGraph _:default .
_:default a sd:Graph, void:Dataset .
"""
_INFERRED = "sd:entailmentRegime ent:OWL-RDF-Based ; sd:supportedEntailmentProfile profile:RL"
_PLAIN = "sd:entailmentRegime ent:Simple"


def service_description(session: Session, endpoint: str, media_type: str) -> bytes:
    iris = PublicIris.of(session.settings)
    address = iri(f"{iris.url}/sparql" if iris.url else endpoint)
    lines = [f"@prefix {name}: <{base}> ." for name, base in _PREFIXES.items()]
    lines += [_SERVICE, f"_:service sd:endpoint {address} . _:default void:sparqlEndpoint {address} ."]
    if iris.url:
        lines.append(f"_:default void:uriSpace {literal(iris.url + iris.route)} .")
    with session.read() as store:
        graphs, reasoned = sorted(filter(_is_listed, store.graphs())), reasoned_graphs(store)
    for number, graph in enumerate(graphs):
        regime = _INFERRED if graph in reasoned else _PLAIN
        lines.append(
            f"_:dataset sd:namedGraph [ a sd:NamedGraph ; sd:name {graph} ; {regime} ; sd:graph _:g{number} ] ."
        )
        lines.append(f"_:g{number} a sd:Graph, void:Dataset .")
    try:
        lines += session.pool.call(Call(_counts, (graphs,)))[0]
    except LimitError:
        lines.append('_:dataset rdfs:comment "The graphs are too large to count within the limits of a query." .')
    triples = ox.parse("\n".join(lines), ox.RdfFormat.TURTLE)
    return ox.serialize(triples, format=ox.RdfFormat.from_media_type(media_type), prefixes=_PREFIXES) or b""


def _is_listed(graph: Term) -> bool:
    return graph[0] == "<" and (not is_system_graph(graph) or graph in (HISTORY_GRAPH, ONTOLOGY_GRAPH))


def _counts(store: Store, graphs: list[Term]) -> list[str]:
    """As lines of Turtle. Each count is one pass over a graph, inside Oxigraph."""

    def rows(query: str, graph: Term = DEFAULT_GRAPH) -> list[list[Term]]:
        found: Any = store.oxigraph.query(query, default_graph=to_oxigraph(graph))  # type: ignore[arg-type]
        return [list(map(term_of, row)) for row in found]

    properties = rows("SELECT ?p (COUNT(*) AS ?n) { ?s ?p ?o } GROUP BY ?p ORDER BY ?p")
    classes = rows("SELECT ?c (COUNT(*) AS ?n) { ?s a ?c FILTER isIRI(?c) } GROUP BY ?c ORDER BY ?c")
    total = sum(int(text_of(number)) for _, number in properties)
    lines = [f"_:default void:triples {total} ; void:properties {len(properties)} ; void:classes {len(classes)} ."]
    lines += [f"_:default void:propertyPartition [ void:property {p} ; void:triples {n} ] ." for p, n in properties]
    lines += [f"_:default void:classPartition [ void:class {c} ; void:entities {n} ] ." for c, n in classes]
    for number, graph in enumerate(graphs):
        lines += [f"_:g{number} void:triples {n} ." for (n,) in rows("SELECT (COUNT(*) AS ?n) { ?s ?p ?o }", graph)]
    return lines
