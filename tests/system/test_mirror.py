"""The Linux mirror: twins, tables that follow the kernel, and traffic for the router itself."""

import json
import os
import random
import socket
from pathlib import Path

import pytest
from scapy.layers.inet import ICMP, IP, UDP
from scapy.layers.inet6 import IPv6
from scapy.layers.l2 import ARP, Dot1Q, Ether

from harness import DEADLINE, LINKS, CommandFailed, ip, program, run, sysctl, wait_for
from harness.frames import carries, has, packet, udp
from harness.mirror import address_twin, linux_table, mirrored_router, ports, settle, weft_table

A, B, C = LINKS[:3]


def linux_link(name):
    return json.loads(run(f"ip -json link show {name}").stdout)[0]


def test_linux_serves_and_weft_forwards(lab):
    router = mirrored_router(lab, A, B)
    a, b = lab.host(A), lab.host(B)
    ip("address add 198.19.255.1/32 dev lo\naddress add 2001:2:0:ff::1/128 dev lo")
    settle(router)
    for own in A.router4, A.router6, B.router4, "198.19.255.1", "2001:2:0:ff::1":
        a.transfer(lab.net, own, size=1 << 18)
    assert "DUP" not in a.run(f"ping -c 3 -i 0.01 -s 4000 -w 30 {A.router4}").stdout
    a.ping(f"fe80::ff:fe00:100%{A.tap}")

    def punted():
        return {row["class"]: row["passed"] for row in router.json("mirror show")["classes"]}

    before = punted()["other"]
    a.transfer(b, B.host4)
    b.transfer(a, A.host6)
    assert punted()["other"] - before < 50, "transit went through Linux"
    assert f"From {A.router4}" in a.run(f"ping -n -c 1 -t 1 -W 30 {B.host4}", check=False).stdout


def test_settings_stay_in_step(lab):
    router = mirrored_router(lab, A, config="vlan add v5 dev p0 id 5\nmirror add v5")
    assert linux_link("p0")["address"] == linux_link("v5")["address"] == A.router_mac

    router.ctl("port set p0 mtu 1400")
    wait_for(lambda: linux_link("p0")["mtu"] == linux_link("v5")["mtu"] == 1400)
    ip("link set p0 mtu 9000 address 02:00:00:00:77:77")
    router.ctl("mirror wait")
    assert "mac 02:00:00:00:77:77 mtu 9000" in router.ctl("config show")
    assert (linux_link("v5")["address"], linux_link("v5")["mtu"]) == ("02:00:00:00:77:77", 9000)

    ip("link set p0 mtu 20000")
    wait_for(lambda: linux_link("p0")["mtu"] == 9000)
    assert "MTU 20000 is out of range" in router.json("mirror show")["last_refusal"]

    for state, flag in ("down", "NO-CARRIER"), ("up", "LOWER_UP"):
        ip(f"link set {A.tap} {state}")
        wait_for(lambda: all(flag in linux_link(twin)["flags"] for twin in ("p0", "v5")))
    ip("link set p0 down\nlink set p0 name wan")
    router.ctl("mirror wait")
    config = router.ctl("config show")
    assert " down" in config and "mirror add p0 name wan" in config
    router.ctl("port set p0 up")
    wait_for(lambda: "LOWER_UP" in linux_link("wan")["flags"])

    ip("link del v5")
    router.wait_for_output("v5 has gone from Linux")
    router.ctl("port del p0")
    assert router.json("mirror show")["twins"] == [] and "wan" not in ip("link show")


def test_a_vlan_twin_follows_interface_set(lab):
    router = mirrored_router(lab, A, config="vlan add v5 dev p0 id 5\nmirror add v5")

    def twin_after(command):
        router.ctl(command)
        router.ctl("mirror wait")
        return "UP" in linux_link("v5")["flags"], linux_link("v5")["mtu"]

    assert twin_after("interface set v5 mtu 1300") == (True, 1300)
    assert twin_after("interface set v5 down") == (False, 1300)
    assert twin_after("interface set v5 up") == (True, 1300)
    assert twin_after("interface set v5 down") == (False, 1300)
    ip("link set v5 up mtu 1400")
    assert twin_after("mirror wait") == (True, 1400)
    assert "interface set v5 mtu 1400\n" in router.ctl("config show")
    ip("link set v5 mtu 9000")
    assert twin_after("mirror wait") == (True, 1400)


