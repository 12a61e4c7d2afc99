"""Runs the processes that fill a warehouse."""
