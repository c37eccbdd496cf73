"""What the router says about a path, a mistake or a failure must agree with what packets do."""

import re
import time

import pytest
from scapy.layers.inet import TCP, UDP

from harness import LINKS, CommandFailed, ip, wait_for
from harness.crossing import Crossing
from harness.frames import carries, packet, udp

A, B, C = LINKS[:3]
FAR = {4: "198.19.0.1", 6: "2001:2:0:99::1"}


@pytest.mark.parametrize("version", [4, 6])
def test_route_get_and_the_trace_name_the_path_that_a_flow_takes(lab, version):
    far = FAR[version]
    router = lab.router("vrf add red\n" + "".join(
        link.config() + f"interface set {link.port} master red\n" + link.neighbors()
        for link in (A, B, C)) + f"route add {far} nexthop via {B.host(version)} weight 2 "
                                 f"nexthop via {C.host(version)} vrf red\n")
    near, taps = lab.tap(A.tap), {link.port: lab.tap(link.tap) for link in (B, C)}
    flows = [(f"proto {layer.__name__} sport {port} dport 80", layer(sport=port, dport=80))
             for layer in (TCP, UDP) for port in range(5000, 5024)] + [("proto 253", None)]
    answers = router.weftctl("-f", "-", input="".join(
        f"route get {far} from {A.host(version)} {words} iif p0\n" for words, _ in flows))
    paths = re.findall(r"^\S+ via (\S+) dev (\S+)$", answers.stdout, re.M)
    assert len(paths) == len(flows)
    assert set(paths) == {(link.host(version), link.port) for link in (B, C)}

    router.ctl(f"trace add 99 dst host {far}")
    for (words, layer), (_, dev) in zip(flows, paths):
        frame = packet(A, far) / layer if layer else packet(A, far)
        if not layer:
            setattr(frame.payload, "proto" if version == 4 else "nh", 253)
        near.send(frame / words.encode())
        taps[dev].expect(carries(words.encode()))
    assert [(traced["vrf"], traced["route"].split("/")[0], traced["via"], traced["dev"])
            for traced in router.json("trace show")] == [("red", far, *path) for path in paths]
    assert len(router.json(f"route get {far} from {A.host(version)} vrf red")["nexthops"]) == 2


def test_route_get_refuses_what_is_not_one_flow(lab):
    router = lab.router("port add p0 net_null0,no-rx=1\nvrf add red\n")
    for words, message in [("from 2001:2::1", "two families"), ("proto icmp", "not one flow"),
                           ("from 198.18.0.9 proto tcp dport 80", "not one flow"),
                           ("from 198.18.0.9 proto icmp sport 1 dport 2", "not one flow"),
                           ("from 198.18.0.9 proto tpc", "tpc"), ("iif p9", "p9"),
                           ("iif p0 vrf red", "not in VRF red")]:
        with pytest.raises(CommandFailed, match=message):
            router.ctl(f"route get 198.19.0.1 {words}")


