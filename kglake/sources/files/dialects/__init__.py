"""Finds the table in a file that a person saved: its encoding, separator, header and footer."""
