"""A throw-away certificate authority."""

from pathlib import Path

from processes import run

_NEW_KEY = ("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-noenc")


class Authority:
    def __init__(self, folder: Path) -> None:
        self.certificate = folder / "ca.crt"
        self._key = folder / "ca.key"
        self._make(self.certificate, self._key, "-subj", "/CN=authority")

    def issue(self, folder: Path, alternative_name: str) -> None:
        """Leaves tls.crt, tls.key and ca.crt in `folder`, as cert-manager does in a Secret."""
        self._make(
            folder / "tls.crt",
            folder / "tls.key",
            *("-subj", "/CN=server", "-CA", self.certificate, "-CAkey", self._key),
            *("-addext", f"subjectAltName={alternative_name}"),
            *("-addext", "basicConstraints=critical,CA:FALSE"),
        )
        (folder / "ca.crt").write_bytes(self.certificate.read_bytes())

    @staticmethod
    def _make(certificate: Path, key: Path, *options: str | Path) -> None:
        run("openssl", "req", "-x509", *_NEW_KEY, "-out", certificate, "-keyout", key, *options)
