"""Finds or makes the dataset for a name, describes it, and merges two that turn out to be one."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import suppress

from kglake.errors import InvalidInputError
from kglake.features.lineage.openlineage.facets import statements
from kglake.features.lineage.openlineage.names import aliases, cataloged, is_part, preference
from kglake.features.lineage.openlineage.notes import OL, Note, Notes
from kglake.features.lineage.openlineage.overwrites import OVERWRITTEN, Overwrites
from kglake.features.lineage.openlineage.stored_steps import steps_of
from kglake.kernel.operation import Edit
from kglake.model.externals import external, field
from kglake.model.labels import Labels, label_of
from kglake.model.plans import PlanWriter
from kglake.model.refs import Resolver, fold, name_of, ref_of
from kglake.model.remotes import REMOTE_ORIGINS
from kglake.store.builtin import single_valued
from kglake.store.literals import normalise
from kglake.store.marks import Asserted
from kglake.store.plan_edges import EDGES
from kglake.store.terms import DEFAULT_GRAPH, Pair, Term, encode, literal
from kglake.store.vocabulary import EXTERNAL, KGL, ORIGIN, PROP, PROV, RDF, RDFS, RUN

_ORIGIN = ORIGIN["openlineage"]
_STRUCTURE = frozenset({
    RDF.type, KGL.path, KGL.name, KGL.hasField, KGL.position, KGL.dataType, KGL.nativeType, KGL.namespace, OL.alias,
    KGL.placeholderIn,
})  # fmt: skip
_ENDS = frozenset({KGL.input, KGL.indirectInput, KGL.output})


class Datasets:
    """Call `finish` before the commit."""

    def __init__(self, edit: Edit, *, spare_inputs: bool = False) -> None:
        self._edit, self._draft, self._claims, self._view = edit, edit.draft, edit.claims, Asserted(edit.draft)
        self.notes, self.plans, self._labels = Notes(edit), PlanWriter(edit), Labels(edit.claims)
        self.overwrites = Overwrites(edit, self.notes, self.plans, spare_inputs=spare_inputs)
        self._spare_inputs, self._grown = spare_inputs, set[Term]()
        self._found: dict[str, Term] = {}
        self._fields: dict[tuple[Term, str], Term] = {}

    def _say(self, subject: Term, pairs: Iterable[Pair]) -> None:
        self._claims.add([quad for p, o in pairs if not self._view.has(*(quad := (subject, p, o, DEFAULT_GRAPH)))])

    def find(self, url: str) -> Term:
        if url not in self._found:
            known = [each for each in self._draft.subjects(OL.alias, literal(url)) if each in EXTERNAL]
            found = cataloged(self._draft, url) or min(known, default=None) or external(self._edit, url)
            self._say(found, [(RDF.type, KGL.Table)] if found in EXTERNAL else [])
            self._found[url] = found
        return self._found[url]

    def field(self, table: Term, name: str) -> Term:
        """An external table's fields go by their exact names, or the first spelling to arrive would decide."""
        if (table, name) not in self._fields:
            if table in EXTERNAL:
                made = Term(f"{table[:-1]}#{encode(name)}>")
                self._grown.update([] if self._view.has(table, KGL.hasField, made) else [table])
                self._say(table, [(KGL.hasField, made)])
                self._say(made, [(RDF.type, KGL.Field), (KGL.name, literal(name))])
            else:
                try:
                    made = field(self._edit, table, name)
                except InvalidInputError:  # several differ from it only in case
                    made = field(self._edit, table, f"{name} (ambiguous)")
            self._fields[table, name] = made
        return self._fields[table, name]

    def input_field(self, table: Term, name: str) -> Term | None:
        """A placeholder needs the right to write its table."""
        if self._spare_inputs and table not in EXTERNAL and not self._described(table, name):
            self._edit.warnings.append(f"{ref_of(self._draft, table)} has no field {name!r}, so that was left out.")
            return None
        return self.field(table, name)

    def describe(self, subject: Term, offered: Mapping[str, Note]) -> None:
        """Take the facets of a dataset, job or run that are newer than those it has."""
        before = self._facets(subject)
        for name, note in offered.items():
            self.notes.offer(subject, name, note)
        if (after := self._facets(subject)) != before:
            self._restate(subject, before, after)

    def _restate(self, subject: Term, before: Mapping[str, object], after: Mapping[str, object]) -> None:
        is_external, said = subject in EXTERNAL, dict[Term, list[Pair]]()
        old, new = (statements(each, self._labels, is_external=is_external) for each in (before, after))
        for name in sorted({*old, *new}):
            if target := self._described(subject, name):
                said.setdefault(target, []).extend(new.get(name, ()))
        for target, pairs in said.items():
            quads = normalise([(target, p, o, DEFAULT_GRAPH) for p, o in pairs])
            self._claims.annotate(_ORIGIN, target, sorted(quad[1:3] for quad in quads))

    def _facets(self, subject: Term) -> dict[str, object]:
        return {name: note.content for name, note in self.notes.of(subject).items() if name != OVERWRITTEN}

    def _described(self, subject: Term, name: str) -> Term | None:
        if not name:
            return subject
        if subject in EXTERNAL:
            return self.field(subject, name)
        with suppress(InvalidInputError):
            return Resolver(self._draft).field(subject, name)
        return None

    def identify(self, urls: Iterable[str]) -> None:
        """These are names of one dataset."""
        found = {self.find(url) for url in urls}
        externals = sorted(each for each in found if each in EXTERNAL)
        scanned = sorted(found.difference(externals))
        if len(scanned) > 1:
            refs = " and ".join(ref_of(self._draft, each) for each in scanned)
            self._edit.warnings.append(f"An event says that {refs} are one dataset. They stay apart.")
        fixed = [each for each in externals if not self._may_move(each)]
        target = scanned[0] if scanned else min(fixed or externals, key=lambda each: preference(EXTERNAL(each)))
        for each in externals:
            if each != target:
                self.merge(each, target)

    def _may_move(self, dataset: Term) -> bool:
        """An ordinary account moves only a dataset whose lineage and tags are all its own."""
        authors, before = self._edit.authors, Asserted(self._draft.base)
        if not authors.is_limited:
            return True
        ends = [dataset, *before.objects(dataset, KGL.hasField)]
        links = [quad for end in ends for quad in before.match(o=end)]
        said = [quad for end in ends for quad in before.match(end) if quad[1] in (KGL.tag, KGL.stops, *EDGES)]
        return (
            all(authors.may_change_run(s) for s, _, _, _ in links if s in RUN)
            and all(map(authors.may_change_plan, {it for s, _, _, _ in links for it in before.objects(s, KGL.inPlan)}))
            and all(authors.may_withdraw(quad[:3]) for quad in (*said, *(it for it in links if it[1] in EDGES)))
        )

    def merge(self, source: Term, target: Term) -> None:
        """Move all that is said of an external dataset, and every link to it, over to another dataset."""
        if not self._may_move(source):
            self._edit.warnings.append(
                f"{EXTERNAL(source)} and {ref_of(self._draft, target)} stay apart, so tags do not pass between them: "
                "other accounts recorded lineage or tags of the first. An admin's event or alias can join them."
            )
            return
        view, claims, fields = self._view, self._claims, self._view.objects(source, KGL.hasField)
        names, notes = [EXTERNAL(source), *aliases(view, source)], dict(self.notes.of(source))
        self.notes.forget(source)
        for each in (source, *fields):
            claims.annotate(_ORIGIN, each, [])
        moved = {source: target}
        for each in fields:
            is_used = any(p != KGL.hasField for _, p, _, _ in view.match(o=each))
            if target in EXTERNAL or is_used or not _STRUCTURE.issuperset(view.describe(each)):
                moved[each] = self.field(target, name_of(view, each))
        self._move(moved)
        for each in fields:
            claims.erase(each)
        self._say(target, [(OL.alias, literal(url)) for url in names if cataloged(self._draft, url) != target])
        if any(is_part(self._draft, url) for url in names):
            notes.pop(OVERWRITTEN, None)
        self.describe(target, notes)
        for run in view.subjects(PROV.generated, target):
            self.overwrites.review(run)

    def take_fields(self, table: Term) -> None:
        """A scanned table has gained fields, which lineage or facets may have named before."""
        placeholders = sorted(self._view.subjects(KGL.placeholderIn, table))
        found = {each: self._described(table, label_of(self._view, each)) for each in placeholders}
        moved = {old: new for old, new in found.items() if new and new != table}
        for each in moved:
            self._claims.remove(self._view.match(each, RDFS.label), veto=False)
        self._move(moved)
        self._restate(table, {}, self._facets(table))

    def _move(self, moved: Mapping[Term, Term]) -> None:
        view, claims = self._view, self._claims
        steps = {s for each in moved for s, p, _, _ in view.match(o=each) if p in _ENDS}
        plans = {plan for step in steps for plan in view.objects(step, KGL.inPlan)}
        for follower in sorted({each for plan in plans for each in view.subjects(KGL.followed, plan)}):
            self.replan(follower, moved)
        self.plans.finish()
        for old, new in moved.items():
            links = [quad for quad in view.match(o=old) if quad[1] != KGL.hasField]
            claims.remove(links, veto=False)
            claims.add([(moved.get(s, s), p, new, g) for s, p, _, g in links])
            settled = _STRUCTURE.union(p for p in view.describe(new) if p in PROP or p in single_valued())
            held = {(p, moved.get(o, o)): by for (p, o), by in claims.holders(old).items() if p not in settled}
            # What Atlas or Collibra said stays theirs, to replace and never to be sent back.
            remote = {origin for by in held.values() for origin in by if origin.startswith(REMOTE_ORIGINS)}
            self._say(new, [pair for pair, by in held.items() if by - remote])
            for origin in sorted(remote):
                said = [pair for pair, by in (*claims.holders(new).items(), *held.items()) if origin in by]
                claims.annotate(origin, new, said)
        for each in moved:
            claims.erase(each)
        self._found.clear()
        self._fields.clear()

    def replan(self, follower: Term, moved: Mapping[Term, Term], pipeline: Term | None = None) -> None:
        """Give a run or a pipeline its plans again, with ends that have moved or for another pipeline."""
        view, new, superseded = self._view, {}, list[Pair]()
        for plan in view.objects(follower, KGL.followed):
            owner = pipeline or view.object(plan, KGL.pipeline) or follower
            new[plan] = self.plans.plan(owner, steps_of(view, plan, moved))
            superseded += [(new[plan], moved.get(each, each)) for each in view.objects(plan, KGL.supersededFor)]
        self.plans.follow(follower, sorted(set(new.values())))
        self.overwrites.review(follower)
        for plan, table in superseded:
            self.plans.supersede(plan, table)
        for name, note in list(self.notes.of(follower).items()):
            if note.plan in new:
                self.notes.put(follower, name, note._replace(plan=new[note.plan]))

    def finish(self) -> None:
        self.overwrites.finish()
        self.plans.finish()
        self._labels.tidy()
        for table in sorted(self._grown):
            names = sorted(name_of(self._view, each) for each in self._view.objects(table, KGL.hasField))
            last = {fold(name): name for name in names}
            if twin := next((name for name in names if last[fold(name)] != name), None):
                self._edit.warnings.append(
                    f"Events spell a field of {EXTERNAL(table)} as {twin!r} and as {last[fold(twin)]!r}. "
                    "These are two fields, and tags do not pass between them."
                )
