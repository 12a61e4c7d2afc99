"""Reads what search knows of a resource from the graph. A table and its fields are one unit, and are read together."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from kglake.features.search.kinds import BY_IRI, BY_PATH, KINDS, TERM, kind_among
from kglake.features.search.words import label, words_of
from kglake.model import own_rdf
from kglake.model.concepts import is_term
from kglake.model.labels import label_from_iri, label_of
from kglake.model.owners import Owners
from kglake.model.refs import field_steps
from kglake.model.status import state_among
from kglake.model.titles import title_of
from kglake.sources.addresses import address_of
from kglake.store.marks import Asserted
from kglake.store.sparql.cell_values import QUOTING_CELLS
from kglake.store.store import Store
from kglake.store.terms import DEFAULT_GRAPH, EMPTY, Quad, Term, is_literal, text_of, value_of
from kglake.store.view import View, reachable
from kglake.store.vocabulary import DCAT, DCT, EXTERNAL, KGL, PROP, RDF, RDFS, SAMPLES_GRAPH, SKOS, TAG

# The properties whose values are found by their labels, and the properties that give those.
LABELLED = (KGL.effectiveTag, KGL.owner, DCAT.theme, DCT.publisher)
_FOAF_NAME = "<http://xmlns.com/foaf/0.1/name>"
LABELS = frozenset({SKOS.prefLabel, SKOS.altLabel, SKOS.hiddenLabel, RDFS.label, _FOAF_NAME})
# The key of the pairs that hold the IRI of a thesaurus's concept. No filter that is typed can have it.
CONCEPT = "TAG"
# Of each definition, so much is repeated for all that has the tag.
_LONGEST_MEANING = 1000
_COMPRESSIONS = {".gz", ".bz2", ".xz", ".zst"}
_PROPERTY = PROP[""][:-1]
_RESERVED = frozenset({"kind", "tag", "owner", "format", "source", "type", "field", "value", "in"})
_TRUE = frozenset({"true", "yes"})
_TELLING = frozenset({
    *LABELS, *own_rdf.NAMES, *own_rdf.MEANINGS, *own_rdf.CLASS_AXIOMS, *own_rdf.PROPERTY_AXIOMS, SKOS.inScheme,
    DCAT.keyword, DCAT.theme, DCT.publisher,
})  # fmt: skip
_SEARCHED = own_rdf.CLASS_TYPES | own_rdf.PROPERTY_TYPES | {SKOS.Concept}
_SEARCHED |= {each for kind in KINDS for each in (kind.term, *kind.other_classes)}

_Facts = defaultdict[Term, list[Term]]


@dataclass
class Entry:
    """One possible hit. `texts` are the place, the text, and for a table the field that it comes from."""

    iri: Term
    ref: str
    kind: str
    title: str | None
    tags: list[str]
    texts: list[tuple[str, str, str | None]] = field(default_factory=list)
    facets: defaultdict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    pairs: set[tuple[str, str]] = field(default_factory=set)
    distinct: int = 0


def all_units(view: Store) -> set[Term]:
    typed = (Asserted(view).subjects(RDF.type, each.term) for each in BY_IRI)
    return {*view.subjects(KGL.path, None), *view.subjects(RDF.type, SKOS.Concept)}.union(
        *typed, own_rdf.own_terms(view), own_rdf.labelled(view)
    )


def may_make_entry(quad: Quad) -> bool:
    """Whether the triple can bring its subject into the index. Loaded RDF is mostly of triples that cannot."""
    s, p, o, _ = quad
    return p in _TELLING or (p == RDF.type and o in _SEARCHED) or "<urn:kglake:" in (s[:12], p[:12])


def holders_of(view: View, resource: Term) -> set[Term]:
    """The resource, and the fields and the table that it is in."""
    return reachable([resource], lambda each: view.subjects(KGL.hasField, each))


class Reader:
    """It remembers `labels`. Whoever shares them among states must read a label's users again when it changes."""

    def __init__(self, store: Store, labels: dict[Term, list[str]]) -> None:
        self._store, self._labels, self._owners = store, labels, Owners(store)
        self._meanings: dict[Term, list[str]] = {}

    def _facts(self, subjects: Iterable[Term], *, are_fields: bool = False) -> defaultdict[Term, _Facts]:
        facts: defaultdict[Term, _Facts] = defaultdict(lambda: defaultdict(list))
        graphs = (DEFAULT_GRAPH, SAMPLES_GRAPH) if are_fields and self._store.has(g=SAMPLES_GRAPH) else (DEFAULT_GRAPH,)
        for s, p, o, g in self._store.about(subjects, graphs):
            if (p == KGL.sampledValues) == bool(g):
                facts[s][p].append(o)
        return facts

    def _names(self, term: Term) -> list[str]:
        """Its label, and then its other ones."""
        if term not in self._labels:
            names = [] if is_literal(term) else self._store.match(term)
            others = sorted({text_of(o) for _, p, o, _ in names if p in LABELS})
            first = text_of(term) if is_literal(term) else label_of(self._store, term)
            self._labels[term] = list(dict.fromkeys(others if others and first == text_of(term) else [first, *others]))
        return self._labels[term]

    def _definitions(self, tag: Term) -> list[str]:
        if tag not in self._meanings:
            texts = filter(is_literal, self._store.objects(tag, SKOS.definition))
            self._meanings[tag] = sorted(text_of(each)[:_LONGEST_MEANING] for each in texts)
        return self._meanings[tag]

    def _term(self, term: Term, facts: _Facts) -> Entry:
        entry = self._entry(term, text_of(term), TERM.name, facts)
        entry.title = label_of(self._store, term)
        for place, predicates in (
            ("title", [SKOS.prefLabel]),
            ("synonym", [SKOS.altLabel, SKOS.hiddenLabel]),
            ("definition", [SKOS.definition, SKOS.scopeNote]),
        ):
            texts = {text_of(each) for p in predicates for each in facts[p] if is_literal(each)}
            entry.texts += [(place, text, None) for text in sorted(texts)]
        return entry

    def _own(self, term: Term, facts: _Facts) -> list[Entry]:
        """A class, a property or a labelled resource that someone loaded. A field is found with its table."""
        said = own_rdf.said_of(self._store, term)
        kind = "property" if own_rdf.is_property(said) else "class" if own_rdf.is_class(said) else "resource"
        names = own_rdf.texts(said, own_rdf.NAMES)
        if (kind == "resource" and not names) or self._store.has(None, KGL.hasField, term):
            return []
        entry, local_name = self._entry(term, text_of(term), kind, facts), text_of(label_from_iri(term))
        entry.title = names[0] if names else local_name
        entry.texts = [each for each in entry.texts if each[0] not in ("title", "description")]
        for place, texts in (
            ("title", names),
            ("name", [local_name] * (kind != "resource")),
            ("synonym", own_rdf.texts(said, [SKOS.altLabel, SKOS.hiddenLabel])),
            ("description", own_rdf.texts(said, own_rdf.MEANINGS)),
        ):
            entry.texts += [(place, text, None) for text in texts]
        return [entry]

    def entries(self, unit: Term) -> list[Entry]:
        """That of the unit and those of its fields. A table's parts have none, unless something is said of them."""
        facts = self._facts([unit])[unit]
        kinds = [each.name for each in BY_PATH if each.term in facts[RDF.type]]
        if kinds and facts[KGL.path]:
            entry = self._entry(unit, text_of(min(facts[KGL.path])), kinds[0], facts)
            if (facts[KGL.dataFileOf] or kinds[0] == "partition") and not entry.texts:
                return []
            self._place(entry, kinds)
        elif facts[RDF.type] and (kind := kind_among(Asserted(self._store).objects(unit, RDF.type))):
            entry = self._entry(unit, text_of(unit), kind.name, facts)
            entry.title = title_of(self._store, unit)
            entry.texts += [("name", text_of(each), None) for each in sorted(facts[DCT.identifier])]
            entry.pairs.update(("kind", each) for each in kind.wider)
        elif SKOS.Concept in facts[RDF.type] and is_term(self._store, unit):
            return [self._term(unit, facts)]
        else:
            return self._own(unit, facts) if own_rdf.is_own(unit) else []
        return [entry, *self._fields(entry, facts[KGL.hasField])]

    @staticmethod
    def _place(entry: Entry, kinds: list[str]) -> None:
        folder, _, name = entry.ref.rpartition("/")
        entry.texts += [("name", name, None), ("path", folder, None)]
        steps = entry.ref.split("/")
        entry.pairs.update(("in", label("/".join(steps[:end]))) for end in range(1, len(steps) + 1))
        above = list(address_of(entry.ref).above()) if entry.iri in EXTERNAL and "://" in entry.ref else []
        entry.pairs.update(("in", label(each.key)) for each in above)
        source = "/".join(steps[:3]) if "://" in entry.ref else steps[0]
        entry.facets["source"].add(above[-1].key if above and len(steps) == 3 else source)
        if "file" in kinds:
            endings = [each[1:] for each in PurePosixPath(name.lower()).suffixes if each not in _COMPRESSIONS]
            entry.facets["format"].update(filter(None, endings[-1:]))

    def _entry(self, term: Term, ref: str, kind: str, facts: _Facts) -> Entry:
        titles = sorted(map(text_of, facts[DCT.title] or facts[RDFS.label]))
        tags = sorted(map(self._names, {*facts[KGL.effectiveTag], *facts[DCAT.keyword], *facts[DCAT.theme]}))
        owners = sorted(self._names(each)[0] for each in {*facts[KGL.owner], *facts[DCT.publisher]})
        entry = Entry(term, ref, kind, min(titles, default=None), sorted({names[0] for names in tags}))
        # A folder's owner counts for the filter and the facet. As a word it would match all that the folder holds.
        inherited = {self._names(each)[0] for each in self._owners.terms(term)}
        entry.facets.update(kind={kind}, tag=set(entry.tags), owner={*owners, *inherited})
        entry.facets["status"].update(filter(None, [state_among(facts[KGL.tableStatus])]))
        for place, texts in (
            ("title", titles),
            ("tag", dict.fromkeys(name for names in tags for name in names)),
            ("description", sorted(map(text_of, facts[DCT.description]))),
            ("owner", owners),
            ("meaning", [text for tag in sorted(facts[KGL.effectiveTag]) for text in self._definitions(tag)]),
        ):
            entry.texts += [(place, text, None) for text in texts]
        entry.pairs.update(("tag", label(name)) for names in tags for name in names)
        entry.pairs.update((CONCEPT, text_of(tag)) for tag in facts[KGL.effectiveTag] if tag not in TAG)
        for key, value in _properties(facts):
            entry.texts.append(("property", f"{key}: {value}", None))
            entry.pairs.add((label(key), label(value)))
        return entry

    def _fields(self, table: Entry, members: list[Term]) -> Iterator[Entry]:
        queue, seen = [("", members)], {table.iri}
        context = " ".join(text for place, text, _ in table.texts if place in ("title", "name", "path"))
        places = {pair for pair in table.pairs if pair[0] == "in"}
        for above, members in queue:  # grows as it is walked
            facts = self._facts(members := [each for each in members if each not in seen], are_fields=True)
            seen.update(members)
            placed = sorted((_integer(facts[each][KGL.position]), each) for each in members)
            named = [
                (text_of(min(facts[it][KGL.name] or [EMPTY])), at, bool(facts[it][KGL.hasField])) for at, it in placed
            ]
            for (_, term), (name, _, is_nested), step in zip(placed, named, field_steps(named), strict=True):
                entry = self._entry(term, f"{table.ref}#{above}{step}", "field", own := facts[term])
                entry.texts.append(("field", name, None))
                entry.pairs.update(("field", key) for key in _keys(name))
                entry.facets["type"].update(map(text_of, own[KGL.dataType]))
                if own[KGL.sampledValues]:
                    entry.texts.append(("value", values := text_of(min(own[KGL.sampledValues])), None))
                    entry.pairs.update(("value", label(value)) for value in values.split("\n"))
                entry.distinct = _integer(own[KGL.distinctCount])
                _lend(entry, table, name, above + step, own)
                entry.texts.append(("table", context, None))
                entry.pairs |= places
                entry.facets.update(source=table.facets["source"], status=table.facets["status"])
                yield entry
                if is_nested:
                    queue.append((f"{above}{step}.", own[KGL.hasField]))


def _lend(member: Entry, table: Entry, name: str, step: str, facts: _Facts) -> None:
    """A table is found by all that its fields are, and by `NAME:WHAT` if its field NAME is said to be WHAT."""
    table.texts += [(place, text, step) for place, text, _ in member.texts]
    table.pairs |= member.pairs
    table.facets["tag"] |= member.facets["tag"]
    said = {value for key, value in member.pairs if key == "tag"}
    said.update(label(key if label(value) in _TRUE else value) for key, value in _properties(facts))
    table.pairs.update((key, value) for value in said for key in _keys(name) - _RESERVED)


def _keys(name: str) -> set[str]:
    words = words_of(name)
    return {label(name), " ".join(words), *words}


def _properties(facts: _Facts) -> list[tuple[str, str]]:
    """Without those that quote cells, since assistants search the same index."""
    keys = (key for key in facts if key.startswith(_PROPERTY) and key not in QUOTING_CELLS)
    return sorted((PROP(key), text_of(value)) for key in keys for value in facts[key])


def _integer(terms: list[Term]) -> int:
    return value if terms and isinstance(value := value_of(min(terms)), int) else 0
