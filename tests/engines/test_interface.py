"""`thrift-idl/` and docs/reference/methods.md match the Thrift interface in Hive's released jars."""

import re
from collections import defaultdict
from functools import cache

import pytest

from harness.classpaths import METASTORE_APIS
from harness.process import run_command
from harness.skep import PROJECT_ROOT

JAVA_TYPES = {
    **dict.fromkeys(("String", "ByteBuffer", "byte[]", "binary"), "string"),
    **dict.fromkeys(("boolean", "Boolean"), "bool"),
    **dict.fromkeys(("int", "Integer"), "i32"),
    **dict.fromkeys(("long", "Long"), "i64"),
    **dict.fromkeys(("short", "Short"), "i16"),
    **{name: name.lower() for name in ("Byte", "Double", "List", "Set", "Map")},
}

# The fields whose type differs between Hive's releases. Skep declares the newer type.
CONFLICTING_FIELDS = {
    "2.3": {"Table.16", "InsertEventRequestData.1", "GetOpenTxnsResponse.2", "get_partition_names_result.1"},
}


def normalize_type(type_name):
    return re.sub(r"\w+(\[\])?", lambda match: JAVA_TYPES.get(match[0], match[0]), type_name.replace(" ", ""))


@cache
def load_hive_interface(release):
    """Returns the structs of Hive `release`, as {name: {id: (type, is_required)}}, and its enums."""
    api = METASTORE_APIS[release]
    structs, enums = {}, defaultdict(dict)
    for line in run_command(
        api.build_command("InterfaceFacts", classpath_prefix=[api.compile("InterfaceFacts.java")])
    ).splitlines():
        match line.split():
            case ["struct", name]:
                structs[name] = {}
            case ["field", name, field_id, type_name, required]:
                structs[name][int(field_id)] = (normalize_type(type_name), required == "true")
            case ["value", name, value, number]:
                enums[name][value] = int(number)
    return structs, enums


def parse_fields(text):
    matches = re.findall(r"(\d+): (optional |required |)([\w<>]+(?:, [\w<>]+>)?) \w+", text)
    return {
        int(field_id): (normalize_type(type_name), requiredness != "optional ")
        for field_id, requiredness, type_name in matches
    }


@cache
def load_skep_interface():
    """Returns Skep's structs, as {name: {id: (type, is_always_written)}}, and its enums.

    As in Java, each method has an `_args` struct and a `_result` struct.
    """
    extension_prefixes = ("skep", "stored")
    files = [
        path for path in (PROJECT_ROOT / "thrift-idl").glob("*.thrift") if not path.stem.startswith(extension_prefixes)
    ]
    text = re.sub(r"//.*", "", "\n".join(path.read_text() for path in files))
    structs, enums = {}, {}
    for kind, name, body in re.findall(r"(\w+) (\w+) \{(.*?)\}", text, re.DOTALL):
        if kind == "enum":
            enums[name] = {value: int(number) for value, number in re.findall(r"(\w+) = (\d+)", body)}
        elif kind != "service":
            structs[name] = parse_fields(body)
        else:
            declarations = re.findall(
                r"^  (oneway |)(\S.*?) (\w+)\(([^)]*)\)(\s+throws \([^)]*\))?", body, re.MULTILINE
            )
            for oneway, result, method, arguments, throws in declarations:
                structs[f"{method}_args"] = parse_fields(arguments)
                if not oneway:
                    success = {} if result == "void" else {0: (normalize_type(result), True)}
                    structs[f"{method}_result"] = success | parse_fields(throws)
    return structs, enums


def get_method_names(structs):
    return {name.removesuffix("_args") for name in structs if name.endswith("_args")}


@pytest.mark.parametrize("release", METASTORE_APIS)
def test_field_ids_types_and_exceptions_match_hive(release):
    (skep_structs, skep_enums), (hive_structs, hive_enums) = load_skep_interface(), load_hive_interface(release)
    assert len(get_method_names(skep_structs) & get_method_names(hive_structs)) > 120
    differing_fields = {
        f"{name}.{field_id}"
        for name in skep_structs.keys() & hive_structs.keys()
        for field_id in skep_structs[name].keys() & hive_structs[name].keys()
        if skep_structs[name][field_id][0] != hive_structs[name][field_id][0]
    }
    assert differing_fields == CONFLICTING_FIELDS.get(release, set())
    for name in skep_enums.keys() & hive_enums.keys():
        assert hive_enums[name].items() <= skep_enums[name].items()
    for name in skep_structs.keys() & hive_structs.keys():
        if name.endswith("_result"):
            assert hive_structs[name].keys() <= skep_structs[name].keys(), name


@pytest.mark.parametrize("release", METASTORE_APIS)
def test_each_field_that_hive_requires_is_always_written(release):
    skep_structs, hive_structs = load_skep_interface()[0], load_hive_interface(release)[0]
    # Skep never populates a struct that is declared without fields.
    missing_fields = {
        f"{name}.{field_id}"
        for name in skep_structs.keys() & hive_structs.keys()
        for field_id, (_, required) in hive_structs[name].items()
        if required
        and skep_structs[name]
        and not name.endswith("Request")
        and not skep_structs[name].get(field_id, ("", False))[1]
    }
    assert missing_fields <= CONFLICTING_FIELDS.get(release, set())


def test_every_declared_field_is_in_some_release():
    known_fields = {
        (name, field_id)
        for release in METASTORE_APIS
        for name, fields in load_hive_interface(release)[0].items()
        for field_id in fields
    }
    assert {
        (name, field_id) for name, declared_fields in load_skep_interface()[0].items() for field_id in declared_fields
    } <= known_fields


def test_the_method_reference_lists_each_method_with_its_hive_releases():
    documented_methods = {}
    for releases, names in re.findall(
        r"^\|[^|]*\| ([\d., ]+) \| (`.*`) \|$", (PROJECT_ROOT / "docs/reference/methods.md").read_text(), re.M
    ):
        documented_methods |= dict.fromkeys(re.findall(r"`(\w+)`", names), releases)
    assert documented_methods == {
        method: ", ".join(
            release for release in METASTORE_APIS if method in get_method_names(load_hive_interface(release)[0])
        )
        for method in get_method_names(load_skep_interface()[0])
    }
