"""Full routing tables: made from a seed in the shape of the Internet's, or read from files."""

import gzip
import itertools
import random
import socket
from pathlib import Path

FAMILY = {32: socket.AF_INET, 128: socket.AF_INET6}
FILES = {32: "prefixes4.txt", 128: "prefixes6.txt"}
MARTIAN_FIRST_OCTETS = {0, 127, *range(224, 256)}

# The shape is that of a table of 902,000 IPv4 and 160,000 IPv6 prefixes, rounded.
# Prefixes of each length:
LENGTHS = {
    32: {8: 16, 9: 13, 10: 40, 11: 100, 12: 300, 13: 580, 14: 1200, 15: 2100, 16: 13500, 17: 8200,
         18: 13800, 19: 24900, 20: 42600, 21: 50800, 22: 108600, 23: 96500, 24: 537700, 25: 20,
         27: 10, 28: 20, 29: 20, 32: 890},
    128: {20: 20, 24: 50, 27: 40, 28: 190, 29: 4400, 30: 650, 31: 280, 32: 22500, 33: 2900,
          34: 2600, 35: 1000, 36: 6000, 37: 880, 38: 1600, 39: 1400, 40: 13400, 41: 900, 42: 2300,
          43: 1000, 44: 14400, 45: 1600, 46: 3000, 47: 3200, 48: 75500, 49: 10, 56: 30, 58: 20,
          64: 180, 126: 30, 127: 40, 128: 10},
}
# Blocks of each length that hold longer prefixes. This decides the size of a trie.
BLOCKS = {
    32: {16: 25400, 24: 450},
    128: {16: 60, 24: 7200, 32: 10900, 40: 19100, 48: 100, 56: 130, 64: 80},
}
FIRST_OCTETS = {
    32: [n for n in range(256) if n not in MARTIAN_FIRST_OCTETS | {10}],
    128: [0x20, 0x24, 0x26, 0x28, 0x2A, 0x2C],
}


def _subdivide(rng, blocks, extra_bits, count):
    """`count` different subnets of the blocks, some of which are far more crowded than others."""
    weights = list(itertools.accumulate(rng.expovariate(1) + 0.05 for _ in blocks))
    parents, subnets = rng.sample(blocks, min(count, len(blocks))), {}
    while len(subnets) < count:
        subnets.update((block << extra_bits | rng.getrandbits(extra_bits), None)
                       for block in parents)
        parents = rng.choices(blocks, cum_weights=weights, k=count - len(subnets))
    return list(subnets)


def generate(bits, seed):
    """(network, length) pairs, in order of address."""
    rng, blocks, prefixes = random.Random(seed), {8: FIRST_OCTETS[bits]}, []
    for length, count in BLOCKS[bits].items():
        blocks[length] = _subdivide(rng, blocks[length - 8], 8, count)
    for length, count in LENGTHS[bits].items():
        above = max((n for n in blocks if n < length), default=8)
        prefixes += [(subnet << bits - length, length)
                     for subnet in _subdivide(rng, blocks[above], length - above, count)]
    return sorted(prefixes)


def parse(bits, prefix):
    address, length = prefix.split("/")
    return int.from_bytes(socket.inet_pton(FAMILY[bits], address), "big"), int(length)


def text(bits, network, length):
    return f"{socket.inet_ntop(FAMILY[bits], network.to_bytes(bits // 8, 'big'))}/{length}"


def source(bits, folder):
    """The family's file in a folder of real tables: one prefix a line, gzipped or not."""
    plain = Path(folder, FILES[bits])
    return plain if plain.exists() else plain.with_suffix(".txt.gz")


def read(bits, folder):
    """As generate(), but real. Leaves out the default route, and what no router forwards to."""
    path = source(bits, folder)
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt") as lines:
        prefixes = [parse(bits, prefix) for prefix in lines.read().split()]
    return [(network, length) for network, length in prefixes
            if length and (bits == 128 or network >> 24 not in MARTIAN_FIRST_OCTETS)]
