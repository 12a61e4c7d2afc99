"""The nouns of a `Lake`, such as `lake.tags`. A method runs an operation, and deals with the caller's own files."""
