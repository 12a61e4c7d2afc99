"""Looks for cell values in all that a home keeps."""

from kglake.access.sketches import SketchCache
from kglake.store.home import Home
from kglake.store.log import Log


def found_in(home, values):
    """Those that a log holds once decompressed, or any file as it is, but for the content of uploads."""
    texts = [record.patch().to_rdf_patch() for path in home.rglob("commits.log") for record in Log(path).records()]
    texts += [each.read_bytes() for each in home.rglob("*") if each.is_file() and "content" not in each.parts]
    return among(b"\n".join(texts).decode("latin-1"), values)


def among(told, values):
    text = str(told).casefold()
    return {value for value in values if value.casefold() in text}


def every_graph(lake, **options):
    return lake.query("SELECT ?s ?o { { ?s ?p ?o } UNION { GRAPH ?g { ?s ?p ?o } } }", **options).rows


def sketches_in(lake):
    fields = lake.query("SELECT ?field { GRAPH <urn:kglake:sketches> { ?field ?p ?o } }").rows
    return SketchCache(Home(lake.home)).get([f"<{field}>" for (field,) in fields])
