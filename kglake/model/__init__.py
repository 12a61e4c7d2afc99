"""What features share: how tables, fields, tags and plans are found and written."""