def test_a_trace_names_each_mistake(lab):
    way = Crossing(lab, f"""
        neighbor timers retransmit 100
        route add 198.19.0.0/16 via {B.host4}
        route add 198.19.1.0/25 via {A.host4}
        route add 198.19.2.0/24 via 198.18.1.77
        route add blackhole 198.19.5.0/24
        filter add p0 accept dst 198.19.3.1
        filter add p0 drop dst 198.19.3.0/24 proto udp priority 2000
        vlan add red dev p0 id 7
        nat add snat dev p1 dst 198.19.6.0/24 to 100.64.0.99
        """)
    router = way.router
    router.ctl("trace add 9 udp dst port 4001")
    way.arrivals(udp(A, "198.19.1.1"), udp(A, "198.19.3.2"), udp(A, "198.19.4.1", vlan=70),
                 udp(A, "198.19.2.1"), udp(A, "198.18.1.78"), udp(A, "198.19.5.1"),
                 udp(A, "198.19.6.1"), udp(A, "198.19.3.1"))
    wait_for(lambda: all(traced["verdict"] != "held" for traced in router.json("trace show")))
    router.ctl("route del 198.19.1.0/25")  # The trace tells what happened, not what would now.
    route, rule, vlan, gateway, host, hole, nat, good = router.json("trace show")
    assert route.items() >= {"route": "198.19.1.0/25", "via": A.host4, "dev": "p0"}.items()
    assert rule["notes"] == ["filter: p0 drop dst 198.19.3.0/24 proto udp priority 2000"]
    assert (vlan["vlan"], vlan["reason"]) == (70, "unknown-vlan")
    assert gateway.items() >= {"route": "198.19.2.0/24", "unanswered": "198.18.1.77"}.items()
    assert host.items() >= {"route": "198.18.1.0/24", "unanswered": "198.18.1.78"}.items()
    assert (hole["route"], hole["reason"]) == ("198.19.5.0/24", "blackhole")
    assert "nat: snat dev p1 dst 198.19.6.0/24 to 100.64.0.99" in nat["notes"]
    assert good["notes"][-1] == "nat: no rule of p1 translates the source"
    assert good["notes"][0].startswith("filter: p0 accept dst 198.19.3.1")
    assert (good["route"], good["verdict"]) == ("198.19.0.0/16", "sent")
    assert "unanswered" not in good


def test_a_trace_names_the_nat_rule_of_later_dropped_and_inbound_packets(lab):
    rules = [f"dnat dev p0 dst {A.router4} proto udp dport 4001 to {B.host4}:53",
             "snat dev p1 dst 198.19.0.1 to 100.64.0.1 port-limit 1"]
    way = Crossing(lab, f"route add default via {B.host4}\n"
                   + "".join(f"nat add {rule}\n" for rule in rules))
    way.arrivals(udp(A, A.router4), udp(A, "198.19.0.1", sport=5000))
    way.router.ctl("trace add 9 udp dst port 4001")
    way.arrivals(udp(A, A.router4), udp(A, "198.19.0.1", sport=5001))
    forwarded, dropped = way.router.json("trace show")[:2]
    assert f"nat: {rules[0]}" in [note.replace("/32", "") for note in forwarded["notes"]]
    assert dropped["notes"][-1].replace("/32", "") == f"nat: {rules[1]}"
    assert dropped["reason"] == "nat-port-limit"
    assert re.search(r"^ +nat: dnat .*\n +nat: destination", way.router.ctl("trace show"), re.M)


def test_a_link_logs_its_changes_at_a_bounded_rate(lab):
    router = Crossing(lab, "vlan add red dev p1 id 7\n").router
    wait_for(lambda: router.json("interface show p1")[0]["link"])
    flaps = router.json("interface show p1")[0]["flaps"]
    started = time.monotonic()
    router.weftctl("-f", "-", input="interface set red down\ninterface set red up\n" * 3)
    assert router.json("interface show red")[0]["flaps"] == flaps + 3
    for _ in range(10):
        for state in "down", "up":
            router.ctl(f"interface set p1 {state}")
            wait_for(lambda: router.json("interface show p1")[0]["link"] == (state == "up"))
    ip(f"link set {B.tap} down")
    router.wait_for_output(rf"interface p1: the link is down \(flaps: {flaps + 11}\)")
    ip(f"link set {B.tap} up")
    router.wait_for_output(rf"interface p1: the link is up \(flaps: {flaps + 11}\)")
    assert router.output.count("interface p1:") <= 2 * flaps + 1 + (time.monotonic() - started) / 2
    assert "interface red" not in router.output


def test_gateways_log_their_changes_at_a_bounded_rate(lab):
    started = time.monotonic()
    router = Crossing(lab, "neighbor timers retransmit 100\n" + "".join(
        f"route add 198.19.{n}.0/24 via 198.18.1.{n}\n" for n in range(10, 250))).router
    dead = router.wait_for_output(r"gateway (\S+) on p1 does not answer")[1]
    router.ctl(f"neighbor add {dead} lladdr {B.host_mac} dev p1")
    router.wait_for_output(f"gateway {dead} on p1 is reachable again")
    assert router.output.count("gateway ") <= 22 + time.monotonic() - started
