"""The tables of dated files that share a folder with others. Such a table lies beside its parts, not above them.

The files thus keep their REFs. Guards and owners reach them through `kgl:dataFileOf`.
"""

from __future__ import annotations

from kglake.store.terms import Term, encode
from kglake.store.view import View
from kglake.store.vocabulary import KGL, REMOVED_GRAPH

# Stands for the date in such a table's name, as in `sales_{date}.csv`.
DATE_MARK = "{date}"
_IN_IRI = encode(DATE_MARK)


def is_series_table(term: Term) -> bool:
    """By its IRI, which costs no lookup and outlasts a rename."""
    return _IN_IRI in term.rpartition("/")[2] and "#" not in term and term.startswith("<urn:kglake:resource:")


def series_table_of(view: View, file: Term) -> Term | None:
    """The one that a file is a part of, or was until it went. The file has that table's owners and permissions."""
    if "#" in file:
        return None
    table = view.object(file, KGL.dataFileOf) or view.object(file, KGL.dataFileOf, REMOVED_GRAPH)
    return table if table and is_series_table(table) and not file.startswith(f"{table[:-1]}/") else None
