# The jobs and arguments of this feature's operations, for the REST reference. See kglake/web/descriptions.py.

rdf:
  /*:
    source: The outside source whose mirror is meant. Without it, the catalog itself is meant.
  /changesets:
    source: Only the changesets of this source.
  /changesets/apply:
    files: Files of added and removed triples, or RDF Patch files.
    kinds: What each file holds, in the order of the files. They then make one changeset, whatever their names.
    endpoint: A SPARQL endpoint to ask for the types of untyped subjects. The setting `source_endpoints` must list it.
    skip_bad_lines: Skip and report malformed lines, where the changeset would otherwise be refused.
    again: Also apply the changesets that were applied before.
    sync: Run the warehouses that read the source. If false, only their impact is given.
  /changesets/diff:
    files: Two RDF files, the old one first.

steps:
  /changesets/follow:
  /changesets/known:
    keys: The key of each changeset, with the kinds of its files.
