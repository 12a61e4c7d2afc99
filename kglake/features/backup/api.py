"""`lake.check`, `lake.backup` and `lake.restore`."""

from __future__ import annotations

from pathlib import Path

from kglake.errors import InvalidInputError
from kglake.features.backup import backup, check, restore
from kglake.features.backup.backup import Backup
from kglake.kernel.calls import Calls, forward
from kglake.kernel.transport.local import Local
from kglake.kernel.user_files import PathLike


class Backups(Calls):
    check = forward(check.check)

    def backup(self, destination: PathLike, *, incomplete: bool = False) -> Backup:
        """Write the whole record, history, accounts and content included, to a new folder.

        It fails if any managed content cannot be read, unless it may be `incomplete`.
        """
        return backup.back_up(self._run, self._connection.home, Path(destination).expanduser(), incomplete=incomplete)

    def restore(self, source: PathLike, *, force: bool = False, dry_run: bool = False) -> Backup:
        """Make this home hold what a backup holds. It must be empty, unless `force`, and no server may hold it."""
        if not isinstance(self._connection.transport, Local):
            raise InvalidInputError("A server's catalog cannot be restored. Stop the server, and restore its home.")
        return restore.restore(
            self._connection.transport.service, Path(source).expanduser(), force=force, dry_run=dry_run
        )
