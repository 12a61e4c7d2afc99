"""Metadata schemas, and the directories that they bind."""
