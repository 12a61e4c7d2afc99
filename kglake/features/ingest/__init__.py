"""Scans a source and records what was found."""

from kglake.kernel.features import Feature

FEATURE = Feature(
    calls={"api": "ingest rename forget lost.*"},
    values={"losses": "Loss", "reconcile": "Move", "records": "IngestReport"},
    commands={"commands": "ingest rename forget lost"},
    pages=["pages", "source_page"],
    sections={"sections": "sources"},
    jobs={"everyday": "ingest", "describe": "rename forget lost"},
)
