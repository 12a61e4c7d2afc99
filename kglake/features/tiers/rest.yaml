# The jobs and arguments of this feature's operations, for the REST reference. See kglake/web/descriptions.py.

data:
  /*:
    path: Only the files under this path.
    name: The rule's name.
    bucket: The name of a scanned bucket.
  /tiers/set:
    tier: The tier that the matching files belong in.
    tag: Only the files with this tag.
    age_days: Only the files whose content is at least so many days old.
    idle_days: Only the files that were neither read nor written for so many days.
