# The jobs and arguments of this feature's operations, for the REST reference. See kglake/web/descriptions.py.

data:
  /*:
    zone: The table's zone, or an alias of it.
    source: The system that the table comes from.
    environment: The table's environment, such as `dev`.
    table: The table's name.
    kind: Store the files as one snapshot or one increment of the table.
    time: The time of that snapshot or increment.
    partition: The partition's keys with their values, the outermost first.
    pattern: The path pattern to go by, if several fit.
    as_of: Leave out the snapshots and increments after this time.
  /compact:
    key: The columns that together identify a row.
    delete_column: The column that marks the rows which delete their key.
    delete_value: The value by which it marks them, if that is not true, 1, yes or D.
  /layout/check:
    path: Check only what is at and under this path.
    tiny_size: A file of fewer bytes than this is tiny.
    tiny_count: So many tiny files in one table are too many.
    large_size: A table of more bytes than this needs partitions.
  /layout/add:
    patterns: Path patterns, or the names `bucket-per-source` and `bucket-per-table`.
    aliases: Folder names, each with the zone that it stands for.
  /layout/remove:
    patterns: The path patterns to remove.
    aliases: The folder names whose aliases to remove.
  /layout/files:
    where: Conditions on partition keys, such as `month>=2024-02`.
  /layout/tables:
    zone: Only the tables of this zone.
    source: Only the tables from this source system.
    environment: Only the tables of this environment.
  /layout/place:
    names: The names of the files.
  /layout/upload:
    files: The files to store.
    names: A name for each file, in place of those of the form's parts.
    metadata: Keys with their values, for all the files.
