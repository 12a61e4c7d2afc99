"""The Flask server: the SPARQL protocols and REST."""
