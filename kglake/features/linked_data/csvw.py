"""`export csvw`: tables as CSVW metadata (W3C, Metadata Vocabulary for Tabular Data), from what their scans found."""

from __future__ import annotations

import codecs
import json
import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, urlsplit
from urllib.request import url2pathname

from kglake.errors import InvalidInputError
from kglake.kernel.operation import Session, operation
from kglake.model.facts import Facts
from kglake.model.files import download_route
from kglake.model.labels import label_of
from kglake.model.refs import children, ref_of, resolve
from kglake.model.tables import Field, fields_of
from kglake.settings import MEGABYTE
from kglake.sources.files.loads import load_of
from kglake.sources.files.options import NO_QUOTE
from kglake.sources.files.profiles.value_formats import IRREGULAR, number_marks
from kglake.store.terms import Term, encode, is_literal, text_of
from kglake.store.view import View, reachable
from kglake.store.vocabulary import DCAT, DCT, FILE, KGL, RDF
from kglake.wording import count

Json = dict[str, Any]

_DATATYPES = {
    "integer": "integer", "number": "number", "boolean": "boolean", "date": "date", "time": "time",
    "datetime": "datetime", "duration": "duration", "binary": "base64Binary", "object": "json", "array": "json",
    "map": "json",
}  # fmt: skip
# Python's names of encodings, where the Encoding Standard has others.
_ENCODINGS = {"utf-8-sig": "utf-8", "utf-16-le": "utf-16le", "utf-16-be": "utf-16be", "mac-roman": "macintosh"}
_ENCODINGS |= {"cp932": "ms932", "euc_jp": "euc-jp", "euc_kr": "euc-kr"}
# Unless it is given another prefix, a reader drops each row that starts with #.
_NO_COMMENTS = "\0"
_PLAIN_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_]*")


@dataclass(frozen=True)
class CsvwExport:
    """`tables` counts each file of a partitioned table. The warnings say what CSVW cannot express."""

    tables: int
    warnings: tuple[str, ...]


@dataclass(frozen=True)
class CsvwDocument:
    content: str
    media_type: str
    report: CsvwExport


@operation("GET", "/export/csvw")
def export_csvw(session: Session, ref: str) -> CsvwDocument:
    """Give the CSVW metadata of a table, or of the CSV tables in a folder, with warnings of what it cannot express."""
    with session.read() as store:
        writer = _Writer(store)
        document = writer.document(resolve(store, ref))
    content = json.dumps({"@context": "http://www.w3.org/ns/csvw"} | document, indent=2, ensure_ascii=False) + "\n"
    if len(content) > session.settings.result_mb * MEGABYTE:
        raise session.settings.passed("result_mb", "The export is larger than {} MB")
    report = CsvwExport(len(document.get("tables", [document])), tuple(writer.warnings))
    return CsvwDocument(content, "application/csvm+json", report)


