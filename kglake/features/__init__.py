"""A folder for each thing that a user would name, with its operations, commands and pages."""
