"""The chart's arguments, Secrets, probes and Services, with real servers behind them."""

import pytest

from certificates import Authority
from chart import MODES, render
from client import READ_ONLY_TOKEN, READ_WRITE_TOKEN, Client
from pods import Release
from processes import CommandError, free_port

PROBES = ("startupProbe", "readinessProbe", "livenessProbe")


@pytest.fixture
def start(tmp_path, cleanup, secrets, postgres):
    def start_release(*settings, **other_secrets):
        postgres.recreate("demilog")
        manifests = render("server.device=cpu,server.deviceMemory=1Gi", *settings)
        release = Release(manifests, tmp_path, secrets | other_secrets)
        release.start(cleanup)
        return release

    return start_release


@pytest.mark.parametrize("mode", MODES)
def test_mode_serves_over_tls_and_survives_a_restart(start, cleanup, tls, mode):
    release = start(MODES[mode])
    for kind in PROBES:
        release.wait_for(kind)
    addresses = release.resolve("demilog-headless:50051")
    assert addresses == release.resolve("demilog:50051")
    assert len(addresses) == (1 if mode == "single" else 2)

    with pytest.raises(CommandError, match="needs a bearer token"):
        Client(addresses[0], **tls).add_genomes()
    with pytest.raises(CommandError, match="read-only"):
        Client(addresses[0], token=READ_ONLY_TOKEN, **tls).add_genomes()
    Client(addresses[0], token=READ_WRITE_TOKEN, **tls).add_genomes()

    assert [pod.stop() for pod in release.pods] == [0] * len(release.pods)
    release.start(cleanup)
    release.wait_for("readinessProbe")
    for address in addresses:
        assert Client(address, token=READ_ONLY_TOKEN, **tls).finds_every_genome()


def test_shards_serve_with_client_certificates_alone(start, secrets, tls):
    release = start(MODES["shards"], "tokens.secretName=,tls.requireClientCertificate=true")
    release.wait_for("readinessProbe")
    address = release.resolve("demilog:50051")[0]
    folder = secrets["server-tls"]
    client = Client(address, tls_cert=folder / "tls.crt", tls_key=folder / "tls.key", **tls)
    client.add_genomes()
    assert client.finds_every_genome()
    with pytest.raises(CommandError):
        Client(address, **tls).run("status")


def test_shards_serve_in_plain_text_when_insecure(start):
    release = start("mode=shards,database.secretName=database,insecure=true")
    release.wait_for("readinessProbe")
    # demilogd insists on this flag only beyond loopback.
    assert all("--insecure" in pod.container["args"] for pod in release.pods)
    client = Client(release.resolve("demilog:50051")[0])
    client.add_genomes()
    assert client.finds_every_genome()


def test_without_its_database_a_pod_is_live_but_not_ready(start, tmp_path):
    (tmp_path / "url").write_text(f"postgresql://demilog@127.0.0.1:{free_port()}/demilog")
    pod = start(MODES["replicas"], "database.secretName=absent", absent=tmp_path).pods[0]
    pod.wait_for("livenessProbe")
    assert [pod.probe(kind) for kind in PROBES] == [False, False, True]


def test_a_database_certified_by_another_authority_is_refused(start, tmp_path):
    Authority(tmp_path)
    pod = start(MODES["replicas"], "database.caSecretName=other", other=tmp_path).pods[0]
    pod.daemon.wait_until(lambda: "certificate verify failed" in pod.daemon.log(), "a refusal")
    assert not pod.probe("readinessProbe")


def test_a_pod_without_its_gpu_exits_and_does_not_use_the_cpu(start):
    (pod,) = start(MODES["single"], "server.device=cuda").pods
    with pytest.raises(CommandError, match=r'"error".*(GPU|CUDA|driver)'):
        pod.wait_for("startupProbe")
