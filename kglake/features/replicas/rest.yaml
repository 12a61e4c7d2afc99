# The jobs and arguments of this feature's operations, for the REST reference. See kglake/web/descriptions.py.

steps:
  /*:
    user: The account whose view is copied. Only the operator can name another than its own.
    cursor: The position that the copy has reached, as an earlier answer gave it.
