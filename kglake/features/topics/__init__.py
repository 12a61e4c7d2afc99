"""The organization of a catalog: an optimised graph, the tree of topics that people browse, and learned tags."""
