"""`python -m pylibuv`."""

import sys

from pylibuv.cli import main

if __name__ == "__main__":
    sys.exit(main())
