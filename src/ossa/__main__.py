"""`python -m ossa`."""

from ossa.cli.main import main

main()
