"""TLS files and tokens, from arguments or from the command line's environment variables."""

import os
import re
import ssl
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, NoReturn, Self, TypeAlias

from demilog import _checks

FilePath: TypeAlias = str | os.PathLike[str]

_MAX_TOKEN_BYTES = 4096
_SWITCH = dict.fromkeys(("1", "true", "yes", "on"), True) | dict.fromkeys(
    ("0", "false", "no", "off"), False
)


def setting(given: FilePath | None, variable: str) -> str:
    return os.environ.get(variable, "") if given is None else os.fspath(given)


@dataclass(frozen=True)
class Token:
    value: str = field(repr=False)
    file: str = field(repr=False)

    @classmethod
    def choose(cls, token: str | None, token_file: FilePath | None) -> Self:
        if token is None:
            return cls(setting(None, "DEMILOG_TOKEN"), setting(token_file, "DEMILOG_TOKEN_FILE"))
        if token_file is not None:
            raise ValueError("give token or token_file, not both")
        return cls(_checks.text("token", token), "")

    def headers(self) -> tuple[tuple[str, str], ...]:
        """Reads the file each time, so that the token can be rotated."""
        token = self._read_file() if self.file else self.value
        if not token:
            return ()
        if len(token) > _MAX_TOKEN_BYTES or not re.fullmatch("[!-~]+", token):
            raise ValueError("a token is one word of printable ASCII, and this is not")
        return (("authorization", f"Bearer {token}"),)

    def _read_file(self) -> str:
        try:
            with Path(self.file).open(encoding="utf-8", errors="replace") as lines:
                token = next(filter(None, map(str.strip, lines)), None)
        except OSError as error:
            # The name is left out, since it may be a token given in the wrong place.
            raise OSError(error.errno, f"cannot read the token file: {error.strerror}") from None
        if token is None:
            raise ValueError("the token file has no token")
        return token


class Pems(NamedTuple):
    authorities: bytes | None
    key: bytes | None
    certificate: bytes | None


@dataclass(frozen=True)
class Tls:
    ca: str
    cert: str
    key: str
    server_name: str

    @classmethod
    def choose(
        cls,
        tls: bool | None,
        ca: FilePath | None,
        cert: FilePath | None,
        key: FilePath | None,
        server_name: str | None,
    ) -> Self | None:
        """Returns None for a connection in the clear."""
        if tls is False:
            if ca or cert or key or server_name:
                raise ValueError("tls=False contradicts the other tls_ arguments")
            return None
        chosen = cls(
            setting(ca, "DEMILOG_TLS_CA"),
            setting(cert, "DEMILOG_TLS_CERT"),
            setting(key, "DEMILOG_TLS_KEY"),
            setting(server_name, "DEMILOG_TLS_SERVER_NAME"),
        )
        if bool(chosen.cert) != bool(chosen.key):
            raise ValueError("a TLS certificate and its key must be given together")
        if tls or any(vars(chosen).values()):
            return chosen
        switch = os.environ.get("DEMILOG_TLS") or "0"
        return chosen if _checks.choice("DEMILOG_TLS", switch.lower(), _SWITCH) else None

    def read(self) -> Pems:
        """Checks the files too: gRPC would only log a bad one, and then fail to connect."""
        paths = (self.ca or _system_authorities(), self.key, self.cert)
        pems = Pems(*(Path(path).read_bytes() if path else None for path in paths))
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        try:
            if self.ca:
                context.load_verify_locations(self.ca)
        except ssl.SSLError as error:
            raise ValueError(f"{self.ca} holds no PEM certificate") from error
        try:
            if self.cert:
                context.load_cert_chain(self.cert, self.key, self._refuse_password)
        except ssl.SSLError as error:
            message = f"{self.cert} and {self.key} are not a PEM certificate and its key"
            raise ValueError(message) from error
        return pems

    def _refuse_password(self) -> NoReturn:
        raise ValueError(f"{self.key} is encrypted, and gRPC needs a key with no password")


def _system_authorities() -> str | None:
    """Left alone, grpcio trusts a list of its own, which lacks a site's private authorities."""
    chosen_for_grpc = os.environ.get("GRPC_DEFAULT_SSL_ROOTS_FILE_PATH")
    return chosen_for_grpc or ssl.get_default_verify_paths().cafile
