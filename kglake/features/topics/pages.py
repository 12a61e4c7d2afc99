"""The pages on which people browse topics, and admins change them."""

from __future__ import annotations

from typing import Any

from flask import g, jsonify, request
from werkzeug.wrappers import Response

from kglake.errors import ConflictError, InvalidInputError, NotFoundError, RefusedError
from kglake.features.topics.browse import Topic, TopicView
from kglake.features.topics.outline import outline_of
from kglake.features.topics.state_triples import organization_in
from kglake.features.topics.topic_triples import TOPIC, kept_topics
from kglake.kernel.operation import Outcome
from kglake.store.terms import text_of, value_of
from kglake.store.vocabulary import KGL
from kglake.web.hooks import CARDS, LINKS, Card, Link, section
from kglake.web.pages.filters import link
from kglake.web.pages.frame import done, is_admin, lake, page, viewer
from kglake.web.pages.refusals import ROWS, FieldError, answer, asked, given
from kglake.wording import count

pages = section("topics")


def top_topic() -> TopicView | None:
    """None until the lake is organized."""
    try:
        return lake().browse(limit=8)
    except ConflictError:
        return None


def topics_of(ref: str) -> tuple[Topic, ...]:
    """There are none if the lake is not organized, or this is not one of its tables."""
    try:
        return () if g.get("has_no_topics") else lake().topics.of(ref)
    except ConflictError:
        g.has_no_topics = top_topic() is None  # a page of hits asks for each
    except (InvalidInputError, NotFoundError):
        pass
    return ()


def _topic_page() -> Response:
    view = lake().browse(asked("topic") or "", cursor=asked("cursor"), limit=ROWS) if top_topic() else None
    return page("topics.html", view=view, new=len(outline_of(viewer()).unstored) if view and is_admin() else 0)


def _organize() -> Response:
    """With the optimiser's settings of the last time."""
    with viewer().read() as view:
        scheme = organization_in(view)
        said = {name: view.object(scheme, KGL[name]) for name in ("method", "dimensions", "seed")} if scheme else {}
    settings: dict[str, Any] = {name: value_of(term) for name, term in said.items() if term}
    made = lake().organize(**settings)
    return done("/topics", f"Organized {count(made.tables, 'table')} in {count(made.topics, 'topic')}.")


def _update() -> Response:
    made = lake().topics.update()
    advice = " The lake has changed enough to organize it again." * made.rebuild
    return done("/topics", f"Placed {count(made.placed, 'table')}.{advice}")


@pages.route("/topics", methods=["GET", "POST"])
def topics() -> Response:
    return answer(_topic_page, organize=_organize, update=_update)


def _edit_page() -> Response:
    """For a `topic`, or for one `table`."""
    outline, table = outline_of(viewer()), asked("table")
    view = None if table else lake().browse(asked("topic") or "", cursor=asked("cursor"), limit=ROWS)
    here = outline.find(view.topic.iri if view else "".join(it.iri for it in lake().topics.of(table or "")[-1:]))
    stored = [each for each in outline.branches if each.iri in TOPIC and each is not here]
    paths = {each: " / ".join(reversed([it.label for it in each.trail()][:-1])) for each in stored}
    options = [(text_of(each.iri), paths[each]) for each in sorted(paths, key=lambda it: paths[it].casefold())]
    barred = {text_of(each.iri) for each in stored if here in each.trail()}
    with viewer().read() as store:
        is_kept = here.iri in kept_topics(store)
    return page(
        "topic_edit.html",
        view=view,
        table=lake().show(table) if table else None,
        topic=here,
        address=link("/topics", topic=text_of(here.iri)),
        is_stored=here.iri in TOPIC,
        is_kept=is_kept,
        everywhere=options,
        elsewhere=[each for each in options if each[0] not in barred],
    )


def _chosen(field: str) -> str:
    if not given(field):
        raise FieldError(field, "Choose a topic.")
    return given(field)


def _changed(topic: str, notice: str, outcome: Outcome) -> Response:
    return done(link("/topics", topic=topic), notice if outcome.commit else "Nothing changed.", outcome)


@pages.route("/topics/edit", methods=["GET", "POST"])
def edit_topic() -> Response:
    if not is_admin():
        raise RefusedError("Only an admin may change topics.")
    calls, topic = lake().topics, asked("topic") or ""
    return answer(
        _edit_page,
        rename=lambda: _changed(topic, "Renamed the topic.", calls.rename(topic, given("label"))),
        merge=lambda: _changed(into := _chosen("into"), "Merged the topics.", calls.merge(topic, into)),
        move=lambda: _changed(topic, "Moved the topic.", calls.move(topic, _chosen("under"))),
        place=lambda: _changed(to := _chosen("to"), "Moved.", calls.place(to, *request.form.getlist("ref"))),
        release=lambda: _changed(topic, "Organizing again can now change this topic.", calls.release(topic)),
    )


@pages.app_template_global()
def topic_links(ref: str) -> list[tuple[str, str]]:
    return [(link("/topics", topic=each.iri), each.label) for each in topics_of(ref)]


@pages.get("/resource/topics")
def of_resource() -> Response:
    """Finding them can read much of the catalog, so a table's page does not wait for them."""
    return jsonify(topic_links(request.args.get("ref", "")))


LINKS["menu.browse"].append(Link(10, "/topics", "Topics", hint="Tables by subject"))
CARDS["home.main"].append(Card(10, "top_topics.html", lambda: {"top": top_topic()}))
CARDS["resource.end"].append(Card(10, "topics_card.html"))
