"""The namespaces, and the graphs that only kglake writes. The terms are defined in `ontology/`."""

from __future__ import annotations

import re

from kglake.store.terms import Term, decode, encode
from kglake.store.traits import having, prefixes


class Namespace:
    """`SKOS.broader` is that term."""

    def __init__(self, base: str) -> None:
        self._base = base

    def __getattr__(self, name: str) -> Term:
        if name.startswith("__"):
            raise AttributeError(name)
        term = Term(f"<{self._base}{name}>")
        setattr(self, name, term)
        return term

    def __getitem__(self, name: str) -> Term:
        """The term for any name that a person chose."""
        return Term(f"<{self._base}{encode(name)}>")

    def __contains__(self, term: Term) -> bool:
        return term.startswith(self._base, 1) and term[0] == "<"

    def __call__(self, term: Term) -> str:
        """The name that `namespace[name]` was given."""
        return decode(term[len(self._base) + 1 : -1])


PREFIXES = {
    "kgl": "urn:kglake:vocab:",
    "prop": "urn:kglake:property:",
    "rel": "urn:kglake:relation:",
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "rdfs": "http://www.w3.org/2000/01/rdf-schema#",
    "owl": "http://www.w3.org/2002/07/owl#",
    "xsd": "http://www.w3.org/2001/XMLSchema#",
    "skos": "http://www.w3.org/2004/02/skos/core#",
    "dcat": "http://www.w3.org/ns/dcat#",
    "dct": "http://purl.org/dc/terms/",
    "prov": "http://www.w3.org/ns/prov#",
    "sh": "http://www.w3.org/ns/shacl#",
    "dqv": "http://www.w3.org/ns/dqv#",
}
KGL, PROP, REL, RDF, RDFS, OWL, XSD, SKOS, DCAT, DCT, PROV, SH, DQV = map(Namespace, PREFIXES.values())

TAG = Namespace("urn:kglake:tag:")
SPACE = Namespace("urn:kglake:space:")
FILE = Namespace("urn:kglake:file:")
DIRECTORY = Namespace("urn:kglake:directory:")
OPERATION = Namespace("urn:kglake:operation:")
PIPELINE = Namespace("urn:kglake:pipeline:")
PLAN = Namespace("urn:kglake:plan:")
RUN = Namespace("urn:kglake:run:")
EXTERNAL = Namespace("urn:kglake:external:")
AGENT = Namespace("urn:kglake:agent:")
COMMIT = Namespace("urn:kglake:commit:")
ORIGIN = Namespace("urn:kglake:origin:")

HISTORY_GRAPH = Term("<urn:kglake:history>")
ONTOLOGY_GRAPH = Term("<urn:kglake:ontology>")
ORIGINS_GRAPH = Term("<urn:kglake:origins>")
VETOED_GRAPH = Term("<urn:kglake:vetoed>")
REMOVED_GRAPH = Term("<urn:kglake:removed>")
SAMPLES_GRAPH = Term("<urn:kglake:samples>")
SKETCHES_GRAPH = Term("<urn:kglake:sketches>")
STATE_GRAPH = Term("<urn:kglake:state>")
ACCESS_GRAPH = Term("<urn:kglake:access>")
GUARDS_GRAPH = Term("<urn:kglake:guards>")
CONTENT_GRAPH = Term("<urn:kglake:content>")
OPERATIONS_GRAPH = Term("<urn:kglake:operations>")
# What the commands for files and permissions keep, and nothing else may change.
SERVICE_GRAPHS = frozenset({ACCESS_GRAPH, GUARDS_GRAPH, CONTENT_GRAPH, OPERATIONS_GRAPH})

NEVER_TAGS = prefixes(having(KGL.NeverATag))
ADMINS_GRAPHS = prefixes(having(KGL.AdminsGraph))
_OPEN_GRAPHS = (*prefixes(having(KGL.AccountsGraph)), *ADMINS_GRAPHS)


def is_system_graph(graph: Term) -> bool:
    return graph.startswith("<urn:kglake:") and not graph.startswith(_OPEN_GRAPHS)


def shorten(term: str) -> str:
    """A term as people read it, with the standard prefixes."""
    if term[0] == '"' and term[-1] == ">":
        text, _, datatype = term.rpartition("^^")
        return f"{text}^^{shorten(datatype)}"
    for prefix, base in PREFIXES.items():
        if term.startswith("<" + base) and re.fullmatch(r"[\w%-]+", name := term[len(base) + 1 : -1]):
            return f"{prefix}:{name}"
    return term
