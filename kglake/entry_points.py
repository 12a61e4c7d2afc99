"""Finds plug-ins, kglake's own among them, by the entry points of the installed packages."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

from kglake.errors import PluginError

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

OWN = "kglake"


def _package_of(entry: EntryPoint) -> str:
    return OWN if entry.module.startswith(f"{OWN}.") else entry.dist.name if entry.dist else entry.module


@dataclass(frozen=True)
class Group:
    """One kind of plug-in. `members` are the attributes that each must have."""

    name: str
    noun: str
    members: Sequence[str]

    @cache  # noqa: B019  (the groups last as long as the process)
    def _entries(self) -> dict[str, list[EntryPoint]]:
        from importlib.metadata import entry_points  # here, since most commands need no plug-in

        found: dict[str, list[EntryPoint]] = {}
        for entry in entry_points(group=self.name):
            found.setdefault(entry.name.lower(), []).append(entry)
        if not any(_package_of(entry) == OWN for entries in found.values() for entry in entries):
            raise PluginError(f"kglake's own {self.noun} plug-ins are not registered. Install kglake again with pip.")
        return found

    def names(self) -> list[str]:
        return sorted(self._entries())

    def __contains__(self, name: str) -> bool:
        return name in self._entries()

    def packages(self, name: str) -> list[str]:
        """Those that offer the name. None can take a name from kglake itself."""
        packages = sorted(map(_package_of, self._entries()[name]))
        return [OWN] if OWN in packages else packages

    def title(self, name: str) -> str:
        return f"the {self.noun} plug-in {name!r} of the package {' and of '.join(self.packages(name))}"

    def load(self, name: str) -> Any:
        """Raises PluginError, which names the plug-in and its package."""
        package, *rivals = self.packages(name)
        entry = next(each for each in self._entries()[name] if _package_of(each) == package)
        if rivals:
            raise PluginError(f"Cannot choose {self.title(name)}. Uninstall all but one of them.")
        try:
            plugin = entry.load()
        except (Exception, SystemExit) as error:  # whatever its module does when it is imported
            raise PluginError(
                f"Cannot load {self.title(name)}: {type(error).__name__}: {error}. Reinstall or uninstall that package."
            ) from error
        if missing := [member for member in self.members if not hasattr(plugin, member)]:
            raise PluginError(f"Cannot use {self.title(name)}: {entry.value} has no {' and no '.join(missing)}.")
        return plugin


SOURCES = Group("kglake.sources", "source", ("locate", "scan"))
FORMATS = Group("kglake.formats", "format", ("media_type", "has_several_tables", "read"))
TARGETS = Group("kglake.targets", "target", ("CONFIG", "connect"))
