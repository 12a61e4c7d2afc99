"""The words for each kind of resource and for each change of a property, in the summaries of commits.

A term that is not listed here goes by its label in the ontology, so a new feature's changes are told without an entry.
"""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

from kglake.store.terms import Term, decode, text_of
from kglake.store.traits import stated
from kglake.store.vocabulary import DCAT, DCT, DQV, KGL, PROP, PROV, RDF, RDFS, REL, SH, SKOS


class Phrases(NamedTuple):
    """`{it}` stands for resources, and `{old}` and `{new}` for values. Without `changed`, both others are said."""

    added: str
    removed: str
    changed: str = ""


def _value(noun: str) -> Phrases:
    noun = noun.replace("{", "{{").replace("}", "}}")
    start = f"the {noun} of {{it}}"
    return Phrases(
        f"set {start} to {{new}}", f"removed {start}, which was {{old}}", f"changed {start} from {{old}} to {{new}}"
    )


def _text(noun: str) -> Phrases:
    """For a value that is too long to repeat."""
    return Phrases(*(f"{verb} the {noun} of {{it}}" for verb in ("wrote", "removed", "changed")))


def _one_of(noun: str) -> Phrases:
    return Phrases(f"gave {{it}} the {noun} {{new}}", f"took the {noun} {{old}} off {{it}}")


def _right(verb: str) -> Phrases:
    return Phrases(f"let {{new}} {verb} {{it}}", f"took from {{old}} the right to {verb} {{it}}")


# In the order in which they are told.
PHRASES = {
    KGL.path: Phrases("", "", "renamed {old} to {new}"),
    KGL.name: Phrases("", "", "renamed the column {old} to {new} in {it}"),
    KGL.hasField: Phrases("added {columns} to {it}: {new}", "removed {columns} from {it}: {old}"),
    KGL.dataType: _value("type"),
    KGL.gone: Phrases("marked {it} as gone", "found {it} again"),
    KGL.tag: Phrases("tagged {it} as {new}", "took the tag {old} off {it}"),
    KGL.stops: Phrases("blocked {new} on {it}", "lifted the block of {old} on {it}"),
    KGL.effectiveTag: Phrases("passed the tag {new} on to {it}", "stopped passing the tag {old} on to {it}"),
    KGL.owner: Phrases(
        "made {new} an owner of {it}", "removed {old} as an owner of {it}", _value("owner").changed
    ),
    DCT.title: _value("title"),
    DCT.description: _text("description"),
    KGL.tableStatus: Phrases("marked {it} as {new}", "cleared the status {old} of {it}", "marked {it} as {new}"),
    KGL.successor: _value("successor"),
    KGL.deprecatedOn: _value("date of deprecation"),
    KGL.statusNote: _value("status note"),
    KGL.status: Phrases("", "", "{new} the file {it}"),
    KGL.lockedBy: Phrases("locked {it}", "unlocked {it}"),
    KGL.tier: Phrases("", "", "moved {it} from the {old} tier to the {new} tier"),
    KGL.readableBy: _right("read"),
    KGL.writableBy: _right("change"),
    KGL.deletableBy: _right("delete"),
    KGL.deniedTo: Phrases("closed {it} to {new}", "stopped closing {it} to {old}"),
    KGL.heldBy: Phrases("", "", "handed {it} from {old} to {new}"),
    KGL.governedBy: Phrases("placed {it} under the directory {new}", "released {it} from {old}"),
    SKOS.broader: Phrases("put {it} under {new}", "took {it} from under {old}", "moved {it} from {old} to {new}"),
    **dict.fromkeys((DCAT.catalog, DCAT.dataset, DCAT.service), Phrases("put {new} in {it}", "took {old} out of {it}")),
    SKOS.definition: _text("definition"),
    SKOS.prefLabel: _value("name")._replace(added="gave {it} the name {new}"),
    RDFS.label: _value("label"),
    SKOS.altLabel: _one_of("synonym"),
    SKOS.related: _one_of("related term"),
    KGL.followsLineage: _value("option “follows lineage”"),
    KGL.clearedByMasking: _value("option “cleared by masking”"),
    KGL.runStatus: Phrases("", "", "marked {it} as {new}"),
    KGL.checkStatus: Phrases("recorded {it} as {new}", "", "recorded {it} as {new}"),
    KGL.failsCheck: Phrases("found that {new} fails", "found that {old} no longer fails"),
    KGL.atRiskFrom: Phrases("put {it} at risk from {new}", "ended the risk to {it} from {old}"),
    KGL.acknowledgedBy: Phrases("acknowledged {it}", "reopened {it}", "acknowledged {it}"),
    KGL.mutedBy: Phrases("muted {it}", "unmuted {it}", "muted {it}"),
    KGL.decisionState: _value("state"),
    KGL.contractText: _text("text"),
    KGL.contractObject: Phrases("put {it} under a contract, as {new}", "took {it} out of its contract"),
    KGL.ruleText: _text("text"),
    KGL.pathPattern: Phrases("added the path pattern {new}", "removed the path pattern {old}"),
    KGL.zoneAlias: Phrases("added the zone alias {new}", "removed the zone alias {old}"),
    KGL.references: Phrases("recorded that {it} refers to {new}", "recorded that {it} no longer refers to {old}"),
    KGL.inPrimaryKey: Phrases("put {it} in the primary key", "took {it} out of the primary key"),
    KGL.suggestedTag: Phrases("suggested the tag {new} for {it}", "dropped the suggested tag {old} for {it}"),
    KGL.scanError: Phrases("could not read {it}", "could read {it} again", "could not read {it}"),
    KGL.rowCount: _value("number of rows"),
    KGL.qualityScore: _value("quality score"),
    KGL.sha256: Phrases("", "", "recorded new content of {it}"),
    RDF.type: _one_of("class"),
}  # fmt: skip

