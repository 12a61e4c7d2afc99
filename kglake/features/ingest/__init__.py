"""Scans a source and records what was found."""
