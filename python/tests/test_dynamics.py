"""Steps, rollouts and Jacobians."""

import numpy as np
import pandas as pd
import pytest
from conftest import FIXTURES, PENDULUM, QUICK, ROOT, command

import cotangent
from cotangent import CotangentWarning, InputError

KINDS = sorted(path.parent.name for path in FIXTURES.glob("*/model.json"))


def assert_rollouts_repeat_predict(model, log, scale=1.0):
    runs = {run.label: run for run in model.read(log)}
    for (label, start), rows in model.predict(log, horizon=6, stride=11).groupby(["run", "start"]):
        run = runs[str(label)]
        states = model.rollout(run.starts[start], run.ports[start:])[:6]
        np.testing.assert_allclose(states * scale, rows[list(model.state_names)], atol=2e-4 * scale)


@pytest.mark.filterwarnings("ignore:.*outside the training data")
@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_rolls_out_as_the_command_predicts(kind):
    model = cotangent.load(FIXTURES / kind)
    log = FIXTURES / {"sympnet": "quartic.csv", "legged": "hopper.csv"}.get(kind, "pendulum.csv")
    command("predict", FIXTURES / kind, log, "-o", "command.csv", "--horizon", 3)
    written = pd.read_csv("command.csv")
    pd.testing.assert_frame_equal(model.predict(log, horizon=3), written, rtol=1e-11, atol=1e-15)
    assert_rollouts_repeat_predict(model, log)


def test_a_sampled_command_is_taken_from_the_next_row_of_a_log(log):
    model = cotangent.fit(log, **PENDULUM, **QUICK, **{"model.actuator.timing": "sampled"})
    assert model.takes_next_actuation
    assert_rollouts_repeat_predict(model, log[log.run == 0])
    first = model.step([0.1, 0], [2.0])[:2]
    np.testing.assert_array_equal(model.rollout([0.1, 0], [-3.0, 2.0])[0], first)
    np.testing.assert_array_equal(model.rollout([0.1, 0], [2.0, -3.0], logged=False)[0], first)


def test_a_log_in_degrees_does_not_pass_for_si_units(log):
    units = {"units": {"theta": "deg", "omega": "deg/s"}}
    log = log.assign(theta=np.degrees(log.theta), omega=np.degrees(log.omega))
    model = cotangent.fit(log, data=units, **PENDULUM, **QUICK)
    with pytest.raises(InputError, match="SI units.*omega, theta"):
        model.rollout(log.iloc[0], log[:5])
    with pytest.warns(CotangentWarning, match="SI units"):
        model.step([0, 0], [0])
    assert_rollouts_repeat_predict(model, log[log.run == 0], scale=np.degrees(1))


def test_steps_carry_the_hidden_entries_of_a_rollout(actuator):
    ports = np.random.default_rng(0).normal(size=(9, 1))
    states, state = actuator.rollout([0.2, 0.1], ports, hidden=True), np.array([0.2, 0.1])
    for expected, row in zip(states, ports, strict=True):
        state = actuator.step(state, row)
        np.testing.assert_array_equal(state, expected)
    assert len(state) == 2 + len(actuator.hidden_names) > 2
    assert not np.allclose(actuator.step(state[:2], [1.0]), actuator.step(state, [1.0]))
    np.testing.assert_array_equal(actuator.rollout([0.2, 0.1], ports), states[:, :2])


def test_a_sample_does_not_depend_on_its_batch(pendulum):
    random = np.random.default_rng(1)
    starts, ports = random.normal(size=(37, 1, 2)), random.normal(size=(2, 500, 1))
    starts[5, 0] = starts[4, 0] + [2e6 * np.pi, 0]
    states = pendulum.rollout(starts, ports)
    assert states.shape == (37, 2, 500, 2)
    np.testing.assert_array_equal(states[36, 1], pendulum.rollout(starts[36, 0], ports[1]))
    np.testing.assert_allclose(states[5, :, :20] - [2e6 * np.pi, 0], states[4, :, :20], atol=1e-5)
    np.testing.assert_array_equal(pendulum.step(starts, ports[:, 0]), states[:, :, 0])
    assert pendulum.rollout(np.empty((0, 2)), ports[0]).shape == (0, 500, 2)
    assert pendulum.rollout([0, 0], np.empty((0, 1))).shape == (0, 2)


