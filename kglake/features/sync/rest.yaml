# The jobs and arguments of this feature's operations, for the REST reference. See kglake/web/descriptions.py.

steps:
  /*:
    system: The other catalog.
    selection: Which paths, kinds, tags and properties are sent.
    echoes: Also give what came from that system.
    batch: The objects and lineage that the client fetched.
    sent: What earlier pushes put in that system.
    force: Go on even if a large share of the objects would be deleted.
    since: The `cursor` of an earlier answer, to get only what has changed.
    sight: The `sight` of that answer, by which the server notices a change of permissions.
    iris: Up to 1,000 IRIs from the first step.
