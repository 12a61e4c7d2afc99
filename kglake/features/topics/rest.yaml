# The jobs and arguments of this feature's operations, for the REST reference. See kglake/web/descriptions.py.

describe:
  /*:
    topic: The topic's IRI, its label, or the labels that lead to it with `/` between them.
    seed: The seed of the random choices. The same seed repeats a result.
    method: How the navigation graph is searched for.
  /organize:
    dimensions: How many navigation graphs the tags are shared out to.
    scheduler: The address of a Dask scheduler. A server accepts only that of its own settings.
  /topics/rename:
    label: The new label.
  /topics/merge:
    into: The topic that takes the other's tables and topics.
  /topics/move:
    under: The topic to move it under. Leave it empty for the top.
  /topics/place:
    refs: The tables to move.
  /topics/score:
    files: RDF files with a SKOS taxonomy of the lake's tags.
  /tags/suggest:
    examples: Another lake's tagged tables to learn from. By default this lake's are used.

find:
  /browse:
  /topics/of:
  /topics/tables:

exchange:
  /export/skos:
    format: The RDF syntax of the answer.
