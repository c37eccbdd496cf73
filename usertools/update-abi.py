#!/usr/bin/python3
# SPDX-License-Identifier: BSD-3-Clause
"""Records in lib/abi.txt what a built program depends on: the symbols of libweft.so, the size of
each public struct, the offset and size of each field, and the value of each constant."""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
RECORD = ROOT / "lib/abi.txt"
LIBRARY = Path(os.environ.get("WEFT_BUILD", ROOT / "build")) / "libweft.so"
NOTICE = "# Written by usertools/update-abi.py. doc/embedding.md says what may change.\n"


def output(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


def symbols() -> set[str]:
    listing = output("nm", "--dynamic", "--defined-only", "--format=just-symbols", LIBRARY)
    return {f"symbol {name}" for name in listing.split()
            if not name.startswith("__")}  # a sanitizer's


def fields(body: str) -> list[str]:
    """New fields come out of `reserved`, so that one may move."""
    declarations = re.sub(r"\(\*(\w+)\)\([^;]*", r"\1", body)  # pointers to functions
    return [name for name in re.findall(r"(\w+)(?:\[\w+\])?[,;]", declarations)
            if name != "reserved"]


def expressions(header: str) -> dict[str, list[str]]:
    """For each line of the record, the C expressions that give its numbers."""
    text = re.sub(r"/\*.*?\*/|#ifdef __bpf__.*?#e(lse|ndif)", "", header, flags=re.DOTALL)
    lines = {}
    for struct, body in re.findall(r"^(struct \w+) {(.*?)^}", text, re.MULTILINE | re.DOTALL):
        lines[struct] = [f"sizeof({struct})"]
        for field in fields(body):
            lines[f"{struct}.{field}"] = [f"offsetof({struct}, {field})",
                                          f"sizeof((({struct} *)0)->{field})"]
    for name in re.findall(r"^(?:\t|#define )(WEFT_\w+)(?:,| = | [(\dU])", text, re.MULTILINE):
        lines[f"constant {name}"] = [name]
    return lines


def layout() -> set[str]:
    headers = sorted((ROOT / "include/weft").glob("*.h"))
    statements = [
        f'printf("{line}{" %lld" * len(numbers)}\\n", (long long){", (long long)".join(numbers)});'
        for header in headers for line, numbers in expressions(header.read_text()).items()]
    with tempfile.TemporaryDirectory() as folder:
        source, program = Path(folder, "layout.c"), Path(folder, "layout")
        source.write_text("".join(f"#include <weft/{header.name}>\n" for header in headers)
                          + "int main(void) {" + "\n".join(statements) + "}")
        output("cc", source, "-o", program, f"-I{ROOT}/include",
               *output("pkg-config", "--cflags", "libdpdk").split())
        return set(output(program).splitlines())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="only say what differs")
    check = parser.parse_args().check
    if not LIBRARY.exists():
        sys.exit(f"{LIBRARY} is missing: build it, or set WEFT_BUILD")

    recorded, built = set(RECORD.read_text().splitlines()[1:]), symbols() | layout()
    for line in sorted(recorded - built):
        print(f"gone, which breaks programs built for a release that had it: {line}")
    for line in sorted(built - recorded):
        print(f"new: {line}")
    if not check:
        RECORD.write_text(NOTICE + "".join(f"{line}\n" for line in sorted(built)))
    elif built != recorded:
        sys.exit(f"{RECORD} differs: if this is meant, run usertools/update-abi.py")
    return 0


if __name__ == "__main__":
    sys.exit(main())
