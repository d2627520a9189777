"""Stands in for the kubelet and the cluster's DNS: runs rendered pods as local processes.

Only addresses and mount paths are changed, and each by what the manifests themselves declare.
"""

import shutil
from contextlib import ExitStack
from pathlib import Path

from chart import Manifest, of_kind, selects, workloads
from processes import Daemon, free_port, http_get


class Pod:
    def __init__(self, workload: Manifest, folder: Path, secrets: dict[str, Path]) -> None:
        self.template = workload["spec"]["template"]
        (self.container,) = self.template["spec"]["containers"]
        self._folder = folder
        self._secrets = secrets
        self._ports: dict[str | int, int] = {}
        for port in self.container["ports"]:
            self._ports[port["name"]] = self._ports[port["containerPort"]] = free_port()
        self._mounts = self._mount(workload["spec"].get("volumeClaimTemplates", []))

    def port(self, name_or_number: str | int) -> int:
        return self._ports[name_or_number]

    def start(self, release: "Release", cleanup: ExitStack) -> None:
        arguments = [self._argument(each, release) for each in self.container["args"]]
        env = {each["name"]: self._variable(each) for each in self.container.get("env", [])}
        # The same on every machine.
        env["CUDA_VISIBLE_DEVICES"] = ""
        # Only what is on a volume outlives a container.
        shutil.rmtree(self._folder / "root", ignore_errors=True)
        (self._folder / "root").mkdir()
        self.daemon = cleanup.enter_context(
            Daemon(self._folder / "root", "demilogd", *arguments, env=env)
        )

    def probe(self, kind: str) -> bool:
        request = self.container[kind]["httpGet"]
        assert request.get("scheme", "HTTP") == "HTTP"
        return 200 <= http_get(self.port(request["port"]), request["path"])[0] < 400

    def wait_for(self, kind: str) -> None:
        self.daemon.wait_until(lambda: self.probe(kind), kind)

    def stop(self) -> int:
        delay = self.container["lifecycle"]["preStop"]["sleep"]["seconds"]
        return self.daemon.terminate(self.template["spec"]["terminationGracePeriodSeconds"] - delay)

    def _mount(self, claims: list[Manifest]) -> dict[str, Path]:
        volumes = {volume["name"]: volume for volume in self.template["spec"]["volumes"]}
        volumes |= {claim["metadata"]["name"]: {} for claim in claims}
        mounts = {}
        for mount in self.container["volumeMounts"]:
            target = mounts[mount["mountPath"]] = self._folder / mount["name"]
            target.mkdir(parents=True)
            if secret := volumes[mount["name"]].get("secret"):
                source = self._secrets[secret["secretName"]]
                every_key = [{"key": file.name, "path": file.name} for file in source.iterdir()]
                for item in secret.get("items", every_key):
                    shutil.copy(source / item["key"], target / item["path"])
        return mounts

    def _path(self, value: str) -> str:
        if not value.startswith("/"):
            return value
        for mount, target in self._mounts.items():
            if Path(value).is_relative_to(mount):
                return str(target / Path(value).relative_to(mount))
        raise AssertionError(f"{value} is on no volume")

    def _variable(self, variable: Manifest) -> str:
        if "value" in variable:
            return self._path(variable["value"])
        reference = variable["valueFrom"]["secretKeyRef"]
        return (self._secrets[reference["name"]] / reference["key"]).read_text()

    def _argument(self, argument: str, release: "Release") -> str:
        flag, equals, value = argument.partition("=")
        if flag in ("--listen", "--metrics-listen"):
            host, port = value.split(":")
            assert host == "0.0.0.0", "nothing outside the pod could connect"
            value = f"127.0.0.1:{self.port(int(port))}"
        elif flag == "--shards":
            value = ",".join(release.resolve(address)[0] for address in value.split(","))
        return flag + equals + self._path(value)


class Release:
    def __init__(self, manifests: list[Manifest], folder: Path, secrets: dict[str, Path]) -> None:
        self.manifests = manifests
        self.pods = [
            Pod(workload, folder / f"{name}-{index}", secrets)
            for name, workload in workloads(manifests).items()
            for index in range(workload["spec"]["replicas"])
        ]

    def start(self, cleanup: ExitStack) -> None:
        for pod in self.pods:
            pod.start(self, cleanup)

    def wait_for(self, kind: str) -> None:
        for pod in self.pods:
            pod.wait_for(kind)

    def endpoints(self, service: Manifest, port: str | int) -> dict[str, Pod]:
        """The pods behind a Service's port, by their local addresses."""
        spec = service["spec"]
        (target,) = [
            each["targetPort"] for each in spec["ports"] if port in (each["name"], each["port"])
        ]
        pods = [pod for pod in self.pods if selects(spec["selector"], pod.template)]
        assert pods, f"{service['metadata']['name']} selects no pod"
        return {f"127.0.0.1:{pod.port(target)}": pod for pod in pods}

    def resolve(self, address: str) -> list[str]:
        name, port = address.split(":")
        return list(self.endpoints(of_kind(self.manifests, "Service")[name], int(port)))
