"""A real PostgreSQL on loopback, which offers TLS and asks for a password."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from certificates import Authority
from processes import Daemon, free_port, run, succeeds

PASSWORD = "a-password-for-tests"

# PostgreSQL refuses to run as root. As nobody, it must still reach root's folders.
_AS_NOBODY = (
    *("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "--pdeathsig=KILL"),
    *("--securebits=+no_setuid_fixup", "--inh-caps=+dac_override", "--ambient-caps=+dac_override"),
)


@dataclass
class Postgres:
    port: int

    def url(self, database: str) -> str:
        return f"postgresql://demilog:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def query(self, database: str, sql: str) -> str:
        return run("psql", "-XAt", "--command", sql, self.url(database)).strip()

    def recreate(self, database: str) -> None:
        self.query("postgres", f"DROP DATABASE IF EXISTS {database} WITH (FORCE)")
        self.query("postgres", f"CREATE DATABASE {database}")


@contextmanager
def start_postgres(folder: Path, authority: Authority) -> Iterator[Postgres]:
    prefix = _AS_NOBODY if os.geteuid() == 0 else ()
    authority.issue(folder, "IP:127.0.0.1")
    (folder / "password").write_text(PASSWORD)
    run(
        *(*prefix, "initdb", "--no-sync", "--no-locale", "--encoding=UTF8", "--username=demilog"),
        *("--auth=scram-sha-256", "--pwfile", folder / "password", folder / "data"),
    )
    postgres = Postgres(free_port())
    with Daemon(
        folder,
        *(*prefix, "postgres", "-D", "data", "-h", "127.0.0.1", f"-p{postgres.port}", "-k", ""),
        *("-F", "--dynamic_shared_memory_type=mmap", "--ssl=on"),
        *(f"--ssl_cert_file={folder}/tls.crt", f"--ssl_key_file={folder}/tls.key"),
    ) as daemon:
        url = postgres.url("postgres")
        daemon.wait_until(lambda: succeeds("pg_isready", "--dbname", url), "PostgreSQL")
        yield postgres
        daemon.terminate()
