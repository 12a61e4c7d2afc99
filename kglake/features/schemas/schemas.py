"""Metadata schemas, directory rules and the mode: setting them and showing them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

from kglake.access.guards import can_be_hidden
from kglake.errors import InvalidInputError, KglakeError, NotFoundError
from kglake.features.schemas.breaches import count_breaches
from kglake.features.schemas.documents import SchemaFormat, read_shapes, vet_queries
from kglake.features.schemas.keys import CLASSES, KINDS, SchemaKey, keys_of, required_of
from kglake.features.schemas.policies import Policy, policies_of, unknown_names
from kglake.kernel.operation import PAGE_SIZE, Edit, Outcome, Page, Session, check_limit, operation
from kglake.model.labels import clean_label
from kglake.model.refs import Resolver, ref_of, resolve
from kglake.store.draft import Draft
from kglake.store.shacl.registry import INDEX, MODES, SCHEMA, Mode, Registry, Shapes, choose_mode, drop, put
from kglake.store.shacl.support import did_you_mean
from kglake.store.shacl.turtle import to_turtle
from kglake.store.terms import Term, text_of
from kglake.store.view import View, reachable
from kglake.store.vocabulary import KGL, ONTOLOGY_GRAPH, RDF, RDFS, SH, shorten

# A graph with any other name is open to raw RDF, or holds something else.
_OUR_DIRECTORIES = ("<urn:kglake:resource:", "<urn:kglake:directory:")


@dataclass(frozen=True)
class Schema:
    """A catalog-wide schema with its `name`, or the rule of a `directory`, or all that an upload there must meet.

    `in_force` is false for a schema in a free-form catalog. `other_keys` is false in a strict one. `text` is
    the schema as it was written, if that was kept. `required` has the properties other than keys that need a value.
    """

    name: str | None
    directory: str | None
    applies_to: tuple[str, ...]
    keys: tuple[SchemaKey, ...]
    in_force: bool
    other_keys: bool
    turtle: str
    policies: tuple[Policy, ...] = ()
    text: str | None = None
    required: tuple[str, ...] = ()


def remove_rule(edit: Edit, directory: Term) -> None:
    """Remove a directory's rule, if it has one."""
    drop(edit.draft, directory)


def _check_one(*choices: str | None) -> None:
    if sum(choice is not None for choice in choices) != 1:
        raise InvalidInputError("Give either a schema's name or a directory.")


def _directory(view: View, ref: str) -> Term:
    directory = resolve(view, ref)
    if not view.has(directory, RDF.type, KGL.Directory):
        raise InvalidInputError(f"{ref} is not a directory. See the directories with `kglake ls`.")
    return directory


def _existing(view: View, name: str | None, directory: str | None) -> Term:
    _check_one(name, directory)
    registry = Registry(view)
    if name is not None:
        if (graph := SCHEMA[clean_label(name, "A schema's name")]) not in registry:
            hint = did_you_mean(name, map(SCHEMA, registry.named)) or " See what is with `kglake schema ls`."
            raise NotFoundError(f"There is no schema {name!r}.{hint}")
        return graph
    # A rule outlasts its directory, since a scan may find that again.
    graph = Term(next((each for each in registry.rules() if text_of(each) == directory), ""))
    if (graph := graph or Resolver(view, gone=True).resolve(directory or "")) not in registry:
        raise NotFoundError(f"{directory} has no rule. See those that have with `kglake schema ls`.")
    return graph


def _title(view: View, graph: Term) -> str:
    return f"the schema {SCHEMA(graph)}" if graph in SCHEMA else f"the rule of {ref_of(view, graph)}"


def _commit(edit: Edit, message: str, dry_run: bool) -> Outcome:
    """Also counts the triples of shapes, which a plain outcome leaves out."""
    draft = edit.draft
    added, removed = len(draft.added), len(draft.removed)
    return replace(edit.commit(message, dry_run=dry_run), added=added, removed=removed)


