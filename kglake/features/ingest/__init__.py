"""Scans a source and records what was found."""

from kglake.kernel.features import Feature

FEATURE = Feature(
    calls={"api": "ingest rename forget"},
    values={"reconcile": "Move", "records": "IngestReport"},
    commands={"commands": "ingest rename forget"},
    sections={"sections": "sources"},
)
