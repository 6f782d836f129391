"""Plans, controllers and the Gymnasium environment."""

import ctypes
import pickle
import subprocess
import warnings
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from cotangent import InputError, ProtectedError, UnreachableError
from cotangent.gym import ModelEnv


def true_step(state, torque):
    """The simulated pendulum, a tenth heavier than it was in the log."""
    theta, omega = state
    for _ in range(20):
        omega += 0.001 * ((torque[0] - 0.5 * omega) / 1.1 - 9.81 * np.sin(theta))
        theta += 0.001 * omega
    return np.array([theta, omega])


@pytest.fixture(scope="module")
def plan(pendulum):
    return pendulum.plan({}, {"theta": 0.4}, duration=1.5)


def test_a_plan_is_a_rollout_of_the_model(pendulum, plan):
    states = pendulum.rollout(plan.states[0], plan.ports[:-1], logged=False)
    np.testing.assert_allclose(states, plan.states[1:], atol=1e-4)
    assert plan.holds_goal and plan.gains.shape == (76, 1, 2)
    assert plan.to_frame().theta.iloc[-1] == pytest.approx(0.4, abs=0.01)
    assert "&lt;svg" in plan._repr_html_()
    followed = pendulum.plan(track=plan.to_frame()[["theta"]])
    assert followed.tracking_error < 0.02


def test_the_controller_holds_the_goal_and_is_the_one_in_c(plan):
    plan.save("move")
    subprocess.run(["cc", "-shared", "-fPIC", "move/controller.c", "-lm", "-o", "c.so"], check=True)
    compiled, floats = ctypes.CDLL(str(Path("c.so").resolve())), ctypes.c_float
    memory, torque = (floats * 256)(), (floats * 1)()
    compiled.controller_reset(memory)
    controller, state, commands = plan.controller(), np.zeros(2), []
    for _ in range(300):
        commands.append(controller.update(state))
        compiled.controller_update(memory, (floats * 2)(*state), torque)
        assert commands[-1][0] == pytest.approx(torque[0], abs=5e-3)
        state = true_step(state, commands[-1])
    np.testing.assert_allclose([state, controller.estimate], [[0.4, 0]] * 2, atol=0.02)
    assert np.isfinite(controller.update([np.nan, np.inf])).all()
    with pytest.raises(InputError, match=r"measured has shape \(3,\)"):
        controller.update([0, 0, 0])
    controller.reset()
    assert controller.update([0, 0]) == commands[0]


def test_a_plan_replaces_no_file_unasked(plan):
    Path("controller.c").write_text("mine")
    with pytest.raises(ProtectedError):
        plan.save(".")
    assert Path("controller.c").read_text() == "mine"
    plan.save(".", force=True)
    assert "controller_update" in Path("controller.c").read_text()


def test_mpc_reaches_a_set_point_within_its_bounds(pendulum):
    mpc, state = pendulum.mpc(horizon=25, bounds=(-5, 5), weights={"theta": 30}), np.zeros(2)
    for _ in range(300):
        torque = mpc.update(state, {"theta": 0.3})
        assert abs(torque[0]) <= 5
        state = true_step(state, torque)
    np.testing.assert_allclose(state, [0.3, 0], atol=0.02)
    assert mpc.prediction.shape == (26, 2)
    for reference in ([0, np.nan], [0], np.zeros((2, 2, 2))):
        with pytest.raises(InputError, match="reference"):
            mpc.update(state, reference)
    mpc.reset()
    with pytest.raises(InputError, match="NaN for theta"):
        mpc.update([np.nan, 0], [0, 0])


def test_a_plan_fails_in_the_words_of_python(pendulum):
    with pytest.raises(UnreachableError, match="longer duration, wider bounds") as caught:
        pendulum.plan([0, 0], [2, 0], duration=0.1, guesses=1)
    assert pickle.loads(pickle.dumps(caught.value)).distance == caught.value.distance > 1
    for wrong, message in [
        ({"goal": {"phi": 1}}, '^goal names "phi"'),
        ({"goal": [np.nan, 0]}, "^goal has NaN for theta"),
        ({"goal": [1, 0], "duration": -1}, "^duration"),
        ({"goal": [1, 0], "bounds": (1, -1)}, "^bounds of tau"),
        ({"goal": [1, 0], "limits": {"omega": 1}}, '"omega" of limits'),
        ({}, "goal must be given"),
    ]:
        with pytest.raises(InputError, match=message):
            pendulum.plan([0, 0], **wrong)


@pytest.mark.parametrize("name", ["pendulum", "actuator"])
def test_the_environment_passes_the_checker(request, name):
    spec = gymnasium.envs.registration.EnvSpec("Learned-v0", ModelEnv)
    env = gymnasium.make(
        spec, model=request.getfixturevalue(name), reward=lambda x, u: -(x[0] ** 2)
    )
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(env.unwrapped)


def test_an_episode_is_a_rollout_of_the_model(actuator):
    env = ModelEnv(actuator, lambda x, u: u[0], start=[0.1, 0], bounds=(0, 4), max_steps=3)
    env.reset(seed=0)
    states, rewards, _, truncated, _ = zip(*(env.step([own]) for own in (-1, 0, 7)), strict=True)
    np.testing.assert_array_equal(states, actuator.rollout([0.1, 0], [0, 2, 4]))
    assert (rewards, truncated) == ((0, 2, 4), (False, False, True))
    assert env.reset(options={"state": [0, 1e3]})[1]["outside"]
    with pytest.raises(InputError, match="NaN"):
        env.step([np.nan])
