"""The catalog as RDF: queries, updates, loads and dumps, and the upkeep of its home."""