@pytest.mark.parametrize("kind", ["calisym", "gru", "smm", "sympnet"])
def test_jacobians_are_the_differences_of_steps(kind):
    model, random = cotangent.load(FIXTURES / kind), np.random.default_rng(2)
    width = len(model.state_names + model.hidden_names)
    points = 0.5 * random.normal(size=(19, 1, width + len(model.port_names)))
    nudges = 1e-2 * np.eye(points.shape[-1])
    ahead, behind = (model.step(*np.split(points + by, [width], -1)) for by in (nudges, -nudges))
    both = np.concatenate(model.jacobian(*np.split(points[:, 0], [width], -1)), axis=-1)
    np.testing.assert_allclose(both, (ahead - behind).swapaxes(1, 2) / 2e-2, rtol=0.02, atol=3e-3)


def test_a_body_far_from_zero_keeps_its_precision():
    quick = {"steps": 5, "train": {"refine": "none"}, "model": {"search": False}}
    model = cotangent.fit(ROOT / "configs/quadrotor.toml", **quick)
    run = model.read(ROOT / "data/quadrotor.csv")[0]
    away = np.zeros(13)
    away[:2] = 5e6
    near, far = model.rollout([run.starts[0], run.starts[0] + away], run.ports[:20])
    np.testing.assert_allclose(far - away, near, atol=1e-6)


def test_a_model_without_ports_takes_a_number_of_steps():
    model, start = cotangent.load(FIXTURES / "sympnet"), [0.1, 0.2, 0.3, 0.4]
    np.testing.assert_array_equal(model.rollout(start, steps=2)[1], model.step(model.step(start)))
    with pytest.raises(InputError, match="steps is None"):
        model.rollout(start)


def test_any_layout_of_numbers_gives_the_same_step(pendulum):
    state, expected = np.array([1.0, -2.0]), pendulum.step([1.0, -2.0], [3.0])
    unaligned = np.frombuffer(b"\0" + state.tobytes(), offset=1)
    forms = [
        *(state.astype(kind) for kind in (np.float32, np.int8, ">f8", object)),
        np.array([-2.0, 7.0, 1.0])[::-2],
        unaligned,
        (1, -2),
        {"omega": -2, "theta": 1},
        pd.Series({"omega": -2, "note": "x", "theta": 1}),
    ]
    for form in forms:
        np.testing.assert_array_equal(pendulum.step(form, 3), expected)
    table = np.asfortranarray(np.tile(state, (3, 1)))
    np.testing.assert_array_equal(pendulum.step(table, [3.0]), [expected] * 3)
    ports = pd.DataFrame({"t": [0.0], "tau": [3.0]})
    np.testing.assert_array_equal(pendulum.rollout(state, ports), [expected])


@pytest.mark.parametrize("method", ["step", "rollout", "jacobian"])
@pytest.mark.parametrize(
    ("state", "ports", "message"),
    [
        ([0, 0, 0], [0], r"state has shape \(3,\).*2 entries \(theta, omega\)"),
        (0.0, [0], r"state has shape \(\)"),
        ([0, 0], [[0, 0]], r"ports has shape \(1, 2\)"),
        ([0, 0], None, r"ports must be given, with \(tau\)"),
        (np.zeros((3, 2)), np.zeros((3, 2, 4, 1)), "do not broadcast"),
        ([0, np.nan], [0], "state has NaN for omega"),
        ([0, 0], [[0], [1e39]], "ports has 1e39 for tau in row 1"),
        (np.ma.array([0.0, 0.0], mask=[1, 0]), [0], "state has NaN for theta"),
        ([0, 1j], [0], "real numbers.*complex"),
        (["0", "1"], [0], "real numbers"),
        ([[0, 0], [0]], [0], "real numbers"),
        ({"theta": 0}, [0], 'no column "omega"'),
    ],
)
def test_bad_arrays_raise(pendulum, method, state, ports, message):
    with pytest.raises(InputError, match=message):
        getattr(pendulum, method)(state, ports)


def test_divergence_is_a_warning(pendulum):
    with pytest.warns(CotangentWarning, match="1 of the rollouts diverged"):
        states = pendulum.rollout([0, 0], np.full((2, 200, 1), [[[0]], [[3e38]]]))
    assert np.isfinite(states).all(axis=(1, 2)).tolist() == [True, False]
