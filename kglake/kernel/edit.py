"""The write path: permission, shapes and guards, and then inference, schemas and the commit."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING

from kglake.access.assigners import lift_overtaken_blocks, note_assigners
from kglake.access.authors import Authors
from kglake.access.folders import settle_folders
from kglake.access.guards import GUARDING, MEMBER_LINKS, guard_of, settle_guards
from kglake.access.holds import hold_alike, hold_moved
from kglake.access.loose_rdf import check_loose_rdf
from kglake.access.makers import claim_new
from kglake.access.protection import named, protect
from kglake.access.rule import Account, decide
from kglake.access.safeguards import Proposal, Purpose
from kglake.access.strangers import remove_strangers
from kglake.access.tag_losses import may_lose_tags, sentences, tag_losses
from kglake.access.tag_rights import check_tags
from kglake.access.view_drafts import changed, finish
from kglake.access.weakened_tags import disarmed
from kglake.access.writes import Permit
from kglake.errors import ConflictError
from kglake.kernel.attempts import Attempt
from kglake.kernel.features import load
from kglake.reasoning.reasoner import Reasoner
from kglake.settings import Settings
from kglake.store.claims import Claims
from kglake.store.declarations import declare, is_declaration, tidy
from kglake.store.delta import Delta, sizes
from kglake.store.draft import Draft
from kglake.store.marks import Asserted
from kglake.store.plan_edges import settle_members
from kglake.store.remains import settle_remains
from kglake.store.repository import Repository
from kglake.store.stated_edges import settle_stated_edges
from kglake.store.states import States
from kglake.store.store import Store
from kglake.store.terms import Quad, Term
from kglake.store.twins import merge_into_public, reuse_known
from kglake.store.vocabulary import KGL, RDF, TAG

if TYPE_CHECKING:
    from kglake.access.view import AccountView
    from kglake.kernel.schema_gate import SchemaGate


class StaleDraftError(Exception):
    """A commit has changed something that a draft on a snapshot read. Draft it again."""


@dataclass(frozen=True)
class Outcome:
    """What a write did. `commit` is None if nothing changed, and in a dry run.

    `added` and `removed` count asserted triples, and the other two counts inferred ones.
    """

    commit: str | None
    added: int
    removed: int
    inferred_added: int = 0
    inferred_removed: int = 0
    warnings: tuple[str, ...] = ()


def printable(message: str) -> str:
    """A commit message of one line and bounded length."""
    line = " ".join(message.encode(errors="replace").decode().split())
    return line if len(line) <= 500 else line[:499] + "…"


def _repair(draft: Draft) -> None:
    for module in load("repairs"):
        module.repair(draft)


def _settle_lineage(draft: Draft) -> None:
    settle_stated_edges(draft, settle_members(draft))
    settle_remains(draft)


def _losses(draft: Draft, view: AccountView | None) -> list[str]:
    """Of an inferred change to the whole catalog, as an account with this view may know of them."""
    if not may_lose_tags(draft.removed, draft.added):
        return []

    def seen(quads: Collection[Quad]) -> list[Quad]:
        lasting = (quad for quad in quads if quad[0] not in draft.moved and quad[2] not in draft.moved)
        return [quad for quad in lasting if not (view and any(map(view.sight.hides, quad)))]

    return sentences(tag_losses(view.store if view else draft.base, seen(draft.removed), seen(draft.added)))


def _as_seen(draft: Draft, view: AccountView, settings: Settings) -> Draft:
    """A change to the whole catalog as a change to an account's view, with the inferences that it has there."""
    asked, held = Delta.of(draft.removed, draft.added), Asserted(view.store)
    gone = {quad for quad in asked.removed if not quad[3] and held.has(*quad)}
    come = {quad for quad in asked.added if not (quad[3] or any(map(view.sight.hides, quad)) or held.has(*quad))}
    finish(seen := changed(view.store, gone, come), Reasoner(settings))
    return seen


