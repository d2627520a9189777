"""A real Prometheus on loopback."""

import json
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from processes import ROOT, Daemon, free_port, http_get

MONITORING = ROOT / "deploy/monitoring"


class Prometheus(Daemon):
    def __init__(self, folder: Path, configuration: dict[str, Any]) -> None:
        folder.mkdir(exist_ok=True)
        often = {"global": {"scrape_interval": "1s", "evaluation_interval": "1s"}}
        (folder / "prometheus.yml").write_text(json.dumps(configuration | often))
        self._port = free_port()
        super().__init__(
            folder,
            *("prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data"),
            f"--web.listen-address=127.0.0.1:{self._port}",
        )

    def wait_for_targets(self, count: int) -> None:
        self.wait_until(lambda: http_get(self._port, "/-/ready")[0] == 200, "Prometheus")
        self.wait_until(lambda: self.values('up{job="demilog"}') == [1] * count, "its targets")

    def get(self, endpoint: str, **parameters: str) -> dict[str, Any]:
        status, body = http_get(self._port, f"/api/v1/{endpoint}?{urlencode(parameters)}")
        assert status == 200, f"{parameters}: {body}"
        return json.loads(body)["data"]

    def values(self, query: str) -> list[float]:
        return [float(series["value"][1]) for series in self.get("query", query=query)["result"]]
