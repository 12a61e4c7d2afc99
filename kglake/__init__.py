"""kglake: a data-lake catalog whose record is an RDF graph."""
