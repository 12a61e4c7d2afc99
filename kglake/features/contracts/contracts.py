"""The operations on contracts: set, remove, list, and record the verdicts of a check.

A contract is stored as its text, and its rules are listed from that. The catalog and a checker thus agree on the rules,
and nothing of the document is lost.
"""

from __future__ import annotations

import hashlib
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from kglake.errors import ConflictError, NotFoundError, ParseError
from kglake.features.contracts.bindings import FieldFinder, bound_tables, document_of, match_objects, statements
from kglake.features.contracts.odcs import Document, read_contract
from kglake.features.contracts.rules import Rule, label, objects_of, rules_of, walk
from kglake.kernel.operation import Edit, Outcome, Session, operation
from kglake.model.checks import Check, CheckResult, CheckStatus, CheckWriter, read_result, worst_first
from kglake.model.contracts import CONTRACT, check_id, contracts_on, erase_contract, origin_of, results_of
from kglake.model.facts import Facts
from kglake.model.labels import Labels, clean_label
from kglake.model.refs import Resolver, fold, ref_of
from kglake.store.marks import Asserted
from kglake.store.remains import is_gone
from kglake.store.terms import DEFAULT_GRAPH, Pair, Term, iri, literal, text_of
from kglake.store.view import View
from kglake.store.vocabulary import DQV, KGL, RDF, RDFS
from kglake.wording import some

_LONGEST_SEEN = 500


@dataclass(frozen=True)
class Contract:
    """`ref` is what it was set on, and `tables` are those that it binds. `status` is the worst of its `results`.

    A rule that is not run does not lower the status, unless none has run. `text` and `results` are left out of a list.
    """

    ref: str
    iri: str
    name: str
    status: CheckStatus
    tables: tuple[str, ...]
    checked: datetime | None = None
    results: tuple[CheckResult, ...] = ()
    text: str | None = None


@dataclass(frozen=True)
class ContractReport:
    """The results of checking one contract, the worst first. `commit` stored them, and is None if nothing did."""

    ref: str
    name: str
    status: CheckStatus
    results: tuple[CheckResult, ...]
    commit: str | None = None
    warnings: tuple[str, ...] = ()

    @property
    def ok(self) -> bool:
        """Whether no rule failed or ended in an error."""
        return self.status not in ("failed", "error")


@dataclass(frozen=True)
class Binding:
    """What a checker needs of a contract. `tables` has the REF of each bound object. `asked` are to be checked."""

    ref: str
    iri: str
    name: str
    text: str
    tables: Mapping[str, str]
    asked: tuple[str, ...]


@dataclass(frozen=True)
class Verdict:
    """On the rule with that id. Neither `value` nor `seen` may be a cell's value."""

    rule: str
    status: CheckStatus
    value: float | None = None
    seen: str | None = None


def status_of(results: Sequence[CheckResult]) -> CheckStatus:
    return next((each.status for each in worst_first(results) if each.status != "not run"), "not run")


def result_of(rule: Rule, name: str, verdict: Verdict | None = None, time: datetime | None = None) -> CheckResult:
    """Without a verdict it is not run. `name` is the contract's."""
    verdict = verdict or Verdict(rule.id, "not run", seen=rule.hindrance)
    seen, has_run = verdict.seen and verdict.seen[:_LONGEST_SEEN], verdict.status not in ("not run", "error")
    is_measured = has_run and seen and (verdict.value is not None or rule.metric == "sql")
    expected = rule.expected if is_measured else None
    detail = f"{seen}, and must be {expected}" if is_measured and verdict.status != "passed" else seen
    value = verdict.value if verdict.value is not None and math.isfinite(verdict.value) else None
    said = rule.name, f"contract {name}", rule.metric[:80], verdict.status, time, value, detail
    return CheckResult(*said, expected=expected, seen=seen if has_run else None)


def _name(view: View, contract: Term) -> str:
    return Facts(view, contract).get(RDFS.label) or ""


def _target(view: View, contract: Term) -> Term:
    return min(view.objects(contract, KGL.contractOn), default=contract)


def _all(view: View) -> list[Term]:
    found = {s for s, _, _, _ in view.match(p=KGL.contractOn) if s in CONTRACT}
    return sorted(found, key=lambda each: (ref_of(view, _target(view, each)), each))


def _resolve(view: View, ref: str) -> Term:
    """A table that a scan found gone can still have a contract."""
    gone = None if (found := Resolver(view).find(ref)) else Resolver(view, ever=True).find(ref)
    return found or (gone if gone and contracts_on(view, gone) else Resolver(view).resolve(ref))


def _within(view: View, ref: str | None) -> list[Term]:
    """The contracts that are set on a resource or below it, or that bind a table there."""
    if ref is None:
        return _all(view)
    resource = _resolve(view, ref)
    if view.has(resource, RDF.type, KGL.Table):
        return contracts_on(view, resource)
    top = ref_of(view, resource)
    places = {it: (_target(view, it), *view.objects(it, KGL.boundTable)) for it in _all(view)}
    return [it for it, ends in places.items() if any(_lies_in(ref_of(view, end), top) for end in ends)]


