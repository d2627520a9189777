"""Calls whose requests or answers are far beyond one message of 4 MiB."""

import numpy as np
import pytest
from genomes import named, random_registers, relatives

import demilog
from demilog import Stored


def assert_counts(matrix, queries, references):
    for row, query in enumerate(queries):
        expected = {
            "lower": query < references,
            "equal": (query == references) & (query != 0),
            "higher": query > references,
            "both_empty": (query == 0) & (references == 0),
        }
        for name, buckets in expected.items():
            np.testing.assert_array_equal(getattr(matrix, name)[row], buckets.sum(axis=1))


def test_the_largest_sketches_go_through_every_call(client):
    registers = relatives(40, buckets=65536)  # 5 MiB.
    registers[0] = np.maximum(registers[0], 1)
    sketches = named(registers)
    client.create_collection("c", demilog.Parameters(buckets=65536))

    results = client.add("c", sketches)
    assert [result.ordinal for result in results] == list(range(1, 41))
    np.testing.assert_array_equal([sketch.registers for sketch in client.export("c")], registers)
    assert list(client.search("c", registers, top=1).reference) == list(sketches)

    matrix = client.compare("c", registers, registers[::-1])
    assert matrix.equal[0, -1] == 65536
    assert_counts(matrix, registers, registers[::-1])
    listed = client.compare_pairs("c", zip(registers, registers[::-1], strict=True))
    np.testing.assert_array_equal(listed.lower, matrix.lower.diagonal())

    assert client.merge("c", "all", registers, expected_ordinal=0).changed
    np.testing.assert_array_equal(client.get("c", "all").registers, registers.max(axis=0))


@pytest.fixture
def many(client):
    """More sketches than a write, a page or a list of hits may have."""
    registers = relatives(10_500, buckets=256)
    client.create_collection("c", demilog.Parameters(buckets=256))
    client.add("c", named(registers))
    return registers


def test_writes_and_listings_of_many_sketches(client, many):
    names = list(named(many))
    assert [info.name for info in client.list_sketches("c")] == names
    client.label("c", {name: {"own": name} for name in names})
    assert [info.labels["own"] for info in client.list_sketches("c")] == names
    assert sum(result.changed for result in client.remove("c", names)) == len(names)
    assert client.list_sketches("c") == []


def test_a_matrix_of_many_blocks_and_requests(client, many):
    matrix = client.compare("c", many[:450])
    assert (matrix.equal.shape, matrix.equal.dtype) == ((450, 10_500), np.uint16)
    assert_counts(matrix, many[:450], many)


def test_hits_that_span_responses(client):
    client.create_collection("c", demilog.Parameters(buckets=256))
    sketches = named(relatives(1500, buckets=256))
    client.add("c", sketches, labels={"note": "x" * 4096})
    hits = client.search("c", Stored("g0"), top=10_000, include_labels=True)
    assert sorted(hits.reference) == sorted(sketches)
    assert (np.diff(hits.score) <= 1e-12).all()


def test_a_large_filter_leaves_less_room_for_queries(client):
    client.create_collection("c")
    registers = random_registers(300)
    client.add("c", named(registers))
    hits = client.search("c", registers, where_not={"k": [f"{i:4000}" for i in range(900)]})
    assert list(hits.reference) == list(named(registers))


def test_a_listing_of_many_collections(client):
    names = [f"{i:04}" + "x" * 4092 for i in range(1100)]
    for name in names:
        client.create_collection(name)
    assert [collection.name for collection in client.list_collections()] == names
