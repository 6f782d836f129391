#!/usr/bin/env python3
"""Time the identification of the simulated arm by cotangent and by MuJoCo's `mujoco.sysid`.

    pip install 'mujoco[sysid]' pandas pyarrow
    python scripts/compare_sysid.py --cotangent target/release/cotangent --data "$COTANGENT_DATA"

Both start from the URDF, and fit each link's inertia and each joint's rotor and friction on windows
of half a second. Both results are run in MuJoCo on `fast`, with torques that are linear between rows.
"""

import argparse
import resource
import subprocess
import tempfile
import time
import xml.etree.ElementTree as ET
from pathlib import Path

import mujoco
import numpy as np
import pandas as pd
from mujoco import sysid
from numpy.typing import NDArray
from run_mjcf import rollout

Array = NDArray[np.float64]

PERIOD, WINDOW = 0.01, 50
# Each joint's start and upper bound, in SI units. The URDF has no value for any of them.
JOINT_PARAMETERS = {"armature": (1.0, 10.0), "damping": (5.0, 50.0), "frictionloss": (3.0, 50.0)}


def runs(path: Path) -> list[tuple[Array, Array]]:
    """Each run's states and torques."""
    log = pd.read_parquet(path)
    names = [
        [f"{kind}{j}" for kind in kinds for j in range(1, 7)] for kinds in (["q", "dq"], ["tau"])
    ]
    return [
        (run[names[0]].to_numpy(float), run[names[1]].to_numpy(float))
        for _, run in log.groupby("run")
    ]


def error(model: mujoco.MjModel, path: Path) -> float:
    """The angles' RMSE after one second, with a window every 20 rows."""
    errors = [
        rollout(model, states[first], torques[first : first + 101], PERIOD, ramp=True)
        - states[first + 100, :6]
        for states, torques in runs(path)
        for first in range(0, len(states) - 100, 20)
    ]
    return float(np.sqrt(np.mean(np.square(errors))))


def arm(urdf: Path, timestep: float) -> mujoco.MjSpec:
    robot = ET.parse(urdf).getroot()
    for link in robot.findall("link"):
        for shape in link.findall("visual") + link.findall("collision"):
            link.remove(shape)
    spec = mujoco.MjSpec.from_string(ET.tostring(robot).decode())
    spec.option.timestep = timestep
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    for sensor in (mujoco.mjtSensor.mjSENS_JOINTPOS, mujoco.mjtSensor.mjSENS_JOINTVEL):
        for joint in spec.joints:
            spec.add_sensor(
                name=f"{joint.name}{sensor}",
                type=sensor,
                objtype=mujoco.mjtObj.mjOBJ_JOINT,
                objname=joint.name,
            )
    for joint in spec.joints:
        spec.add_actuator(name=joint.name, target=joint.name, trntype=mujoco.mjtTrn.mjTRN_JOINT)
    return spec


def joint_parameter(joint: str, key: str) -> sysid.Parameter:
    def modify(spec: mujoco.MjSpec, parameter: sysid.Parameter) -> None:
        own, value = spec.joint(joint), parameter.value[0]
        setattr(own, key, value if np.ndim(getattr(own, key)) == 0 else [value, 0, 0])

    start, most = JOINT_PARAMETERS[key]
    return sysid.Parameter(f"{joint}_{key}", start, 0.0, most, modifier=modify)


def with_sysid(data: Path, timestep: float, iterations: int) -> mujoco.MjModel:
    spec = arm(data / "ur10e/ur10e.urdf", timestep)
    model, parameters = spec.compile(), sysid.ParameterDict()
    for joint in spec.joints:
        # The wrist carries a payload of fifteen times its mass.
        bounds = {
            "mass_bound_mult": np.array([0.3, 30.0]),
            "stretch_bound_mult": np.array([0.1, 10.0]),
        }
        parameters.add(
            sysid.body_inertia_param(
                spec, model, joint.parent.name, sysid.InertiaType.Pseudo, **bounds
            )
        )
        for key in JOINT_PARAMETERS:
            parameters.add(joint_parameter(joint.name, key))
    times, starts, controls, measured = PERIOD * np.arange(WINDOW + 1), [], [], []
    for states, torques in runs(data / "arm/train_torque.parquet"):
        for first in range(0, len(states) - WINDOW, WINDOW):
            rows = slice(first, first + WINDOW + 1)
            starts.append(
                sysid.create_initial_state(model, states[first, :6], states[first, 6:], np.zeros(0))
            )
            controls.append(sysid.TimeSeries(times, torques[rows]))
            measured.append(sysid.TimeSeries.from_names(times, states[rows], model))
    names = [str(index) for index in range(len(starts))]
    sequences = sysid.ModelSequences("arm", spec, names, starts, controls, measured)
    residuals = sysid.build_residual_fn(models_sequences=[sequences])
    found, _ = sysid.optimize(parameters, residuals, verbose=False, max_iters=iterations)
    return sysid.apply_param_modifiers(found, spec)


def with_cotangent(data: Path, binary: str) -> mujoco.MjModel:
    with tempfile.TemporaryDirectory() as folder:
        config, model, mjcf = (f"{folder}/{name}" for name in ("arm.toml", "arm", "arm.xml"))
        log, urdf = str(data / "arm/train_torque.parquet"), str(data / "ur10e/ur10e.urdf")
        for command in (
            ["init", log, "--urdf", urdf, "-o", config],
            ["fit", config, "-o", model, "--device", "cpu"],
            ["export", model, "-o", mjcf],
        ):
            subprocess.run([binary, *command, "-q"], check=True, stdout=subprocess.DEVNULL)
        return mujoco.MjModel.from_xml_path(mjcf)


def processor_time() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--cotangent", default="cotangent")
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--timestep", type=float, default=0.005, help="of MuJoCo's fit, in s")
    parser.add_argument("--iterations", type=int, default=5, help="of MuJoCo's fit")
    arguments = parser.parse_args()
    data = arguments.data.resolve()
    for name in ("cotangent", "mujoco.sysid"):
        began = processor_time()
        if name == "cotangent":
            model = with_cotangent(data, arguments.cotangent)
        else:
            model = with_sysid(data, arguments.timestep, arguments.iterations)
        spent = processor_time() - began
        print(
            f"{name}: {spent:.1f} s of processor time, {error(model, data / 'arm/fast_torque.parquet'):.4f} rad"
        )


if __name__ == "__main__":
    main()
