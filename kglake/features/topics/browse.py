"""`browse`: a topic with its choices, the tables under a topic, and the topics of a table."""

from __future__ import annotations

from bisect import bisect_right
from dataclasses import dataclass

from kglake.features.topics.inventory import InventoryTable
from kglake.features.topics.outline import Branch, by_name, outline_of
from kglake.features.topics.subjects import OTHER
from kglake.kernel.operation import PAGE_SIZE, Page, Session, check_limit, operation
from kglake.model.refs import resolve
from kglake.store.terms import text_of
from kglake.store.vocabulary import KGL

_EXAMPLES = 3


@dataclass(frozen=True)
class TopicTable:
    ref: str
    iri: str
    title: str | None


@dataclass(frozen=True)
class Topic:
    """`count` is the number of tables in it and under it. `narrower` has its topics' labels, largest first."""

    label: str
    iri: str
    count: int
    narrower: tuple[str, ...]
    examples: tuple[TopicTable, ...]


@dataclass(frozen=True)
class TopicView:
    """`trail` leads from the top down to the topic above this one. `tables` is a page of those directly in it."""

    topic: Topic
    trail: tuple[Topic, ...]
    choices: tuple[Topic, ...]
    tables: tuple[TopicTable, ...]
    next_cursor: str | None


def _table(table: InventoryTable) -> TopicTable:
    return TopicTable(table.path, text_of(table.iri), table.title)


def _topic(branch: Branch) -> Topic:
    by_size = sorted(branch.narrower, key=lambda it: (it.iri == KGL.Unplaced or it.label == OTHER, -len(it.covered)))
    largest = by_size[:_EXAMPLES]
    spread = branch.covered[:: max(1, len(branch.covered) // _EXAMPLES)]
    examples = list(dict.fromkeys([*(each.covered[len(each.covered) // 2] for each in largest), *spread]))[:_EXAMPLES]
    labels = tuple(each.label for each in by_size)
    return Topic(branch.label, text_of(branch.iri), len(branch.covered), labels, tuple(map(_table, examples)))


def _page(tables: list[InventoryTable], cursor: str | None, limit: int) -> Page[TopicTable]:
    check_limit(limit)
    start = 0 if cursor is None else bisect_right(tables, cursor, key=by_name)
    return Page.of(tables[start : start + limit + 1], limit, _table, by_name)


@operation("GET", "/browse")
def browse(session: Session, topic: str = "", *, cursor: str | None = None, limit: int = PAGE_SIZE) -> TopicView:
    """Show a topic, by default the top: the way to it, the topics in it, and a page of its own tables.

    Name it by its IRI, its label, or the labels that lead to it with / between.
    """
    branch = outline_of(session).find(topic)
    page, (here, *above) = _page(branch.tables, cursor, limit), map(_topic, branch.trail())
    return TopicView(here, tuple(reversed(above)), tuple(map(_topic, branch.narrower)), page.items, page.next_cursor)


@operation("GET", "/topics/tables")
def list_topic_tables(
    session: Session, topic: str = "", cursor: str | None = None, limit: int = PAGE_SIZE
) -> Page[TopicTable]:
    """List all the tables in a topic and under it, by title."""
    return _page(outline_of(session).find(topic).covered, cursor, limit)


@operation("GET", "/topics/of")
def topics_of(session: Session, ref: str) -> tuple[Topic, ...]:
    """List the topics that a table is under, from the broadest to its own."""
    with session.read() as store:
        table = resolve(store, ref)
    home = outline_of(session).home_of(table, ref)
    return tuple(map(_topic, reversed(list(home.trail())[:-1])))
