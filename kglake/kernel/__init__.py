"""Sessions, edits and operations, and the ways to run them."""
