"""Checks of arguments that protobuf or NumPy would misread, or refuse without naming them."""

import numbers
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

_Value = TypeVar("_Value")
_Unsigned = TypeVar("_Unsigned", np.uint16, np.uint64)


def whole_number(name: str, value: object, least: int, most: int = 2**32 - 1) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    if not least <= int(value) <= most:
        raise ValueError(f"{name} must be from {least} to {most}, not {value}")
    return int(value)


def choice(name: str, value: str, choices: Mapping[str, _Value]) -> _Value:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
    return choices[value]


def text(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{name} must be a str, not {type(value).__name__}")
    return value


def texts(name: str, values: str | Iterable[str]) -> list[str]:
    """Takes a lone str as one value, and not as its letters."""
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        return [text(name, values)]
    return [text(name, value) for value in values]


def labels(values: Mapping[str, str] | None) -> dict[str, str]:
    return {
        text("a label's key", key): text(f"the value of label {key!r}", value)
        for key, value in ({} if values is None else values).items()
    }


def vector(name: str, array: NDArray[Any], dtype: type[_Unsigned]) -> NDArray[_Unsigned]:
    """Copies a one-dimensional array of this type, in either byte order. Nothing is cast."""
    wanted = np.dtype(dtype)
    if not isinstance(array, np.ndarray):
        raise TypeError(f"{name} must be a NumPy array of {wanted}, not {type(array).__name__}")
    if (array.dtype.kind, array.dtype.itemsize) != (wanted.kind, wanted.itemsize):
        raise TypeError(f"{name} must have dtype {wanted}, not {array.dtype}")
    if array.ndim != 1:
        raise ValueError(f"{name} must have one dimension, not the shape {array.shape}")
    return np.array(array, dtype=dtype)
