"""What each field's source has said of its values: `--samples`, `--no-samples`, or nothing."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from urllib.parse import unquote

from kglake.errors import InvalidInputError
from kglake.sources.files.locations import last_segment
from kglake.sources.files.options import ReadOptions, options_for, stored_options
from kglake.store.terms import Term, text_of
from kglake.store.view import View, reachable
from kglake.store.vocabulary import DCAT, DCT, KGL


def consent_in(view: View) -> Callable[[Term], bool | None]:
    """Gives a field's option `samples`. An upload has no source, and options that cannot be read say nothing."""
    said: dict[Term, tuple[str, tuple[ReadOptions, ...]]] = {}
    for source, _, text, _ in view.match(p=KGL.readOptions):
        with suppress(InvalidInputError):
            options = tuple(each for each in stored_options(text_of(text), "") if each.samples is not None)
            if options and (root := view.object(source, KGL.root)) and (url := view.object(source, KGL.location)):
                said[root] = text_of(url), options

    @cache
    def of_table(table: Term) -> bool | None:
        above = reachable([table], lambda each: view.objects(each, DCT.isPartOf))
        if len(roots := above.intersection(said)) != 1:
            return None
        location, options = said[roots.pop()]
        if all(each.match is None for each in options):
            return options[-1].samples
        files = view.subjects(KGL.dataFileOf, table) or above  # a sheet's file is above it
        urls = [text_of(url) for file in files for url in view.objects(file, DCAT.downloadURL)]
        paths = (unquote(url.removeprefix(location).lstrip("/"), errors="backslashreplace") for url in urls)
        return _agreed({options_for(path or last_segment(location), options).samples for path in paths})

    @cache
    def holders(member: Term) -> list[Term]:
        return view.subjects(KGL.hasField, member)

    def of_field(field: Term) -> bool | None:
        tables = [each for each in reachable([field], holders) if not holders(each)] if said else []
        return _agreed(set(map(of_table, tables)))

    return of_field


def _agreed(answers: set[bool | None]) -> bool | None:
    """A table has samples only if all its files may give them."""
    return answers.pop() if len(answers) == 1 else None
