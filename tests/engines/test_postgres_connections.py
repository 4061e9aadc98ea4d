"""Skep and `psql` interpret a URL and the `PG*` variables identically."""

import itertools
import os
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness.postgres import PASSWORD, Postgres, find_postgres_bin_directory
from harness.process import HOST, find_free_port, run_command
from harness.skep import get_binary_path

ENCRYPTED, UNENCRYPTED, REFUSED = "encrypted", "unencrypted", "refused"
CONNECTION_NUMBERS = itertools.count()
CA_EXTENSION = "basicConstraints=critical,CA:TRUE"
LOCALHOST_EXTENSION = "subjectAltName=DNS:localhost"
HBA_CONFIG = f"""
local all all trust
hostssl all by_certificate {HOST}/32 cert
hostssl all tls_only {HOST}/32 scram-sha-256
hostnossl all plain_only {HOST}/32 password
host all skep {HOST}/32 password
"""


def create_certificate(directory, name, issuer=None, extensions=(), common_name=None, days=2):
    """Writes NAME.key, and NAME.crt with its intermediates. Without `extensions`, the X.509 version is 1."""
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", f"{name}.key"]
    run_command(
        ["openssl", "req", "-new", *key, "-subj", f"/CN={common_name or name}", "-out", "request"], cwd=directory
    )
    options = ["-CA", f"{issuer}.crt", "-CAkey", f"{issuer}.key"] if issuer else ["-signkey", f"{name}.key"]
    if extensions:
        (directory / "extensions").write_text("\n".join(extensions))
        options += ["-extfile", "extensions"]
    pem = run_command(["openssl", "x509", "-req", "-in", "request", "-days", str(days), *options], cwd=directory)
    intermediates = (directory / f"{issuer}.crt").read_text() if issuer not in (None, "root") else ""
    (directory / f"{name}.crt").write_text(pem + intermediates)


def write_private_file(path, text):
    path.write_text(text)
    path.chmod(0o600)


@dataclass
class Clients:
    """Connects `psql` and Skep from `home`, which is also their working directory."""

    postgres: Postgres
    home: Path

    def build_url(self, query="", host="localhost", credentials=f"skep:{PASSWORD}"):
        return f"postgres://{credentials}@{host}:{self.postgres.port}/postgres?{query}"

    def build_options(self, variables):
        inherited_variables = {name: value for name, value in os.environ.items() if not name.startswith("PG")}
        env = inherited_variables | {"HOME": str(self.home), "PGSYSCONFDIR": str(self.home)} | variables
        return {"env": env, "cwd": self.home, "text": True, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}

    def connect_psql(self, url, **variables):
        query = "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()"
        result = subprocess.run(
            [find_postgres_bin_directory() / "psql", url, "-XqtAwc", query], timeout=60, **self.build_options(variables)
        )
        return {"t": ENCRYPTED, "f": UNENCRYPTED, "": REFUSED}[result.stdout.strip()], result.stderr

    def connect_skep(self, url, **variables):
        name = f"connection{next(CONNECTION_NUMBERS)}"
        command = [get_binary_path(), "serve", "--listen", f"{HOST}:0", "--http", "off", "--store", url]
        query = (
            f"SELECT DISTINCT ssl FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE application_name = '{name}'"
        )
        with subprocess.Popen(command, **self.build_options(variables | {"PGAPPNAME": name})) as process:
            try:
                if process.stdout.readline():
                    return {"t": ENCRYPTED, "f": UNENCRYPTED}[self.postgres.execute(query)], ""
                stderr = process.stderr.read()
            finally:
                process.kill()
        assert stderr.count("\n") == 1, stderr
        assert "cannot open the store" in stderr
        assert PASSWORD not in stderr
        return REFUSED, stderr

    def assert_outcome(self, expected, url, **variables):
        for connect in (self.connect_psql, self.connect_skep):
            outcome, stderr = connect(url, **variables)
            assert outcome == expected, f"{connect.__name__} {url} {variables}: {stderr}"


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    directory = tmp_path_factory.mktemp("certificates")
    create_certificate(directory, "root", extensions=[CA_EXTENSION])
    create_certificate(directory, "other_root", extensions=[CA_EXTENSION], common_name="root")
    create_certificate(directory, "intermediate", "root", [CA_EXTENSION])
    create_certificate(directory, "constrained", "root", [CA_EXTENSION, "nameConstraints=permitted;DNS:example.com"])
    create_certificate(directory, "by_certificate", "root")
    create_certificate(directory, "server", "root", [LOCALHOST_EXTENSION])
    for name, issuer, extensions, days in [
        ("version_1", "root", [], 2),
        ("version_1_chain", "intermediate", [], 2),
        ("self_signed", None, [CA_EXTENSION], 2),
        ("self_signed_version_1", None, [], 2),
        ("marked_as_authority", "root", [CA_EXTENSION, LOCALHOST_EXTENSION], 2),
        ("expired", "root", [], -1),
        ("issued_by_a_server", "server", [], 2),
        ("outside_constraints", "constrained", [CA_EXTENSION, LOCALHOST_EXTENSION], 2),
        ("for_clients", "root", ["extendedKeyUsage=clientAuth"], 2),
        ("other_alternative_name", "root", ["subjectAltName=DNS:example.com"], 2),
    ]:
        create_certificate(directory, name, issuer, extensions, "localhost", days)
    (directory / "pg_hba.conf").write_text(HBA_CONFIG)
    return directory


