"""Write log.csv and test.csv for arm.urdf, as MuJoCo runs it with rotors, friction and a payload.

The argument says what else happens: `free`, `pushed` at the tool, `stopped` at the elbow's limits,
or `servo` for a log of commands in place of torques.
"""

import re
import sys
from pathlib import Path

import mujoco
import numpy as np

JOINTS = ["waist", "shoulder", "elbow"]
KP, KD = np.array([60, 80, 30]), np.array([5, 6, 1.5])


def arm(case):
    text = Path(__file__).with_name("arm.urdf").read_text()
    spec = mujoco.MjSpec.from_string(re.sub(r"<(visual|collision)>.*?</\1>", "", text))
    spec.compiler.fusestatic = False
    payload = {"mass": 0.5, "ipos": [0, 0, 0], "inertia": [1e-3] * 3, "explicitinertial": True}
    spec.body("tool0").add_body(pos=[0.01, 0.02, 0.05], **payload)
    model = spec.compile()
    model.opt.timestep = 1e-3
    model.jnt_limited[2] = case == "stopped"
    model.dof_armature[:], model.dof_damping[:], model.dof_frictionloss[:] = 0.05, 0.5, 0.3
    model.dof_solimp[:, :2], model.dof_solref[:, 0] = [0.99, 0.999], 0.004
    mujoco.mj_setConst(model, mujoco.MjData(model))
    return model


def write(path, case, runs, seed):
    model, random, rows = arm(case), np.random.default_rng(seed), []
    tool = model.body("tool0").id
    for run in range(runs):
        data = mujoco.MjData(model)
        rates, phases = random.uniform(0.5, 7, (3, 6)), random.uniform(0, 7, (3, 6))
        for row in range(500):
            waves = np.sin(rates * row / 100 + phases).sum(0) * min(1, row / 50)
            goal, push = (
                waves[:3] * [0.4, 0.3, 0.45],
                (4 * waves[3:] + [0, 0, 5]) * (case == "pushed"),
            )
            torque = KP * (goal - data.qpos) - KD * data.qvel
            state = np.r_[
                data.qpos + 1e-4 * random.normal(size=3), data.qvel + 2e-3 * random.normal(size=3)
            ]
            rows.append(np.r_[run, row / 100, state, goal if case == "servo" else torque, push])
            for _ in range(10):
                mujoco.mj_kinematics(model, data)
                mujoco.mj_comPos(model, data)
                data.qfrc_applied[:] = (
                    KP * (goal - data.qpos) - KD * data.qvel if case == "servo" else torque
                )
                force = data.xmat[tool].reshape(3, 3) @ push
                mujoco.mj_applyFT(
                    model, data, force, np.zeros(3), data.xpos[tool], tool, data.qfrc_applied
                )
                mujoco.mj_step(model, data)
    kinds = ("q", "dq", "goal" if case == "servo" else "tau")
    names = ["run", "t", *(f"{kind}_{joint}" for kind in kinds for joint in JOINTS)]
    names += ["fx", "fy", "fz"] * (case == "pushed")
    np.savetxt(
        path, np.array(rows)[:, : len(names)], "%.7g", ",", header=",".join(names), comments=""
    )


write("log.csv", sys.argv[1], runs=4, seed=0)
write("test.csv", sys.argv[1], runs=1, seed=1)
