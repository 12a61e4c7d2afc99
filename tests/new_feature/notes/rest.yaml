# The jobs and arguments of this feature's operations, for the REST reference. See kglake/web/descriptions.py.

describe:
  /notes*:
    text: What the note says.
