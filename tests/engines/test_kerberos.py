"""Kerberos and delegation tokens against MIT's KDC, with Hive's clients, beeline, Flink and Skep's client."""

import time

import pytest

from harness.classpaths import HDFS, HIVE_3, HIVE_4, PAIMON
from harness.flink import Flink
from harness.hive import Beeline, HiveServer2, write_site_config
from harness.java import JAVA_SOURCE_DIRECTORY
from harness.kerberos import REALM, SERVER_PRINCIPAL, Realm
from harness.logins import HiveClient, find_change_user, get_skep_write_user
from harness.process import HOST, run_command
from harness.session import Session, SqlError
from harness.skep import Skep, get_binary_path

CURL_COMMAND = ("curl", "--silent", "--noproxy", "*")
PROTECTION_LEVELS = ("authentication", "integrity", "privacy")
SASL_SETTINGS = {"hive.metastore.sasl.enabled": "true", "hive.metastore.kerberos.principal": SERVER_PRINCIPAL}


@pytest.fixture(scope="module")
def realm(tmp_path_factory):
    with Realm(tmp_path_factory.mktemp("realm")) as kdc, pytest.MonkeyPatch.context() as patch:
        for name, value in kdc.environment.items():
            patch.setenv(name, value)
        yield kdc


def start_kerberized_skep(directory, realm, *flags, **options):
    role_flags = ["--writers", "ann,bob,hive", "--admins", "boss", "--proxy-users", "hive,bob:ann"]
    return Skep(directory, "--keytab", realm.get_keytab("hive/localhost"), *role_flags, *flags, **options)


@pytest.fixture(scope="module")
def server(tmp_path_factory, realm):
    with start_kerberized_skep(tmp_path_factory.mktemp("kerberized"), realm, "--log", "trace") as skep:
        yield skep


@pytest.fixture(scope="module")
def hive_clients(tmp_path_factory, realm):
    option = f"-Djava.security.krb5.conf={realm.config}"
    with (
        HiveClient(tmp_path_factory.mktemp("hive-3"), HIVE_3, option) as hive_3,
        HiveClient(tmp_path_factory.mktemp("hive-4"), HIVE_4, option) as hive_4,
    ):
        yield hive_3, hive_4


@pytest.fixture
def hive(hive_clients):
    return hive_clients[0]


def build_keytab_settings(realm, name, level="authentication"):
    return SASL_SETTINGS | {
        "principal": f"{name}@{REALM}",
        "keytab": realm.get_keytab(name),
        "hadoop.rpc.protection": level,
    }


def build_token_settings(token, level="authentication"):
    return SASL_SETTINGS | {"token": token, "hadoop.rpc.protection": level}


@pytest.mark.parametrize("level", PROTECTION_LEVELS)
def test_hive_logs_in_by_ticket_and_by_token(server, realm, hive_clients, level):
    for hive in hive_clients:
        assert hive.get_write_user(server, build_keytab_settings(realm, "ann", level)) == "ann"
        token = hive.run_command(server, f"issue ann@{REALM} yarn", build_keytab_settings(realm, "ann", level))
        assert hive.get_write_user(server, build_token_settings(token, level)) == "ann"
        assert token not in server.process.log.read_text()


def test_skep_logs_in_by_ticket_and_by_token(server, realm, hive, tmp_path):
    (tmp_path / "token").write_text(hive.run_command(server, "issue ann ann", build_keytab_settings(realm, "ann")))
    assert get_skep_write_user(server, f"token-file={tmp_path}/token") == "ann"
    for server_name in ("", "=hive", f"=hive/_HOST@{REALM}"):
        assert (
            get_skep_write_user(server, f"kerberos{server_name}", KRB5CCNAME=realm.create_ticket_cache("bob")) == "bob"
        )


def test_a_browser_logs_in_to_the_pages_by_ticket(server, realm, monkeypatch):
    curl = [*CURL_COMMAND, "--negotiate", "--user", ":", f"http://localhost:{server.http_port}/metrics"]
    assert "requires a login" in run_command(curl)
    monkeypatch.setenv("KRB5CCNAME", realm.create_ticket_cache("ann"))
    assert "skep_" in run_command([*curl, "--service-name", "hive"])


def test_plain_http_cannot_bypass_the_required_protection(realm, tmp_path):
    with start_kerberized_skep(tmp_path, realm, "--sasl-protection", "privacy") as privacy_server:
        post_command = [*CURL_COMMAND, "--header", "Authorization: Negotiate eA==", "--data", "x"]
        assert "--sasl-protection" in run_command([*post_command, f"http://127.0.0.1:{privacy_server.port}/"])


