"""Edits a draft to hold what a system now says of its objects, lineage and tags."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from itertools import chain, count

from kglake.errors import InvalidInputError
from kglake.features.lineage.openlineage.adoption import adopt_named
from kglake.features.sync.batches import Flow, Incoming, Sent
from kglake.features.sync.describer import DEEPEST
from kglake.features.sync.flows import Flows
from kglake.features.sync.own import Own
from kglake.features.sync.records import Record, id_literal, merged, records_of, statements
from kglake.kernel.operation import Edit
from kglake.model.facts import Facts
from kglake.model.labels import Labels, label_of
from kglake.model.locations import cataloged, redirected
from kglake.model.refs import ref_of
from kglake.model.remotes import origin_of
from kglake.model.table_writer import LONGEST_URL, TableWriter
from kglake.model.tables import Table
from kglake.sources.addresses import key_of, spelled
from kglake.store.marks import Asserted
from kglake.store.remains import is_read
from kglake.store.terms import NO_TERM, Pair, Term, encode, iri, literal, text_of
from kglake.store.view import reachable
from kglake.store.vocabulary import DCT, EXTERNAL, KGL, PROP, RDF, REMOVED_GRAPH, SKOS

_CLASSES = {"table": [KGL.Table], "file": [KGL.File], "object": [], "field": [KGL.Field]}


class Recorder:
    def __init__(self, edit: Edit, system: str, sent: Mapping[str, Sent] | None) -> None:
        self._edit, self._view, self._system, self._sent = edit, edit.draft.base, system, sent or {}
        self._is_pull, self._origin, self._own = sent is not None, origin_of(system), Own(edit.draft.base, system)
        self._writer, self.flows = TableWriter(edit, self._origin), Flows(edit, system)
        self._labels = Labels(edit.claims, observed=True)
        self._now = datetime.now(UTC).replace(microsecond=0)
        self._records: dict[Term, dict[str, Record]] = {}
        self._said: dict[str, Incoming] = {}
        self._placed: dict[str, Term | None] = {}
        self._new_fields: defaultdict[Term, set[Term]] = defaultdict(set)
        self._taken_fields: defaultdict[str | None, set[Term]] = defaultdict(set)  # by the id of their parent
        self._touched: set[Term] = set()
        self._read: set[str] = set()
        self._deleted: list[str] = []
        self._gone: set[Term] = set()
        self.counts: Counter[str] = Counter()
        self.problems: list[str] = []

    def _known(self, id: str) -> Term | None:
        return min(self._view.subjects(KGL.remoteId, id_literal(self._system, id)), default=None)

    def _of(self, resource: Term) -> dict[str, Record]:
        if resource not in self._records:
            self._records[resource] = records_of(self._view, resource, self._system)
        return self._records[resource]

    def take(self, objects: tuple[Incoming, ...], deleted: set[str], flows: tuple[Flow, ...]) -> None:
        """A deleted object that one of the flows reads is taken too, to be marked as gone."""
        parents = {each.id: [each.parent] for each in objects if each.parent}
        read = (id for flow in flows if flow.id not in deleted for id in (*flow.inputs, *flow.indirect))
        self._read = reachable(read, lambda id: parents.get(id, ()))
        for each in objects:
            if each.id not in deleted or (each.id in self._read and each.kind != "object"):
                earlier = self._said.get(each.id)
                if not earlier and (known := self._known(each.id)) and (record := self._of(known).get(each.id)):
                    earlier = record.said
                self._said[each.id] = merged(earlier, each)
        self._placed |= dict.fromkeys(deleted - self._read)
        for id in sorted(self._said, key=lambda id: not self._known(id)):  # a rename frees a name for a new object
            self._place(id)
        for id, said in self._said.items():
            if said.members is not None and (table := self._placed[id]):
                for field in self._view.objects(table, KGL.hasField):
                    left = {key for key, it in self._of(field).items() if it.said.parent == id}
                    deleted |= left.difference(said.members, self._said)

    def _place(self, id: str, depth: int = 0) -> Term | None:
        if id in self._placed or id not in self._said:
            return self._placed[id] if id in self._placed else self._known(id)
        self._placed[id] = None  # which ends a cycle of parents
        said, known, sent = self._said[id], self._known(id), self._sent.get(id)
        parent = (
            self._place(said.parent, depth + 1) if said.kind == "field" and said.parent and depth < DEEPEST else None
        )
        if sent and sent.is_ours:  # if it is gone from here, the next push deletes it
            found = self._present(sent.iri)
        elif parent:
            if not (found := self._field(said, parent, known)):
                self.problems.append(f"{ref_of(self._view, parent)} has no field {said.name!r}, so that was left out.")
        elif said.kind == "field" and said.parent in self._placed:
            found = None
        else:
            said = replace(said, kind="object") if said.kind == "field" else said
            found = self._unit(said, known)
        if known and known != found:
            self._forget(known, id)
        if found:
            self._new_fields[parent or NO_TERM].add(found)
            self._touched.update([found, parent] if parent else [found])
            self._keep(found, replace(said, members=None, merges=False), sent)
        self._placed[id] = found
        return found

    def _present(self, text: str | None) -> Term | None:
        with suppress(InvalidInputError):
            if text and self._view.has(term := iri(text), RDF.type):
                return term
        return None

    def _is_cataloged(self, term: Term) -> bool:
        return term not in EXTERNAL and any(self._view.has(term, RDF.type, kind) for kind in (KGL.Table, KGL.File))

    def _shared(self, url: str) -> Term | None:
        """Two of the system's objects can share a location, as a table and its folder do. Only an alias joins those."""
        if (found := self._writer.holder(url)) and (found in self._writer.placed or self._of(found)):
            return found if key_of(url) in Table.read(self._view, found).aliases else None
        return found

    def _unit(self, said: Incoming, known: Term | None) -> Term | None:
        """None for what a kglake exported and a scan has since found gone."""
        view, writer = self._view, self._writer
        urls = [spelled(url) for url in said.urls if "://" in spelled(url) and len(url) <= LONGEST_URL]
        exported = [self._present(said.iri), writer.holder(said.path.strip("/")) if said.path else None]
        scanned = [*exported, *(match.table for url in urls if (match := cataloged(view, url)))]
        if found := next((each for each in scanned if each and self._is_cataloged(each)), None):
            return found
        if said.path and view.has(None, KGL.path, literal(said.path), REMOVED_GRAPH):
            return None
        path = (said.path or "").strip("/")[:LONGEST_URL].removeprefix("@")
        names = [path] if path else [redirected(view, url) for url in urls]
        externals = chain([known], map(writer.holder, names[:1]), map(self._shared, names[1:]))
        found = next((each for each in externals if each and each in EXTERNAL), None)
        # What others told of first keeps its path, and the system's own object follows a rename there.
        kept = map(text_of, view.objects(found, KGL.path) if found and found != known else ())
        fallback = f"{self._system}://{encode(said.type)}/{encode(said.id)}"
        paths = chain(kept, names, urls, [fallback], (f"{fallback};{number}" for number in count(2)))
        return writer.place(found, paths, urls[0] if urls else path and f"kglake://{path}")

    def _field(self, said: Incoming, parent: Term, known: Term | None) -> Term | None:
        """None if a scanned table lacks it."""
        writer, name, taken = self._writer, said.name or "", self._taken_fields[said.parent]
        found = known if parent in EXTERNAL else self._present(said.iri)
        if not (found and self._view.has(parent, KGL.hasField, found)):
            found = writer.member(parent, name, said.position, taken)
        found = found or (writer.place_field(parent, name) if parent in EXTERNAL else writer.member(parent, name))
        taken.add(found or NO_TERM)
        return found

    def _keep(self, resource: Term, said: Incoming, sent: Sent | None) -> None:
        old = self._of(resource).get(said.id)
        if self._view.has(resource, KGL.gone):  # it is back, perhaps under a new id
            self._writer.set_gone(resource, False)
            self._of(resource).clear()
        echo = replace(sent, iri="", sources=()) if sent else self._echo(resource, said, old)
        if resource not in EXTERNAL and not (echo and echo.is_ours):  # no export writes this object
            said = replace(said, native=None)
        record = Record(
            self._system, old.fetched if old else self._now, said, self._is_pull or bool(old and old.pulled), echo
        )
        self._of(resource)[said.id] = record if record == old else replace(record, fetched=self._now)
        self.counts[said.kind] += 1
        self.counts["matched"] += resource not in EXTERNAL

    def _echo(self, resource: Term, said: Incoming, old: Record | None) -> Sent | None:
        """Without a push's memory, what an export of ours says is an echo if the catalog has it for itself."""
        was = old.echo if old and old.echo else Sent("", False)
        is_original = self._view.has(resource, RDF.type) and not self._own.is_theirs(resource)
        if not (said.path or said.iri) or not is_original:
            return None
        facts = Facts(self._view, resource).values
        own = {p: [o for o in values if not self._own.is_heard(resource, p, o)] for p, values in facts.items()}
        heard = set(facts[KGL.tag]).difference(own.get(KGL.tag, ()))
        tags = {label_of(self._view, tag) for tag in facts[KGL.effectiveTag] if tag not in heard}.union(was.tags)
        owners = {label_of(self._view, each) for each in own.get(KGL.owner, ())}.union(was.owners)
        keys = {PROP(p) for p, values in own.items() if p in PROP and values}.union(was.keys)
        texts = {text_of(o) for p in (DCT.title, DCT.description) for o in own.get(p, ())}.union(was.texts)
        given = (said.tags, said.owners, said.properties, (said.title or "", said.description or ""))
        parts = (
            tuple(sorted(ours.intersection(each or ())))
            for ours, each in zip((tags, owners, keys, texts), given, strict=True)
        )
        return Sent("", True, *parts)

    def _forget(self, resource: Term, id: str) -> None:
        if self._of(resource).pop(id, None) and not self._of(resource):
            self._writer.set_gone(resource, False)
        self._touched.update([resource, *self._view.subjects(KGL.hasField, resource)])
        for field in self._view.objects(resource, KGL.hasField):
            for key in [
                key for key, it in self._of(field).items() if it.said.parent == id and not self._placed.get(key)
            ]:
                self._forget(field, key)

    def delete(self, id: str) -> None:
        """An external object stays, marked as gone, for as long as something that was made from it does."""
        self._deleted.append(id)
        if not (known := self._placed.get(id) or self._known(id)):
            return
        self.counts["deleted"] += not self._view.has(known, KGL.gone)
        is_last = known in EXTERNAL and set(self._of(known)) == {id}
        if is_last and (id in self._read or is_read(self._view, known)):
            self._placed[id] = known
            fields = self._new_fields
            self._gone |= reachable([known], lambda it: fields[it].union(self._view.objects(it, KGL.hasField)))
        else:
            self._forget(known, id)

    def _outline(self, resource: Term, said: Incoming) -> list[Pair]:
        classes = [*_CLASSES[said.kind], *[KGL.File] * (said.kind == "table" and bool(said.is_file))]
        facts = {
            KGL.position: said.position if said.kind == "field" and (said.position or 0) > 0 else None,
            KGL.dataType: said.data_type or None,
            KGL.nativeType: said.native_type or None,
            KGL.rowCount: said.row_count if (said.row_count or 0) >= 0 else None,
        }
        fields = self._new_fields[resource].union(self._view.objects(resource, KGL.hasField))
        links = [(KGL.hasField, each) for each in fields if self._of(each)]
        return self._writer.outline(resource, classes, said.name, facts) + links

    def write(self) -> None:
        for resource in sorted(self._touched):
            pairs: list[Pair] = []
            for _, record in sorted(self._of(resource).items()):
                if resource in EXTERNAL and not (record.echo and record.echo.is_ours):
                    pairs += self._outline(resource, record.said)
                pairs += statements(record, self._labels, self.problems.append)
            self._writer.restate(resource, pairs)
        for resource in filter(self._of, sorted(self._gone)):
            self._writer.set_gone(resource, True)
        self._gone.clear()

    def _exists(self, resource: Term) -> bool:
        """The inferred types of what was just deleted last until the commit."""
        return Asserted(self._edit.draft).has(resource, RDF.type)

    def link(self, flow: Flow) -> None:
        ids = {*flow.inputs, *flow.outputs, *flow.indirect}
        terms = {id: term for id in ids if (term := self._place(id)) and self._exists(term)}
        if unknown := sorted(ids.difference(terms, self._placed)):
            self.problems.append(f"The lineage {flow.name[:200]!r} names {unknown[0][:200]}, which was not imported.")
        outputs = {terms[id]: id for id in flow.outputs if id in terms}
        echoed = set.intersection(*(self._echoed(term, id) for term, id in outputs.items())) if outputs else set()
        # A table that is loaded from its own location is one resource here, and not its own source.
        inputs, indirect = (
            [terms[id] for id in ends if id in terms and terms[id] not in echoed and outputs.get(terms[id], id) == id]
            for ends in (flow.inputs, flow.indirect)
        )
        self.counts["flows"] += self.flows.put(flow, inputs, list(outputs), indirect, pulled=self._is_pull)

    def _echoed(self, output: Term, id: str) -> set[Term]:
        if sent := self._sent.get(id):
            return {Term(f"<{each}>") for each in sent.sources}
        record = self._of(output).get(id)
        return set().union(*self._own.sources(output)) if record and record.echo else set()

    def nest(self, broader: Mapping[str, tuple[str, ...]], *, is_whole: bool) -> None:
        """Several names can be one tag. If the hierarchy `is_whole`, the tags that it leaves out lose their places."""
        draft = self._edit.draft
        nested = self._view.subjects(SKOS.broader, None, self._origin) if is_whole else []
        places = {tag: list[Term]() for tag in sorted(nested)}
        for name, names in broader.items():
            try:
                places.setdefault(self._labels.tag(name), []).extend([self._labels.tag(each) for each in names])
            except InvalidInputError as error:
                self.problems.append(f"Left out the place of the tag {name[:60]!r}. {error}")
        for tag, above in places.items():
            holders = self._edit.claims.holders(tag)
            above = [each for each in above if not holders.get((SKOS.broader, each), set()) - {self._origin}]
            above = [each for each in above if tag not in reachable([each], lambda it: draft.objects(it, SKOS.broader))]
            self._edit.claims.annotate(self._origin, tag, [(SKOS.broader, each) for each in above])

    def _forget_unread(self) -> None:
        """What is gone, once nothing that was made from it is left."""
        draft = self._edit.draft
        unread = [it for it in sorted(draft.subjects(KGL.gone, None)) if self._of(it) and not is_read(draft, it)]
        touched, self._touched = self._touched, set()
        for resource in unread:
            self._touched.update(draft.subjects(KGL.hasField, resource))
            for id in list(self._of(resource)):
                self._forget(resource, id)
        self.write()
        self._touched |= touched

    def finish(self) -> None:
        for id in self._deleted:
            self.flows.delete(id)
        self.flows.finish()
        self._forget_unread()
        self.flows.cut({each for each in self._touched if not self._exists(each)})
        self.flows.finish()
        self._labels.tidy()
        adopt_named(self._edit)
