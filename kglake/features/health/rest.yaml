# The jobs and arguments of this feature's operations, for the REST reference. See kglake/web/descriptions.py.

govern:
  /*:
    ref: The REF of a field, a table or a folder. By default it is the whole catalog.
    finding: The finding's id, as the list of findings gives it, or a REF for all the findings there.
    note: A remark for those who see the finding.
    until: When the check counts again. Without it, the check stays muted until it is unmuted.
