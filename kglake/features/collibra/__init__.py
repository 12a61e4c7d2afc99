"""Collibra: Import API commands out and in, and pushes and pulls over REST."""
