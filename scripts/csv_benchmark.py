"""Times reading a large CSV with cotangent and with pandas, and measures their peak memory.

    cargo build --release --workspace --bins --example read_log
    python scripts/csv_benchmark.py target/release

It writes a log of --megabytes and one a tenth as long to a temporary folder, and exits with 1 if
cotangent is slower than pandas, holds over twice the columns it uses, or grows faster than linearly.
Needs numpy and pandas, and Linux.
"""

import argparse
import io
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

JOINTS = 6
NAMES = ["t"] + [f"{kind}{k}" for kind in ("q", "dq", "tau") for k in range(JOINTS)]
SOME = ["t", "q0", "q1", "dq0", "dq1", "tau0", "tau1"]
# Rows in one period of the motion, at 1 kHz.
BLOCK = 20_000


@dataclass
class Cost:
    wall_s: float
    cpu_s: float
    peak_mb: float


def one_period() -> list[str]:
    """Noisy sinusoids, their rates and torques, as the rows of a CSV without their time."""
    import numpy as np

    rate = 2 * np.pi / (BLOCK / 1000) * np.arange(3, 3 + JOINTS)
    phase = np.arange(BLOCK)[:, None] / 1000 * rate
    values = np.hstack([np.sin(phase), rate * np.cos(phase), 3 * np.sin(2 * phase)])
    values += 1e-4 * np.random.default_rng(0).standard_normal(values.shape)
    text = io.StringIO()
    np.savetxt(text, values, fmt="%.6f", delimiter=",")
    return text.getvalue().splitlines()


def write_log(path: Path, megabytes: float) -> int:
    """Returns the number of rows."""
    block, rows = one_period(), 0
    with path.open("w") as file:
        file.write(",".join(NAMES) + "\n")
        while file.tell() < megabytes * 1e6:
            file.writelines(f"{(rows + k) / 1000:.3f},{row}\n" for k, row in enumerate(block))
            rows += BLOCK
    return rows


def write_config(path: Path, log: Path, columns: list[str]) -> Path:
    q, dq, tau = ([name for name in columns if name[:-1] == kind] for kind in ("q", "dq", "tau"))
    path.write_text(
        f"data.train = ['{log}']\nports.actuation = {tau}\n"
        f"state = [{{ kind = 'revolute', position = {q}, velocity = {dq} }}]\n"
    )
    return path


def measure(command: list[str | Path]) -> Cost:
    began = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"{command} failed")
    wall = time.perf_counter() - began
    return Cost(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e3)


def pandas(log: Path, columns: list[str]) -> list[str | Path]:
    return [sys.executable, "-c", f"import pandas; pandas.read_csv('{log}', usecols={columns})"]


def main() -> int:
    parser = argparse.ArgumentParser(description="Times reading a large CSV.")
    parser.add_argument("binaries", type=Path, help="the folder that holds cotangent")
    parser.add_argument("--megabytes", type=float, default=1000)
    parser.add_argument("--clock", choices=["wall_s", "cpu_s"], default="wall_s")
    arguments = parser.parse_args()
    read_log = arguments.binaries / "examples" / "read_log"
    costs: dict[str, list[Cost]] = {}
    faults = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        log = folder / "log.csv"
        for megabytes in (arguments.megabytes / 10, arguments.megabytes):
            rows = write_log(log, megabytes)
            print(f"{log.stat().st_size / 1e6:.0f} MB, {rows} rows")
            jobs: dict[str, tuple[list[str | Path], list[str]]] = {
                "pandas, all": (pandas(log, NAMES), NAMES),
                "inspect, all": ([arguments.binaries / "cotangent", "inspect", log], NAMES),
                "fit's reader, all": ([read_log, write_config(folder / "a", log, NAMES)], NAMES),
                "pandas, some": (pandas(log, SOME), SOME),
                "fit's reader, some": ([read_log, write_config(folder / "b", log, SOME)], SOME),
            }
            for job, (command, columns) in jobs.items():
                cost, used_mb = measure(command), 8 * rows * len(columns) / 1e6
                costs.setdefault(job, []).append(cost)
                print(
                    f"  {job:20} {cost.wall_s:6.2f} s wall {cost.cpu_s:6.2f} s CPU"
                    f" {cost.peak_mb:6.0f} MB, {cost.peak_mb / used_mb:.2f} times the columns"
                )
                if megabytes == arguments.megabytes and not job.startswith("pandas"):
                    small, large = (getattr(each, arguments.clock) for each in costs[job])
                    rival = getattr(costs["pandas, " + job.split(", ")[1]][1], arguments.clock)
                    checks = {
                        "is slower than pandas": large > rival,
                        "holds over twice its columns": cost.peak_mb > 2 * used_mb,
                        "grows faster than linearly": large > 13 * small,
                    }
                    faults += [f"{job} {fault}" for fault, found in checks.items() if found]
    print("\n".join(faults) or "all bounds hold")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
