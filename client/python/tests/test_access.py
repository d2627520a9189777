"""TLS, mutual TLS and tokens."""

import pytest
import trustme
from genomes import VIRUSES
from programs import Server

import demilog

READER, WRITER = "reader-0123456789", "writer-0123456789"


def issue(authority, name, folder, stem):
    identity = authority.issue_cert(name)
    identity.cert_chain_pems[0].write_to_path(folder / f"{stem}.pem")
    identity.private_key_pem.write_to_path(folder / f"{stem}.key")


def renew(folder, server_name="127.0.0.1"):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    issue(authority, server_name, folder, "server")
    issue(authority, "client.test", folder, "client")


@pytest.fixture
def files(tmp_path):
    renew(tmp_path)
    (tmp_path / "tokens").write_text(f"read-only {READER}\nread-write {WRITER}\n")
    return tmp_path


def tls_server(files, *flags):
    identity = ["--tls-cert", files / "server.pem", "--tls-key", files / "server.key"]
    return Server(files, *identity, *flags)


def connects(*arguments, **options):
    with demilog.Client(*arguments, **options) as client:
        try:
            return client.status().ready
        except demilog.UnavailableError as error:
            if "check the address and the TLS options" not in str(error):
                raise
            return False


def test_tls_checks_the_authority(files, monkeypatch):
    trustme.CA().cert_pem.write_to_path(files / "other.pem")
    monkeypatch.delenv("GRPC_DEFAULT_SSL_ROOTS_FILE_PATH", raising=False)
    with tls_server(files) as server:
        assert connects(server.address, tls_ca=files / "ca.pem")
        assert not connects(server.address, tls_ca=files / "other.pem")
        assert not connects(server.address, tls=True)
        monkeypatch.setenv("SSL_CERT_FILE", str(files / "ca.pem"))
        assert not connects(server.address)
        assert connects(server.address, tls=True)
        monkeypatch.setenv("DEMILOG_TLS", "1")
        assert connects(server.address)


def test_tls_checks_the_name(files):
    renew(files, "demilog.test")
    with tls_server(files) as server:
        assert not connects(server.address, tls_ca=files / "ca.pem")
        assert connects(server.address, tls_ca=files / "ca.pem", tls_server_name="demilog.test")


def test_mutual_tls_and_renewed_certificates(files):
    identity = {"tls_cert": files / "client.pem", "tls_key": files / "client.key"}
    with tls_server(files, "--tls-client-ca", files / "ca.pem") as server:
        assert not connects(server.address, tls_ca=files / "ca.pem")
        with demilog.Client(server.address, tls_ca=files / "ca.pem", **identity) as client:
            assert client.create_collection("c")
            renew(files)
            server.restart()
            assert not client.create_collection("c")


def test_tokens_go_with_every_kind_of_call(files):
    token_file = files / "token"
    token_file.write_text(f"\n {WRITER}\n")
    with (
        tls_server(files, "--tokens", files / "tokens") as server,
        demilog.Client(server.address, tls_ca=files / "ca.pem", token_file=token_file) as client,
    ):
        client.create_collection("c")
        client.add("c", VIRUSES)
        token_file.write_text(READER)
        assert len(client.search("c", VIRUSES, top=1)) == 4
        assert len(client.pairs("c")) == 6
        with pytest.raises(demilog.AccessError, match="read-only"):
            client.drop_collection("c")
        token_file.write_text("unknown-0123456789")
        with pytest.raises(demilog.AccessError, match="does not know the token"):
            client.status()


def test_the_environment_is_the_command_lines_and_arguments_override_it(files, monkeypatch):
    renew(files, "demilog.test")
    (files / "token").write_text(WRITER)
    flags = ["--tls-client-ca", files / "ca.pem", "--tokens", files / "tokens"]
    with tls_server(files, *flags) as server:
        for name, value in {
            "SERVER": server.address,
            "TLS_CA": files / "ca.pem",
            "TLS_CERT": files / "client.pem",
            "TLS_KEY": files / "client.key",
            "TLS_SERVER_NAME": "demilog.test",
            "TOKEN": READER,
        }.items():
            monkeypatch.setenv(f"DEMILOG_{name}", str(value))
        with demilog.Client() as client, pytest.raises(demilog.AccessError, match="read-only"):
            client.create_collection("c")
        monkeypatch.setenv("DEMILOG_TOKEN_FILE", str(files / "token"))
        with demilog.Client() as client:
            assert client.create_collection("c")
        with demilog.Client(token=READER) as client, pytest.raises(demilog.AccessError):
            client.drop_collection("c")
        assert not connects(tls=False)


def test_bad_credentials_fail_at_once_and_show_no_secret(files, monkeypatch):
    (files / "empty").touch()
    for options, error, message in [
        ({"token": f"{WRITER}\nmore"}, ValueError, "one word"),
        ({"token_file": WRITER}, FileNotFoundError, "token file"),
        ({"token_file": files / "empty"}, ValueError, "has no token"),
        ({"token": WRITER, "token_file": files / "tokens"}, ValueError, "not both"),
        ({"tls_ca": files / "absent"}, FileNotFoundError, "absent"),
        ({"tls_ca": files / "tokens"}, ValueError, "tokens holds no PEM"),
        ({"tls_cert": files / "client.pem"}, ValueError, "together"),
        (
            {"tls_cert": files / "client.pem", "tls_key": files / "server.key"},
            ValueError,
            "its key",
        ),
        ({"tls": False, "tls_ca": files / "ca.pem"}, ValueError, "contradicts"),
    ]:
        with pytest.raises(error, match=message) as caught:
            demilog.Client(**options)
        assert WRITER not in str(caught.value)
    monkeypatch.setenv("DEMILOG_TLS", "perhaps")
    with pytest.raises(ValueError, match=r"DEMILOG_TLS.*perhaps"):
        demilog.Client()
