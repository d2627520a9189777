"""Mistakes get an error that names their cause."""

import dataclasses
import gzip
from pathlib import Path

import grpc
import numpy as np
import pytest
from genomes import VIRUSES, named, random_registers
from programs import Server

import demilog
from demilog import Dna, Parameters, Sketch, Stored

REGISTERS = random_registers(1)[0]


@pytest.mark.parametrize(
    ("query", "error", "message"),
    [
        (str(VIRUSES[0]), TypeError, "could be a path, a stored name or a sequence"),
        (["virus_dwv"], TypeError, "'virus_dwv' could be a path"),
        (np.array(["virus_dwv"]), TypeError, "'virus_dwv' could be a path"),
        (REGISTERS.tobytes(), TypeError, "could be a path"),
        (REGISTERS.tolist(), TypeError, "not int"),
        (None, TypeError, "not NoneType"),
        (REGISTERS.astype(np.int16), TypeError, "dtype uint16, not int16"),
        (REGISTERS.astype(np.uint64), TypeError, "dtype uint16, not uint64"),
        (REGISTERS[:1024], ValueError, "has 1024 registers.*2048 buckets"),
        (np.tile(REGISTERS, 2), ValueError, "has 4096 registers.*2048 buckets"),
        (REGISTERS.reshape(2, 2, 512), ValueError, r"one dimension.*\(2, 2, 512\)"),
        (Sketch(REGISTERS, Parameters(k=21), name="k21"), demilog.InvalidArgumentError, "k21.*25"),
        ([Stored("virus_dwv"), Stored("absent")], demilog.NotFoundError, "absent"),
        (Dna("genome.fa", name="oops"), demilog.InvalidArgumentError, "oops"),
        (Path("absent.fa"), FileNotFoundError, "absent.fa"),
        (VIRUSES[0].parent, IsADirectoryError, "genomes is a folder"),
    ],
    ids=lambda value: (
        value if isinstance(value, str) and "/" not in value else type(value).__name__
    ),
)
def test_a_bad_query(client, bees, query, error, message):
    with pytest.raises(error, match=message):
        client.search(bees, query)


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: Parameters(k=0), ValueError, "k must be from 1 to 31, not 0"),
        (lambda: Parameters(k=25.5), TypeError, "k must be a whole number"),
        (lambda: Parameters(buckets=1000), ValueError, "power of two"),
        (lambda: Parameters(scheme="mash"), ValueError, "bbtools, cuddl, not 'mash'"),
        (lambda: Sketch(REGISTERS, Parameters(buckets=512)), ValueError, "2048 registers.*512"),
        (lambda: Sketch(REGISTERS, Parameters(), labels={"year": 1}), TypeError, "'year'.*int"),
        (
            lambda: Sketch(REGISTERS, Parameters(), observations=REGISTERS[:9]),
            ValueError,
            "9 observations",
        ),
        (lambda: Dna(">header\nACGT"), ValueError, "FASTA header"),
        (lambda: Dna(iter("ACGT" * 20)), ValueError, "no sequence longer than a letter"),
        (lambda: Dna(b"ACGT"), TypeError, "str, not bytes"),
    ],
)
def test_a_bad_value(make, error, message):
    with pytest.raises(error, match=message):
        make()


def test_bad_arguments(client, bees):
    dwv = VIRUSES[0]
    for call, error, message in [
        (lambda: client.search(bees, dwv, top=0), ValueError, "top must be from 1"),
        (lambda: client.search(bees, dwv, rank="best"), ValueError, "rank must be one of"),
        (lambda: client.search(bees, [dwv], min_ani=95), demilog.InvalidArgumentError, "95"),
        (lambda: client.pairs(bees, min_ani=95), demilog.InvalidArgumentError, "95"),
        (lambda: client.pairs(bees, where={"year": 2020}), TypeError, "'year'.*int"),
        (lambda: client.sketch("ACGT"), TypeError, "Path or a demilog.Dna, not str"),
        (lambda: client.sketch(dwv, min_count=0), ValueError, "min_count"),
        (lambda: client.sketch(dwv, collection=bees, parameters=Parameters()), ValueError, "both"),
        (lambda: client.add(bees, REGISTERS), ValueError, "has no name"),
        (lambda: client.add(bees, [dwv, dwv]), ValueError, "'virus_dwv' is given twice"),
        (lambda: client.add(bees, Stored("virus_dwv")), TypeError, "stored already"),
        (lambda: client.add(bees, {"x" * (5 << 20): dwv}), ValueError, "4 MiB"),
        (lambda: client.merge(bees, "x", []), ValueError, "nothing to merge"),
        (lambda: client.label(bees, {"host": "bee"}), TypeError, "'host' has 'bee'"),
        (lambda: client.remove(bees, "a", expected_ordinals={"b": 1}), ValueError, "no entry"),
        (lambda: client.compare(bees, Stored("absent")), demilog.NotFoundError, "absent"),
        (lambda: client.compare_pairs(bees, (dwv, dwv)), TypeError, "pair 0 must be a tuple"),
        (lambda: client.compare_pairs(bees, [(dwv, Stored("x"))]), demilog.NotFoundError, "'x'"),
    ]:
        with pytest.raises(error, match=message):
            call()


def test_a_bad_file_is_named(server, client, tmp_path):
    contents = {
        "cut.fa.gz": gzip.compress(VIRUSES[0].read_bytes())[:-20],
        "empty.fa": b"",
        "sketches.tsv": server.cli("sketch", VIRUSES[0]).encode(),
        "long.fa": b">bad at once\n!" + b"ACGT" * (10 << 20),
    }
    for name, content in contents.items():
        (tmp_path / name).write_bytes(content)
        with pytest.raises(demilog.DemilogError, match=name):
            client.sketch(tmp_path / name)


def test_a_limit_of_the_server_is_named(tmp_path):
    with (
        Server(tmp_path, "--max-sequence-bytes", "1000") as server,
        demilog.Client(server.address) as client,
        pytest.raises(demilog.DemilogError, match="--max-sequence-bytes") as caught,
    ):
        client.sketch(VIRUSES[0])
    assert caught.value.code == grpc.StatusCode.RESOURCE_EXHAUSTED


def test_a_failed_read_is_not_taken_for_the_end_of_the_file(client, monkeypatch):
    opened = VIRUSES[0].open("rb")
    pieces = [opened.read(5000)]

    def read(_):
        if pieces:
            return pieces.pop()
        raise OSError(5, "Input/output error")

    opened.read = read
    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", lambda *_: opened)
        with pytest.raises(OSError, match=r"Input/output error.*virus_dwv\.fa"):
            client.sketch(VIRUSES[0])


def test_a_write_that_fails_partway_says_what_was_stored(client):
    client.create_collection("c")
    with pytest.raises(FileNotFoundError) as caught:
        client.add("c", {**named(random_registers(1500)), "last": Path("absent.fa")})
    stored = client.describe_collection("c").sketch_count
    assert 0 < stored < 1500
    assert f"The first {stored} sketches were written" in caught.value.__notes__[0]


def test_a_changed_copy_of_a_sketch_is_checked_too():
    with pytest.raises(TypeError, match="float64"):
        dataclasses.replace(Sketch(REGISTERS, Parameters()), registers=REGISTERS / 1)
