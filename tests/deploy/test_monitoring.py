"""The dashboard, the alerts and the autoscaling metric, on what real servers export."""

import json
import math
import re
from contextlib import ExitStack
from pathlib import Path

import pytest
import yaml

from chart import MODES, NAMESPACE, of_kind, render, selects
from client import READ_WRITE_TOKEN, Client
from pods import Release
from processes import CommandError, run
from prometheus import MONITORING, Prometheus

ALERT_TESTS = Path(__file__).parent / "alerts_test.yml"
ALERTS = yaml.safe_load((MONITORING / "alerts.yml").read_text())["groups"][0]["rules"]
DASHBOARD = json.loads((MONITORING / "dashboard.json").read_text())
PANELS = {panel["title"]: panel for panel in DASHBOARD["panels"]}
VARIABLES = {"$namespace": NAMESPACE, "$service": "demilog-metrics", "$__rate_interval": "5m"}


def scrape_configuration(release):
    """What the Prometheus Operator makes of the release's ServiceMonitor."""
    (monitor,) = [each["spec"] for each in of_kind(release.manifests, "ServiceMonitor").values()]
    (endpoint,) = monitor["endpoints"]
    services = of_kind(release.manifests, "Service").values()
    (service,) = [each for each in services if selects(monitor["selector"]["matchLabels"], each)]
    targets = []
    for address, pod in release.endpoints(service, endpoint["port"]).items():
        own = pod.template["metadata"]["labels"]
        labels = {name: own.get(name, "") for name in monitor["podTargetLabels"]}
        labels |= {"namespace": NAMESPACE, "service": service["metadata"]["name"], "pod": address}
        targets.append({"targets": [address], "labels": labels})
    job = service["metadata"]["labels"][monitor["jobLabel"]]
    return {"job_name": job, "metrics_path": endpoint["path"], "static_configs": targets}


@pytest.fixture(scope="module")
def prometheus(tmp_path_factory, secrets, postgres, tls):
    """Has watched two shards of two replicas, and two gateways, take traffic."""
    folder = tmp_path_factory.mktemp("monitoring")
    postgres.recreate("demilog")
    manifests = render(MODES["shards"], "server.device=cpu,serviceMonitor.enabled=true")
    release = Release(manifests, folder, secrets)
    with ExitStack() as cleanup:
        release.start(cleanup)
        release.wait_for("readinessProbe")
        configuration = {"scrape_configs": [scrape_configuration(release)]}
        server = cleanup.enter_context(Prometheus(folder / "prometheus", configuration))
        server.wait_for_targets(6)
        address = release.resolve("demilog:50051")[0]
        client = Client(address, token=READ_WRITE_TOKEN, **tls)
        client.add_genomes()

        def has_seen_counters_rise():
            assert client.finds_every_genome()
            with pytest.raises(CommandError, match="token"):
                Client(address, **tls).run("status")
            return server.values("min(count_over_time(demilog_calls_denied_total[5m])) > 3")

        server.wait_until(has_seen_counters_rise, "scrapes")
        yield server


def expand(query):
    return re.sub(r"\$\w+", lambda match: VARIABLES[match[0]], query)


@pytest.mark.parametrize("title", PANELS)
def test_every_query_of_the_panel_returns_data(prometheus, title):
    assert PANELS[title]["targets"]
    for target in PANELS[title]["targets"]:
        assert any(map(math.isfinite, prometheus.values(expand(target["expr"])))), target["expr"]


def test_the_dashboard_counts_what_replicas_share_once(prometheus):
    for title, value in {"Sketches": 4, "Collections": 1, "Ready servers": 6}.items():
        assert prometheus.values(expand(PANELS[title]["targets"][0]["expr"])) == [value]


@pytest.mark.parametrize("name", ["namespace", "service"])
def test_the_dashboard_offers_the_installation(prometheus, name):
    (variable,) = [each for each in DASHBOARD["templating"]["list"] if each["name"] == name]
    series, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
    offered = prometheus.get(f"label/{label}/values", **{"match[]": expand(series)})
    assert offered == [VARIABLES[f"${name}"]]


@pytest.mark.parametrize("rule", ALERTS, ids=lambda rule: rule["alert"])
def test_the_alert_reads_metrics_that_exist(prometheus, rule):
    for name in re.findall(r"demilog_\w+", rule["expr"]):
        assert prometheus.values(name), name
    prometheus.values(rule["expr"])


def test_every_alert_passes_its_unit_test():
    run("promtool", "test", "rules", ALERT_TESTS)
    fired = {
        check["alertname"]
        for test in yaml.safe_load(ALERT_TESTS.read_text())["tests"]
        for check in test["alert_rule_test"]
        if check.get("exp_alerts")
    }
    assert fired == {rule["alert"] for rule in ALERTS}


def test_the_adapter_gives_autoscalers_a_value_for_every_pod(prometheus):
    (rule,) = yaml.safe_load((MONITORING / "adapter-values.yaml").read_text())["rules"]["custom"]
    manifests = render(MODES["replicas"], "autoscaling.enabled=true")
    (scaler,) = of_kind(manifests, "HorizontalPodAutoscaler").values()
    assert scaler["spec"]["metrics"][0]["pods"]["metric"]["name"] == rule["name"]["as"]
    assert prometheus.values(rule["seriesQuery"])
    query = rule["metricsQuery"].replace("<<.GroupBy>>", "pod")
    waits = prometheus.values(query.replace("<<.LabelMatchers>>", f'namespace="{NAMESPACE}"'))
    assert len(waits) == 6
    assert all(map(math.isfinite, waits))
    assert max(waits) > 0
