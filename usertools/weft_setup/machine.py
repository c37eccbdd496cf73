# SPDX-License-Identifier: BSD-3-Clause
"""The kernel, as seen through /sys, /proc and /dev. Every change goes through Machine."""

import contextlib
import os
import pwd
import subprocess
from pathlib import Path


class SetupError(Exception):
    """Its message names the cause and the cure."""


def read(path: Path) -> str:
    """The text of a file, or "" if the kernel has no such file."""
    try:
        return path.read_text(errors="replace").strip()
    except FileNotFoundError:
        return ""


def link_name(path: Path) -> str:
    return path.resolve().name if path.is_symlink() else ""


def user_name() -> str:
    with contextlib.suppress(KeyError):
        return pwd.getpwuid(os.getuid()).pw_name
    return str(os.getuid())


class Machine:
    def __init__(self, root: Path = Path("/")) -> None:
        self.root = root

    def path(self, name: str) -> Path:
        return self.root / name.lstrip("/")

    def write(self, path: Path, text: str) -> None:
        path.write_text(text + "\n")

    def run(self, *command: str) -> str:
        search = os.environ.get("PATH", os.defpath) + ":/usr/sbin:/sbin"
        try:
            done = subprocess.run(command, capture_output=True, text=True, check=False,
                                  env={**os.environ, "PATH": search})
        except FileNotFoundError:
            raise SetupError(f"the program {command[0]} is missing: install it") from None
        if done.returncode != 0:
            raise SetupError(f"`{' '.join(command)}` failed: {done.stderr.strip()}")
        return done.stdout

    def give(self, path: Path, uid: int) -> None:
        os.chown(path, uid, -1)

    def can_use(self, path: Path) -> bool:
        return os.access(path, os.R_OK | os.W_OK)

    def is_root(self) -> bool:
        return os.geteuid() == 0

    def users_of(self, path: Path) -> list[str]:
        """The processes that have a file open, among those that the caller may inspect."""
        users = []
        for process in self.path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if any(_leads_to(fd, path) for fd in (process / "fd").iterdir()):
                    users.append(f"{read(process / 'comm')} (process {process.name})")
        return users


def _leads_to(link: Path, path: Path) -> bool:
    try:
        return link.readlink() == path
    except OSError:  # closed meanwhile
        return False
