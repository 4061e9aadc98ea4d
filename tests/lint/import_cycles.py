"""Fails if files under src/ import each other in a cycle. Usage: import_cycles.py [SOURCE_DIRECTORY]

File A has an edge to file B if A names an item that B defines: in a private `use`, or by a path in its code, such as
`crate::b::Item`, `b::Item` or an imported `Item`. Re-exports and globs are followed to the defining file.

- `mod child;` and `pub use child::Item;` are not edges. A parent has an edge to its child only if it uses the item.
- `use super::Item;` is an edge to the file that defines `Item`. If the parent defines `Item` and uses an item of
  the child, the two files form a cycle.
- Comments, string literals, and items and modules under `#[cfg(test)]` are ignored.
- The check reads paths, not types. A method call is not an edge, so one type's `impl` blocks may span files. Items
  that a macro defines belong to the module through which they are named.
"""

import graphlib
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

# Each set holds the files of one recursive grammar, which may import each other.
RECURSIVE_GRAMMARS = [{f"flink/expression/{name}.rs" for name in ("mod", "parser", "builder", "call", "literal")}]

type ItemPath = tuple[str, ...]
type Graph = dict[str, set[str]]

COMMENT_OR_LITERAL_PATTERN = re.compile(
    r"""//[^\n]*|/\*.*?\*/|\bb?r(\#*)".*?"\1|"(?:\\.|[^"\\])*"|'(?:\\.[^']*|[^'\\])'""", re.DOTALL
)
# Relies on rustfmt: an item ends with its first line, or at the next closing bracket with the same indentation.
TEST_ITEM_PATTERN = re.compile(
    r"^( *)#\[cfg\(test\)\]\n(?: *#\[.*\n)*(?:.*[;,}]$|(?s:.*?)^\1[}\])][;,]?$)", re.MULTILINE
)
MODULE_DECLARATION_PATTERN = re.compile(r"\bmod (\w+);")
USE_DECLARATION_PATTERN = re.compile(r"^ *(pub(?:\([^)]*\))? )?use ([^;]+);", re.MULTILINE)
DEFINITION_PATTERN = re.compile(
    r"^(?:pub(?:\([^)]*\))? )?(?:(?:async|const|unsafe) )*(?:fn|struct|enum|trait|type|const|static|mod) (\w+)",
    re.MULTILINE,
)
CODE_PATH_PATTERN = re.compile(r"(?<!\w)(?<!::)(?<![^.]\.)[A-Za-z_]\w*(?:::\w+)*")


@dataclass
class Module:
    file_name: str
    parent: Module | None
    children: dict[str, Module] = field(default_factory=dict)
    definitions: set[str] = field(default_factory=set)
    imports: dict[str, ItemPath] = field(default_factory=dict)
    globs: list[ItemPath] = field(default_factory=list)
    used_paths: set[ItemPath] = field(default_factory=set)


def expand_use_tree(text: str) -> Iterator[tuple[str, ItemPath]]:
    """Yields the local name and the path of each import in `text`, such as `a::{b, c as d}`."""
    prefixes: list[ItemPath] = [()]
    for entry, delimiter in re.findall(r"([^{},]*)([{},])", text + ","):
        path_text, _, alias = entry.strip().partition(" as ")
        path = prefixes[-1] + tuple(re.findall(r"\w+|\*", path_text))
        if delimiter == "{":
            prefixes.append(path)
            continue
        if path_text:
            path = path[:-1] if path[-1] == "self" else path
            yield alias or path[-1], path
        if delimiter == "}":
            prefixes.pop()


def load_module(source_directory: Path, file: Path, parent: Module | None) -> Module:
    module = Module(file.relative_to(source_directory).as_posix(), parent)
    code = TEST_ITEM_PATTERN.sub("", COMMENT_OR_LITERAL_PATTERN.sub("", file.read_text(encoding="utf-8")))
    directory = file.parent if file.name in ("lib.rs", "mod.rs") else file.with_suffix("")
    for name in MODULE_DECLARATION_PATTERN.findall(code):
        child_file = directory / f"{name}.rs"
        child_file = child_file if child_file.exists() else directory / name / "mod.rs"
        module.children[name] = load_module(source_directory, child_file, module)
    for visibility, tree in USE_DECLARATION_PATTERN.findall(code):
        for name, path in expand_use_tree(tree):
            if name == "*":
                module.globs.append(path[:-1])
                continue
            module.imports[name] = path
            if not visibility:
                module.used_paths.add(path)
    code = MODULE_DECLARATION_PATTERN.sub("", USE_DECLARATION_PATTERN.sub("", code))
    module.definitions.update(DEFINITION_PATTERN.findall(code))
    module.used_paths.update(tuple(path.split("::")) for path in CODE_PATH_PATTERN.findall(code))
    return module


def resolve_path(module: Module, path: ItemPath, visited: frozenset[tuple[str, str]]) -> tuple[Module, bool] | None:
    """Returns the module that `path` leads to from `module`, and whether `path` names an item in it.

    Returns None for a local variable or a name from another crate. `visited` stops recursion through mutual globs.
    """
    is_item = False
    for index, name in enumerate(path):
        target = resolve_name(module, name, visited)
        if target is None:
            return (module, True) if index > 0 else None
        module, is_item = target
        if is_item:
            break
    return module, is_item


def resolve_name(module: Module, name: str, visited: frozenset[tuple[str, str]]) -> tuple[Module, bool] | None:
    if name == "self":
        return module, False
    if name == "super" and module.parent:
        return module.parent, False
    if name == "crate":
        return resolve_name(module.parent, name, visited) if module.parent else (module, False)
    if name in module.children:
        return module.children[name], False
    if name in module.definitions:
        return module, True
    if (module.file_name, name) in visited:
        return None
    visited |= {(module.file_name, name)}
    if name in module.imports:
        return resolve_path(module, module.imports[name], visited)
    for glob in module.globs:
        match resolve_path(module, glob, visited):
            case (source, False) if target := resolve_name(source, name, visited):
                return target
    return None


def build_graph(module: Module) -> Graph:
    targets = filter(None, (resolve_path(module, path, frozenset()) for path in module.used_paths))
    graph = {module.file_name: {target.file_name for target, is_item in targets if is_item and target is not module}}
    for child in module.children.values():
        graph |= build_graph(child)
    return graph


def find_cycles(graph: Graph, exempt_groups: list[set[str]]) -> Iterator[list[str]]:
    """Yields cycles until none remains. The files of each of `exempt_groups` count as one node."""
    nodes = {file_name: f"{min(group)} (exempt group)" for group in exempt_groups for file_name in group}
    edges: dict[str, list[str]] = {}
    for file_name, targets in sorted(graph.items()):
        node = nodes.get(file_name, file_name)
        edges[node] = sorted({*edges.get(node, []), *(nodes.get(target, target) for target in targets)} - {node})
    while True:
        try:
            graphlib.TopologicalSorter(edges).prepare()
            return
        except graphlib.CycleError as error:
            cycle = error.args[1][::-1]
            edges[cycle[0]].remove(cycle[1])
            yield cycle


def main() -> int:
    source_directory = Path(sys.argv[1] if len(sys.argv) > 1 else "src")
    graph = build_graph(load_module(source_directory, source_directory / "lib.rs", None))
    cycles = list(find_cycles(graph, RECURSIVE_GRAMMARS))
    for cycle in cycles:
        print(f"import cycle in {source_directory}: {' -> '.join(cycle)}", file=sys.stderr)
    return 1 if cycles else 0


if __name__ == "__main__":
    sys.exit(main())
