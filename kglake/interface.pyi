# Written by `make docs`.
import kglake.features.accounts.api
import kglake.features.alerts.api
import kglake.features.apply.api
import kglake.features.atlas.exports
import kglake.features.atlas.imports
import kglake.features.backup.api
import kglake.features.catalog.annotation_api
import kglake.features.catalog.api
import kglake.features.changesets.api
import kglake.features.collibra.exports
import kglake.features.collibra.imports
import kglake.features.contracts.api
import kglake.features.datapoints.api
import kglake.features.datapoints.dcat.exports
import kglake.features.datapoints.dcat.imports
import kglake.features.health.api
import kglake.features.history.api
import kglake.features.inference.api
import kglake.features.ingest.api
import kglake.features.lineage.api
import kglake.features.lineage.import_api
import kglake.features.linked_data.api
import kglake.features.replicas.publisher
import kglake.features.report.api
import kglake.features.rows.api
import kglake.features.rules.api
import kglake.features.schemas.api
import kglake.features.search.api
import kglake.features.sparql.api
import kglake.features.status.api
import kglake.features.sync.rounds
import kglake.features.tags.api
import kglake.features.tiers.api
import kglake.features.topics.api
import kglake.features.uploads.api
import kglake.features.warehouse.api
import kglake.features.zones.api
from kglake.errors import ConflictError as ConflictError
from kglake.errors import DiskFullError as DiskFullError
from kglake.errors import InvalidInputError as InvalidInputError
from kglake.errors import KglakeError as KglakeError
from kglake.errors import LimitError as LimitError
from kglake.errors import NotFoundError as NotFoundError
from kglake.errors import ParseError as ParseError
from kglake.errors import PluginError as PluginError
from kglake.errors import RefusedError as RefusedError
from kglake.errors import ShapeError as ShapeError
from kglake.errors import SignInError as SignInError
from kglake.errors import StorageError as StorageError
from kglake.errors import UnavailableError as UnavailableError
from kglake.features.accounts.groups import AccountGroup as AccountGroup
from kglake.features.accounts.owners import Owned as Owned
from kglake.features.accounts.owners import Owner as Owner
from kglake.features.accounts.passwords import PasswordChange as PasswordChange
from kglake.features.accounts.permissions import Decision as Decision
from kglake.features.accounts.permissions import Grant as Grant
from kglake.features.accounts.permissions import InheritedGrant as InheritedGrant
from kglake.features.accounts.permissions import Permissions as Permissions
from kglake.features.accounts.positions import Position as Position
from kglake.features.accounts.tenants import Enabled as Enabled
from kglake.features.accounts.tokens import NewToken as NewToken
from kglake.features.accounts.tokens import Token as Token
from kglake.features.accounts.users import User as User
from kglake.features.alerts.alerts import Alert as Alert
from kglake.features.alerts.alerts import Delivery as Delivery
from kglake.features.alerts.courier import SendReport as SendReport
from kglake.features.alerts.destinations import Destination as Destination
from kglake.features.alerts.follows import Follow as Follow
from kglake.features.alerts.follows import FollowOutcome as FollowOutcome
from kglake.features.apply.rounds import ApplyReport as ApplyReport
from kglake.features.apply.rounds import ApplyStep as ApplyStep
from kglake.features.backup.backup import Backup as Backup
from kglake.features.backup.check import CheckReport as CheckReport
from kglake.features.catalog.descriptions import FieldNotes as FieldNotes
from kglake.features.catalog.links import Name as Name
from kglake.features.catalog.resources import Entry as Entry
from kglake.features.catalog.resources import Resource as Resource
from kglake.features.changesets.apply import AppliedChangeset as AppliedChangeset
from kglake.features.changesets.apply import ChangesetReport as ChangesetReport
from kglake.features.changesets.diff import ChangesetDiff as ChangesetDiff
from kglake.features.changesets.lines import RejectedLine as RejectedLine
from kglake.features.changesets.memory import ChangesetRecord as ChangesetRecord
from kglake.features.contracts.contracts import Contract as Contract
from kglake.features.contracts.contracts import ContractReport as ContractReport
from kglake.features.datapoints.dcat.exports import DcatExport as DcatExport
from kglake.features.datapoints.dcat.imports import DcatImport as DcatImport
from kglake.features.datapoints.edits import DataPointOutcome as DataPointOutcome
from kglake.features.datapoints.listings import DataPoint as DataPoint
from kglake.features.datapoints.listings import DataPointEntry as DataPointEntry
from kglake.features.datapoints.listings import Provenance as Provenance
from kglake.features.datapoints.listings import ProvenanceRecord as ProvenanceRecord
from kglake.features.datapoints.listings import ProvenanceStatement as ProvenanceStatement
from kglake.features.health.findings import Finding as Finding
from kglake.features.health.states import Health as Health
from kglake.features.health.states import Unhealthy as Unhealthy
from kglake.features.history.changes import Change as Change
from kglake.features.history.diff import Diff as Diff
from kglake.features.history.diff import Statement as Statement
from kglake.features.history.feed import Event as Event
from kglake.features.history.feed import Feed as Feed
from kglake.features.history.history import Commit as Commit
from kglake.features.history.history import CommitPage as CommitPage
from kglake.features.history.purge import PurgeReport as PurgeReport
from kglake.features.inference.explain import Proof as Proof
from kglake.features.inference.explain import Step as Step
from kglake.features.ingest.losses import Loss as Loss
from kglake.features.ingest.reconcile import Move as Move
from kglake.features.ingest.records import IngestReport as IngestReport
from kglake.features.lineage.blind_spots import BlindSpot as BlindSpot
from kglake.features.lineage.declarations import FieldRef as FieldRef
from kglake.features.lineage.gate import Broken as Broken
from kglake.features.lineage.gate import ColumnChange as ColumnChange
from kglake.features.lineage.gate import NewlySensitive as NewlySensitive
from kglake.features.lineage.job import Run as Run
from kglake.features.lineage.names import Operation as Operation
from kglake.features.lineage.openlineage.imports import OpenLineageImport as OpenLineageImport
from kglake.features.lineage.openlineage.imports import UnresolvedDataset as UnresolvedDataset
from kglake.features.lineage.recorder import FieldMetadata as FieldMetadata
from kglake.features.lineage.runs import RunRecord as RunRecord
from kglake.features.lineage.sql.imports import SqlImport as SqlImport
from kglake.features.lineage.sql.values import SqlProblem as SqlProblem
from kglake.features.lineage.walks import Impacted as Impacted
from kglake.features.lineage.walks import Lineage as Lineage
from kglake.features.lineage.walks import LineageEdge as LineageEdge
from kglake.features.lineage.walks import LineageNode as LineageNode
from kglake.features.lineage.why import Hop as Hop
from kglake.features.lineage.why import TagReason as TagReason
from kglake.features.linked_data.csvw import CsvwExport as CsvwExport
from kglake.features.linked_data.triples import TripleEntry as TripleEntry
from kglake.features.replicas.publisher import PublishReport as PublishReport
from kglake.features.report.findings import TagBlock as TagBlock
from kglake.features.report.findings import TagHolder as TagHolder
from kglake.features.report.findings import TagReport as TagReport
from kglake.features.rules.rules import Rule as Rule
from kglake.features.schemas.breaches import NonConforming as NonConforming
from kglake.features.schemas.breaches import OwnedBreach as OwnedBreach
from kglake.features.schemas.keys import SchemaKey as SchemaKey
from kglake.features.schemas.policies import Policy as Policy
from kglake.features.schemas.schemas import Schema as Schema
from kglake.features.schemas.validation import ValidationReport as ValidationReport
from kglake.features.schemas.validation import ValidationResult as ValidationResult
from kglake.features.search.results import Completion as Completion
from kglake.features.search.results import Facet as Facet
from kglake.features.search.results import Highlight as Highlight
from kglake.features.search.results import Hit as Hit
from kglake.features.search.results import SearchResult as SearchResult
from kglake.features.search.results import Similar as Similar
from kglake.features.search.results import SimilarField as SimilarField
from kglake.features.sparql.library import NamedQuery as NamedQuery
from kglake.features.sparql.library import Parameter as Parameter
from kglake.features.sparql.results import IRI as IRI
from kglake.features.sparql.results import QueryResult as QueryResult
from kglake.features.sync.imports import ImportReport as ImportReport
from kglake.features.sync.push import PushReport as PushReport
from kglake.features.sync.reader import ExportReport as ExportReport
from kglake.features.sync.rounds import SyncReport as SyncReport
from kglake.features.tags.suggestions import Suggestion as Suggestion
from kglake.features.tags.tags import Tag as Tag
from kglake.features.tags.terms import GlossaryTerm as GlossaryTerm
from kglake.features.tags.terms import TagUse as TagUse
from kglake.features.tags.terms import TermLink as TermLink
from kglake.features.tags.terms import TermText as TermText
from kglake.features.tiers.lifecycle import BucketLifecycle as BucketLifecycle
from kglake.features.tiers.plan import TierMove as TierMove
from kglake.features.tiers.plan import TierReport as TierReport
from kglake.features.tiers.rules import TierRule as TierRule
from kglake.features.topics.browse import Topic as Topic
from kglake.features.topics.browse import TopicTable as TopicTable
from kglake.features.topics.browse import TopicView as TopicView
from kglake.features.topics.reports import NavigationScore as NavigationScore
from kglake.features.topics.reports import OrganizeReport as OrganizeReport
from kglake.features.topics.reports import TaxonomyScore as TaxonomyScore
from kglake.features.topics.reports import TopicUpdate as TopicUpdate
from kglake.features.topics.skos import SkosExport as SkosExport
from kglake.features.topics.suggestions import SuggestReport as SuggestReport
from kglake.features.uploads.directories import Directory as Directory
from kglake.features.uploads.quotas import Quota as Quota
from kglake.features.uploads.records import File as File
from kglake.features.uploads.replication import Replication as Replication
from kglake.features.uploads.uploads import Transfer as Transfer
from kglake.features.uploads.usage import FileOperation as FileOperation
from kglake.features.uploads.usage import Statistics as Statistics
from kglake.features.uploads.usage import Tally as Tally
from kglake.features.warehouse.decisions import Review as Review
from kglake.features.warehouse.events.summary import ChangeEvents as ChangeEvents
from kglake.features.warehouse.events.summary import SchemaEvent as SchemaEvent
from kglake.features.warehouse.impact.traces import Affected as Affected
from kglake.features.warehouse.reports import ProcessRun as ProcessRun
from kglake.features.warehouse.reports import RequirementCheck as RequirementCheck
from kglake.features.warehouse.reports import WarehouseEvent as WarehouseEvent
from kglake.features.warehouse.reports import WarehouseReport as WarehouseReport
from kglake.features.warehouse.views import EtlProcess as EtlProcess
from kglake.features.warehouse.views import Warehouse as Warehouse
from kglake.features.warehouse.views import WarehouseCheck as WarehouseCheck
from kglake.features.zones.compaction import Compaction as Compaction
from kglake.features.zones.findings import LayoutFinding as LayoutFinding
from kglake.features.zones.patterns import LayoutRules as LayoutRules
from kglake.features.zones.tables import TableFile as TableFile
from kglake.features.zones.tables import TableLayout as TableLayout
from kglake.features.zones.tables import TableLoad as TableLoad
from kglake.features.zones.tables import ZoneCount as ZoneCount
from kglake.features.zones.tables import ZonedTable as ZonedTable
from kglake.frozen import ResultList as ResultList
from kglake.kernel.calls import Group
from kglake.kernel.edit import Outcome as Outcome
from kglake.lake import Lake as Lake
from kglake.model.checks import CheckResult as CheckResult
from kglake.model.fields import FieldChange as FieldChange
from kglake.model.links import Link as Link
from kglake.model.remotes import RemoteRecord as RemoteRecord
from kglake.model.status import TableStatus as TableStatus
from kglake.sources.files.dialects.dialect import Dialect as Dialect
from kglake.sources.files.options import ReadOptions as ReadOptions
from kglake.store.shacl.conformance import SchemaProblem as SchemaProblem

