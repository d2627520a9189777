"""The demilog command, on the example genomes."""

from pathlib import Path

from processes import ROOT, run

GENOMES = ROOT / "examples/genomes"
READ_ONLY_TOKEN = "a-token-that-only-reads"
READ_WRITE_TOKEN = "a-token-that-also-writes"


class Client:
    def __init__(self, address: str, **settings: str | Path) -> None:
        """Each setting is a DEMILOG_ variable, such as token or tls_ca."""
        self._address = address
        self._env = {f"DEMILOG_{name.upper()}": str(value) for name, value in settings.items()}

    def run(self, *arguments: str | Path) -> str:
        return run("demilog", "--server", self._address, *arguments, env=self._env)

    def add_genomes(self) -> None:
        self.run("add", "bees", *sorted(GENOMES.glob("*.fa")))

    def finds_every_genome(self) -> bool:
        """Whether each is its own best hit."""
        table = self.run("search", "bees", "--top=1", *sorted(GENOMES.glob("*.fa")))
        pairs = [line.split("\t")[:2] for line in table.splitlines()[1:]]
        return pairs == [[file.stem, file.stem] for file in sorted(GENOMES.glob("*.fa"))]
