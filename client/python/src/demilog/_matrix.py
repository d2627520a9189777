"""Counts every query against every reference."""

from collections.abc import Iterator
from contextlib import closing

import numpy as np

from demilog import _catalog, _table, _wire
from demilog._batching import batches, room_in
from demilog._connection import Connection
from demilog._errors import warn_of_folding
from demilog._exchange import exchange
from demilog._results import CollectionInfo, CountMatrix
from demilog.v1 import service_pb2, types_pb2

_OPERANDS_PER_SIDE = 2048
_PAIRS_PER_REQUEST = 4 << 20  # An answer is held until it is whole.


def count_matrix(
    connection: Connection,
    collection: CollectionInfo,
    queries: list[tuple[str, types_pb2.Operand]],
    references: list[tuple[str, types_pb2.Operand]] | None,
) -> CountMatrix:
    """Reads at the description's revision. With no references, takes the whole collection."""
    if references is None:
        listing = service_pb2.ListSketchesRequest(
            collection=collection.name, read_at=_wire.exactly(collection.revision)
        )
        names = [sketch.info.name for sketch in _catalog.sketches(connection, listing)]
    else:
        names = [name for name, _ in references]
    dtype = np.uint32 if collection.parameters.buckets > np.iinfo(np.uint16).max else np.uint16
    counts = {name: np.zeros((len(queries), len(names)), dtype) for name in _table.COUNTS}

    requests = _tiles(collection, queries, references)
    with closing(exchange(connection, "Compare", requests, service_pb2.CompareResponse)) as answers:
        for (top, left), answer in answers:
            if answer[-1].folded:
                warn_of_folding(collection.name)
            for block in (response.block for response in answer if response.HasField("block")):
                row, column = top + block.first_row, left + block.first_column
                for name, array in counts.items():
                    values = np.frombuffer(getattr(block.counts, name), f"<u{block.counts.width}")
                    array[row : row + block.row_count, column : column + block.column_count] = (
                        values.reshape(block.row_count, block.column_count)
                    )
    return CountMatrix(
        queries=[name for name, _ in queries],
        references=names,
        revision=collection.revision,
        **counts,
    )


def _tiles(
    collection: CollectionInfo,
    queries: list[tuple[str, types_pb2.Operand]],
    references: list[tuple[str, types_pb2.Operand]] | None,
) -> Iterator[tuple[tuple[int, int], service_pb2.CompareRequest]]:
    """Yields each request after the row and the column at which its counts begin."""

    def request_for(
        rows: list[types_pb2.Operand], columns: list[types_pb2.Operand]
    ) -> service_pb2.CompareRequest:
        return service_pb2.CompareRequest(
            collection=collection.name,
            read_at=_wire.exactly(collection.revision),
            matrix=service_pb2.Matrix(
                queries=rows, references=columns, all_references=references is None
            ),
        )

    room = room_in(request_for([], [])) // 2
    stripes: list[list[types_pb2.Operand]] = [[]]
    most_rows = min(_PAIRS_PER_REQUEST // (collection.sketch_count + 1) + 1, _OPERANDS_PER_SIDE)
    if references is not None:
        stripes = [columns for _, columns in batches(references, room, _OPERANDS_PER_SIDE)]
        most_rows = _OPERANDS_PER_SIDE
    top = 0
    for _, rows in batches(queries, room, most_rows):
        left = 0
        for columns in stripes:
            yield (top, left), request_for(rows, columns)
            left += len(columns)
        top += len(rows)
