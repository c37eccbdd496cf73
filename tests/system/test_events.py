"""`monitor`, and the events of links, gateways, bond members and full tables."""

import json
import re
import socket
import time

import pytest
from scapy.layers.inet import IP, UDP
from scapy.layers.l2 import Ether
from scapy.layers.vxlan import VXLAN
from scapy.utils import checksum

from harness import DEADLINE, LINKS, ip, program, wait_for
from harness.crossing import Crossing, ip_packet
from harness.frames import udp

A, B = LINKS[:2]
KEPT = 4096
UNANSWERED, DATAGRAMS, SHARED_STATIONS = 4096, 32768, 1000000
IP_ID, SOURCE_HOST, DESTINATION_HOST = 4, 14, 18  # These are offsets in an IPv4 header.


def await_event(router, **fields):
    return wait_for(lambda: next((event for event in router.json("monitor show")
                                  if event.items() >= fields.items()), None), fields)


def numbered(frame, offset, numbers):
    """Copies of a frame that differ in 16 bits of the IPv4 header. Scapy would take seconds."""
    frame, copies = bytearray(bytes(frame)), []
    for number in numbers:
        frame[14 + offset:16 + offset], frame[24:26] = number.to_bytes(2, "big"), bytes(2)
        frame[24:26] = checksum(bytes(frame[14:34])).to_bytes(2, "big")
        copies.append(bytes(frame))
    return copies


def test_monitor_streams_text_and_json_of_the_kinds_asked_for(lab):
    router = Crossing(lab, "neighbor timers retransmit 20\n").router
    text, gateways = (lab.spawn([program("weftctl"), "--socket", router.socket, *words.split()])
                      for words in ("monitor history", "--json monitor gateway history count 2"))
    wait_for(lambda: router.json("interface show p0")[0]["link"])
    router.ctl("interface set p0 down")
    text.wait_for_output(r"^\d{4}-\d\d-\d\dT[\d:]{8}\.\d{3}Z interface p0: the link is down")
    router.ctl("route add default via 198.18.1.77")
    gateways.wait_for_output("does not answer")
    assert 'weft_nexthop_up{address="198.18.1.77",interface="p1"} 0' in router.ctl("metrics dump")
    router.ctl(f"neighbor add 198.18.1.77 lladdr {B.host_mac} dev p1")
    assert [[event[key] for key in ("kind", "name", "dev", "state")]
            for event in map(json.loads, gateways.wait().splitlines())] == \
        [["gateway", "198.18.1.77", "p1", state] for state in ("down", "up")]
    assert 'weft_nexthop_up{address="198.18.1.77",interface="p1"} 1' in router.ctl("metrics dump")
    text.wait_for_output("reachable again")
    assert router.ctl("monitor show").startswith(text.output)


@pytest.mark.parametrize("flushed", [False, True])
def test_a_gateway_counts_its_flaps(lab, flushed):
    router = lab.router(A.config() + "neighbor timers reachable 20 retransmit 20\n"
                        f"route add default via {A.host4}\n")
    host = lab.host(A)
    wait_for(lambda: router.json("nexthop show")[0]["usable"])
    host.ip(f"link set {A.tap} arp off")
    if flushed:
        router.ctl("neighbor flush")
    assert wait_for(lambda: [hop for hop in router.json("nexthop show dev p0")
                             if hop["state"] == "failed" and hop["flaps"]])[0]["via"] == A.host4


@pytest.mark.slow
@pytest.mark.once
def test_a_slow_reader_is_told_what_it_lost_and_does_not_delay_the_end(lab):
    names = [f"v{n}" for n in range(4000)]
    router = lab.router("".join(f"vxlan add {name} id {n + 1} local {A.router4}\n"
                                for n, name in enumerate(names)))

    def set_all(state):
        assert not router.weftctl("-f", "-", input="".join(
            f"interface set {name} {state}\n" for name in names)).returncode
        router.wait_for_output(f"interface {names[-1]}: the link is {state}")

    with socket.socket(socket.AF_UNIX) as slow, socket.socket(socket.AF_UNIX) as stuck:
        router.ctl("interface set v0 down")
        for client in slow, stuck:
            client.settimeout(DEADLINE)
            client.connect(str(router.socket))
            client.sendall(b"session json\nmonitor history\n")
            assert client.recv(1, socket.MSG_PEEK)
        set_all("down")
        set_all("up")
        wait_for(lambda: router.output.count("the link is") == 2 * len(names))
        read = lost = 0
        with slow.makefile() as stream:
            while read + lost < 2 * len(names):
                event = json.loads(stream.readline())
                lost += event.get("count", 0)
                read += event["kind"] == "link"
        assert read >= KEPT and lost > 0 and read + lost == 2 * len(names)
        assert len(router.json("monitor show")) == KEPT
        router.stop()