def test_vlan_twin_sees_no_tags(lab):
    router = mirrored_router(lab, A, B, config="vlan add v5 dev p0 id 5\nmirror add v5")
    a, b = lab.tap(A.tap), lab.tap(B.tap)
    address_twin(C, "v5")
    ip(f"neighbor add {B.host4} lladdr {B.host_mac} dev p1")
    settle(router)

    a.send(Ether(src=A.host_mac, dst="ff:ff:ff:ff:ff:ff") / Dot1Q(vlan=5)
           / ARP(hwsrc=A.host_mac, psrc=C.host4, pdst=C.router4))
    reply = Ether(a.expect(has(ARP)))
    assert (reply.vlan, reply[ARP].op, reply[ARP].hwsrc) == (5, 2, A.router_mac)
    a.send(packet(A, C.router4, src=C.host4, vlan=5) / ICMP() / (b"x" * 1472))
    reply = Ether(a.expect(has(ICMP)))
    assert (reply.vlan, reply[ICMP].type, reply[IP].len) == (5, 0, 1500)
    b.send(udp(B, C.host4, b"routed"))
    assert Ether(a.expect(carries(b"routed"))).vlan == 5

    ip("link set v5 down")
    router.ctl("mirror wait")
    a.send(udp(A, B.host4, b"shut out", src=C.host4, vlan=5), udp(A, B.host4, b"untagged"))
    assert not any(map(carries(b"shut out"), b.until(carries(b"untagged"))))
    assert router.drops()["mirror-down"] == 1


def test_routing_multicast_and_other_protocols_reach_linux(lab):
    router = mirrored_router(lab, A)
    a, twin = lab.tap(A.tap), lab.enter_context(socket.socket(socket.AF_PACKET, socket.SOCK_RAW))
    twin.bind(("p0", 3))
    twin.settimeout(DEADLINE)
    frames = [bytes(Ether(src=A.host_mac, dst=mac) / inner / (b"x" * 50)) for mac, inner in [
        ("01:00:5e:00:00:05", IP(src=A.host4, dst="224.0.0.5", ttl=1, proto=89)),
        ("01:00:5e:00:00:12", IP(src=A.host4, dst="224.0.0.18", ttl=255, proto=112)),
        ("01:00:5e:00:00:09", IP(src=A.host4, dst="224.0.0.9", ttl=1) / UDP(sport=520, dport=520)),
        ("33:33:00:00:00:05", IPv6(src="fe80::9", dst="ff02::5", hlim=1, nh=89)),
        ("33:33:00:00:00:09", IPv6(src="fe80::9", dst="ff02::9") / UDP(sport=521, dport=521)),
    ]]
    lldp = bytes(Ether(src=A.host_mac, dst="01:80:c2:00:00:0e", type=0x88cc) / (b"x" * 50))
    for frame in *frames, lldp:
        a.send(frame)
        wait_for(lambda: twin.recv(2048) == frame)
        twin.send(frame)
        a.expect(frame.__eq__)
    assert router.json("mirror show")["classes"][1]["passed"] == len(frames)


def test_a_flood_is_limited_and_spares_other_classes(lab):
    router = mirrored_router(lab, A, config="mirror rate other 1")
    a = lab.tap(A.tap)
    listener = lab.enter_context(socket.socket(type=socket.SOCK_DGRAM))
    listener.bind((A.router4, 3784))
    listener.settimeout(DEADLINE)
    with router.paused():
        a.send(*[bytes(udp(A, A.router4))] * 500,
               packet(A, A.router4) / UDP(sport=49152, dport=3784) / b"alive")
    assert listener.recv(100) == b"alive"
    other = router.json("mirror show")["classes"][2]
    assert other["passed"] + other["limited"] == 500 and 1 <= other["passed"] <= DEADLINE
    assert router.drops()["mirror-rate"] == other["limited"]


