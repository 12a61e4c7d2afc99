"""Lineage from SQL scripts and dbt projects. Only `importing` can be imported without loading sqlglot."""
