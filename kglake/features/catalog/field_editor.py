"""The page on which all of a table's fields are described and tagged at once."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from flask import request
from werkzeug.wrappers import Response

from kglake.errors import ConflictError, InvalidInputError, RefusedError
from kglake.features.catalog.descriptions import FieldNotes
from kglake.features.catalog.resource_page import field_rows
from kglake.features.catalog.resources import Resource
from kglake.model.labels import check_text, clean_label
from kglake.model.names import join_tags, split_tags
from kglake.store.terms import Term
from kglake.store.vocabulary import KGL
from kglake.web.hooks import section
from kglake.web.pages.filters import link
from kglake.web.pages.form_edits import edited, replacing
from kglake.web.pages.frame import done, lake, page, viewer
from kglake.web.pages.long_lists import part_of
from kglake.web.pages.offers import may_change
from kglake.web.pages.refusals import FieldError, answer, asked
from kglake.wording import count

pages = section("field_editor")

# An input is named by one of these, a space, and the field's IRI, which outlasts a rename.
_PARTS = ("title", "description", "tags")
_MOST_ROWS = 1000


def _table() -> Resource:
    if not (ref := asked("ref")):
        raise InvalidInputError("This address names no table. Find one under Folders, or by searching.")
    return lake().show(ref)


def _values(fields: Iterable[Resource]) -> dict[str, str]:
    return {
        f"{part} {field.iri}": text or ""
        for field in fields
        for part, text in zip(_PARTS, (field.title, field.description, join_tags(field.tags)), strict=True)
    }


def _changes() -> dict[str, str]:
    return edited(name for name in request.form if name.partition(" ")[0] in _PARTS)


def _show() -> Response:
    table = _table()
    if request.method == "GET" and not may_change(table.iri):
        raise RefusedError(f"You may read {table.ref}, and not change it.")
    fields = part_of([field for _, field in field_rows(table)], _MOST_ROWS)
    shown = _values(fields.items)
    unplaced = {name: text for name, text in _changes().items() if name not in shown and text.strip()}
    return page("field_editor.html", it=table, fields=fields, shown=shown, unplaced=unplaced)


def _notes(changes: dict[str, str], warnings: list[str]) -> list[FieldNotes]:
    texts: dict[str, dict[str, str]] = {}
    tags: dict[str, tuple[str, ...]] = {}
    with viewer().read() as view:
        for name, text in changes.items():
            part, _, iri = name.partition(" ")
            said = texts.setdefault(iri, {})
            try:
                if part == "tags":
                    listed = split_tags(view, text, view.objects(Term(f"<{iri}>"), KGL.tag), warnings)
                    tags[iri] = tuple(clean_label(each, "A tag") for each in listed)
                else:
                    said[part] = check_text(text, f"A {part}")
            except InvalidInputError as error:
                raise FieldError(name, str(error)) from None
    return [FieldNotes(iri, said.get("title"), said.get("description"), tags.get(iri)) for iri, said in texts.items()]


def _save() -> Response:
    changes, warnings = _changes(), list[str]()

    def present() -> dict[str, str]:
        values = _values(field for _, field in field_rows(_table()))
        if not changes.keys() <= values.keys():
            raise ConflictError(
                "Nothing was saved, because a field that you edited has left the table. "
                "What you typed is kept: save again to store the rest."
            )
        return values

    with replacing(viewer().edit_whole(), present, changes):
        notes = _notes(changes, warnings)
        outcome = lake().describe_fields(asked("ref") or "", notes)
    notice = f"Saved {count(len(notes), 'field')}." if outcome.commit else "Nothing changed."
    outcome = replace(outcome, warnings=(*outcome.warnings, *dict.fromkeys(warnings)))
    return done(link("/resource", ref=_table().ref, tab="fields"), notice, outcome)


@pages.route("/resource/edit", methods=["GET", "POST"])
def edit_fields() -> Response:
    return answer(_show, save=_save)
