"""Remake the sample logs in data/, rounded to keep them small.

python scripts/sample_logs.py [PATH_TO_COTANGENT]
"""

import csv
import subprocess
import sys
from pathlib import Path

DATA = Path(__file__).parent.parent / "data"
DECIMALS = 5
# The number of runs and the seconds in each.
SIZES = {
    "pendulum": (18, 5),
    "double_pendulum": (96, 2),
    "quadrotor": (8, 2.5),
    "cartpole": (24, 10),
    "spherical_chain_2": (120, 0.25),
}


def rounded(cell: str) -> str:
    """The number without trailing zeros."""
    return f"{float(cell):.{DECIMALS}f}".rstrip("0").rstrip(".")


def main() -> None:
    """Simulate each system, and round its log in place."""
    program = sys.argv[1] if len(sys.argv) > 1 else "cotangent"
    for system, (runs, seconds) in SIZES.items():
        path = DATA / f"{system.removesuffix('_2')}.csv"
        size = [f"--runs={runs}", f"--seconds={seconds}"]
        subprocess.run([program, "simulate", system, "-o", path, *size], check=True)
        header, *rows = csv.reader(path.read_text().splitlines())
        lines = [header, *([rounded(cell) for cell in row] for row in rows)]
        path.write_text("".join(",".join(line) + "\n" for line in lines))


if __name__ == "__main__":
    main()