@pytest.fixture(scope="module")
def tls_postgres(tmp_path_factory, certificates):
    settings = {"ssl": "on", "ssl_ca_file": "root.crt", "unix_socket_directories": tempfile.gettempdir()}
    with Postgres(tmp_path_factory.mktemp("postgres"), settings, tuple(certificates.iterdir())) as server:
        for role in ("by_certificate", "tls_only", "plain_only"):
            server.execute(f"CREATE ROLE {role} LOGIN SUPERUSER PASSWORD '{PASSWORD}'")
        yield server


@pytest.fixture
def clients(tls_postgres, certificates, tmp_path):
    return Clients(tls_postgres, shutil.copytree(certificates, tmp_path / "home"))


def test_a_server_without_tls_is_refused_when_a_variable_requires_tls(postgres, tmp_path):
    clients = Clients(postgres, tmp_path)
    clients.assert_outcome(REFUSED, postgres.url, PGSSLMODE="verify-full")
    clients.assert_outcome(REFUSED, postgres.url, PGSSLMODE="require")
    clients.assert_outcome(REFUSED, postgres.url, PGREQUIRESSL="1")
    assert "does not support TLS" in clients.connect_skep(f"{postgres.url}?sslrootcert=system")[1]


def test_each_sslmode_matches_libpq(clients):
    for expected, query in [
        (ENCRYPTED, ""),
        (UNENCRYPTED, "sslmode=disable"),
        (UNENCRYPTED, "sslmode=allow"),
        (UNENCRYPTED, "sslmode=prefer&sslrootcert=other_root.crt"),
        (ENCRYPTED, "sslmode=require&sslsni=0&ssl_min_protocol_version=TLSv1.3"),
        (REFUSED, "sslmode=require&sslrootcert=other_root.crt"),
        (REFUSED, "sslmode=verify-full"),
        (ENCRYPTED, "sslmode=verify-full&sslrootcert=root.crt"),
        (ENCRYPTED, f"sslmode=verify-ca&sslrootcert=root.crt&host={HOST}"),
        (REFUSED, f"sslmode=verify-full&sslrootcert=root.crt&host={HOST}"),
        (ENCRYPTED, f"sslmode=verify-full&sslrootcert=root.crt&hostaddr={HOST}"),
        (ENCRYPTED, f"sslmode=require&host=&hostaddr={HOST}"),
        (REFUSED, f"sslmode=verify-full&sslrootcert=root.crt&host=&hostaddr={HOST}"),
        (UNENCRYPTED, f"sslmode=verify-full&host={tempfile.gettempdir()}"),
        (ENCRYPTED, "sslmode=allow&user=tls_only"),
        (UNENCRYPTED, "sslmode=prefer&user=plain_only"),
        (REFUSED, "ssl=true&user=plain_only"),
        (ENCRYPTED, "channel_binding=require&user=tls_only"),
        (REFUSED, "channel_binding=require"),
    ]:
        clients.assert_outcome(expected, clients.build_url(query))
    url = clients.build_url("sslrootcert=system")
    assert clients.connect_skep(url, SSL_CERT_FILE="root.crt")[0] == ENCRYPTED
    assert "invalid peer certificate" in clients.connect_skep(url, SSL_CERT_FILE="other_root.crt")[1]


@pytest.mark.parametrize(
    ("name", "root", "expected"),
    [
        ("version_1", "root", ENCRYPTED),
        ("version_1_chain", "root", ENCRYPTED),
        ("self_signed", "self_signed", ENCRYPTED),
        ("self_signed_version_1", "self_signed_version_1", ENCRYPTED),
        ("marked_as_authority", "root", ENCRYPTED),
        ("expired", "root", REFUSED),
        ("issued_by_a_server", "root", REFUSED),
        ("outside_constraints", "root", REFUSED),
        ("for_clients", "root", REFUSED),
        ("other_alternative_name", "root", REFUSED),
    ],
)
def test_a_certificate_is_verified_as_by_libpq(certificates, tmp_path, name, root, expected):
    settings = {"ssl": "on", "ssl_cert_file": f"{name}.crt", "ssl_key_file": f"{name}.key"}
    with Postgres(tmp_path, settings, tuple(certificates.glob(f"{name}.*")), login="password") as postgres:
        clients = Clients(postgres, shutil.copytree(certificates, tmp_path / "home"))
        clients.assert_outcome(ENCRYPTED, clients.build_url())
        clients.assert_outcome(ENCRYPTED, clients.build_url("ssl_max_protocol_version=TLSv1.2"))
        clients.assert_outcome(expected, clients.build_url("sslmode=verify-full"), PGSSLROOTCERT=f"{root}.crt")
        clients.assert_outcome(REFUSED, clients.build_url("sslmode=verify-ca"), PGSSLROOTCERT="other_root.crt")


