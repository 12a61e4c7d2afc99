# The jobs and arguments of this feature's operations, for the REST reference. See kglake/web/descriptions.py.

find:
  /*:
  /search:
    text: Words, "phrases", `prefix*`, `key:value` and `-word`.
    semantic: Also search for words that mean nearly the same.
    topic: Search only the tables of this topic.
  /search/complete:
    text: What has been typed so far.
    limit: The most completions to give.
  /similar:
    topics: Also list the fields that share a topic, and not only those that share values.
    limit: The most fields to give of each kind.

calls:
  /search: |-
    -G --data-urlencode 'text=customers kind:table'
