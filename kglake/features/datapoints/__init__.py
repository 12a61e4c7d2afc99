"""Data points: repositories, catalogs, datasets, series, services and distributions, as DCAT 3."""

from kglake.kernel.features import Feature

FEATURE = Feature(
    calls={"api": "datapoints.*", "dcat.imports": "imports.dcat", "dcat.exports": "exports.dcat"},
    values={
        "dcat.exports": "DcatExport",
        "dcat.imports": "DcatImport",
        "edits": "DataPointOutcome",
        "listings": "DataPoint DataPointEntry Provenance ProvenanceRecord ProvenanceStatement",
    },
    settings={"settings": "dcat_title dcat_description dcat_publisher"},
    commands={"commands": "datapoint import export"},
    pages=["pages"],
    jobs={"describe": "datapoint"},
)
