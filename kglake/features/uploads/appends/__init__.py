"""Appends. What is added to a table must be rows of that table, and is written as the table is."""
