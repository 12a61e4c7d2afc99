"""Pipelines, their runs and operations, and the lineage of tables and fields that follows from those."""
