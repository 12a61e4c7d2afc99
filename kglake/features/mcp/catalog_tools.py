"""The tools that find and describe things: `search`, `show`, `glossary` and `health`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

from kglake.errors import InvalidInputError
from kglake.features.catalog.commands import facts_of
from kglake.features.history.changes import property_name
from kglake.features.mcp.answers import Answer, in_parts, joined, labelled, name, names, quoted
from kglake.features.mcp.tools import Ref, Start, tool
from kglake.lake import Lake
from kglake.sources.files.problems import without_cells
from kglake.store.sparql.cell_values import QUOTING_CELLS
from kglake.wording import count

if TYPE_CHECKING:
    from kglake import CheckResult, Entry, Finding, Hit, Resource

WITHHELD_PROPERTIES = frozenset(map(property_name, QUOTING_CELLS))
WITHHELD = "its value can quote cells, and is left out"
_HITS = 15
_SHORT_TEXT = 400
_UNLISTED_FACTS = {"description", "warning", "error", "sha256", "etag"}
_HIDDEN_CAUSE = "A cause, or the lineage from it, is hidden from you. An admin can see it."


def _hit(hit: Hit) -> str:
    places = [
        f"field {name(it.field)}" if it.place == "field" and it.field else f"{it.place} {quoted(it.text, 120)}"
        for it in hit.highlights
        if it.place not in ("name", "path") and (it.place != "title" or it.field)
    ]
    return joined(
        f"{name(hit.ref)} ({hit.kind})",
        hit.title and quoted(hit.title),
        hit.status,
        hit.health,
        labelled("tags", hit.tags),
        places and f"matches {', '.join(places[:2])}",
    )


@tool(advice="Try other words, or call `glossary` without a term to list the tags.")
def search(lake: Lake, text: str, start: Start = 0) -> Answer:
    """Find tables, fields, files, dashboards and glossary terms by the words of their names, descriptions, tags and
    owners, the best first. Start here to get a REF. The text takes words, "phrases", prefix*, -word and the filters
    kind:table|field|file|dashboard|term, tag:X, owner:X, status:certified|deprecated, in:PATH, field:NAME, type:X and
    format:X. Cell values are not searched.
    """
    found = lake.search(text, cursor=str(start), limit=_HITS)
    kinds = ", ".join(f"{it.count:,} {it.value}" for it in found.facets if it.key == "kind")
    heading = f"{count(found.total, 'hit')}: {kinds}."
    if not found.total:
        heading = "No hits. Cell values are not searched. Try other words, or `show` without a REF to list the sources."
    return Answer(heading, [_hit(each) for each in found.hits], found.warnings, start, found.total)


def _entry(entry: Entry) -> str:
    return joined(
        f"{name(entry.path)} ({', '.join(entry.kinds)})",
        entry.title and quoted(entry.title),
        entry.row_count is not None and count(entry.row_count, "row"),
        entry.field_count and count(entry.field_count, "field"),
        labelled("tags", entry.tags),
        entry.status,
        entry.gone and "gone from its source",
        entry.error and "could not be read",
    )


def all_fields(resource: Resource) -> Iterator[Resource]:
    for field in resource.fields:
        yield field
        yield from all_fields(field)


def _field(holder: Resource, field: Resource) -> str:
    own = field.ref.removeprefix(holder.ref) if field.ref.startswith(f"{holder.ref}#") else field.ref
    return joined(
        f"{name(own)} {name(field.data_type or field.native_type or 'untyped', 100)}",
        "primary key" if field.in_primary_key else field.not_null and "not null",
        labelled("references", field.references),
        field.is_partition_key and "partition key",
        field.gone and "gone from its source",
        field.null_count and count(field.null_count, "null"),
        field.distinct_count and f"{'~' * field.distinct_is_estimate}{field.distinct_count:,} distinct",
        labelled("tags", field.effective_tags),
        labelled("suggested tags", field.suggested_tags),
        field.title and quoted(field.title, 100),
        field.description and quoted(field.description, 160),
    )


def _check(holder: Resource, check: CheckResult) -> str:
    return joined(
        f"check {name(check.name, 150)} {check.status}",
        check.field and check.field != holder.ref and f"on {name(check.field.removeprefix(holder.ref))}",
        check.status != "passed" and check.detail and quoted(check.detail),
        f"by {name(check.by, 100)}",
        check.time and f"at {name(check.time)}",
    )


def _owners(lake: Lake, owners: tuple[str, ...]) -> Iterator[str]:
    for owner in map(lake.owners.show, owners[:10]):
        if owner.contact or owner.members:
            contact = owner.contact and f"contact {name(owner.contact)}"
            yield joined(f"owner {name(owner.name)}", contact, labelled("members", owner.members))


def _facts(lake: Lake, resource: Resource, at: str | None) -> Iterator[str]:
    if resource.description:
        is_long = len(resource.description) > _SHORT_TEXT
        yield f"description{' (whole in the last rows)' * is_long}: {quoted(resource.description, _SHORT_TEXT)}"
    for label, value in facts_of(resource):
        if label in WITHHELD_PROPERTIES:
            yield f"{label}: {WITHHELD}"
        elif value not in (None, "") and label not in _UNLISTED_FACTS:
            yield f"{name(label) if label.startswith('property:') else label}: {name(value)}"
    yield from _owners(lake, resource.owners) if at is None else ()
    if not resource.owners:
        yield "owners: none"
    if tags := sorted({tag for field in all_fields(resource) for tag in field.effective_tags}):
        yield f"tags on its fields: {names(tags, 30)}"
    if resource.checks:
        tally = Counter(each.status for each in resource.checks)
        yield "checks: " + ", ".join(f"{number} {status}" for status, number in sorted(tally.items()))


def _cautions(lake: Lake, resource: Resource, at: str | None) -> Iterator[str]:
    if resource.gone:
        yield "It is gone from its source."
    if (
        at is None
        and {"table", "field"} & set(resource.kinds)
        and (state := lake.health(resource.iri).state) != "healthy"
    ):
        yield f"It is {state}. The tool `health` says why."
    if resource.status and resource.status.state == "deprecated":
        yield f"It is deprecated: {quoted(str(resource.status), 400)}"
    yield from (f"It depends on a deprecated table: {quoted(str(it), 400)}" for it in resource.deprecated_sources)
    # A past state can have a problem as format 1 stored it, with the cells that it quoted.
    if resource.error:
        yield f"It could not be read: {quoted(without_cells(resource.error), 400)}"
    yield from (f"Its scan said: {quoted(without_cells(each), 400)}" for each in resource.warnings)


@tool(advice="`at` takes a commit's id from the tool `history`, or a time such as 2025-03-01T09:00.")
def show(lake: Lake, ref: Ref = "", fields: str = "", at: str | None = None) -> Answer:
    """Describe a table, field, file, folder or dashboard: its description, owners and how to reach them, tags, status,
    size, its fields with their types and keys, and its checks with the rules of its contract; or what a folder holds.
    Without a ref, list the sources and say who the user is. For a wide table, `fields` keeps only the fields that have
    this text in their name, tags or description. `at` is a commit or an ISO time, for the catalog as it was then.
    """
    past = f" As it was at {name(at)}." * bool(at)
    if not ref.strip("/"):
        top, user = lake.ls(at=at), lake.accounts.whoami()
        asker = joined(f"The user is {name(user.name)}", labelled("in the groups", user.groups))
        return Answer(f"Sources and folders at the top: {len(top):,}.{past} {asker}.", list(map(_entry, top)))
    resource = lake.show(ref, at=at)
    heading = f"{name(resource.ref)} ({', '.join(resource.kinds) or 'resource'}).{past}"
    members, warnings = list(all_fields(resource)), list(_cautions(lake, resource, at))
    if members:
        heading += f" It has {count(len(members), 'field')}. A field's REF is its table's with #name added."
    if fields and not members:
        within = f"in:{quoted(resource.ref, 1000)}"
        raise InvalidInputError(
            f"{name(resource.ref)} has no fields of its own. Leave out `fields`, or for those of the tables in it, "
            f"call `search` with the word and kind:field {within}."
        )
    if fields:
        wanted = fields.casefold()
        texts = (
            (it, joined(it.ref.removeprefix(resource.ref), it.name, it.title, it.description, *it.effective_tags))
            for it in members
        )
        rows = [_field(resource, field) for field, text in texts if wanted in text.casefold()]
        return Answer(f"{heading} Only the {len(rows):,} that match {quoted(fields)} are listed.", rows, warnings)
    rows = [*_facts(lake, resource, at), *(_field(resource, each) for each in members)]
    rows += (_check(resource, each) for each in resource.checks)
    if {"directory", "file", "partition"} & set(resource.kinds) and not members:
        rows += (f"holds {_entry(each)}" for each in lake.ls(resource.iri, at=at) if each.iri != resource.iri)
    if resource.description and len(resource.description) > _SHORT_TEXT:
        rows += in_parts("description", resource.description)
    return Answer(heading, rows, warnings)


@tool(advice="Call `glossary` without a term to list them all, or `search` with kind:term.")
def glossary(lake: Lake, term: str = "") -> Answer:
    """Say what a business term or tag means: its definition, synonyms, owners, and broader and narrower terms. A
    synonym finds its term. Without a term, list them all. The tool `tagged` lists the data that has one.
    """
    if not term.strip():
        tags = lake.tags.ls()
        rows = [
            joined(name(it.label), it.definition and quoted(it.definition, 120), labelled("under", it.broader))
            for it in tags
        ]
        return Answer(f"The glossary has {count(len(tags), 'term')}.", rows)
    found = lake.tags.show(term)
    lists = {
        "synonym": [each.text for each in (*found.synonyms, *found.labels)],
        "owner": found.owners,
        "broader term": [each.label for each in found.above],
        "narrower term": [each.label for each in found.narrower],
        "related term": [each.label for each in found.related],
    }
    rows = [row for each in found.definitions for row in in_parts("definition", each.text)] or ["definition: none"]
    rows += (f"{label}: {name(value)}" for label, values in lists.items() for value in values)
    rows += (row for each in found.notes for row in in_parts("note", each.text))
    heading = joined(
        f"The term {name(found.label)} has {count(found.count, 'use')}",
        found.is_sensitive and "it is sensitive",
        f"it {'follows' if found.follows_lineage else 'does not follow'} lineage.",
    )
    return Answer(heading, rows)


def _cause(cause: Finding, path: tuple[str, ...]) -> str:
    return joined(
        f"{'also failing' if cause.caused_by else 'root cause'}: {name(cause.ref)}: {quoted(cause.detail, 300)}",
        f"check {name(cause.check, 100)} by {name(cause.by, 100)}",
        cause.since and f"since {name(cause.since)}",
        cause.handled_by and f"acknowledged by {name(cause.handled_by)}",
        labelled("owners", cause.owners),
        len(path) > 1 and f"path {' -> '.join(map(name, path))}",
        labelled("puts at risk", cause.affected, 5),
    )


@tool()
def health(lake: Lake, ref: Ref = "") -> Answer:
    """Say whether a table, field, dashboard or folder can be relied on now: healthy, failing (late, shrunk, broken or
    failing a check) or at risk from something upstream, with root causes and their owners. Without a ref, the whole
    catalog.
    """
    found = lake.health(ref or None)
    rows = [_cause(each, found.paths.get(each.id, ())) for each in found.causes]
    rows += (f"{name(it.ref)} is {it.state}" for it in found.resources if it.ref != found.ref)
    heading = f"{name(found.ref) if found.ref else 'The catalog'} is {'empty' if found.is_empty else found.state}."
    if found.notes:
        heading += " The tool `show` lists all the checks of a table."
    return Answer(heading, rows, [*[_HIDDEN_CAUSE] * found.has_hidden_cause, *found.notes])
