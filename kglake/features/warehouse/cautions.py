"""What a design can run with, and is likely a mistake all the same."""

from __future__ import annotations

from collections.abc import Iterator

from kglake.features.warehouse.design.links import Links
from kglake.features.warehouse.design.model import ITSELF, MIRROR
from kglake.store.shacl.support import did_you_mean
from kglake.store.terms import Term
from kglake.store.view import View
from kglake.store.vocabulary import OWL, RDF

_KINDS = (OWL.Class, OWL.ObjectProperty, OWL.DatatypeProperty)


def empty_mirrors(view: View, links: Links) -> Iterator[str]:
    for name, source in links.design.sources.items():
        if not source.table and not view.has(g=MIRROR[name]):
            yield f"The source {name} is empty. Fill it with `kglake changeset apply FILE --source {name}`."


def _is_used(view: View, term: Term, graph: Term) -> bool:
    return view.has(term, g=graph) or view.has(p=term, g=graph) or view.has(o=term, g=graph)


def idle_steps(view: View, links: Links) -> Iterator[str]:
    """Those that name a term which their source does not have, or an attribute that nothing sets."""
    design = links.design
    for name, flow in sorted(links.flows.items()):
        yield from flow.unset.values()
        for source, reads in flow.reads.items():
            if source == ITSELF or design.sources[source].table or not view.has(g=(graph := MIRROR[source])):
                continue
            declared = {term for pair in design.sources[source].equivalences for term in pair}
            for term in sorted((reads.concepts | reads.roles) - declared):
                if not _is_used(view, term, graph):
                    known = [design.spell(it) for kind in _KINDS for it in view.subjects(RDF.type, kind, graph)]
                    hint = did_you_mean(design.spell(term), known)
                    yield f"The process {name} reads {design.spell(term)}, which {source} does not have.{hint}"
