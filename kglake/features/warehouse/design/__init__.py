"""A warehouse's design, as values, as YAML and as RDF."""
