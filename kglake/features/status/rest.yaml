# The jobs and arguments of this feature's operations, for the REST reference. See kglake/web/descriptions.py.

describe:
  /*:
    note: A remark that is shown with the status.
    "on": The day from which the table should no longer be used.
    successor: The REF of the table to use in its place.
