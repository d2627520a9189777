"""Renders the Helm chart, and finds things in the result."""

from typing import Any

import yaml

from processes import ROOT, run

type Manifest = dict[str, Any]

CHART = ROOT / "deploy/helm/demilog"
NAMESPACE = "genomes"
SERVER_NAME = f"demilog.{NAMESPACE}.svc"

_ACCESS = "tls.secretName=server-tls,tokens.secretName=server-tokens"
_DATABASE = "database.secretName=database,database.caSecretName=database-ca"
MODES = {
    "single": f"mode=single,{_ACCESS}",
    "replicas": f"mode=replicas,{_ACCESS},{_DATABASE}",
    "shards": f"mode=shards,{_ACCESS},{_DATABASE}",
}


def render(*settings: str, release: str = "demilog") -> list[Manifest]:
    text = run(
        *("helm", "template", release, CHART, "--namespace", NAMESPACE, "--kube-version=1.34"),
        *(f"--set={setting}" for setting in settings),
    )
    return [manifest for manifest in yaml.safe_load_all(text) if manifest]


def of_kind(manifests: list[Manifest], *kinds: str) -> dict[str, Manifest]:
    return {each["metadata"]["name"]: each for each in manifests if each["kind"] in kinds}


def workloads(manifests: list[Manifest]) -> dict[str, Manifest]:
    return of_kind(manifests, "Deployment", "StatefulSet")


def selects(selector: dict[str, str], manifest: Manifest) -> bool:
    return selector.items() <= manifest["metadata"]["labels"].items()


def selected_workloads(manifests: list[Manifest], selector: dict[str, str]) -> set[str]:
    return {
        name
        for name, workload in workloads(manifests).items()
        if selects(selector, workload["spec"]["template"])
    }
