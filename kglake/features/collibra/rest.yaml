# The jobs and arguments of this feature's operations, for the REST reference. See kglake/web/descriptions.py.

exchange:
  /*:
    selection: Which paths, kinds, tags and properties to export. By default it is all that you can see.
    name: The name of this catalog in Collibra, as in the sync config.
    types: The Collibra types to use in place of the usual ones, as in the sync config.
    attributes: The Collibra attributes that properties correspond to, as in the sync config.
    copies: Also export what came from Collibra, to fill another Collibra.
    documents: JSON files of commands for Collibra's Import API.
