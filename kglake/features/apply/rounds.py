"""One round of `apply`: it runs a file's entries, and takes out what has left the file."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, TypeAlias

from kglake import wording
from kglake.errors import ConflictError, KglakeError, NotFoundError
from kglake.features.apply.file import ConfigFile, sections
from kglake.features.apply.holdings import list_holdings, record_holdings
from kglake.kernel.calls import Connection
from kglake.kernel.sections import Applied, Context, Holding, Section

Action: TypeAlias = Literal["add", "change", "keep", "remove", "release", "fail"]
# A file that loses at least this many entries, and more than this share of them, looks half saved.
_MANY_ENTRIES, _LARGE_SHARE = 3, 0.3
_MOST_PASSES = 3


@dataclass(frozen=True)
class ApplyStep:
    """What was done, or in a dry run would be, for one entry or for one thing that left the file.

    With the action `release`, the thing has left the file and stays in the catalog. `detail` says why.
    """

    section: str
    name: str
    action: Action
    commit: str | None = None
    detail: str = ""
    warnings: tuple[str, ...] = ()
    errors: tuple[str, ...] = ()


@dataclass(frozen=True)
class ApplyReport:
    """`name` is the one that the file gives itself, and `failures` counts the steps that failed."""

    name: str
    steps: tuple[ApplyStep, ...]
    failures: int

    @classmethod
    def of(cls, name: str, steps: Iterable[ApplyStep]) -> ApplyReport:
        done = tuple(steps)
        return cls(name, done, sum(each.action == "fail" for each in done))


def _attempt(work: Callable[[], Applied | None]) -> Applied | None:
    try:
        return work()
    except (KglakeError, OSError) as error:
        return Applied(errors=(str(error),), holds=())


def _step(section: str, name: str, action: Action, result: Applied) -> ApplyStep:
    action = "fail" if result.errors else action
    return ApplyStep(section, name, action, result.commit, result.detail, result.warnings, result.errors)


class Round:
    """`is_due` gets the keys of a section and of an entry. What is not due keeps what it holds."""

    def __init__(
        self,
        connection: Connection,
        file: ConfigFile,
        *,
        dry_run: bool = False,
        force: bool = False,
        is_due: Callable[[str, str], bool] = lambda *_: True,
    ) -> None:
        self._file, self._is_due, self._sections = file, is_due, sections()
        self._context = Context(connection, file.name, file.path.parent, dry_run, force)
        self._entries = {key: self._sections[key].entries(value) for key, value in file.values.items()}
        self._holdings = set(connection.run(list_holdings))
        self._to_repeat: list[tuple[str, str]] = []  # entries that read what a later one has changed
        self._readers: list[tuple[str, str]] = []

    def steps(self) -> Iterator[ApplyStep]:
        if doubt := self._doubt():
            if not self._context.dry_run:
                raise ConflictError(f"Nothing was applied. {doubt}")
            yield ApplyStep("", self._file.path.name, "fail", errors=(doubt,))
        for key, section in self._sections.items():
            if not section.read_each_other:
                yield from self._repeat()
            yield from self._follow(key)
        yield from self._repeat()
        for key in self._sections:
            if result := _attempt(partial(self._section(key).finish, self._file.values.get(key))):
                yield _step(key, "", "change" if result.has_changes else "keep", result)

    def _held(self, section: str, *, here: bool = True) -> list[Holding]:
        return sorted(it for it in self._holdings if it.section == section and (it.file == self._file.name) == here)

    def _doubt(self) -> str | None:
        """Why the file looks half saved, or like another of the same name. A renamed entry is no loss."""
        lost, had, net = list[str](), 0, 0
        for key in self._sections:
            before, now = {each.entry for each in self._held(key)}, set(self._entries.get(key, ()))
            lost += [f"{key} {each}".strip() for each in sorted(before - now)]
            had, net = had + len(before), net + max(len(before - now) - len(now - before), 0)
        is_large = net == had > 0 or (net >= _MANY_ENTRIES and net > had * _LARGE_SHARE)
        if self._context.force or not is_large:
            return None
        return (
            f"{self._file.path.name} lacks {len(lost)} of the {had} entries that {self._file.name!r} had: "
            f"{wording.some(lost)}. If it is another file, give it another name. If they should go, pass --force."
        )

    def _section(self, key: str) -> Section:
        held = {each.thing: each for each in self._held(key)}
        elsewhere = {each.thing for each in self._held(key, here=False)}
        listed = self._entries.get(key, {}).keys()
        return self._sections[key](replace(self._context, listed=listed, held=held, held_elsewhere=elsewhere))

    def _record(self, added: Iterable[Holding] = (), removed: Iterable[Holding] = ()) -> None:
        """At once, so that a run which is cut short leaves nothing that looks made by hand."""
        new, old = set(added) - self._holdings, set(removed) - set(added)
        if (new or old) and not self._context.dry_run:
            self._context.connection.run(record_holdings, sorted(new), sorted(old))
        self._holdings = (self._holdings - old) | new

    def _follow(self, key: str) -> Iterator[ApplyStep]:
        entries: Mapping[str, Any] = self._entries.get(key, {})
        known, failed, dropped = {each.entry for each in self._held(key)}, list[str](), set[tuple[str, str]]()
        for name, entry in entries.items():
            if not self._is_due(key, name):
                failed += [name] * (name not in known)
                continue
            result = _attempt(partial(self._apply, key, name, entry)) or Applied()
            yield _step(key, name, "keep" if not result.has_changes else "change" if name in known else "add", result)
            if result.errors:
                failed += [name] * (name not in known)
            elif result.holds is not None:
                dropped |= {(name, it.thing) for it in self._held(key) if it.thing not in result.holds}
        left = [each for each in self._held(key) if each.entry not in entries or (each.entry, each.thing) in dropped]
        still_held = {each.thing for each in set(self._held(key)).difference(left)}
        self._record(removed=[each for each in left if each.thing in still_held])
        for thing in sorted({each.thing for each in left} - still_held):
            yield from self._take_out(key, [each for each in left if each.thing == thing], failed)

    def _apply(self, key: str, name: str, entry: Any) -> Applied:
        section = self._section(key)
        present = set(section.present())
        try:
            result = section.apply(name, entry)
        except NotFoundError:
            if not (section.names_resources and self._context.is_behind):
                raise
            result = Applied(True, detail="not checked, since it names what the catalog does not have yet")
        things, held = (name,) if result.holds is None else result.holds, self._held(key)
        by_files = {each.thing for each in (*held, *self._held(key, here=False)) if not each.by_hand}
        by_hand = {each for each in things if {each, result.was} & present and not {each, result.was} & by_files}
        self._record(
            [Holding(self._file.name, key, name, each, each in by_hand, result.note) for each in things],
            [each for each in held if (each.entry == name and each.thing in things) or each.thing == result.was],
        )
        self._note_change(key, name, result)
        others = sorted({each.file for each in self._held(key, here=False) if each.thing in things})
        if others and result.has_changes:
            warning = f"The file {wording.some(others)} has this too. If the two differ, the last one applied holds."
            return replace(result, warnings=(*result.warnings, warning))
        return result

    def _note_change(self, key: str, name: str | None, result: Applied) -> None:
        if result.has_changes and self._context.dry_run:
            self._context = replace(self._context, is_behind=True)
        if self._sections[key].read_each_other:
            if result.commit:
                self._to_repeat = [each for each in self._readers if each != (key, name)]
            if name is not None and (key, name) not in self._readers:
                self._readers.append((key, name))

    def _repeat(self) -> Iterator[ApplyStep]:
        """SQL may read a table that a later entry describes. Left at that, the next `apply` would find more to do."""
        for _ in range(_MOST_PASSES):
            waiting, self._to_repeat = self._to_repeat, []
            for key, name in waiting:
                result = _attempt(partial(self._apply, key, name, self._entries[key][name]))
                if result and (result.commit or result.errors):
                    yield _step(key, name, "change", result)

    def _take_out(self, key: str, holdings: list[Holding], failed: list[str]) -> Iterator[ApplyStep]:
        thing, section = holdings[0].thing, self._section(key)
        if failed:
            detail = f"it has left the file, and stays until {wording.some(failed)} works, which may be its new name"
            yield ApplyStep(key, thing, "keep", detail=detail)
        elif others := sorted({each.file for each in self._held(key, here=False) if each.thing == thing}):
            self._record(removed=holdings)
            yield ApplyStep(key, thing, "release", detail=f"it stays, since the file {wording.some(others)} has it too")
        elif all(each.by_hand for each in holdings):
            self._record(removed=holdings)
            yield ApplyStep(key, thing, "release", detail="it stays, since it was there before the file named it")
        else:
            result = _attempt(partial(_removed, section, thing)) or Applied(detail="it was gone already")
            self._record(removed=() if result.errors else holdings)
            self._note_change(key, None, result)
            yield _step(key, thing, "remove", result)


def _removed(section: Section, thing: str) -> Applied | None:
    try:
        return section.remove(thing)
    except NotFoundError:
        return None
