"""Lists of tags, owners or keys that a person names."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Sequence

from kglake.errors import InvalidInputError
from kglake.kernel.operation import Edit
from kglake.model.agents import find_agent
from kglake.model.concepts import find_concept, is_term
from kglake.model.labels import LONGEST_LABEL, Labels, check_text, label_of
from kglake.model.refs import ref_of
from kglake.store.draft import Draft
from kglake.store.label_index import name_key
from kglake.store.store import Store
from kglake.store.terms import DEFAULT_GRAPH, Term
from kglake.store.twins import concepts_named
from kglake.store.vocabulary import KGL, SKOS

_QUOTED = r'"(?:[^"]|"")*"'
# A comma ends a tag, unless it is within quotes, within brackets, or within a number such as 1,000.
_LISTED = re.compile(rf"\s*{_QUOTED}\s*(?![^,])|(?:\([^()]{{0,{LONGEST_LABEL}}}\)|(?<=\d),(?=\d{{3}}(?!\d))|[^,])+")
_MOST_COMMAS = 3


def split_tags(
    view: Store | Draft, text: str, held: Collection[Term] = (), warnings: list[str] | None = None
) -> list[str]:
    """The tags of a list that a person typed, such as `finance, gdpr, "Health, safety"`.

    An existing tag whose name holds commas needs no quotes. But if each of its parts is a tag too, it may be a list
    that was once taken whole. It is then split, unless it is `held`, or someone has defined or nested it.
    """
    parts = [part for each in _LISTED.findall(check_text(text, "A list of tags")) if (part := each.strip())]

    def terms(name: str) -> list[Term]:
        return [term for each in concepts_named(view, name) for term in each if view.has(term)]

    def is_one_tag(name: str, run: list[str]) -> bool:
        if not (found := terms(name)) or any(term in held for term in found):
            return bool(found)
        is_meant = any(is_term(view, term) or view.has(term, SKOS.broader) for term in found)
        if is_one := is_meant or not all(map(terms, run)):
            note = f"{name!r} is the name of one existing tag, so it was not split at its comma."
        else:
            note = f"{name!r} was split at its comma. For the existing tag of that name, put it in double quotes."
        if warnings is not None and note not in warnings:
            warnings.append(note)
        return is_one

    def one_tag(run: list[str]) -> str | None:
        return next((name for name in (", ".join(run), ",".join(run)) if is_one_tag(name, run)), None)

    if parts != [text.strip()] and 0 < len(text) <= LONGEST_LABEL and is_one_tag(text.strip(), parts):
        return [text.strip()]
    tags, at = list[str](), 0
    while at < len(parts):
        ends = range(min(at + 1 + _MOST_COMMAS, len(parts)), at + 1, -1)
        name, at = next(((it, end) for end in ends if (it := one_tag(parts[at:end]))), (parts[at], at + 1))
        is_quoted = re.fullmatch(_QUOTED, name) and not terms(name)
        tags.append(name[1:-1].replace('""', '"') if is_quoted else name)
    return list(dict.fromkeys(tags))


def join_tags(names: Iterable[str]) -> str:
    """The text that `split_tags` reads as these."""
    return ", ".join(
        '"' + it.replace('"', '""') + '"' if re.search(r'[,"]|^[^(]*\)|\([^)]*$', it) else it for it in names
    )


def remove_named(edit: Edit, subject: Term, predicate: Term, names: Sequence[str], what: str) -> None:
    """Remove the values of a property that are these tags or owners. One that is not there gets a warning."""
    draft, held = edit.draft, edit.draft.objects(subject, predicate)
    for name in names:
        found = find_agent(draft, name) if predicate == KGL.owner else find_concept(draft, name, held)
        # Raw RDF can give a value that is neither, and that goes by the label which it is shown with.
        values = [it for it in held if it in found.terms]
        values = values or [it for it in held if name_key(label_of(draft, it)) == name_key(name)]
        edit.claims.remove([(subject, predicate, value, DEFAULT_GRAPH) for value in values])
        if not values:
            edit.warnings.append(f"{ref_of(edit.draft, subject)} has no {what} {name!r}.")
    Labels(edit.claims).tidy()


def require_some(names: Sequence[object], what: str) -> None:
    if not names:
        raise InvalidInputError(f"Name at least one {what}.")
