"""Runs pushes and pulls in the caller's process, so that a kglake server opens no connection and sees no credential."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, fields, replace
from json import JSONDecodeError
from typing import TYPE_CHECKING

from kglake.entry_points import OWN, TARGETS
from kglake.errors import InvalidInputError, KglakeError, PluginError
from kglake.features.sync.batches import Batch, Sent
from kglake.features.sync.config import Config, ConfigSource, RemoteConfig, System
from kglake.features.sync.connector import Connector, Target
from kglake.features.sync.imports import ImportReport, list_pulled, record_batch
from kglake.features.sync.push import Push, PushReport
from kglake.features.sync.state import State
from kglake.kernel.calls import Calls
from kglake.model.annotations import capped

if TYPE_CHECKING:
    from kglake.io.http import Client

_UNREADABLE = (KeyError, TypeError, AttributeError, JSONDecodeError, UnicodeDecodeError)


@dataclass(frozen=True)
class SyncReport:
    """One round with one system. What was switched off, or was cut short by one of the `errors`, is None."""

    system: str
    pushed: PushReport | None
    pulled: ImportReport | None
    errors: tuple[str, ...]


def _client(system: System, section: RemoteConfig) -> Client:
    from kglake.io.http import Client  # httpx is slow to load, and most commands never need it

    keys = {"timeout_seconds", "retries", "backoff_seconds", "token_env", "user_env", "password_env"}
    return Client(system, section.url or "", **section.model_dump(include=keys))


def _section(config: Config, system: System) -> RemoteConfig:
    if system not in TARGETS:
        raise InvalidInputError(f"There is no system {system!r}. Choose one of: {', '.join(TARGETS.names())}.")
    section: RemoteConfig = config.section(system, TARGETS.load(system).CONFIG)
    if not section.url and not section.has_feed:
        raise InvalidInputError(f"{config.where} gives no url for {system}. Add `{system}: {{url: https://…}}`.")
    return section


@contextmanager
def _connected(
    config: Config, system: System, dry_run: bool
) -> Iterator[tuple[RemoteConfig, Client, State, Connector]]:
    section = _section(config, system)
    if config.state is None:
        raise InvalidInputError("A config that is not a file needs `state`: a folder for what is remembered.")
    with closing(_client(system, section)) as client, State.of(config.state, system, section, dry_run=dry_run) as state:
        target: Target = TARGETS.load(system)
        try:
            yield section, client, state, target.connect(section, client, state)
        except KglakeError:
            raise
        except Exception as error:
            if TARGETS.packages(system) != [OWN]:
                raise PluginError(
                    f"Stopped, because {TARGETS.title(system)} failed: {client.scrub(repr(error))}"
                ) from None
            if not client.requests or not isinstance(error, _UNREADABLE):
                raise
            raise KglakeError(
                f"{section.url} gave an answer that kglake cannot read ({client.scrub(repr(error))}). Check that it is "
                f"the URL of {client.name}, and not of a sign-in page or a proxy."
            ) from error


def _sent(state: State, batch: Batch) -> dict[str, Sent]:
    found = {}
    for id in {each.id for each in batch.objects}.union(*(flow.outputs for flow in batch.flows)):
        if (iri := state.key_of(id)) and (memory := state.memory(iri)):
            item = memory.item
            sources = tuple(end.iri for end in (*item.derived_from, *item.influenced_by))
            found[id] = Sent(iri, not item.theirs, tuple(sorted(state.our_tags(iri))), sources=sources)
            if not item.theirs:
                texts = tuple(filter(None, (item.title, item.description)))
                found[id] = replace(found[id], owners=item.owners, keys=tuple(item.properties), texts=texts)
    return found


class Sync(Calls):
    def push(
        self,
        system: str,
        *,
        config: ConfigSource = None,
        full: bool = False,
        force: bool = False,
        dry_run: bool = False,
    ) -> PushReport:
        """Send what changed since the last push to a target, such as `atlas`, or with `full` everything again."""
        file = Config.read(config)
        with _connected(file, system, dry_run) as (section, client, state, connector):
            if not section.url:
                raise InvalidInputError(f"{file.where} gives no url for {system}, which a push needs.")
            report = Push(self._run, system, section, state).go(connector, full=full, force=force, dry_run=dry_run)
            return replace(report, requests=client.requests, warnings=(*report.warnings, *capped(client.warnings)))

    def pull(
        self, system: str, *, config: ConfigSource = None, force: bool = False, dry_run: bool = False
    ) -> ImportReport:
        """Fetch what a target, such as `atlas`, holds, in the place of what it said before."""
        total = ImportReport(None, 0, 0)
        with _connected(Config.read(config), system, dry_run) as (_, _, state, connector):
            for batch in connector.fetch(lambda: self._run(list_pulled, system)):
                report = self._run(record_batch, system, batch, _sent(state, batch), force, dry_run)
                sums = {it.name: getattr(total, it.name) + getattr(report, it.name) for it in fields(report)[1:]}
                total = ImportReport(report.commit or total.commit, **sums)
                if dry_run:
                    break
        return total

    def sync(self, *, config: ConfigSource = None, dry_run: bool = False) -> tuple[SyncReport, ...]:
        """Push to and pull from each system in the config, once. Errors of servers are reported, and not raised."""
        # One system's trouble does not hold up the other, but a fault in the config raises before anything is sent.
        file = Config.read(config)
        if not file.systems:
            raise InvalidInputError(
                f"{file.where} gives no system a url. Add `atlas: {{url: https://…}}`, or collibra."
            )
        reports, sections = [], {}
        for system in file.systems:
            try:
                sections[system] = _section(file, system)
                _client(system, sections[system]).close()
            except PluginError as error:
                reports.append(SyncReport(system, None, None, (str(error),)))
        for system, section in sections.items():
            pushed, pulled, errors = None, None, []
            try:
                pushed = self.push(system, config=file, dry_run=dry_run) if section.push and section.url else None
            except KglakeError as error:
                errors.append(str(error))
            try:
                pulled = self.pull(system, config=file, dry_run=dry_run) if section.pull else None
            except KglakeError as error:
                errors.append(str(error))
            reports.append(SyncReport(system, pushed, pulled, tuple(dict.fromkeys(errors))))
        return tuple(reports)
