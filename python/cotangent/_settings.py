"""Keyword arguments as the keys of a config."""

import json
import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np

from cotangent._logs import is_path, path_of
from cotangent.errors import InputError

TABLES = ("data", "state", "ports", "model", "train")
SHORT = {
    "kind": "model.kind",
    "urdf": "model.urdf",
    "seed": "train.seed",
    "steps": "train.steps",
    "validation": "data.validation",
    "test": "data.test",
}
# These hold logs, which may be frames.
LOGS = ("data.train", "data.validation", "data.test")


def dotted(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Each setting under its dotted key. None leaves a key as it is.

    The keys of `data`, `model` and `train`, and of the tables within those, are set one by one, so
    that the config's others stay. `state` and `ports` are set whole.
    """
    keys: dict[str, Any] = {}

    def add(key: str, value: Any) -> None:
        is_table = isinstance(value, Mapping) and key not in (*LOGS, "state", "ports")
        # A dotted key has no way to hold these two characters.
        if is_table and key.count(".") < 2 and not set('="') & set("".join(map(str, value))):
            for name, inner in value.items():
                add(f"{key}.{name}" if str(name).isidentifier() else f'{key}."{name}"', inner)
        elif value is not None:
            keys[key] = value

    for name, value in settings.items():
        key = SHORT.get(name, name)
        if key.partition(".")[0] not in TABLES:
            raise InputError(
                f'unknown setting "{name}"\n  help: put a key in its table, as in '
                f'train={{"{name}": ...}}; the tables are {", ".join(TABLES)}'
            )
        add(key, value)
    return keys


def overrides(keys: Mapping[str, Any]) -> list[str]:
    """Dotted keys as the command's `--set` takes them."""
    return [f"{key}={_toml(key, value)}" for key, value in keys.items()]


def of_data(data: Mapping[str, Any] | None) -> list[str]:
    """The overrides for keys of `[data]`."""
    return overrides(dotted({"data": data}))


def _toml(key: str, value: Any) -> str:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, numbers.Real):
        return str(value)
    if is_path(value):
        text = value if isinstance(value, str) else path_of(value)
        return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")
    if isinstance(value, Mapping):
        given = ((str(name), own) for name, own in value.items() if own is not None)
        return (
            "{" + ", ".join(f"{_toml(key, name)} = {_toml(key, own)}" for name, own in given) + "}"
        )
    if isinstance(value, list | tuple) or hasattr(value, "tolist"):
        return "[" + ", ".join(_toml(key, item) for item in value) + "]"
    raise InputError(f"the setting {key} cannot hold a value of type {type(value).__name__}")
