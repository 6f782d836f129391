"""Plans, and controllers that are stepped once a period."""

import json
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from cotangent import _display, _native
from cotangent._arrays import Array, Values, floats, number, row, rows, series
from cotangent._dynamics import Dynamics
from cotangent._job import Job
from cotangent._logs import Path, path_of
from cotangent.errors import DivergedError, InputError

if TYPE_CHECKING:
    import pandas as pd


def ranges_of(what: str, value: Any) -> list[list[float]]:
    """One `(low, high)` or a list of them, as a list."""
    array = np.empty((0, 2)) if value is None else floats(what, value)
    if array.ndim > 2 or array.shape[-1:] != (2,):
        raise InputError(
            f"{what} has shape {array.shape}, and must be (low, high) or rows of those"
        )
    listed: list[list[float]] = array.reshape(-1, 2).tolist()
    return listed


def pairs_of(what: str, values: Mapping[str, float] | None) -> list[tuple[str, float]]:
    """Names with one number each."""
    return [(name, number(f'"{name}" of {what}', own)) for name, own in dict(values or {}).items()]


def state_of(
    model: Dynamics, what: str, value: Values | None, other: list[float] | None = None
) -> list[float]:
    """One state. What a dictionary leaves out is at rest: where it is in `other`, or else at zero."""
    if isinstance(value, Mapping):
        return model._native.named_state(what, pairs_of(what, value), other)
    return row(what, value, model.state_names)


class Plan:
    """A motion with its feedback, from `Model.plan`. A notebook shows it as its report.

    Attributes:
        times: `[steps + 1]`, in s from the start.
        states: `[steps + 1, state]`. Angles continue from the start's, and are not wrapped.
        ports: `[steps + 1, ports]`. The last row holds the goal.
        gains: `[steps + 1, actuation, whole state]`, for `u = ports + gains @ (x - states)`.
        goal: The goal as the plan reaches it, which for an angle may be from the other side.
        holds_goal: Whether 90 % of the stress test's runs hold the goal.
        stress: That test's `runs`, the `share` that hold, `delay_margin_s` and `gain_margins`.
        tracking_error: The root mean square by which the positions miss a `track`.
        warnings: The reasons to doubt the plan.
    """

    def __init__(self, model: Dynamics, native: _native.Plan) -> None:
        self._model, self._native = model, native
        self._facts = facts = json.loads(native.describe())
        self.states: Array = np.array(facts["states"], float)
        self.ports: Array = np.array(facts["ports"], float)
        self.gains: Array = np.array(facts["gains"], float)
        self.times: Array = np.arange(len(self.states), dtype=float) * model.period
        self.goal: Array = np.array(facts["goal"], float)
        self.holds_goal: bool = facts["holds_goal"]
        self.stress: dict[str, Any] = facts["stress"]
        self.tracking_error: float | None = facts["tracking_error"]
        self.warnings: list[str] = facts["warnings"]

    def to_frame(self) -> "pd.DataFrame":
        """The states and the ports under their names, with the time `t` as the index."""
        import pandas as pd

        names = [*self._model.state_names, *self._model.port_names]
        cells = np.hstack([self.states, self.ports])
        return pd.DataFrame(cells, index=pd.Index(self.times, name="t"), columns=names)

    def controller(self, *, force: bool = False) -> "Controller":
        """A new controller at the plan's start. It does what `controller.c` does.

        Raises:
            DivergedError: If it holds the goal in under half of the stress test's runs, unless
                `force` is set.
        """
        if self._facts["fails"] and not force:
            raise DivergedError(
                "the controller fails its stress test\n"
                "  help: do not put it on a machine; force=True gives it for use in a simulator"
            )
        with Job() as job:
            return Controller(
                self._model, _native.Controller(job, self._model._native, self._native)
            )

    def save(self, directory: Path, *, force: bool = False) -> None:
        """Writes `plan.csv`, `controller.c`, `controller.h` and `report.html` into a directory.

        Raises:
            ProtectedError: If that would replace a file which no plan wrote, unless `force` is set.
        """
        with Job() as job:
            self._native.save(job, path_of(directory), bool(force))

    @cached_property
    def report(self) -> str:
        """The report with its plots, as one HTML page."""
        with Job() as job:
            return self._native.report(job)

    def __repr__(self) -> str:
        steps, summary = len(self.times) - 1, self._facts["summary"]
        return f"<Plan of {steps} steps over {self.times[-1]:g} s: {summary}>"

    def _repr_html_(self) -> str:
        return _display.page(self.report)


class Feedback:
    """What all controllers have.

    Attributes:
        period: The time between two updates, in s.
        measured_names: What an update takes: the columns of the state that the logs had.
    """

    def __init__(self, model: Dynamics, measured: list[int]) -> None:
        self._model = model
        self.period: float = model.period
        self.measured_names: tuple[str, ...] = tuple(model.state_names[k] for k in measured)


class Controller(Feedback):
    """Follows a plan and then holds its goal, from `Plan.controller`."""

    def __init__(self, model: Dynamics, native: _native.Controller) -> None:
        super().__init__(model, native.measured)
        self._native = native

    def update(self, measured: Values) -> Array:
        """The actuation to hold for the next period. It is finite and within the plan's bounds.

        Args:
            measured: A value for each of `measured_names`, in SI units. One that is not finite is
                left out.
        """
        self._model._check_units(measured)
        return np.array(self._native.update(row("measured", measured, self.measured_names)))

    @property
    def estimate(self) -> Array | None:
        """The filter's estimate of the whole state at the last update."""
        state = self._native.estimate()
        return None if state is None else np.array(state)

    def reset(self) -> None:
        """Goes back to the plan's start."""
        self._native.reset()


class Mpc(Feedback):
    """Model-predictive control, from `Model.mpc`. It plans afresh at every update."""

    def __init__(self, model: Dynamics, native: _native.Mpc) -> None:
        super().__init__(model, native.measured)
        self._native = native
        self._given = model.port_names[len(model.actuation_names) :]

    def update(self, measured: Values, reference: Values, forecast: Values | None = None) -> Array:
        """The actuation to hold for the next period. Each result is taken to have been applied.

        Args:
            measured: A value for each of `measured_names`, in SI units. After the first update, one
                that is not finite is left out.
            reference: The state that is wanted, or a row for now and for each coming step. The last
                row stands for the rest of the horizon. What a dictionary leaves out is zero.
            forecast: The contact forces and the conditions, if the model has any, in the same way.

        Raises:
            InputError: If a shape is wrong, or the reference is not finite.
            DivergedError: If the model's predictions from this state are not finite.
        """
        model = self._model
        model._check_units(measured, reference, forecast)
        if isinstance(reference, Mapping):
            reference = state_of(model, "reference", reference)
        command = self._native.update(
            row("measured", measured, self.measured_names),
            _flat("reference", rows("reference", reference, model.state_names)),
            _flat("forecast", series("forecast", forecast, self._given)),
        )
        return np.array(command)

    @property
    def prediction(self) -> Array:
        """The states that the last update expects, `[horizon + 1, state]`. It is empty before it."""
        return np.array(self._native.prediction()).reshape(-1, len(self._model.state_names))

    def reset(self) -> None:
        """Forgets the last solution and the estimate, as after a pause."""
        self._native.reset()


def _flat(what: str, array: Array) -> list[float]:
    if array.ndim > 2:
        raise InputError(f"{what} has shape {array.shape}, and must be a row or a table")
    values: list[float] = array.ravel().tolist()
    return values
