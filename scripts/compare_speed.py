#!/usr/bin/env python3
"""Time cotangent's training step and a peer's, in turns, and print the ratios.

    python scripts/compare_speed.py --peer path/to/jax_step.py [--eager] [--device gpu]

The peer is any script that takes --workloads and --batches and prints the lines of
`cotangent bench --json`. With --eager, plain burn is timed too, from a build in which it is
fully optimised.
"""

import argparse
import json
import statistics
import subprocess
import sys
from itertools import product
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
WORKLOADS = "grb-pendulum,gr-quadrotor,gr-quadruped,hnn-chain,smm-cartpole"

Times = dict[tuple[str, int], float]


def timed(command: list[str]) -> Times:
    """Milliseconds a step, by workload and batch."""
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    rows = [json.loads(line) for line in output.splitlines()]
    return {(row["workload"], row["batch"]): row["ms_per_step"] for row in rows}


def built(*flags: str) -> str:
    """The path of the binary, built with the given cargo flags."""
    command = ["cargo", "build", "--workspace", "--message-format=json-render-diagnostics", *flags]
    output = subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout
    paths = (json.loads(line).get("executable") for line in output.splitlines())
    return str(next(path for path in paths if path))


def report(ours: Times, others: dict[str, Times]) -> None:
    print("| workload | batch | fused, ms |" + "".join(f" {name}, ms | ratio |" for name in others))
    print("|---|---:|---:|" + "---:|---:|" * len(others))
    for key, time in ours.items():
        cells = (f" {times[key]:.3g} | {times[key] / time:.1f} |" for times in others.values())
        print(f"| {key[0]} | {key[1]} | {time:.3g} |" + "".join(cells))
    for batch in sorted({batch for _, batch in ours}):
        means = (
            statistics.geometric_mean(times[key] / ours[key] for key in ours if key[1] == batch)
            for times in others.values()
        )
        print(f"| geometric mean | {batch} | |" + "".join(f" | {mean:.1f} |" for mean in means))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--peer", type=Path, help="the peer's script, run by this Python")
    parser.add_argument("--eager", action="store_true", help="also time optimised eager burn")
    parser.add_argument("--cotangent", help="a binary to time, in place of building one")
    parser.add_argument("--workloads", default=WORKLOADS)
    parser.add_argument("--batches", default="32,256")
    parser.add_argument("--device", default="cpu", choices=["cpu", "gpu"])
    arguments = parser.parse_args()
    if not (arguments.peer or arguments.eager):
        parser.error("there is nothing to compare with: give --peer or --eager")

    bench = ["bench", "--json"]
    commands = {
        "fused": [arguments.cotangent or built("--release"), *bench, "--device", arguments.device]
    }
    if arguments.eager:
        binary = built("--profile", "eager", "--no-default-features")
        commands["eager burn"] = [binary, *bench, "--device", "cpu", "--eager"]
    if arguments.peer:
        commands["peer"] = [sys.executable, str(arguments.peer)]

    # Taking turns at each size keeps a busy spell of the machine from falling on one side alone.
    times: dict[str, Times] = {name: {} for name in commands}
    for workload, batch in product(arguments.workloads.split(","), arguments.batches.split(",")):
        for name, command in commands.items():
            times[name] |= timed([*command, "--workloads", workload, "--batches", batch])
    report(times.pop("fused"), times)


if __name__ == "__main__":
    main()
