"""Gets an operation to where it runs: in this process, or on a server."""
