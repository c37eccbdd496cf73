#!/usr/bin/python3
# SPDX-License-Identifier: BSD-3-Clause
"""layers.py FILE...: checks that each C file includes only what its layer may use."""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

DATAPATH = "pipeline fib flow port drivers qdisc iface ip sched"
# Besides these, a layer may use itself and the public headers, and a library layer `base`.
MAY_USE = {
    "include": "",
    "base": "",
    "core": "",
    "cli": "core",
    "pipeline": "",
    "fib": "",
    "flow": "pipeline",
    "port": "flow",
    "drivers": "port",
    "qdisc": "port",
    "iface": "core pipeline fib flow",
    "ip": "core pipeline fib flow iface",
    "sched": "port qdisc pipeline flow",
    # The api/ and cli/ folders of the layers above: their public calls and their commands.
    "front": f"core cli {DATAPATH}",
    "modules": f"core cli {DATAPATH}",
    "engine": f"core cli {DATAPATH}",
    "rfc2544": "port drivers",
    "usertools": "port drivers",
    "apps": "",
    "examples": "",
}
OUTSIDE_THE_LIBRARY = ("include", "apps", "examples")
INCLUDE = re.compile(r'\s*#\s*include\s*["<](.+?)[">]')


def layer_of(path: Path) -> str:
    if path.parts[0] == "lib" and path.parts[2] in ("api", "cli"):
        return "front"
    return path.parts[1] if path.parts[0] == "lib" else path.parts[0]


def resolve(name: str, includer: Path) -> Path | None:
    """The project's header of that name, found as the compiler would."""
    folders = (str(includer.parent), "include", "lib", "modules", ".")
    candidates = (Path(folder, name) for folder in folders)
    return next((Path(os.path.relpath(path)) for path in candidates if path.is_file()), None)


def faults(path: Path) -> Iterator[str]:
    layer = layer_of(path)
    if layer == "tests":
        return
    if layer not in MAY_USE:
        yield f"{path}: {layer} is not a layer; add it to {sys.argv[0]}"
        return
    allowed = {layer, "include", *MAY_USE[layer].split()}
    if layer not in OUTSIDE_THE_LIBRARY:
        allowed.add("base")
    for number, line in enumerate(path.read_text().splitlines(), 1):
        header = resolve(match[1], path) if (match := INCLUDE.match(line)) else None
        if header and layer_of(header) not in allowed:
            yield f"{path}:{number}: {layer} may not use {header}"


def main() -> int:
    found = [fault for name in sys.argv[1:] for fault in faults(Path(name))]
    for fault in found:
        print(fault)
    return int(bool(found))


if __name__ == "__main__":
    sys.exit(main())
