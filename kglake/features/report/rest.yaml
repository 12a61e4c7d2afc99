# The jobs and arguments of this feature's operations, for the REST reference. See kglake/web/descriptions.py.

govern:
  /*:
    format: The kind of file to make.
