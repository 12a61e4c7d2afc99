"""Imports a dbt project: its lineage, what it says of its tables, its exposures and the results of its tests."""
