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
    from kglake.accounts.permissions import Decision, Grant, InheritedGrant, Permissions
    from kglake.accounts.positions import Position
    from kglake.accounts.signing_in import PasswordChange
    from kglake.accounts.tenants import Enabled
    from kglake.accounts.tokens import NewToken, Token
    from kglake.accounts.users import User
    from kglake.catalog.datapoints.browsing import DataPoint, DataPointEntry
    from kglake.catalog.datapoints.editing import DataPointOutcome
    from kglake.catalog.datapoints.provenance import Provenance, ProvenanceRecord, ProvenanceStatement
    from kglake.catalog.fields import FieldChange
    from kglake.catalog.links import Link, Name
    from kglake.catalog.reconcile import Move
    from kglake.catalog.remotes import RemoteRecord
    from kglake.catalog.resources import Entry, Resource
    from kglake.catalog.schema_keys import SchemaKey
    from kglake.catalog.schemas import NonConforming, Schema
    from kglake.catalog.suggestions import Suggestion
    from kglake.catalog.tags import Tag
    from kglake.discovery.organizing.browsing import Topic, TopicTable, TopicView
    from kglake.discovery.organizing.enriching import SuggestReport
    from kglake.discovery.organizing.exporting import SkosExport
    from kglake.discovery.organizing.reports import NavigationScore, OrganizeReport, TaxonomyScore, TopicUpdate
    from kglake.discovery.search.results import Completion, Facet, Highlight, Hit, SearchResult, Similar, SimilarField
    from kglake.exchange.dcat.exporting import DcatExport
    from kglake.exchange.dcat.importing import DcatImport
    from kglake.exchange.replicas.publishing import PublishReport
    from kglake.exchange.sync.pushing import PushReport
    from kglake.exchange.sync.reading import ExportReport
    from kglake.exchange.sync.recording import ImportReport
    from kglake.exchange.sync.syncing import SyncReport
    from kglake.files.directories import Directory
    from kglake.files.quotas import Quota
    from kglake.files.records import File
    from kglake.files.replicating import Replication
    from kglake.files.tiers.lifecycle import BucketLifecycle
    from kglake.files.tiers.planning import TierMove, TierReport
    from kglake.files.tiers.rules import TierRule
    from kglake.files.uploading import Transfer
    from kglake.files.usage import FileOperation, Statistics, Tally
    from kglake.graph.shacl.conformance import SchemaProblem
    from kglake.ingesting.recording import IngestReport
    from kglake.lake import Lake
    from kglake.lineage.job import Run
    from kglake.lineage.naming import Operation
    from kglake.lineage.openlineage.importing import OpenLineageImport, UnresolvedDataset
    from kglake.lineage.recording import FieldMetadata, FieldRef
    from kglake.lineage.runs import RunRecord
    from kglake.lineage.sql.importing import SqlImport
    from kglake.lineage.sql.values import SqlProblem
    from kglake.lineage.walking import Impacted, Lineage, LineageEdge, LineageNode
    from kglake.lineage.why import Hop, TagReason
    from kglake.operation import Outcome
    from kglake.rdf.backup import Backup
    from kglake.rdf.check import CheckReport
    from kglake.rdf.library import NamedQuery, Parameter
    from kglake.rdf.results import IRI, QueryResult
    from kglake.scan.descriptions import Dialect
    from kglake.scan.options import ReadOptions
    from kglake.timeline.changes import Change
    from kglake.timeline.commits import CommitPage
    from kglake.timeline.diff import Diff, Statement
    from kglake.timeline.explain import Proof, Step
    from kglake.timeline.feed import Event, Feed
    from kglake.timeline.history import Commit
    from kglake.timeline.purge import PurgeReport
    from kglake.warehouse.changesets.applying import AppliedChangeset, ChangesetReport
    from kglake.warehouse.changesets.comparing import ChangesetDiff
    from kglake.warehouse.changesets.lines import RejectedLine
    from kglake.warehouse.changesets.memory import ChangesetRecord
    from kglake.warehouse.decisions import Review
    from kglake.warehouse.events.summary import ChangeEvents, SchemaEvent
    from kglake.warehouse.impact.tracing import Affected
    from kglake.warehouse.inspecting import EtlProcess, Warehouse, WarehouseCheck
    from kglake.warehouse.reports import ProcessRun, RequirementCheck, WarehouseEvent, WarehouseReport
    from kglake.zones.checking import LayoutFinding
    from kglake.zones.compacting import Compaction
    from kglake.zones.patterns import LayoutRules
    from kglake.zones.tables import TableFile, TableLayout, TableLoad, ZoneCount, ZonedTable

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
    "accounts.permissions": ("Decision", "Grant", "InheritedGrant", "Permissions"),
    "accounts.positions": ("Position",),
    "accounts.signing_in": ("PasswordChange",),
    "accounts.tenants": ("Enabled",),
    "accounts.tokens": ("NewToken", "Token"),
    "accounts.users": ("User",),
    "catalog.datapoints.browsing": ("DataPoint", "DataPointEntry"),
    "catalog.datapoints.editing": ("DataPointOutcome",),
    "catalog.datapoints.provenance": ("Provenance", "ProvenanceRecord", "ProvenanceStatement"),
    "catalog.fields": ("FieldChange",),
    "catalog.links": ("Link", "Name"),
    "catalog.reconcile": ("Move",),
    "catalog.remotes": ("RemoteRecord",),
    "catalog.resources": ("Entry", "Resource"),
    "catalog.schema_keys": ("SchemaKey",),
    "catalog.schemas": ("NonConforming", "Schema"),
    "catalog.suggestions": ("Suggestion",),
    "catalog.tags": ("Tag",),
    "discovery.organizing.browsing": ("Topic", "TopicTable", "TopicView"),
    "discovery.organizing.enriching": ("SuggestReport",),
    "discovery.organizing.exporting": ("SkosExport",),
    "discovery.organizing.reports": ("NavigationScore", "OrganizeReport", "TaxonomyScore", "TopicUpdate"),
    "discovery.search.results": ("Completion", "Facet", "Highlight", "Hit", "SearchResult", "Similar", "SimilarField"),
    "exchange.dcat.exporting": ("DcatExport",),
    "exchange.dcat.importing": ("DcatImport",),
    "exchange.replicas.publishing": ("PublishReport",),
    "exchange.sync.pushing": ("PushReport",),
    "exchange.sync.reading": ("ExportReport",),
    "exchange.sync.recording": ("ImportReport",),
    "exchange.sync.syncing": ("SyncReport",),
    "files.directories": ("Directory",),
    "files.quotas": ("Quota",),
    "files.records": ("File",),
    "files.replicating": ("Replication",),
    "files.tiers.lifecycle": ("BucketLifecycle",),
    "files.tiers.planning": ("TierMove", "TierReport"),
    "files.tiers.rules": ("TierRule",),
    "files.uploading": ("Transfer",),
    "files.usage": ("FileOperation", "Statistics", "Tally"),
    "graph.shacl.conformance": ("SchemaProblem",),
    "ingesting.recording": ("IngestReport",),
    "lake": ("Lake",),
    "lineage.job": ("Run",),
    "lineage.naming": ("Operation",),
    "lineage.openlineage.importing": ("OpenLineageImport", "UnresolvedDataset"),
    "lineage.recording": ("FieldMetadata", "FieldRef"),
    "lineage.runs": ("RunRecord",),
    "lineage.sql.importing": ("SqlImport",),
    "lineage.sql.values": ("SqlProblem",),
    "lineage.walking": ("Impacted", "Lineage", "LineageEdge", "LineageNode"),
    "lineage.why": ("Hop", "TagReason"),
    "operation": ("Outcome",),
    "rdf.backup": ("Backup",),
    "rdf.check": ("CheckReport",),
    "rdf.library": ("NamedQuery", "Parameter"),
    "rdf.results": ("IRI", "QueryResult"),
    "scan.descriptions": ("Dialect",),
    "scan.options": ("ReadOptions",),
    "timeline.changes": ("Change",),
    "timeline.commits": ("CommitPage",),
    "timeline.diff": ("Diff", "Statement"),
    "timeline.explain": ("Proof", "Step"),
    "timeline.feed": ("Event", "Feed"),
    "timeline.history": ("Commit",),
    "timeline.purge": ("PurgeReport",),
    "warehouse.changesets.applying": ("AppliedChangeset", "ChangesetReport"),
    "warehouse.changesets.comparing": ("ChangesetDiff",),
    "warehouse.changesets.lines": ("RejectedLine",),
    "warehouse.changesets.memory": ("ChangesetRecord",),
    "warehouse.decisions": ("Review",),
    "warehouse.events.summary": ("ChangeEvents", "SchemaEvent"),
    "warehouse.impact.tracing": ("Affected",),
    "warehouse.inspecting": ("EtlProcess", "Warehouse", "WarehouseCheck"),
    "warehouse.reports": ("ProcessRun", "RequirementCheck", "WarehouseEvent", "WarehouseReport"),
    "zones.checking": ("LayoutFinding",),
    "zones.compacting": ("Compaction",),
    "zones.patterns": ("LayoutRules",),
    "zones.tables": ("TableFile", "TableLayout", "TableLoad", "ZoneCount", "ZonedTable"),
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"kglake.{module}"), name)
    raise AttributeError(f"module 'kglake' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
