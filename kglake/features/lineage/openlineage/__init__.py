"""Takes in OpenLineage events. Any order of the same events, with or without repeats, gives the same graph."""