class _Writer:
    def __init__(self, view: View) -> None:
        self._view = view
        self.warnings: dict[str, None] = {}

    def _warn(self, about: Term, text: str) -> None:
        self.warnings[f"{ref_of(self._view, about)} {text}"] = None

    def _is_table(self, term: Term) -> bool:
        return self._view.has(term, RDF.type, KGL.Table)

    def _csv_files(self, table: Term) -> list[Term]:
        files = sorted(self._view.subjects(KGL.dataFileOf, table)) or [table]
        return [each for each in files if self._view.has(each, KGL.delimiter)]

    def document(self, resource: Term) -> Json:
        view = self._view
        if (table := view.object(resource, KGL.dataFileOf)) and view.has(resource, KGL.delimiter):
            return self._table(table, resource)
        if self._is_table(resource) and not self._csv_files(resource):
            self._warn(resource, "is no CSV file, so only its columns are described.")
            return self._table(resource, resource)
        if self._csv_files(resource) == [resource]:
            return self._table(resource, resource)
        inside = reachable([resource], lambda it: [] if self._is_table(it) else children(view, it))
        described, others = list[Json](), list[str]()
        for table in sorted(filter(self._is_table, inside)):
            described += [self._table(table, file) for file in self._csv_files(table)]
            others += [] if self._csv_files(table) else [ref_of(view, table)]
        if not described:
            raise InvalidInputError(
                f"{ref_of(view, resource)} is no table, and holds no CSV table. Name a table, or a folder that has one."
            )
        if others:
            named = ", ".join(others[:3]) + f" and {len(others) - 3:,} more" * (len(others) > 3)
            self._warn(resource, f"also holds tables that are no CSV files, and are left out: {named}.")
        return self._notes(resource) | {"tables": described}

    def _notes(self, resource: Term) -> Json:
        facts, public = Facts(self._view, resource), self._view.iris.public
        tags = sorted(facts.values[KGL.effectiveTag])
        notes = {
            "dc:title": facts.get(DCT.title),
            "dc:description": facts.get(DCT.description),
            "dcat:keyword": sorted(label_of(self._view, each) for each in tags),
            "dc:subject": [{"@id": text_of(public(each))} for each in tags if each[0] == "<"],
        }
        return {key: value for key, value in notes.items() if value}

    def _table(self, table: Term, file: Term) -> Json:
        view, facts = self._view, Facts(self._view, file)
        is_csv = bool(facts.values[KGL.delimiter])
        # What only lineage names has no position, and is not in the file.
        fields = [each for each in fields_of(view, table) if not each.is_gone and (each.position or not is_csv)]
        names = [each.source_name for each in fields]
        keys = self._partition_values(file)
        stored = len(fields)
        while stored and names[stored - 1] in keys:  # a scan puts the keys that no file stores last
            stored -= 1
        columns = [self._column(field, at, names, facts) for at, field in enumerate(fields)]
        for name, column in zip(names[stored:], columns[stored:], strict=True):
            column.update(virtual=True, default=keys[name])
        described: Json = {"@id": text_of(view.iris.public(file)), "url": self._url(file, facts), **self._notes(table)}
        if is_csv:
            is_named = all(names) and len(set(names)) == len(names) and not facts.get(KGL.skipColumns, int)
            if _lacks_formats(facts):
                advice = "Run `kglake ingest LOCATION --reread`." if file not in FILE else "Upload it again."
                self._warn(
                    table,
                    f"was read by an earlier release, which kept no formats, so its columns are strings. {advice}",
                )
            described["dialect"] = self._dialect(file, facts, is_named=is_named)
        described["tableSchema"] = {"columns": columns}
        if key := [it for it, field in zip(columns, fields, strict=True) if view.has(field.iri, KGL.inPrimaryKey)]:
            described["tableSchema"]["primaryKey"] = [it.setdefault("name", _escaped(it["titles"][0])) for it in key]
        if file != table:
            self._warn_of_parts(table, facts)
        return described

    def _warn_of_parts(self, table: Term, part: Facts) -> None:
        whole = Facts(self._view, table)
        if load_of((part.get(KGL.path) or "").removeprefix(f"{whole.get(KGL.path)}/").split("/")):
            self._warn(table, "is made of snapshots and increments. Its rows are not those of all its files together.")
        if any("the parts differ in their fields" in each for each in whole.values[KGL.scanWarning]):
            self._warn(table, "has files that differ in their columns. Each is described with the columns of all.")

    def _partition_values(self, file: Term) -> dict[str, str]:
        folders = (Facts(self._view, it) for it in reachable([file], lambda it: self._view.objects(it, DCT.isPartOf)))
        return {key: it.get(KGL.partitionValue) or "" for it in folders if (key := it.get(KGL.partitionKey))}

    def _url(self, file: Term, facts: Facts) -> str:
        if compression := facts.get(KGL.compression):
            self._warn(file, f"is compressed with {compression}, which CSVW cannot say. Decompress it for the reader.")
        if location := facts.get(DCAT.downloadURL) or facts.get(KGL.location):
            if not location.startswith("file:///"):
                return str(location)
            # Readers open a path, and not a file: URL. It is also a reference that resolves to that URL.
            return re.sub("[%#?]", lambda mark: quote(mark[0]), url2pathname(urlsplit(location).path))
        if file in FILE and self._view.iris.url:
            return self._view.iris.url + download_route(file)
        if file in FILE:
            self._warn(file, "is kept by kglake, so its url is its name. Download it beside this, or set public_url.")
            return encode(facts.get(KGL.name) or "table.csv")
        return text_of(self._view.iris.public(file))

    def _dialect(self, file: Term, facts: Facts, *, is_named: bool) -> Json:
        """A header that does not give each column its own name in one row is skipped, as readers match it by names."""
        above, header = facts.get(KGL.skipRows, int) or 0, facts.get(KGL.headerRows, int)
        header = 1 if header is None else header
        encoding = codecs.lookup(facts.get(KGL.encoding) or "utf-8").name
        # A reader that is told the byte order may take a mark of it for a part of the first name.
        has_header = header == 1 and is_named and not encoding.endswith(("-le", "-be"))
        quote_mark = facts.get(KGL.quote) or '"'
        dialect = {
            "encoding": _ENCODINGS.get(encoding) or re.sub("^cp(?=125)", "windows-", encoding.replace("iso8", "iso-8")),
            "delimiter": facts.get(KGL.delimiter),
            "quoteChar": None if quote_mark == NO_QUOTE else quote_mark,
            "doubleQuote": not facts.get(KGL.escape),
            "header": has_header,
            "skipRows": above if has_header else above + header,
            "skipColumns": facts.get(KGL.skipColumns, int) or 0,
            "skipBlankRows": True,
            "trim": True,
            "commentPrefix": facts.get(KGL.footerPrefix) or _NO_COMMENTS,
        }
        if (footer := facts.get(KGL.footerRows, int)) and not facts.get(KGL.footerPrefix):
            self._warn(file, f"ends in {count(footer, 'row')} of notes or totals, which CSVW cannot tell from data.")
        return dialect | ({"skipInitialSpace": True} if facts.get(KGL.padded, bool) else {})

    def _column(self, field: Field, index: int, names: list[str], file: Facts) -> Json:
        facts, name = Facts(self._view, field.iri), field.source_name
        column: Json = {"titles": list(dict.fromkeys([name, field.name]))} if name else {}
        if not name or name in names[:index]:
            column["name"] = next(
                it for n in range(len(names) + 1) if (it := f"column{'_' * n}{index + 1}") not in names
            )
        elif _PLAIN_NAME.fullmatch(name):  # any other gets its name from its title
            column["name"] = name
        column |= {"datatype": self._datatype(field, facts, file), "propertyUrl": self._template(field.iri)}
        if markers := sorted(text_of(each) for each in facts.values[KGL.nullMarker] if is_literal(each)):
            column["null"] = ["", *markers]
        return column | self._notes(field.iri)

    def _template(self, term: Term) -> str:
        return text_of(self._view.iris.public(term)).replace("'", "%27")

    def _datatype(self, field: Field, facts: Facts, file: Facts) -> str | Json:
        base, spelled = _DATATYPES.get(field.data_type or "", "string"), facts.get(KGL.valueFormat)
        if _lacks_formats(file):
            return "string"
        if not file.values[KGL.delimiter] or not spelled or base == "string":
            return base
        if spelled == IRREGULAR:
            self._warn(field.iri, f"spells its {field.data_type}s in a way that CSVW cannot say, so it is a string.")
            return "string"
        if base not in ("integer", "number"):
            return {"base": base, "format": spelled}
        decimal, group = number_marks(spelled)
        marks = {"decimalChar": decimal} | ({"groupChar": group} if group else {})
        return {"base": "decimal" if base == "number" else base, "format": marks}


def _lacks_formats(file: Facts) -> bool:
    """Without its format, a reader would take the 1.000 of a German file for one."""
    return bool(file.values[KGL.delimiter]) and not file.values[KGL.skipColumns]


def _escaped(title: str) -> str:
    """The name that CSVW gives a column which has only a title."""
    return re.sub(r"^_|[.~-]", lambda mark: f"%{ord(mark[0]):02X}", encode(title))
