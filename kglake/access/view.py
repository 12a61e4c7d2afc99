"""An account's view: the view that it shares with others, and in memory a layer with what only it may see."""

from __future__ import annotations

import secrets
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from itertools import chain, count
from pathlib import Path

from kglake.access.clearance import Clearance
from kglake.access.inherited import from_hidden, put_inherited
from kglake.access.ledger import LARGE_BYTES, Ledger
from kglake.access.rule import Account
from kglake.access.seen_history import LayerHistory
from kglake.access.shared_view import SharedView
from kglake.access.sight import LayerSight
from kglake.access.view_drafts import changed, finish, made_equal, naming, replayed, seen_about
from kglake.access.view_states import STEP, Held, Source, ViewStates, refuse_purged
from kglake.errors import StorageError, UnavailableError
from kglake.reasoning.reasoner import Reasoner
from kglake.settings import Settings
from kglake.store.collector import collector_paused
from kglake.store.links import TEMPORARY
from kglake.store.log import PURGED, START, Log, Position
from kglake.store.overlay import Overlay
from kglake.store.patch import Patch
from kglake.store.states import Destination
from kglake.store.store import Store
from kglake.store.vocabulary import KGL

# A layer follows the shared view's changes for as long as that is cheaper than making it again. A byte of the patch
# log costs as much as this many of the layer.
_COMPRESSION, _ALWAYS_FOLLOWED = 8, 2000
_LONGEST_STEP_OF_A_TRAIL = 4_000_000


def failure(error: OSError) -> StorageError:
    return StorageError(f"Cannot make your view of the catalog: {error.strerror or error}.")


