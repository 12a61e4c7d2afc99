"""Turns folders and files into descriptions. Nothing here touches the store."""
