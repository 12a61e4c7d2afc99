"""Search, and the organization of the lake."""