class _Access(kglake.features.accounts.api.Access): ...
class _Accounts(kglake.features.accounts.api.Accounts): ...
class _Alerts(kglake.features.alerts.api.Alerts): ...
class _Blocks(kglake.features.lineage.api.Blocks): ...
class _Changesets(kglake.features.changesets.api.Changesets): ...
class _Contracts(kglake.features.contracts.api.Contracts): ...
class _Datapoints(kglake.features.datapoints.api.DataPoints): ...
class _Destinations(kglake.features.alerts.api.Destinations): ...
class _Directories(kglake.features.uploads.api.Directories): ...
class _Exports(
    kglake.features.atlas.exports.Exports,
    kglake.features.collibra.exports.Exports,
    kglake.features.linked_data.api.Exports,
    kglake.features.datapoints.dcat.exports.Exports,
    kglake.features.topics.api.Exports,
): ...
class _Files(kglake.features.uploads.api.Files): ...
class _Findings(kglake.features.health.api.Findings): ...
class _Follows(kglake.features.alerts.api.Follows): ...
class _Groups(kglake.features.accounts.api.Groups): ...
class _Imports(
    kglake.features.lineage.import_api.Imports,
    kglake.features.atlas.imports.Imports,
    kglake.features.collibra.imports.Imports,
    kglake.features.datapoints.dcat.imports.Imports,
    kglake.features.tags.api.GlossaryImports,
): ...
class _Layout(kglake.features.zones.api.Layout): ...
class _Links(kglake.features.catalog.annotation_api.Links): ...
class _Lost(kglake.features.ingest.api.Losses): ...
class _Owners(kglake.features.catalog.annotation_api.Owners, kglake.features.accounts.api.OwnerDirectory): ...
class _Positions(kglake.features.accounts.api.Positions): ...
class _Properties(kglake.features.catalog.annotation_api.Properties): ...
class _Queries(kglake.features.sparql.api.Queries): ...
class _Quotas(kglake.features.uploads.api.Quotas): ...
class _Reasoning(kglake.features.inference.api.Reasoning): ...
class _Rules(kglake.features.rules.api.Rules): ...
class _Runs(kglake.features.lineage.api.Runs): ...
class _Schemas(kglake.features.schemas.api.Schemas): ...
class _Status(kglake.features.status.api.Status): ...
class _Tags(kglake.features.tags.api.Tags, kglake.features.topics.api.Tags): ...
class _Tenants(kglake.features.accounts.api.Tenants): ...
class _Tiers(kglake.features.tiers.api.Tiers): ...
class _Tokens(kglake.features.accounts.api.Tokens): ...
class _Topics(kglake.features.topics.api.Topics): ...
class _Users(kglake.features.accounts.api.Users, kglake.features.uploads.api.Users): ...
class _Warehouses(kglake.features.warehouse.api.Warehouses): ...

