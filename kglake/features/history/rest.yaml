# The jobs and arguments of this feature's operations, for the REST reference. See kglake/web/descriptions.py.

history:
  /*:
    commit: The commit's id.
  /diff:
    old: The earlier state, which is a commit, `COMMIT^` for just before it, or a time.
    new: The later state. By default it is the present.
    inferred: Also compare the inferred triples.
  /feed:
    ref: Only the commits that changed this resource, or anything in it.
    cursor: The cursor of an earlier answer, `start` or `now`. By default it is `start`.
    wait: How many seconds to wait if there is no new commit, up to 60.
  /history:
    ref: Only the commits that changed this resource or its fields.
    by: Only the commits of this actor or, if nobody is called exactly so, of those whose names contain it.
    name: Only the commits that changed a resource with this text in its name or title.
    since: Only the commits from this time on.
    until: Only the commits before this time.
    changes: Give each commit's summary, and the values that it changed. The list is quicker without them.
  /purge:
    value: The text to erase from the whole history.
    force: Go on even if the value also occurs inside longer words.
    samples: In place of a value, erase the sampled cell values that are no longer served.
  /revert:
    force: Also undo the later edits that are in the way.

calls:
  /history: |-
    -G -d limit=2 --data-urlencode 'ref=shop/raw/customers.csv'
