"""Traces, and captures as tshark reads them."""

import socket
from datetime import datetime, timezone

import pytest
from scapy.layers.inet import ICMP, IP, UDP
from scapy.layers.l2 import Dot1Q, Ether

from harness import CommandFailed, run, wait_for
from harness.crossing import A, B, Crossing, ip_packet
from test_virtual_ports import veth


def udp(port, version=4, size=18, **fields):
    return ip_packet(version, **fields) / UDP(sport=1024, dport=port) / bytes(size)


VLANS = """\
vlan add red dev p0 id 7
vlan add blue dev p0 id 8
address add 100.64.7.1/24 dev red
address add 100.64.8.1/24 dev blue
neighbor add 100.64.7.9 lladdr 02:00:00:00:00:79 dev red
neighbor add 100.64.8.9 lladdr 02:00:00:00:00:89 dev blue
"""


def ping(vlan, destination):
    return (Ether(src=A.host_mac, dst=A.router_mac) / Dot1Q(vlan=vlan)
            / IP(src=f"100.64.{vlan}.9", dst=destination) / ICMP())


def read(path, *fields):
    options = [word for field in fields for word in ("-e", field)]
    lines = run(["tshark", "-n", "-r", path, "-T", "fields", *options]).stdout.splitlines()
    return [tuple(line.split("\t")) for line in lines]


def reasons(router):
    return [packet["reason"] for packet in router.json("trace show") if "reason" in packet]


def test_a_trace_follows_the_next_packets_that_match(lab):
    way = Crossing(lab, "filter add p0 drop dport 54\n")
    way.router.ctl("trace add 4 udp dst portrange 53-54")
    before = datetime.now(timezone.utc)
    way.arrivals(udp(52), udp(53), udp(53, 6), udp(54), udp(53, ttl=1), udp(53))
    sent4, sent6, filtered, expired = way.router.json("trace show")
    times = [datetime.fromisoformat(packet.pop("time")) for packet in (sent4, sent6)]
    assert before < times[0] <= times[1] < datetime.now(timezone.utc)
    assert sent4 == {
        "packet": f"{A.host4} > {B.host4} proto 17", "length": 60, "port": "p0",
        "stages": ["filter", "eth-input", "ip4-input", "ip4-lookup", "rewrite", "transmit"],
        "route": "198.18.1.0/24", "dev": "p1", "verdict": "sent", "egress": "p1"}
    assert sent6["stages"] == [stage.replace("4", "6") for stage in sent4["stages"]]
    assert (filtered["stages"], filtered["reason"]) == (["filter"], "filter")
    assert (expired["stages"][-1], expired["reason"]) == ("ip-forward", "ttl-exceeded")
    assert "ttl-exceeded" in way.router.ctl("trace show")
    way.router.ctl("trace del")
    assert way.passes(udp(53)) and way.router.json("trace show") == []


STACK = """\
port add p2 net_tap2,iface=h2
bond add bond0 mode active-backup
interface set p2 master bond0
vlan add green dev bond0 id 9
address add 100.64.9.1/24 dev green
filter add green drop proto udp
route add blackhole 198.19.0.0/16
"""


def through_stack(lab):
    """Returns a crossing, and a function that sends frames to its bond and waits for their end."""
    way = Crossing(lab, VLANS + STACK)
    member = lab.tap("h2")
    wait_for(lambda: "dead" not in way.router.ctl("route show dev green"))
    mac = way.router.json("interface show green")[0]["mac"]

    def send(*packets):
        last = IP(src="100.64.9.9", dst=B.host4, proto=253) / b"the end"
        member.send(*(Ether(src=A.host_mac, dst=mac) / Dot1Q(vlan=9) / packet
                      for packet in (*packets, last)))
        way.far.expect(lambda frame: b"the end" in frame)
    return way, send


