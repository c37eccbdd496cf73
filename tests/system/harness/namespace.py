"""Network namespaces. They have no name and no way out, and end with their last user."""

import contextlib
import ctypes
import fcntl
import os
import re
import socket
import struct
from pathlib import Path

from .process import run

CLONE_NEWUSER, CLONE_NEWNET = 0x10000000, 0x40000000
SIOCGIFFLAGS, SIOCETHTOOL, ETHTOOL_GLINK = 0x8913, 0x8946, 0xa
IFF_UP, IFF_RUNNING = 0x1, 0x40

_namespaces = set()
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


def _activate_links():
    """
    A veth drops what it sends until Linux has noticed that its peer is up, which can take a second.
    Since Linux 6.8, asking for the link's state makes it notice at once.
    """
    request = (ctypes.c_uint32 * 2)(ETHTOOL_GLINK)
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as asker:
        for _, name in socket.if_nameindex():
            ifreq = struct.pack("16sP16x", os.fsencode(name), ctypes.addressof(request))
            with contextlib.suppress(OSError):  # The link has gone, or cannot tell.
                flags, = struct.unpack_from("H", fcntl.ioctl(asker, SIOCGIFFLAGS, ifreq), 16)
                if flags & (IFF_UP | IFF_RUNNING) == IFF_UP:
                    fcntl.ioctl(asker, SIOCETHTOOL, ifreq)


def ip(commands):
    """Runs lines of iproute2 commands in the current namespace."""
    output = run("ip -batch -", input=commands + "\n").stdout
    if re.search(r"^link (add|set) (?!lo ).* up\b", commands, re.MULTILINE):
        for namespace in list(_namespaces):
            with namespace.entered():
                _activate_links()
    return output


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
        _namespaces.add(self)

    def close(self):
        _namespaces.discard(self)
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
