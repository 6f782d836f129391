"""The `cotangent` command."""

import sys

from cotangent import _native


def main() -> int:
    """Runs the command on this process's arguments, and returns its exit code."""
    return _native.command(sys.argv[1:])


if __name__ == "__main__":
    sys.exit(main())
