"""The section `sync` of `kglake.yaml`."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any

from pydantic import create_model

from kglake.entry_points import TARGETS
from kglake.errors import PluginError
from kglake.features.sync.batches import Batch
from kglake.features.sync.config import DEFAULT_CONFIG, Config, RemoteConfig
from kglake.features.sync.imports import list_pulled, record_batch
from kglake.features.sync.rounds import Sync
from kglake.kernel.sections import Applied, Entry, Seconds, Section


def _model() -> Any:
    """A key for each target. One whose plug-in cannot be loaded fails when it runs, and stops nothing else."""
    keys: dict[str, Any] = {}
    for system in TARGETS.names():
        config: Any = RemoteConfig
        with suppress(PluginError):
            config = TARGETS.load(system).CONFIG
        keys[system] = create_model(system, __base__=config, every=(Seconds | None, None)), None
    return create_model("Targets", __base__=Entry, **keys)


class SyncSection(Section, key="sync"):
    """The catalogs to push to and pull from, each as its section of a sync config."""

    model = _model()
    order = 90

    @classmethod
    def entries(cls, value: Any) -> Mapping[str, Any]:
        return {system: entry for system, entry in value if entry}

    def present(self) -> Collection[str]:
        """Of those that are new in the file, since the answer can be long."""
        held = self.context.held
        return [it for it in self.context.listed if it in held or self.run(list_pulled, it)]

    def apply(self, key: str, entry: RemoteConfig) -> Applied:
        state = (self.context.folder / DEFAULT_CONFIG).with_suffix(".state")
        config = Config.read({key: entry.model_dump(exclude_unset=True, exclude={"every"}), "state": str(state)})
        (report,) = Sync(self.context.connection).sync(config=config, dry_run=self.dry_run)
        pulled, pushed = Applied.of(report.pulled) if report.pulled else Applied(), report.pushed
        sent = {verb: getattr(pushed, verb, 0) for verb in ("created", "updated", "deleted", "linked")}
        return Applied(
            pulled.has_changes or any(sent.values()),
            pulled.commit,
            ", ".join(f"{number:,} {verb} there" for verb, number in sent.items() if number),
            (*(pushed.warnings if pushed else ()), *pulled.warnings),
            (*report.errors, *map(str, pushed.failures if pushed else ())),
        )

    def remove(self, thing: str) -> Applied:
        report = self.run(record_batch, thing, Batch(is_whole=True), {}, True, self.dry_run)
        return Applied.of(report, "what was pulled is withdrawn, and what was pushed stays there")
