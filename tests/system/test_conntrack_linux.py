"""The same seeded packets go through Weft and through nftables, and the same must come out."""

import random

import pytest
from scapy.layers.inet import ICMP, IP, TCP, UDP, fragment
from scapy.layers.inet6 import (ICMPv6DestUnreach, ICMPv6EchoReply, ICMPv6EchoRequest, IPv6,
                                IPv6ExtHdrFragment, fragment6)
from scapy.layers.l2 import GRE, Ether

from harness import LINKS, ip

INSIDE, OUTSIDE = LINKS[:2]
OPEN_PORT, MARKER_PORT = 8080, 7

FIREWALL = f"""
filter add p0 drop state invalid
filter add p1 accept state established,related
filter add p1 accept proto udp dport {MARKER_PORT}
filter add p1 accept dport {OPEN_PORT} state new
filter add p1 drop
"""
NAT = f"""
nat add masquerade dev p1 src {INSIDE.host4}
nat add dnat dev p1 dport {OPEN_PORT} to {INSIDE.host4}
"""
NFT_FIREWALL = f"""
table inet firewall {{
    chain received {{
        type filter hook prerouting priority mangle
        iifname p0 ct state invalid drop
        iifname p1 ct state established,related accept
        iifname p1 udp dport {MARKER_PORT} accept
        iifname p1 meta l4proto {{ tcp, udp }} th dport {OPEN_PORT} ct state new accept
        iifname p1 drop
    }}
}}
"""
NFT_NAT = f"""
table ip nat {{
    chain arriving {{
        type nat hook prerouting priority dstnat
        iifname p1 meta l4proto {{ tcp, udp }} th dport {OPEN_PORT} dnat to {INSIDE.host4}
    }}
    chain leaving {{
        type nat hook postrouting priority srcnat
        oifname p1 ip saddr {INSIDE.host4} masquerade
    }}
}}
"""
NFT_REJECT = f"""
table inet firewall {{
    chain received {{
        type filter hook prerouting priority filter
        iifname p1 udp dport {MARKER_PORT} accept
        iifname p1 meta l4proto tcp reject with tcp reset
        iifname p1 reject
    }}
}}
"""


