#!/usr/bin/python3
# SPDX-License-Identifier: BSD-3-Clause
"""Records in lib/abi.txt what libweft.so exports, and the size of each public struct."""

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


def sizes() -> set[str]:
    headers = sorted((ROOT / "include/weft").glob("*.h"))
    structs = [struct for header in headers
               for struct in re.findall(r"^(struct \w+) {", header.read_text(), re.MULTILINE)
               if struct != "struct weft_bpf_handle"]  # exists for eBPF programs only
    with tempfile.TemporaryDirectory() as folder:
        source, program = Path(folder, "sizes.c"), Path(folder, "sizes")
        source.write_text(
            "".join(f"#include <weft/{header.name}>\n" for header in headers) + "int main(void) {"
            + "".join(f'printf("{struct} %zu\\n", sizeof({struct}));' for struct in structs) + "}")
        output("cc", source, "-o", program, f"-I{ROOT}/include",
               *output("pkg-config", "--cflags", "libdpdk").split())
        return set(output(program).splitlines())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="only say what differs")
    check = parser.parse_args().check
    if not LIBRARY.exists():
        sys.exit(f"{LIBRARY} is missing: build it, or set WEFT_BUILD")

    recorded, built = set(RECORD.read_text().splitlines()[1:]), symbols() | sizes()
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