def test_a_trace_names_the_interface_that_a_packet_came_in_by(lab):
    way, send = through_stack(lab)
    way.router.ctl("trace add 9 icmp or udp dst port 53")
    way.arrivals(udp(53), ping(7, "100.64.8.9"))
    send(IP(src="100.64.9.9", dst=B.host4) / UDP(sport=1024, dport=53))
    assert [(packet["port"], packet.get("iif"), packet.get("dev"))
            for packet in way.router.json("trace show")] == [
        ("p0", None, "p1"), ("p0", "red", "blue"), ("p2", "green", None)]
    way.router.ctl("vlan del red")
    way.router.ctl("vlan add other dev p0 id 70")
    assert "iif" not in way.router.json("trace show")[1]


def test_a_trace_shows_the_route_of_the_routers_own_packet(lab):
    way = Crossing(lab, f"route add 198.19.0.0/16 via {B.host4}\n")
    way.router.ctl("trace add 1 icmp")
    with pytest.raises(CommandFailed):
        way.router.ctl("ping 198.19.0.1 count 1 timeout 0.1")
    packet, = wait_for(lambda: way.router.json("trace show"))
    assert [packet.get(key) for key in ("port", "route", "via", "dev")] == [
        None, "198.19.0.0/16", B.host4, "p1"]


@pytest.mark.parametrize("dev", ["bond0", "green"])
def test_a_capture_on_a_bond_or_its_vlan_has_its_drops(lab, dev):
    (way, send), path = through_stack(lab), lab.folder / "drops"
    way.router.ctl(f"capture add {path} drop dev {dev} filter dst net 198.19.0.0/16")
    send(IP(src="100.64.9.9", dst="198.19.0.1") / UDP(),
         IP(src="100.64.9.9", dst="198.19.0.2") / ICMP())
    way.arrivals(udp(53, dst="198.19.0.3"))
    way.router.ctl("capture del")
    assert sorted(read(path, "frame.interface_name", "ip.dst", "frame.comment")) == [
        (dev, "198.19.0.1", "filter"), (dev, "198.19.0.2", "blackhole")]


def test_a_trace_follows_a_packet_that_waits_for_its_neighbour(lab):
    way = Crossing(lab, "neighbor timers retransmit 3600000\n")
    way.router.ctl("trace add 1 udp dst port 53")
    way.arrivals(udp(53, dst="198.18.1.7"))
    assert way.router.json("trace show")[0]["verdict"] == "held"
    way.router.ctl(f"neighbor add 198.18.1.7 lladdr {B.host_mac} dev p1")
    way.far.expect(lambda frame: frame[36:38] == b"\0\x35")
    assert way.router.json("trace show")[0]["verdict"] == "sent"


def test_a_trace_has_the_drops_of_kernel_ports(lab):
    router = lab.router(A.config(device=f"net_af_packet0,iface={veth(A)}") + B.config(static=True))
    near, far = lab.tap(A.tap), lab.tap(B.tap)
    router.ctl("qdisc set p1 fifo rate 100kbit")
    router.ctl("trace add 1000 udp")
    with socket.socket(socket.AF_PACKET, socket.SOCK_RAW) as kernel:
        kernel.bind(("rp0", 0))
        kernel.send(b"\xff" * 6 + kernel.getsockname()[4] + bytes(udp(53))[12:])
    near.send(*[bytes(udp(53, size=1000))] * 200)
    far.expect(lambda frame: len(frame) > 1000)
    run(f"ip link set {B.tap} down")  # under the backlog
    wait_for(lambda: {"rx-outgoing", "tx-refused"} <= set(reasons(router)))
    assert {"rx-outgoing", "tx-refused"} <= set(router.drops())


def test_tshark_reads_a_capture_with_its_drop_reasons(lab):
    way, path = Crossing(lab), lab.folder / "all.pcapng"
    way.router.ctl(f"capture add {path} filter udp dst port 53")
    for frame in udp(52), udp(53), udp(53, ttl=1):
        way.arrivals(frame)
    assert way.router.json("capture del") == {"packets": 4, "missed": 0}
    assert read(path, "frame.interface_name", "frame.packet_flags_direction", "ip.ttl",
                "frame.comment") == [("p0", "0x00000001", "64", ""), ("p1", "0x00000002", "63", ""),
                                     ("p0", "0x00000001", "1", ""), ("p0", "", "1", "ttl-exceeded")]


