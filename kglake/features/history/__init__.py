"""History at work: past states, differences, revert, the change feed and purge."""
