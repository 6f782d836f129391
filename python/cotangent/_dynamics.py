"""A model's step on arrays: single steps, rollouts and Jacobians."""

import json
from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from cotangent import _native
from cotangent._arrays import Array, Values, broadcast, count, labels_of, rows, series, spread
from cotangent._job import Job, warn
from cotangent.errors import InputError


class Jacobian(NamedTuple):
    """The derivatives of the next state, so that `Δnext ≈ state @ Δstate + ports @ Δports`."""

    state: Array
    """`[..., whole state, whole state]`"""
    ports: Array
    """`[..., whole state, ports]`"""


class Dynamics:
    """The part of a `Model` that works on arrays, in SI units.

    Attributes:
        period: The length of one step, in s.
        state_names: The entries of a state: block by block, positions and then velocities.
        hidden_names: What the model remembers besides, such as commands that have not acted yet. A
            *whole* state ends in these entries. Zeros stand for a machine at rest.
        port_names: The inputs: the actuation, then any contact forces, and then any conditions.
        actuation_names: Those of them that a controller sets.
        takes_next_actuation: Whether the step from one row of a log takes the next row's actuation,
            as it does for a command that is sampled or is logged after it has acted.
    """

    def __init__(self, native: _native.Model) -> None:
        self._native = native
        self._facts: dict[str, Any] = json.loads(native.describe())
        self.period: float = self._facts["period"]
        self.state_names: tuple[str, ...] = tuple(self._facts["state"])
        self.hidden_names: tuple[str, ...] = tuple(self._facts["hidden"])
        self.port_names: tuple[str, ...] = tuple(self._facts["ports"])
        self.actuation_names: tuple[str, ...] = tuple(self._facts["actuation"])
        self.takes_next_actuation: bool = self._facts["takes_next_actuation"]
        self._whole_names = self.state_names + self.hidden_names
        self._converted = ", ".join(self._facts["converted"])
        self._units_are_known = not self._converted

    @cached_property
    def _stepper(self) -> _native.Stepper:
        with Job() as job:
            return _native.Stepper(job, self._native)

    def _check_units(self, *values: object) -> None:
        """Keeps the rows of a log in degrees or millimetres from passing for SI units."""
        if not self._converted:
            return
        cause = (
            f"states and ports are in SI units here, and the logs had others for {self._converted}"
        )
        advice = "model.read(log) converts a log, and model.predict(log) keeps its units"
        if any(labels_of(value) and not isinstance(value, Mapping) for value in values):
            raise InputError(f"{cause}, so a frame is not taken\n  help: {advice}")
        if not self._units_are_known:
            self._units_are_known = True
            warn(f"{cause}; {advice}")

    def _whole(self, state: Values) -> Array:
        return rows("state", state, self._whole_names, len(self.hidden_names))

    def _samples(self, state: Array, ports: Array) -> tuple[Array, Array]:
        batch = broadcast({"state": state.shape[:-1], "ports": ports.shape[:-1]})
        return spread(state, batch + state.shape[-1:]), spread(ports, batch + ports.shape[-1:])

    def step(self, state: Values, ports: Values | None = None) -> Array:
        """The whole state one period later. Pass it to the next step as it is.

        Args:
            state: `[..., state]`, or `[..., whole state]` with the hidden entries.
            ports: `[..., ports]`. If the model `takes_next_actuation`, the actuation is the one to
                reach by the end of the step.

        Returns:
            `[..., whole state]`. The leading axes of the arguments broadcast.

        Raises:
            InputError: If a shape is wrong or a value is not finite.
        """
        self._check_units(state, ports)
        start, inputs = self._whole(state), rows("ports", ports, self.port_names)
        if start.ndim == inputs.ndim == 1:
            result, is_finite = self._stepper.step(start, inputs)
            if not is_finite:
                warn("the step diverged, and ends in NaN or inf")
            return result
        start, inputs = self._samples(start, inputs)
        result = np.empty(start.shape)
        _count(self._stepper.rollouts(start, inputs, 1, result), "steps")
        return result

    def rollout(
        self,
        state: Values,
        ports: Values | None = None,
        *,
        steps: int | None = None,
        hidden: bool = False,
        logged: bool = True,
    ) -> Array:
        """The state after each row of `ports`, open loop.

        Args:
            state: The start, `[..., state]` or `[..., whole state]`.
            ports: `[..., steps, ports]`, with a row for each period from the start's time on.
            steps: The number of steps, for a model that has no ports.
            hidden: Whether the result has the hidden entries too.
            logged: Whether the rows are those of a log. A model that `takes_next_actuation` then
                takes each step's actuation from the following row, as `predict` does, and holds the
                last. Otherwise each row goes to its step as it is, as in a plan.

        Returns:
            `[..., steps, state]`. The leading axes of the arguments broadcast.

        Raises:
            InputError: If a shape is wrong or a value is not finite.
        """
        self._check_units(state, ports)
        start, inputs = self._whole(state), self._series(ports, steps)
        if logged and self.takes_next_actuation:
            inputs, driven = inputs.copy(), len(self.actuation_names)
            inputs[..., :-1, :driven] = inputs[..., 1:, :driven]
        batch = broadcast({"state": start.shape[:-1], "ports": inputs.shape[:-2]})
        length = inputs.shape[-2]
        start, inputs = (
            spread(start, batch + start.shape[-1:]),
            spread(inputs, batch + inputs.shape[-2:]),
        )
        states = np.empty((*batch, length, start.shape[-1]))
        _count(self._stepper.rollouts(start, inputs, length, states), "rollouts")
        return states if hidden else np.ascontiguousarray(states[..., : len(self.state_names)])

    def _series(self, ports: Values | None, steps: int | None) -> Array:
        if ports is None and not self.port_names:
            return np.empty((count("steps", steps, least=0), 0))
        inputs = series("ports", ports, self.port_names)
        if inputs.ndim < 2:
            raise InputError(f"ports has shape {inputs.shape}, and needs a row for each step")
        if steps not in (None, inputs.shape[-2]):
            raise InputError(f"steps is {steps}, and ports has {inputs.shape[-2]} rows")
        return inputs

    def jacobian(self, state: Values, ports: Values | None = None) -> Jacobian:
        """The derivatives of `step` by the whole state and by the ports, as in `A, B = ...`.

        The arguments are those of `step`. A quaternion counts as its four entries.
        """
        self._check_units(state, ports)
        start, inputs = self._samples(self._whole(state), rows("ports", ports, self.port_names))
        width = start.shape[-1]
        both = np.empty((*start.shape, width + inputs.shape[-1]))
        _count(self._stepper.jacobians(start, inputs, both), "Jacobians")
        return Jacobian(both[..., :width], both[..., width:])


def _count(diverged: int, what: str) -> None:
    if diverged:
        warn(f"{diverged} of the {what} diverged, and end in NaN or inf")
