"""`python -m wsnsim`."""

from wsnsim.cli import main

main()
