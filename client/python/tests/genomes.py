"""Real and made-up inputs."""

import numpy as np
from programs import ROOT

VIRUSES = sorted((ROOT / "examples/genomes").glob("*.fa"))


def bases_of(path):
    return "".join(path.read_text().splitlines()[1:])


def random_bases(length, seed):
    return np.random.default_rng(seed).choice(list(b"ACGT"), length).astype("u1").tobytes().decode()


def random_registers(count, buckets=2048, seed=0):
    return np.random.default_rng(seed).integers(1, 30_000, (count, buckets), np.uint16)


def relatives(count, buckets=2048):
    """Each has about half of one ancestor's registers, and a few empty ones."""
    registers = random_registers(count, buckets)
    draws = np.random.default_rng(1).random(registers.shape)
    registers = np.where(draws < 0.5, random_registers(1, buckets, seed=2), registers)
    registers[draws > 0.95] = 0
    return registers


def named(registers):
    return {f"g{i}": row for i, row in enumerate(registers)}


def write_reads(path, bases, depth):
    """Reads of 100 bases, of which one in five has an error."""
    random = np.random.default_rng(3)
    with path.open("w") as file:
        for i, start in enumerate(random.integers(0, len(bases) - 100, depth * len(bases) // 100)):
            read = bases[start : start + 100]
            if i % 5 == 0:
                read = read[:50] + ("C" if read[50] == "A" else "A") + read[51:]
            file.write(f"@{i}\n{read}\n+\n{'I' * 100}\n")
    return path
