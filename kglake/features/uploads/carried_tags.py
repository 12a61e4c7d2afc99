"""Carries sensitive tags over from the files that a path has held to the one that it holds now.

Whoever may replace a file could otherwise drop another's tag, by setting the file aside and uploading it again.
"""

from __future__ import annotations

import hashlib
from collections import defaultdict
from collections.abc import Iterator
from itertools import product

from kglake.access.authors import is_claim
from kglake.access.sensitivity import is_sensitive
from kglake.kernel.operation import Edit
from kglake.model.files import namesakes, plain_path
from kglake.model.refs import fold, name_of
from kglake.store.claims import ASSIGNER
from kglake.store.draft import Draft
from kglake.store.history import once_had
from kglake.store.marks import Asserted
from kglake.store.terms import DEFAULT_GRAPH, Term, decode, literal, text_of
from kglake.store.view import View
from kglake.store.vocabulary import CONTENT_GRAPH, DCT, FILE, HISTORY_GRAPH, KGL, PROV, REMOVED_GRAPH

Column = tuple[str, ...]  # the names down to a field. A file or a sheet has none


def _key(path: str) -> Term:
    return Term(f"<urn:kglake:path:{hashlib.sha256(fold(path).encode()).hexdigest()[:24]}>")


def remember_path(draft: Draft, file: Term, path: str) -> None:
    """So that a path finds its earlier files whatever its case, and wherever they went."""
    draft.add([(_key(path), KGL.hasHeld, file, CONTENT_GRAPH)])


def _names(view: View, field: Term) -> Iterator[Term]:
    """Its earlier ones too, or a replacement that renames a column would free its name for the next one."""
    for p, g in product((KGL.name, KGL.sourceName), (DEFAULT_GRAPH, REMOVED_GRAPH)):
        yield from view.objects(field, p, g)
    for change in view.subjects(KGL.resource, field, HISTORY_GRAPH):
        if view.has(change, KGL.property, KGL.name, HISTORY_GRAPH):
            yield from view.objects(change, KGL.oldValue, HISTORY_GRAPH)


def _parts(view: View, file: Term) -> Iterator[tuple[Term, str, Column]]:
    """The file, its sheets and their fields, present or gone, each with the name of its sheet and its column."""
    queue, seen = [(file, "", Column())], {file}
    for here, sheet, column in queue:  # grows as it is walked
        yield here, sheet, column
        present = (*view.objects(here, KGL.hasField), *Asserted(view).subjects(DCT.isPartOf, here))
        below = {*present, *(quad[0] for quad in view.match(None, KGL.formerlyIn, here, None))} - seen
        seen |= below
        for part in sorted(below):
            if "#" not in part:
                queue.append((part, fold(decode(part[len(file) : -1])), column))
                continue
            queue += [(part, sheet, (*column, name)) for name in {fold(text_of(each)) for each in _names(view, part)}]


def carry_tags(edit: Edit, file: Term, *, only_new: bool = False) -> None:
    """Each goes to the same column, and stays the tag of whoever assigned it. `only_new` spares what was there."""
    draft, base, path = edit.draft, edit.draft.base, plain_path(edit.draft, file)
    if not base.has(p=KGL.tag, g=None):
        return
    # Files of format 1 were not remembered.
    earlier = {*base.objects(_key(path), KGL.hasHeld, CONTENT_GRAPH), *namesakes(base, path)}
    earlier.update(
        each for each in once_had(base, KGL.path, literal(path)) if each in FILE and base.has(each, KGL.status)
    )
    tags = defaultdict[Column, set[tuple[str, Term, Term]]](set)
    for old in (each for each in earlier if not base.has(each, PROV.specializationOf)):  # such a version has no columns
        for part, sheet, column in _parts(base, old):
            claims = filter(is_claim, base.match(part, KGL.tag, g=None))
            tags[column].update((sheet, part, quad[2]) for quad in claims if is_sensitive(base, quad[2]))
    for part, sheet, column in _parts(draft, file) if any(tags.values()) else ():
        was_there = base.has(part, KGL.name) and name_of(base, part) == name_of(draft, part)
        if not Asserted(draft).has(part, KGL.name) or (only_new and was_there):
            continue
        for old_sheet, old, tag in sorted(tags[column]):
            is_same = sheet == old_sheet or (bool(column) and not (sheet and old_sheet))
            if is_same and old != part:
                edit.claims.add([(part, KGL.tag, tag, DEFAULT_GRAPH)])
                assigners = edit.authors.of((old, KGL.tag, tag)) if edit.authors.has_accounts else ()
                draft.add([(part, KGL.tag, tag, ASSIGNER[name]) for name in assigners])
