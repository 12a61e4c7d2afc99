"""The lake's layout: zones, the snapshots, increments and partitions of its tables, and compaction."""
