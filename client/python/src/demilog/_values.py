"""The values that callers make."""

from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from demilog import _checks

_DEFAULT_EXPONENT_BITS_AND_SEED = {"bbtools": (5, 12345), "cuddl": (6, 42)}


@dataclass(frozen=True, init=False)
class Parameters:
    """Everything that decides a genome's registers.

    `exponent_bits` and `seed` default to 5 and 12345, or to 6 and 42 for the cuddl scheme.
    """

    scheme: Literal["bbtools", "cuddl"]
    k: int
    buckets: int
    exponent_bits: int
    seed: int
    blacklist_digest: str

    def __init__(
        self,
        *,
        scheme: Literal["bbtools", "cuddl"] = "bbtools",
        k: int = 25,
        buckets: int = 2048,
        exponent_bits: int | None = None,
        seed: int | None = None,
        blacklist_digest: str = "",
    ) -> None:
        usual_bits, usual_seed = _checks.choice("scheme", scheme, _DEFAULT_EXPONENT_BITS_AND_SEED)
        exponent_bits = usual_bits if exponent_bits is None else exponent_bits
        seed = usual_seed if seed is None else seed
        vars(self).update(
            scheme=scheme,
            k=_checks.whole_number("k", k, 1, 31),
            buckets=_checks.whole_number("buckets", buckets, 256, 65536),
            exponent_bits=_checks.whole_number("exponent_bits", exponent_bits, 5, 6),
            seed=_checks.whole_number("seed", seed, -(2**63), 2**63 - 1),
            blacklist_digest=_checks.text("blacklist_digest", blacklist_digest),
        )
        if self.buckets.bit_count() != 1:
            raise ValueError(f"buckets must be a power of two, not {buckets}")


@dataclass(frozen=True, eq=False)
class Sketch:
    """A genome's registers, one for each bucket, and the parameters that made them.

    `observations` says how often a read set had each register's k-mer, and gives hits a depth.
    `size`, in distinct k-mers, and a stored sketch's `ordinal` come from the server, which never
    reads them back.
    """

    registers: NDArray[np.uint16] = field(repr=False)
    parameters: Parameters
    _: KW_ONLY
    name: str | None = None
    labels: Mapping[str, str] = field(default_factory=dict)
    observations: NDArray[np.uint16] | None = field(default=None, repr=False)
    size: float | None = None
    ordinal: int | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.parameters, Parameters):
            raise TypeError(f"parameters must be demilog.Parameters, not {self.parameters!r}")
        if self.name is not None:
            _checks.text("name", self.name)
        vars(self)["labels"] = _checks.labels(self.labels)
        vars(self)["registers"] = self._per_bucket("registers", self.registers)
        if self.observations is not None:
            vars(self)["observations"] = self._per_bucket("observations", self.observations)

    def _per_bucket(self, name: str, values: NDArray[np.uint16]) -> NDArray[np.uint16]:
        array = _checks.vector(name, values, np.uint16)
        if len(array) != self.parameters.buckets:
            raise ValueError(
                f"there are {len(array)} {name}, but the parameters have "
                f"{self.parameters.buckets} buckets"
            )
        return array


@dataclass(frozen=True)
class Stored:
    """A sketch of the collection, by name."""

    name: str

    def __post_init__(self) -> None:
        _checks.text("name", self.name)


@dataclass(frozen=True, init=False)
class Dna:
    """A genome's bases: one sequence, or several contigs. No k-mer spans two contigs."""

    contigs: tuple[str, ...] = field(repr=False)
    name: str | None

    def __init__(self, contigs: str | Iterable[str], *, name: str | None = None) -> None:
        # A sequence object of another library iterates as letters, which would hold no k-mer.
        pieces = tuple(_checks.texts("a sequence", contigs))
        if max(map(len, pieces), default=0) <= 1:
            raise ValueError(
                "Dna got no sequence longer than a letter; pass a str or a list of str"
            )
        if any(">" in piece for piece in pieces):
            raise ValueError("Dna takes bases alone, and '>' starts a FASTA header")
        vars(self).update(contigs=pieces, name=None if name is None else _checks.text("name", name))
