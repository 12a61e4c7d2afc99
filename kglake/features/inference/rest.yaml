# The jobs and arguments of this feature's operations, for the REST reference. See kglake/web/descriptions.py.

rdf:
  /*:
    graph: The IRI of a named graph.
  /explain:
    subject: The triple's subject, as a REF, a prefixed name or an IRI.
    predicate: Its property, as a prefixed name or an IRI.
    object: Its object, as a REF, a prefixed name, an IRI, a tag or a value.
    graph: The IRI of the graph that holds the triple, or `default` for the catalog.
