"""One reader a format. Each turns a stream of bytes into table profiles."""