def test_bond_members_log_their_changes_and_count_their_flaps(lab):
    started = time.monotonic()
    router = lab.router("port add p0 net_null0,no-rx=1\nport add p1 net_null1,no-rx=1\n"
                        "bond add b mode active-backup\n"
                        "interface set p0 master b\ninterface set p1 master b\n")
    await_event(router, kind="bond", dev="b", name="p0", state="up")
    for port in ["p0", "p1"] * 10:
        for state in "down", "up":
            router.ctl(f"interface set {port} {state}")
            wait_for(lambda: router.json(f"interface show {port}")[0]["link"] == (state == "up"))
    assert [member["flaps"] for member in router.json("bond show")[0]["members"]] == [10, 10]
    await_event(router, message="bond b: member p1 is out of use, as it is a backup (flaps: 10)")
    assert router.output.count("member p0") <= 1 + (time.monotonic() - started) / 2


def test_a_full_table_of_connections_or_datagrams_is_reported_once(lab):
    way = Crossing(lab, "conntrack set limit 64\nfilter add p0 accept state new\n")
    for first in 0, 200:
        way.near.send(*(udp(A, B.host4, sport=first + n + 1) for n in range(200)))
        await_event(way.router, kind="table", name="conntrack", state="full")
    assert "reassembly" not in way.router.output
    way.near.send(*(ip_packet(dst=A.router4, id=n, flags="MF") / UDP() / bytes(8)
                    for n in range(100)))
    await_event(way.router, name="reassembly", state="full")
    assert way.router.output.count("warning: table conntrack is full") == 1


@pytest.mark.slow
@pytest.mark.once
def test_the_end_of_an_overflow_is_reported(lab):
    way = Crossing(lab)
    way.arrivals(*(ip_packet(dst=A.router4, id=n, flags="MF") / UDP() / bytes(8)
                   for n in range(100)))
    message = await_event(way.router, name="reassembly", state="ok")["message"]
    assert 0 < int(re.search(r"overflows: (\d+)", message)[1]) < 100


@pytest.mark.slow
@pytest.mark.once
def test_a_full_nat_pool_is_reported(lab):
    router = lab.router(A.config(static=True) + "port add p1 net_null1,no-rx=1\n" + B.addresses()
                        + B.neighbors() + "nat add snat dev p1 to 198.19.0.1\n")
    tap, frame = lab.tap(A.tap), bytes(ip_packet() / UDP(chksum=0))
    for first in range(1024, 65536, 512):
        tap.send(*(frame[:34] + port.to_bytes(2, "big") + frame[36:]
                   for port in range(first, first + 512)))
        wait_for(lambda: router.json("nat show")[0]["mappings"] >= first - 512)
    assert "nat-pool" not in router.output
    tap.send(udp(A, B.host4, src="198.18.0.10"))
    await_event(router, name="nat-pool 198.19.0.1", dev="p1", state="full")
    assert router.json("nat show")[0]["exhausted"] == 1


@pytest.mark.slow
@pytest.mark.once
def test_a_tunnel_that_can_learn_no_more_is_reported(lab):
    way = Crossing(lab, f"vxlan add vx id 1 local {A.router4}\n")
    inner = bytes(VXLAN(vni=1, flags=8) / Ether(src="02:00:00:00:00:00", dst="02:ff:00:00:00:01",
                                                type=0x88b5) / bytes(50))
    outer = Ether(src=A.host_mac, dst=A.router_mac)
    for block in range(5):
        way.arrivals(*(outer / IP(src=f"100.64.{block}.{n}", dst=A.router4) / UDP(dport=4789)
                       / (inner[:18] + bytes([block, n]) + inner[20:]) for n in range(1, 210)))
    await_event(way.router, name="fdb", dev="vx", state="full")


