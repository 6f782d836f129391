"""Whatever a caller passes as numbers, checked and laid out for the compiled half."""

import operator
import sys
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cotangent.errors import InputError

Array: TypeAlias = NDArray[np.float64]
Values: TypeAlias = ArrayLike | Mapping[str, Any]
"""Numbers in order, or by name: a dictionary, a pandas row or a frame."""

_FLOAT = np.dtype(np.float64)


def is_pandas(value: object, kind: str) -> bool:
    """Whether a value is of a pandas class. It does not import pandas, which takes a while."""
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, getattr(pandas, kind))


def labels_of(value: Any) -> list[str] | None:
    """The names by which a value holds its numbers, if it has any."""
    if type(value) is np.ndarray:
        return list(value.dtype.names) if value.dtype.names else None
    if isinstance(value, Mapping) or is_pandas(value, "DataFrame") or is_pandas(value, "Series"):
        keys = list(value.keys())
        return keys if isinstance(value, Mapping) or any(isinstance(k, str) for k in keys) else None
    return None


def floats(what: str, value: Any) -> Array:
    """A value as an aligned, C-ordered `float64` array. Masked entries become NaN."""
    if type(value) is np.ndarray and value.dtype is _FLOAT:
        flags = value.flags
        if flags.c_contiguous and flags.aligned:
            return value
    try:
        array = np.asarray(value)
        is_text = array.dtype.kind == "O" and any(isinstance(x, str | bytes) for x in array.flat)
        if array.dtype.kind not in "biufO" or is_text:
            raise TypeError(f"its type is {array.dtype}")
        result: Array = np.require(array, _FLOAT, ["C", "A"])
    except (TypeError, ValueError, OverflowError) as cause:
        raise InputError(f"{what} must be an array of real numbers: {cause}") from None
    return np.where(value.mask, np.nan, result) if isinstance(value, np.ma.MaskedArray) else result


def rows(what: str, value: Any, names: Sequence[str], optional: int = 0) -> Array:
    """An array whose last axis has an entry for each name.

    Values that have names are picked by those. The last `optional` entries may be left out together,
    and are then zero. A single number does for a single name, and None for no names.
    """
    needed = len(names) - optional
    labels = labels_of(value)
    if labels is not None:
        has_optional = any(name in labels for name in names[needed:])
        array = _picked(what, value, labels, names if has_optional else names[:needed])
    elif value is None:
        if needed:
            raise InputError(f"{what} must be given, with ({', '.join(names[:needed])})")
        array = np.empty(0)
    else:
        array = floats(what, value)
    if array.ndim == 0 and needed == 1:
        array = array.reshape(1)
    width = array.shape[-1] if array.ndim else None
    if width == len(names):
        return array
    if width == needed:
        return np.concatenate([array, np.zeros((*array.shape[:-1], optional))], axis=-1)
    hidden = f", or {len(names)} with the hidden ones" if optional else ""
    raise InputError(
        f"{what} has shape {array.shape}, and its last axis needs {needed} entries "
        f"({', '.join(names[:needed])}){hidden}"
    )


def _picked(what: str, value: Any, labels: list[str], names: Sequence[str]) -> Array:
    for name in names:
        if labels.count(name) != 1:
            fault = "more than one" if name in labels else "no"
            known = ", ".join(map(str, labels))
            raise InputError(f'{what} has {fault} column "{name}"\n  help: it has {known}')
    if not names:
        return np.empty((len(value), 0) if is_pandas(value, "DataFrame") else 0)
    columns = [floats(f'"{name}" of {what}', value[name]) for name in names]
    shape = broadcast({name: column.shape for name, column in zip(names, columns, strict=True)})
    return floats(what, np.stack([np.broadcast_to(column, shape) for column in columns], axis=-1))


def series(what: str, value: Any, names: Sequence[str]) -> Array:
    """As `rows`, with an axis of time before the last. A single column may come as a plain list."""
    if len(names) == 1 and value is not None and labels_of(value) is None:
        value = floats(what, value)
        value = value[:, None] if value.ndim == 1 else value
    return rows(what, value, names)


def row(what: str, value: Any, names: Sequence[str]) -> list[float]:
    """Exactly one row."""
    array = rows(what, value, names)
    if array.ndim != 1:
        raise InputError(f"{what} has shape {array.shape}, and must be one row")
    values: list[float] = array.tolist()
    return values


def number(what: str, value: Any) -> float:
    """Exactly one number."""
    array = floats(what, value)
    if array.ndim:
        raise InputError(f"{what} has shape {array.shape}, and must be one number")
    return float(array)


def count(what: str, value: Any, least: int = 1) -> int:
    """A whole number that is at least `least`."""
    try:
        whole = operator.index(value)
    except TypeError:
        whole = -1
    if not least <= whole < 2**31:
        raise InputError(f"{what} is {value!r}, and must be a whole number from {least} to 2³¹ − 1")
    return whole


def broadcast(shapes: Mapping[str, tuple[int, ...]]) -> tuple[int, ...]:
    """The shape that the leading axes of several arguments have together."""
    try:
        return np.broadcast_shapes(*shapes.values())
    except ValueError:
        listed = " and ".join(f"{shape} of {what}" for what, shape in shapes.items())
        raise InputError(f"the batch shapes {listed} do not broadcast") from None


def spread(array: Array, shape: tuple[int, ...]) -> Array:
    """An array repeated to a shape, in C order."""
    return array if array.shape == shape else np.ascontiguousarray(np.broadcast_to(array, shape))