class LakeCalls(
    Group,
    kglake.features.catalog.annotation_api.Annotations,
    kglake.features.apply.api.ConfigFiles,
    kglake.features.backup.api.Backups,
    kglake.features.lineage.api.Lineages,
    kglake.features.topics.api.Organization,
    kglake.features.history.api.History,
    kglake.features.zones.api.Compactions,
    kglake.features.search.api.Search,
    kglake.features.sparql.api.Sparql,
    kglake.features.inference.api.Proofs,
    kglake.features.ingest.api.Sources,
    kglake.features.health.api.HealthCalls,
    kglake.features.catalog.api.Resources,
    kglake.features.replicas.publisher.Replicas,
    kglake.features.sync.rounds.Sync,
    kglake.features.rows.api.Rows,
    kglake.features.report.api.Reports,
    kglake.features.linked_data.api.Triples,
    kglake.features.schemas.api.Validation,
):
    access: _Access
    accounts: _Accounts
    alerts: _Alerts
    blocks: _Blocks
    changesets: _Changesets
    contracts: _Contracts
    datapoints: _Datapoints
    destinations: _Destinations
    directories: _Directories
    exports: _Exports
    files: _Files
    findings: _Findings
    follows: _Follows
    groups: _Groups
    imports: _Imports
    layout: _Layout
    links: _Links
    lost: _Lost
    owners: _Owners
    positions: _Positions
    properties: _Properties
    queries: _Queries
    quotas: _Quotas
    reasoning: _Reasoning
    rules: _Rules
    runs: _Runs
    schemas: _Schemas
    status: _Status
    tags: _Tags
    tenants: _Tenants
    tiers: _Tiers
    tokens: _Tokens
    topics: _Topics
    users: _Users
    warehouses: _Warehouses