def test_a_capture_keeps_to_its_port_count_and_length(lab):
    way, path = Crossing(lab), lab.folder / "some.pcapng"
    way.router.ctl("port set p1 mtu 1280")
    way.router.ctl(f"capture add {path} tx dev p1 count 3 snaplen 41")
    way.arrivals(udp(1, ttl=1), udp(2, size=1400), udp(3), udp(4))
    assert way.router.json("capture show")["packets"] == 3
    assert read(path, "frame.len", "frame.cap_len") == [("1290", "41"), ("186", "41"), ("60", "41")]


def test_a_filter_looks_inside_tags_unless_it_names_them(lab):
    way = Crossing(lab, VLANS)
    for text, vlans in [("icmp", [7, 8, None]), ("vlan 8 and icmp", [8]),
                        ("not icmp and net 100.64.0.0/10", []), ("ether proto 0x8100", [7, 8])]:
        way.router.ctl(f"trace add 9 {text}")
        way.arrivals(ping(7, B.host4), ping(8, B.host4), ip_packet() / ICMP())
        assert [packet.get("vlan") for packet in way.router.json("trace show")] == vlans, text


def test_filters_find_a_tagged_ping_that_a_rule_drops(lab):
    way, path = Crossing(lab, VLANS + "filter add red drop proto icmp\n"), lab.folder / "pings"
    way.router.ctl("trace add 6 icmp and src net 100.64.7.0/24")
    way.router.ctl(f"capture add {path} rx drop filter icmp and src net 100.64.7.0/24")
    way.arrivals(ping(8, B.host4), ping(7, B.host4))
    way.router.ctl("capture del")
    assert [(packet["vlan"], packet["reason"]) for packet in way.router.json("trace show")] == \
        [(7, "filter")]
    assert read(path, "ip.src", "frame.comment") == [("100.64.7.9", ""), ("100.64.7.9", "filter")]


def test_a_capture_on_a_vlan_has_its_frames_and_its_drops(lab):
    way, path = Crossing(lab, VLANS + "route add blackhole 198.19.0.0/16\n"), lab.folder / "red"
    way.router.ctl(f"capture add {path} dev red filter icmp")
    for frame in (ping(7, "100.64.8.9"), ping(8, "100.64.7.9"), ping(8, "198.19.0.8"),
                  ip_packet(dst="198.19.0.1") / ICMP(), ping(7, "198.19.0.7")):
        way.arrivals(frame)
    way.router.ctl("vlan del red")
    way.router.ctl("vlan add green dev p0 id 7")
    way.arrivals(ping(7, B.host4))
    way.router.ctl("capture del")
    assert read(path, "frame.interface_name", "frame.packet_flags_direction", "ip.dst",
                "frame.comment") == [
        ("red", "0x00000001", "100.64.8.9", ""), ("red", "0x00000002", "100.64.7.9", ""),
        ("red", "0x00000001", "198.19.0.7", ""), ("red", "", "198.19.0.7", "blackhole")]


def test_a_mistake_is_named_and_leaves_no_file(lab):
    router, path = Crossing(lab).router, lab.folder / "capture"
    for command, message in [
        ("trace add 0", "a number of packets"),
        ("trace add 1 udp prot 53", "expected tcpdump's syntax"),
        (f"capture add {path} filter udp prot 53", "expected tcpdump's syntax"),
        (f"capture add {path} dev p9", "p9"),
        (f"capture add {lab.folder}", "File exists"),
        ("capture del", "no capture is running"),
    ]:
        with pytest.raises(CommandFailed, match=message):
            router.ctl(command)
    assert not path.exists()
    router.ctl(f"capture add {path}")
    with pytest.raises(CommandFailed, match="a capture is running"):
        router.ctl(f"capture add {path}2")
