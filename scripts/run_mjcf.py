#!/usr/bin/env python3
"""Run an exported MJCF file in MuJoCo over windows of a log, and print the joints' error.

    python scripts/run_mjcf.py robot.xml log.csv --positions 'q?' --velocities 'dq?' --horizon 100

The position and velocity columns are those of the file's joints, in its order. Each actuator takes
the column of its own name. A floating base takes x y z qw qx qy qz vx vy vz wx wy wz, with its
velocity in world axes and its rate in its own.
"""

import argparse
import fnmatch
from pathlib import Path

import mujoco
import numpy as np
import pandas as pd
from numpy.typing import NDArray

Array = NDArray[np.float64]

BASE_POSITION = ["x", "y", "z", "qw", "qx", "qy", "qz"]
BASE_VELOCITY = ["vx", "vy", "vz", "wx", "wy", "wz"]


def read(path: Path) -> pd.DataFrame:
    return pd.read_parquet(path) if path.suffix == ".parquet" else pd.read_csv(path)


def rollout(
    model: mujoco.MjModel, start: Array, commands: Array, period: float, ramp: bool
) -> Array:
    """The positions after all but the last row of commands."""
    data, substeps = mujoco.MjData(model), round(period / model.opt.timestep)
    data.qpos[:], data.qvel[:] = start[: model.nq], start[model.nq :]
    for now, later in zip(commands, commands[1:], strict=False):
        for substep in range(substeps):
            data.ctrl[:] = now + ramp * (later - now) * (substep + 0.5) / substeps
            mujoco.mj_step(model, data)
    return np.array(data.qpos)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("mjcf")
    parser.add_argument("log", type=Path)
    parser.add_argument("--positions", required=True, help="a pattern of the joints' columns")
    parser.add_argument("--velocities", required=True, help="that of their velocities")
    parser.add_argument("--horizon", type=int, default=100, help="rows in a window")
    parser.add_argument("--stride", type=int, default=20, help="rows between the windows")
    parser.add_argument("--ramp", action="store_true", help="commands are linear between rows")
    arguments = parser.parse_args()

    model, log = mujoco.MjModel.from_xml_path(arguments.mjcf), read(arguments.log)
    joints = fnmatch.filter(log.columns, arguments.positions)
    velocities = fnmatch.filter(log.columns, arguments.velocities)
    floats = model.nq > model.nv
    states = BASE_POSITION * floats + joints + BASE_VELOCITY * floats + velocities
    motors = [model.actuator(index).name for index in range(model.nu)]
    errors = []
    for _, run in log.groupby("run") if "run" in log else [(0, log)]:
        period = float(np.median(np.diff(run["t"])))
        state, commands, truth = (run[names].to_numpy(float) for names in (states, motors, joints))
        for first in range(0, len(run) - arguments.horizon, arguments.stride):
            last = first + arguments.horizon
            end = rollout(model, state[first], commands[first : last + 1], period, arguments.ramp)
            errors.append(end[-len(joints) :] - truth[last])
    print(f"{np.sqrt(np.mean(np.square(errors))):.6g}")


if __name__ == "__main__":
    main()
