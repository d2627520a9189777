"""Sends writes of any size, a batch at a time."""

from collections.abc import Iterable, Iterator, Mapping
from typing import TypeVar

from google.protobuf.message import Message

from demilog import _checks, _wire
from demilog._batching import batches, filled_copies, room_in
from demilog._connection import Connection
from demilog._errors import warn, warn_of_folding
from demilog._results import WriteResult
from demilog._values import Sketch, Stored
from demilog.v1 import service_pb2, types_pb2

_Item = TypeVar("_Item", service_pb2.NewSketch, service_pb2.LabelUpdate, service_pb2.Deletion)
_Request = (
    service_pb2.PutSketchesRequest
    | service_pb2.UpdateLabelsRequest
    | service_pb2.DeleteSketchesRequest
)
_Response = (
    service_pb2.PutSketchesResponse
    | service_pb2.UpdateLabelsResponse
    | service_pb2.DeleteSketchesResponse
)

_SKETCHES_PER_WRITE = 10_000
# For each request: its method, the field that holds its items, and its response.
_CALLS: dict[type[Message], tuple[str, str, type[_Response]]] = {
    service_pb2.PutSketchesRequest: ("PutSketches", "sketches", service_pb2.PutSketchesResponse),
    service_pb2.UpdateLabelsRequest: ("UpdateLabels", "updates", service_pb2.UpdateLabelsResponse),
    service_pb2.DeleteSketchesRequest: (
        "DeleteSketches",
        "deletions",
        service_pb2.DeleteSketchesResponse,
    ),
}


def new_sketches(
    inputs: Iterable[tuple[str | None, Sketch | Stored]], labels: dict[str, str]
) -> Iterator[service_pb2.NewSketch]:
    for position, (name, sketch) in enumerate(inputs):
        if isinstance(sketch, Stored):
            raise TypeError(f"{sketch!r} is stored already; to copy it, add what get() returns")
        if name is None:
            raise ValueError(f"input {position} has no name; pass a dict from names to inputs")
        if sketch.labels.get("min_count") == "1":
            warn(
                "an unfiltered read set is being stored; sequencing errors make the ANI between "
                "two of those far too low, so make them with sketch(..., min_count='auto')"
            )
        yield service_pb2.NewSketch(
            name=name, sketch=_wire.encode_sketch(sketch), labels={**sketch.labels, **labels}
        )


def label_update(name: str, changes: Mapping[str, str | None]) -> service_pb2.LabelUpdate:
    if not isinstance(changes, Mapping):
        raise TypeError(f"labels must be {{name: {{key: value}}}}, but {name!r} has {changes!r}")
    return service_pb2.LabelUpdate(
        name=_checks.text("a name", name),
        set=_checks.labels({key: value for key, value in changes.items() if value is not None}),
        remove=[_checks.text("a label's key", key) for key in changes if changes[key] is None],
    )


def write(
    connection: Connection,
    common: _Request,
    items: Iterable[_Item],
    expected_ordinals: Mapping[str, int] | None,
) -> list[WriteResult]:
    """`common` has every field but the items. Batches go in turn, to keep ordinals in order."""
    method, field, response_type = _CALLS[type(common)]
    results: list[WriteResult] = []
    try:
        named = _checked(items, expected_ordinals)
        for names, request in filled_copies(common, field, named, _SKETCHES_PER_WRITE):
            response = connection.call(method, request, response_type)
            results += [
                _decode(common.collection, name, result, response.revision)
                for name, result in zip(names, response.results, strict=True)
            ]
    except Exception as error:
        if results and not getattr(common, "validate_only", False):
            error.add_note(f"The first {len(results)} sketches were written, and stay so.")
        raise
    return results


def merge(
    connection: Connection,
    request: service_pb2.MergeSketchesRequest,
    sources: list[tuple[str, types_pb2.Operand]],
) -> WriteResult:
    """Merges a batch at a time, which gives the registers that one merge would."""
    if not sources:
        raise ValueError("there is nothing to merge")
    changed = False
    room = room_in(request) - 16  # The expected ordinal may grow.
    for _, batch in batches(sources, room, _SKETCHES_PER_WRITE - 1):
        del request.sources[:]
        request.sources.extend(batch)
        response = connection.call("MergeSketches", request, service_pb2.MergeSketchesResponse)
        changed = response.result.changed = changed or response.result.changed
        if request.HasField("expected_ordinal"):
            request.expected_ordinal = response.result.ordinal
        result = _decode(request.collection, request.name, response.result, response.revision)
    return result


def encode_ordinal(ordinal: int) -> int:
    return _checks.whole_number("an expected ordinal", ordinal, 0, 2**64 - 1)


def _checked(
    items: Iterable[_Item], expected_ordinals: Mapping[str, int] | None
) -> Iterator[tuple[str, _Item]]:
    seen: set[str] = set()  # The server sees only the repeats within a batch.
    for item in items:
        if item.name in seen:
            raise ValueError(f"the name {item.name!r} is given twice")
        seen.add(item.name)
        if expected_ordinals is not None:
            # Or a misspelt name would turn the guard off.
            if item.name not in expected_ordinals:
                raise ValueError(f"expected_ordinals has no entry for {item.name!r}")
            item.expected_ordinal = encode_ordinal(expected_ordinals[item.name])
        yield item.name, item


def _decode(
    collection: str, name: str, result: service_pb2.WriteResult, revision: int
) -> WriteResult:
    if result.folded:
        warn_of_folding(collection)
    return WriteResult(name=name, ordinal=result.ordinal, changed=result.changed, revision=revision)
