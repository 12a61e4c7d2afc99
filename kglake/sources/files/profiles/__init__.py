"""Counts and types for fields, in summaries of bounded size that can be merged."""