def test_a_full_table_of_neighbors_is_reported(lab):
    router = lab.router(A.config(static=True) + "port add p1 net_null1,no-rx=1\n"
                        "address add 100.64.0.1/16 dev p1\nneighbor timers retransmit 60000\n")
    tap = lab.tap(A.tap)
    frames = numbered(udp(A, "100.64.0.0"), DESTINATION_HOST, range(2, UNANSWERED + 3))

    def has_taken(first):
        tap.send(*frames[first:first + 128])
        return router.json("neighbor summary")["incomplete"] == first + 128

    for first in range(0, UNANSWERED, 128):
        wait_for(lambda: has_taken(first), "the neighbours")
    assert "weft_neighbors_evicted_total 0\n" in router.ctl("metrics dump")
    assert "limit" not in router.ctl("monitor show")
    wait_for(lambda: tap.send(frames[-1]) or router.json("neighbor summary")["evicted"])
    assert await_event(router, kind="table", name="neighbors", state="full")["message"] == (
        f"the limit of {UNANSWERED} unanswered neighbours is reached; "
        "old ones give way on p1, which has the most")
    assert "weft_neighbors_evicted_total 1\n" in router.ctl("metrics dump")
    assert router.json("neighbor summary")["incomplete"] == UNANSWERED


@pytest.mark.slow
@pytest.mark.once
def test_too_many_fragmented_datagrams_are_reported(lab):
    router = lab.router(
        A.config(static=True) + B.config(static=True) + "port add p2 net_null0,no-rx=1\n"
        f"route add default lladdr {A.host_mac} dev p2\n"
        "filter add p0 accept state new\nfilter add p1 accept state new\n")
    taps, each = {link: lab.tap(link.tap) for link in (A, B)}, DATAGRAMS // 2 + 1000
    ip(f"link set {A.tap} txqueuelen 30000\nlink set {B.tap} txqueuelen 30000")

    def overflows():
        """A datagram is forgotten after two seconds, so all of them wait for the router."""
        total = router.stats()["totals"]["received"] + 2 * each
        with router.paused():
            for link, tap in taps.items():
                frame = udp(link, "198.19.0.1", bytes(8))
                frame[IP].flags = "MF"
                tap.send(*numbered(frame, IP_ID, range(each)))
        wait_for(lambda: router.stats()["totals"]["received"] == total, "the fragments")
        return "conntrack-fragments" in router.ctl("monitor show")

    wait_for(overflows)
    assert await_event(router, kind="table", state="full")["name"] == "conntrack-fragments"
    assert router.json("conntrack summary show")["connections"] == 2


@pytest.mark.slow
@pytest.mark.once
def test_a_full_table_of_nat_mappings_is_reported(lab):
    """Under `port-limit` each inside address takes an entry too, so this table can fill first."""
    limit = 81920
    router = lab.router(A.config(static=True) + "port add p1 net_null1,no-rx=1\n" + B.addresses()
                        + B.neighbors() + f"conntrack set limit {limit}\n"
                        "nat add snat dev p1 to 198.19.0.0/28 port-limit 9\n")
    tap = lab.tap(A.tap)
    frames = [frame for net in (64, 65) for frame in numbered(
        ip_packet(src=f"100.{net}.0.0") / UDP(chksum=0), SOURCE_HOST, range(limit // 2))]
    for first in range(0, limit, 512):
        tap.send(*frames[first:first + 512])
        wait_for(lambda: router.stats()["totals"]["received"] == first + 512, "the packets")
    assert await_event(router, kind="table", state="full")["name"] == "nat-mappings"
    wait_for(lambda: router.drops() == {
        "conntrack-full": limit - router.json("nat show")[0]["mappings"]}, "the drops")


@pytest.mark.slow
@pytest.mark.huge
def test_a_full_bridge_is_reported_and_floods(lab):
    router = lab.router(
        "".join(f"port add {link.port} {link.device}\n" for link in LINKS[:3])
        + "neighbor announce off\nbridge add br0\n"
        + "".join(f"interface set p{n} master br0\n" for n in range(3))
        + "".join(f"fdb add 02:01:00:{n.to_bytes(3, 'big').hex(':')} dev p0\n"
                  for n in range(SHARED_STATIONS)))
    crowded, other, third = (lab.tap(link.tap) for link in LINKS[:3])
    wait_for(lambda: all(row["link"] for row in router.json("interface show")), "the links")
    there, back = (bytes(Ether(src=src.host_mac, dst=dst.host_mac, type=0x88b5) / bytes(50))
                   for src, dst in ((A, B), (B, A)))
    crowded.send(there)
    assert other.receive() == third.receive() == there
    await_event(router, kind="table", name="fdb", dev="br0", state="full")
    other.send(back)  # Its member has few stations, so this one is learnt.
    assert crowded.receive() == third.receive() == back
    wait_for(lambda: router.json("bridge show")[0].items() >= {
        "stations": SHARED_STATIONS + 1, "flooded": 2, "unlearnt": 1}.items(), "the counters")
    assert 'weft_bridge_unlearnt_total{bridge="br0"} 1\n' in router.ctl("metrics dump")
