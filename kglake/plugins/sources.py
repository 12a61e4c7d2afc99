"""What a source plug-in, in the entry point group `kglake.sources`, takes and gives."""

from kglake.sources.files.descriptions import DataType, FieldDescription, Scan, TableDescription, Unreadable
from kglake.sources.schemes import ScanRequest, Source

__all__ = ["DataType", "FieldDescription", "Scan", "ScanRequest", "Source", "TableDescription", "Unreadable"]
