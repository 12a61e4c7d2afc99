"""Turns a place into descriptions of tables. It never touches the store."""
