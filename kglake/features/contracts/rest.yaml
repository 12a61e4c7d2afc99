# The jobs and arguments of this feature's operations, for the REST reference. See kglake/web/descriptions.py.

govern:
  /*:
    ref: The REF of a table, or of a folder of tables.
  /contracts:
    ref: Only the contracts on this table, or in this folder.
  /contracts/set:
    text: The contract, as YAML.

steps:
  /contracts/bindings:
  /contracts/record:
    contract: The contract's IRI.
    verdicts: The result of each rule that was checked.