def test_each_drop_shows_in_a_trace(lab):
    router = mirrored_router(lab, A)
    a, frame = lab.tap(A.tap), bytes(udp(A, A.router4))
    # The punt thread then runs only when the worker, which never rests, has had its fill.
    for thread in Path(f"/proc/{router.pid}/task").iterdir():
        os.sched_setaffinity(int(thread.name), {max(os.sched_getaffinity(0))})
        if (thread / "comm").read_text() == "weft-punt\n":
            os.sched_setscheduler(int(thread.name), os.SCHED_IDLE, os.sched_param(0))

    def causes(reason, frames):
        router.ctl("trace add 10000")
        a.send(*frames)
        return router.drops().get(reason) and any(
            traced.get("reason") == reason for traced in router.json("trace show"))

    router.ctl("mirror rate other 1000000")
    wait_for(lambda: causes("mirror-full", [frame] * 3000))
    router.ctl("mirror rate other 1")
    wait_for(lambda: causes("mirror-rate", [frame] * 10))
    router.ctl("vlan add v5 dev p0 id 5")
    router.ctl("mirror add v5")
    ip("link set v5 down")
    tagged = Ether(src=A.host_mac, dst=A.router_mac) / Dot1Q(vlan=5) / ARP(
        hwsrc=A.host_mac, psrc=A.host4, pdst=A.router4)
    wait_for(lambda: causes("mirror-down", [tagged]))


def test_neighbors_follow(lab):
    router = mirrored_router(lab, A)

    def neighbors():
        router.ctl("mirror wait")
        return {row["address"]: (row.get("lladdr"), row["state"])
                for row in router.json("neighbor show")}

    ip(f"neighbor add {A.host4} lladdr {A.host_mac} dev p0\n"
       f"neighbor add {A.host6} lladdr {A.host_mac} dev p0 nud reachable")
    assert neighbors() == {A.host4: (A.host_mac, "permanent"), A.host6: (A.host_mac, "reachable")}
    assert "neighbor add" not in router.ctl("config show")
    ip(f"neighbor del {A.host4} dev p0\n"
       f"neighbor change {A.host6} lladdr {B.host_mac} dev p0 nud stale")
    assert neighbors() == {A.host6: (B.host_mac, "stale")}


STEPS = """
route add 198.19.1.0/24 via 198.18.0.9 metric 20; route add 198.19.1.0/24 via 198.18.1.9 metric 10
route del 198.19.1.0/24 metric 10
route prepend 198.19.1.0/24 via 198.18.1.8 metric 20
route append 198.19.1.0/24 via 198.18.1.8 metric 20 proto 99
route del 198.19.1.0/24 via 198.18.1.8; route del 198.19.1.0/24 via 198.18.0.9
route add 198.19.2.0/24 nexthop via 198.18.0.9 weight 3 nexthop via 198.18.1.9 weight 256
route add blackhole 198.19.3.0/24; route add unreachable 2001:2:0:a::/64; route add prohibit 0/0
route add 2001:2:0:b::/64 via fe80::9 dev p0; route append 2001:2:0:b::/64 via fe80::9 dev p1
route append 2001:2:0:b::/64 via 2001:2::8; route del 2001:2:0:b::/64 via fe80::9 dev p0
route replace 2001:2:0:b::/64 nexthop via 2001:2::7 weight 2 nexthop via 2001:2:0:1::7
route add 198.19.4.0/24 via inet6 fe80::9 dev p1; route add 198.19.5.0/24 dev p1
route add 198.19.6.0/24 via 198.19.99.1 dev p0 onlink; route add 198.19.6.0/25 dev p0 table 7
nexthop add id 1 via 198.18.0.9 dev p0; nexthop add id 2 via 198.18.1.9 dev p1
nexthop add id 3 group 1/2,5; route add 198.19.7.0/24 nhid 3; route add 198.19.8.0/24 nhid 2
nexthop replace id 2 via 198.18.1.7 dev p1
nexthop del id 2
nexthop add id 4 via fe80::4 dev p0; route add 2001:2:0:c::/64 nhid 4
nexthop del id 4
address add 198.19.255.1/32 dev lo; route add 198.19.9.0/24 via 198.18.0.9 src 198.19.255.1
address del 198.19.255.1/32 dev lo
route add 198.18.1.0/24 via 198.18.0.9 metric 32; link set p1 down
link set p1 up
address del 198.18.0.1/24 dev p0
address add 198.18.0.1/24 dev p0
address add 198.18.0.2/24 dev p1 metric 5; address add 198.19.10.1 peer 198.19.10.2 dev p0
"""


