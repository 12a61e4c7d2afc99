# The jobs and arguments of this feature's operations, for the REST reference. See kglake/web/descriptions.py.

steps:
  /*:
  /apply/record:
    added: What entries of the file have put in the catalog.
    removed: What entries no longer hold.
