# The jobs and arguments of this feature's operations, for the REST reference. See kglake/web/descriptions.py.

exchange:
  /*:
    selection: Which paths, kinds, tags and properties to export. By default it is all that you can see.
    name: The text that ends each qualified name.
    copies: Also export what came from Atlas, to fill another Atlas.
    documents: Export ZIPs, or JSON files of entities or notifications.
    server: The URL of the Atlas server, for links back to it.
