"""`Lake`, the one entry object. It wires the parts together and holds no logic."""

from __future__ import annotations

import os
import weakref
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, Self

from kglake.errors import InvalidInputError
from kglake.features.accounts.api import Access, Accounts, Positions, Tenants, Tokens, Users
from kglake.features.backup import backup, check, restore
from kglake.features.backup.backup import Backup
from kglake.features.backup.check import CheckReport
from kglake.features.catalog import annotations as bulk
from kglake.features.catalog import descriptions, resources
from kglake.features.catalog.annotation_file import read_annotations
from kglake.features.catalog.resources import Entry, Resource
from kglake.features.changesets.api import Changesets
from kglake.features.datapoints.api import DataPoints
from kglake.features.datapoints.dcat.api import Exports, Imports
from kglake.features.history import commits, diff, feed, history, purge, revert
from kglake.features.history.commits import CommitPage
from kglake.features.history.diff import Diff
from kglake.features.history.feed import Feed
from kglake.features.history.history import Commit
from kglake.features.history.purge import PurgeReport
from kglake.features.inference import explain
from kglake.features.inference.api import Queries, Reasoning
from kglake.features.inference.explain import Proof
from kglake.features.ingest import forget, rename
from kglake.features.ingest.records import IngestReport
from kglake.features.ingest.scanner import Scanner
from kglake.features.lineage import walks, why
from kglake.features.lineage.api import Blocks, Runs
from kglake.features.lineage.job import Run
from kglake.features.lineage.recorder import Policy
from kglake.features.lineage.walks import Direction, Impacted, Lineage
from kglake.features.lineage.why import TagReason
from kglake.features.replicas.api import publish_or_wait
from kglake.features.replicas.publisher import DEFAULT_REPLICA, PublishReport, Replica
from kglake.features.schemas.api import Schemas
from kglake.features.search import operations as searching
from kglake.features.search.results import Completion, SearchResult, Similar
from kglake.features.sparql import queries, updates
from kglake.features.sparql.parameters import spell_parameters
from kglake.features.sparql.queries import ResultFormat, Syntax
from kglake.features.sparql.results import QueryResult, read_result
from kglake.features.sync import rounds
from kglake.features.sync.config import Config, ConfigSource, System
from kglake.features.sync.imports import ImportReport
from kglake.features.sync.push import PushReport
from kglake.features.sync.rounds import SyncReport
from kglake.features.tags.api import Owners, Properties, Tags
from kglake.features.tiers.api import Tiers
from kglake.features.topics import browse, operations
from kglake.features.topics.api import Topics
from kglake.features.topics.browse import TopicView
from kglake.features.topics.reports import Method, OrganizeReport
from kglake.features.uploads.api import Directories, Files, Links, Quotas
from kglake.features.warehouse.api import Warehouses
from kglake.features.zones.api import Layout, listed, load_time
from kglake.features.zones.compaction import Compaction, compact
from kglake.kernel.actors import name_actor
from kglake.kernel.operation import Caller, Outcome, Runner, gather
from kglake.kernel.times import State, moment, spell_state
from kglake.kernel.transport.local import Local
from kglake.kernel.user_files import PathLike, read_document, write_chunks
from kglake.settings import Settings
from kglake.sources.files.caches import empty_scan_caches, user_cache
from kglake.sources.files.options import ReadOptions
from kglake.store.terms import Value

if TYPE_CHECKING:
    from kglake.kernel.transport.remote import Remote
    from kglake.kernel.transport.signed_in import SignedIn

Parameters = Mapping[str, Value]


