"""Runs programs, and keeps servers on loopback for as long as a test needs them."""

import http.client
import os
import random
import socket
import subprocess
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Self

ROOT = Path(__file__).resolve().parents[2]
PATIENCE_SECONDS = 120

_given_ports: set[int] = set()


def free_port() -> int:
    """It may be bound much later, so it is never given twice, nor one that Linux hands out."""
    while True:
        port = random.randrange(20000, 32768)
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", port))
            if port not in _given_ports:
                _given_ports.add(port)
                return port


def _environment(variables: Mapping[str, str] | None) -> dict[str, str]:
    """Inherits only PATH, so that no KUBECONFIG, PGHOST or proxy leads a test elsewhere."""
    return {"PATH": os.environ["PATH"], **(variables or {})}


class CommandError(Exception):
    pass


def run(*command: str | Path, stdin: str = "", env: Mapping[str, str] | None = None) -> str:
    result = subprocess.run(
        command,
        input=stdin,
        env=_environment(env),
        capture_output=True,
        text=True,
        timeout=PATIENCE_SECONDS,
        check=False,
    )
    if result.returncode != 0:
        raise CommandError(f"{command[0]}: {result.stdout}{result.stderr}")
    return result.stdout


def succeeds(*command: str | Path, env: Mapping[str, str] | None = None) -> bool:
    try:
        run(*command, env=env)
    except CommandError:
        return False
    return True


def http_get(port: int, path: str) -> tuple[int, str]:
    """The status and the body. The status is 0 if nothing answers."""
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=30)
    try:
        connection.request("GET", path)
        response = connection.getresponse()
        return response.status, response.read().decode()
    except OSError:
        return 0, ""
    finally:
        connection.close()


class Daemon:
    """A server that is killed when its `with` block ends."""

    def __init__(
        self, folder: Path, *command: str | Path, env: Mapping[str, str] | None = None
    ) -> None:
        assert not any("0.0.0.0" in str(word) for word in command), command
        self._log = folder / "log"
        with self._log.open("w") as log:
            # setpriv ends it even if pytest is killed.
            self._process = subprocess.Popen(
                ["setpriv", "--pdeathsig=KILL", *command],
                cwd=folder,
                env=_environment(env),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.wait()

    def log(self) -> str:
        return self._log.read_text()

    def wait_until(self, condition: Callable[[], object], what: str) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not condition():
            if self._process.poll() is not None or time.monotonic() > deadline:
                raise CommandError(f"waited in vain for {what}:\n{self.log()[-4000:]}")
            time.sleep(0.1)

    def terminate(self, seconds: float = PATIENCE_SECONDS) -> int:
        self._process.terminate()
        return self._process.wait(seconds)
