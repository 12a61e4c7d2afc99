"""What lineage names and no scan has found: external datasets and objects, and placeholders for fields."""

from __future__ import annotations

from kglake.errors import InvalidInputError
from kglake.kernel.operation import Edit
from kglake.model.labels import check_text
from kglake.model.refs import Resolver, ref_of
from kglake.store.terms import DEFAULT_GRAPH, Pair, Term, encode, literal, text_of
from kglake.store.vocabulary import EXTERNAL, KGL, RDF, RDFS

_LONGEST_URL = 4096


def external_path(namespace: str, name: str) -> str:
    """It holds `://`, which no other path can."""
    return f"{namespace.rstrip('/')}/{name.strip('/')}" if "://" in namespace else f"{namespace}://{name.strip('/')}"


def _say(edit: Edit, subject: Term, pairs: list[Pair]) -> Term:
    edit.claims.add([(subject, p, o, DEFAULT_GRAPH) for p, o in pairs])
    return subject


def external(edit: Edit, path: str) -> Term:
    """The external dataset or object whose REF is this URL, made if it is new. Its scheme is its kind."""
    path = path.strip("/")
    if "://" not in path or len(path) > _LONGEST_URL:
        raise InvalidInputError(f"{path[:200]!r} is not a URL of at most {_LONGEST_URL} characters.")
    pairs = [(RDF.type, KGL.External), (KGL.path, literal(path)), (KGL.name, literal(path.rpartition("/")[2]))]
    return _say(edit, EXTERNAL[path], pairs)


def field(edit: Edit, table: Term, name: str) -> Term:
    """The table's field of that name, spelled as in a REF. An external table gains it if it lacks it.

    A scanned table's schema is the scan's, so there it becomes a placeholder, with a warning.
    """
    draft = edit.draft
    if found := Resolver(draft).field(table, check_text(name, "A field's name")):
        return found
    if table in EXTERNAL:
        made = Term(f"{table[:-1]}{'/' if '#' in table else '#'}{encode(name)}>")
        _say(edit, table, [(KGL.hasField, made), *([] if "#" in table else [(RDF.type, KGL.Table)])])
        return _say(edit, made, [(RDF.type, KGL.Field), (KGL.name, literal(name))])
    made = Term(f"{EXTERNAL[text_of(table)][:-1]}#{encode(name)}>")
    if not draft.has(made):
        edit.warnings.append(f"{ref_of(draft, table)} has no field {name!r}, so lineage has a placeholder for it.")
    return _say(edit, made, [(RDF.type, KGL.PlaceholderField), (RDFS.label, literal(name)), (KGL.placeholderIn, table)])
