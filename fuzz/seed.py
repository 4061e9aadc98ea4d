"""Populates a fuzz target's corpus with valid inputs, mostly from testdata/: seed.py TARGET DIRECTORY."""

import re
import struct
import sys
from pathlib import Path

TESTDATA_DIRECTORY = Path(__file__).parent.parent / "testdata"


def read_text_files(pattern: str) -> str:
    return "\n".join(file.read_text() for file in sorted(TESTDATA_DIRECTORY.glob(pattern)) if file.is_file())


def read_paimon_files(pattern: str) -> list[bytes]:
    return [file.read_bytes() for file in sorted((TESTDATA_DIRECTORY / "paimon").rglob(pattern))]


def prefix_length(data: bytes) -> bytes:
    return struct.pack(">I", len(data)) + data


def build_framing_seeds() -> list[bytes]:
    fields = (
        b"\x0b\0\1"
        + prefix_length(b"t")
        + b"\x0f\0\3\x0c\0\0\0\1\0"
        + b"\x0d\0\x09\x0b\x0b\0\0\0\1"
        + prefix_length(b"k") * 2
    )
    binary_call = b"\x80\1\0\1" + prefix_length(b"lock") + b"\0\0\0\1" + b"\x0c\0\1\x0c\0\1" + fields + b"\0\0\0"
    compact_call = b"\x82\x21\1\4lock\x1c\x1c\x18\1t\x29\x1c\0\x6b\1\x88\1k\1v\x11\0\0\0"
    return [
        binary_call,
        compact_call,
        prefix_length(binary_call),
        prefix_length(compact_call),
        prefix_length(b"lock") + b"\1\0\0\0\1\0",
    ]


def build_sasl_seeds() -> list[bytes]:
    response = (
        b'charset=utf-8,username="dXNlcg==",realm="default",nonce="nonce",nc=00000001,cnonce="a\\"b",'
        b'digest-uri="null/default",maxbuf=65536,response=0123456789abcdef0123456789abcdef,qop=auth-conf,cipher="rc4"'
    )
    token = b"\x0e\0\1a\1b\1c\x89\1\2\3\4\5\6\4pass\x15HIVE_DELEGATION_TOKEN\0"
    return [
        b"\1" + prefix_length(b"PLAIN") + b"\5" + prefix_length(b"\0ann\0secret"),
        prefix_length(bytes(40)),
        response,
        token,
    ]


def read_secret_seeds() -> list[bytes]:
    options = re.findall(r"^([^#\s]+) = (.+)", re.sub("[«»]", "", read_text_files("secrets")), re.M)
    return [f"{key}\n{value}".encode() for key, value in options]


SEED_BUILDERS = {
    "framing": build_framing_seeds,
    "sasl": build_sasl_seeds,
    "filter": lambda: (
        [match.encode() for match in re.findall(r"^(?:> ?)?(.+)", read_text_files("filter/*"), re.M)]
        + [line.split("\t")[0].encode() for line in read_text_files("filter/kryo/expressions").splitlines()]
    ),
    "kryo": lambda: [
        bytes.fromhex(match) for match in re.findall(r"\t([0-9a-f]{40,})$", read_text_files("filter/kryo/*.tsv"), re.M)
    ],
    "ddl": lambda: [
        match.encode()
        for match in re.findall(r"\b(?:CREATE|ALTER|SHOW|DROP|USE) [^;]{1,900}", read_text_files("[fs]*/*"))
    ],
    "secrets": read_secret_seeds,
    "paimon-json": lambda: (
        read_paimon_files("schema-*") + read_paimon_files("snapshot-*") + [b"DECIMAL(9, 2) NOT NULL"]
    ),
    "paimon-avro": lambda: read_paimon_files("manifest-*"),
    "paimon-row": lambda: [b"\2\7\xc6" + struct.pack(">I", 2) + struct.pack("<QIIII", 0, 9, 24, 2, 40) + bytes(32)],
}

target, directory = sys.argv[1], Path(sys.argv[2])
directory.mkdir(parents=True, exist_ok=True)
for index, seed in enumerate(SEED_BUILDERS[target]()):
    (directory / f"seed-{index}").write_bytes(seed)
