"""The same as `c4rl train`."""

import sys

from c4rl.cli import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
