"""DCAT: importing what portals publish, and exporting DCAT-AP."""
