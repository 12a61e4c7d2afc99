"""Delta and Iceberg tables, whose logs say which files and fields they have now.

Their own libraries are not used. Those open any path that a log names, with clients and credentials of their own, and
Iceberg's paths break when a table is moved.
"""
