"""Configurations as people deploy routers, each with the traffic that exercises it."""

import ipaddress
import random
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import rules
import tables
import workloads
from workloads import PORTS, NextHop, Packet, Table

INGRESS_PORTS, EGRESS_PORTS = (0, 1), (2, 3)
VLANS = 64  # on each trunk
# Each of the 256 interfaces has its subnet in here: the first address, and the subnets' length.
LINKS = {32: (ipaddress.ip_address("100.64.0.0"), 18),
         128: (ipaddress.ip_address("2001:2:0:100::"), 64)}
ONE_PER_PORT = [NextHop(port) for port in range(PORTS)]


@dataclass
class Inputs:
    """What a case is made from. Where a path is None, the data is generated."""

    seed: int
    tables: Path | None
    rules: Path | None

    def __post_init__(self) -> None:
        self.rng = random.Random(self.seed)

    def sport(self) -> int:
        return self.rng.randrange(1024, 65536)


@dataclass
class Case:
    commands: list[str]
    packet: Callable[[int], Packet]  # It takes the ingress port.
    bare: Table  # l3fwd's routes to the same destinations
    routes: list[str] = field(default_factory=list)  # as `ip route show` lists them
    extra: list[Packet] = field(default_factory=list)  # sent to Weft alone, once in each replay
    egress: int | None = None  # ANY_EGRESS or BONDED, where every port is right
    count: int = 1 << 14  # packets for each ingress port
    any_bare_egress: bool = False  # l3fwd cannot know the right port


def dev(hop: NextHop) -> str:
    return f"p{hop.port}.{hop.vlan}" if hop.vlan else f"p{hop.port}"


def address(hop: NextHop, bits: int = 32) -> ipaddress.IPv4Address | ipaddress.IPv6Address:
    """The router itself is number -1 of each subnet."""
    first, length = LINKS[bits]
    return first + (hop.port * VLANS + max(hop.vlan - 1, 0) << bits - length) + 2 + hop.number


def is_on_link(ip4: int) -> bool:
    return ip4 >> 22 == int(LINKS[32][0]) >> 22


def links(hops: list[NextHop], bits: int) -> list[str]:
    """The VLANs, addresses and neighbours that reach these next hops."""
    own = {dev(hop): hop._replace(number=-1) for hop in hops}
    return [
        *(f"vlan add {name} dev p{hop.port} id {hop.vlan}" for name, hop in own.items()
          if hop.vlan),
        *(f"address add {address(hop, bits)}/{LINKS[bits][1]} dev {name}"
          for name, hop in own.items()),
        *(f"neighbor add {address(hop, bits)} lladdr {hop.mac.hex(':')} dev {dev(hop)}"
          for hop in hops),
    ]


def routed(inputs: Inputs, table: Table, hops: list[NextHop], tagged: bool = False) -> Case:
    """Each prefix of `table` goes through the gateway that its value indexes in `hops`."""
    destination, bare = table.destinations(inputs.rng), Table(table.bits)
    bare.ports = {prefix: hops[index].port for prefix, index in table.ports.items()}

    def packet(_ingress: int) -> Packet:
        dst, index = destination()
        return Packet(dst, hops[index], sport=inputs.sport(),
                      vlan=inputs.rng.randint(1, VLANS) if tagged else 0)

    vias = [f"via {address(hop, table.bits)} dev {dev(hop)}" for hop in hops]
    return Case(links(hops, table.bits), packet, bare,
                [f"{tables.text(table.bits, *prefix)} {vias[index]}"
                 for prefix, index in table.ports.items()])


def subnets(count: int, bits: int) -> Table:
    table = Table(bits)
    for index in range(count):
        table.add(f"198.18.{index}.0/24" if bits == 32 else f"2001:2:0:{0x200 + index:x}::/64",
                  index)
    return table


def internet(inputs: Inputs, gateway_count: int) -> Table:
    """The full IPv4 table, less the few prefixes that overlap the router's own subnets."""
    table, own = Table(32), int(LINKS[32][0])
    table.ports = {(network, length): inputs.rng.randrange(gateway_count) for network, length
                   in workloads.full_table(32, inputs.tables, inputs.seed, inputs.rng).ports
                   if (network ^ own) >> 32 - min(length, 10)}
    return table


