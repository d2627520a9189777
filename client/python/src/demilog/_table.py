"""Tables of pairs, as NumPy record arrays with the command line's columns."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np

from demilog.v1 import types_pb2

Table: TypeAlias = np.recarray[Any, np.dtype[np.record]]
Column: TypeAlias = tuple[str, type]
Row: TypeAlias = tuple[object, ...]

_ESTIMATES = (
    "ani",
    "ani_low",
    "ani_high",
    "wkid",
    "containment",
    "ref_containment",
    "completeness",
    "jaccard",
    "score",
    "p_value",
    "e_value",
)
_CAN_BE_ABSENT = frozenset(
    field.name for field in types_pb2.Estimates.DESCRIPTOR.fields if field.has_presence
)
COUNTS = ("lower", "equal", "higher", "both_empty")

PAIR_COLUMNS: tuple[Column, ...] = (
    ("query", object),
    ("reference", object),
    *((name, np.float64) for name in (*_ESTIMATES, "query_size", "ref_size")),
    *((name, np.int64) for name in COUNTS),
)


def pair_row(
    names: tuple[str, str],
    sizes: tuple[float, float],
    estimates: types_pb2.Estimates,
    counts: types_pb2.Counts,
) -> Row:
    values = [
        math.nan
        if name in _CAN_BE_ABSENT and not estimates.HasField(name)
        else getattr(estimates, name)
        for name in _ESTIMATES
    ]
    return (*names, *values, *sizes, counts.lower, counts.equal, counts.higher, counts.both_empty)


def make_table(columns: Sequence[Column], parts: Iterable[list[Row]]) -> Table:
    """Packs each part as it comes, since tuples take several times the memory."""
    dtype = np.dtype(list(columns))
    arrays = [np.empty(0, dtype), *(np.array(rows, dtype) for rows in parts)]
    return np.concatenate(arrays).view(np.recarray)
