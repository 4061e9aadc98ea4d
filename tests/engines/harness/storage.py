"""A real HDFS and a real S3 server, and a `pathlib`-style path class for them."""

import json
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from pyarrow import fs

from . import cache
from .classpaths import HDFS
from .hive import write_site_config
from .java import JAVA_SOURCE_DIRECTORY
from .process import HOST, OFFLINE_ENVIRONMENT, START_TIMEOUT_SECONDS, Process, Service, find_free_port
from .session import Session


@dataclass(frozen=True)
class RemotePath:
    storage: Hdfs | S3
    root: str
    path: str = ""

    def __truediv__(self, name: str) -> Self:
        return replace(self, path=f"{self.path}/{name}")

    def __str__(self) -> str:
        return self.as_uri()

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    def as_uri(self) -> str:
        return self.root + self.path

    def exists(self) -> bool:
        return self.storage.exists(self.path)

    def iterdir(self) -> Iterator[Self]:
        return (self / name for name in self.storage.list_names(self.path))

    def read_text(self) -> str:
        return self.storage.read_file(self.path)

    def write_text(self, text: str) -> None:
        self.storage.write_file(self.path, text)


class Hdfs(Session):
    """A cluster with an active and a standby name node. The superuser is `hdfs`. `analysts` has `alice` and `bob`."""

    def __init__(self, directory: Path):
        options, classpath_prefix = ["-DHADOOP_USER_NAME=hdfs"], [JAVA_SOURCE_DIRECTORY / "logging-1"]
        super().__init__(
            "HdfsSession", HDFS, directory, directory / "data", options=options, classpath_prefix=classpath_prefix
        )
        nodes = [f"{HOST}:{port}" for port in self.run_command("ports")[0]]
        self.address_root = RemotePath(self, f"hdfs://{nodes[0]}")
        self.nameservice_root = RemotePath(self, "hdfs://lake")
        # List the standby first, so that clients must fail over to the active name node.
        site_settings = {"dfs.nameservices": "lake", "dfs.ha.namenodes.lake": "nn1,nn0"}
        site_settings |= {f"dfs.namenode.rpc-address.lake.nn{index}": node for index, node in enumerate(nodes)}
        provider = "org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider"
        site_settings["dfs.client.failover.proxy.provider.lake"] = provider
        self.config_directory = write_site_config(directory / "conf", site_settings, "hdfs-site.xml")

    def run_command(self, command: str, *arguments: object, user: str = "hdfs"):
        return self.execute("\t".join(map(str, [user, command, *arguments])))

    def create_directory(self, directory: RemotePath, owner: str, group: str, mode: int) -> RemotePath:
        self.run_command("make", directory.path, owner, group, mode)
        return directory

    def get_status(self, path: RemotePath) -> tuple[str, str, int]:
        [[owner, group, mode]] = self.run_command("status", path.path)
        return owner, group, int(mode)

    def exists(self, path: str) -> bool:
        return bool(self.run_command("status", path))

    def list_names(self, path: str) -> list[str]:
        return [name for [name] in self.run_command("list", path)]

    def read_file(self, path: str) -> str:
        return self.run_command("read", path)[0][0]

    def write_file(self, path: str, text: str) -> None:
        self.run_command("write", path, text)


class S3(Service):
    """SeaweedFS with one bucket, `lake`. It accepts only the credentials in `OFFLINE_ENVIRONMENT`."""

    def __init__(self, directory: Path):
        key, secret = OFFLINE_ENVIRONMENT["AWS_ACCESS_KEY_ID"], OFFLINE_ENVIRONMENT["AWS_SECRET_ACCESS_KEY"]
        user = {"name": "test", "credentials": [{"accessKey": key, "secretKey": secret}], "actions": ["Admin"]}
        (directory / "users.json").write_text(json.dumps({"identities": [user]}))
        components = ("master", "volume", "filer", "s3")
        ports = {f"{component}.port{kind}": find_free_port() for component in components for kind in ("", ".grpc")}
        flags = {
            **ports,
            "ip": HOST,
            "dir": directory,
            "master.peers": "none",
            "master.telemetry": "false",
            "master.volumeSizeLimitMB": 2048,
            "volume.max": 32,
            "volume.preStopSeconds": 0,
            "s3": "true",
            "s3.config": "users.json",
            "s3.port.iceberg": 0,
        }
        weed_path = cache.install_from_conda_forge("seaweedfs", "seaweedfs=4.18", "SKEP_SEAWEEDFS_HOME") / "bin/weed"
        self.process = Process(
            "seaweedfs", [weed_path, "server", *(f"-{name}={value}" for name, value in flags.items())], directory
        )
        self.process.wait_for_port(ports["s3.port"])
        self.endpoint = f"http://{HOST}:{ports['s3.port']}"
        self.filesystem = fs.S3FileSystem(
            access_key=key,
            secret_key=secret,
            region="us-east-1",
            endpoint_override=self.endpoint,
            allow_bucket_creation=True,
        )
        self.bucket = RemotePath(self, "s3a://lake")
        self.s3_scheme_root = RemotePath(self, "s3://lake")
        self._wait_until_writable()

    def _wait_until_writable(self) -> None:
        deadline = time.monotonic() + START_TIMEOUT_SECONDS
        while time.monotonic() < deadline:
            with suppress(OSError):
                self.filesystem.create_dir("lake")
                return self.write_file("/ready", "yes")
            time.sleep(0.2)
        self.stop()
        raise self.process.build_error(f"did not accept a write within {START_TIMEOUT_SECONDS} s")

    def stop(self) -> None:
        # A graceful shutdown takes many seconds, and the data is disposable.
        self.process.child.kill()
        self.process.child.wait()

    def exists(self, path: str) -> bool:
        return self.filesystem.get_file_info(f"lake{path}").type != fs.FileType.NotFound

    def list_names(self, path: str) -> list[str]:
        return [entry.base_name for entry in self.filesystem.get_file_info(fs.FileSelector(f"lake{path}"))]

    def read_file(self, path: str) -> str:
        with self.filesystem.open_input_stream(f"lake{path}") as file:
            return file.read().decode()

    def write_file(self, path: str, text: str) -> None:
        with self.filesystem.open_output_stream(f"lake{path}") as file:
            file.write(text.encode())
