# The jobs and arguments of this feature's operations, for the REST reference. See kglake/web/descriptions.py.

find:
  /queries:
  /query:
    text: The SPARQL query. Give this or `name`.
    name: The name of a named query.
    parameters: A value for each variable. A name can carry a type, as in `table:ref` or `rows:integer`.
    format: The format of the result. By default a table comes as SPARQL JSON, and a graph as N-Triples.

rdf:
  /update:
    text: The SPARQL update.
  /load:
    files: RDF files, compressed or not.
    graph: The IRI of the graph to add to, or `default` for the catalog.
    format: The files' syntax. By default it is detected.
    base: The IRI that relative IRIs are resolved against.
  /dump:
    graph: Only the graph with this IRI, or `default` for the catalog.
    format: The RDF syntax of the answer.
    inferred: Include the inferred triples.
    stored_iris: Write the `urn:kglake:` IRIs, even if the setting `public_url` is set.

calls:
  /query: |-
    --json '{"name": "find-field", "parameters": {"text": "mail"}, "format": "csv"}'
  /load: |-
    -F files=@glossary.ttl -F graph=urn:example:glossary
