# The jobs and arguments of this feature's operations, for the REST reference. See kglake/web/descriptions.py.

exchange:
  /export/csvw:

rdf:
  /triples:
    ref: A REF, a prefixed name, an IRI or a blank node's label.
    incoming: List the triples that have it as their object.