def _lies_in(path: str, top: str) -> bool:
    return path == top or path.startswith((f"{top}/", *[f"{top}."] * ("://" in top)))


def _none_on(ref: str) -> NotFoundError:
    return NotFoundError(
        f"{ref} has no contract. Write one with `kglake contract draft`, and `kglake contract set` it."
    )


def _read(view: View, contract: Term, *, in_full: bool) -> Contract:
    results = worst_first([read_result(view, each) for each in results_of(view, contract).values()])
    return Contract(
        ref_of(view, _target(view, contract)),
        text_of(contract),
        _name(view, contract),
        status_of(results),
        tuple(sorted(ref_of(view, each) for each in view.objects(contract, KGL.boundTable))),
        max((each.time for each in results if each.time), default=None, key=datetime.timestamp),
        results if in_full else (),
        Facts(view, contract).get(KGL.contractText) if in_full else None,
    )


@operation("GET", "/contracts")
def list_contracts(session: Session, ref: str | None = None) -> tuple[Contract, ...]:
    """List the contracts: all, or those on a table or in a folder."""
    with session.read() as view:
        return tuple(_read(view, each, in_full=False) for each in _within(view, ref))


@operation("GET", "/contracts/show")
def show_contract(session: Session, ref: str) -> Contract:
    """Give the contract that was set on a table or folder, or else one that binds the table, with its last results."""
    with session.read() as view:
        if not (found := contracts_on(view, _resolve(view, ref))):
            raise _none_on(ref)
        return _read(view, found[0], in_full=True)


@operation("GET", "/contracts/bindings")
def contract_bindings(session: Session, ref: str | None = None) -> tuple[Binding, ...]:
    """Give what a client needs to check the contracts: all, or those on a table or in a folder."""
    with session.read() as view:
        found, top = [], None if ref is None else ref_of(view, _resolve(view, ref))
        for contract in _within(view, ref):
            target, text = ref_of(view, _target(view, contract)), Facts(view, contract).get(KGL.contractText) or ""
            try:
                document = read_contract(text)
            except ParseError:  # as raw RDF can leave it, and as the client will report
                found.append(Binding(target, text_of(contract), _name(view, contract), text, {}, ()))
                continue
            tables = {name: ref_of(view, it) for name, it in bound_tables(view, contract, document).items()}
            if view.has(_target(view, contract), RDF.type, KGL.Table) and tables:
                asked = list(tables)
            elif top is None or _lies_in(target, top):
                asked = [each.name for each in objects_of(document)]
            else:
                asked = [name for name, path in tables.items() if _lies_in(path, top)]
            found.append(Binding(target, text_of(contract), _name(view, contract), text, tables, tuple(asked)))
        if ref is not None and not found:
            raise _none_on(ref)
        return tuple(found)


def _annotate(edit: Edit, contract: Term, document: Document, tables: Mapping[str, Term]) -> None:
    """What is gone keeps its tags, since what was made from it still holds its data."""
    labels, origin = Labels(edit.claims), origin_of(contract)
    before = (each for each in edit.claims.annotated_by(origin) if not is_gone(edit.draft, each))
    said = defaultdict[Term, list[Pair]](list, {each: [] for each in before})
    for subject, pairs in statements(edit.draft, labels, document, tables):
        said[subject] += pairs
    for subject, pairs in said.items():
        edit.claims.annotate(origin, subject, pairs)
    labels.tidy()


def _replace(edit: Edit, old: Term, new: Term) -> None:
    """The new contract takes over the tags that the old one gave to what is gone."""
    claims = edit.claims
    for subject in sorted(each for each in claims.annotated_by(origin_of(old)) if is_gone(edit.draft, each)):
        said = (pair for pair, origins in claims.holders(subject).items() if origin_of(old) in origins)
        claims.annotate(origin_of(new), subject, [pair for pair in said if pair[0] == KGL.tag])
    erase_contract(claims, old)


def _store_results(
    edit: Edit, contract: Term, document: Document, tables: Mapping[str, Term], verdicts: Mapping[str, Verdict] | None
) -> None:
    """Without verdicts, each rule keeps its result or is not run, and the results of former rules go."""
    view, name, now = Asserted(edit.draft), _name(edit.draft, contract), datetime.now(UTC)
    target, fields, stored = _target(view, contract), FieldFinder(view), results_of(view, contract)
    writers, kept = dict[Term, CheckWriter](), set[Term]()
    objects = {each.name: each for each in objects_of(document)}
    for rule in rules_of(document):
        table, verdict = tables.get(rule.table), verdicts and verdicts.get(rule.id)
        is_apart = tables and not table and view.has(target, RDF.type, KGL.Table)
        if is_apart or (verdicts is not None and not verdict):
            kept.update([stored[rule.id]] if rule.id in stored and not is_apart else [])
            continue
        query = fold(str(rule.argument)) if rule.metric == "sql" else None
        others = [
            it
            for key, it in tables.items()
            if (rule.other and key == rule.other[0])
            or (query and any(fold(each.partition(".")[0]) in query for each in (key, objects[key].stored_name)))
        ]
        # A rule of a table that is gone stays on that table.
        on = table or min(view.objects(stored[rule.id], DQV.computedOn) if rule.id in stored else (), default=target)
        if on not in writers:
            writers[on] = CheckWriter(edit, f"contract {name}", on)
        field, result = (
            table and fields.at(table, rule.path),
            result_of(rule, name, verdict or None, now if verdict else None),
        )
        kept.add(writers[on].put(Check(check_id(contract, rule.id), on, result, field, tuple(set(others) - {on}))))
    for each in set(stored.values()) - kept:
        edit.claims.erase(each)


