"""A real kube-apiserver and etcd on loopback. There are no nodes, so no pod ever runs."""

import json
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from certificates import Authority
from processes import Daemon, free_port, run, succeeds


def _kubeconfig(port: int, authority: Authority, token: str) -> str:
    cluster = {
        "server": f"https://127.0.0.1:{port}",
        "certificate-authority": str(authority.certificate),
    }
    return json.dumps(
        {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }
    )


def _etcd(folder: Path, url: str) -> Daemon:
    folder.mkdir(mode=0o700)
    peer = f"http://127.0.0.1:{free_port()}"
    return Daemon(
        folder,
        *("etcd", f"--listen-client-urls={url}", f"--advertise-client-urls={url}"),
        *(f"--listen-peer-urls={peer}", f"--initial-advertise-peer-urls={peer}"),
        f"--initial-cluster=default={peer}",
    )


@contextmanager
def start_api_server(folder: Path, authority: Authority) -> Iterator[dict[str, str]]:
    """Gives the environment in which kubectl and helm use it."""
    port, etcd_url, token = free_port(), f"http://127.0.0.1:{free_port()}", secrets.token_hex()
    authority.issue(folder, "IP:127.0.0.1")
    run("openssl", "genrsa", "-out", folder / "accounts.key", "2048")
    (folder / "tokens.csv").write_text(f"{token},admin,1,system:masters\n")
    kubeconfig = folder / "kubeconfig"
    kubeconfig.touch(mode=0o600)
    kubeconfig.write_text(_kubeconfig(port, authority, token))
    env = {"KUBECONFIG": str(kubeconfig), "HOME": str(folder)}
    with (
        _etcd(folder / "etcd", etcd_url),
        Daemon(
            folder,
            *("kube-apiserver", f"--etcd-servers={etcd_url}", f"--secure-port={port}"),
            *("--bind-address=127.0.0.1", "--advertise-address=127.0.0.1"),
            *("--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.96.0.0/24"),
            *("--tls-cert-file=tls.crt", "--tls-private-key-file=tls.key"),
            *("--token-auth-file=tokens.csv", "--authorization-mode=RBAC"),
            "--service-account-key-file=accounts.key",
            "--service-account-signing-key-file=accounts.key",
            "--service-account-issuer=https://127.0.0.1",
        ) as daemon,
    ):
        daemon.wait_until(lambda: succeeds("kubectl", "get", "--raw=/readyz", env=env), "the API")
        yield env
