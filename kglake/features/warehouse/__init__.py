"""Warehouses, and the changes of their sources."""
