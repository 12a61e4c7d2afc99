"""The tags file that goes with a scan. What it says replaces what it said before, and nothing else."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence

from kglake.errors import InvalidInputError
from kglake.kernel.operation import Edit
from kglake.model.annotations import Annotation, capped, statements_of
from kglake.model.key_types import KeyTypes
from kglake.model.labels import Labels
from kglake.model.refs import Resolver
from kglake.store.draft import Draft
from kglake.store.history import once_had
from kglake.store.literals import rewritten
from kglake.store.terms import Pair, Term, literal
from kglake.store.vocabulary import KGL


class _Finder:
    """A row keeps meaning its file or field after that was moved or renamed, unless another has taken the name."""

    def __init__(self, draft: Draft, root: str, known: Mapping[str, Term]) -> None:
        self._draft, self._root, self._known = draft, root, known
        self._resolver, self._present = Resolver(draft), set(known.values())

    def find(self, ref: str) -> Term | None:
        if found := self._path(ref):
            return found
        for at in [at for at, character in enumerate(ref) if character == "#"][:20]:
            if table := self._path(ref[:at]):
                name, fields = ref[at + 1 :], self._draft.objects(table, KGL.hasField)
                earlier = {*self._draft.subjects(KGL.sourceName, literal(name)), *self._formerly(KGL.name, name)}
                if found := self._resolver.field(table, name) or min(earlier.intersection(fields), default=None):
                    return found
        return None

    def _path(self, path: str) -> Term | None:
        slashed = path.replace("\\", "/").removeprefix("./").lstrip("/")
        if found := self._known.get(path) or self._known.get(slashed):
            return found
        paths = [f"{self._root}/{slashed}", *([slashed] if slashed.partition("/")[0] == self._root else [])]
        for each in paths:
            found = self._resolver.path(each) or min(self._formerly(KGL.path, each) & self._present, default=None)
            if found:
                return found
        return None

    def _formerly(self, predicate: Term, value: str) -> set[Term]:
        base = self._draft.base
        return {*once_had(base, predicate, literal(value)), *base.subjects(predicate, literal(value))}


def apply_tags_file(edit: Edit, origin: Term, root: str, known: Mapping[str, Term], rows: Sequence[Annotation]) -> int:
    """Gives the number of resources that it now annotates.

    `known` has the source's resources by their paths under its location. A row that names none gets a warning.
    """
    finder, labels, problems = _Finder(edit.draft, root, known), Labels(edit.claims, observed=True), []
    types = KeyTypes(edit.draft)
    joined: dict[Term, list[Pair]] = defaultdict(list)
    single: dict[Term, dict[Term, Term]] = defaultdict(dict)
    for number, row in enumerate(rows, 1):
        place = row.place or f"row {number}"
        try:
            resource = finder.find(row.ref)
            if not resource:
                problems.append(f"{place}: the source has no {row.ref!r}, so that row was skipped.")
                continue
            joining, replacing = statements_of(labels, types, resource, row)
        except InvalidInputError as error:
            problems.append(f"{place} was skipped: {error}")
            continue
        joined[resource] += joining
        single[resource] |= replacing
    before = edit.claims.annotated_by(origin)
    just_gone = (edit.draft.base.has(None, KGL.path, literal(f"{root}/{row.ref}")) for row in rows)
    if not joined and (problems or before) and not any(just_gone):
        summary = "Nothing was stored: no row of the tags file fits. Its paths start below the scanned location."
        raise InvalidInputError("\n  ".join([summary, *capped(problems)]))
    stored = rewritten([value for values in single.values() for value in values.values()])  # claims compare terms
    named = len(joined)
    for part, pairs in list(joined.items()):  # a table holds the data of its parts, and lineage leads from the table
        if (tags := [pair for pair in pairs if pair[0] == KGL.tag]) and (
            table := edit.draft.object(part, KGL.dataFileOf)
        ):
            joined[table] += tags
    for resource in before | joined.keys():
        values = [(p, stored.get(o, o)) for p, o in single.get(resource, {}).items()]
        edit.claims.annotate(origin, resource, [*joined.get(resource, ()), *values])
    labels.tidy()  # a tag that a person vetoed was declared for nothing
    edit.warnings += capped(problems)
    return named
