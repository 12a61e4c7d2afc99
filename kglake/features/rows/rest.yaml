# The jobs and arguments of this feature's operations, for the REST reference. See kglake/web/descriptions.py.

steps:
  /*:
    tag: Say which columns have this tag.
    others: Also list the files in the table's folder that are not part of it.
