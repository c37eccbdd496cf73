#!/usr/bin/python3
# SPDX-License-Identifier: BSD-3-Clause
"""Writes the pages of doc/ that come from the program's own tables. The diagram needs Graphviz."""

import argparse
import hashlib
import itertools
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
DOC = ROOT / "doc"
PROGRAM = Path(os.environ.get("WEFT_BUILD", ROOT / "build")) / "apps/weft-l3fwd"
NOTICE = "<!-- Written by usertools/update-docs.py. -->\n"


def ask(command: str) -> str:
    return subprocess.check_output([PROGRAM, "--check", "-e", command], text=True)


def ask_help(*words: str) -> list[dict[str, str]]:
    # A running router would answer with the commands of its own build.
    rows: list[dict[str, str]] = json.loads(subprocess.check_output(
        [PROGRAM.with_name("weftctl"), "--socket", os.devnull, "--json", "help", *words]))
    return rows


def command_reference() -> str:
    summaries = {row["noun"]: row["summary"] for row in ask_help()}
    page = (f"{NOTICE}# Command reference\n\nThis is what `weftctl help` says. "
            "[commands.md](commands.md) has the rules of the language.\n\n"
            "| Noun | For |\n|---|---|\n")
    page += "".join(f"| [{noun}](#{noun}) | {text} |\n" for noun, text in summaries.items())
    for noun, commands in itertools.groupby(ask_help("all"), lambda row: row["noun"]):
        page += f"\n## {noun}\n"
        for row in commands:
            synopsis = " ".join(filter(None, (noun, row["verb"], row["usage"])))
            page += f"\n    {synopsis}\n\n{row['help']}\n"
    return page


def drop_reasons() -> str:
    rows = (line.split(None, 2) for line in ask("stats drops").splitlines()[1:])
    return (f"{NOTICE}# Drop reasons\n\nEvery packet that is lost is counted under one reason. "
            "`weftctl stats drops` gives them with their\ncounts. [Filters](filters.md#fragments), "
            "[eBPF](ebpf.md#verdicts), [policers](qdiscs.md#policing),\n"
            "the [firewall](firewall.md#when-the-table-is-full), [NAT](nat.md#monitoring),\n"
            "the [mirror](linux-mirror.md#traffic-for-the-router) and your own stages add theirs "
            "to these."
            "\n\n| Reason | Meaning |\n|---|---|\n"
            + "".join(f"| `{reason}` | {meaning} |\n" for reason, _, meaning in rows))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="only say what is stale")
    check = parser.parse_args().check
    if not PROGRAM.exists():
        sys.exit(f"{PROGRAM} is missing: build it, or set WEFT_BUILD")

    graph, drawing = ask("pipeline show dot"), DOC / "pipeline.svg"
    pages = {DOC / "command-reference.md": command_reference(),
             DOC / "drop-reasons.md": drop_reasons()}
    stale = [path for path, text in pages.items() if not path.exists() or path.read_text() != text]
    # Each release of Graphviz draws a little differently, so the drawing names its source instead.
    stamp = f"<!-- pipeline show dot: {hashlib.sha256(graph.encode()).hexdigest()} -->\n"
    if not drawing.exists() or not drawing.read_text().endswith(stamp):
        stale.append(drawing)

    for path in stale:
        if check:
            print(f"{path} is stale: build, then run usertools/update-docs.py", file=sys.stderr)
        elif path != drawing:
            path.write_text(pages[path])
        elif shutil.which("dot"):
            path.write_text(
                subprocess.check_output(["dot", "-Tsvg"], input=graph, text=True) + stamp)
        else:
            sys.exit("dot is missing: install the package graphviz")
    return int(check and bool(stale))


if __name__ == "__main__":
    sys.exit(main())
