"""Changesets: reading them, applying each once, and making them."""
