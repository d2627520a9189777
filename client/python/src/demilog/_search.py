"""Finds the best hits of queries."""

import math
from collections.abc import Generator, Iterable
from contextlib import closing

import numpy as np

from demilog import _table
from demilog._batching import filled_copies
from demilog._connection import Connection
from demilog._errors import error_in_stream, warn_of_folding
from demilog._exchange import exchange
from demilog.v1 import service_pb2, types_pb2

RANKINGS = {
    "score": service_pb2.RANKING_SCORE,
    "ani": service_pb2.RANKING_ANI,
    "equal": service_pb2.RANKING_EQUAL,
    "jaccard": service_pb2.RANKING_JACCARD,
    "containment": service_pb2.RANKING_CONTAINMENT,
    "ref_containment": service_pb2.RANKING_REF_CONTAINMENT,
}

_QUERIES_PER_REQUEST = 256
_HITS_IN_ONE_RESPONSE = 100  # These fit whatever their names, if they have no labels.


def search(
    connection: Connection,
    common: service_pb2.SearchRequest,
    queries: Iterable[tuple[str, types_pb2.Operand]],
    *,
    is_single: bool,
) -> _table.Table:
    """`common` has every field but the queries."""
    requests = filled_copies(common, "queries", queries, _QUERIES_PER_REQUEST)
    answers: Generator[tuple[list[str], list[service_pb2.SearchResponse]], None, None]
    if is_single and common.top_k <= _HITS_IN_ONE_RESPONSE and not common.include_labels:
        # A unary call spares the thread that gRPC starts for a stream.
        answers = (
            (names, [connection.call("SearchOnce", request, service_pb2.SearchResponse)])
            for names, request in requests
        )
    else:
        answers = exchange(connection, "Search", requests, service_pb2.SearchResponse)
    columns = [*_table.PAIR_COLUMNS, ("depth", np.float64)]
    if common.include_labels:
        columns.append(("labels", object))
    with closing(answers):
        parts = (_rows(common, names, part) for names, answer in answers for part in answer)
        return _table.make_table(columns, parts)


def _rows(
    common: service_pb2.SearchRequest, names: list[str], response: service_pb2.SearchResponse
) -> list[_table.Row]:
    rows = []
    for result in response.results:
        query = names[result.query_index]
        if result.HasField("error"):
            raise error_in_stream(result.error, f"query {query!r}")
        if result.folded:
            warn_of_folding(common.collection)
        for hit in result.hits:
            reference = hit.reference
            row = _table.pair_row(
                (query, reference.name),
                (result.query_size, reference.size),
                hit.estimates,
                hit.counts,
            )
            row += (hit.depth if hit.HasField("depth") else math.nan,)
            rows.append((*row, dict(reference.labels)) if common.include_labels else row)
    return rows
