"""Keyword search over a tantivy index that follows the commit log, and `similar`."""
