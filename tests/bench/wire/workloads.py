#!/usr/bin/python3
"""Write benchmark workloads: l3fwd rule files and one pcap per ingress port."""

import argparse
import random
import socket
import struct
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

import tables

PORTS = 4
NAMES = ("ip4-pair", "ip4-spray", "ip4-dirty", "dual-stack", "ip4-full", "ip6-full")
STAMP_SIZE = 11
ANY_EGRESS, NO_EGRESS = 0xFE, 0xFF  # in place of a port: every port is right, or none is
BONDED = 0xFD  # Every port is right too, and all lead to the same MAC address.
SOURCES = (socket.inet_aton("198.19.0.2"), socket.inet_pton(socket.AF_INET6, "2001:2::2"))
SENDER_MAC, ROUTER_MAC = bytes.fromhex("02000000ffff"), bytes.fromhex("02000000fffe")
TUNNEL_ENDS = socket.inet_aton("198.19.1.2"), socket.inet_aton("198.19.1.1")  # theirs and ours


def ip4_header(addresses: bytes, payload_size: int, protocol: int = 17) -> bytes:
    ip = struct.pack("!BBHHHBB2x", 0x45, 0, 20 + payload_size, 0, 0, 64, protocol) + addresses
    return ip[:10] + struct.pack("!H", -sum(struct.unpack("!10H", ip)) % 0xFFFF) + ip[12:]


class NextHop(NamedTuple):
    """Where a packet must go. The wire checks the port, the tag and the MAC address."""

    port: int
    number: int = 0
    vlan: int = 0

    @property
    def mac(self) -> bytes:
        return struct.pack("!BIB", 2, self.number, self.port)


class Packet(NamedTuple):
    dst: bytes
    next_hop: NextHop
    src: bytes = b""  # empty for the family's entry in SOURCES
    sport: int = 1024
    dport: int = 7
    vlan: int = 0  # the tag that it arrives with
    sender: bytes = SENDER_MAC
    vni: int = 0  # the tunnel that it arrives in
    tcp: tuple[int, int, int] | None = None  # the flags and numbers of an IPv4 TCP segment

    def frame(self) -> bytes:
        inner = self.inner_frame()
        if not self.vni:
            return inner
        udp = struct.pack("!HHH2xB3xI", self.sport, 4789, 16 + len(inner), 8, self.vni << 8)
        return (ROUTER_MAC + SENDER_MAC + b"\x08\x00"
                + ip4_header(b"".join(TUNNEL_ENDS), 16 + len(inner)) + udp + ROUTER_MAC + inner[6:])

    def inner_frame(self) -> bytes:
        """A minimal frame that ends in the `struct stamp` of wire.h."""
        hop, is_ip6 = self.next_hop, len(self.dst) == 16
        flow = zlib.crc32(self.dst) % 128 + 128 * is_ip6
        stamp = struct.pack("<H", hop.vlan) + struct.pack("!HBB5x", hop.number & 0xFFFF, hop.port,
                                                          flow)
        payload = stamp.rjust(12 if is_ip6 else 18, b"\0")
        udp = struct.pack("!HHHH", self.sport, self.dport, 8 + len(payload), is_ip6) + payload
        addresses = (self.src or SOURCES[is_ip6]) + self.dst
        ethernet = ((ROUTER_MAC if hop.port == BONDED else hop.mac) + self.sender
                    + struct.pack("!HH", 0x8100, self.vlan) * bool(self.vlan))
        if is_ip6:
            ip = struct.pack("!IHBB", 6 << 28, len(udp), 17, 64) + addresses
            return ethernet + b"\x86\xdd" + ip + udp
        if self.tcp:
            flags, *numbers = self.tcp
            tcp = struct.pack("!HHIIBBHHH", self.sport, self.dport, *numbers, 0x50, flags, 65535,
                              1, 0) + stamp
            return ethernet + b"\x08\x00" + ip4_header(addresses, len(tcp), 6) + tcp
        return ethernet + b"\x08\x00" + ip4_header(addresses, len(udp)) + udp


