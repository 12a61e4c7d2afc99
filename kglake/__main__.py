"""`python -m kglake`."""

from kglake.cli import main

main()
