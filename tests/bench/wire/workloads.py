#!/usr/bin/python3
"""Write benchmark workloads: l3fwd rule files and one pcap per ingress port."""

import argparse
import random
import socket
import struct
import zlib
from collections.abc import Callable
from pathlib import Path

import tables

PORTS = 4
NAMES = ("ip4-pair", "ip4-spray", "ip4-dirty", "dual-stack", "ip4-full", "ip6-full")


class Table:
    """Prefixes of one family, with a plain longest-prefix match as the oracle."""

    def __init__(self, bits: int) -> None:
        self.bits = bits
        self.ports: dict[tuple[int, int], int] = {}

    def add(self, prefix: str, port: int) -> None:
        self.ports[tables.parse(self.bits, prefix)] = port

    def sampler(self, rng: random.Random, only: int | None = None) -> Callable[[], bytes]:
        """Frames to a random host of a random prefix (of port `only`, if given)."""
        prefixes = [key for key, port in self.ports.items() if only in (None, port)]
        lengths = sorted({length for _, length in self.ports}, reverse=True)

        def sample() -> bytes:
            network, length = rng.choice(prefixes)
            host = network | rng.getrandbits(self.bits - length)
            keys = ((host >> (self.bits - n) << (self.bits - n), n) for n in lengths)
            egress = next(self.ports[key] for key in keys if key in self.ports)
            return frame(host.to_bytes(self.bits // 8, "big"), rng.randrange(1024, 65536), egress)

        return sample

    def write(self, path: Path) -> None:
        with path.open("w") as out:
            for (network, length), port in self.ports.items():
                raw = network.to_bytes(self.bits // 8, "big")
                text = socket.inet_ntoa(raw) if self.bits == 32 else raw.hex(":", 2)
                out.write(f"R{text}/{length} {port}\n")


def frame(dst: bytes, src_port: int, egress: int) -> bytes:
    """A minimal UDP frame that ends in the stamp that the wire reads."""
    is_ip6 = len(dst) == 16
    flow = zlib.crc32(dst) % 128 + 128 * is_ip6
    payload = struct.pack("BB5x", egress, flow).rjust(12 if is_ip6 else 18, b"\0")
    udp = struct.pack("!HHHH", src_port, 7, 8 + len(payload), is_ip6) + payload
    macs = bytes.fromhex("020000000000 02000000ffff")
    if is_ip6:
        src = socket.inet_pton(socket.AF_INET6, "2001:2::2")
        return macs + struct.pack("!HIHBB", 0x86DD, 6 << 28, len(udp), 17, 64) + src + dst + udp
    ip = struct.pack("!BBHHHBB2x", 0x45, 0, 20 + len(udp), 0, 0, 64, 17)
    ip += bytes([198, 19, 0, 2]) + dst
    checksum = -sum(struct.unpack("!10H", ip)) % 0xFFFF
    return macs + b"\x08\x00" + ip[:10] + struct.pack("!H", checksum) + ip[12:] + udp


def spoiled(valid: bytes, rng: random.Random) -> bytes:
    """The same IPv4 frame with one fault that forbids forwarding it."""
    bad = bytearray(valid)
    # version, length, TTL, source, no route, checksum
    at, value = rng.choice(((14, 0x55), (16, 2), (22, 1), (26, 127), (30, 10), (25, bad[25] ^ 1)))
    bad[at], bad[-7] = value, 0xFF  # no egress is right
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


def write_pcap(path: Path, sample: Callable[[], bytes], count: int) -> None:
    with path.open("wb") as out:
        out.write(struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 128, 1))
        for _ in range(count):
            data = sample()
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
        write_pcap(folder / f"port{port}.pcap", sample, count)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=NAMES)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tables", type=Path, metavar="DIR", help="a folder of real tables")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    write(args.name, args.folder, args.tables, args.seed)
