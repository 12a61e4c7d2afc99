"""The sections `owners`, `tags` and `annotations` of `kglake.yaml`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from kglake.features.catalog.annotation_file import read_annotations
from kglake.features.catalog.replacements import replace_annotations
from kglake.kernel.sections import Applied, FileEntry, Section, Text, Texts, named_entries
from kglake.model.annotations import Annotation
from kglake.sources.files.options import ReadOptions
from kglake.wording import count


class _Annotating(Section):
    """What a file says has an origin of its own, so it is taken back without touching what others said."""

    order = 60

    def _replace(self, what: str, rows: Sequence[Annotation]) -> Applied:
        name = f"{what} of {self.context.name}"
        done = self.run(replace_annotations, name, rows, self.dry_run)
        result = Applied.of(done, count(len(rows), "resource"), (name,))
        if done.unknown and self.context.is_behind:
            detail = f"{result.detail}, of which the catalog does not have {len(done.unknown):,} yet"
            return replace(result, has_changes=True, detail=detail)
        return replace(result, errors=done.unknown)

    def remove(self, thing: str) -> Applied:
        return Applied.of(self.run(replace_annotations, thing, [], self.dry_run))


class _ByRef(_Annotating):
    model = dict[Text, Texts]

    @classmethod
    def entries(cls, value: Any) -> Mapping[str, Any]:
        return {"": value} if value else {}


class Owners(_ByRef, key="owners"):
    """The owners of sources, folders, tables and fields, by REF."""

    def apply(self, key: str, entry: Mapping[str, tuple[str, ...]]) -> Applied:
        return self._replace("owners", [Annotation(ref, owners=names) for ref, names in entry.items()])


class Tags(_ByRef, key="tags"):
    """The tags of sources, folders, tables and fields, by REF."""

    def apply(self, key: str, entry: Mapping[str, tuple[str, ...]]) -> Applied:
        return self._replace("tags", [Annotation(ref, tags=names) for ref, names in entry.items()])


class _Sheet(FileEntry):
    separator: Text | None = None
    """What stands between the tags or owners in one cell."""
    delimiter: Text | None = None


class Annotations(_Annotating, key="annotations"):
    """CSV files or workbooks by name, with the columns that `kglake annotate` reads."""

    model = named_entries(_Sheet, "file")

    def apply(self, key: str, entry: _Sheet) -> Applied:
        options = ReadOptions(encoding=entry.encoding, delimiter=entry.delimiter)
        rows, notes = read_annotations(self.path(entry.file), options, entry.separator, "")
        if not rows:
            return Applied(errors=(f"{entry.file} has no rows. To take back what it said, remove its entry.",))
        result = self._replace(f"annotations {key}", rows)
        return replace(result, warnings=(*notes, *result.warnings))
