"""Turns a REF, such as `lake/sales.csv#amount`, into the resource that it names, and back."""

from __future__ import annotations

import difflib
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress

from kglake.errors import InvalidInputError, NotFoundError
from kglake.model.iris import RESOURCE, field_iri, path_iri
from kglake.model.locations import folders_around, resource_at, table_within
from kglake.store.draft import Draft
from kglake.store.history import once_had
from kglake.store.marks import Asserted
from kglake.store.remains import is_gone
from kglake.store.store import Store
from kglake.store.terms import Term, decode, iri, literal, text_of
from kglake.store.twins import present_term
from kglake.store.view import View
from kglake.store.vocabulary import ACCESS_GRAPH, DCT, EXTERNAL, HISTORY_GRAPH, KGL, RDF, REMOVED_GRAPH

_LONGEST_REF = 8192
_TOPS = (KGL.Space, KGL.ManagedDirectory, KGL.System)
_STEP = re.compile(r'"((?:[^"]|"")*)"(?:\.(?=.)|\Z)', re.DOTALL)


def fold(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def name_of(view: View, resource: Term) -> str:
    name = view.object(resource, KGL.name) or view.object(resource, KGL.name, REMOVED_GRAPH)
    return text_of(name) if name else ""


def children(view: View, parent: Term | None) -> list[Term]:
    """What lies directly in a directory, table, partition or workbook.

    The top holds the sources, spaces and systems, and what has its own permissions and no parent that can be seen.
    """
    if parent is None:
        tops = {quad[2] for quad in view.match(p=KGL.root)}.union(view.subjects(KGL.governedBy, None, ACCESS_GRAPH))
        tops.update(each for kind in _TOPS for each in view.subjects(RDF.type, kind))
        return [each for each in tops if not view.has(each, DCT.isPartOf) and view.has(each, KGL.path)]
    return Asserted(view).subjects(DCT.isPartOf, parent)


def former(view: View, parent: Term, *, fields: bool) -> list[Term]:
    """The fields, or else the files and folders, that scans found gone from a resource."""
    gone = view.subjects(KGL.formerlyIn, parent, REMOVED_GRAPH)
    return [each for each in gone if view.has(each, KGL.path, g=REMOVED_GRAPH) != fields]


def choose(name: str, named: Iterable[tuple[str, Term]], label: Callable[[Term], str]) -> Term | None:
    """The one that is spelled exactly so, or else the only one that differs just in case or Unicode form."""
    named = list(named)
    found = [term for each, term in named if each == name] or [term for each, term in named if fold(each) == fold(name)]
    if len(found) > 1:
        raise InvalidInputError(f"{name!r} is ambiguous. Say which: {', '.join(sorted(map(label, found))[:10])}.")
    return found[0] if found else None


class Resolver:
    """With `gone`, it also finds what a scan has removed, where nothing else has taken its name.

    With `ever`, it also finds what had the path before a move, a rename or `forget`. With `old_names`, it finds what is
    present by the names and paths that it had earlier.
    """

    def __init__(self, view: View, *, gone: bool = False, ever: bool = False, old_names: bool = False) -> None:
        self._view, self._gone, self._ever, self._old_names = view, gone or ever, ever, old_names
        self._misses: list[tuple[str, dict[str, Term]]] = []

    def find(self, ref: str) -> Term | None:
        if len(ref) > _LONGEST_REF:
            raise InvalidInputError(f"A REF can be at most {_LONGEST_REF} characters long.")
        self._misses.clear()
        ref = self._view.iris.stored_name(ref)
        if ref.startswith("urn:kglake:") and (found := self._iri(ref)):
            return found
        marks = list(re.finditer("#", ref))[:20]  # a file's name may hold one too
        for path in (self._exactly, self.path):  # the second walks the tree
            if found := path(ref):
                return found
            for mark in marks:
                table = path(ref[: mark.start()])
                if table and (found := self.field(table, ref[mark.end() :])):
                    return found
        return self._iri(ref) or (self._formerly_at(ref.strip("/")) if self._ever else None)

    def table_around(self, ref: str) -> Term | None:
        """The table of which it names some files: by a part, a folder or a pattern, cataloged yet or not."""
        view, found = self._view, self.find(ref)
        if found and (view.has(found, RDF.type, KGL.File) or view.has(found, RDF.type, KGL.Table)):
            return view.object(found, KGL.dataFileOf)
        around = ((self.path(each), ref[len(each) + 1 :]) for each in (folders_around(ref) if "#" not in ref else ()))
        return next(filter(None, (table_within(view, folder, below) for folder, below in around if folder)), None)

    def _exactly(self, path: str) -> Term | None:
        view, spelled = self._view, literal(path.strip("/"))
        return min(view.subjects(KGL.path, spelled) or view.subjects(KGL.alsoAt, spelled), default=None)

    def _iri(self, ref: str) -> Term | None:
        with suppress(InvalidInputError):
            term = iri(ref[1:-1] if ref.startswith("<") and ref.endswith(">") else ref)
            if isinstance(self._view, Store | Draft) and not self._ever:
                term = present_term(self._view, term)
            if self._view.has(term) or (self._gone and self._view.has(None, KGL.changed, term, HISTORY_GRAPH)):
                return term
            table, _, name = term[1:-1].partition("#")  # the IRI of a table that was merged spells its URL
            if term in EXTERNAL and (found := resource_at(self._view, EXTERNAL(Term(f"<{table}>")))):
                return self.field(found, decode(name)) if name else found
            if name and self._view.has(file := Term(f"<{table}>"), KGL.dataFileOf):
                return self.field(file, decode(name))
        return None

    def _formerly_at(self, path: str) -> Term | None:
        """A resource that was moved or renamed from this path, or else one that was forgotten."""
        if moved := once_had(self._view, KGL.path, literal(path)):
            return moved[0]
        if "#" in path and (field := self.renamed(path)):
            return field
        first_name = Term(f"<{path_iri(path)}>")
        return first_name if self._view.has(None, KGL.changed, first_name, HISTORY_GRAPH) else None

    def renamed(self, ref: str) -> Term | None:
        """What a REF that now names nothing last named, before a rename or a move of it or of what holds it."""
        with suppress(InvalidInputError):
            return Resolver(self._view, old_names=True).find(ref)
        return None

    def _moved_from(self, path: str) -> Term | None:
        """Its IRI spells its first path, which history lacks if a scan lost the resource and `rename` restored it."""
        candidates = [*once_had(self._view, KGL.path, literal(path)), Term(f"<{path_iri(path)}>")]
        return next((each for each in candidates if self._view.has(each, KGL.path)), None)

    def resolve(self, ref: str) -> Term:
        found = self.find(ref)
        if found is None and (moved := self.renamed(ref)):
            raise NotFoundError(f"There is no {ref!r} in the catalog. It is now {ref_of(self._view, moved)!r}.")
        if found is None:
            raise NotFoundError(f"There is no {ref!r} in the catalog. {self._hint()}")
        return found

    def _hint(self) -> str:
        for name, named in reversed(self._misses):
            if close := difflib.get_close_matches(name[:200], list(named)[:2000], 1):
                return f"Did you mean {ref_of(self._view, named[close[0]])!r}?"
        return "See what is with `kglake ls`."

    def path(self, path: str) -> Term | None:
        path = path.strip("/")
        if exact := self._exactly(path) or (self._moved_from(path) if self._old_names else None):
            return exact
        if "://" in path or path.startswith(("file:/", "jdbc:")):
            return None if self._iri(path) else resource_at(self._view, path)
        here: Term | None = None
        for segment in path.split("/"):
            gone = self._gone_from(here) if self._gone else []
            here = self._among(segment, children(self._view, here), gone)
            if here is None:
                break
        return here

    def _gone_from(self, folder: Term | None) -> list[Term]:
        """At the top, those are the roots of the sources that were withdrawn."""
        above = [folder] if folder else self._view.subjects(KGL.location, None, REMOVED_GRAPH)
        return [gone for each in above for gone in former(self._view, each, fields=False)]

    def _among(self, name: str, present: list[Term], gone: list[Term]) -> Term | None:
        named = [(name_of(self._view, term), term) for term in present]
        spelled = {each for each, _ in named}
        named += {each: term for term in sorted(gone) if (each := name_of(self._view, term)) not in spelled}.items()
        found = choose(name, named, lambda term: ref_of(self._view, term))
        if found is None and self._old_names:
            found = next((each for each in once_had(self._view, KGL.name, literal(name)) if each in present), None)
        if found is None:
            self._misses = [*self._misses[-15:], (name, {each: term for each, term in named if each in spelled})]
        return found

    def field(self, parent: Term, text: str) -> Term | None:
        """Dots lead into nested fields before they count as part of a name. Quotes and `@position` settle any doubt.

        A part of a table has that table's fields.
        """
        if parent[0] == "<" and _is_spelled(self._view, parent, plain := Term(f"<{field_iri(parent, text)}>"), text):
            return plain
        present = self._view.objects(parent, KGL.hasField)
        if not present and (table := self._view.object(parent, KGL.dataFileOf)) and self._view.has(table, KGL.hasField):
            return self.field(table, text)
        gone = former(self._view, parent, fields=True) if self._gone else []
        if quoted := _STEP.match(text):
            found = self._among(quoted[1].replace('""', '"'), present, gone)
            if found:
                return self.field(found, text[quoted.end() :]) if quoted.end() < len(text) else found
        for end in [*(dot.start() for dot in re.finditer(r"\.", text)), len(text)][-64:]:
            is_last = end == len(text)
            nested = present if is_last else [each for each in present if self._view.has(each, KGL.hasField)]
            found = self._among(text[:end], nested, gone)
            if not found and re.fullmatch(r"@[0-9]{1,9}", text[:end]):
                position = literal(int(text[1:end]))
                found = next((each for each in present if self._view.has(each, KGL.position, position)), None)
            if found and (is_last or (found := self.field(found, text[end + 1 :]))):
                return found
        return first if self._old_names and (first := Term(f"<{field_iri(parent, text)}>")) in present else None


def resolve(view: View, ref: str) -> Term:
    return Resolver(view).resolve(ref)


def resolve_even_gone(view: View, ref: str) -> Term:
    """Also a field, table or file that its source no longer has, unless something else has taken its name."""
    if found := Resolver(view).find(ref):
        return found
    resolver, (path, _, name) = Resolver(view, gone=True), ref.partition("#")
    found = resolver.find(ref)
    if not found:  # a managed file that is deleted gives up its path
        deleted = max((it for it in once_had(view, KGL.path, literal(path)) if is_gone(view, it)), default=None)
        found = resolver.field(deleted, name) if deleted and name else deleted
    return found if found and is_gone(view, found) else resolve(view, ref)


def field_steps(siblings: list[tuple[str, int, bool]]) -> list[str]:
    """How a REF spells each of some sibling fields, given their names, positions and whether they are nested."""
    counts = Counter(name for name, _, _ in siblings)
    openings = tuple(f"{fold(name)}." for name, _, nested in siblings if nested)

    def step(name: str, position: int) -> str:
        if not name or counts[name] > 1:
            return f"@{position}"
        if name[0] in '"@' or fold(name).startswith(openings):
            return '"' + name.replace('"', '""') + '"'
        return name

    return [step(name, position) for name, position, _ in siblings]


def ref_of(view: View, resource: Term) -> str:
    """The REF of a resource, present or gone: its path, its table's path and its name, or else its IRI."""
    if spelled := _as_spelled(view, resource):
        return spelled
    steps: list[str] = []
    here, seen = resource, set()
    while here not in seen:
        seen.add(here)
        if path := view.object(here, KGL.path) or view.object(here, KGL.path, REMOVED_GRAPH):
            return text_of(path) + ("#" + ".".join(reversed(steps)) if steps else "")
        if parent := min(view.subjects(KGL.hasField, here), default=None):
            steps.append(_step(view, parent, here))
        elif parent := view.object(here, KGL.formerlyIn, REMOVED_GRAPH):
            steps.append(name_of(view, here))
        else:
            break
        here = parent
    return text_of(resource)


def _as_spelled(view: View, resource: Term) -> str | None:
    """The REF that its IRI spells, if it still has that one. Testing for triples is far cheaper than listing them."""
    if not resource.startswith(RESOURCE, 1):
        return None
    start, mark, end = resource[:-1].partition("#")
    table, path, name = Term(start + ">"), decode(start[len(RESOURCE) + 1 :]), decode(end)
    if mark and not _is_spelled(view, table, resource, name):
        return None
    return path + mark + name if view.has(table, KGL.path, literal(path)) else None


def _is_spelled(view: View, parent: Term, field: Term, name: str) -> bool:
    return (
        view.has(field, KGL.name, literal(name))
        and view.has(parent, KGL.hasField, field)
        and _is_plainly_named(view, parent, field, name)
    )


def _is_plainly_named(view: View, parent: Term, field: Term, name: str) -> bool:
    """Whether its name alone is its step, known without reading its siblings. A second of a name has a numbered IRI."""
    is_first = field == f"<{field_iri(parent, name)}>" and name[:1] not in '"@' and "." not in name
    return is_first and not view.has(parent, KGL.hasField, Term(f"{field[:-1]};2>"))


def _step(view: View, parent: Term, field: Term) -> str:
    name = name_of(view, field)
    if _is_plainly_named(view, parent, field, name):
        return name
    fields = view.objects(parent, KGL.hasField)
    position = view.object(field, KGL.position)
    number = int(text_of(position)) if position else 0
    siblings = [(name_of(view, each), number, "." in name and view.has(each, KGL.hasField)) for each in fields]
    return field_steps(siblings)[fields.index(field)]
