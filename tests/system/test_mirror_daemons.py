"""Real routing daemons and full tables, through the Linux mirror."""

import importlib.util
import json
import os
import random
import re
import socket
import time

import pytest

from harness import LINKS, ROOT, ip, run, sysctl, wait_for
from harness.mirror import address_twin, cable, mirrored_router, paths, ports, settle, weft_table

A, B, C, D = LINKS[:4]
WEST, EAST = {4: "198.19.1.1", 6: "2001:2:0:a::1"}, {4: "198.19.2.1", 6: "2001:2:0:b::1"}
WEST_AS, WEFT_AS, EAST_AS = 65001, 65000, 65002
FAMILIES = {4: socket.AF_INET, 6: socket.AF_INET6}


def bird(lab, where, name, config):
    path = lab.folder / name
    path.write_text(config)
    daemon = lab.spawn(["bird", "-f", "-c", path, "-s", f"{path}.ctl"], where)
    daemon.wait_for_output("Started")
    return lambda command: run(f"birdc -s {path}.ctl {command}").stdout


def bgp(lab, where, identity, local_as, *peers):
    """Runs the sample configuration with these numbers. A peer is an address and its AS."""
    config = (ROOT / "config/bird/bird.conf").read_text()
    numbers = {"ID": identity, "LOCAL_AS": local_as}
    for n, peer in enumerate(peers):
        numbers[f"PEER{n}"], numbers[f"PEER{n}_AS"] = peer
    for name, value in numbers.items():
        config, count = re.subn(rf"define {name} = .*;", f"define {name} = {value};", config)
        assert count == 1
    return bird(lab, where, identity, config)


def edge(lab, addresses):
    """A Linux router with a network of its own, on its loopback interface."""
    node = lab.namespace()
    node.sysctl("ipv6/conf/default/accept_dad", 0)
    for version, address in addresses.items():
        node.sysctl(f"ipv{version}/fib_multipath_hash_policy", 1)
        node.ip(f"address add {address} dev lo")
    return node


def weft_between(lab, west, to_west, east, to_east):
    """A router in a namespace of its own, which it returns too."""
    home = lab.namespace()
    with home.entered():
        sysctl("ipv6/conf/default/disable_ipv6", 1)
        sysctl("ipv4/ip_forward", 0)  # whatever crosses it is Weft's work
        router = lab.router(ports(to_west, to_east))
        for link, node in (to_west, west), (to_east, east):
            cable(link, node)
            address_twin(link)
        settle(router)
    return router, home


def path_count(node, version, address):
    routes = json.loads(node.run(f"ip -{version} -json route show {address}").stdout)
    return len(paths(routes[0])) if routes and routes[0].get("type") is None else 0


def flows_arrive(west, east, version, flows=64):
    """Whether a datagram of each of many flows gets from west to east."""
    with east.socket(FAMILIES[version], socket.SOCK_DGRAM) as receiver:
        receiver.bind((EAST[version], 0))
        receiver.settimeout(2)
        for flow in range(flows):
            with west.socket(FAMILIES[version], socket.SOCK_DGRAM) as sender:
                sender.bind((WEST[version], 20000 + flow))
                sender.sendto(b"flow", receiver.getsockname())
        try:
            return len({receiver.recvfrom(16)[1] for _ in range(flows)}) == flows
        except TimeoutError:
            return False


def forwarded(router):
    return sum(stage["packets"] for stage in router.json("stage show")
               if stage["name"] == "rewrite")


@pytest.mark.slow
def test_bgp_routers_share_traffic_and_one_takes_over(lab):
    west, east = edge(lab, WEST), edge(lab, EAST)
    routers = []
    for to_west, to_east in (A, B), (C, D):
        router, home = weft_between(lab, west, to_west, east, to_east)
        bgp(lab, home, to_west.router4, WEFT_AS, (to_west.host4, WEST_AS), (to_east.host4, EAST_AS))
        routers.append(router)
    ask_west = bgp(lab, west, WEST[4], WEST_AS, (A.router4, WEFT_AS), (C.router4, WEFT_AS))
    ask_east = bgp(lab, east, EAST[4], EAST_AS, (B.router4, WEFT_AS), (D.router4, WEFT_AS))

    def converged(count):
        return all(path_count(node, version, far[version]) == count
                   for node, far in ((west, EAST), (east, WEST)) for version in (4, 6))

    wait_for(lambda: converged(2), "two paths each way")
    wait_for(lambda: all(ask("show bfd sessions").count(" Up ") == 2
                         for ask in (ask_west, ask_east)), "BFD")
    for router, to_east in zip(routers, (B, D)):
        table = weft_table(router)
        assert table[f"{EAST[4]}/32"] == [(to_east.host4, to_east.port, 1)]
        assert table[f"{EAST[6]}/128"] == [(to_east.host6, to_east.port, 1)]
    for version in 4, 6:
        before = [forwarded(router) for router in routers]
        wait_for(lambda: flows_arrive(west, east, version))
        assert all(forwarded(router) >= old + 8 for router, old in zip(routers, before))

    # The peers keep their carrier, and BGP's own hold time is longer than any wait here.
    killed_at = time.monotonic()
    routers[0].kill()
    wait_for(lambda: converged(1), "the peers to give the dead router up")
    print(f"the routes moved after {time.monotonic() - killed_at:.2f} s")
    for version in 4, 6:
        wait_for(lambda: flows_arrive(west, east, version))
        west.run(f"ping -n -c 1 -w 30 -I {WEST[version]} {EAST[version]}")

    east.ip(f"address del {EAST[4]}/32 dev lo")
    wait_for(lambda: f"{EAST[4]}/32" not in weft_table(routers[1]), "the withdrawal")


