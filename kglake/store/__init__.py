"""The store, its commit log and the one write path. Knows RDF, not lakes."""
