"""Keeps a standard SPARQL store in step with what an account may see."""
