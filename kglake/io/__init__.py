"""Text, decompression, YAML and HTTP, each in one place."""
