"""Delta and Iceberg tables, whose logs say which files and fields they have now."""
