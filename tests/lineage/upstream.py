"""Reads the value lineage of external tables' fields, by the names that SQL gave them."""

from collections import defaultdict

from kglake.store.view import reachable


def upstream_of(lake, namespace):
    """For each `table.field` in the namespace, all those that its values come from."""
    tables = "SELECT ?f ?p ?n { ?t kgl:path ?p ; kgl:hasField ?f . ?f kgl:name ?n FILTER(STRSTARTS(?p, ?start)) }"
    rows = lake.query(tables, parameters={"start": f"{namespace}://"}).rows
    names = {field: f"{path.partition('://')[2]}.{name}".lower() for field, path, name in rows}
    sources = defaultdict(list)
    for made, source in lake.query("SELECT ?a ?b { ?a kgl:derivedFrom ?b }").rows:
        sources[made].append(source)
    return {
        name: {names[each] for each in reachable([field], sources.__getitem__) if each in names} - {name}
        for field, name in names.items()
    }
