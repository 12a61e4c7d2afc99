"""Writes tables and their fields: those whose rows were read, and those that lineage or another catalog only names."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence

from kglake.access.folders import ALIAS
from kglake.errors import InvalidInputError
from kglake.kernel.operation import Edit
from kglake.model import statements
from kglake.model.fields import FieldChange, FieldWriter, FindRenamed
from kglake.model.iris import field_iri, mint
from kglake.model.labels import check_text
from kglake.model.locations import externals_at, redirected
from kglake.model.refs import Resolver, fold, ref_of
from kglake.model.removed import retire_field
from kglake.model.tables import Field, Table, Tables, fields_of
from kglake.sources.addresses import key_of, spelled
from kglake.sources.files.descriptions import TableDescription
from kglake.store.builtin import single_valued
from kglake.store.claims import PEOPLE
from kglake.store.history import once_had
from kglake.store.literals import normalise
from kglake.store.marks import Asserted
from kglake.store.terms import DEFAULT_GRAPH, EMPTY, Pair, Term, Value, encode, literal, text_of
from kglake.store.vocabulary import EXTERNAL, GUARDS_GRAPH, KGL, PROP, RDF, RDFS

LONGEST_URL = 4096


def _plainness(name: str) -> tuple[bool, bool, str]:
    """Databases and SQL change the case of a whole name, so one in mixed case is likeliest to be the author's."""
    return name.islower() or name.isupper(), name.isupper(), name


def _key(path: str) -> str:
    return key_of(path) if "://" in path else path


