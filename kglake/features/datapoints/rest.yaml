# The jobs and arguments of this feature's operations, for the REST reference. See kglake/web/descriptions.py.

describe:
  /datapoints/*:
    name: The data point's IRI, identifier or title.
    parent: The IRI, identifier or title of the data point that holds it.
    metadata: Values for DCAT's standard keys, such as `publisher` and `keyword`.
    properties: Values for keys of your own.
  /datapoints/add:
    kind: Which kind of data point to make.
    title: Its title.
  /datapoints/remove:
    recursive: Also remove the data points that only this one holds.
  /datapoints/ls:
    text: Words that must each occur in some value.
    kind: Only those of this kind.
    parent: Only those that this data point holds.
    table: Only those that describe this table.
    recursive: With `parent`, also those further down.
    metadata: Keys, standard or your own, each with a whole value that it must have.

exchange:
  /export/dcat:
    format: The RDF syntax of the answer.
  /import/dcat:
    files: DCAT as RDF/XML, Turtle, JSON-LD or data.json, compressed or not.
    source: A name for the import. The files replace all that was imported under it before.
