"""TLS, passwords, client certificates and JWTs, with Hive's own clients and with Skep's."""

import ssl
import time
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pytest

from harness.classpaths import HIVE_3, HIVE_4
from harness.java import find_java_home
from harness.keys import CertificateAuthority
from harness.logins import HiveClient, get_skep_write_user
from harness.process import run_command
from harness.session import SqlError
from harness.skep import Skep, get_binary_path

PASSWORD = "pässword of bob"
STORE_PASSWORD = "changeit"
# Over HTTPS, Hive 4.0 has no default trust store type or trust manager algorithm.
HTTP_SETTINGS = {
    "metastore.client.thrift.transport.mode": "http",
    "metastore.truststore.type": "jks",
    "metastore.trustmanagerfactory.algorithm": "PKIX",
}


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    return CertificateAuthority(tmp_path_factory.mktemp("authority"))


@pytest.fixture(scope="module")
def untrusted_authority(tmp_path_factory):
    return CertificateAuthority(tmp_path_factory.mktemp("untrusted-authority"))


@pytest.fixture(scope="module")
def server(tmp_path_factory, authority):
    directory = tmp_path_factory.mktemp("logins")
    run_command(
        [get_binary_path(), "user", "add", "bob", "--role", "writer", "--users", directory / "users"], input=PASSWORD
    )
    certificate, key = authority.issue_certificate("localhost")
    flags = ["--tls-cert", certificate, "--tls-key", key, "--tls-client-ca", authority.certificate]
    flags += ["--jwt-keys", authority.write_key_set(), "--jwt-issuer", "idp", "--jwt-audience", "skep"]
    with Skep(directory, *flags, "--users", "users", "--writers", "ann,cid", "--log", "trace") as skep:
        yield skep
    log = skep.process.log.read_text()
    assert PASSWORD not in log
    assert "eyJ" not in log, "a JWT is in the log"


@pytest.fixture(scope="module")
def tls_settings(authority):
    """Returns the TLS settings of Hive's client."""
    trust_store = authority.directory / "trusted.jks"
    options = ["-file", authority.certificate, "-keystore", trust_store, "-storepass", STORE_PASSWORD]
    run_command([find_java_home(8) / "bin/keytool", "-importcert", "-noprompt", *options])
    return {
        "metastore.use.SSL": "true",
        "metastore.truststore.path": trust_store,
        "metastore.truststore.password": STORE_PASSWORD,
    }


@pytest.fixture(scope="module")
def hive_4(tmp_path_factory, authority):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HMS_JWT", authority.sign_jwt())
        client = HiveClient(tmp_path_factory.mktemp("hive-4"), HIVE_4)
    with client:
        yield client


def build_plain_settings(user, password):
    return {"metastore.client.auth.mode": "PLAIN", "metastore.client.plain.username": user, user: password}


def test_hive_3_connects_over_tls(tmp_path, authority, tls_settings):
    certificate, key = authority.issue_certificate("alone")
    with Skep(tmp_path, "--tls-cert", certificate, "--tls-key", key) as server, HiveClient(tmp_path, HIVE_3) as hive:
        assert hive.get_write_user(server, tls_settings) == "claimed"
        with pytest.raises(SqlError):
            hive.get_write_user(server, {})
        assert "did not start a TLS handshake" in server.process.log.read_text()


def test_hive_4_logs_in_by_password(server, hive_4, tls_settings):
    assert hive_4.get_write_user(server, tls_settings | build_plain_settings("bob", PASSWORD)) == "bob"
    for user, password in [("bob", "wrong"), ("ann", PASSWORD)]:
        with pytest.raises(SqlError, match="name or password is wrong"):
            hive_4.get_write_user(server, tls_settings | build_plain_settings(user, password))


def test_hive_4_logs_in_by_jwt_over_https(server, hive_4, tls_settings):
    assert hive_4.get_write_user(server, tls_settings | HTTP_SETTINGS | {"metastore.client.auth.mode": "JWT"}) == "ann"