def test_client_certificates_and_default_files(clients):
    url = clients.build_url(credentials="by_certificate")
    clients.assert_outcome(REFUSED, url)
    clients.assert_outcome(ENCRYPTED, url, PGSSLCERT="by_certificate.crt", PGSSLKEY="by_certificate.key")
    clients.assert_outcome(REFUSED, url, PGSSLCERT="by_certificate.crt", PGSSLKEY="server.key")

    default_directory = clients.home / ".postgresql"
    default_directory.mkdir()
    shutil.copy(clients.home / "root.crt", default_directory)
    for extension in ("crt", "key"):
        shutil.copy(clients.home / f"by_certificate.{extension}", default_directory / f"postgresql.{extension}")
    clients.assert_outcome(ENCRYPTED, url, PGSSLMODE="verify-full")
    assert clients.connect_skep(url, PGSSLCERTMODE="disable")[0] == REFUSED
    (default_directory / "root.crl").touch()
    assert "revocation list" in clients.connect_skep(url)[1]
    (default_directory / "root.crl").unlink()
    (default_directory / "postgresql.key").chmod(0o644)
    clients.assert_outcome(REFUSED, url)


def test_password_files(clients):
    url = clients.build_url(credentials="skep")
    clients.assert_outcome(REFUSED, url)
    clients.assert_outcome(ENCRYPTED, url, PGPASSWORD=PASSWORD)
    lines = f"localhost:1:*:*:wrong\nlocalhost:{clients.postgres.port}:*:skep:{PASSWORD}\n*:*:*:*:wrong\n"
    write_private_file(clients.home / "passwords", lines)
    clients.assert_outcome(ENCRYPTED, f"{url}passfile=passwords")
    clients.assert_outcome(REFUSED, f"{url}passfile=passwords", PGPASSWORD="wrong")
    (clients.home / "passwords").rename(clients.home / ".pgpass")
    clients.assert_outcome(ENCRYPTED, url)
    (clients.home / ".pgpass").chmod(0o644)
    clients.assert_outcome(REFUSED, url)
    assert "0600" in clients.connect_skep(url)[1]


def test_the_url_overrides_the_service_which_overrides_the_variables(clients):
    port = str(clients.postgres.port)
    variables = {"PGHOST": HOST, "PGPORT": port, "PGUSER": "skep", "PGPASSWORD": PASSWORD, "PGDATABASE": "postgres"}
    (clients.home / "pg_service.conf").write_text("[system]\nsslmode=disable\n[user]\nport=1\n")
    (clients.home / ".pg_service.conf").write_text("[user]\nsslmode=disable\nsslmode=require\n")
    clients.assert_outcome(ENCRYPTED, "postgres://", **variables)
    clients.assert_outcome(UNENCRYPTED, "postgres://", PGSERVICE="system", PGSSLMODE="require", **variables)
    clients.assert_outcome(UNENCRYPTED, "postgres://?service=user", PGSERVICE="missing", **variables)
    clients.assert_outcome(ENCRYPTED, "postgres://?service=user&sslmode=require", **variables)
    clients.assert_outcome(REFUSED, "postgres://?service=missing", **variables)
    clients.assert_outcome(REFUSED, "postgres://?service=system", PGSERVICEFILE="missing", **variables)


def test_other_parameters(clients):
    for expected, query, variables in [
        (ENCRYPTED, "keepalives_count=3&keepalives_idle=30&tcp_user_timeout=9000&connect_timeout=0", {}),
        (ENCRYPTED, "target_session_attrs=primary&gssencmode=disable&client_encoding=utf8", {}),
        (ENCRYPTED, f"host={HOST},{HOST}&port={find_free_port()},{clients.postgres.port}", {}),
        (ENCRYPTED, "", {"PGDATESTYLE": "ISO, MDY", "PGTZ": "UTC"}),
        (REFUSED, "", {"PGTZ": "Nowhere"}),
        (REFUSED, "target_session_attrs=read-write", {"PGOPTIONS": "-c default_transaction_read_only=on"}),
        (REFUSED, "target_session_attrs=standby", {}),
        (REFUSED, "keepalives_retries=3", {}),
        (REFUSED, "options=-cjit=off", {}),
        (REFUSED, "", {"PGGSSENCMODE": "require"}),
    ]:
        clients.assert_outcome(expected, clients.build_url(query), **variables)
