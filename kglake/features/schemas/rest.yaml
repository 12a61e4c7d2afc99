# The jobs and arguments of this feature's operations, for the REST reference. See kglake/web/descriptions.py.

govern:
  /*:
    name: The name of a catalog-wide schema. Give this or `directory`.
    directory: The path of the managed directory whose rule is meant.
    ref: Only this resource, and what lies in it.
  /schemas/breaches:
    owner: Only the resources of this owner.
  /schemas/mode/set:
    mode: '`free-form` turns schemas off, `schematic` allows keys that they do not name, and `strict` refuses those.'
  /schemas/set:
    text: The schema, as YAML or as SHACL shapes in Turtle.
    format: The language of the text. By default it is detected.
  /schemas/show:
    upload: Show all that an upload into this directory must meet.
    ref: Show all that this resource must meet.
    new: Show all that a new resource of this kind must meet, such as `datasets` or `directories`.
  /validate:
    shapes: RDF files with SHACL shapes.
    graph: The IRI of the graph to check, or `default` for the catalog.
