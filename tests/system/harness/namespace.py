"""Network namespaces. They have no name and no way out, and end with their last user."""

import contextlib
import ctypes
import os
import socket
from pathlib import Path

from .process import run

CLONE_NEWUSER, CLONE_NEWNET = 0x10000000, 0x40000000

_libc = ctypes.CDLL(None, use_errno=True)


def _call(name, *arguments):
    if getattr(_libc, name)(*arguments) != 0:
        raise OSError(ctypes.get_errno(), f"{name}: {os.strerror(ctypes.get_errno())}; "
                      "run as root, or allow unprivileged user namespaces")


def _open_current():
    return os.open("/proc/thread-self/ns/net", os.O_RDONLY)


def isolate():
    """Moves this process to an empty namespace for good. An ordinary user becomes root there."""
    uid, gid = os.geteuid(), os.getegid()
    if uid != 0:
        _call("unshare", CLONE_NEWUSER)
        for name, text in ("setgroups", "deny"), ("uid_map", f"0 {uid} 1"), \
                          ("gid_map", f"0 {gid} 1"):
            Path("/proc/self", name).write_text(text)
    _call("unshare", CLONE_NEWNET)
    os.environ["PATH"] += ":/usr/sbin:/sbin"
    ip("link set lo up")


def ip(commands):
    """Runs lines of iproute2 commands in the current namespace."""
    return run("ip -batch -", input=commands + "\n").stdout


def sysctl(name, value):
    """Sets a name below /proc/sys/net, such as "ipv4/ip_forward", in the current namespace."""
    Path("/proc/sys/net", name).write_text(f"{value}\n")


@contextlib.contextmanager
def _returning():
    home = _open_current()
    try:
        yield
    finally:
        _call("setns", home, CLONE_NEWNET)
        os.close(home)


class Namespace:
    def __init__(self):
        with _returning():
            _call("unshare", CLONE_NEWNET)
            self._fd = _open_current()
            ip("link set lo up")
        self.path = f"/proc/{os.getpid()}/fd/{self._fd}"  # for `ip link set ... netns PATH`

    def close(self):
        os.close(self._fd)

    @contextlib.contextmanager
    def entered(self):
        """Sockets and processes that this thread makes inside the block stay in the namespace."""
        with _returning():
            _call("setns", self._fd, CLONE_NEWNET)
            yield self

    def run(self, command, **options):
        with self.entered():
            return run(command, **options)

    def ip(self, commands):
        with self.entered():
            return ip(commands)

    def sysctl(self, name, value):
        with self.entered():
            sysctl(name, value)

    def socket(self, *arguments):
        with self.entered():
            return socket.socket(*arguments)
