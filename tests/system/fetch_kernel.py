#!/usr/bin/python3 -B
"""Unpacks Debian's kernel into the cache, once, for the QEMU guest. Tests have no network."""

import lzma
import os
import re
import subprocess
import tempfile
from pathlib import Path

from harness.guest import KERNEL

MODULES = ("drivers/vfio", "drivers/virtio", "drivers/net/virtio_net.*",
           "drivers/net/net_failover.*", "net/core/failover.*", "net/9p", "fs/9p", "fs/netfs",
           "fs/fscache", "virt/lib", "drivers/net/tun.*", "drivers/net/vrf.*")


def download(folder):
    depends = subprocess.check_output(["apt-cache", "depends", "linux-image-amd64"], text=True)
    package = re.search(r"Depends: (linux-image-\d\S+)", depends)[1]
    subprocess.run(["apt-get", "-qq", "-o", "Acquire::Retries=3", "-o", "APT::Sandbox::User=root",
                    "download", package], cwd=folder, check=True)
    return next(folder.glob("*.deb"))


def unpack(package, folder):
    with subprocess.Popen(["dpkg-deb", "--fsys-tarfile", package], stdout=subprocess.PIPE) as deb:
        subprocess.run(["tar", "-x", "--no-same-owner", "-C", folder, "--wildcards",
                        "./boot/vmlinuz-*", "./lib/modules/*/modules.*",
                        *(f"./lib/modules/*/kernel/{name}" for name in MODULES)],
                       stdin=deb.stdout, check=True)
    compressed = next(folder.glob("boot/vmlinuz-*"))
    subprocess.run(["/sbin/depmod", "-b", folder, compressed.name.removeprefix("vmlinuz-")],
                   check=True)
    # An emulated CPU would take seconds to decompress it.
    image = compressed.read_bytes()
    elf = lzma.LZMADecompressor().decompress(image[image.index(b"\xfd7zXZ\0"):])
    (folder / "vmlinux").write_bytes(elf)


def main():
    if all(any(KERNEL.glob(f"lib/modules/*/kernel/{name}")) for name in MODULES):
        return
    KERNEL.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=KERNEL.parent) as scratch:
        try:
            package = download(Path(scratch))
        except (subprocess.CalledProcessError, TypeError):  # the lists are missing or stale
            subprocess.run(["sudo"] * (os.geteuid() != 0) + ["apt-get", "-qq", "update"])
            package = download(Path(scratch))
        draft = Path(scratch, "draft")
        draft.mkdir()
        unpack(package, draft)
        if KERNEL.exists():
            KERNEL.rename(Path(scratch, "old"))
        draft.rename(KERNEL)


if __name__ == "__main__":
    main()