@operation("POST", "/contracts/set")
def set_contract(session: Session, ref: str, text: str, file_name: str | None = None, dry_run: bool = False) -> Outcome:
    """Bind a contract to a table, or to the tables in a folder, in the place of the one that was set there."""
    document = read_contract(text, file_name or "The contract")
    name = clean_label(" ".join((document.name or document.id).split()), "A contract's name or id")
    with session.edit() as edit:
        draft = edit.draft
        target = Resolver(draft).resolve(ref)
        tables = match_objects(draft, target, document)
        # A contract stays hidden with every table that it ever bound, so one that binds others gets a new IRI.
        contract = CONTRACT[hashlib.sha256(" ".join([target, *sorted(tables.values())]).encode()).hexdigest()[:24]]
        for old in set(draft.subjects(KGL.contractOn, target)) - {contract}:
            _replace(edit, old, contract)
        pairs = [(RDF.type, KGL.Contract), (RDFS.label, literal(name)), (KGL.contractOn, target)]
        pairs += [(KGL.contractText, literal(text)), *((KGL.boundTable, each) for each in tables.values())]
        new, present = {(contract, p, o, DEFAULT_GRAPH) for p, o in pairs}, set(Asserted(draft).match(contract))
        edit.claims.remove(present - new, veto=False)
        edit.claims.add(new - present)
        _annotate(edit, contract, document, tables)
        _store_results(edit, contract, document, tables, None)
        edit.warnings += _doubts(draft, target, document, tables)
        return edit.commit(f"Set the contract on {ref_of(draft, target)}", dry_run=dry_run)


def _doubts(view: View, target: Term, document: Document, tables: Mapping[str, Term]) -> list[str]:
    found, fields, ref = [], FieldFinder(view), ref_of(view, target)
    if unbound := [each.name for each in objects_of(document) if each.name not in tables]:
        if tables and view.has(target, RDF.type, KGL.Table):
            found.append(f"These objects are not checked, unless the contract is set on a folder: {some(unbound)}.")
        else:
            found.append(f"No table at {ref} has the name of these objects, so their checks fail: {some(unbound)}.")
    for each in (each for each in document.objects if each.name in tables):
        if lacking := [label(path) for path, _ in walk(each.properties) if not fields.at(tables[each.name], path)]:
            found.append(f"The catalog knows no such columns of {ref_of(view, tables[each.name])}: {some(lacking)}.")
    if idle := [each.name for each in rules_of(document) if each.hindrance]:
        found.append(f"These rules cannot be run, and are reported so: {some(idle, 5)}.")
    return found


@operation("POST", "/contracts/remove")
def remove_contract(session: Session, ref: str, dry_run: bool = False) -> Outcome:
    """Remove the contract that was set on a table or folder, with its results and all that only it said."""
    with session.edit() as edit:
        draft, target = edit.draft, _resolve(edit.draft, ref)
        if not (found := contracts_on(draft, target)):
            raise _none_on(ref)
        if (holder := _target(draft, found[0])) != target:
            raise ConflictError(f"The contract on {ref} was set on {ref_of(draft, holder)}. Remove or change it there.")
        for each in list(draft.subjects(KGL.contractOn, target)):
            erase_contract(edit.claims, each)
        Labels(edit.claims).tidy()
        return edit.commit(f"Remove the contract on {ref_of(draft, target)}", dry_run=dry_run)


@operation("POST", "/contracts/record")
def record_verdicts(session: Session, contract: str, verdicts: Sequence[Verdict]) -> Outcome:
    """Store the verdicts of a check of the contract with this IRI. Those on rules that it no longer has are dropped."""
    with session.edit() as edit:
        draft = edit.draft
        if (term := iri(contract)) not in CONTRACT or not draft.has(term, KGL.contractOn):
            raise NotFoundError("The contract was removed or replaced meanwhile. Check it again.")
        document = document_of(draft, term)
        tables = bound_tables(draft, term, document)
        _annotate(edit, term, document, tables)  # for the columns that have come since it was set
        _store_results(edit, term, document, tables, {each.rule: each for each in verdicts})
        return edit.commit(f"Check the contract on {ref_of(draft, _target(draft, term))}", observed=True)
