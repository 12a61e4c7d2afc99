"""An agent: a person or a team that can own things."""

from __future__ import annotations

from dataclasses import dataclass

from kglake.store.draft import Draft
from kglake.store.label_index import preferred_label
from kglake.store.store import Store
from kglake.store.terms import Term, literal
from kglake.store.twins import agents_named, as_iri
from kglake.store.vocabulary import AGENT, KGL, PROV, RDF, RDFS


@dataclass(frozen=True)
class Agent:
    """Write its `term`, and look for any of its `terms`. An account has the term that its name gives an owner."""

    name: str
    terms: tuple[Term, ...]

    @property
    def term(self) -> Term:
        return self.terms[0]


def find_agent(view: Store | Draft, name: str) -> Agent:
    """By its IRI, by its name in any spelling, or by a name that was joined to it.

    An owner that raw RDF gave another IRI is among the `terms` of its label, and is written only by its IRI: any
    account can bring one, and must not capture a name by that.
    """
    given = as_iri(name := view.iris.stored_name(name.strip()))
    if given and given not in AGENT and (view.has(given, RDF.type, PROV.Agent) or view.has(None, KGL.owner, given)):
        return Agent(preferred_label(view, given) or name, (given,))
    name = " ".join((AGENT(given) if given and given in AGENT else name).split())
    terms = agents_named(view, name) or [AGENT[name]]
    others = [it for it in view.subjects(RDFS.label, literal(name)) if it[0] == "<" and view.has(None, KGL.owner, it)]
    return Agent(AGENT(terms[0]), tuple(dict.fromkeys([*terms, *sorted(others)])))
