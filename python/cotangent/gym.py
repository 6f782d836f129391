"""A model as a Gymnasium environment. It needs the extra `gym`."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cotangent._arrays import Array, Values, count, row
from cotangent._control import ranges_of, state_of
from cotangent._model import Model
from cotangent.errors import InputError

try:
    import gymnasium
except ModuleNotFoundError as cause:
    raise ModuleNotFoundError(
        "cotangent.gym needs Gymnasium: pip install gymnasium", name=cause.name
    ) from cause

__all__ = ["ModelEnv"]

_LARGEST = float(np.finfo(np.float32).max)


class ModelEnv(gymnasium.Env[Array, Any]):
    """A learned simulator for reinforcement learning.

    An observation is the state in SI units, with angles unwrapped. The hidden entries are carried
    but not observed. An action has a number from -1 to 1 for each actuator, which spans its bounds.

    A policy will exploit what the model gets wrong, so `info["outside"]` says when a velocity is
    outside its range in the training data. An episode whose state overflows is truncated at its last
    finite state, with `info["diverged"]` set.

    Args:
        model: A model that has actuation.
        reward: A function of the state after a step and the actuation. Default: zero.
        start: The first state, or a function that draws one with a NumPy generator. By default the
            joints start at rest, anywhere in the range of the training data. `reset` also takes
            `options={"state": ...}`.
        terminated: A function of the state that says whether the task has ended.
        max_steps: The steps after which an episode is truncated, or None for no limit.
        bounds: `(low, high)` for all actuators, or for each. Default: the training data's range.
        conditions: The contact forces and the conditions, if the model has any. They are held.
    """

    def __init__(
        self,
        model: Model,
        reward: Callable[[Array, Array], float] | None = None,
        *,
        start: Values | Callable[[np.random.Generator], Values] | None = None,
        terminated: Callable[[Array], bool] | None = None,
        max_steps: int | None = 1000,
        bounds: ArrayLike | None = None,
        conditions: Values | None = None,
    ) -> None:
        actuators, blocks = model.actuation_names, model._facts["blocks"]
        if not actuators:
            raise InputError(
                "the model has no actuation: fit it with columns under ports.actuation"
            )
        is_plain = all(block["kind"] in ("revolute", "prismatic", "output") for block in blocks)
        if start is None and not (is_plain and model.ranges):
            raise InputError("start must be given for a body, a sphere or a model without ranges")
        self.model, self._reward, self._start, self._terminated = model, reward, start, terminated
        self._max_steps = None if max_steps is None else count("max_steps", max_steps)
        self._low, self._high = _bounds(model, bounds).T
        self._held = row("conditions", conditions, model.port_names[len(actuators) :])
        everywhere = (-np.inf, np.inf)
        self._ranges = np.array([model.ranges.get(name, everywhere) for name in model.state_names])
        self._speeds = [entry for block in blocks for entry in block["velocity"]]
        self._drawn = [k for block in blocks for k in block["position"] or block["velocity"]]
        self._whole: Array | None = None
        self._steps = 0
        self.metadata = {"render_modes": [], "render_fps": 1 / model.period}
        self.action_space = gymnasium.spaces.Box(-1.0, 1.0, (len(actuators),), np.float32)
        self.observation_space = gymnasium.spaces.Box(
            -_LARGEST, _LARGEST, (len(model.state_names),), np.float64
        )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """Starts an episode, with the hidden entries of a machine at rest."""
        super().reset(seed=seed)
        start = (options or {}).get("state", self._start)
        if callable(start):
            start = start(self.np_random)
        elif start is None:
            start = np.zeros(len(self._ranges))
            start[self._drawn] = self.np_random.uniform(*self._ranges[self._drawn].T)
        state = np.array(state_of(self.model, "start", start))
        if not (np.abs(state) <= _LARGEST).all():
            raise InputError(f"start is {state}, and must be finite")
        self._whole = np.concatenate([state, np.zeros(len(self.model.hidden_names))])
        self._steps = 0
        return state, self._info(state, diverged=False)

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        """Holds an action for one period of the model. It is cut to the range from -1 to 1."""
        if self._whole is None:
            raise gymnasium.error.ResetNeeded("call reset before step")
        share = (np.clip(row("action", action, self.model.actuation_names), -1, 1) + 1) / 2
        actuation = self._low + share * (self._high - self._low)
        ports = np.concatenate([actuation, self._held])
        whole, is_finite = self.model._stepper.step(self._whole, ports)
        self._whole = whole if is_finite else self._whole
        self._steps += 1
        state = self._whole[: len(self._ranges)].copy()
        reward = float(self._reward(state, actuation)) if self._reward else 0.0
        terminated = bool(self._terminated and self._terminated(state))
        truncated = not is_finite or self._steps >= (self._max_steps or self._steps + 1)
        return state, reward, terminated, truncated, self._info(state, diverged=not is_finite)

    def _info(self, state: Array, diverged: bool) -> dict[str, Any]:
        speeds, (low, high) = state[self._speeds], self._ranges[self._speeds].T
        return {"outside": bool(((speeds < low) | (speeds > high)).any()), "diverged": diverged}


def _bounds(model: Model, given: ArrayLike | None) -> Array:
    """`[actuators, 2]`"""
    names = model.actuation_names
    usual = [model.ranges[name] for name in names if name in model.ranges]
    bounds = np.array(ranges_of("bounds", given) or usual).reshape(-1, 2)
    is_ordered = np.isfinite(bounds).all() and (bounds[:, 0] <= bounds[:, 1]).all()
    if len(bounds) not in (1, len(names)) or not is_ordered:
        raise InputError(
            f"bounds needs a finite (low, high) for all or each of ({', '.join(names)})"
        )
    return bounds