class AccountView(ViewStates):
    """It is read only while it is in step with `shared`, so that the account's own rights decide in every state.

    `place` gives the shared view for its clearance, inside the catalog's `read`. `layer` is how it differs from that.
    """

    shared: SharedView

    def __init__(
        self,
        source: Source,
        ledger: Ledger,
        settings: Settings,
        account: Account,
        place: Callable[[AccountView, Source, SharedView | None], SharedView],
    ) -> None:
        super().__init__(source, ledger, settings)
        self.account, self.clearance, self._place = account, Clearance(ledger, account), place
        self.layer: Patch | None = None
        self._version: int | None = None
        self._mark, self._turnings = Position("", START), 0
        self._trail, self.used_at = _Trail(), float("-inf")  # by the monotonic clock

    def _is_in_step(self) -> bool:
        return self._version is not None and self._version == self.shared.version

    @contextmanager
    def read(self) -> Iterator[Store]:
        while True:
            with self._lock.shared(), self.shared.read():
                if self._is_in_step():
                    yield self.store
                    return
            self.catch_up()

    def patch_log(self) -> tuple[Path, Position]:
        return self._trail.up_to(self.shared, self.layer)

    def locate(self, at: str | None) -> Destination:
        return replace(self._way_to(at, self.shared.patch_log()[1].offset), shared=self.shared, layer=self.layer)

    def _is_current(self) -> bool:
        return self.head == self._source.head and self._is_in_step() and self.shared.is_usable()

    def catch_up(self) -> None:
        if self._is_current():
            return
        try:
            with self._lock.exclusive():
                for attempt in count():
                    if self._is_current() or self._follow(self._source, is_hurried=attempt > 0):
                        break
        except OSError as error:
            with self._source.read():  # which waits for a purge to end
                refuse_purged(self._source, self.ledger)
            raise failure(error) from error
        self.shared.keep()

    def _follow(self, source: Source, *, is_hurried: bool) -> bool:
        """The rights, the shared view and the layer must be those of one commit. Says whether it came to that.

        The shared view catches up while writers go on. If it `is_hurried`, they wait while it takes their last commits.
        """
        name = self.account.name
        self.ledger.follow(source.head.offset)
        with source.read():
            shared = self._place(self, source, None)
        with shared.turn:
            if shared.is_behind(source):
                with shared.changing():
                    shared.follow(source, name)
            shared.admit(name)
            with shared.changing() if is_hurried else nullcontext(), source.read() as whole, collector_paused():
                if self._place(self, source, shared) is not shared:
                    return False
                if shared.is_behind(source):
                    if not is_hurried:
                        return False
                    shared.follow(Held(whole, source.head), name)
                self._join(shared, whole)
        return True

    def _join(self, shared: SharedView, whole: Store) -> None:
        is_same = self._version is not None and shared is self.shared and shared.turnings == self._turnings
        if self._version is not None and shared is not self.shared:
            self.shared.names.discard(self.account.name)
        self.shared, self._version = shared, None
        if self.clearance.private:
            self.layer = self._lay(whole, is_same=is_same).layer
        else:
            self.store, self.sight, self.history, self.layer = shared.store, shared.sight, shared.history, None
        self._digested, self._mark, self._turnings = len(self.ledger.digests), shared.patch_log()[1], shared.turnings
        self._arrive(shared.head)
        self._version = shared.version

    def _lay(self, whole: Store, *, is_same: bool) -> Overlay:
        """Bring the layer up to date, or make it again."""
        ledger, shared, first = self.ledger, self.shared, self._digested
        sight, has_rules = LayerSight(shared.sight, self.clearance.private), whole.has(p=KGL.ruleClause)
        if (moved := self._move_to_follow(sight) if is_same else None) is not None:
            assert isinstance(self.store, Overlay) and isinstance(self.history, LayerHistory)
            store, history, news = self.store, self.history, ledger.digests[first:]
            store.stay_behind(moved)
            hidden = {term for digest in news for term in digest.named if sight.hides(term)}
            draft = changed(store, *next(replayed(ledger, news, hidden)))
            doubted = {term for digest in news for term in digest.retagged}
            touched, commits = doubted.union(*(digest.subjects() for digest in news)), range(first, len(ledger.digests))
        else:
            store, history = Overlay(shared.store), LayerHistory(ledger, sight, shared.history)
            self._reasoner, stale = (
                Reasoner(self._settings),
                naming(whole, filter(ledger.first.__contains__, sight.shown)),
            )
            draft = made_equal(store, stale, seen_about(whole, sight, stale))
            touched = doubted = stale.union(store.subjects(KGL.tagFromHidden, None) if has_rules else ())
            # The old path of what has left a directory shows with that directory.
            left = (ledger.former_members.get(term, ()) for term in sight.shown)
            commits = sorted(set(ledger.commits_naming(chain(sight.shown, *left))))  # type: ignore[assignment]
        self.store, self.sight, self.history = store, sight, history
        put_inherited(draft, from_hidden(whole, store, sight.hides, touched))
        ruled = Held(whole, shared.head).read if has_rules else None
        draft = self._finished(draft, partial(finish, reasoner=self._reasoner), ruled, doubted)
        history.tell(draft, sight, commits)
        store.apply(Patch.of(draft.removed, draft.added))
        return store

    def _move_to_follow(self, sight: LayerSight) -> Patch | None:
        """What the shared view has done meanwhile, if the layer can go on by replaying the new commits."""
        if not (self.layer and isinstance(self.sight, LayerSight)):
            return None
        first, known = self._digested, self.ledger.first
        if any(known.get(term, first) < first for term in sight.shown ^ self.sight.shown):
            return None
        if self.shared.head.offset - self.head.offset > LARGE_BYTES:
            return None
        return self.shared.patch_since(self._mark, _ALWAYS_FOLLOWED + len(self.layer.added) // _COMPRESSION)


class _Trail:
    """An account's own patch log, written only when someone follows it.

    Each record leads from one state that the account read to another. The shared view's may pass through others.
    """

    def __init__(self) -> None:
        self._guard = threading.Lock()
        self._log: Log | None = None
        self._end, self._mark = START, Position("", START)
        self._layer: Patch | None = None
        self._remove: Callable[[], object] = lambda: None

    def up_to(self, shared: SharedView, layer: Patch | None) -> tuple[Path, Position]:
        with self._guard:
            try:
                return self._extend(shared, layer)
            except FileNotFoundError:
                raise UnavailableError(PURGED) from None
            except OSError as error:
                raise failure(error) from error

    def _extend(self, shared: SharedView, layer: Patch | None) -> tuple[Path, Position]:
        (path, mark), log = shared.patch_log(), self._log
        is_beside = log and log.path.parent == path.parent
        if (
            not log
            or (moved := shared.patch_since(self._mark, _LONGEST_STEP_OF_A_TRAIL) if is_beside else None) is None
        ):
            self._remove()
            log, self._end = Log.write(path.with_name(secrets.token_hex(8) + TEMPORARY)), START
            self._log, self._remove = log, weakref.finalize(self, log.path.unlink, missing_ok=True)
        elif mark != self._mark or layer is not self._layer:
            step = Patch.across(filter(None, [self._layer and self._layer.inverse(), moved, layer]))
            if step.removed or step.added:
                self._end = log.append(self._end, STEP, step, durable=False)
        self._mark, self._layer = mark, layer
        return log.path, Position(log.epoch, self._end)
