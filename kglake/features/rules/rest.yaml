# The jobs and arguments of this feature's operations, for the REST reference. See kglake/web/descriptions.py.

rdf:
  /*:
    name: The rule's name.
    text: A SPARQL CONSTRUCT query, or SHACL rules in Turtle.
