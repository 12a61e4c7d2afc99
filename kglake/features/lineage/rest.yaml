# The jobs and arguments of this feature's operations, for the REST reference. See kglake/web/descriptions.py.

lineage:
  /*:
    pipeline: Only the runs of this pipeline.
    since: Only the runs from this time on.
    until: Only the runs before this time.
  /blind-spots:
    ref: The resource whose lineage is asked about. Give this, `tag` or both.
  /blocks/add:
    reason: Why the tag does not apply here, for whoever asks.
  /blocks/masking:
    clears: Whether a step that masks or hashes a field clears the tag.
  /import/*:
    dialect: The SQL dialect, such as `postgres` or `snowflake`.
    namespace: The namespace in which tables that the catalog lacks are recorded.
    tables: SQL names of tables, each with the REF that it stands for.
    fail_on_breaking: Fail, and store nothing, if the change would break something that reads a column.
    strict: Also fail if the lineage of any column cannot be traced.
    tool: Whether SQL scripts or dbt projects are meant.
  /import/dbt:
    files: The project's manifest.json, and any of catalog.json, run_results.json and sources.json.
  /import/sql:
    files: SQL scripts.
  /import/openlineage:
    files: Files that hold one event, an array of events or JSON lines, compressed or not.
  /import/openlineage/alias:
    url: The URL by which events name the table or directory.
    remove: Remove this alias.
  /import/withdraw:
    name: The script or project, written as `NAME in NAMESPACE`.
  /runs:
    ref: Only the runs that used or made this resource.
  /runs/show:
    id: The run's id.
  /lineage:
    direction: Follow what it comes from, what it leads to, or both.
    depth: Go at most so many edges away. By default there is no limit.
    run: Only the lineage that the run with this id recorded.

steps:
  /runs/input:
    exact: Take a part of a table as itself, and not as the whole table.
  /runs/preview:
    fields: The fields to ask about.
    operations: The operations that the run has declared so far.
    said: The tags and properties that the run has given to resources so far.
    tag: A tag that must be known, so that a misspelling is refused.
  /runs/record:
    id: The run's id, which the client makes up.
    pipeline: The name of its pipeline.
    started: When it began.
    ended: When it ended.
    operations: The operations that it declared.
    said: What it says about resources, such as their tags.
    policy: With `override`, its lineage replaces that of the pipeline's earlier runs. With `merge` it is added.
    failure: Why it failed, if it did.

calls:
  /impact: |-
    -G --data-urlencode 'ref=shop/raw/customers.csv#email'