# What kglake keeps up by itself. It is told only if a commit has nothing else.
_ROUTINE = {
    DCT.modified, DCT.created, DCT.isPartOf, DCAT.byteSize, DCAT.mediaType, DCAT.downloadURL, DCAT.distribution,
    SKOS.inScheme, RDFS.comment, RDF.first, RDF.rest, RDF.value,
}  # fmt: skip

# A resource of several classes is called by the first.
_NOUNS = {
    KGL.Dashboard: "dashboard", KGL.Report: "report", KGL.Exposure: "exposure", KGL.Table: "table", KGL.File: "file",
    KGL.ManagedFile: "file", KGL.Partition: "partition", KGL.ManagedDirectory: "directory", KGL.Directory: "folder",
    KGL.External: "external object", KGL.Field: "column", KGL.PlaceholderField: "column", KGL.Topic: "topic",
    KGL.CheckResult: "check", KGL.Warehouse: "warehouse", KGL.ReasonedGraph: "reasoned graph",
    KGL.Repository: "repository", DCAT.Catalog: "catalog", DCAT.Dataset: "dataset", DCAT.Distribution: "distribution",
    DCAT.DataService: "data service", SKOS.Concept: "term", SH.NodeShape: "shape",
}  # fmt: skip
# Members of these come and go with something else, which is what gets told.
PARTS = {
    KGL.Field, KGL.Source, KGL.Plan, KGL.Operation, KGL.InFlightField, KGL.Block, KGL.FileOperation, KGL.Measurement,
    DQV.QualityMeasurement, KGL.TraceLink, KGL.SourceTerm, KGL.WarehouseInstance, KGL.Fact, KGL.Dimension,
    KGL.Organization,
}  # fmt: skip


@lru_cache(maxsize=1024)
def label(term: Term) -> str:
    """Of a term of the ontology. Any other goes by the end of its IRI."""
    known = (text_of(text) for each, text in stated(RDFS.label) if each == term)
    return next(known, None) or decode(re.split(r"[#/:]", text_of(term).rstrip("#/:"))[-1])


def kind_among(classes: set[Term]) -> Term | None:
    """The class by which a resource is called, if it has one that kglake knows."""
    listed = (each for each in (*_NOUNS, *PARTS) if each in classes)
    return next(listed, None) or min((each for each in classes if each in KGL), default=None)


def noun(kind: Term) -> str:
    return _NOUNS.get(kind) or label(kind)


def is_routine(predicate: Term) -> bool:
    is_ours = predicate.startswith("<urn:kglake:") and predicate not in PROP and predicate not in REL
    return predicate not in PHRASES and (is_ours or predicate in _ROUTINE or predicate in PROV or predicate in DQV)


def phrases_of(predicate: Term) -> Phrases:
    if predicate in PHRASES:
        return PHRASES[predicate]
    if predicate in PROP:
        return _value(f"property {PROP(predicate)}")
    name = "“" + label(predicate).replace("{", "{{").replace("}", "}}") + "”"
    if predicate in REL:
        return Phrases(f"linked {{it}} to {{new}} by {name}", f"removed the link {name} from {{it}} to {{old}}")
    return Phrases(
        f"added {name} {{new}} to {{it}}",
        f"removed {name} {{old}} from {{it}}",
        f"changed {name} of {{it}} from {{old}} to {{new}}",
    )
