"""Write MuJoCo's trajectories for the simulators' tests.

Each system is built from bodies, joints and actuators, so nothing here repeats the equations
under test. Needs `mujoco` and `numpy`:

    python scripts/mujoco_fixtures.py
"""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import mujoco
import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float64]
Reader = Callable[[mujoco.MjModel, mujoco.MjData], Vector]

OUTPUT = Path(__file__).parent.parent / "crates/dataset/tests/simulate/mujoco.json"
SECONDS = 0.3
TIMESTEP = 2e-5
CASES = 3
TINY = 1e-12  # MuJoCo refuses a point mass.


def joint_state(_: mujoco.MjModel, data: mujoco.MjData) -> Vector:
    """Positions, then velocities."""
    return np.concatenate([data.qpos, data.qvel])


def cart_state(_: mujoco.MjModel, data: mujoco.MjData) -> Vector:
    """The cart's block, then the poles' with absolute angles."""
    cart = [data.qpos[0], data.qvel[0]]
    return np.concatenate([cart, np.cumsum(data.qpos[1:]), np.cumsum(data.qvel[1:])])


def chain_state(model: mujoco.MjModel, data: mujoco.MjData) -> Vector:
    """Each link's direction, and the part across it of the momentum that hangs from it."""
    mujoco.mj_subtreeVel(model, data)
    state = []
    for body in range(1, model.nbody):
        direction = data.xipos[body] - data.xpos[body]
        momentum = model.body_subtreemass[body] * data.subtree_linvel[body]
        state += [direction, momentum - direction * (direction @ momentum)]
    return np.concatenate(state)


@dataclass(frozen=True)
class Machine:
    """A MuJoCo model and the way to read its state."""

    bodies: str
    actuators: str = ""
    read: Reader = joint_state
    gravity: float = 9.81


def body(joints: str, at: str, mass: float, centre: str, inertia: str, child: str = "") -> str:
    """One body at `at` in its parent's frame."""
    inertial = f'<inertial mass="{mass}" pos="{centre}" diaginertia="{inertia}"/>'
    return f'<body pos="{at}">{joints}{inertial}{child}</body>'


def hinge(name: str, axis: str = "0 1 0", damping: float = 0) -> str:
    """A revolute joint."""
    return f'<joint name="{name}" axis="{axis}" damping="{damping}"/>'


def motors(*joints: str) -> str:
    """A direct drive on each joint."""
    return "".join(f'<motor joint="{joint}"/>' for joint in joints)


def ball(inertia: float) -> str:
    """The same inertia about every axis."""
    return f"{inertia} {inertia} {inertia}"


def quadrotor() -> Machine:
    """Four thrusters; drag is a velocity servo on each body axis, with its target at zero."""
    corners = [(1, 1, 1), (-1, 1, -1), (-1, -1, 1), (1, -1, -1)]
    sites, actuators = '<freejoint/><site name="centre"/>', ""
    for rotor, (x, y, spin) in enumerate(corners):
        sites += f'<site name="r{rotor}" pos="{0.12 * x} {0.12 * y} 0"/>'
        actuators += f'<motor site="r{rotor}" gear="0 0 1 0 0 {0.02 * spin}"/>'
    for axis, drag in enumerate([0.25, 0.25, 0.4, 0.002, 0.002, 0.002]):
        gear = " ".join(str(int(other == axis)) for other in range(6))
        actuators += f'<velocity site="centre" gear="{gear}" kv="{drag}"/>'
    return Machine(body(sites, "0 0 0", 1, "0 0 0", "0.01 0.012 0.02"), actuators)


def chain(links: int) -> Machine:
    """Point masses on universal joints."""
    bodies = ""
    for link in reversed(range(links)):
        joints = hinge(f"x{link}", "1 0 0") + hinge(f"y{link}")
        at = "0 0 -1" if link else "0 0 0"
        bodies = body(joints, at, 1, "0 0 -1", ball(TINY), bodies)
    return Machine(bodies, read=chain_state, gravity=1)