def _with_count(session: Session, outcome: Outcome, draft: Draft, graph: Term | None) -> Outcome:
    """Says how many resources do not conform. Nobody waits for this, since the writer's turn is over."""
    removed, added = ([] if outcome.commit else list(side) for side in (draft.removed, draft.added))
    try:
        count = session.pool.validate(count_breaches, removed, added, None if not graph or graph in SCHEMA else graph)
    except KglakeError as error:
        said = f"What does not conform was not counted, and `kglake schema check` lists it. {error}"
    else:
        words = "1 resource does" if count == 1 else f"{count:,} resources do"
        said = f"{words} not conform. `kglake schema check` says why." if count else ""
    return replace(outcome, warnings=(*outcome.warnings, said)) if said else outcome


def _text_to_keep(text: str, shapes: Shapes) -> str | None:
    """None if it names a resource by its IRI. An account's view can leave that out of triples, but not out of text."""
    shape_names = {s for s, _, _ in shapes.triples}
    named = (term for triple in shapes.triples for term in triple if term[0] == "<")
    if any(can_be_hidden(each) and (each not in shape_names or each.startswith("<urn:kglake:")) for each in named):
        return None
    return text.removeprefix("\ufeff").replace("\r\n", "\n")


@operation("POST", "/schemas/set", role="admin")
def set_schema(
    session: Session,
    text: str,
    name: str | None = None,
    directory: str | None = None,
    format: SchemaFormat | None = None,
    file_name: str = "The schema",
    dry_run: bool = False,
) -> Outcome:
    """Set a catalog-wide schema by `name`, or the rule of a `directory`, from YAML or Turtle.

    Resources that break it stay, and are reported. `file_name` is for messages.
    """
    _check_one(name, directory)
    shapes, warnings, mentions = read_shapes(text, file_name, format, session.settings, is_rule=name is None)
    if shapes.targets.queries:
        session.pool.validate(vet_queries, shapes.triples, file_name, session.settings)
    with session.edit() as edit:
        draft = edit.draft
        graph = _directory(draft, directory or "") if name is None else SCHEMA[clean_label(name, "A schema's name")]
        if name is None and not graph.startswith(_OUR_DIRECTORIES):
            raise InvalidInputError(f"{directory} cannot have a rule, since kglake did not give it its IRI.")
        put(draft, graph, shapes, _text_to_keep(text, shapes))
        edit.warnings += warnings + unknown_names(draft.base, mentions)
        if name is not None and Registry(draft).mode == "free-form":
            edit.warnings.append(
                "The catalog is free-form, so the schema is off. Choose another mode with `kglake schema mode`."
            )
        outcome = _commit(edit, f"Set {_title(draft, graph)}", dry_run)
    return _with_count(session, outcome, draft, graph)


@operation("POST", "/schemas/remove", role="admin")
def remove_schema(
    session: Session, name: str | None = None, *, directory: str | None = None, dry_run: bool = False
) -> Outcome:
    """Remove a catalog-wide schema by `name`, or the rule of a `directory`. Values stay as they are."""
    with session.edit() as edit:
        graph = _existing(edit.draft, name, directory)
        drop(edit.draft, graph)
        outcome = _commit(edit, f"Remove {_title(edit.draft, graph)}", dry_run)
    return _with_count(session, outcome, edit.draft, graph)


@operation("GET", "/schemas/mode")
def schema_mode(session: Session) -> Mode:
    """How the catalog applies its schemas. Until a mode is chosen it is schematic, or free-form if it has none."""
    with session.read() as store:
        return Registry(store).mode


@operation("POST", "/schemas/mode/set", role="admin")
def set_schema_mode(session: Session, mode: Mode, dry_run: bool = False) -> Outcome:
    """Switch catalog-wide schemas off (free-form), or on, with other keys allowed (schematic) or refused (strict)."""
    if mode not in MODES:
        raise InvalidInputError(f"{mode!r} is not a mode. Choose one of: {', '.join(MODES)}.")
    with session.edit() as edit:
        choose_mode(edit.draft, mode)
        outcome = _commit(edit, f"Make the catalog {mode}", dry_run)
    return _with_count(session, outcome, edit.draft, None)


