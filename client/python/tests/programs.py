"""Runs the real demilogd and demilog, from the folder that DEMILOG_BIN names."""

import io
import json
import os
import re
import subprocess
import time
import urllib.request
from pathlib import Path

import pandas as pd

ROOT = Path(__file__).resolve().parents[3]
BIN = Path(os.environ.get("DEMILOG_BIN", ROOT / "build/bin")).resolve()
PATIENCE_SECONDS = 120


class Server:
    """Keeps its store and its port when it is started again."""

    def __init__(self, folder, *flags):
        self.address = "127.0.0.1:0"
        self._log = folder / "log"
        self._flags = ["--store", folder / "store.db", "--device", "cpu", *flags]
        self.start()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.kill()

    def start(self):
        listen = ["--listen", self.address, "--metrics-listen", "127.0.0.1:0"]
        with self._log.open("w") as log:
            self._process = subprocess.Popen([BIN / "demilogd", *listen, *self._flags], stderr=log)
        deadline = time.monotonic() + PATIENCE_SECONDS
        while '"message":"ready"' not in (text := self._log.read_text()):
            if self._process.poll() is not None or time.monotonic() > deadline:
                self.kill()
                raise RuntimeError(f"demilogd did not get ready:\n{text}")
            time.sleep(0.02)
        listening = json.loads(re.search(r'.*"message":"listening".*', text)[0])
        self.address = listening["address"]
        self._metrics_address = listening["metrics_address"]

    def kill(self):
        self._process.kill()
        self._process.wait()

    def restart(self):
        self.kill()
        self.start()

    def successful_calls(self):
        """How often the server has finished each method with OK."""
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"http://{self._metrics_address}/metrics") as page:
            lines = re.findall(r"demilog_calls_total\{(.*)\} (\S+)", page.read().decode())
        return {
            re.search(r'method="(\w+)"', labels)[1]: float(count)
            for labels, count in lines
            if 'code="OK"' in labels and float(count) > 0
        }

    def cli(self, *arguments):
        command = [BIN / "demilog", "--server", self.address, *map(str, arguments)]
        return subprocess.run(
            command, stdout=subprocess.PIPE, text=True, check=True, timeout=PATIENCE_SECONDS
        ).stdout

    def cli_table(self, *arguments):
        return pd.read_csv(io.StringIO(self.cli(*arguments)), sep="\t")
