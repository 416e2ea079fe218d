"""The same as `c4rl evaluate`."""

import sys

from c4rl.cli import main

if __name__ == "__main__":
    sys.exit(main(["evaluate", *sys.argv[1:]]))
