#!/usr/bin/python3
# SPDX-License-Identifier: BSD-3-Clause
"""layers.py FILE...: checks that each C file includes only what its layer may use, that it is in
no circle of includes, and that no other file of the library defines one of its struct tags."""

import functools
import os
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

DATAPATH = "pipeline fib flow flow_table port drivers qdisc iface ip sched"
# Besides these, a layer may use itself and the public headers, and a library layer `base`.
MAY_USE = {
    "include": "",
    "base": "",
    "core": "",
    "cli": "core",
    "pipeline": "",
    "fib": "",
    "flow": "pipeline",
    "flow_table": "core pipeline flow",
    "port": "flow",
    "drivers": "port",
    "qdisc": "port",
    "iface": "core pipeline fib flow",
    "ip": "core pipeline fib flow iface",
    "sched": "port qdisc pipeline flow",
    # The api/ and cli/ folders of the layers above: their public calls and their commands.
    "front": f"core cli {DATAPATH}",
    "modules": f"core cli front {DATAPATH}",
    "engine": f"core front {DATAPATH}",
    "rfc2544": "port drivers",
    "usertools": "port drivers",
    "apps": "",
    "examples": "",
}
# A module may use another only if its meson.build refuses to build without that one.
MODULE_NEEDS = {"filter": "conntrack", "nat": "conntrack"}
OUTSIDE_THE_LIBRARY = ("include", "apps", "examples")
LIBRARY = ("include", "lib", "modules", "drivers")
TAG = re.compile(r"\b(?:struct|union|enum) (\w+) {")
INCLUDE = re.compile(r'\s*#\s*include\s*(["<])(.+?)[">]')


def layer_of(path: Path) -> str:
    if path.parts[0] == "lib" and path.parts[2] in ("api", "cli"):
        return "front"
    return path.parts[1] if path.parts[0] == "lib" else path.parts[0]


def resolve(name: str, quoted: bool, includer: Path) -> Path | None:
    """The project's header of that name, found as the compiler would."""
    folders = [str(includer.parent)] * quoted + ["include", "lib", "modules", "."]
    candidates = (Path(folder, name) for folder in folders)
    return next((Path(os.path.relpath(path)) for path in candidates if path.is_file()), None)


@functools.cache
def includes(path: Path) -> list[tuple[int, Path]]:
    """The project's headers that a file includes, each with the number of the line."""
    return [(number, header) for number, line in enumerate(path.read_text().splitlines(), 1)
            if (match := INCLUDE.match(line))
            and (header := resolve(match[2], match[1] == '"', path))]


def module_of(path: Path) -> str | None:
    return path.parts[1] if path.parts[0] == "modules" else None


def layer_faults(path: Path) -> Iterator[str]:
    layer, module = layer_of(path), module_of(path)
    if layer not in MAY_USE:
        yield f"{path}: {layer} is not a layer; add it to {sys.argv[0]}"
        return
    allowed = {layer, "include", *MAY_USE[layer].split()}
    if layer not in OUTSIDE_THE_LIBRARY:
        allowed.add("base")
    for number, header in includes(path):
        if layer_of(header) not in allowed:
            yield f"{path}:{number}: {layer} may not use {header}"
        elif module_of(header) not in (None, module, MODULE_NEEDS.get(module or "")):
            yield f"{path}:{number}: {header} belongs to a module that may be left out"


def circle_faults(path: Path) -> Iterator[str]:
    trails, seen = [[path]], {path}
    for trail in trails:
        for _, header in includes(trail[-1]):
            if header == path:
                yield f"{path}: includes go in a circle: {' > '.join(map(str, [*trail, path]))}"
                return
            if header not in seen:
                seen.add(header)
                trails.append([*trail, header])


@functools.cache
def definers() -> dict[str, list[Path]]:
    """For each tag, the files of the library that define it."""
    files = defaultdict(list)
    for path in sorted(path for folder in LIBRARY for path in Path(folder).rglob("*.[ch]")):
        for tag in set(TAG.findall(path.read_text())):
            files[tag].append(path)
    return files


def tag_faults(path: Path) -> Iterator[str]:
    for tag, files in definers().items():
        if path in files and len(files) > 1:
            others = ", ".join(str(other) for other in files if other != path)
            yield f"{path}: the tag {tag} is also defined in {others}"


def main() -> int:
    found = [fault for path in map(Path, sys.argv[1:]) if layer_of(path) != "tests"
             for check in (layer_faults, circle_faults, tag_faults) for fault in check(path)]
    for fault in found:
        print(fault)
    return int(bool(found))


if __name__ == "__main__":
    sys.exit(main())
