"""Entry point for `python -m nbsim`."""

from nbsim.cli import main

main()