class Edit:
    """A change in the making. Nothing is stored until `commit`."""

    def __init__(self, repository: Repository, draft: Draft, authors: Authors) -> None:
        self._repository, self.draft, self.authors, self.actor = repository, draft, authors, authors.actor
        self.purpose: Purpose = "statement"
        self.may_disarm = True  # if not, a change that weakens a sensitive tag is refused and not only told of
        self.states: States = repository
        self.claims = Claims(draft)
        self.warnings = draft.warnings
        self.named: Collection[Term] | None = None  # if set, schemas bind only these
        self.gate: Callable[[States], SchemaGate] | None = None  # the session sets it; a migration has none
        self.attempt = Attempt()
        self.assistant: str | None = None
        self._is_observed = False
        self.rejoin: Callable[[], None] | None = None  # set while it is drafted on a snapshot

    def take_turn(self) -> None:
        """From here on no other write comes in between. Raises `StaleDraftError` if one that matters already has."""
        rejoin, self.rejoin = self.rejoin, None
        if rejoin:
            rejoin()

    def rest_on(self, whole: Store, view: AccountView | None) -> None:
        """Go on with the present in place of a snapshot that gave the same answers."""
        self.draft.base, self.states = whole, self._repository

    def commit(self, message: str, *, dry_run: bool = False, trusted: bool = True, observed: bool = False) -> Outcome:
        """A `trusted` change was built by our own typed code, and skips the built-in shapes.

        What a scan or an import `observed` is stored even if it breaks a schema, with a warning.
        """
        from kglake.store.shacl import gate, registry  # here, so that a command that only reads starts sooner

        self.take_turn()
        if not trusted:
            reuse_known(self.draft)
        self._permit()
        if not trusted:
            gate.enforce(self.draft)
        registry.keep_whole(self.draft)
        self._is_observed = observed
        commit = self._store(printable(f"Through {self.assistant}: {message}" if self.assistant else message), dry_run)
        if commit:
            self.attempt.can_repeat = False
        return Outcome(commit, *sizes(self.draft.removed, self.draft.added), tuple(self.warnings))

    def is_value_anywhere(self, predicate: Term, value: Term) -> bool:
        """Whether anything had it before this change, even what is hidden or gone."""
        return self.draft.base.has(None, predicate, value, None)

    def may_write(self, resource: Term) -> bool:
        """For what a change adds by the way, and leaves out if it would have the whole change refused."""
        return True

    def sees_all_of(self, table: Term) -> bool:
        """Whether the draft has all of a table's fields, and every link to it and to them."""
        return True

    def _permit(self) -> None:
        protect(self.draft, self.actor)
        if self.purpose == "revert":
            _repair(self.draft)

    def _settle_tags(self, draft: Draft) -> list[str]:
        """What follows for tags from a change that is allowed. Gives what to tell someone who sees all of the draft."""
        notes = [] if self.authors.is_limited else remove_strangers(draft) + merge_into_public(draft)
        if (weakened := disarmed(draft)) and not self.may_disarm:
            lines = ["Nothing was stored, since afterwards:", *weakened[:10], "If that is meant, pass --force."]
            raise ConflictError("\n  ".join(lines))
        notes += weakened
        if self.authors.has_accounts:
            note_assigners(draft, self.authors)
            notes += lift_overtaken_blocks(draft, self.authors)
        return notes

    def _store(self, message: str, dry_run: bool) -> str | None:
        _settle_lineage(self.draft)
        settle_folders(self.draft)
        self.warnings += self._settle_tags(self.draft) + hold_moved(self.draft) + hold_alike(self.draft)
        settle_guards(self.draft)
        return self._finish(self.draft, message, dry_run)

    def _finish(self, draft: Draft, message: str, dry_run: bool) -> str | None:
        """Infer and store a change to the whole catalog, and say what it breaks and takes a sensitive tag off."""
        return self._repository.commit(draft, self.actor, message, dry_run=dry_run, inferred=self._review)

    def _review(self, draft: Draft) -> None:
        self.warnings += self._breaches(draft, self.states) + _losses(draft, None)

    def _breaches(self, seen: Draft, states: States) -> list[str]:
        """Raises if the schemas refuse the change. `seen` is all that the actor may know of it, with its inferences."""
        return self.gate(states).check(seen, observed=self._is_observed, named=self.named) if self.gate else []


class OperatorEdit(Edit):
    """The operator's change in a home with accounts. A graph that it makes is the default admin's."""

    def _permit(self) -> None:
        super()._permit()
        claim_new(self.draft, None)


