# The jobs and arguments of this feature's operations, for the REST reference. See kglake/web/descriptions.py.

data:
  /*:
    name: The source's name, with which its paths start.
    location: The folder or URL to scan.
    exclude: Globs of the paths to leave out.
    options: How to read files where detection is wrong, such as their delimiter or header rows.
    tags: The rows of a tags file, each with a path and what to say about it.
    force: Go on even if many files are gone, or the source is at a new location.
  /forget:
    source: The source's name, or the REF of an external table or folder.
  /ingest:
    reset_options: Drop the excludes and reading options that the source remembers.
    reread: Read every file, even if it looks unchanged.

describe:
  /lost:
    ref: Only what may now be this table or field.
  /lost/dismiss:
  /rename:
    new_name: A new name, or a whole new path within the same source.

steps:
  /ingest/state:
  /ingest/record:
    scan: What the client's scan found.
    start: The `start` that the first step gave.