def test_hive_4_is_rejected_without_credentials(server, hive_4, tls_settings):
    with pytest.raises(SqlError, match="requires a login"):
        hive_4.run_command(server, "list", tls_settings)
    with pytest.raises(SqlError, match="401"):
        hive_4.run_command(server, "list", tls_settings | HTTP_SETTINGS)


def test_hive_4_sends_its_user_name_over_http_without_authentication(tmp_path, hive_4):
    with Skep(tmp_path) as server:
        assert hive_4.get_write_user(server, HTTP_SETTINGS) == "claimed"


def test_skep_logs_in_by_each_method(server, authority, tmp_path):
    ca_option = f"ca={authority.certificate}"
    certificate, key = authority.issue_certificate("cid")
    for scheme in ("thrift", "https"):
        assert get_skep_write_user(server, f"{ca_option}&user=bob", scheme, SKEP_PASSWORD=PASSWORD) == "bob"
        assert get_skep_write_user(server, f"{ca_option}&cert={certificate}&key={key}", scheme) == "cid"
    (tmp_path / "jwt").write_text(authority.sign_jwt() + "\n")
    assert get_skep_write_user(server, f"{ca_option}&jwt-file={tmp_path}/jwt", "https") == "ann"


def test_the_pages_have_the_same_tls_and_logins(server, authority, untrusted_authority):
    context = ssl.create_default_context(cafile=authority.certificate)

    def get_metrics(**headers):
        request = Request(f"https://localhost:{server.http_port}/metrics", headers=headers)
        with urlopen(request, context=context, timeout=30) as response:
            return response.read().decode()

    assert "skep_" in get_metrics(Authorization=f"Bearer {authority.sign_jwt()}")
    for headers in (
        {},
        *(
            {"Authorization": f"Bearer {token}"}
            for token in (untrusted_authority.sign_jwt(), authority.sign_jwt(exp=1))
        ),
    ):
        with pytest.raises(HTTPError, match="401"):
            get_metrics(**headers)
    context.load_cert_chain(*authority.issue_certificate("cid"))
    assert "skep_" in get_metrics()


def test_invalid_certificates_are_rejected_on_both_sides(server, authority, untrusted_authority):
    for (certificate, key), expected_error in [
        (untrusted_authority.issue_certificate("cid"), "DecryptError|UnknownCA"),
        (authority.issue_certificate("ann", days=-1), "Expired"),
        (authority.issue_certificate("dan"), "requires the role writer"),
    ]:
        with pytest.raises(SqlError, match=f"{expected_error}|before its first reply"):
            get_skep_write_user(server, f"ca={authority.certificate}&cert={certificate}&key={key}")
    with pytest.raises(SqlError, match="invalid peer certificate"):
        get_skep_write_user(server, f"ca={untrusted_authority.certificate}&user=bob", SKEP_PASSWORD=PASSWORD)


def test_invalid_jwts_are_rejected(server, authority, untrusted_authority, tmp_path):
    for token, expected_error in [
        (authority.sign_jwt(exp=int(time.time()) - 120), "has expired"),
        (authority.sign_jwt(nbf=int(time.time()) + 600), "not valid yet"),
        (authority.sign_jwt(exp=None), "lacks the claim `exp`"),
        (authority.sign_jwt(aud=None), "lacks the claim `aud`"),
        (authority.sign_jwt(aud="another"), "--jwt-audience"),
        (authority.sign_jwt(iss="another"), "--jwt-issuer"),
        (authority.sign_jwt(sub="dan"), "requires the role writer"),
        (authority.sign_jwt("HS256"), "no key"),
        (authority.sign_jwt("none"), "not a signed JWT"),
        (untrusted_authority.sign_jwt(), "no key"),
    ]:
        (tmp_path / "jwt").write_text(token)
        with pytest.raises(SqlError, match=expected_error):
            get_skep_write_user(server, f"ca={authority.certificate}&jwt-file={tmp_path}/jwt", "https")
