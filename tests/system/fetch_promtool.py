#!/usr/bin/python3 -B
"""Unpacks promtool into the cache, once. To install Debian's package would start a server."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

CACHED = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "weft/promtool"
PROMTOOL = Path(shutil.which("promtool") or CACHED)


def main():
    if PROMTOOL.exists():
        return
    CACHED.parent.mkdir(parents=True, exist_ok=True)
    # Debian 13 has promtool in a package of its own.
    apart = subprocess.run(["apt-cache", "show", "promtool"], capture_output=True).stdout
    with tempfile.TemporaryDirectory(dir=CACHED.parent) as scratch:
        download = ["apt-get", "-qq", "-o", "Acquire::Retries=3", "-o", "APT::Sandbox::User=root",
                    "download", "promtool" if apart else "prometheus"]
        if subprocess.run(download, cwd=scratch).returncode:  # the lists are missing or stale
            subprocess.run(["sudo"] * (os.geteuid() != 0) + ["apt-get", "-qq", "update"])
            subprocess.run(download, cwd=scratch, check=True)
        subprocess.run(["dpkg-deb", "-x", next(Path(scratch).glob("*.deb")), scratch], check=True)
        Path(scratch, "usr/bin/promtool").rename(CACHED)


if __name__ == "__main__":
    main()
