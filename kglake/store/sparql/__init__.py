"""Runs users' SPARQL in worker processes that can be killed."""
