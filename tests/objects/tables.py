"""Writes tables, and reads back what a catalog has of them."""

import io

import pyarrow as pa
from pyarrow import parquet

from kglake.features.uploads.rows import rows_of
from kglake.kernel.operation import Session
from kglake.kernel.service import Service
from kglake.model.refs import resolve
from kglake.settings import Settings


def stored(columns, write=parquet.write_table, **options):
    write(pa.table(columns), output := io.BytesIO(), **options)
    return output.getvalue()


def facts(lake, ref):
    """The rows, and each field's type, nulls and distinct values."""

    def of(fields, above=""):
        for field in fields:
            yield above + field.name, (field.data_type, field.null_count, field.distinct_count)
            yield from of(field.fields, f"{above}{field.name}.")

    table = lake.show(ref)
    return table.row_count, dict(of(table.fields))


def rows(lake, table, *names):
    """As a warehouse reads them. It closes the lake, whose home it needs."""
    lake.close()
    service = Service(lake.home, Settings())
    try:
        session = Session("ada", service, service.tenant("default"))
        with session.read() as view:
            terms = [resolve(view, ref) for ref in (table, *(f"{table}#{name}" for name in names))]
        return sorted(rows_of(session, terms[0], terms[1:]), key=repr)
    finally:
        service.close()
