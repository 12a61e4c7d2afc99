# The jobs and arguments of this feature's operations, for the REST reference. See kglake/web/descriptions.py.

warehouses:
  /*:
    name: The warehouse's name.
    review: The review's number, as the list of reviews gives it.
    reason: Why you decide so.
    force: Go on even if a rejection has paused a process. That takes the rejected change in.
  /warehouses/define:
    files: The design as YAML or RDF, and then the files that it names.
  /warehouses/run:
    processes: The names of the processes to run. Without any, all are run.
  /warehouses/answer:
    requirement: The requirement's name.
    format: The format of the result. By default a table comes as SPARQL JSON.
  /warehouses/design:
    format: The language to write the design in.
  /warehouses/reviews:
    decided: Also list the events that were decided.
  /warehouses/trace:
    element: The name of a source, term, process or requirement, or a REF.
    backward: List what it depends on, and not what depends on it.
