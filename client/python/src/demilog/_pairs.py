"""Tables of listed pairs, and of all the related pairs of a collection."""

import functools
import os
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import TypeAlias

import grpc
import numpy as np
from numpy.typing import NDArray

from demilog import _catalog, _inputs, _table, _wire
from demilog._batching import filled_copies
from demilog._connection import Connection, Retry
from demilog._errors import error_in_stream, warn_of_folding
from demilog._exchange import exchange
from demilog._results import CollectionInfo
from demilog._values import Dna, Sketch, Stored
from demilog.v1 import service_pb2, types_pb2

NamedPair: TypeAlias = tuple[tuple[str, str], service_pb2.Pair]

_PAIRS_PER_REQUEST = 4096
_QUERIES_PER_REQUEST = 256
_REMEMBERED_SKETCHES = 16_384


def resolve_pairs(
    resolver: _inputs.Resolver, pairs: Iterable[tuple[_inputs.Input, _inputs.Input]]
) -> Iterator[NamedPair]:
    # A genome is often in many pairs, and should be uploaded once.
    @functools.lru_cache(_REMEMBERED_SKETCHES)
    def sketch_once(value: Path | Dna) -> Sketch | Stored:
        return resolver.resolve(value, "a sequence")

    def resolve(value: object, position: int) -> tuple[str, types_pb2.Operand]:
        if isinstance(value, os.PathLike | Dna):
            resolved = sketch_once(value if isinstance(value, Dna) else Path(value))
        else:
            resolved = resolver.resolve(value, f"a side of pair {position}")
        name = str(position) if resolved.name is None else resolved.name
        return name, _wire.encode_operand(resolved)

    for position, pair in enumerate(pairs):
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise TypeError(f"pair {position} must be a tuple of a query and a reference")
        (query_name, query), (reference_name, reference) = (resolve(s, position) for s in pair)
        yield (query_name, reference_name), service_pb2.Pair(query=query, reference=reference)


def compare_listed(
    connection: Connection, common: service_pb2.CompareRequest, pairs: Iterable[NamedPair]
) -> _table.Table:
    """`common` has every field but the pairs."""
    requests = filled_copies(common, "pairs.pairs", pairs, _PAIRS_PER_REQUEST)
    answers = exchange(connection, "Compare", requests, service_pb2.CompareResponse)
    with closing(answers):
        parts = (_rows(common, names, part) for names, answer in answers for part in answer)
        return _table.make_table(_table.PAIR_COLUMNS, parts)


def all_pairs(
    connection: Connection,
    collection: CollectionInfo,
    request: service_pb2.AllPairsRequest,
    given: list[tuple[str, types_pb2.Operand]] | None,
) -> _table.Table:
    """AllPairs gives no estimates. Compare supplies them, so the formulas have one home."""
    listing = service_pb2.ListSketchesRequest(
        collection=request.collection, read_at=request.read_at, filter=request.filter
    )
    names = {s.info.ordinal: s.info.name for s in _catalog.sketches(connection, listing)}
    requests = [request] if given is None else _with_queries(connection, request, given)
    found = [part for each in requests for part in _ordinal_pairs(connection, each)]

    def pairs() -> Iterator[NamedPair]:
        for queries, references in found:
            for query, reference in zip(queries.tolist(), references.tolist(), strict=True):
                pair = service_pb2.Pair()
                pair.reference.name = names[reference]
                if given is None:
                    pair.query.name = name = names[query]
                else:
                    name, operand = given[query - 1]
                    pair.query.CopyFrom(operand)
                yield (name, names[reference]), pair

    common = service_pb2.CompareRequest(
        collection=request.collection,
        read_at=request.read_at,
        min_matches=request.min_matches if request.HasField("min_matches") else None,
    )
    table = compare_listed(connection, common, pairs())
    table["e_value"] = table["p_value"] * collection.sketch_count  # These pairs were searched for.
    return table


def _with_queries(
    connection: Connection,
    common: service_pb2.AllPairsRequest,
    queries: list[tuple[str, types_pb2.Operand]],
) -> Iterator[service_pb2.AllPairsRequest]:
    """Numbers the queries from 1. AllPairs takes no names, so stored ones are fetched."""

    def numbered() -> Iterator[tuple[str, service_pb2.NumberedSketch]]:
        for ordinal, (name, operand) in enumerate(queries, 1):
            sketch = operand.sketch
            if not operand.HasField("sketch"):
                stored = _catalog.get(connection, common.collection, operand.name, common.read_at)
                sketch = stored.sketch
            yield name, service_pb2.NumberedSketch(ordinal=ordinal, sketch=sketch)

    common.include_earlier = True
    for _, request in filled_copies(common, "queries", numbered(), _QUERIES_PER_REQUEST):
        yield request


def _ordinal_pairs(
    connection: Connection, request: service_pb2.AllPairsRequest
) -> Iterator[tuple[NDArray[np.uint64], NDArray[np.uint64]]]:
    """Pairs come in order, so a new stream starts at the last query and skips what was seen."""
    retry = Retry(connection)
    last_query = last_reference = 0
    while True:
        request.first_query_ordinal = last_query
        stream = connection.start("AllPairs", request, service_pb2.AllPairsResponse)
        try:
            for response in stream:
                queries = np.frombuffer(response.query_ordinals, "<u8")
                references = np.frombuffer(response.reference_ordinals, "<u8")
                is_new = (queries > last_query) | (references > last_reference)
                if is_new.any():
                    retry.note_progress()
                    last_query, last_reference = int(queries[-1]), int(references[-1])
                    yield queries[is_new], references[is_new]
        except grpc.RpcError as error:
            retry.pause_or_raise(error)
        else:
            return
        finally:
            stream.cancel()


def _rows(
    common: service_pb2.CompareRequest,
    names: list[tuple[str, str]],
    response: service_pb2.CompareResponse,
) -> list[_table.Row]:
    if response.folded:
        warn_of_folding(common.collection)
    rows = []
    for result in response.pairs:
        pair = names[result.pair_index]
        if result.HasField("error"):
            raise error_in_stream(result.error, f"the pair {pair!r}")
        sizes = (result.query_size, result.ref_size)
        rows.append(_table.pair_row(pair, sizes, result.estimates, result.counts))
    return rows
