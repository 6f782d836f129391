#!/usr/bin/env python3
"""Time the installed Python package beside the compiled command and the model's own step.

    python scripts/time_python.py --cotangent target/release/cotangent [CONFIG]

The fits take turns, and each writes its model. Python's is of a frame, and its clock starts after
the imports. The model's own time for a step is that of one long rollout, which is a loop in Rust.
Exits with 1 if the fit takes over 1.1 times the command's time, or a step over 20 µs more.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import tomllib

import cotangent

ROOT = Path(__file__).resolve().parent.parent
STEPS = 1000
STEP_ROUNDS = 25


def seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def time_fits(command: str, config: Path, model: str, rounds: int) -> float:
    """The median over the rounds of Python's time divided by the command's."""
    (log,) = tomllib.loads(config.read_text())["data"]["train"]
    frame = pd.read_csv(config.parent / log)
    arguments = [command, "fit", "-q", str(config), "-o", model, "--force"]
    ratios = []
    for _ in range(rounds):
        theirs = seconds(partial(subprocess.check_output, arguments))
        ours = seconds(lambda: cotangent.fit(frame, config, progress=True).save(model, force=True))
        print(f"fit: the command {theirs:.2f} s, Python {ours:.2f} s")
        ratios.append(ours / theirs)
    return statistics.median(ratios)


def time_steps(model: cotangent.Model) -> float:
    """The µs that Python adds to a step, from the best of several rounds."""
    middles = {name: (low + high) / 2 for name, (low, high) in model.ranges.items()}
    start = np.array([middles[name] for name in model.state_names])
    ports = np.array([middles[name] for name in model.port_names])
    held, starts = np.tile(ports, (STEPS, 1)), np.tile(start, (STEPS, 1))

    def step_by_step() -> None:
        state = start
        for _ in range(STEPS):
            state = model.step(state, ports)

    works: dict[str, Callable[[], object]] = {
        "a step from Python": step_by_step,
        "the model's own step": lambda: model.rollout(start, held),
        f"a sample's step in a batch of {STEPS}": lambda: model.step(starts, ports),
        f"a sample's Jacobian in a batch of {STEPS}": lambda: model.jacobian(starts, ports),
    }
    rounds = [[seconds(work) for work in works.values()] for _ in range(STEP_ROUNDS)]
    best = np.min(rounds, axis=0) * 1e6 / STEPS
    for name, microseconds in zip(works, best, strict=True):
        print(f"{name}: {microseconds:.2f} µs")
    return float(best[0] - best[1])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "config",
        nargs="?",
        type=Path,
        default=ROOT / "configs/double_pendulum.toml",
        help="a config with one CSV log; by default the main job's",
    )
    parser.add_argument("--cotangent", required=True, help="the binary that cargo built")
    parser.add_argument("--rounds", type=int, default=5, help="the number of fits of each")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", cotangent.CotangentWarning)
    with tempfile.TemporaryDirectory() as folder:
        ratio = time_fits(arguments.cotangent, arguments.config, folder, arguments.rounds)
        added = time_steps(cotangent.load(folder))
    print(f"a fit takes {ratio:.2f} times the command's time, and a step {added:.1f} µs more")
    sys.exit(ratio > 1.1 or added > 20)


if __name__ == "__main__":
    main()
