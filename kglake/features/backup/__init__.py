"""Checking a home, backing it up and restoring it."""