OSPF = """
protocol direct { interface "lo"; FAMILY; }
protocol kernel { FAMILY { export where source != RTS_DEVICE; }; }
protocol ospf VERSION {
    FAMILY { export all; };
    area 0 { interface "p*", "*-far" { type ptp; hello 1; retransmit 2; dead 20; }; };
}"""


@pytest.mark.slow
def test_ospf_learns_over_multicast(lab):
    west, east = edge(lab, WEST), edge(lab, EAST)
    router, home = weft_between(lab, west, A, east, B)
    both = "".join(OSPF.replace("FAMILY", family).replace("VERSION", version)
                   for family, version in (("ipv4", "v2"), ("ipv6", "v3")))
    for node, identity in (home, A.router4), (west, WEST[4]), (east, EAST[4]):
        bird(lab, node, identity,
             f"router id {identity}; log stderr all; protocol device {{}}" + both)
    for version in 4, 6:
        wait_for(lambda: path_count(west, version, EAST[version])
                 and flows_arrive(west, east, version))
    assert weft_table(router)[f"{EAST[6]}/128"] == [("fe80::ff:fe00:b01", B.port, 1)]


def full_table(bits):
    """Generated, or the real one in the folder that WEFT_TABLES names. None of it is traffic."""
    spec = importlib.util.spec_from_file_location("tables", ROOT / "tests/bench/wire/tables.py")
    tables = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(tables)
    folder = os.environ.get("WEFT_TABLES")
    return tables.read(bits, folder) if folder else tables.generate(bits, seed=1)


def text(bits, number):
    return socket.inet_ntop(FAMILIES[4 if bits == 32 else 6], number.to_bytes(bits // 8, "big"))


def compare_lookups(router, addresses):
    """With `ip route get fibmatch`, which gives the prefix too. A miss prints nothing."""
    router.ctl("mirror wait")
    answers = run("ip -force -json -batch -", check=False,
                  input="".join(f"route get fibmatch {address}\n" for address in addresses))
    missed = {int(line) - 1 for line in re.findall(r"Command failed -:(\d+)", answers.stderr)}
    found = [address for n, address in enumerate(addresses) if n not in missed]
    theirs = [json.loads(line)[0] for line in answers.stdout.splitlines() if line != "[]"]
    result = router.weftctl("--json", "-f", "-",
                            input="".join(f"route get {address}\n" for address in found))
    assert result.returncode == 0, result.stderr
    ours, rest, decoder = [], result.stdout.strip(), json.JSONDecoder()
    while rest:
        route, end = decoder.raw_decode(rest)
        ours.append(route)
        rest = rest[end:].lstrip()
    assert len(ours) == len(theirs) == len(found) > len(addresses) // 4
    for address, our, their in zip(found, ours, theirs):
        host = "" if "/" in their["dst"] else "/128" if ":" in address else "/32"
        assert (our["prefix"], paths(our)) == (their["dst"] + host, paths(their)), address
    for n in sorted(missed)[:10]:
        assert "no route" in router.weftctl("route", "get", addresses[n]).stderr


@pytest.mark.soak
def test_a_full_table_arrives_whole(lab):
    router, rng = mirrored_router(lab, A, B), random.Random(1)
    table = [(bits, *prefix) for bits in (32, 128) for prefix in full_table(bits)]
    rng.shuffle(table)
    samples = [text(bits, network | rng.getrandbits(bits - length))
               for bits, network, length in rng.sample(table, 5000)]
    known = set(weft_table(router))
    prefixes = [prefix for bits, network, length in table
                if (prefix := f"{text(bits, network)}/{length}") not in known]

    def feed(verb, prefixes, links):
        """In parts, since one `ip` keeps memory for each line."""
        for first in range(0, len(prefixes), 50000):
            ip("\n".join(
                f"route {verb} {prefix} via {rng.choice(links).host(6 if ':' in prefix else 4)}"
                for prefix in prefixes[first:first + 50000]))

    def mirror():
        router.ctl("mirror wait")
        return router.json("mirror show")

    def in_weft():
        return sum(family["routes"] for family in router.json("route summary"))

    empty, half = mirror()["routes"], len(prefixes) // 2
    started = time.monotonic()
    feed("add", prefixes[:half], [A])
    feed("add", prefixes[half:], [B])
    assert mirror()["routes"] == in_weft() == empty + len(prefixes) > 1000000
    print(f"{len(prefixes)} routes after {time.monotonic() - started:.1f} s: {mirror()}")
    compare_lookups(router, samples)

    # More changes than the buffer holds, while the router cannot read them.
    router.ctl("mirror set buffer 1000000")
    started, before = time.monotonic(), mirror()
    print(f"a resync took {time.monotonic() - started:.1f} s")
    with router.paused():
        feed("del", prefixes[:30000], [A])
        feed("replace", prefixes[30000:60000], [B])
    after = mirror()
    assert after["overflows"] > before["overflows"] and after["resyncs"] > before["resyncs"]
    assert after["routes"] == in_weft() == before["routes"] - 30000
    compare_lookups(router, samples)

    # The kernel removes the IPv4 routes of a link without a word.
    ip(f"link set {B.port} down")
    assert router.json("mirror show")["refusals"] == 0
    mirror()
    assert router.json(f"route show dev {B.port}") == []
    compare_lookups(router, samples)
