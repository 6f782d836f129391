"""A trained model."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from numpy.typing import ArrayLike

from cotangent import _display, _native, _predictions
from cotangent._arrays import Array, Values, count, floats, number
from cotangent._control import Mpc, Plan, pairs_of, ranges_of, state_of
from cotangent._dynamics import Dynamics
from cotangent._evaluation import Evaluation
from cotangent._job import Job
from cotangent._logs import Log, Logs, Path, path_of, paths
from cotangent._settings import of_data
from cotangent.errors import InputError

if TYPE_CHECKING:
    import pandas as pd


class Run(NamedTuple):
    """An unbroken run of a log in SI units, with a row for each period of the model."""

    label: str
    """The log's own label for the run, or else its index."""
    times: Array
    """`[rows]`, on the log's clock, in s."""
    states: Array
    """`[rows, state]`, cleaned. Velocities that the log lacks are smoothed from both sides."""
    starts: Array
    """`[rows, whole state]`: where `predict` starts. Each uses its own row and earlier ones."""
    ports: Array
    """`[rows, ports]`"""


class Model(Dynamics):
    """A trained model, from `fit` or `load`. A notebook shows it as its report.

    `step`, `rollout`, `jacobian`, `plan` and `mpc` work in SI units. `predict`, `evaluate` and `read`
    take logs, and read them as the training logs were read. See `Dynamics` for the names of the
    state and the ports.

    Attributes:
        kind: The kind of model, such as "smm".
        parameters: The number of its parameters.
        findings: What the fit found out, such as the identified parameters, as paragraphs of text.
        diagnosis: Whether it is `usable`, its `horizon_s`, `worst_column`, `verdict` and `remarks`.
        ranges: The `(low, high)` of each column in the training data, in SI units.
        evaluation: The scores on the validation data and the test sets, if it has just been fitted.
        report: The fit's report as one HTML page, unless the model was stored without it.
    """

    def __init__(self, native: _native.Model, evaluation: Evaluation | None = None) -> None:
        super().__init__(native)
        self.kind: str = self._facts["kind"]
        self.parameters: int = self._facts["parameters"]
        self.findings: list[str] = self._facts["findings"]
        self.diagnosis: dict[str, Any] | None = self._facts["diagnosis"]
        named = zip(self.state_names + self.port_names, self._facts["ranges"] or [], strict=False)
        self.ranges: dict[str, tuple[float, float]] = {name: (*own,) for name, own in named}
        self.evaluation: Evaluation | None = evaluation
        self.report: str | None = native.report

    def read(self, logs: Logs, *, data: Mapping[str, Any] | None = None) -> list[Run]:
        """The runs of some logs as arrays that `step` and `rollout` take.

        `rollout(run.starts[k], run.ports[k:])` repeats what `predict` gives from row `k`.

        Args:
            logs: A log or a list of logs, as for `fit`.
            data: Keys of `[data]`, for logs that differ from the training logs.
        """
        with Job() as job:
            found = self._native.read(job, paths(job, logs), of_data(data))
        self._units_are_known = True
        return [
            Run(label, times, *(flat.reshape(len(times), flat.size // len(times)) for flat in rest))
            for label, (times, *rest) in found
        ]

    def predict(
        self,
        log: Log,
        *,
        horizon: int | None = None,
        stride: int | None = None,
        warm_up: int | None = None,
        energy: bool = False,
        outside: bool = False,
        inverse: bool = False,
        data: Mapping[str, Any] | None = None,
        device: str = "auto",
    ) -> "pd.DataFrame":
        """Open-loop rollouts over a log, in its units: the table that `cotangent predict` writes.

        Args:
            log: A path, a frame, a dictionary of columns or an array.
            horizon: The steps in each rollout. By default each run is predicted to its end.
            stride: The steps between the rollouts' starts. Default: the horizon.
            warm_up: The first rows of each run, which only set the state.
            energy: Whether to add the learned energy of each state.
            outside: Whether to mark the steps that lie outside the training data.
            inverse: Whether to give the actuation that explains the motion, in place of rollouts.
            data: Keys of `[data]`, for a log that differs from the training logs.
            device: As for `fit`.

        Returns:
            `run`, `start`, `step` and `t`, the state's columns, and their intervals.
        """
        if stride is not None and horizon is None:
            raise InputError("stride needs a horizon")
        windows, columns = _windows(horizon, stride, warm_up), [bool(energy), bool(outside)]
        if inverse and any([*windows, *columns]):
            raise InputError("inverse makes no rollouts, and takes none of their options")
        with Job(device=device) as job:
            path, file = _one(job, log), job.scratch_file("predicted.csv")
            if inverse:
                self._native.predict_inverse(job, path, file, of_data(data))
            else:
                self._native.predict(job, path, file, windows, columns, of_data(data))
            return _predictions.read(file)

    def evaluate(
        self,
        logs: "Logs | None" = None,
        *,
        horizon: int | None = None,
        stride: int | None = None,
        warm_up: int | None = None,
        data: Mapping[str, Any] | None = None,
        device: str = "auto",
    ) -> Evaluation:
        """Scores open-loop rollouts beside two baselines, as `cotangent eval` does.

        Args:
            logs: They count as one set. Default: the test sets, or else the validation data.
            horizon: The steps in each rollout. Default: half a second.
            stride: The steps between the rollouts' starts. Default: 1, or more for long logs.
            warm_up: The first rows of each run, which only set the state. Without a horizon, the
                rest of the run is one rollout.
            data: Keys of `[data]`, for logs that differ from the training logs.
            device: As for `fit`.
        """
        windows = _windows(horizon, stride, warm_up)
        with Job(device=device) as job:
            given = [] if logs is None else paths(job, logs)
            scored = self._native.evaluate(job, given, windows, of_data(data), job.scratch)
            return Evaluation(scored)

    def plan(
        self,
        start: Values | None = None,
        goal: Values | None = None,
        *,
        track: "Log | None" = None,
        duration: float | None = None,
        bounds: ArrayLike | None = None,
        limits: Mapping[str, ArrayLike] | None = None,
        weights: Mapping[str, float] | None = None,
        contact: ArrayLike | None = None,
        conditions: ArrayLike | None = None,
        guesses: int | None = None,
    ) -> Plan:
        """Finds a motion, designs its controller and stress-tests that, as `cotangent plan` does.

        Args:
            start: A state in SI units. What a dictionary leaves out is zero, or level.
            goal: The same. What a dictionary leaves out is at rest where it started.
            track: A log of positions to follow, in place of those two and the duration.
            duration: The time allowed, in s. Default: 3.
            bounds: `(low, high)` for all actuators, or for each. Default: the training data's range.
            limits: The `(low, high)` that the motion keeps some columns of the state in.
            weights: Factors on the cost's weights, by the names of states and actuators.
            contact: Contact forces that act throughout. Default: zeros.
            conditions: The value of each of the model's conditions.
            guesses: How many searches are tried before the goal is given up. Default: 15.

        Raises:
            UnreachableError: If no search reaches the goal.
        """
        self._check_units(start, goal)
        if track is not None and any(own is not None for own in (start, goal, duration)):
            raise InputError("track takes the place of start, goal and duration")
        first = state_of(self, "start", start) if track is None else []
        wanted: dict[str, Any] = {
            "start": first,
            "goal": state_of(self, "goal", goal, first) if track is None else [],
            "duration": None if duration is None else number("duration", duration),
            "bounds": ranges_of("bounds", bounds),
            "limits": [
                (name, pair)
                for name, given in (limits or {}).items()
                for pair in ranges_of(f'"{name}" of limits', given)
            ],
            "weights": pairs_of("weights", weights),
            "contact": None if contact is None else floats("contact", contact).ravel().tolist(),
            "conditions": floats("conditions", [] if conditions is None else conditions)
            .ravel()
            .tolist(),
            "guesses": None if guesses is None else count("guesses", guesses),
        }
        with Job() as job:
            wanted["track"] = None if track is None else _one(job, track)
            return Plan(self, _native.Plan(job, self._native, wanted))

    def mpc(
        self,
        *,
        horizon: int = 50,
        bounds: ArrayLike | None = None,
        weights: Mapping[str, float] | None = None,
        terminal: float = 10.0,
        iterations: int = 1,
    ) -> Mpc:
        """A model-predictive controller, with the cost and the Kalman filter that a plan would have.

        Args:
            horizon: The steps to look ahead. An update's time grows in proportion.
            bounds: As for `plan`.
            weights: As for `plan`.
            terminal: The last state's weight as a multiple of the others'.
            iterations: The iLQR iterations of each update after the first.
        """
        self._check_units()
        tuning = {
            "horizon": count("horizon", horizon),
            "bounds": ranges_of("bounds", bounds),
            "weights": pairs_of("weights", weights),
            "terminal": number("terminal", terminal),
            "iterations": count("iterations", iterations),
        }
        with Job() as job:
            return Mpc(self, _native.Mpc(job, self._native, tuning))

    def export(
        self,
        path: Path,
        format: str | None = None,
        *,
        double: bool | None = None,
        force: bool = False,
    ) -> None:
        """Writes the model for other programs, as `cotangent export` does.

        Args:
            path: The file to write.
            format: Any format of that command, such as "c", "onnx" or "safetensors". Default: what
                the file's extension says.
            double: Whether ONNX takes a `float64` state. Default: if the training data needs it.
            force: Whether to replace a file that is not an earlier export. A log never is.

        Raises:
            ProtectedError: If the file may not be replaced.
        """
        with Job(force=force) as job:
            self._native.export(job, path_of(path), format and format.lower(), double)

    def save(self, directory: Path, *, force: bool = False) -> None:
        """Writes the model's directory with its report. `load` and every command accept it.

        Raises:
            ProtectedError: If the directory holds a model, or another file under a name that is
                needed, unless `force` is set.
        """
        with Job(force=force) as job:
            self._native.save(job, path_of(directory))

    def __reduce__(self) -> tuple[Callable[[bytes], "Model"], tuple[bytes]]:
        """A pickled model is its safetensors export, so it can be sent to another process."""
        with Job() as job:
            self.export(job.scratch_file("model"), "safetensors")
            with open(job.scratch_file("model"), "rb") as file:
                return _unpickled, (file.read(),)

    def __repr__(self) -> str:
        state, ports = ", ".join(self.state_names), ", ".join(self.port_names)
        return f"<Model {self.kind} of ({state}) under ({ports}), in steps of {self.period:g} s>"

    def __str__(self) -> str:
        diagnosis = self.diagnosis or {"verdict": "", "remarks": []}
        verdict = "\n- ".join([diagnosis["verdict"], *diagnosis["remarks"]])
        parts = [
            repr(self),
            *self.findings,
            repr(self.evaluation) if self.evaluation else "",
            verdict,
        ]
        return "\n\n".join(filter(None, parts))

    def _repr_html_(self) -> str:
        return _display.page(self.report) if self.report else _display.plain(str(self))


def _unpickled(export: bytes) -> Model:
    with Job() as job:
        with open(job.scratch_file("model"), "wb") as file:
            file.write(export)
        return Model(_native.load(job, job.scratch_file("model")))


def _windows(horizon: int | None, stride: int | None, warm_up: int | None) -> list[int | None]:
    named = {"horizon": horizon, "stride": stride, "warm_up": warm_up}
    return [None if value is None else count(name, value) for name, value in named.items()]


def _one(job: Job, log: Log) -> str:
    first, *others = paths(job, log)
    if others:
        raise InputError(f"one log is needed here, and the list has {1 + len(others)}")
    return first