def trunks(per_vlan: int) -> list[NextHop]:
    return [NextHop(port, number, vlan) for port in range(PORTS) for vlan in range(1, VLANS + 1)
            for number in range(per_vlan)]


def gateways(inputs: Inputs, *commands: str, bits: int = 32) -> Case:
    """four routes through four gateways"""
    case = routed(inputs, subnets(PORTS, bits), ONE_PER_PORT)
    case.commands += commands
    return case


def idle_vlan(inputs: Inputs) -> Case:
    """gateways, and a VLAN that no packet uses"""
    return gateways(inputs, "vlan add mgmt dev p3 id 99", "address add 198.19.99.1/24 dev mgmt")


def mirror(inputs: Inputs) -> Case:
    """gateways, with the Linux mirror on every port"""
    return gateways(inputs, *(f"mirror add p{port}" for port in range(PORTS)))


def idle_stage(inputs: Inputs) -> Case:
    """gateways, with an empty forward stage on a port that receives nothing"""
    return gateways(inputs)


def unanswered(inputs: Inputs) -> Case:
    """gateways, and one packet in 16,384 for a neighbour that never answers"""
    case = gateways(inputs)
    case.extra = [Packet(address(NextHop(3, 1)).packed, NextHop(workloads.NO_EGRESS))]
    return case


def hosts(inputs: Inputs, bits: int = 32) -> Case:
    """1,000 directly connected hosts on each port"""
    hops = [NextHop(port, number) for port in range(PORTS) for number in range(1000)]
    bare = Table(bits)
    for hop in ONE_PER_PORT:
        bare.add(f"{address(hop._replace(number=-2), bits)}/{LINKS[bits][1]}", hop.port)

    def packet(_ingress: int) -> Packet:
        hop = inputs.rng.choice(hops)
        return Packet(address(hop, bits).packed, hop, sport=inputs.sport())

    return Case(links(hops, bits), packet, bare)


def ecmp(inputs: Inputs, bits: int = 32) -> Case:
    """four routes, each with four next hops"""
    case = gateways(inputs, bits=bits)
    paths = " ".join(f"nexthop via {address(hop, bits)} dev {dev(hop)}" for hop in ONE_PER_PORT)
    case.commands += [f"route add {route.split()[0]} {paths}" for route in case.routes]
    case.routes, case.egress = [], workloads.ANY_EGRESS
    return case


def vlans(inputs: Inputs, bits: int = 32) -> Case:
    """64 VLANs on each port; packets are tagged in and out"""
    return routed(inputs, subnets(PORTS * VLANS, bits), trunks(1), tagged=True)


def peers(inputs: Inputs) -> Case:
    """a full table through 1,000 gateways, as at an exchange"""
    return routed(inputs, internet(inputs, 1000),
                  [NextHop(port, number) for port in range(PORTS) for number in range(250)])


