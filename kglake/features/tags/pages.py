"""The glossary's pages: the list of terms, and one term with its meaning, its place and its uses."""

from __future__ import annotations

import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from flask import request
from werkzeug.utils import secure_filename
from werkzeug.wrappers import Response

from kglake.errors import InvalidInputError, NotFoundError, RefusedError
from kglake.features.tags.tags import all_tags, page_of_tags
from kglake.features.tags.terms import GlossaryTerm, list_uses
from kglake.kernel.operation import Outcome
from kglake.model.concepts import is_term
from kglake.model.labels import label_of
from kglake.model.names import split_tags
from kglake.model.titles import first_text
from kglake.store.terms import Term, text_of
from kglake.store.vocabulary import KGL, RDF, SKOS
from kglake.web.hooks import CARDS, LINKS, Card, Link, section
from kglake.web.pages.filters import link
from kglake.web.pages.form_edits import edited, replacing
from kglake.web.pages.frame import done, is_admin, lake, page, viewer
from kglake.web.pages.refusals import ROWS, FieldError, answer, asked, given

pages = section("glossary")

_MOST_MEANINGS, _ON_HOME_PAGE = 8, 4
_DEFINITION = "definition:"  # and then its language


def _definitions(term: GlossaryTerm) -> dict[str, str]:
    found = {_DEFINITION + (each.language or ""): each.text for each in term.definitions}
    return found or {_DEFINITION: ""}


def _term_page(tag: str) -> Response:
    term = lake().tags.show(tag)
    uses = list_uses(viewer(), term.iri, asked("cursor"), ROWS)
    return page("term.html", term=term, uses=uses, shown=_definitions(term), may_edit=is_admin())


def _list_page() -> Response:
    """Unlike `tag ls`, it also has the unused concepts of a thesaurus that was loaded and not imported."""
    with viewer().read() as view:
        terms = all_tags(view)
        terms.update(
            [each for each in view.subjects(RDF.type, SKOS.Concept) if each not in terms and is_term(view, each)]
        )
        tags = page_of_tags(view, terms, asked("cursor"), ROWS, str.casefold)
    return page("glossary.html", tags=tags, may_edit=is_admin())


def _saved(tag: str, outcome: Outcome) -> Response:
    return done(link("/glossary", tag=tag), "Saved." if outcome.commit else "Nothing changed.", outcome)


def _redefine(tag: str) -> Response:
    tags, outcome = lake().tags, Outcome(None, 0, 0)
    changes = edited(name for name in request.form if name.startswith(_DEFINITION))
    with replacing(viewer().edit_whole(), lambda: _definitions(tags.show(tag)), changes):
        for name, text in changes.items():
            outcome = tags.define(tag, definition=text, language=name.removeprefix(_DEFINITION) or None)
    return _saved(tag, outcome)


def _listed(text: str) -> list[str]:
    with viewer().read() as view:
        return split_tags(view, text)


def _add(tag: str) -> Response:
    tags, name, language = lake().tags, given("name"), given("language") or None
    if not name:
        raise FieldError("name", "Say what to add.")
    if given("what") == "definition" and any(each.language == language for each in tags.show(tag).definitions):
        raise FieldError("language", "It has a definition in this language. Edit that one.")
    actions: dict[str, Callable[[], Outcome]] = {
        "synonym": lambda: tags.define(tag, synonyms=_listed(name), language=language),
        "label": lambda: tags.define(tag, label=name, language=language),
        "definition": lambda: tags.define(tag, definition=name, language=language),
        "owner": lambda: tags.define(tag, owners=[name]),
        "broader": lambda: tags.define(tag, broader=_listed(name)),
        "related": lambda: tags.define(tag, related=_listed(name)),
    }
    return _saved(tag, _chosen(actions))


def _remove(tag: str) -> Response:
    tags, name = lake().tags, given("name")
    actions: dict[str, Callable[[], Outcome]] = {
        "synonym": lambda: tags.undefine(tag, synonyms=[name]),
        "owner": lambda: tags.undefine(tag, owners=[name]),
        "broader": lambda: tags.unnest(tag, name),
        "related": lambda: tags.undefine(tag, related=[name]),
    }
    return _saved(tag, _chosen(actions))


def _chosen(actions: dict[str, Callable[[], Outcome]]) -> Outcome:
    if (action := actions.get(given("what"))) is None:
        raise InvalidInputError("This page has no such form. Load it again, and retry.")
    return action()


def _follow(tag: str) -> Response:
    """The button of a sensitive tag asks first, and only that one sends `force`."""
    return _saved(tag, lake().tags.define(tag, follows_lineage=given("follows") == "yes", force=bool(given("force"))))


def _new() -> Response:
    tags, name = lake().tags, given("term")
    if not name:
        raise FieldError("term", "Name the term.")
    with viewer().edit_whole():
        with suppress(NotFoundError):
            if tags.show(name).definition:
                raise FieldError("term", "That term has a definition already. Open it to change that.")
        return _saved(name, tags.define(name, definition=given("definition") or None))


def _import() -> Response:
    if not is_admin():
        raise RefusedError("Only an admin may do that.")
    if not (file := request.files.get("file")) or not file.filename:
        raise FieldError("file", "Choose a file.")
    with tempfile.TemporaryDirectory() as folder:
        file.save(path := Path(folder, "glossary-" + secure_filename(file.filename)[-100:]))
        outcome = lake().imports.glossary(path, name=file.filename)
    return done("/glossary", "Imported the glossary." if outcome.commit else "Nothing changed.", outcome)


@pages.route("/glossary", methods=["GET", "POST"])
def glossary() -> Response:
    if tag := asked("tag"):
        forms = {"define": _redefine, "add": _add, "remove": _remove, "follow": _follow}
        return answer(partial(_term_page, tag), **{do: partial(action, tag) for do, action in forms.items()})

    return answer(_list_page, new=_new, upload=_import)


def _meanings(it: Any, at: str | None) -> dict[str, Any] | None:
    if at or not it.effective_tags:
        return None
    with viewer().read() as view:
        terms = [each for each in view.objects(Term(f"<{it.iri}>"), KGL.effectiveTag) if is_term(view, each)]
        found = [(label_of(view, each), text_of(each), first_text(view, each, SKOS.definition)) for each in terms]
    found.sort(key=lambda each: (each[0] not in it.tags, each[:2]))
    return {"meanings": found[:_MOST_MEANINGS]} if found else None


def _first_terms() -> dict[str, Any] | None:
    with viewer().read() as view:
        defined = view.lists.get(
            _first_terms, [SKOS.definition], lambda: sorted(set(view.subjects(SKOS.definition, None)))
        )
        terms = list(islice((each for each in defined if is_term(view, each)), _ON_HOME_PAGE + 1))
        found = [(label_of(view, each), text_of(each), first_text(view, each, SKOS.definition) or "") for each in terms]
    return {"meanings": found[:_ON_HOME_PAGE], "has_more": len(found) > _ON_HOME_PAGE} if found else None


CARDS["home.main"].append(Card(15, "glossary_card.html", _first_terms))
CARDS["resource.side"].append(Card(5, "tag_meanings.html", _meanings))
LINKS["menu.browse"].append(
    Link(25, "/glossary", "Glossary", hint="Tags and what they mean", commands=("kglake tag ls",))
)