class TableWriter:
    """`origin` asserts what `describe` finds, and what is given to `restate`.

    Of several spellings, the same one is kept whichever comes first.
    """

    def __init__(self, edit: Edit, origin: Term = PEOPLE) -> None:
        self._edit, self._draft, self._claims, self._view = edit, edit.draft, edit.claims, Asserted(edit.draft)
        self._read, self._tables = FieldWriter(edit.claims, origin), Tables(edit.draft)
        self._found: dict[str, Term] = {}
        self._typed: set[Term] = set()
        self._fields: dict[tuple[Term, str], Term] = {}
        self._members: dict[Term, dict[str, list[Field]]] = {}
        self._origin, self._minted = origin, set[Term]()
        self._placed_at: dict[str, Term] = {}
        self.placed: dict[Term, str] = {}

    @property
    def field_changes(self) -> list[FieldChange]:
        return self._read.changes

    def follow_renames(self, find: FindRenamed) -> None:
        """Without this, `describe` takes a field with a new name and no id for a new one."""
        self._read.find_renamed = find

    def describe(
        self, holder: Term, table: TableDescription | None, before: Term | None, reported_as: str | None = None
    ) -> list[Pair]:
        """Store the fields that were read, and give what to say of their table. Without a table, they are gone.

        They take over from those of `before`, with their tags. Their changes are noted if `reported_as` is given.
        """
        links = self._read.write(holder, table.fields if table else (), before, reported_as)
        return [(RDF.type, KGL.Table), *statements.about_table(table), *links] if table else []

    def has_taken(self, fields: Iterable[Term]) -> bool:
        """Whether any of them went to a table that was described."""
        return not self._read.kept.isdisjoint(fields)

    def retire_fields(self, holder: Term, fields: Iterable[Term]) -> None:
        """Those that went to no table that was described."""
        for field in set(fields) - self._read.kept:
            retire_field(self._claims, field, holder)

    def _say(self, subject: Term, pairs: Iterable[Pair]) -> Term:
        if new := [quad for p, o in pairs if not self._view.has(*(quad := (subject, p, o, DEFAULT_GRAPH)))]:
            self._claims.add(new)
        return subject

    def _replace(self, subject: Term, pairs: Sequence[Pair]) -> None:
        self._claims.remove([quad for p, _ in pairs for quad in self._view.match(subject, p)], veto=False)
        self._say(subject, pairs)

    def _may_respell(self, resource: Term) -> bool:
        is_open = not self._draft.has(resource, g=GUARDS_GRAPH)
        is_ours = not self._edit.authors.is_limited or not self._draft.base.has(resource)
        return is_open and is_ours and self._claims.keeper(resource) == PEOPLE

    def forget_lookups(self) -> None:
        """After tables were merged."""
        for found in (self._found, self._typed, self._fields, self._members):
            found.clear()

    def object(self, url: str) -> Term:
        """What is at the URL, or else a new external object whose REF it is."""
        if url not in self._found:
            if "://" not in (path := spelled(url)) or len(path) > LONGEST_URL:
                raise InvalidInputError(f"{path[:200]!r} is not a URL of at most {LONGEST_URL} characters.")
            if not (found := self._tables.at(path)):
                path = redirected(self._draft, path)
                found = EXTERNAL[key_of(path)]
            if found in EXTERNAL:
                self._name_external(found, path)
            self._found[url] = found
        return self._found[url]

    def _name_external(self, resource: Term, path: str) -> None:
        if self._draft.is_unknown(resource):
            self._say(resource, statements.about_external(path))
            return
        old, key = text_of(self._view.object(resource, KGL.path) or EMPTY), key_of(path)
        is_plainer = (path != key, path) < (old != key, old) and key_of(old) == key
        if is_plainer and not self._view.has(resource, RDF.type, KGL.Directory) and self._may_respell(resource):
            old = ""
        if not old or not self._view.has(resource, RDF.type, KGL.External):
            named = statements.about_external(old or path)
            self._replace(
                resource, [pair for pair in named if pair[0] != RDF.type and not self._view.has(resource, *pair)]
            )
            self._say(resource, named)

    def table(self, url: str, sql_names: Sequence[str] = ()) -> Term:
        """With `sql_names`, a table that is found later under such a name takes this one over."""
        found = self.object(url)
        if found in EXTERNAL and (sql_names or found not in self._typed):
            is_named = sql_names and not self._draft.has(found, g=GUARDS_GRAPH) and self._is_at(found, url)
            names = [(KGL.sqlName, literal(name)) for name in sql_names] if is_named else []
            self._typed.add(self._say(found, [(RDF.type, KGL.Table), *names]))
        return found

    def _is_at(self, table: Term, url: str) -> bool:
        return key_of(text_of(self._view.object(table, KGL.path) or EMPTY)) == key_of(url)

    def temporary(self, path: str) -> Term:
        """A table that only one script knows. No other name finds it."""
        return self._say(EXTERNAL[path], [*statements.about_external(path), (RDF.type, KGL.Table)])

    def alias(self, table: Term, urls: Iterable[str]) -> None:
        self._say(table, [(ALIAS, literal(key_of(url))) for url in urls])

    def set_gone(self, resource: Term, is_gone: bool) -> None:
        """Say whether its source has dropped an external table or field. It keeps its tags and edges either way."""
        if resource in EXTERNAL and is_gone:
            self._say(resource, [(KGL.gone, literal(True))])
        elif resource in EXTERNAL and (marks := self._view.match(resource, KGL.gone)):
            self._claims.remove(marks, veto=False)

    def _alike(self, holder: Term, name: str) -> list[Field]:
        """The fields that have this name in any case. The list is kept, so that a new one can be added to it."""
        if holder not in self._members:
            members = self._members[holder] = {}
            for each in fields_of(self._view, holder):
                for key in {fold(each.name), fold(each.source_name)}:
                    members.setdefault(key, []).append(each)
        return self._members[holder].setdefault(fold(name), [])

    def member(self, holder: Term, name: str, position: int | None = None, taken: Collection[Term] = ()) -> Term | None:
        """The field that is called so, here or by its source, or else the only one that differs just in case.

        It is none of those that are `taken`. Of several with one name, it is the one at that `position`, or the first.
        """
        alike = self._alike(holder, name)
        free = [each for each in alike if each.iri not in taken]
        if exact := [each for each in free if each.name == name] or [each for each in free if each.source_name == name]:
            return next((each for each in exact if position and each.position == position), exact[0]).iri
        if len(alike) != 1 or not free:
            return None
        found = alike[0]
        is_plainer = found.name == found.source_name and _plainness(name) < _plainness(found.name)
        if is_plainer and holder in EXTERNAL and found.iri not in self._minted and self._may_respell(found.iri):
            self._replace(found.iri, [(KGL.name, literal(name))])
            alike[0] = Field(found.iri, name, name, found.position, found.data_type)
        return found.iri

    def field(self, table: Term, name: str) -> Term:
        """The table's field of that name, spelled as in a REF. An external table gains it if it lacks it.

        A scanned table's schema is the scan's, so there it becomes a placeholder, with a warning.
        """
        if (table, name) not in self._fields:
            make = self._external_field if table in EXTERNAL else self._scanned_field
            self._fields[table, name] = make(table, check_text(name, "A field's name"))
        return self._fields[table, name]

    def _external_field(self, table: Term, name: str) -> Term:
        plain = Term(f"<{field_iri(table, name)}>")
        if self._draft.has(table, KGL.hasField, plain) and self._draft.has(plain, KGL.name, literal(name)):
            return plain
        if found := self.member(table, name):
            return found
        is_nested = "." in name and self.member(table, name.partition(".")[0])
        if (is_nested or name[:1] in '"@') and (found := Resolver(self._draft).field(table, name)):
            return found
        made = mint(self._draft, plain[1:-1], set()) if self._draft.has(plain, KGL.name) else plain
        said = [(table, KGL.hasField, made), (made, RDF.type, KGL.Field), (made, KGL.name, literal(name))]
        if "#" not in table and table not in self._typed:
            self._typed.add(self._say(table, [(RDF.type, KGL.Table)]))
        self._claims.add([(*triple, DEFAULT_GRAPH) for triple in said])
        self._alike(table, name).append(Field(made, name, name, None, None))
        return made

    def _scanned_field(self, table: Term, name: str) -> Term:
        draft = self._draft
        if found := Resolver(draft).field(table, name) or self.member(table, name):
            return found
        # Lineage that still names a field which a scan found gone keeps the tags that the field had.
        if (gone := Resolver(draft, gone=True).field(table, name)) and draft.has(None, KGL.input, gone):
            self._edit.warnings.append(f"{ref_of(draft, gone)} is gone, and lineage still names it.")
            return gone
        for each in once_had(draft, KGL.name, literal(name)):
            if draft.has(table, KGL.hasField, each) and draft.has(None, KGL.input, each):
                self._edit.warnings.append(f"{ref_of(draft, each)} was called {name!r}, and lineage still names it so.")
                return each
        made = Term(f"{EXTERNAL[text_of(table)][:-1]}#{encode(name)}>")
        if not draft.has(made):
            self._edit.warnings.append(
                f"{ref_of(draft, table)} has no field {name!r}, so lineage has a placeholder for it."
            )
        pairs = [(RDF.type, KGL.PlaceholderField), (RDFS.label, literal(name)), (KGL.placeholderIn, table)]
        return self._say(made, pairs)

    def order(self, table: Term, fields: Iterable[Term]) -> None:
        """Number the fields of an external table, unless a schema from an event or another catalog has done so."""
        new = {(each, KGL.position, literal(at), DEFAULT_GRAPH) for at, each in enumerate(dict.fromkeys(fields), 1)}
        old = {quad for it in self._view.objects(table, KGL.hasField) for quad in self._view.match(it, KGL.position)}
        if old != new and all(self._claims.holders(s)[p, o] == {PEOPLE} for s, p, o, _ in old):
            self._claims.remove(old - new, veto=False)
            self._claims.add(new - old)

    # Another catalog renames and deletes its own objects. So all of them get their places first, and are then restated.

    def holder(self, path: str) -> Term | None:
        """What has this path, URL or alias, once the objects that were `placed` so far have their new paths."""
        key = _key(path)
        found = externals_at(self._draft, path) if "://" in path else self._draft.subjects(KGL.path, literal(path))
        tables = (Table.read(self._draft, each) for each in sorted(found))
        still_there = (it.iri for it in tables if key in (_key(self.placed.get(it.iri, it.path)), *it.aliases))
        return self._placed_at.get(key) or next(still_there, None)

    def place(self, resource: Term | None, paths: Iterable[str], url: str | None) -> Term:
        """Give an external object the first of the paths that no other has. A new one's IRI spells the URL, if any."""
        path = next(each for each in paths if self.holder(each) in (None, resource))
        resource = resource or mint(self._draft, text_of(EXTERNAL[key_of(url or path)]), self._minted)
        self._placed_at[_key(self.placed.setdefault(resource, path))] = resource
        return resource

    def place_field(self, holder: Term, name: str) -> Term:
        """A new field of an external table or field."""
        made = mint(self._draft, field_iri(holder, name), self._minted)
        self._alike(holder, name).append(Field(made, name, name, None, None))
        return made

    def outline(
        self, resource: Term, classes: Sequence[Term], name: str | None, facts: Mapping[Term, Value | None]
    ) -> list[Pair]:
        """What to restate of an external object so that it exists. A field has a name, and no path."""
        pairs = [(RDF.type, each) for each in classes] + [(p, literal(o)) for p, o in facts.items() if o is not None]
        if KGL.Field in classes:
            return [*pairs, (KGL.name, literal(name or ""))]
        path = self.placed.get(resource) or text_of(self._draft.object(resource, KGL.path) or EMPTY)
        return pairs + (statements.about_external(path, name) if path else [])

    def restate(self, resource: Term, pairs: Iterable[Pair]) -> None:
        """Replace all that the origin says of it. Where one value is allowed, the first to give one keeps it."""
        chosen = {p: o for (p, o), origins in self._claims.holders(resource).items() if origins - {self._origin}}
        said = sorted(quad[1:3] for quad in normalise([(resource, p, o, DEFAULT_GRAPH) for p, o in pairs]))
        said = [(p, o) for p, o in said if not (p in PROP or p in single_valued()) or chosen.setdefault(p, o) == o]
        if resource in EXTERNAL:
            self._claims.restate(self._origin, resource, said, lambda _: False)
        else:
            self._claims.annotate(self._origin, resource, said)
