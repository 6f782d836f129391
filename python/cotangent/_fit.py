"""The ways to get a model."""

import os
from collections.abc import Callable, Mapping
from typing import Any

from cotangent import _native
from cotangent._evaluation import Evaluation
from cotangent._job import Job, Progress
from cotangent._logs import Logs, Path, is_path, path_of, paths, seen_from
from cotangent._model import Model
from cotangent._settings import LOGS, dotted, of_data, overrides
from cotangent.errors import InputError


def fit(
    logs: "Logs | None" = None,
    config: Path | Mapping[str, Any] | None = None,
    *,
    device: str = "auto",
    progress: bool | Callable[[Progress], object] | None = None,
    **settings: Any,
) -> Model:
    """Trains a model on logs, as `cotangent fit` does. It leaves no file until you call `save`.

    Other threads run meanwhile, and Ctrl-C stops the fit.

    Args:
        logs: A log or a list of logs. Each is a path, which may hold wildcards, a pandas frame, a
            dictionary of columns or a NumPy array. They take the place of the config's `data.train`.
        config: A config's path, its text, or a dictionary of its tables. Without one, the config is
            worked out from the logs as by `init`, and a warning lists any doubtful guesses.
        device: "auto", "cpu", "gpu" or "ndarray".
        progress: Whether to draw a bar, or a function that gets a `Progress` up to 20 times a
            second. By default there is a bar in a terminal and in a notebook.
        **settings: Keys that are set over the config's, by table: `data`, `model` and `train` are
            dictionaries of some keys, and `state` and `ports` replace those tables. `kind`, `urdf`,
            `seed`, `steps`, `validation` and `test` are short for the keys of those names. Paths
            start from the current folder.

    Raises:
        InputError: If a log cannot be read, or a setting does not suit it.
        DivergedError: If training diverges.
    """
    if config is None and is_path(logs) and str(logs).endswith(".toml"):
        logs, config = None, str(logs)
    keys, file, text = dotted(settings), None, ""
    if isinstance(config, Mapping):
        keys = dotted(config) | keys
    elif isinstance(config, str) and "\n" in config:
        text = config
    elif config is not None:
        file = path_of(config)
    if logs is not None:
        keys["data.train"] = logs
    with Job(device=device, progress=progress) as job:
        _place_files(job, keys, file and os.path.dirname(file))
        if config is None:
            text = _propose(job, keys)
        model, scored = _native.fit(job, file, text, overrides(keys), job.scratch)
        fitted = Model(model, Evaluation(scored))
        if fitted.diagnosis and not fitted.diagnosis["usable"]:
            job.warn(fitted.diagnosis["verdict"])
        return fitted


def _place_files(job: Job, keys: dict[str, Any], folder: str | None) -> None:
    """Turns the logs and the URDF among some keys into paths from the config's folder."""
    for key in keys.keys() & LOGS:
        role, given = key.removeprefix("data."), keys[key]
        if role != "test":
            keys[key] = paths(job, given, "" if role == "train" else role, folder)
            continue
        sets = given if isinstance(given, Mapping) else {"test": given}
        keys[key] = {
            name: paths(job, own, f"test-{place}" if place else "test", folder)
            for place, (name, own) in enumerate(sets.items())
        }
    if is_path(keys.get("model.urdf")):
        keys["model.urdf"] = seen_from(folder, keys["model.urdf"])


def _propose(job: Job, keys: dict[str, Any]) -> str:
    """The text of a config for what the keys leave open."""
    if "data.train" not in keys:
        raise InputError("fit needs logs, or a config that names them")
    urdf = keys.get("model.urdf")
    if "state" in keys and "ports" in keys:
        return f'[model]\nkind = "{"smm" if urdf else "auto"}"\n'
    reading = {k: own for k, own in keys.items() if k.startswith("data.") and k not in LOGS}
    text, checks = _native.propose(job, keys["data.train"], urdf, overrides(reading))
    if not job.scratch:
        del keys["data.train"]  # The text names the logs, as `init` found them.
    guesses = [
        doubt for table, doubt in checks if table in ("state", "ports") and table not in keys
    ]
    for table, doubt in checks:
        if table == "data":
            job.warn(doubt)
    if guesses:
        lines = ["check what was guessed, or state it with state= and ports=:", *guesses]
        job.warn("\n  - ".join(lines))
    return text


def init(logs: Logs, *, urdf: Path | None = None, data: Mapping[str, Any] | None = None) -> str:
    """The text of the config that `fit` would work out for some logs. Its doubts are marked CHECK.

    Edit it, and pass it to `fit` as `config`.

    Args:
        logs: As for `fit`.
        urdf: A description of the mechanism, which the model then starts from.
        data: Keys of `[data]`, for what the logs do not show, such as `{"rate": 100}`.
    """
    with Job() as job:
        prior = None if urdf is None else path_of(urdf)
        text, _ = _native.propose(job, paths(job, logs), prior, of_data(data))
        return job.without_scratch(text)


def load(path: Path) -> Model:
    """Opens a model's directory, from `Model.save` or `cotangent fit`, or a safetensors export.

    Raises:
        InputError: If there is no finished model, or a file is damaged or of a later release.
    """
    with Job() as job:
        return Model(_native.load(job, os.path.abspath(path_of(path))))