def test_missing_wrong_and_expired_tickets_are_rejected(server, realm, hive):
    with pytest.raises(SqlError, match="requires a login, by Kerberos"):
        hive.run_command(server, "list", {})
    with pytest.raises(SqlError, match=r"No Kerberos credentials|No credentials cache"):
        get_skep_write_user(server, "kerberos")
    realm.get_keytab("other/localhost")
    with pytest.raises(SqlError, match="not found in keytab"):
        hive.get_write_user(
            server,
            build_keytab_settings(realm, "ann") | {"hive.metastore.kerberos.principal": f"other/localhost@{REALM}"},
        )
    with pytest.raises(SqlError, match="requires the role writer"):
        hive.get_write_user(server, build_keytab_settings(realm, "dan"))
    ticket_cache = realm.create_ticket_cache("ann", "2s", SERVER_PRINCIPAL)
    time.sleep(5)
    with pytest.raises(SqlError, match="expired"):
        get_skep_write_user(server, "kerberos", KRB5CCNAME=ticket_cache)


def test_only_proxy_users_get_tokens_for_others(server, realm, hive):
    for proxy, short_name in [("hive/localhost", "hive"), ("bob", "bob")]:
        token = hive.run_command(server, "issue ann ann", build_keytab_settings(realm, proxy))
        assert hive.get_write_user(server, build_token_settings(token)) == f"ann by {short_name}"
    for user, owner in [("ann", "bob"), ("bob", "boss")]:
        with pytest.raises(SqlError, match="may not impersonate"):
            hive.run_command(server, f"issue {owner} {owner}", build_keytab_settings(realm, user))


def test_a_token_is_renewed_and_cancelled_only_by_its_renewer_or_owner(server, realm, hive):
    token = hive.run_command(server, f"issue ann yarn/node@{REALM}", build_keytab_settings(realm, "ann"))
    server.restart()
    expiry = int(hive.run_command(server, f"renew {token}", build_keytab_settings(realm, "yarn/node")))
    assert expiry / 1000 - time.time() == pytest.approx(86_400, abs=600)
    for command in ("issue ann ann", f"renew {token}"):
        with pytest.raises(SqlError, match="only after a login by Kerberos"):
            hive.run_command(server, command, build_token_settings(token))
    for command in ("renew", "cancel"):
        with pytest.raises(SqlError, match="not the delegation token's owner"):
            hive.run_command(server, f"{command} {token}", build_keytab_settings(realm, "bob"))
    # Change one character of the token's password, which ends 23 bytes before the end of the token.
    forged_token = token[:-40] + ("B" if token[-40] == "A" else "A") + token[-39:]
    with pytest.raises(SqlError, match="password is wrong"):
        hive.get_write_user(server, build_token_settings(forged_token))
    hive.run_command(server, f"cancel {token}", build_keytab_settings(realm, "ann"))
    with pytest.raises(SqlError, match="was cancelled"):
        hive.get_write_user(server, build_token_settings(token))


def test_servers_on_one_store_share_their_tokens(tmp_path, realm, hive, postgres, database_name):
    shared_options = {"store": postgres.create_store(database_name), "warehouse": tmp_path / "warehouse"}
    with (
        start_kerberized_skep(tmp_path / "one", realm, **shared_options) as first_server,
        start_kerberized_skep(tmp_path / "two", realm, **shared_options) as second_server,
    ):
        token = hive.run_command(first_server, "issue ann ann", build_keytab_settings(realm, "ann"))
        assert hive.get_write_user(second_server, build_token_settings(token)) == "ann"
        hive.run_command(second_server, f"cancel {token}", build_token_settings(token))
        with pytest.raises(SqlError, match="was cancelled"):
            hive.get_write_user(first_server, build_token_settings(token))


def test_a_server_enforces_minimum_protection_and_token_lifetime(tmp_path, realm, hive):
    with start_kerberized_skep(tmp_path, realm, "--sasl-protection", "privacy", "--token-lifetime", "1ms") as server:
        with pytest.raises(SqlError, match="No common protection layer"):
            hive.get_write_user(server, build_keytab_settings(realm, "ann", "integrity"))
        token = hive.run_command(server, "issue ann ann", build_keytab_settings(realm, "ann", "privacy"))
        with pytest.raises(SqlError, match="has expired"):
            hive.get_write_user(server, build_token_settings(token, "privacy"))


