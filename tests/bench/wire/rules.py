"""Access lists: made from a seed in the shape of ClassBench's acl1, or read from its files."""

import gzip
import random
from ipaddress import IPv4Network
from pathlib import Path
from typing import NamedTuple

import tables

ANY_PORT = range(65536)
# The shape is that of acl1 with 1,000 rules: a few sources in one site, many destinations, and a
# hundred services. These are the rules that have each prefix length, rounded.
SOURCE_LENGTHS = {22: 20, 23: 70, 24: 50, 29: 10, 30: 50, 31: 220, 32: 500}
DESTINATION_LENGTHS = {8: 20, 15: 20, 16: 15, 21: 20, 22: 80, 23: 40, 24: 30, 28: 20, 30: 50,
                       31: 180, 32: 460}


class Rule(NamedTuple):
    src: IPv4Network
    dst: IPv4Network
    sports: range
    dports: range


def _prefixes(rng: random.Random, lengths: dict[int, int], count: int,
              blocks: int) -> list[IPv4Network]:
    """`count` prefixes that crowd into `blocks` different /22s, so that many of them overlap."""
    starts = [rng.choice(tables.FIRST_OCTETS[32]) << 24 | rng.getrandbits(14) << 10
              for _ in range(blocks)]
    return [IPv4Network((rng.choice(starts) | rng.getrandbits(10), length), strict=False)
            for length in rng.choices(list(lengths), list(lengths.values()), k=count)]


def generate(rng: random.Random, count: int = 1000) -> list[Rule]:
    sources = _prefixes(rng, SOURCE_LENGTHS, 70, 7)
    destinations = _prefixes(rng, DESTINATION_LENGTHS, 300, 100)
    ports = rng.sample(range(1, 33000), 100)
    services = ([range(port, port + 1) for port in ports[:70]],
                [range(port, port + rng.choice((10, 20, 50, 100))) for port in ports[70:]],
                [ANY_PORT])
    return [Rule(rng.choice(sources), rng.choice(destinations), ANY_PORT, rng.choice(kind))
            for kind in rng.choices(services, (62, 11, 27), k=count)]


def read(path: Path) -> list[Rule]:
    """Reads a ClassBench file, gzipped or not. A rule that names no address is left out."""
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt") as lines:
        rows = [line.lstrip("@").split() for line in lines if line.strip()]
    rules = [Rule(IPv4Network(row[0], strict=False), IPv4Network(row[1], strict=False),
                  range(int(row[2]), int(row[4]) + 1), range(int(row[5]), int(row[7]) + 1))
             for row in rows]
    return [rule for rule in rules if rule.src.prefixlen or rule.dst.prefixlen]
