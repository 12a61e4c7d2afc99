"""Managed files: their content, their records, and the directories that hold them."""
