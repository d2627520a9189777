"""The Compose file's commands and configurations, run on loopback without containers."""

import json
import re
import shutil
from pathlib import Path

import pytest
import yaml

from client import Client
from postgres import PASSWORD
from processes import ROOT, CommandError, Daemon, free_port, http_get, run, succeeds
from prometheus import Prometheus

COMPOSE = ROOT / "deploy/compose"
REPLICAS = ("replica-1", "replica-2")


def services(*files, password=PASSWORD):
    text = run(
        *("docker-compose", "--env-file=/dev/null"),
        *(f"--file={COMPOSE / file}" for file in ("compose.yaml", *files)),
        *("config", "--format=json"),
        env={"DEMILOG_DATABASE_PASSWORD": password},
    )
    return json.loads(text)["services"]


def mounted_files(service):
    binds = [volume for volume in service["volumes"] if volume["type"] == "bind"]
    return {Path(bind["target"]).name: Path(bind["source"]) for bind in binds}


class Network:
    """Gives each port that a container listens on a loopback port. Any other is an error."""

    def __init__(self, postgres):
        self.ports = {("postgres", 5432): postgres.port}

    def listen(self, host, text):
        def bind(match):
            port = self.ports[host, int(match[1])] = free_port()
            return f"127.0.0.1:{port}"

        return re.sub(r"0\.0\.0\.0:(\d+)", bind, text)

    def resolve(self, address):
        host, port = address.split(":")
        return f"127.0.0.1:{self.ports[host, int(port)]}"


def start_replica(name, service, network, folder):
    folder.mkdir()
    env = service["environment"] | {"CUDA_VISIBLE_DEVICES": ""}
    env["DEMILOG_STORE"], count = re.subn(
        r"(?<=@)[^/]+", lambda match: network.resolve(match[0]), env["DEMILOG_STORE"]
    )
    assert count == 1
    assert "--insecure" in service["command"]  # demilogd insists on it only beyond loopback.
    arguments = [network.listen(name, argument) for argument in service["command"]]
    return Daemon(folder, "demilogd", *arguments, env=env)


def start_haproxy(service, network, folder):
    def server(match):
        name, host, port, options, check_port = match.groups()
        address = network.resolve(f"{host}:{port}")
        return f"  server {name} {address} {options} {network.ports[host, int(check_port)]}"

    text = network.listen("haproxy", mounted_files(service)["haproxy.cfg"].read_text())
    text, count = re.subn(r"  server (\S+) (\S+):(\d+) (.* port) (\d+)", server, text)
    assert count == len(REPLICAS)
    folder.mkdir()
    # With the addresses given outright, the resolver is not asked.
    (folder / "haproxy.cfg").write_text(text.replace(" resolvers docker init-addr none", ""))
    return Daemon(folder, "haproxy", "-db", "-f", "haproxy.cfg")


def start_prometheus(service, network, folder):
    folder.mkdir()
    for name, source in mounted_files(service).items():
        shutil.copy(source, folder / name)
    configuration = yaml.safe_load((folder / "prometheus.yml").read_text())
    (job,) = configuration["scrape_configs"]
    for group in job["static_configs"]:
        group["targets"] = [network.resolve(target) for target in group["targets"]]
    return Prometheus(folder, configuration)


def calls(network, replica):
    _, metrics = http_get(network.ports[replica, 9464], "/metrics")
    return sum(map(int, re.findall(r"^demilog_calls_total\S* (\d+)", metrics, re.MULTILINE)))


def test_a_password_is_needed():
    with pytest.raises(CommandError, match="choose a password"):
        services(password="")


def test_ports_are_published_on_loopback_only():
    ports = [port for service in services().values() for port in service.get("ports", [])]
    assert {port.get("host_ip") for port in ports} == {"127.0.0.1"}


def test_the_gpu_file_gives_each_replica_a_device():
    merged = services("compose.gpu.yaml")
    assert all(merged[name]["deploy"]["resources"]["reservations"]["devices"] for name in REPLICAS)


def test_haproxy_accepts_its_configuration_as_it_is():
    run("haproxy", "-c", "-f", COMPOSE / "haproxy.cfg")


def test_the_fleet_balances_is_scraped_and_outlives_a_replica(tmp_path, cleanup, postgres):
    postgres.recreate("demilog")
    network, service = Network(postgres), services()
    replicas = [
        cleanup.enter_context(start_replica(name, service[name], network, tmp_path / name))
        for name in REPLICAS
    ]
    for name, replica in zip(REPLICAS, replicas, strict=True):
        _, *check = service[name]["healthcheck"]["test"]
        env = {"DEMILOG_SERVER": network.resolve(f"{name}:50051")}
        replica.wait_until(lambda check=check, env=env: succeeds(*check, env=env), "health")

    proxy = cleanup.enter_context(start_haproxy(service["haproxy"], network, tmp_path / "proxy"))
    address = network.resolve(f"haproxy:{service['haproxy']['ports'][0]['target']}")
    proxy.wait_until(lambda: succeeds("demilog", "--server", address, "status"), "HAProxy")
    client = Client(address)
    before = {name: calls(network, name) for name in REPLICAS}
    client.add_genomes()
    assert client.finds_every_genome()
    assert all(calls(network, name) > before[name] for name in REPLICAS)

    prometheus = start_prometheus(service["prometheus"], network, tmp_path / "prometheus")
    cleanup.enter_context(prometheus).wait_for_targets(len(REPLICAS))
    assert prometheus.get("rules")["groups"]

    assert "is DOWN" not in proxy.log()
    assert replicas[0].terminate() == 0
    proxy.wait_until(lambda: "replica-1 is DOWN" in proxy.log(), "the health check")
    assert client.finds_every_genome()
