from contextlib import ExitStack

import pytest

from certificates import Authority
from chart import SERVER_NAME
from client import READ_ONLY_TOKEN, READ_WRITE_TOKEN
from postgres import start_postgres


@pytest.fixture
def cleanup():
    with ExitStack() as stack:
        yield stack


@pytest.fixture(scope="session")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("authority"))


@pytest.fixture(scope="session")
def postgres(tmp_path_factory, authority):
    with start_postgres(tmp_path_factory.mktemp("postgres"), authority) as server:
        yield server


@pytest.fixture(scope="session")
def secrets(tmp_path_factory, authority, postgres):
    """The Secrets that chart.MODES name, each a folder with a file for each key."""
    names = ("server-tls", "server-tokens", "database", "database-ca")
    folders = {name: tmp_path_factory.mktemp(name) for name in names}
    authority.issue(folders["server-tls"], f"DNS:{SERVER_NAME}")
    (folders["server-tokens"] / "tokens").write_text(
        f"read-only {READ_ONLY_TOKEN}\nread-write {READ_WRITE_TOKEN}\n"
    )
    (folders["server-tokens"] / "gateway").write_text(READ_WRITE_TOKEN)
    (folders["database"] / "url").write_text(postgres.url("demilog"))
    (folders["database-ca"] / "ca.crt").write_text(authority.certificate.read_text())
    return folders


@pytest.fixture(scope="session")
def tls(authority):
    """A Client's settings for the chart's servers."""
    return {"tls_ca": authority.certificate, "tls_server_name": SERVER_NAME}