def acl(inputs: Inputs) -> Case:
    """1,000 rules that accept, and one that drops; each packet is drawn from a random rule"""
    rng, table = inputs.rng, Table(32)
    accepted = rules.read(inputs.rules) if inputs.rules else rules.generate(rng)
    for port in range(PORTS):
        table.add(f"{port * 64}.0.0.0/2", port)
    case = routed(inputs, table, ONE_PER_PORT)
    matches = dict.fromkeys(
        f"src {src} dst {dst} proto udp sport {sports[0]}-{sports[-1]} "
        f"dport {dports[0]}-{dports[-1]}" for src, dst, sports, dports in accepted)
    for port in INGRESS_PORTS:
        case.commands += [*(f"filter add p{port} accept {match}" for match in matches),
                          f"filter add p{port} drop"]

    def packet(_ingress: int) -> Packet:
        for _ in range(1000):
            rule = rng.choice(accepted)
            src, dst = (network[rng.randrange(network.num_addresses)] for network in rule[:2])
            if not any(end.packed[0] in tables.MARTIAN_FIRST_OCTETS or end.is_link_local
                       or is_on_link(int(end)) for end in (src, dst)):
                return Packet(dst.packed, NextHop(dst.packed[0] // 64), src.packed,
                              rng.choice(rule.sports), rng.choice(rule.dports))
        raise SystemExit("the rules accept next to nothing that a router may forward")

    case.packet = packet
    return case


def shaped(inputs: Inputs) -> Case:
    """gateways, with fq_codel on every port, shaped to a rate that is never reached"""
    return gateways(inputs, *(f"qdisc set p{port} fq_codel rate 100gbit" for port in range(PORTS)))


def edge(inputs: Inputs) -> Case:
    """VLANs, a full table through 1,024 gateways, and 40 rules against spoofing and reflection"""
    case = routed(inputs, internet(inputs, 1024), trunks(4), tagged=True)
    refused = [*(f"src 172.{16 + n}.0.0/16" for n in range(16)),
               *(f"src 10.{n}.0.0/16" for n in range(16)),
               *(f"proto udp sport {port}" for port in (17, 19, 111, 123, 137, 161, 389, 520))]
    case.commands += [f"filter add p{port} drop {match}" for port in INGRESS_PORTS
                      for match in refused]
    return case


def bond(inputs: Inputs) -> Case:
    """four routes through one gateway, in and out of a bond of all four ports"""
    case, mac = gateways(inputs), workloads.ROUTER_MAC.hex(":")
    gateway = address(NextHop(0))
    case.commands = [
        f"bond add bond0 mode balance mac {mac}",
        *(f"interface set p{port} master bond0" for port in range(PORTS)),
        f"address add {gateway - 1}/24 dev bond0",
        f"neighbor add {gateway} lladdr {NextHop(workloads.BONDED).mac.hex(':')} dev bond0"]
    case.routes = [f"{route.split()[0]} via {gateway} dev bond0" for route in case.routes]
    case.egress = workloads.BONDED
    return case


def bridge(inputs: Inputs, stations: int = 10_000) -> Case:
    """a bridge with 10,000 stations: it learns half, which send to the static others"""
    case, rng = gateways(inputs), inputs.rng
    hops = [NextHop(2 + n % 2, n // 2) for n in range(stations // 2)]
    case.count = max(case.count, stations // 2)
    # The packets are drawn for one ingress port after the other, and each has its own senders.
    senders = (NextHop(port, n % (stations // 4)).mac for port in INGRESS_PORTS
               for n in rng.sample(range(case.count), case.count))
    case.commands = ["bridge add br0",
                     *(f"interface set p{port} master br0" for port in range(PORTS)),
                     *(f"fdb add {hop.mac.hex(':')} dev p{hop.port}" for hop in hops)]

    def packet(_ingress: int) -> Packet:
        hop = rng.choice(hops)
        return Packet(bytes([198, 18, hop.port, 9]), hop, sender=next(senders))

    case.packet, case.routes = packet, []
    return case


def bridge_100k(inputs: Inputs) -> Case:
    """bridge, with 100,000 stations"""
    return bridge(inputs, 100_000)


def bridge_1m(inputs: Inputs) -> Case:
    """bridge, with a million stations"""
    return bridge(inputs, 1_000_000)


def vxlan_out(inputs: Inputs) -> Case:
    """four routes into four tunnels, each with a remote end on one port"""
    case = gateways(inputs)
    case.commands += [f"vxlan add vx{hop.port} id {hop.port} local "
                      f"{address(hop._replace(number=-1))} remote {address(hop)}"
                      for hop in ONE_PER_PORT]
    case.commands += [f"route add {route.split()[0]} lladdr 02:00:00:00:00:07 dev vx{port}"
                      for port, route in enumerate(case.routes)]
    case.routes = []
    return case


def vxlan_in(inputs: Inputs) -> Case:
    """gateways, for packets that arrive in one tunnel"""
    remote, local = map(ipaddress.ip_address, workloads.TUNNEL_ENDS)
    case = gateways(inputs, f"address add {local}/32 dev lo",
                    f"vxlan add vx id 7 local {local} remote {remote} "
                    f"mac {workloads.ROUTER_MAC.hex(':')}")
    draw = case.packet
    case.packet = lambda ingress: draw(ingress)._replace(vni=7)
    return case


def vrfs(inputs: Inputs) -> Case:
    """64 VRFs, one for each VLAN, which route the same 256 prefixes differently"""
    hops, table = trunks(1), subnets(256, 32)
    case = routed(inputs, table, hops)
    case.commands[len(hops):len(hops)] = [
        *(f"vrf add v{vlan}" for vlan in range(1, VLANS + 1)),
        *(f"interface set {dev(hop)} master v{hop.vlan}" for hop in hops)]
    case.routes, destination = [], table.destinations(inputs.rng)

    def hop_in(vlan: int, index: int) -> NextHop:
        return NextHop((index + vlan) % PORTS, 0, vlan)

    case.commands += [
        f"route add {tables.text(32, *prefix)} via {address(hop_in(vlan, index))} vrf v{vlan}"
        for vlan in range(1, VLANS + 1) for prefix, index in table.ports.items()]

    def packet(_ingress: int) -> Packet:
        (dst, index), vlan = destination(), inputs.rng.randint(1, VLANS)
        return Packet(dst, hop_in(vlan, index), sport=inputs.sport(), vlan=vlan)

    case.packet, case.any_bare_egress = packet, True
    return case


def clients(inputs: Inputs, connections: int, *commands: str) -> Case:
    """Clients in 100.127.0.0/16, behind the ingress ports, send to servers behind the others."""
    rng = inputs.rng
    case = gateways(inputs, *(f"route add 100.127.{port * 128}.0/17 via {address(NextHop(port))}"
                              for port in INGRESS_PORTS), *commands)

    def packet(ingress: int) -> Packet:
        egress = rng.choice(EGRESS_PORTS)
        client = bytes([100, 127, ingress * 128 + rng.randrange(128), rng.randint(1, 254)])
        return Packet(bytes([198, 18, egress, rng.randint(1, 254)]), NextHop(egress), client,
                      inputs.sport())

    case.packet, case.count = packet, connections // len(INGRESS_PORTS)
    return case


def firewall(inputs: Inputs) -> Case:
    """a stateful filter over 65,536 connections"""
    return clients(inputs, 1 << 16,
                   *(f"filter add p{port} accept state established,related"
                     for port in range(PORTS)),
                   *(f"filter add p{port} accept state new" for port in INGRESS_PORTS),
                   *(f"filter add p{port} drop" for port in range(PORTS)))


def nat(inputs: Inputs, connections: int = 1 << 16) -> Case:
    """source NAT of 65,536 connections"""
    return clients(inputs, connections,
                   *(f"nat add snat dev p{port} src 100.127.0.0/16 to 198.19.{port}.0/24"
                     for port in EGRESS_PORTS))


def nat_million(inputs: Inputs) -> Case:
    """source NAT of 1,048,576 connections"""
    case = nat(inputs, 1 << 20)
    case.commands.insert(0, "conntrack set limit 2000000")
    return case


def hosts6(inputs: Inputs) -> Case:
    """hosts, over IPv6"""
    return hosts(inputs, 128)


def ecmp6(inputs: Inputs) -> Case:
    """ecmp, over IPv6"""
    return ecmp(inputs, 128)


def vlans6(inputs: Inputs) -> Case:
    """vlans, over IPv6"""
    return vlans(inputs, 128)


CLIENTS = ipaddress.ip_address("100.127.0.0")
POOL = ipaddress.ip_address("198.19.0.1")
TWO_WAY_CONNECTIONS = 64000
FIREWALL = [f"filter add p{port} {rule}" for port in range(PORTS) for rule in (
    "accept state established,related", *["accept state new"] * (port in INGRESS_PORTS), "drop")]


def two_way(inputs: Inputs, translated: bool, tcp: bool) -> Case:
    """Clients behind port 0, and servers behind port 1. NAT keeps their ports, since all differ."""
    commands = [f"nat add snat dev p1 src {CLIENTS}/16 to {POOL}"] if translated else FIREWALL
    case = gateways(inputs, f"route add {CLIENTS}/16 via {address(NextHop(0))}", *commands)
    case.bare.add(f"{CLIENTS}/16", 0)
    case.bare.add(f"{POOL}/32", 0)
    requests = [Packet(bytes([198, 18, 1, inputs.rng.randint(1, 254)]), NextHop(1),
                       (CLIENTS + inputs.rng.getrandbits(16)).packed, 1024 + n)
                for n in range(TWO_WAY_CONNECTIONS)]
    replies = [Packet(POOL.packed if translated else request.src, NextHop(0), request.dst,
                      request.dport, request.sport) for request in requests]
    # Each SYN comes twice, so that every handshake ends however the two ports interleave.
    after_syn, syn, ack = 1 + workloads.STAMP_SIZE, 0x02, 0x10
    traffic: list[list[Packet]] = []
    for packets, first in (requests, (syn, 0, 0)), (replies, (syn | ack, 0, after_syn)):
        steady = inputs.rng.sample(packets, len(packets))
        traffic.append(steady if not tcp else [
            *2 * [packet._replace(tcp=first) for packet in packets],
            *(packet._replace(tcp=(ack, after_syn, after_syn)) for packet in steady)])
    streams = [iter(packets) for packets in traffic]
    case.packet, case.count = lambda port: next(streams[port]), len(traffic[0])
    return case


def firewall_replies(inputs: Inputs) -> Case:
    """a stateful filter over 64,000 UDP connections, both ways"""
    return two_way(inputs, translated=False, tcp=False)


def firewall_tcp(inputs: Inputs) -> Case:
    """firewall-replies, over TCP with window checks"""
    return two_way(inputs, translated=False, tcp=True)


def nat_replies(inputs: Inputs) -> Case:
    """source NAT of 64,000 UDP connections, both ways"""
    return two_way(inputs, translated=True, tcp=False)


def nat_tcp(inputs: Inputs) -> Case:
    """nat-replies, over TCP with window checks"""
    return two_way(inputs, translated=True, tcp=True)


def nat_new(inputs: Inputs) -> Case:
    """nat-million in a small table, so that each packet makes a connection and evicts one"""
    case = nat_million(inputs)
    case.commands = [line for line in case.commands if not line.startswith("conntrack set limit")]
    return case


CASES: dict[str, Callable[[Inputs], Case]] = {make.__name__.replace("_", "-"): make for make in (
    gateways, idle_vlan, mirror, idle_stage, unanswered, hosts, ecmp, vlans, peers, acl, shaped,
    edge, hosts6, ecmp6, vlans6,
    bond, bridge, bridge_100k, bridge_1m, vxlan_out, vxlan_in, vrfs, firewall, nat, nat_million,
    firewall_replies, firewall_tcp, nat_replies, nat_tcp, nat_new)}
WITH_FULL_TABLE = ("peers", "edge")
# These are the wire's settings for Weft. The longer warm-ups let every connection be set up first.
SETTINGS = {**{name: {"WIRE_SWITCHED": "1"} for name in CASES if name.startswith("bridge")},
            "firewall": {"WIRE_WARMUP": "1"},
            "nat": {"WIRE_TRANSLATED": "1", "WIRE_WARMUP": "1"},
            "firewall-tcp": {"WIRE_PRELUDE": str(2 * TWO_WAY_CONNECTIONS)},
            "nat-tcp": {"WIRE_TRANSLATED": "1", "WIRE_PRELUDE": str(2 * TWO_WAY_CONNECTIONS)},
            "nat-replies": {"WIRE_TRANSLATED": "1"},
            "nat-new": {"WIRE_TRANSLATED": "1", "WIRE_WARMUP": "1"},
            "nat-million": {"WIRE_TRANSLATED": "1", "WIRE_WARMUP": "4"}}
