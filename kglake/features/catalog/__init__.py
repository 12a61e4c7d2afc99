"""Files, tables and fields, what scans find out about them, and what people say about them."""
