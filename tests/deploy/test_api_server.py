"""The chart, as a real API server judges it."""

from pathlib import Path

import pytest
import yaml

from api_server import start_api_server
from chart import CHART, MODES, NAMESPACE, render
from processes import CommandError, run

HERE = Path(__file__).parent
EVERY_OPTION = f"--values={HERE}/every-option.yaml"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, authority):
    with start_api_server(tmp_path_factory.mktemp("cluster"), authority) as env:
        definition = f"--filename={HERE}/service-monitor-crd.yaml"
        run("kubectl", "create", definition, env=env)
        run("kubectl", "wait", "--for=condition=Established", "--timeout=90s", definition, env=env)
        run("kubectl", "create", "namespace", NAMESPACE, env=env)
        restricted = "pod-security.kubernetes.io/warn=restricted"
        run("kubectl", "label", "namespace", NAMESPACE, restricted, env=env)
        yield env


def dry_run(cluster, text):
    run(
        *("kubectl", "create", "--dry-run=server", "--validate=strict", "--warnings-as-errors"),
        *("--namespace", NAMESPACE, "--filename=-"),
        stdin=text,
        env=cluster,
    )


@pytest.mark.parametrize("mode", MODES)
def test_mode_passes_a_dry_run(cluster, mode):
    dry_run(cluster, yaml.dump_all(render(MODES[mode])))


@pytest.mark.parametrize("mode", MODES)
def test_mode_passes_with_every_option_and_the_longest_name(cluster, mode):
    values = (EVERY_OPTION, f"--set={MODES[mode]},autoscaling.enabled={mode != 'single'}")
    dry_run(cluster, run("helm", "template", "x" * 53, CHART, "--kube-version=1.34", *values))


def test_the_dry_run_holds_pods_to_the_restricted_profile(cluster):
    text = yaml.dump_all(render(MODES["single"]))
    with pytest.raises(CommandError, match="PodSecurity"):
        dry_run(cluster, text.replace("runAsNonRoot: true", "runAsNonRoot: false"))


def test_a_release_upgrades_through_the_modes(cluster):
    """Selectors and much of a StatefulSet cannot change, which only an upgrade shows."""

    def upgrade(settings):
        release = ("grown", CHART, "--namespace", NAMESPACE)
        run("helm", "upgrade", "--install", *release, f"--set={settings}", env=cluster)
        listing = ("get", "statefulsets,deployments", "--namespace", NAMESPACE, "--output=name")
        return {line.split("/")[1] for line in run("kubectl", *listing, env=cluster).split()}

    for mode in ("single", "replicas"):
        assert upgrade(MODES[mode]) == {"grown-demilog"}
        assert upgrade(MODES[mode] + ",image.tag=next") == {"grown-demilog"}
    for count in (2, 3):
        shards = {f"grown-demilog-shard-{index}-of-{count}" for index in range(count)}
        assert upgrade(f"{MODES['shards']},shards={count}") == {"grown-demilog-gateway", *shards}
