"""`python -m thyroview`, and the entry point of the frozen application."""

import multiprocessing
import sys

from thyroview.cli import main

if __name__ == "__main__":
    multiprocessing.freeze_support()
    sys.exit(main())
