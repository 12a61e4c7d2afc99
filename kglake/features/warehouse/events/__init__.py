"""Says what a change to triples means: events on concepts, roles, instances, processes and requirements."""
