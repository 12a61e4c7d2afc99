"""The file catalog: one file's record, its versions, or the files that pass a filter."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import datetime
from decimal import Decimal
from fnmatch import fnmatchcase
from itertools import islice
from typing import get_args

from kglake.errors import InvalidInputError
from kglake.features.uploads.records import File, file_of
from kglake.kernel.operation import PAGE_SIZE, Page, Session, check_limit, operation
from kglake.model.facts import Facts
from kglake.model.files import Status, find_file, namesakes, plain_path, status_of
from kglake.model.properties import PropertyValue
from kglake.model.refs import fold, ref_of, resolve
from kglake.store.declarations import space_path
from kglake.store.store import Store
from kglake.store.terms import DEFAULT_GRAPH, Term, text_of
from kglake.store.view import View
from kglake.store.vocabulary import ACCESS_GRAPH, DCAT, DCT, DIRECTORY, FILE, KGL, PROV, RDF


def _is_same(value: PropertyValue, wanted: PropertyValue) -> bool:
    """The shell gives text, in which `1.50` stands for the number 1.5. `*` stands for any value."""
    if wanted == "*":
        return True
    if isinstance(value, str | bool):
        return fold(str(value)) == fold(str(wanted))
    try:
        return Decimal(str(value)) == Decimal(str(wanted))
    except ArithmeticError:
        return False


def _text(facts: Facts, values: Mapping[str, PropertyValue]) -> str:
    said = (facts.get(p) or "" for p in (KGL.path, DCT.title, DCT.description, DCAT.downloadURL))
    bundled = map(text_of, facts.values[KGL.bundles])
    return fold("\n".join([*said, *bundled, *facts.labels(KGL.effectiveTag), *values, *map(str, values.values())]))


def _managed(view: Store) -> list[tuple[Term, Term]]:
    return [(file, path) for file in view.subjects(RDF.type, KGL.ManagedFile) for path in view.objects(file, KGL.path)]


def _candidates(view: Store, shared: bool, is_managed: bool) -> list[tuple[Term, Term]]:
    """Files with their paths. Where only managed files can lie, nothing that was scanned is read."""
    if shared or is_managed:
        managed = view.lists.get("managed files", (KGL.ManagedFile, KGL.path), lambda: _managed(view))
        readable = set(view.subjects(KGL.readableBy, None, ACCESS_GRAPH)) if shared else ()
        return [pair for pair in managed if not shared or pair[0] in readable]
    files = {each for kind in (KGL.File, KGL.ManagedFile) for each in view.subjects(RDF.type, kind)}
    return [pair for pair in view.pairs(None, KGL.path, None, DEFAULT_GRAPH, None) or () if pair[0] in files]


@operation("GET", "/files")
def list_files(
    session: Session,
    text: str = "",
    directory: str | None = None,
    name: str | None = None,
    extension: str | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
    min_size: int | None = None,
    max_size: int | None = None,
    metadata: Mapping[str, PropertyValue] | None = None,
    status: Status | None = None,
    shared: bool = False,
    cursor: str | None = None,
    limit: int = PAGE_SIZE,
) -> Page[File]:
    """List the files that you can see and that pass every filter, by path. Deleted ones come only with that `status`.

    Each word of `text` must occur in the path, title, description, tags or metadata. `directory` takes all below it,
    and `name` is a glob. `since` and `until` bound the time of the last change of content. In `metadata`, `*` is any
    value. `shared` keeps the files that are shared, by you or with you.
    """
    check_limit(limit)
    if status not in (None, *get_args(Status)):
        raise InvalidInputError(f"{status!r} is not a status. Choose one of: {', '.join(get_args(Status))}.")
    try:
        since, until = (time and time.astimezone() for time in (since, until))
    except (ValueError, OverflowError):
        raise InvalidInputError("A time must lie between the years 2 and 9998.") from None
    words = tuple(fold(text).split())

    def passes(view: Store, file: Term) -> bool:
        facts = Facts(view, file)
        own_status, own_name = status_of(view, file), fold(facts.get(KGL.name) or "")
        size, modified = facts.get(DCAT.byteSize, int), facts.get(DCT.modified, datetime)
        modified, values = modified and modified.astimezone(), facts.properties()
        return (
            (own_status == status if status else own_status != "deleted")
            and (name is None or own_name == fold(name) or fnmatchcase(own_name, fold(name)))
            and (extension is None or own_name.endswith("." + fold(extension).lstrip(".")))
            and (min_size is None or (size is not None and size >= min_size))
            and (max_size is None or (size is not None and size <= max_size))
            and (since is None or (modified is not None and modified >= since))
            and (until is None or (modified is not None and modified < until))
            and all(key in values and _is_same(values[key], wanted) for key, wanted in (metadata or {}).items())
            and (not words or all(word in _text(facts, values) for word in words))
        )

    with session.read() as view:
        if directory is None or directory.startswith("@"):
            space, slash, rest = (directory or "").strip("/").partition("/")
            above = (space_path(session.actor) if space == "@" else space) + slash + rest
            is_managed = directory is not None
        else:
            top = resolve(view, directory)
            above, is_managed = ref_of(view, top), top in DIRECTORY
        prefix = f"{above}/" if above else ""
        paths = ((text_of(path), s) for s, path in _candidates(view, shared, is_managed))
        keyed = sorted((path.split("/"), s) for path, s in paths if path.startswith(prefix))
        after = (s for key, s in keyed if cursor is None or key > cursor.split("/"))
        found = list(islice((each for each in after if passes(view, each)), limit + 1))
        page = tuple(file_of(view, each) for each in found[:limit])
        return Page(page, page[-1].path if len(found) > limit else None)


@operation("GET", "/files/show")
def show_file(session: Session, ref: str) -> File:
    """Give a file's URI, status, checksum, metadata, shares and links."""
    with session.read() as view:
        file = find_file(view, ref, session.actor)
        if not any(view.has(file, RDF.type, kind) for kind in (KGL.File, KGL.ManagedFile)):
            raise InvalidInputError(f"{ref_of(view, file)} is not a file. See it with `kglake show`.")
        return file_of(view, file)


def _order(view: View, file: Term) -> str:
    modified = Facts(view, file).get(DCT.modified, datetime)
    return f"{modified.timestamp() if modified else 0:020.6f} {text_of(file)}"


@operation("GET", "/files/versions")
def list_versions(session: Session, ref: str, cursor: str | None = None, limit: int = PAGE_SIZE) -> Page[File]:
    """List a file's other versions, newest first: those archived from it, and those of its name at any savepoint."""
    check_limit(limit)
    with session.read() as view:
        file = find_file(view, ref, session.actor)
        found = namesakes(view, plain_path(view, file))
        for current in (file, *view.objects(file, PROV.specializationOf)):
            found.update([current], view.subjects(PROV.specializationOf, current))
        keyed = [(_order(view, each), each) for each in found - {file} if each in FILE and view.has(each, KGL.status)]
        rest = sorted((each for each in keyed if cursor is None or each[0] < cursor), reverse=True)
        page = tuple(file_of(view, each) for _, each in rest[:limit])
        return Page(page, rest[limit - 1][0] if len(rest) > limit else None)
