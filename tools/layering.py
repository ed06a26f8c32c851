"""Holds each folder under src/ to what it may use. Each rule yields its faults, one line for each."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

import graphlib

# These get their variables from Config, so that what a command does follows from that one value.
WITHOUT_VARIABLES = ("check", "cluster", "describe", "export", "pipeline", "project")

MODULE = re.compile(r"^\s*module\(([^)]*)\)", re.MULTILINE)
INCLUDE = re.compile(r'\s*#\s*include\s*"([^"/]+)/')
# A method of that name asks an object, such as Config, and not the process.
VARIABLE = re.compile(r"(?<!\.)(?<!->)\b(variable|getenv)\s*\(")


def modules(root: Path) -> dict[str, list[str]]:
    """What each module links, less the libraries that are not ours."""
    text = re.sub(r"#.*", "", (root / "CMakeLists.txt").read_text())
    links = {name: rest for name, *rest in map(str.split, MODULE.findall(text))}
    return {name: [other for other in others if other in links] for name, others in links.items()}


def reachable(links: dict[str, list[str]], start: str) -> set[str]:
    found: set[str] = set()
    waiting = [start]
    while waiting:
        name = waiting.pop()
        if name not in found:
            found.add(name)
            waiting += links[name]
    return found


def code_lines(root: Path, folder: str) -> Iterator[tuple[str, str]]:
    """Each line of a folder's C++ that is not a comment, after its place as "file:line"."""
    for file in sorted((root / "src" / folder).rglob("*.[ch]pp")):
        for number, line in enumerate(file.read_text(encoding="utf-8").split("\n"), 1):
            if not line.lstrip().startswith("//"):
                yield f"{file.relative_to(root)}:{number}", line


def cycles(root: Path) -> Iterator[str]:
    """CMake accepts a cycle of static libraries, and each folder in one could then include all the others."""
    try:
        graphlib.TopologicalSorter(modules(root)).prepare()
    except graphlib.CycleError as error:
        yield f"CMakeLists.txt: these modules form a cycle: {' -> '.join(reversed(error.args[1]))}"


def stray_includes(root: Path) -> Iterator[str]:
    links = modules(root)
    for folder in sorted(path.name for path in (root / "src").iterdir() if path.is_dir()):
        if folder not in links:
            yield f"src/{folder}: CMakeLists.txt has no module({folder} ...) for this folder"
            continue
        allowed = reachable(links, folder)
        for place, line in code_lines(root, folder):
            include = INCLUDE.match(line)
            if include and include[1] not in allowed:
                yield f"{place}: {folder} may not include from {include[1]}; see module({folder} ...) in CMakeLists.txt"


def variable_reads(root: Path) -> Iterator[str]:
    for folder in WITHOUT_VARIABLES:
        for place, line in code_lines(root, folder):
            call = VARIABLE.search(line)
            if call:
                yield f"{place}: {folder} may not call {call[1]}(); take the value from Config"


def faults(root: Path) -> list[str]:
    return [*cycles(root), *stray_includes(root), *variable_reads(root)]