def test_flink_writes_and_beeline_reads(server, realm, tmp_path, monkeypatch):
    """Flink uses ann's ticket. HiveServer2 uses its keytab, and impersonates bob with a delegation token."""
    hadoop_properties = {"hadoop.security.authentication": "kerberos", "hadoop.rpc.protection": "privacy"}
    config_directory = write_site_config(
        tmp_path / "hadoop", hadoop_properties | {"yarn.resourcemanager.principal": SERVER_PRINCIPAL}, "core-site.xml"
    )
    properties = SASL_SETTINGS | {
        "java.security.krb5.conf": realm.config,
        "hive.server2.authentication": "KERBEROS",
        "hive.server2.authentication.kerberos.principal": SERVER_PRINCIPAL,
        "hive.server2.authentication.kerberos.keytab": realm.get_keytab("hive/localhost"),
        "hive.server2.enable.doAs": "true",
    }
    options = [f"-Xbootclasspath/a:{config_directory}", *(f"-D{name}={value}" for name, value in properties.items())]
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", " ".join(options))

    monkeypatch.setenv("KRB5CCNAME", realm.create_ticket_cache("ann"))
    with Flink(tmp_path / "flink", paimon=PAIMON) as flink:
        flink.use_hive_catalog("hive", server)
        flink.execute_script("""
            CREATE DATABASE shop;
            CREATE TABLE shop.clicks (id INT) WITH ('connector' = 'datagen');
            CREATE TABLE shop.orders (id INT, dt STRING) PARTITIONED BY (dt) WITH ('connector' = 'hive');
            INSERT INTO shop.orders VALUES (1, 'a'), (2, 'b');
        """)
        flink.use_paimon_catalog("paimon", server)
        flink.execute_script("CREATE TABLE shop.lake (id INT);\nINSERT INTO shop.lake VALUES (3);")
        assert flink.query_column("SELECT id FROM shop.lake") == ["3"]
    assert find_change_user(server, "ADD_PARTITION shop.orders") == "ann"

    monkeypatch.setenv("KRB5CCNAME", realm.create_ticket_cache("bob"))
    with HiveServer2(tmp_path / "hive", server) as hive_server:
        hive_server.url += f"/;principal={SERVER_PRINCIPAL}"
        with Beeline(tmp_path / "hive", hive_server) as beeline:
            assert beeline.query_column("SHOW TABLES IN shop") == ["clicks", "lake", "orders"]
            beeline.execute("ALTER TABLE shop.orders DROP PARTITION (dt = 'a')")
            assert beeline.execute("SELECT * FROM shop.orders") == [["2", "b"]]
    assert find_change_user(server, "DROP_PARTITION shop.orders") == "bob by hive"


def test_the_server_accesses_a_kerberized_hdfs_with_only_its_keytab(tmp_path, realm, monkeypatch):
    site_settings = {
        "hadoop.security.authentication": "kerberos",
        "hadoop.rpc.protection": "privacy",
        "hadoop.proxyuser.hive.hosts": "*",
        "hadoop.proxyuser.hive.users": "ann",
        "dfs.replication": 1,
        "dfs.datanode.hostname": HOST,
        "dfs.block.access.token.enable": "true",
        "ignore.secure.ports.for.testing": "true",
        "dfs.web.authentication.kerberos.principal": f"HTTP/localhost@{REALM}",
        "dfs.web.authentication.kerberos.keytab": realm.get_keytab("HTTP/localhost"),
    }
    for node in ("namenode", "datanode"):
        site_settings[f"dfs.{node}.kerberos.principal"] = f"hdfs/localhost@{REALM}"
        site_settings[f"dfs.{node}.keytab.file"] = realm.get_keytab("hdfs/localhost")
    for file in ("core-site.xml", "hdfs-site.xml"):
        config_directory = write_site_config(tmp_path / "conf", site_settings, file)
    java_options = {
        "options": [f"-Djava.security.krb5.conf={realm.config}"],
        "classpath_prefix": [config_directory, JAVA_SOURCE_DIRECTORY / "logging-1"],
    }
    monkeypatch.setenv("HADOOP_CONF_DIR", str(config_directory))
    with Session("KerberosHdfsSession", HDFS, tmp_path, tmp_path / "data", **java_options) as hdfs:
        warehouse = f"hdfs://{HOST}:{hdfs.query_column('port')[0]}/warehouse"
        with start_kerberized_skep(tmp_path / "skep", realm, warehouse=warehouse) as server:
            monkeypatch.setenv("KRB5CCNAME", realm.create_ticket_cache("ann"))
            script = f"""
                CREATE DATABASE shop;
                CREATE CATALOG lake WITH ('type' = 'paimon', 'metastore' = 'hive', 'warehouse' = '{warehouse}');
                CREATE TABLE lake.shop.orders (id INT);
                ALTER TABLE lake.shop.orders RENAME TO sales;
            """
            uri_flags = ["--uri", f"thrift://localhost:{server.port}?kerberos"]
            run_command(
                [get_binary_path(), "sql", "--reach", warehouse.removesuffix("/warehouse"), "-e", script, *uri_flags]
            )
            assert hdfs.query_column("/warehouse/shop.db") == ["ann"]
            assert hdfs.query_column("/warehouse/shop.db/sales/schema/schema-0") == ["ann"]
            # This check makes the server read the schema file from a data node.
            run_command([get_binary_path(), "paimon", "sync", "--check", "shop.sales", *uri_flags])