def test_routes_follow(lab):
    """Some of these steps make the kernel drop routes without a word."""
    router = mirrored_router(lab, A, B)
    for step in STEPS.strip().splitlines():
        ip(step.replace(";", "\n"))
        assert weft_table(router) == linux_table(), step
    assert router.json("mirror show")["refusals"] == 0
    ip("route replace 198.19.6.0/25 dev p0 table 7")
    router.ctl("mirror set table 7")
    assert list(weft_table(router)) == ["198.19.6.0/25"]


def test_routes_of_all_sources_coexist(lab):
    prefix = "198.19.1.0/24"
    router = mirrored_router(lab, A, B, config=f"route add {prefix} via {B.host4} dev p1 metric 15")

    def routes():
        router.ctl("mirror wait")
        return [(route["proto"], route["metric"], route["dev"], route.get("backup", False))
                for route in router.json(f"route show {prefix}")]

    for link in A, B:
        ip(f"neighbor add {link.host4} lladdr {link.host_mac} dev {link.port}")
    ip(f"route add {prefix} via {A.host4} metric 10\nroute add {prefix} via {B.host4} metric 20")
    assert routes() == [("linux", 10, "p0", False), ("static", 15, "p1", True),
                        ("linux", 20, "p1", True)]
    assert router.ctl("config show").count("route add") == 1
    router.ctl(f"route del {prefix}")
    ip(f"link set {A.tap} down")  # Linux keeps the route, and the backup takes over all the same.
    wait_for(lambda: routes()[0][-1])
    assert routes() == [("linux", 10, "p0", True), ("linux", 20, "p1", False)]
    router.ctl(f"route del {prefix} via {B.host4}")
    assert [route[1] for route in routes()] == [10]
    router.ctl(f"route del {prefix}")
    assert routes() == []
    ip(f"route add {prefix} via {B.host4} metric 30")
    assert [route[1] for route in routes()] == [10, 20, 30]


def test_deleting_an_unused_nexthop_object_needs_no_resync(lab):
    """FRR moves routes to a new object, and deletes the old one later."""
    router = mirrored_router(lab, A, B)
    ip(f"nexthop add id 1 via {A.host4} dev p0\nnexthop add id 2 via {B.host4} dev p1\n"
       "nexthop add id 3 group 1/2\nroute add 198.19.1.0/24 nhid 3")
    router.ctl("mirror sync")
    resyncs = router.json("mirror show")["resyncs"]
    for step in "route replace 198.19.1.0/24 nhid 2", "nexthop del id 3", "nexthop del id 1":
        ip(step)
        assert weft_table(router) == linux_table(), step
    assert router.json("mirror show")["resyncs"] == resyncs
    ip("nexthop del id 2")
    assert "198.19.1.0/24" not in weft_table(router)


def random_change(rng):
    version = rng.choice((4, 6))
    prefix = f"198.19.{rng.randrange(3)}.0/24" if version == 4 else "2001:2:0:a::/64"
    gateways = [f"via {link.host(version)[:-1]}{n}" for link in (A, B) for n in (7, 8)]
    verb = rng.choice(("add", "append", "prepend", "replace", "del", "del", "del"))
    target = rng.choice(("", "blackhole", "dev p0", *gateways,
                         "".join(f" nexthop {via}" for via in rng.sample(gateways, 2))))
    kind, target = (target, "") if target == "blackhole" else ("", target)
    return f"route {verb} {kind} {prefix} metric {rng.choice((1, 2))} {target}\n"