def _described(view: View, registry: Registry, graph: Term) -> Schema:
    shapes, kinds = registry[graph], {term: word for word, term in KINDS.items()}
    targets = {
        kinds.get(target, shorten(target)) if kind == SH.targetClass else f"{shorten(kind)} {shorten(target)}"
        for _, kind, target in shapes.targets.declared
    }
    return Schema(
        name=SCHEMA(graph) if graph in SCHEMA else None,
        directory=None if graph in SCHEMA else ref_of(view, graph),
        applies_to=tuple(sorted(targets)),
        keys=keys_of((shapes, root) for root in shapes.targets.roots),
        in_force=graph not in SCHEMA or graph in registry.in_force,
        other_keys=registry.mode != "strict",
        turtle=to_turtle(shapes.triples),
        policies=policies_of(shapes.view),
        text=next(map(text_of, view.objects(graph, KGL.schemaText, INDEX)), None),
        required=required_of((shapes, root) for root in shapes.targets.roots),
    )


def _for_new(view: View, kind: str, directory: Term | None = None) -> Schema:
    """What a new resource of a kind must meet. A file's `directory` is None if it has no rule, or is yet to be made."""
    if kind not in CLASSES:
        raise InvalidInputError(f"{kind[:80]!r} is not a kind of resource. Choose one of: {', '.join(CLASSES)}.")
    registry = Registry(view)
    above = partial(view.objects, p=RDFS.subClassOf)
    classes = reachable(CLASSES[kind], lambda each: above(each) + above(each, g=ONTOLOGY_GRAPH))
    roots = [
        (registry[graph], shape)
        for graph in registry.in_force + [each for each in [directory] if each and each in registry]
        for shape, how, target in registry[graph].targets.declared
        if how == SH.targetClass and target in classes
        if classes.isdisjoint(registry[graph].view.objects(shape, KGL.exemptClass))
    ]
    return replace(_joined(registry, roots), directory=directory and ref_of(view, directory), applies_to=(kind,))


def _joined(registry: Registry, roots: list[tuple[Shapes, Term]]) -> Schema:
    turtle = to_turtle({triple for shapes, _ in roots for triple in shapes.triples})
    return Schema(None, None, (), keys_of(roots), True, registry.mode != "strict", turtle, required=required_of(roots))


@operation("GET", "/schemas")
def list_schemas(session: Session, cursor: str | None = None, limit: int = PAGE_SIZE) -> Page[Schema]:
    """List the catalog-wide schemas and the directories' rules."""
    check_limit(limit)
    with session.read() as store:
        registry = Registry(store)
        rest = sorted(graph for graph in registry.named + registry.rules() if graph > (cursor or ""))
        return Page.of(rest, limit, lambda graph: _described(store, registry, graph), str)


@operation("GET", "/schemas/show")
def show_schema(
    session: Session,
    name: str | None = None,
    *,
    directory: str | None = None,
    upload: str | None = None,
    ref: str | None = None,
    new: str | None = None,
) -> Schema:
    """Show a schema by `name`, the rule of a `directory`, or all that an `upload` into a directory must meet.

    An empty `upload`, or a space, stands for any directory that has no rule. With `ref`, show all that this
    resource must meet, and with `new` all that a new one of that kind must, such as `datasets` or `directories`.
    """
    _check_one(name, directory, upload, ref, new)
    with session.read() as store:
        if ref is not None:
            registry = Registry(store)
            applying = registry.applying(store, [resolve(store, ref)])
            roots = [(registry[graph], root) for graph, focus in applying.items() for root in focus if focus[root]]
            return _joined(registry, roots)
        if new is not None:
            return _for_new(store, new)
        if upload is not None:
            is_space = upload.strip("/")[:1] in ("", "@")
            return _for_new(store, "files", None if is_space else _directory(store, upload))
        return _described(store, Registry(store), _existing(store, name, directory))
