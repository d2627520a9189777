"""A client for demilogd, which searches and compares genome sketches. Start with `Client`."""

from demilog._client import Client
from demilog._errors import (
    AccessError,
    AlreadyExistsError,
    ConflictError,
    DemilogError,
    InvalidArgumentError,
    NotFoundError,
    RevisionGoneError,
    UnavailableError,
)
from demilog._results import CollectionInfo, CountMatrix, SketchInfo, Status, WriteResult
from demilog._values import Dna, Parameters, Sketch, Stored

__all__ = [
    "AccessError",
    "AlreadyExistsError",
    "Client",
    "CollectionInfo",
    "ConflictError",
    "CountMatrix",
    "DemilogError",
    "Dna",
    "InvalidArgumentError",
    "NotFoundError",
    "Parameters",
    "RevisionGoneError",
    "Sketch",
    "SketchInfo",
    "Status",
    "Stored",
    "UnavailableError",
    "WriteResult",
]

# Tracebacks and pickles then use the public names, and the private modules are free to change.
for _name in __all__:
    globals()[_name].__module__ = __name__