@pytest.mark.parametrize("seed", range(2))
def test_random_changes_leave_the_kernels_choice(lab, seed):
    router, rng = mirrored_router(lab, A, B), random.Random(seed)
    resyncs = router.json("mirror show")["resyncs"]
    for _ in range(25):
        changes = "".join(random_change(rng) for _ in range(10))
        run("ip -force -batch -", input=changes, check=False)
        assert weft_table(router) == linux_table(), changes + ip("route show table all")
    assert router.json("mirror show")["resyncs"] - resyncs < 5, "resyncs did the work"


def test_overflow_is_followed_by_a_resync(lab):
    router = mirrored_router(lab, A, config="mirror set buffer 65536")
    ip(f"route add 198.19.255.0/24 via {A.host4}\naddress add 198.19.254.1/24 dev p0\n"
       f"neighbor add {A.host4} lladdr {A.host_mac} dev p0")
    assert "198.19.255.0/24" in weft_table(router)
    with router.paused():
        ip("".join(f"route add 2001:2:0:{n:x}::/64 via {A.host6}\n" for n in range(16, 2000))
           + "route del 198.19.255.0/24\naddress del 198.19.254.1/24 dev p0\n"
           f"neighbor del {A.host4} dev p0")
    assert weft_table(router) == linux_table()
    assert router.json("mirror show")["overflows"] == 1
    assert "198.19.254.1" not in router.ctl("address show")
    assert "permanent" not in router.ctl("neighbor show")


def test_what_weft_cannot_follow_is_left_out(lab):
    own = f"route add 198.19.1.0/24 via {A.host4} dev p0"
    router = mirrored_router(lab, A, config=own)
    ip("link add mgmt up type veth peer name far\nlink set far up\nroute add default dev mgmt\n"
       f"route add default via {A.host4} metric 9\nroute add blackhole 198.19.1.0/24")
    table = weft_table(router)
    assert table["0.0.0.0/0"] == table["198.19.1.0/24"] == [(A.host4, "p0", 1)]
    assert router.json("mirror show")["refusals"] == 0

    ip(f"route del 198.19.1.0/24\nroute add 2001:2:0:a::/64 from 2001:2::/64 via {A.host6}")
    sysctl("ipv4/nexthop_compat_mode", 0)
    ip(f"nexthop add id 1 via {A.host4} dev p0\nroute add 198.19.2.0/24 nhid 1")
    assert weft_table(router) == table
    assert "nexthop_compat_mode" in router.json("mirror show")["last_refusal"]

    config = router.ctl("config show").splitlines()
    assert [line for line in config if line.startswith(("route", "address", "mirror"))] \
        == [own, "mirror add p0 name p0"]
    router.ctl("mirror del p0")
    assert list(weft_table(router)) == ["198.19.1.0/24"]
    assert "mirror" not in router.ctl("stage show") and A.router4 not in router.ctl("address show")


def test_refusals_change_nothing(lab):
    router = lab.router(ports(A) + B.config())
    for command, cause in [("add p0", "has a twin already"), ("add p9", "no interface 'p9'"),
                           ("add p1 name p0", "is the twin of p0"), ("del p1", "has no twin"),
                           ("add p1 name a/b", "Linux cannot call"), ("rate other 0", "rate"),
                           ("add lo", "carries no frames"),
                           ("add p1 name lo", "a `name` that is free"), ("set", "table")]:
        with pytest.raises(CommandFailed, match=cause):
            router.ctl(f"mirror {command}")
    assert [twin["dev"] for twin in router.json("mirror show")["twins"]] == ["p0"]
    lab.host(B).ping(B.router4)  # without a twin, Weft answers by itself


def test_check_opens_nothing(lab):
    config = "mirror set table 7 buffer 8192\nmirror rate link 5\nmirror add p0 name lo\n"
    shown = run([program("weft-l3fwd"), "--check", "-f", "-", "-e", "config show"],
                input=A.config() + config).stdout
    assert config in shown


def test_a_persistent_twin_keeps_its_routes_over_a_crash(lab):
    ip("tuntap add p0 mode tap")
    router = mirrored_router(lab, A)
    ip(f"route add 198.19.1.0/24 via {A.host4}")
    router.kill()
    assert weft_table(lab.router(ports(A)))["198.19.1.0/24"] == [(A.host4, "p0", 1)]
