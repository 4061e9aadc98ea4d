"""Certificates and JWTs, generated with the `openssl` command."""

import base64
import json
import subprocess
import time
from pathlib import Path

from .process import HOST, run_command


class CertificateAuthority:
    """A certificate authority. Its RSA key also signs JWTs."""

    def __init__(self, directory: Path):
        self.directory = directory
        # Python's verification follows RFC 5280 strictly, which requires `keyUsage` in a CA certificate.
        key_usage = ("-addext", "keyUsage=critical,keyCertSign,cRLSign")
        self.certificate, self.key = self._create_certificate("authority", "-newkey", "rsa:2048", *key_usage)

    def issue_certificate(self, name: str, days: int = 1) -> tuple[Path, Path]:
        """Returns a certificate for `name`, valid for a client or a loopback server, and its private key."""
        certificate, key = self._create_certificate(
            name,
            *("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"),
            *("-addext", "authorityKeyIdentifier=none"),
            *("-addext", "basicConstraints=CA:FALSE", "-addext", f"subjectAltName=DNS:localhost,IP:{HOST}"),
        )
        signing_options = ["-CA", self.certificate, "-CAkey", self.key, "-days", str(days)]
        certificate.write_text(run_command(["openssl", "x509", "-in", certificate, *signing_options]))
        return certificate, key

    def write_key_set(self) -> Path:
        modulus = run_command(["openssl", "rsa", "-in", self.key, "-noout", "-modulus"]).partition("=")[2]
        key = {"kty": "RSA", "kid": "one", "e": "AQAB", "n": _encode_base64(bytes.fromhex(modulus))}
        path = self.directory / "keys.json"
        path.write_text(json.dumps({"keys": [{"kty": "unheard-of"}, key]}))
        return path

    def sign_jwt(self, algorithm: str = "RS256", **claims) -> str:
        """Returns a signed JWT for `ann`. `claims` override the defaults, and a value of None omits the claim."""
        claims = {"sub": "ann", "iss": "idp", "aud": "skep", "exp": int(time.time()) + 3600, **claims}
        parts = ({"alg": algorithm, "kid": "one"}, {name: value for name, value in claims.items() if value is not None})
        signing_input = ".".join(_encode_base64(json.dumps(part).encode()) for part in parts)
        signature = subprocess.check_output(
            ["openssl", "dgst", "-sha256", "-sign", self.key], input=signing_input.encode()
        )
        return f"{signing_input}.{_encode_base64(signature)}"

    def _create_certificate(self, name: str, *options: str) -> tuple[Path, Path]:
        certificate, key = self.directory / f"{name}.pem", self.directory / f"{name}.key"
        files = ["-out", certificate, "-keyout", key]
        run_command(["openssl", "req", "-x509", "-nodes", "-subj", f"/O=Skep/CN={name}", *files, *options])
        return certificate, key


def _encode_base64(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).decode().rstrip("=")
