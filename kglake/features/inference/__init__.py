"""Proofs, and the graphs that are reasoned over."""