class ServiceEdit(Edit):
    """A change to the whole catalog by the commands for files and permissions, which ask the rule themselves."""

    def __init__(
        self, repository: Repository, draft: Draft, authors: Authors, view: AccountView | None, settings: Settings
    ) -> None:
        super().__init__(repository, draft, authors)
        self._view, self._settings, self._told = view, settings, list[str]()

    def _permit(self) -> None:
        """The command has asked."""

    def _review(self, draft: Draft) -> None:
        from kglake.store.shacl.registry import has_schemas

        self.attempt.can_repeat = False  # the command may have read an upload, or moved content
        if has_schemas(draft):
            view = self._view
            self._told = self._breaches(_as_seen(draft, view, self._settings) if view else draft, view or self.states)
        self._told += _losses(draft, self._view)

    def _store(self, message: str, dry_run: bool) -> str | None:
        said = len(self.warnings)
        self.draft.stated.clear()  # a file command copies tags, and assigns none
        commit = super()._store(message, dry_run)
        self.warnings[said:] = self._told  # those of inference can name what is hidden
        return commit


class ViewEdit(Edit):
    """An account's change. It is made to its view, so no error, hint, warning or count can come from what is hidden."""

    def __init__(
        self,
        repository: Repository,
        whole: Draft,
        view: AccountView,
        account: Account,
        authors: Authors,
        settings: Settings,
        snapshot: Store | None = None,
    ) -> None:
        super().__init__(repository, Draft(snapshot or view.store), authors)
        self.states, self._view, self._whole, self._account, self._settings = view, view, whole, account, settings

    def rest_on(self, whole: Store, view: AccountView | None) -> None:
        assert view
        self._whole.base, self.draft.base, self.states, self._view = whole, view.store, view, view

    def is_value_anywhere(self, predicate: Term, value: Term) -> bool:
        return self._whole.base.has(None, predicate, value, None)

    def may_write(self, resource: Term) -> bool:
        return "w" in decide(self._account, guard_of(self._whole.base, resource)).rights

    def sees_all_of(self, table: Term) -> bool:
        whole = Asserted(self._whole.base)
        ends = [table, *whole.objects(table, KGL.hasField)]
        return all(self.draft.base.has(*quad) for end in ends for quad in whole.match(o=end))

    def _permit(self) -> None:
        super()._permit()
        asked, whole, claims = Delta.of(self.draft.removed, self.draft.added), self._whole, Claims(self._whole)
        # A tag that has lost its last visible use may still have hidden ones.
        undeclared = {s for s, p, o, g in asked.removed if p == RDF.type and is_declaration((s, p, o, g))}
        whole.retract_quads([quad for quad in asked.removed if not (quad[0] in undeclared and is_declaration(quad))])
        whole.assert_quads(asked.added)
        whole.remove(asked.bookkeeping_removed)
        whole.add(asked.bookkeeping_added)
        tidy(claims, undeclared)
        claim_new(whole, self._account)
        settle_folders(whole)
        self.warnings += hold_moved(whole)
        settle_guards(whole)
        Permit(self._account, self._view, asked, whole).check()
        if not self._account.is_admin:
            change = Proposal(whole, self.purpose, self._account, self.authors, self._view.store, self.warnings)
            check_tags(change, self._settings)
            for module in load("checks"):
                module.check(change)
            check_loose_rdf(change)
        if self.purpose != "statement":
            _repair(whole)
        if alike := hold_alike(whole):  # only now, since it needs no right on what the files are like
            self.warnings += alike
            settle_guards(whole)
        for s, _, o, _ in sorted(quad for quad in asked.added if quad[1] in MEMBER_LINKS and not quad[3]):
            if whole.object(s, *GUARDING) != whole.object(o, *GUARDING) and self._view.store.has(o):
                self.warnings.append(f"{named(self.draft, o)} keeps its permissions, and does not take those of {s}.")

    def _store(self, message: str, dry_run: bool) -> str | None:
        self._whole.stated, self._whole.moved = self.draft.stated, dict(self.draft.moved)
        self.warnings += self._settle_tags(self.draft)
        _settle_lineage(self._whole)
        # A view declares each tag that raw RDF only names, so the catalog may lack one that the account found.
        for tag in {o for _, p, o, g in self._whole.added if p == KGL.tag and o in TAG and not g}:
            declare(Claims(self._whole), tag)
        self._settle_tags(self._whole)
        if self.draft or self.draft.asked_removals:
            Reasoner(self._settings).infer(self.draft)
        return self._finish(self._whole, message, dry_run)

    def _review(self, draft: Draft) -> None:
        self.warnings += self._breaches(self.draft, self._view) + _losses(draft, self._view)