def machines() -> dict[str, Machine]:
    """Every simulator that MuJoCo can express."""
    origin, down, up, half_up = "0 0 0", "0 0 -1", "0 0 1", "0 0 0.5"
    point = ball(TINY)

    def bob(child: str = "") -> str:
        return body(hinge("a", damping=0.5), origin, 1, down, point, child)

    def cart(child: str = "") -> Machine:
        pole = body(hinge("a"), origin, 10, half_up, ball(1), child)
        slide = '<joint name="x" type="slide" axis="1 0 0"/>'
        bodies = body(slide, origin, 1, origin, ball(1), pole)
        return Machine(bodies, motors("x"), cart_state)

    second_bob = body(hinge("b", damping=0.3), down, 1, down, point)
    forearm = body(hinge("b"), down, 1, down, ball(0.33))
    acrobot = body(hinge("a"), origin, 1, "0 0 -0.5", ball(0.083), forearm)
    rod = body(hinge("b", "1 0 0"), "1 0 0", 1, down, "0.3681 0.3681 0.0013")
    furuta = body(hinge("a", up), origin, 1, origin, ball(0.334), rod)
    tumbler = body('<freejoint/><site name="c"/>', origin, 1, origin, "0.4 0.7 1")
    torques = "".join(f'<motor site="c" gear="0 0 0 {axis}"/>' for axis in ["1 0 0", "0 1 0", up])
    return {
        "pendulum": Machine(bob(), motors("a")),
        "double-pendulum": Machine(bob(second_bob), motors("a", "b")),
        "free-body": Machine(tumbler, gravity=0),
        "rigid-body": Machine(tumbler, torques, gravity=0),
        "quadrotor": quadrotor(),
        "spherical-chain-1": chain(1),
        "spherical-chain-3": chain(3),
        "cartpole": cart(),
        "acrobot": Machine(acrobot, motors("b")),
        "furuta": Machine(furuta, motors("a")),
        "double-cartpole": cart(body(hinge("b"), up, 10, half_up, ball(1))),
    }


def simulate(machine: Machine, random: np.random.Generator) -> dict[str, object]:
    """One run from a random state, with random inputs held."""
    model = mujoco.MjModel.from_xml_string(
        f'<mujoco><option integrator="RK4" timestep="{TIMESTEP}" '
        f'gravity="0 0 {-machine.gravity}"><flag energy="enable"/></option>'
        f"<worldbody>{machine.bodies}</worldbody>"
        f"<actuator>{machine.actuators}</actuator></mujoco>"
    )
    data = mujoco.MjData(model)
    # A universal joint locks at a right angle.
    reach = 0.8 if machine.read is chain_state else 3
    data.qpos = random.uniform(-reach, reach, model.nq)
    data.qvel = random.uniform(-reach, reach, model.nv)
    mujoco.mj_normalizeQuat(model, data.qpos)
    ports = random.uniform(1, 4, machine.actuators.count("<motor"))
    data.ctrl[: len(ports)] = ports
    mujoco.mj_forward(model, data)
    start, energy = machine.read(model, data), float(data.energy.sum())
    mujoco.mj_step(model, data, round(SECONDS / TIMESTEP))
    mujoco.mj_forward(model, data)
    return {
        "seconds": SECONDS,
        "start": start.tolist(),
        "energy": energy,
        "ports": ports.tolist(),
        "end": machine.read(model, data).tolist(),
    }


def main() -> None:
    """Write one case a line."""
    random = np.random.default_rng(0)
    cases = [
        json.dumps({"system": name} | simulate(machine, random))
        for name, machine in machines().items()
        for _ in range(CASES)
    ]
    OUTPUT.write_text("[\n" + ",\n".join(cases) + "\n]\n")


if __name__ == "__main__":
    main()
