"""`lake.ls` and `lake.show`."""

from __future__ import annotations

from kglake.features.catalog import resources
from kglake.features.catalog.resources import Entry, Resource
from kglake.frozen import ResultList
from kglake.kernel.calls import Calls
from kglake.kernel.operation import gather
from kglake.kernel.times import State, spell_state


class Resources(Calls):
    def ls(self, path: str = "", *, recursive: bool = False, at: State | None = None) -> ResultList[Entry]:
        """What a directory, partitioned table or workbook holds. Without a path, the top. Now, or `at` a state."""
        return gather(lambda cursor, size: self._run(resources.ls, path, recursive, cursor, size, spell_state(at)))

    def show(self, ref: str, *, at: State | None = None) -> Resource:
        """All that is known about a resource, with its fields: now, or `at` a commit or a time."""
        return self._run(resources.show, ref, spell_state(at))
