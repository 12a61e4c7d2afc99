"""Finds the topics of new tables by their meaning. At each step a table goes to the stored label that fits it best."""

from __future__ import annotations

from collections import defaultdict
from pathlib import Path

import numpy as np

from kglake.discovery.navigation.inputs import Ints
from kglake.features.topics.embedding_model import NoModelError, load_model
from kglake.features.topics.glossary import entries_named
from kglake.features.topics.inventory import Inventory, InventoryTable, fields_of
from kglake.features.topics.meanings import Meanings
from kglake.features.topics.topic_triples import OTHER_LABEL, kept_topics, names_of, narrower, with_broader
from kglake.features.topics.vectors import Vectors
from kglake.store.store import Store
from kglake.store.terms import Term
from kglake.store.vocabulary import KGL


def best_topics(view: Store, meanings: Meanings) -> dict[Term, Term]:
    """For each of the tables. One that fits no choice goes to "Other", or stays at that step if it has none."""
    carried, found = defaultdict[Term, list[str]](list), dict[Term, Term]()
    for kept in kept_topics(view):
        for above in with_broader(view, kept) - {kept}:
            carried[above] += names_of(view, kept)

    def descend(topic: Term, rows: Ints, trail: tuple[Term, ...]) -> None:
        below = [each for each in narrower(view, topic) if each not in trail]  # raw RDF can make a circle
        names = [[*names_of(view, each), *carried[each]] for each in below]
        meanings.glossary |= entries_named(view, (name for own in names for name in own))
        other = next((each for each in below if view.has(each, KGL.labelledBy, OTHER_LABEL)), topic)
        choices = meanings.choices(rows, names)
        for choice in set(choices.tolist()):
            if (chosen := below[choice] if choice >= 0 else other) == topic:
                found.update((meanings.tables[row].iri, topic) for row in rows[choices == choice])
            else:
                descend(chosen, rows[choices == choice], (*trail, chosen))

    descend(KGL.Topics, np.arange(len(meanings.tables)), ())
    return found


def guess_topics(model: str, cache: Path, view: Store, tables: list[InventoryTable]) -> dict[Term, Term]:
    """Without the tables' values, and for none if the model is not on this machine."""
    try:
        vectors = Vectors(load_model(model), cache)
    except NoModelError:
        return {}
    return best_topics(view, Meanings(Inventory(tables, [fields_of(view, it.iri) for it in tables]), {}, vectors))
