"""The exceptions and warnings that callers see."""

import sys
import warnings

import grpc

from demilog.v1 import types_pb2


class DemilogError(Exception):
    """The server refused a call or could not be reached. `code` is the gRPC status code."""

    code: grpc.StatusCode = grpc.StatusCode.UNKNOWN


class InvalidArgumentError(DemilogError, ValueError):
    """The server cannot use an argument, such as a damaged file or a sketch with another k."""


class NotFoundError(DemilogError, LookupError):
    """There is no such collection or sketch."""


class AlreadyExistsError(DemilogError):
    """The name is taken, by a sketch with other registers or a collection with other parameters."""


class ConflictError(DemilogError):
    """The server is not in the state that the call needs: a sketch has another ordinal, say."""


class RevisionGoneError(DemilogError):
    """The server no longer keeps the revision that was being read. Start the read again."""


class AccessError(DemilogError):
    """The token is missing or unknown, or does not allow the call."""


class UnavailableError(DemilogError, ConnectionError):
    """The server could not be reached, or was not ready, for as long as the client kept trying."""


_CLASSES: dict[grpc.StatusCode, type[DemilogError]] = {
    grpc.StatusCode.INVALID_ARGUMENT: InvalidArgumentError,
    grpc.StatusCode.NOT_FOUND: NotFoundError,
    grpc.StatusCode.ALREADY_EXISTS: AlreadyExistsError,
    grpc.StatusCode.FAILED_PRECONDITION: ConflictError,
    grpc.StatusCode.ABORTED: RevisionGoneError,
    grpc.StatusCode.UNAUTHENTICATED: AccessError,
    grpc.StatusCode.PERMISSION_DENIED: AccessError,
    grpc.StatusCode.UNAVAILABLE: UnavailableError,
}
_CODES = {code.value[0]: code for code in grpc.StatusCode}


def error_for(code: grpc.StatusCode, message: str) -> DemilogError:
    error = _CLASSES.get(code, DemilogError)(message)
    error.code = code
    return error


def error_in_stream(error: types_pb2.Error, subject: str = "") -> DemilogError:
    message = f"{subject}: {error.message}" if subject else error.message
    return error_for(_CODES.get(error.code, grpc.StatusCode.UNKNOWN), message)


def warn(message: str) -> None:
    """Blames the caller's line, however deep in the package the cause was found."""
    level = 1
    while sys._getframe(level - 1).f_globals.get("__package__") == __package__:
        level += 1
    warnings.warn(message, stacklevel=level)


def warn_of_folding(collection: str) -> None:
    warn(f"a sketch has more buckets than collection {collection!r}, and was folded to fit it")