class Conversation:
    """Packets between one port of each host. A step is whether it goes out, and its IP packet."""

    def __init__(self, rng, number, version, translated):
        self.rng, self.version = rng, version
        self.begun_inside = rng.random() < 0.7
        self.port = 10000 + number
        self.inside_port = self.port if self.begun_inside or rng.random() < 0.3 else OPEN_PORT
        self.public = OUTSIDE.router4 if translated else INSIDE.host(version)

    def header(self, out, arrived=False):
        """With `arrived`, it has the addresses that its receiver sees."""
        near = INSIDE.host(self.version) if out != arrived else self.public
        ends = (near, OUTSIDE.host(self.version))[::1 if out else -1]
        return (IP if self.version == 4 else IPv6)(src=ends[0], dst=ends[1])

    def ports(self, out):
        return dict(zip(("sport", "dport"), (self.inside_port, self.port)[::1 if out else -1]))

    def error_about(self, out, transport):
        error = ICMP(type=3, code=1) if self.version == 4 else ICMPv6DestUnreach()
        return not out, self.header(not out) / error / bytes(self.header(out, True) / transport)

    def datagrams(self, make):
        for _ in range(6):
            out = self.rng.random() < (0.7 if self.begun_inside else 0.3)
            if self.rng.random() < 0.25:
                yield self.error_about(out, make(out))
            else:
                yield out, self.header(out) / make(out)

    def udp(self):
        return self.datagrams(
            lambda out: UDP(**self.ports(out)) / self.rng.randbytes(self.rng.randrange(30)))

    def ping(self):
        def make(out):
            request = self.rng.random() < (0.8 if out else 0.2)
            if self.version == 4:
                return ICMP(type=8 if request else 0, id=self.port)
            return (ICMPv6EchoRequest if request else ICMPv6EchoReply)(id=self.port)
        return self.datagrams(make)

    def gre(self):
        """It has no ports, so two hosts have only one. The first packet is unsolicited."""
        def make(_):
            return GRE(proto=0x88b5) / self.rng.randbytes(20)
        for out in False, True, False:
            yield out, self.header(out) / make(out)
        yield from self.datagrams(make)

    def oddity(self, numbers):
        """Returns a segment that does not belong. Its numbers are right, or far from it."""
        rng, out = self.rng, self.rng.random() < 0.5
        flags = rng.choice(["", "FPU", "SF", "SR", "F", "A", "A", "A", "FA", "RA"])
        far = (1 << 28) if flags in ("A", "FA", "RA") else 0
        seq, ack = rng.choice([(far, 0), (0, far), (-far, 0)] if flags != "RA" else [(far, 0)])
        return out, TCP(**self.ports(out), flags=flags, seq=(numbers[out] + seq) % 2**32,
                        ack=(numbers[not out] + ack) % 2**32)

    def tcp(self):
        rng, first = self.rng, self.begun_inside
        numbers = [rng.choice([rng.getrandbits(32), 2**32 - 50]) for _ in range(2)]
        scales = [rng.choice([[], [("WScale", 7)]]) for _ in range(2)]
        opening = rng.choice(4 * [[(0, "S"), (1, "SA"), (0, "A")]] + [
            [(0, "S"), (0, "S"), (1, "SA"), (1, "SA"), (0, "A")], [(0, "A"), (1, "A")],
            [(0, "S"), (1, "S"), (0, "SA"), (1, "SA"), (0, "A")], [(1, "SA"), (0, "FA")]])
        closing = rng.choice([[(0, "FA"), (1, "A"), (1, "FA"), (0, "A")], [(1, "RA"), (0, "A")],
                              [(1, "FA"), (0, "FA"), (1, "A"), (0, "S"), (1, "SA")]])
        script = opening + [(rng.randrange(2), "PA") for _ in range(4)] + closing
        has_sent_syn = [False, False]
        for place, (side, flags) in enumerate(script):
            out, data = first != side, bytes(rng.randrange(60) if flags == "PA" else 0)
            if "S" in flags and place >= len(opening):
                numbers[out] += 1 << 20
            elif "S" in flags and has_sent_syn[out]:
                numbers[out] -= 1
            has_sent_syn[out] |= "S" in flags
            segment = TCP(**self.ports(out), flags=flags, seq=numbers[out] % 2**32,
                          ack=numbers[not out] % 2**32 if "A" in flags else 0,
                          options=scales[out] if "S" in flags else []) / data
            numbers[out] += len(data) + ("S" in flags) + ("F" in flags)
            yield out, self.header(out) / segment
            if rng.random() < 0.1:
                yield self.error_about(out, segment)
            if len(opening) <= place + 1 <= len(script) - len(closing) and rng.random() < 0.4:
                out, segment = self.oddity(numbers)
                yield out, self.header(out) / segment


def steps(seed, translated):
    """Returns the steps of many conversations, shuffled together."""
    rng = random.Random(seed)
    scripts = []
    for number in range(60):
        talk = Conversation(rng, number, 4 if translated else rng.choice([4, 6]), translated)
        scripts.append(list(rng.choice([talk.tcp, talk.tcp, talk.udp, talk.ping])()))
    for version in [4] if translated else [4, 6]:
        scripts.append(list(Conversation(rng, 0, version, translated).gre()))
    turns = [script for script in scripts for _ in script]
    rng.shuffle(turns)
    return [script.pop(0) for script in turns]


def frame_of(out, packet):
    link = INSIDE if out else OUTSIDE
    return bytes(Ether(src=link.host_mac, dst=link.router_mac) / packet)


def replay(taps, frames, whole=False):
    """Returns the IP packets that each step makes appear on the far side."""
    markers = {out: frame_of(out, IP(src=f"198.18.{int(not out)}.8", dst=f"198.18.{int(out)}.8")
                             / UDP(sport=1 + out, dport=MARKER_PORT) / b"marker")
               for out in (False, True)}
    results = []
    for out, frame in frames:
        taps[not out].send(frame, markers[out])
        arrivals = taps[out].until(lambda arrival: b"marker" in arrival)[:-1]
        results.append([arrival[14:None if whole else len(frame)]
                        for arrival in arrivals if not arrival[0] & 1])
    return results


def linux(lab, rules):
    router = lab.namespace()
    router.sysctl("ipv4/ip_forward", 1)
    router.sysctl("ipv6/conf/all/forwarding", 1)
    for link in INSIDE, OUTSIDE:
        ip(f"link add to-{link.port} type veth peer name {link.port} "
           f"address {link.router_mac} netns {router.path}")
        router.ip(link.addresses().replace("/64", "/64 nodad") + f"link set {link.port} up\n"
                  + link.neighbors() + marker_neighbor(link))
        router.run(f"ethtool -K {link.port} tx off")  # Its own resets need their checksums.
    router.run("nft -f -", input=rules)
    return [lab.tap(f"to-{link.port}") for link in (INSIDE, OUTSIDE)]


