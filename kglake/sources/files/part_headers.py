"""Settles which parts of a table have a header. One part alone may not show it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from kglake.sources.files.options import ReadOptions
from kglake.sources.files.profiles.field_names import is_label
from kglake.sources.files.profiles.profile import TableProfile, keys_of
from kglake.sources.files.union import family_of


@dataclass(frozen=True)
class _Top:
    """A part's `names`, which are empty without a header, and whether each column holds numbers or dates."""

    names: tuple[str, ...]
    typed: tuple[bool, ...]

    @property
    def credit(self) -> float:
        """The share of its names that are usual ones, or stand above numbers or dates."""
        pairs = zip(self.names, self.typed, strict=True)
        return sum(bool(name) and (is_typed or is_label(name)) for name, is_typed in pairs) / len(self.names)

    def shares_a_name(self, other: _Top) -> bool:
        return any({name.casefold() for name in self.names} & {name.casefold() for name in other.names})


class PartHeaders:
    """In each of the `passes`, the caller starts a new union and takes every part through `read`."""

    def __init__(self) -> None:
        self._tops: dict[str, _Top] = {}
        self._header: _Top | None = None
        self._doubted: set[_Top] = set()
        self._headless = 0

    def passes(self) -> Iterator[None]:
        """There is a second only if the parts disagree."""
        yield
        counts = Counter(self._tops.values())
        named = [top for top in counts if any(top.names)]
        if len(counts) > 1 and named:
            best = max(named, key=lambda top: (top.credit, counts[top]))
            is_shared = sum(count for top, count in counts.items() if top.shares_a_name(best)) > 1
            self._header = best if best.credit or is_shared else None
            self._doubted = {
                top for top in counts if top.credit <= 0.5 and not (self._header and top.shares_a_name(best))
            }
        if self._doubted:
            yield

    def read(
        self, path: str, options: ReadOptions, read: Callable[[int | None], TableProfile | None]
    ) -> TableProfile | None:
        """`read` gives the part with that many rows of header, or for None as its `options` have it."""
        if (top := self._tops.get(path)) is None or top not in self._doubted:
            profile = read(None)
            if options.header_rows is None and (top := _top_of(profile)):
                self._tops[path] = top
            return profile
        header, is_text = self._header, not any(top.typed)
        if header and is_text and not any(top.names):
            profile = read(1)
            if (own := _top_of(profile)) and own.shares_a_name(header):
                return profile
        profile = read(0 if is_text or any(top.names) else None)
        self._headless += 1
        if profile and header and len(profile.root.members) == len(header.names):
            root, keys = profile.root, dict(zip(profile.root.members, keys_of(header.names), strict=True))
            root.members = {keys[key]: member for key, member in root.members.items()}
            root.kept = ({keys[key]: cell for key, cell in record.items()} for record in root.kept)
        return profile

    @property
    def warnings(self) -> tuple[str, ...]:
        named = ", and take the names of the others if they have as many columns" * bool(self._header)
        said = f"{self._headless:,} part(s) start with data and not with a header{named}; if not, use --header-rows 1"
        return (said,) if self._headless else ()


def _top_of(profile: TableProfile | None) -> _Top | None:
    if not profile or not profile.root.members or not profile.dialect or profile.dialect.header_rows is None:
        return None
    members = profile.root.members
    typed = (family_of(member) in ("numbers", "dates") for member in members.values())
    return _Top(tuple(name for name, _ in members), tuple(typed))
