"""Logs as the paths that the readers take.

A frame or an array is written to a temporary NumPy file, bit for bit. It then passes the same
reader as any log, with the same checks and the same messages.
"""

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from cotangent._arrays import is_pandas
from cotangent._job import Job
from cotangent.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

Path: TypeAlias = str | os.PathLike[str]
Log: TypeAlias = "Path | pd.DataFrame | Mapping[str, Any] | NDArray[Any]"
Logs: TypeAlias = "Log | Sequence[Log]"


def is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def path_of(value: Path) -> str:
    """A path as text, with `~` expanded, as a shell would have done for the command."""
    return os.path.expanduser(os.fsdecode(value))


def seen_from(folder: str | None, value: Path) -> str:
    """A path from the current folder as a config in `folder` would write it."""
    path = path_of(value)
    if not folder or os.path.isabs(path) or path.startswith("$"):
        return path
    try:
        return os.path.join(os.path.relpath(os.getcwd(), os.path.realpath(folder)), path)
    except ValueError:  # They are on two drives.
        return os.path.abspath(path)


def paths(job: Job, logs: Logs, role: str = "", folder: str | None = None) -> list[str]:
    """A path for each log. Messages call those in memory `frame`, or `frame-0`, `frame-1` and so on."""
    listed: list[Any] = list(logs) if isinstance(logs, list | tuple) else [logs]
    if not listed:
        raise InputError("the list of logs is empty")
    found = []
    for index, log in enumerate(listed):
        if is_path(log):
            found.append(seen_from(folder, log))
            continue
        name = "-".join(filter(None, [role, "frame", str(index) if len(listed) > 1 else ""]))
        table = _table(name, log)
        found.append(job.scratch_file(name))
        with open(found[-1], "wb") as file:
            np.lib.format.write_array(file, table, version=(3, 0), allow_pickle=False)
    return found


def _table(name: str, log: Any) -> NDArray[Any]:
    if is_pandas(log, "DataFrame"):
        if log.columns.dtype.kind in "iu" and not _index_columns(log):
            return _table(name, log.to_numpy())
        labels = (".".join(map(str, key)) if isinstance(key, tuple) else key for key in log.columns)
        own = [(label, log.iloc[:, place]) for place, label in enumerate(labels)]
        return _records(name, _index_columns(log) + own)
    if isinstance(log, Mapping):
        return _records(name, list(log.items()))
    if isinstance(log, np.ndarray):
        if log.dtype.names:
            return _records(name, [(field, log[field]) for field in log.dtype.names])
        return _cells(log)
    raise InputError(
        f"{name} is of type {type(log).__name__}, and a log is a path, a pandas frame, "
        "a dictionary of columns or a NumPy array"
    )


def _index_columns(frame: Any) -> list[tuple[Any, Any]]:
    """The levels of an index that have a name or hold times, unless they are columns too."""
    levels = (frame.index.get_level_values(level) for level in range(frame.index.nlevels))
    named = ((own.name or ("time" if own.dtype.kind in "mM" else None), own) for own in levels)
    return [(name, own) for name, own in named if name is not None and name not in frame.columns]


def _records(name: str, given: list[tuple[Any, Any]]) -> NDArray[Any]:
    """Named columns as one structured array. A table `q` among them becomes `q[0]`, `q[1]`, …"""
    columns: dict[str, NDArray[Any]] = {}
    for label, values in given:
        cells = _cells(values)
        if cells.ndim not in (1, 2):
            raise InputError(
                f'{name}: "{label}" has shape {cells.shape}, and must have a row for each sample'
            )
        parts = (
            [(f"{label}[{k}]", part) for k, part in enumerate(cells.T)] if cells.ndim > 1 else []
        )
        for field, part in parts or [(str(label) or "unnamed", cells)]:
            if field in columns:
                raise InputError(f'{name} has more than one column "{field}"')
            columns[field] = part
    lengths = {len(cells): field for field, cells in columns.items()}
    if len(lengths) > 1:
        listed = ", ".join(f'"{field}" has {length}' for length, field in lengths.items())
        raise InputError(f"{name}: the columns differ in their number of rows: {listed}")
    if min(lengths, default=0) < 2:
        raise InputError(f"{name} has fewer than two rows")
    table = np.empty(min(lengths), [(field, cells.dtype) for field, cells in columns.items()])
    for field, cells in columns.items():
        table[field] = cells
    return table


def _cells(values: Any) -> NDArray[Any]:
    """Numbers, times or text, in a type that a NumPy file holds without pickling."""
    if getattr(getattr(values, "dtype", None), "tz", None):
        values = values.array.tz_convert(None)
    if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        values = np.where(values.mask, np.array(None), values.data)
    cells: NDArray[Any] = np.asarray(values)
    if cells.dtype.kind != "O":
        return cells
    if cells.ndim == 1 and len(cells) and isinstance(cells[0], np.ndarray | list):
        shapes = {np.shape(cell) for cell in cells}
        if len(shapes) == 1:
            return _cells(np.stack(list(cells)))
    import pandas as pd

    # As text, numbers keep every digit, and anything else gets the reader's own message.
    return np.where(pd.isna(cells), "", np.frompyfunc(str, 1, 1)(cells)).astype(str)