def weft(lab, rules):
    lab.router("".join(link.config(static=True) + marker_neighbor(link)
                       for link in (INSIDE, OUTSIDE)) + rules)
    return [lab.tap(INSIDE.tap), lab.tap(OUTSIDE.tap)]


def marker_neighbor(link):
    return f"neighbor add {link.host4[:-1]}8 lladdr {link.host_mac} dev {link.port}\n"


@pytest.mark.parametrize("seed", [1, *(pytest.param(n, marks=pytest.mark.slow) for n in (2, 3, 4))])
@pytest.mark.parametrize("translated", [False, True], ids=["firewall", "nat"])
def test_the_same_packets_pass_as_through_nftables(lab, translated, seed):
    script = steps(seed, translated)
    frames = [(out, frame_of(out, packet)) for out, packet in script]
    expected = replay(linux(lab, NFT_FIREWALL + NFT_NAT * translated), frames)
    found = replay(weft(lab, FIREWALL + NAT * translated), frames)
    differences = [f"step {n}, {packet!r}: Linux sent {theirs}, and Weft {ours}"
                   for n, ((_, packet), theirs, ours) in enumerate(zip(script, expected, found))
                   if theirs != ours]
    assert not differences, "\n".join(differences)
    assert 0.4 < sum(map(bool, found)) / len(found) < 0.9


@pytest.mark.parametrize("version, translated", [(4, False), (6, False), (4, True)])
def test_the_same_fragments_pass_as_through_nftables(lab, version, translated):
    rng = random.Random(1)
    private, served = (Conversation(rng, number, version, translated) for number in range(2))
    private.inside_port, served.inside_port = private.port, OPEN_PORT
    script = [(private, False), (private, True), (private, False), (served, False), (served, True)]
    frames = []
    for number, (talk, out) in enumerate(script):
        header, datagram = talk.header(out), UDP(**talk.ports(out)) / rng.randbytes(3000)
        if version == 4:
            header.id = number + 1
            pieces = fragment(header / datagram, 1256)
        else:
            pieces = fragment6(header / IPv6ExtHdrFragment(id=number + 1) / datagram, 1280)
        frames += [(out, frame_of(out, piece)) for piece in pieces]

    def datagrams(taps):
        """Linux sends all three pieces after the last, and in IPv6 with a new identification."""
        results = replay(taps, frames, whole=True)
        return [[piece if version == 4 else piece[:44] + piece[48:]
                 for piece in sum(results[n:n + 3], [])] for n in range(0, len(frames), 3)]

    expected = datagrams(linux(lab, NFT_FIREWALL + NFT_NAT * translated))
    assert list(map(len, expected)) == [0, 3, 3, 3, 3]
    assert datagrams(weft(lab, FIREWALL + NAT * translated)) == expected


@pytest.mark.parametrize("version", [4, 6])
def test_reject_answers_as_nftables_does(lab, version):
    talk = Conversation(random.Random(1), 0, version, False)
    header, ports = talk.header(False), talk.ports(False)
    unanswered = [header / TCP(**ports, flags="R"), talk.error_about(True, UDP())[1]]
    answered = [header / TCP(**ports, flags=flags, seq=1000, ack=ack) / data
                for flags, ack, data in [("S", 0, b""), ("PA", 77, b"data"), ("F", 0, b"data")]]
    answered += [header / GRE(proto=0x88b5) / bytes(20), header / UDP(**ports) / b"the last"]

    def answers(taps):
        """Each is its addresses and what follows the IP header, whose other fields are free."""
        taps[1].send(*(frame_of(False, packet) for packet in unanswered + answered))
        found = [Ether(taps[1].expect(lambda frame: not frame[0] & 1)).payload for _ in answered]
        assert replay(taps, [(False, frame_of(False, answered[0]))]) == [[]]
        return [(answer.src, answer.dst,
                 answer.original[20:answer.len] if version == 4 else answer.original[40:])
                for answer in found]

    expected = answers(linux(lab, NFT_REJECT))
    assert answers(weft(lab, f"filter add p1 accept proto udp dport {MARKER_PORT}\n"
                        "filter add p1 reject\n")) == expected
