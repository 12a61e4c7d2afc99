"""Describes the tables of databases: on a server, or in a SQLite or DuckDB file."""