class Table:
    """Prefixes of one family, with a plain longest-prefix match as the oracle."""

    def __init__(self, bits: int) -> None:
        self.bits = bits
        self.ports: dict[tuple[int, int], int] = {}

    def add(self, prefix: str, port: int) -> None:
        self.ports[tables.parse(self.bits, prefix)] = port

    def destinations(self, rng: random.Random,
                     only: int | None = None) -> Callable[[], tuple[bytes, int]]:
        """Draws a random host of a random prefix (of port `only`, if given), with its port."""
        prefixes = [key for key, port in self.ports.items() if only in (None, port)]
        lengths = sorted({length for _, length in self.ports}, reverse=True)

        def draw() -> tuple[bytes, int]:
            network, length = rng.choice(prefixes)
            host = network | rng.getrandbits(self.bits - length)
            keys = ((host >> (self.bits - n) << (self.bits - n), n) for n in lengths)
            return (host.to_bytes(self.bits // 8, "big"),
                    next(self.ports[key] for key in keys if key in self.ports))

        return draw

    def sampler(self, rng: random.Random, only: int | None = None) -> Callable[[], bytes]:
        """Makes frames to those destinations."""
        draw = self.destinations(rng, only)

        def sample() -> bytes:
            dst, port = draw()
            return Packet(dst, NextHop(port), sport=rng.randrange(1024, 65536)).frame()

        return sample

    def write(self, path: Path) -> None:
        with path.open("w") as out:
            for (network, length), port in self.ports.items():
                raw = network.to_bytes(self.bits // 8, "big")
                text = socket.inet_ntoa(raw) if self.bits == 32 else raw.hex(":", 2)
                out.write(f"R{text}/{length} {port}\n")


def spoiled(valid: bytes, rng: random.Random) -> bytes:
    """The same IPv4 frame with one fault that forbids forwarding it."""
    bad = bytearray(valid)
    # version, length, TTL, source, no route, checksum
    at, value = rng.choice(((14, 0x55), (16, 2), (22, 1), (26, 127), (30, 10), (25, bad[25] ^ 1)))
    bad[at], bad[-7] = value, NO_EGRESS
    if at != 25:
        bad[24:26] = b"\0\0"
        bad[24:26] = struct.pack("!H", -sum(struct.unpack("!10H", bad[14:34])) % 0xFFFF)
    return bytes(bad)


def small_tables() -> tuple[Table, Table]:
    ip4, ip6 = Table(32), Table(128)
    for port in range(PORTS):
        ip4.add(f"198.18.{port}.0/24", port)
        ip6.add(f"2001:200:0:{port}::/64", port)
    return ip4, ip6


def full_table(bits: int, real_tables: Path | None, seed: int, rng: random.Random,
               routes: int | None = None) -> Table:
    table = Table(bits)
    prefixes = tables.read(bits, real_tables) if real_tables else tables.generate(bits, seed)
    if routes:
        more = tables.generate(bits, seed + 1) if routes > len(prefixes) else []
        order = rng.sample(prefixes, len(prefixes)) + rng.sample(more, len(more))
        prefixes = sorted(list(dict.fromkeys(order))[:routes])
    table.ports = {prefix: rng.randrange(PORTS) for prefix in prefixes}
    return table


def write_pcap(path: Path, frames: Iterable[bytes]) -> None:
    with path.open("wb") as out:
        out.write(struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 128, 1))
        for data in frames:
            out.write(struct.pack("<IIII", 0, 0, len(data), len(data)) + data)


def write(name: str, folder: Path, real_tables: Path | None = None, seed: int = 1,
          routes: int | None = None) -> None:
    rng = random.Random(seed)
    ip4, ip6 = small_tables()
    count = 1 << 19 if name.endswith("-full") else 1 << 12
    if name == "ip4-full":
        ip4 = full_table(32, real_tables, seed, rng, routes)
    if name == "ip6-full":
        ip6 = full_table(128, real_tables, seed, rng, routes)
    any4, any6 = ip4.sampler(rng), ip6.sampler(rng)
    samplers = {
        "ip4-pair": [ip4.sampler(rng, only=1), ip4.sampler(rng, only=0)],
        "ip4-spray": [any4] * 2,
        "ip4-dirty": [lambda: spoiled(any4(), rng) if rng.random() < 0.01 else any4()] * 2,
        "ip4-full": [any4] * 2,
        "ip6-full": [any6] * 2,
        "dual-stack": [lambda: rng.choice((any4, any6))()] * 2,
    }[name]
    folder.mkdir(parents=True, exist_ok=True)
    ip4.write(folder / "routes4.cfg")
    ip6.write(folder / "routes6.cfg")
    for port, sample in enumerate(samplers):
        write_pcap(folder / f"port{port}.pcap", (sample() for _ in range(count)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=NAMES)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tables", type=Path, metavar="DIR", help="a folder of real tables")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    write(args.name, args.folder, args.tables, args.seed)
