"""The catalog as linked data: any resource's triples, the ontology, IRIs that can be fetched, and CSVW."""

from kglake.kernel.features import Feature

FEATURE = Feature(
    calls={"api": "triples exports.csvw"},
    values={"triples": "TripleEntry", "csvw": "CsvwExport"},
    commands={"commands": "triples export"},
    pages=["pages", "ontology_page"],
    jobs={"find": "triples", "exchange": "export"},
)