__all__ = [
    "IRI",
    "AccountGroup",
    "Affected",
    "Alert",
    "AppliedChangeset",
    "ApplyReport",
    "ApplyStep",
    "Backup",
    "BlindSpot",
    "Broken",
    "BucketLifecycle",
    "Change",
    "ChangeEvents",
    "ChangesetDiff",
    "ChangesetRecord",
    "ChangesetReport",
    "CheckReport",
    "CheckResult",
    "ColumnChange",
    "Commit",
    "CommitPage",
    "Compaction",
    "Completion",
    "ConflictError",
    "Contract",
    "ContractReport",
    "CsvwExport",
    "DataPoint",
    "DataPointEntry",
    "DataPointOutcome",
    "DcatExport",
    "DcatImport",
    "Decision",
    "Delivery",
    "Destination",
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
    "FieldNotes",
    "FieldRef",
    "File",
    "FileOperation",
    "Finding",
    "Follow",
    "FollowOutcome",
    "GlossaryTerm",
    "Grant",
    "Health",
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
    "Loss",
    "Move",
    "Name",
    "NamedQuery",
    "NavigationScore",
    "NewToken",
    "NewlySensitive",
    "NonConforming",
    "NotFoundError",
    "OpenLineageImport",
    "Operation",
    "OrganizeReport",
    "Outcome",
    "Owned",
    "OwnedBreach",
    "Owner",
    "Parameter",
    "ParseError",
    "PasswordChange",
    "Permissions",
    "PluginError",
    "Policy",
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
    "ResultList",
    "Review",
    "Rule",
    "Run",
    "RunRecord",
    "Schema",
    "SchemaEvent",
    "SchemaKey",
    "SchemaProblem",
    "SearchResult",
    "SendReport",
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
    "TableStatus",
    "Tag",
    "TagBlock",
    "TagHolder",
    "TagReason",
    "TagReport",
    "TagUse",
    "Tally",
    "TaxonomyScore",
    "TermLink",
    "TermText",
    "TierMove",
    "TierReport",
    "TierRule",
    "Token",
    "Topic",
    "TopicTable",
    "TopicUpdate",
    "TopicView",
    "Transfer",
    "TripleEntry",
    "UnavailableError",
    "Unhealthy",
    "UnresolvedDataset",
    "User",
    "ValidationReport",
    "ValidationResult",
    "Warehouse",
    "WarehouseCheck",
    "WarehouseEvent",
    "WarehouseReport",
    "ZoneCount",
    "ZonedTable",
]