class Lake:
    """A catalog. Get one from `open`, `temporary` or `connect`.

    Each write is one commit: all of it is stored, durably, or a `KglakeError` is raised and none of it is. Threads
    may share a `Lake`, and an idle one blocks nobody.

    >>> with Lake.temporary() as lake:
    ...     outcome = lake.update('INSERT DATA { <urn:a> rdfs:label "A" }')
    ...     [row["label"] for row in lake.query("SELECT ?label { ?s rdfs:label ?label }")]
    ['A']
    """

    def __init__(self, transport: Local | Remote | SignedIn, settings: Settings, is_home_named: bool = False) -> None:
        self._transport, self._settings, self._is_home_named = transport, settings, is_home_named
        self._run: Runner = transport.run
        self._finalizer = weakref.finalize(self, _close, transport, os.getpid())

    @classmethod
    def open(
        cls,
        path: PathLike | None = None,
        *,
        actor: str | None = None,
        token: str | None = None,
        tenant: str | None = None,
        settings: Mapping[str, float | str] | None = None,
    ) -> Self:
        """The catalog whose home is `path`, else `KGLAKE_HOME`, else `./.kglake`. The first write makes it.

        If it has accounts, you act as the `token`'s, or without one as the operator, on the `tenant` that you name.
        """
        limits, caller = Settings.read(settings), Caller(name_actor(actor), token, tenant)
        return cls(Local(Path(path or os.environ.get("KGLAKE_HOME") or ".kglake"), caller, limits), limits, bool(path))

    @classmethod
    def temporary(cls, *, actor: str | None = None, settings: Mapping[str, float | str] | None = None) -> Self:
        """An empty catalog that is deleted when it is closed."""
        limits = Settings.read(settings)
        return cls(Local.temporary(Caller(name_actor(actor)), limits), limits, True)

    @classmethod
    def connect(
        cls, url: str, *, token: str | None = None, actor: str | None = None, tenant: str | None = None
    ) -> Self:
        """The catalog that a server holds. Only the operator's token needs a `tenant`."""
        from kglake.kernel.transport.remote import Remote

        return cls(Remote(url, Caller(name_actor(actor), token, tenant)), Settings.read())

    @property
    def home(self) -> Path | None:
        """The catalog's folder, or None if it was reached by `connect`."""
        return self._transport.service.home.path if isinstance(self._transport, Local) else None

    def close(self) -> None:
        """Stop the query workers and let go of the home. It also happens when the program ends."""
        self._finalizer()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _run_while_alive(self, *args: Any, **kwargs: Any) -> Any:
        # A handle holds this method, and so keeps the lake from being closed under it.
        return self._run(*args, **kwargs)

    @property
    def tags(self) -> Tags:
        return Tags(self._run_while_alive)

    @property
    def topics(self) -> Topics:
        return Topics(self._run_while_alive, self._settings)

    @property
    def owners(self) -> Owners:
        return Owners(self._run_while_alive)

    @property
    def properties(self) -> Properties:
        return Properties(self._run_while_alive)

    @property
    def files(self) -> Files:
        return Files(self._run_while_alive, self.home)

    @property
    def directories(self) -> Directories:
        return Directories(self._run_while_alive)

    @property
    def layout(self) -> Layout:
        return Layout(self._run_while_alive)

    @property
    def links(self) -> Links:
        return Links(self._run_while_alive)

    @property
    def quotas(self) -> Quotas:
        return Quotas(self._run_while_alive)

    @property
    def tiers(self) -> Tiers:
        return Tiers(self._run_while_alive)

    @property
    def access(self) -> Access:
        return Access(self._run_while_alive)

    @property
    def accounts(self) -> Accounts:
        return Accounts(self._run_while_alive, self._is_home_named)

    @property
    def tenants(self) -> Tenants:
        return Tenants(self._run_while_alive)

    @property
    def users(self) -> Users:
        return Users(self._run_while_alive, self._transport.use_token)

    @property
    def positions(self) -> Positions:
        return Positions(self._run_while_alive)

    @property
    def tokens(self) -> Tokens:
        return Tokens(self._run_while_alive)

    @property
    def runs(self) -> Runs:
        return Runs(self._run_while_alive)

    @property
    def blocks(self) -> Blocks:
        return Blocks(self._run_while_alive)

    @property
    def warehouses(self) -> Warehouses:
        return Warehouses(self._run_while_alive, self._settings)

    @property
    def schemas(self) -> Schemas:
        return Schemas(self._run_while_alive)

    @property
    def datapoints(self) -> DataPoints:
        return DataPoints(self._run_while_alive)

    @property
    def changesets(self) -> Changesets:
        return Changesets(self._run_while_alive, self._settings)

    @property
    def imports(self) -> Imports:
        return Imports(self._run_while_alive, self._settings)

    @property
    def exports(self) -> Exports:
        return Exports(self._run_while_alive, self._settings)

    @property
    def queries(self) -> Queries:
        return Queries(self._run_while_alive)

    @property
    def reasoning(self) -> Reasoning:
        return Reasoning(self._run_while_alive)

    def ingest(
        self,
        location: PathLike,
        *,
        name: str | None = None,
        tags: PathLike | None = None,
        tags_options: ReadOptions | None = None,
        tags_separator: str | None = None,
        exclude: Sequence[str] = (),
        options: ReadOptions | Sequence[ReadOptions] = (),
        reset_options: bool = False,
        reread: bool = False,
        force: bool = False,
        dry_run: bool = False,
        progress: Callable[[int, int, str], None] | None = None,
        scheduler: str | None = None,
    ) -> IngestReport:
        """Catalog a file, a folder or a URL such as `s3://bucket/prefix` in place. This process reads what changed.

        The source remembers `exclude` and `options` until `reset_options`. `progress` gets the number of files read,
        the number to read and a path. With the address of a Dask `scheduler`, its workers read the files.
        """
        rows, notes = read_annotations(Path(tags), tags_options, tags_separator, "--tags-") if tags else (None, [])
        cache, skip = (self.home / "cache", (self.home,)) if self.home else (user_cache(), ())
        report = Scanner(self._run, self._settings, cache, skip, None, progress, scheduler).ingest(
            os.fspath(location),
            name=name,
            tags=rows,
            exclude=[exclude] if isinstance(exclude, str) else exclude,
            options=[options] if isinstance(options, ReadOptions) else options,
            reset_options=reset_options,
            reread=reread,
            force=force,
            dry_run=dry_run,
        )
        return replace(report, warnings=(*notes, *report.warnings))

    def ls(self, path: str = "", *, recursive: bool = False, at: State | None = None) -> tuple[Entry, ...]:
        """What a directory, partitioned table or workbook holds. Without a path, the top. Now, or `at` a state."""
        return gather(lambda cursor, size: self._run(resources.ls, path, recursive, cursor, size, spell_state(at)))

    def show(self, ref: str, *, at: State | None = None) -> Resource:
        """All that is known about a resource, with its fields: now, or `at` a commit or a time."""
        return self._run(resources.show, ref, spell_state(at))

    def history(self, ref: str | None = None, *, by: str | None = None, limit: int | None = None) -> tuple[Commit, ...]:
        """Commits, newest first: all, those that changed a resource or its fields, or those made `by` an actor."""
        return gather(lambda cursor, size: self._run(history.history, ref, by, cursor, size), limit)

    def changes(self, commit: str, *, cursor: str | None = None, limit: int = 100) -> CommitPage:
        """A commit, with a page of the values that it removed and added."""
        return self._run(commits.show_commit, commit, cursor, limit)

    def diff(self, old: State, new: State | None = None, *, inferred: bool = False) -> Diff:
        """The triples by which two states differ. A state is a commit, `COMMIT^` for just before it, or a time."""
        return self._run(diff.diff, spell_state(old) or "", spell_state(new), inferred)

    def revert(self, commit: str, *, force: bool = False, dry_run: bool = False) -> Outcome:
        """Undo a commit as a new one. Later edits in the way raise `ConflictError`, or with `force` are undone too."""
        return self._run(revert.revert, commit, force, dry_run)

    def feed(self, ref: str | None = None, *, cursor: str | None = None, wait: float = 0) -> Feed:
        """The commits after `cursor` that changed `ref` or anything in it. Waits up to `wait` seconds for one."""
        return feed.follow(self._run, ref, cursor, wait)

    def purge(
        self, value: str | None = None, *, samples: bool = False, force: bool = False, dry_run: bool = False
    ) -> PurgeReport:
        """Erase a value, or else all `samples` that are no longer served, from the catalog's history, for good."""
        report = self._run(purge.purge, value, force, dry_run, samples)
        if not dry_run:
            empty_scan_caches(user_cache())
        return report

    def explain(
        self, subject: str, predicate: str, object: str, *, graph: str = "default", at: State | None = None
    ) -> Proof:
        """Why a triple holds. Each term is a REF, a prefixed name or an IRI; the object can be a value or a tag."""
        return self._run(explain.explain, subject, predicate, object, graph, spell_state(at))

    def run(self, pipeline: str, *, policy: Policy = "merge", id: str | None = None) -> Run:
        """A run of a pipeline, for a `with` block in which a job declares what it does. It commits when that ends.

        With the policy `override` its lineage takes the place of that of the pipeline's earlier runs.
        """
        return Run(self._run_while_alive, pipeline, policy, id)

    def lineage(
        self,
        ref: str,
        *,
        direction: Direction = "both",
        depth: int | None = None,
        run: str | None = None,
        since: date | None = None,
        until: date | None = None,
    ) -> Lineage:
        """What a table or field comes from and leads to: now, by one `run`, or by the runs of a time range."""
        return self._run(walks.lineage, ref, direction, depth, run, moment(since), moment(until))

    def search(
        self,
        text: str = "",
        *,
        topic: str | None = None,
        semantic: bool = False,
        limit: int = 20,
        cursor: str | None = None,
    ) -> SearchResult:
        """A page of the tables, files, fields and data points that match words, `prefix*` and `key:value`."""
        return self._run(searching.search, text, semantic, cursor, limit, topic)

    def complete(self, text: str, *, limit: int = 10) -> tuple[Completion, ...]:
        """The ways to complete the last word or filter of a search, the commonest first."""
        return self._run(searching.complete, text, limit)

    def similar(self, ref: str, *, topics: bool = True, limit: int = 10) -> Similar:
        """The fields of other tables that share values or a topic with a field, or with the fields of a table."""
        return self._run(searching.similar, ref, topics, limit)

    def impact(self, ref: str) -> tuple[Impacted, ...]:
        """All that is downstream of a resource, or of anything in it, with owners."""
        return self._run(walks.impact, ref)

    def why(self, ref: str, tag: str) -> TagReason:
        """How a field came by a tag, with the path, the runs and who assigned it, or what stopped the tag."""
        return self._run(why.why_tag, ref, tag)

    def describe(self, ref: str, *, title: str | None = None, description: str | None = None) -> Outcome:
        """Set a resource's title, its description or both. An empty one is removed."""
        return self._run(descriptions.describe, ref, title, description)

    def annotate(
        self, file: PathLike, *, options: ReadOptions | None = None, separator: str | None = None, dry_run: bool = False
    ) -> Outcome:
        """Apply a CSV file or workbook of tags, owners, titles, descriptions and properties."""
        rows, notes = read_annotations(Path(file), options, separator, "--")
        outcome = self._run(bulk.annotate, rows, dry_run)
        return replace(outcome, warnings=(*notes, *outcome.warnings))

    def rename(self, ref: str, new_name: str, *, dry_run: bool = False) -> Outcome:
        """Rename a source, directory, file, table or field. It keeps its IRI, tags and history."""
        return self._run(rename.rename, ref, new_name, dry_run)

    def organize(
        self,
        *,
        dimensions: int = 1,
        seed: int = 0,
        method: Method = "annealing",
        dry_run: bool = False,
        scheduler: str | None = None,
    ) -> OrganizeReport:
        """Organize the tables into topics, and store them as SKOS. The first run downloads the embedding model.

        With the address of a Dask `scheduler`, its workers embed and optimise. A server takes only its own setting's.
        """
        return self._run(operations.organize, dimensions, seed, method, dry_run, scheduler)

    def browse(self, topic: str = "", *, cursor: str | None = None, limit: int = 1000) -> TopicView:
        """A topic, by default the top: the way to it, the topics in it, and a page of its own tables.

        Name it by its IRI, its label, or the labels that lead to it with / between.
        """
        return self._run(browse.browse, topic, cursor, limit)

    def compact(
        self,
        ref: str,
        *,
        key: str | Sequence[str],
        delete_column: str | None = None,
        delete_value: str | None = None,
        as_of: date | None = None,
        dry_run: bool = False,
    ) -> Compaction:
        """Merge a table's last snapshot and later increments by `key` into a new Parquet snapshot, with lineage."""
        return self._run(compact, ref, listed(key), delete_column, delete_value, load_time(as_of), dry_run)

    def forget(self, source: str, *, dry_run: bool = False) -> Outcome:
        """Remove a source, and all that was said about its resources, from the catalog."""
        return self._run(forget.forget, source, dry_run)

    def push(
        self,
        system: System,
        *,
        config: ConfigSource = None,
        full: bool = False,
        force: bool = False,
        dry_run: bool = False,
    ) -> PushReport:
        """Send what changed since the last push to `atlas` or `collibra`, or with `full` everything again."""
        return rounds.push(self._run, Config.read(config), system, full=full, force=force, dry_run=dry_run)

    def pull(
        self, system: System, *, config: ConfigSource = None, force: bool = False, dry_run: bool = False
    ) -> ImportReport:
        """Fetch what `atlas` or `collibra` holds, in the place of what it said before."""
        return rounds.pull(self._run, Config.read(config), system, force=force, dry_run=dry_run)

    def sync(self, *, config: ConfigSource = None, dry_run: bool = False) -> tuple[SyncReport, ...]:
        """Push to and pull from each system in the config, once. Errors of servers are reported, and not raised."""
        return rounds.sync(self._run, Config.read(config), dry_run=dry_run)

    def publish(
        self,
        endpoint: str,
        *,
        query_endpoint: str | None = None,
        graph: str = DEFAULT_REPLICA,
        user: str | None = None,
        state: PathLike | None = None,
        wait: float = 0,
        full: bool = False,
        force: bool = False,
        dry_run: bool = False,
    ) -> PublishReport:
        """Bring a SPARQL store in step with what you see, or as the operator with what a `user` sees.

        If it is in step already, wait up to `wait` seconds for a commit, and publish that.
        """
        replica = Replica(endpoint, query_endpoint, graph, user, Path(state) if state else None, self._transport.token)
        return publish_or_wait(self._run, replica, wait, full=full, force=force, dry_run=dry_run)

    def query(
        self,
        text: str | None = None,
        *,
        name: str | None = None,
        parameters: Parameters | None = None,
        at: State | None = None,
    ) -> QueryResult:
        """Run a SPARQL query, given as `text` or by `name`. A parameter is a literal, unless it is an `IRI`."""
        return read_result(self._run(queries.query, text, name, spell_parameters(parameters), None, spell_state(at)))

    def query_to(
        self,
        output: PathLike | BinaryIO,
        text: str | None = None,
        *,
        format: ResultFormat,
        name: str | None = None,
        parameters: Parameters | None = None,
        at: State | None = None,
    ) -> None:
        """Run a query, and write its result in a standard format."""
        download = self._run(queries.query, text, name, spell_parameters(parameters), format, spell_state(at))
        write_chunks(output, download.chunks)

    def update(self, text: str, *, message: str | None = None, dry_run: bool = False) -> Outcome:
        """Run a SPARQL update."""
        return self._run(updates.update, text, message, dry_run)

    def load(
        self,
        *files: PathLike | BinaryIO,
        graph: str = "default",
        format: Syntax | None = None,
        base: str | None = None,
        message: str | None = None,
        dry_run: bool = False,
    ) -> Outcome:
        """Add the triples of RDF files, compressed or not. `base` is what their relative IRIs are relative to."""
        documents = [read_document(file, self._settings) for file in files]
        return self._run(updates.load, documents, graph, format, base, message, dry_run)

    def dump(
        self,
        output: PathLike | BinaryIO,
        *,
        graph: str | None = None,
        format: Syntax = "nquads",
        inferred: bool = False,
    ) -> None:
        """Write the catalog and the graphs that people loaded as RDF, or one graph: an IRI, or `default`."""
        write_chunks(output, self._run(queries.dump, graph, format, inferred).chunks)

    def check(self, *, full: bool = False, repair: bool = False) -> CheckReport:
        """Verify the log, the store, the inferences and the shapes. `full` asks owlrl too; `repair` rebuilds first."""
        return self._run(check.check, full, repair)

    def backup(self, destination: PathLike, *, incomplete: bool = False) -> Backup:
        """Write the whole record, history, accounts and content included, to a new folder.

        It fails if any managed content cannot be read, unless it may be `incomplete`.
        """
        return backup.back_up(self._run, self.home, Path(destination).expanduser(), incomplete=incomplete)

    def restore(self, source: PathLike, *, force: bool = False, dry_run: bool = False) -> Backup:
        """Make this home hold what a backup holds. It must be empty, unless `force`, and no server may hold it."""
        if not isinstance(self._transport, Local):
            raise InvalidInputError("A server's catalog cannot be restored. Stop the server, and restore its home.")
        return restore.restore(self._transport.service, Path(source).expanduser(), force=force, dry_run=dry_run)


def _close(transport: Local | Remote | SignedIn, owner: int) -> None:
    if os.getpid() == owner:  # and not in a forked child, whose exit must not end the parent's workers
        transport.close()
