"""What a format plug-in, in the entry point group `kglake.formats`, takes and gives."""

from kglake.sources.files.data_file import DataFile
from kglake.sources.files.descriptions import DataType, FieldDescription, TableDescription
from kglake.sources.files.formats import FileFormat, Table

__all__ = ["DataFile", "DataType", "FieldDescription", "FileFormat", "Table", "TableDescription"]
