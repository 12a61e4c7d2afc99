"""kglake: a data-lake catalog whose record is an RDF graph. Start with `Lake.open`."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from kglake.errors import (
    ConflictError,
    DiskFullError,
    InvalidInputError,
    KglakeError,
    LimitError,
    NotFoundError,
    ParseError,
    RefusedError,
    ShapeError,
    SignInError,
    StorageError,
    UnavailableError,
)

if TYPE_CHECKING:
    from kglake.features.accounts.passwords import PasswordChange
    from kglake.features.accounts.permissions import Decision, Grant, InheritedGrant, Permissions
    from kglake.features.accounts.positions import Position
    from kglake.features.accounts.tenants import Enabled
    from kglake.features.accounts.tokens import NewToken, Token
    from kglake.features.accounts.users import User
    from kglake.features.backup.backup import Backup
    from kglake.features.backup.check import CheckReport
    from kglake.features.catalog.links import Link, Name
    from kglake.features.catalog.resources import Entry, Resource
    from kglake.features.changesets.apply import AppliedChangeset, ChangesetReport
    from kglake.features.changesets.diff import ChangesetDiff
    from kglake.features.changesets.lines import RejectedLine
    from kglake.features.changesets.memory import ChangesetRecord
    from kglake.features.datapoints.dcat.exports import DcatExport
    from kglake.features.datapoints.dcat.imports import DcatImport
    from kglake.features.datapoints.edits import DataPointOutcome
    from kglake.features.datapoints.listings import DataPoint, DataPointEntry
    from kglake.features.datapoints.provenance import Provenance, ProvenanceRecord, ProvenanceStatement
    from kglake.features.history.changes import Change
    from kglake.features.history.commits import CommitPage
    from kglake.features.history.diff import Diff, Statement
    from kglake.features.history.feed import Event, Feed
    from kglake.features.history.history import Commit
    from kglake.features.history.purge import PurgeReport
    from kglake.features.inference.explain import Proof, Step
    from kglake.features.ingest.reconcile import Move
    from kglake.features.ingest.records import IngestReport
    from kglake.features.lineage.job import Run
    from kglake.features.lineage.names import Operation
    from kglake.features.lineage.openlineage.imports import OpenLineageImport, UnresolvedDataset
    from kglake.features.lineage.recorder import FieldMetadata, FieldRef
    from kglake.features.lineage.runs import RunRecord
    from kglake.features.lineage.sql.imports import SqlImport
    from kglake.features.lineage.sql.values import SqlProblem
    from kglake.features.lineage.walks import Impacted, Lineage, LineageEdge, LineageNode
    from kglake.features.lineage.why import Hop, TagReason
    from kglake.features.replicas.publisher import PublishReport
    from kglake.features.schemas.keys import SchemaKey
    from kglake.features.schemas.schemas import NonConforming, Schema
    from kglake.features.search.results import Completion, Facet, Highlight, Hit, SearchResult, Similar, SimilarField
    from kglake.features.sparql.library import NamedQuery, Parameter
    from kglake.features.sparql.results import IRI, QueryResult
    from kglake.features.sync.imports import ImportReport
    from kglake.features.sync.push import PushReport
    from kglake.features.sync.reader import ExportReport
    from kglake.features.sync.rounds import SyncReport
    from kglake.features.tags.suggestions import Suggestion
    from kglake.features.tags.tags import Tag
    from kglake.features.tiers.lifecycle import BucketLifecycle
    from kglake.features.tiers.plan import TierMove, TierReport
    from kglake.features.tiers.rules import TierRule
    from kglake.features.topics.browse import Topic, TopicTable, TopicView
    from kglake.features.topics.reports import NavigationScore, OrganizeReport, TaxonomyScore, TopicUpdate
    from kglake.features.topics.skos import SkosExport
    from kglake.features.topics.suggestions import SuggestReport
    from kglake.features.uploads.directories import Directory
    from kglake.features.uploads.quotas import Quota
    from kglake.features.uploads.records import File
    from kglake.features.uploads.replication import Replication
    from kglake.features.uploads.uploads import Transfer
    from kglake.features.uploads.usage import FileOperation, Statistics, Tally
    from kglake.features.warehouse.decisions import Review
    from kglake.features.warehouse.events.summary import ChangeEvents, SchemaEvent
    from kglake.features.warehouse.impact.traces import Affected
    from kglake.features.warehouse.reports import ProcessRun, RequirementCheck, WarehouseEvent, WarehouseReport
    from kglake.features.warehouse.views import EtlProcess, Warehouse, WarehouseCheck
    from kglake.features.zones.compaction import Compaction
    from kglake.features.zones.findings import LayoutFinding
    from kglake.features.zones.patterns import LayoutRules
    from kglake.features.zones.tables import TableFile, TableLayout, TableLoad, ZoneCount, ZonedTable
    from kglake.kernel.operation import Outcome
    from kglake.lake import Lake
    from kglake.model.fields import FieldChange
    from kglake.model.remotes import RemoteRecord
    from kglake.sources.files.descriptions import Dialect
    from kglake.sources.files.options import ReadOptions
    from kglake.store.shacl.conformance import SchemaProblem

__version__ = "0.1.0"

__all__ = [
    "IRI",
    "Affected",
    "AppliedChangeset",
    "Backup",
    "BucketLifecycle",
    "Change",
    "ChangeEvents",
    "ChangesetDiff",
    "ChangesetRecord",
    "ChangesetReport",
    "CheckReport",
    "Commit",
    "CommitPage",
    "Compaction",
    "Completion",
    "ConflictError",
    "DataPoint",
    "DataPointEntry",
    "DataPointOutcome",
    "DcatExport",
    "DcatImport",
    "Decision",
    "Dialect",
    "Diff",
    "Directory",
    "DiskFullError",
    "Enabled",
    "Entry",
    "EtlProcess",
    "Event",
    "ExportReport",
    "Facet",
    "Feed",
    "FieldChange",
    "FieldMetadata",
    "FieldRef",
    "File",
    "FileOperation",
    "Grant",
    "Highlight",
    "Hit",
    "Hop",
    "Impacted",
    "ImportReport",
    "IngestReport",
    "InheritedGrant",
    "InvalidInputError",
    "KglakeError",
    "Lake",
    "LayoutFinding",
    "LayoutRules",
    "LimitError",
    "Lineage",
    "LineageEdge",
    "LineageNode",
    "Link",
    "Move",
    "Name",
    "NamedQuery",
    "NavigationScore",
    "NewToken",
    "NonConforming",
    "NotFoundError",
    "OpenLineageImport",
    "Operation",
    "OrganizeReport",
    "Outcome",
    "Parameter",
    "ParseError",
    "PasswordChange",
    "Permissions",
    "Position",
    "ProcessRun",
    "Proof",
    "Provenance",
    "ProvenanceRecord",
    "ProvenanceStatement",
    "PublishReport",
    "PurgeReport",
    "PushReport",
    "QueryResult",
    "Quota",
    "ReadOptions",
    "RefusedError",
    "RejectedLine",
    "RemoteRecord",
    "Replication",
    "RequirementCheck",
    "Resource",
    "Review",
    "Run",
    "RunRecord",
    "Schema",
    "SchemaEvent",
    "SchemaKey",
    "SchemaProblem",
    "SearchResult",
    "ShapeError",
    "SignInError",
    "Similar",
    "SimilarField",
    "SkosExport",
    "SqlImport",
    "SqlProblem",
    "Statement",
    "Statistics",
    "Step",
    "StorageError",
    "SuggestReport",
    "Suggestion",
    "SyncReport",
    "TableFile",
    "TableLayout",
    "TableLoad",
    "Tag",
    "TagReason",
    "Tally",
    "TaxonomyScore",
    "TierMove",
    "TierReport",
    "TierRule",
    "Token",
    "Topic",
    "TopicTable",
    "TopicUpdate",
    "TopicView",
    "Transfer",
    "UnavailableError",
    "UnresolvedDataset",
    "User",
    "Warehouse",
    "WarehouseCheck",
    "WarehouseEvent",
    "WarehouseReport",
    "ZoneCount",
    "ZonedTable",
]

# Imported on first use, so that `import kglake` loads no heavy library.
_MODULES = {
    "features.accounts.permissions": ("Decision", "Grant", "InheritedGrant", "Permissions"),
    "features.accounts.positions": ("Position",),
    "features.accounts.passwords": ("PasswordChange",),
    "features.accounts.tenants": ("Enabled",),
    "features.accounts.tokens": ("NewToken", "Token"),
    "features.accounts.users": ("User",),
    "features.datapoints.listings": ("DataPoint", "DataPointEntry"),
    "features.datapoints.edits": ("DataPointOutcome",),
    "features.datapoints.provenance": ("Provenance", "ProvenanceRecord", "ProvenanceStatement"),
    "model.fields": ("FieldChange",),
    "features.catalog.links": ("Link", "Name"),
    "features.ingest.reconcile": ("Move",),
    "model.remotes": ("RemoteRecord",),
    "features.catalog.resources": ("Entry", "Resource"),
    "features.schemas.keys": ("SchemaKey",),
    "features.schemas.schemas": ("NonConforming", "Schema"),
    "features.tags.suggestions": ("Suggestion",),
    "features.tags.tags": ("Tag",),
    "features.topics.browse": ("Topic", "TopicTable", "TopicView"),
    "features.topics.suggestions": ("SuggestReport",),
    "features.topics.skos": ("SkosExport",),
    "features.topics.reports": ("NavigationScore", "OrganizeReport", "TaxonomyScore", "TopicUpdate"),
    "features.search.results": ("Completion", "Facet", "Highlight", "Hit", "SearchResult", "Similar", "SimilarField"),
    "features.datapoints.dcat.exports": ("DcatExport",),
    "features.datapoints.dcat.imports": ("DcatImport",),
    "features.replicas.publisher": ("PublishReport",),
    "features.sync.push": ("PushReport",),
    "features.sync.reader": ("ExportReport",),
    "features.sync.imports": ("ImportReport",),
    "features.sync.rounds": ("SyncReport",),
    "features.uploads.directories": ("Directory",),
    "features.uploads.quotas": ("Quota",),
    "features.uploads.records": ("File",),
    "features.uploads.replication": ("Replication",),
    "features.tiers.lifecycle": ("BucketLifecycle",),
    "features.tiers.plan": ("TierMove", "TierReport"),
    "features.tiers.rules": ("TierRule",),
    "features.uploads.uploads": ("Transfer",),
    "features.uploads.usage": ("FileOperation", "Statistics", "Tally"),
    "store.shacl.conformance": ("SchemaProblem",),
    "features.ingest.records": ("IngestReport",),
    "lake": ("Lake",),
    "features.lineage.job": ("Run",),
    "features.lineage.names": ("Operation",),
    "features.lineage.openlineage.imports": ("OpenLineageImport", "UnresolvedDataset"),
    "features.lineage.recorder": ("FieldMetadata", "FieldRef"),
    "features.lineage.runs": ("RunRecord",),
    "features.lineage.sql.imports": ("SqlImport",),
    "features.lineage.sql.values": ("SqlProblem",),
    "features.lineage.walks": ("Impacted", "Lineage", "LineageEdge", "LineageNode"),
    "features.lineage.why": ("Hop", "TagReason"),
    "kernel.operation": ("Outcome",),
    "features.backup.backup": ("Backup",),
    "features.backup.check": ("CheckReport",),
    "features.sparql.library": ("NamedQuery", "Parameter"),
    "features.sparql.results": ("IRI", "QueryResult"),
    "sources.files.descriptions": ("Dialect",),
    "sources.files.options": ("ReadOptions",),
    "features.history.changes": ("Change",),
    "features.history.commits": ("CommitPage",),
    "features.history.diff": ("Diff", "Statement"),
    "features.inference.explain": ("Proof", "Step"),
    "features.history.feed": ("Event", "Feed"),
    "features.history.history": ("Commit",),
    "features.history.purge": ("PurgeReport",),
    "features.changesets.apply": ("AppliedChangeset", "ChangesetReport"),
    "features.changesets.diff": ("ChangesetDiff",),
    "features.changesets.lines": ("RejectedLine",),
    "features.changesets.memory": ("ChangesetRecord",),
    "features.warehouse.decisions": ("Review",),
    "features.warehouse.events.summary": ("ChangeEvents", "SchemaEvent"),
    "features.warehouse.impact.traces": ("Affected",),
    "features.warehouse.views": ("EtlProcess", "Warehouse", "WarehouseCheck"),
    "features.warehouse.reports": ("ProcessRun", "RequirementCheck", "WarehouseEvent", "WarehouseReport"),
    "features.zones.findings": ("LayoutFinding",),
    "features.zones.compaction": ("Compaction",),
    "features.zones.patterns": ("LayoutRules",),
    "features.zones.tables": ("TableFile", "TableLayout", "TableLoad", "ZoneCount", "ZonedTable"),
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"kglake.{module}"), name)
    raise AttributeError(f"module 'kglake' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
