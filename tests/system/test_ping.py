"""ping and traceroute, from the router to Linux hosts."""

import contextlib
import json
import re
import signal

import pytest
from scapy.layers.inet import ICMP, IP
from scapy.layers.l2 import Ether

from harness import LINKS, Lab, program, run, wait_for
from harness.frames import has
from harness.mirror import mirrored_router, settle

A, B, C = LINKS[:3]
FAR = {4: "198.19.0.9", 6: "2001:2:0:99::9"}
BARRED = {4: "198.19.7.9", 6: "2001:2:0:97::9"}
QUICK = "interval 1ms timeout 30"
versions = pytest.mark.parametrize("version", [4, 6])


def lines(router, command, status=0):
    result = router.weftctl("--json", *command.split())
    assert result.returncode == status, result.stdout + result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def answered(router, words, count=3):
    """Demands a reply to each request, and returns the first line and the replies."""
    start, *replies, summary = lines(router, f"ping {words} count {count} {QUICK}")
    assert sorted((reply["kind"], reply["seq"]) for reply in replies) == \
        [("reply", n + 1) for n in range(count)]
    assert (summary["sent"], summary["received"], summary["loss_percent"]) == (count, count, 0)
    return start, replies


def spawn(lab, router, command):
    return lab.spawn([program("weftctl"), "--socket", router.socket, *command.split()])


def pinging(router):
    return any(stage["name"] == "ping" for stage in router.json("stage show"))


@pytest.fixture(scope="module")
def router():
    """B's host routes to FAR over a narrow link. C's host is in a VRF."""
    with Lab() as lab:
        router = lab.router(A.config() + B.config() + C.config() + f"""
            vrf add red
            interface set p2 master red
            address add 198.18.9.1/32 dev lo
            route add 198.19.0.0/16 via {B.host4}
            route add 2001:2:0:90::/60 via {B.host6}
            route add blackhole 198.19.9.0/24
            """)
        router.lab, far = lab, lab.namespace()
        _, middle, _ = lab.host(A), lab.host(B), lab.host(C)
        for space in middle, far:
            for name in "ipv4/icmp_ratelimit", "ipv4/icmp_ratemask", "ipv6/icmp/ratelimit", \
                    "ipv6/conf/default/accept_dad":
                space.sysctl(name, 0)
        middle.sysctl("ipv4/ip_forward", 1)
        middle.sysctl("ipv6/conf/all/forwarding", 1)
        middle.ip(f"link add out mtu 1300 up type veth peer name in mtu 1300 netns {far.path}\n"
                  "address add 198.19.0.1/24 dev out\naddress add 2001:2:0:99::1/64 dev out nodad\n"
                  f"route add prohibit {BARRED[4]}\nroute add prohibit {BARRED[6]}")
        far.ip(f"link set in up\naddress add {FAR[4]}/24 dev in\n"
               f"address add {FAR[6]}/64 dev in nodad\n"
               "route add default via 198.19.0.1\nroute add default via 2001:2:0:99::1")
        for version in 4, 6:
            wait_for(lambda: far.run(f"ping -c 1 -i 0.2 -w 20 {B.router(version)}",
                                     check=False).returncode == 0)
        yield router


@versions
def test_a_host_answers(router, version):
    start, replies = answered(router, FAR[version])
    assert start["source"] == B.router(version)
    assert {(reply["from"], reply["ttl"], reply["bytes"]) for reply in replies} == \
        {(FAR[version], 63, 64)}
    assert re.fullmatch(rf"PING {A.host(version)} from {A.router(version)}, 56 bytes of data\n"
                        rf"64 bytes from {A.host(version)}: icmp_seq=1 ttl=64 time=[\d.]+ ms\n"
                        r"1 sent, 1 received, 0% loss, rtt min/avg/max [\d./]+ ms\n",
                        router.ctl(f"ping {A.host(version)} count 1 timeout 30"))
    assert not pinging(router)


@versions
@pytest.mark.parametrize("size", [0, 1, 1449, 1473, 10000])
def test_sizes_up_to_several_fragments(router, version, size):
    assert answered(router, f"{A.host(version)} size {size}")[1][0]["bytes"] == size + 8


def test_more_requests_than_may_wait_at_once(router):
    answered(router, A.host4)  # Only 64 packets could wait for ARP.
    answered(router, A.host4, count=300)


def test_source_vrf_and_link_local(router):
    assert answered(router, f"{A.host4} source 198.18.9.1")[0]["source"] == "198.18.9.1"
    for words in f"{C.host4} vrf red", f"{C.host6} dev p2", "fe80::ff:fe00:a01 dev p0", \
            "fe80::ff:fe00:c01%p2":
        answered(router, words)


@versions
def test_icmp_errors_are_named(router, version):
    cases = [(f"{FAR[version]} ttl 1", "TTL exceeded"),
             (f"{FAR[version]} size 1400 df", "too big for an MTU of 1300"),
             (BARRED[version], "administratively prohibited")]
    for words, reason in cases:
        _, error, summary = lines(router, f"ping {words} count 1 timeout 30", status=1)
        assert (error["kind"], error["from"], error["reason"]) == ("error", B.host(version), reason)
        assert (summary["errors"], summary["loss_percent"], summary["rtt_ms"]) == (1, 100, None)


def test_a_silent_neighbour_is_named(router):
    result = router.weftctl("ping 198.18.0.77 count 1 timeout 50ms")
    assert "no reply: icmp_seq=1 198.18.0.77 on p0 does not answer ARP" in result.stdout
    assert (result.returncode, result.stderr) == (1, "weftctl: no reply from 198.18.0.77\n")


@versions
def test_traceroute(router, version):
    _, *hops = lines(router, f"traceroute {FAR[version]} timeout 30")
    assert [(hop["ttl"], hop["reached"], [probe["from"] for probe in hop["probes"]])
            for hop in hops] == [(1, False, [B.host(version)] * 3), (2, True, [FAR[version]] * 3)]
    assert re.search(rf"hops\n 2  {FAR[version]}  [\d.]+ ms\n$",
                     router.ctl(f"traceroute {FAR[version]} first-ttl 2 probes 1 timeout 30"))
    assert len(lines(router, f"traceroute {FAR[version]} max-ttl 1 timeout 30", status=1)) == 2


def test_traceroute_ends_at_an_obstacle(router):
    result = router.weftctl(f"traceroute {BARRED[6]} probes 1 timeout 30")
    assert result.returncode == 1 and result.stdout.endswith("ms  administratively prohibited\n")
    result = router.weftctl("traceroute 198.18.0.77 timeout 50ms")
    assert result.stdout.endswith(" 1  *  *  *  198.18.0.77 on p0 does not answer ARP\n")


@pytest.mark.parametrize("words, message", [
    ("100.64.0.1", "no route to 100.64.0.1"), (C.host4, "no route"), ("198.19.9.1", "blackhole"),
    (A.router4, "the router's own"), ("198.18.0.255", "broadcast"), ("ff02::1", "one host"),
    ("fe80::1", "expected dev"), ("fe80::1%p9", "p9"), ("alice", "alice"),
    (f"{A.host4} source {A.host4}", "not an address of the router"),
    (f"{A.host4} source {A.router6}", "two families"), (f"{A.host4} vrf blue", "blue"),
    (f"{A.host4} dev p1", "leaves by p0"), (f"{A.host4} dev p0 vrf red", "not in VRF red"),
    (f"{A.host6} size 1453 df", "exceeds the MTU of p0"), (f"{A.host4} size 10001", "10000"),
    (f"{A.host4} interval 0.0001", "at least 1ms"), (f"{A.host4} cuont 1", "count")])
def test_what_cannot_be_sent_is_refused(router, words, message):
    result = router.weftctl(f"ping {words}")
    assert (result.returncode, result.stdout) == (1, "") and message in result.stderr


def test_a_ping_streams_holds_nothing_up_and_ends_with_its_client(router):
    ping = spawn(router.lab, router, f"ping {FAR[4]} count 0 interval 10ms timeout 30")
    ping.wait_for_output("bytes from")
    answered(router, FAR[4])
    router.ctl(f"route add blackhole {FAR[4]}")
    refused = int(ping.wait_for_output(r"not sent: icmp_seq=(\d+) .* blackhole")[1])
    router.ctl(f"route del blackhole {FAR[4]}")
    wait_for(lambda: any(int(seq) > refused
                         for seq in re.findall(r"bytes from .* icmp_seq=(\d+)", ping.output)),
             "a reply to a later request")
    assert "duplicate" not in ping.stop(signal.SIGKILL, -signal.SIGKILL)
    wait_for(lambda: not pinging(router))


def test_an_interrupted_ping_prints_its_summary(router):
    ping = spawn(router.lab, router, f"ping {FAR[4]} count 0 interval 3600 timeout 30")
    ping.wait_for_output("bytes from")
    assert "\n1 sent, 1 received, 0% loss, rtt " in ping.stop(signal.SIGINT, 0)

    ping = spawn(router.lab, router, "--json ping 198.18.0.77 interval 3600 timeout 3600")
    ping.wait_for_output("start")
    *_, summary, error = ping.stop(signal.SIGINT, 1).splitlines()
    assert (json.loads(summary)["sent"], json.loads(summary)["loss_percent"]) == (1, 100)
    assert error == "weftctl: no reply from 198.18.0.77"
    wait_for(lambda: not pinging(router))


def test_only_true_replies_count(lab):
    router = lab.router(A.config(static=True))
    tap = lab.tap(A.tap)
    ping = spawn(lab, router, f"ping {A.host4} count 2 interval 1ms timeout 60 dscp 46 ttl 9")
    first, second = (Ether(bytes(tap.expect(has(ICMP)))) for _ in range(2))
    assert (first[IP].tos, first[IP].ttl) == (46 << 2, 9)

    def reply(request, data=None, **fields):
        fields = {"type": 0, "id": request[ICMP].id, "seq": request[ICMP].seq, **fields}
        return (Ether(src=A.host_mac, dst=A.router_mac) / IP(src=A.host4, dst=A.router4)
                / ICMP(**fields) / (data or request[ICMP].load))

    tap.send(reply(second, bytes(56)), reply(second, id=second[ICMP].id ^ 1),
             reply(second, seq=3), reply(second, second[ICMP].load[:16]),
             reply(first), reply(first), reply(second))
    assert "2 sent, 2 received, 1 duplicates" in ping.wait()
    wait_for(lambda: router.drops().get("icmp-ignored") == 4, "the false replies to be counted")


def test_linux_keeps_its_own_replies_on_a_mirrored_interface(lab):
    router = mirrored_router(lab, A)
    lab.host(A)
    settle(router)
    ping = spawn(lab, router, f"ping {A.host4} count 0 interval 10ms size 3000")
    ping.wait_for_output("3008 bytes from")
    for size in 56, 3000:
        output = run(f"ping -n -c 3 -i 0.02 -w 30 -s {size} {A.host4}").stdout
        assert re.findall(r"icmp_seq=(\d+)", output)[:3] == ["1", "2", "3"]
    answered(router, A.host6)
    assert re.search(r'^weft_mirror_to_linux_packets_total{interface="p0",twin="p0"} [1-9]',
                     router.ctl("metrics dump"), re.M)


@pytest.mark.parametrize("rules", [
    "filter add p1 accept state established,related\nfilter add p1 drop ip4 priority 2000\n"
    "nat add masquerade dev p1",
    f"nat add dnat dev p1 dst {B.router4} to {A.host4}\nnat add masquerade dev p1"],
    ids=["firewall", "dnat"])
def test_beside_nat_and_behind_a_firewall(lab, rules):
    router = lab.router(A.config() + B.config() + f"route add default via {B.host4}\n" + rules)
    outside = lab.host(B)
    outside.sysctl("ipv4/ip_forward", 1)
    outside.sysctl("ipv4/icmp_ratemask", 0)
    outside.ip("route del default")
    for words in "", f"source {A.router4}", "size 3000":
        answered(router, f"{B.host4} {words}")
    for words in "", f"source {A.router4}":
        error = lines(router, f"ping {FAR[4]} {words} count 1 timeout 30", status=1)[1]
        assert (error["from"], error["reason"]) == (B.host4, "network unreachable")


def test_streams_leave_room_for_commands_and_do_not_delay_the_end(lab):
    router = lab.router("port add p0 net_null0,no-rx=1\n" + A.addresses())
    command = f"ping {A.host4} count 0 interval 3600 timeout 3600"
    with contextlib.ExitStack() as stack:
        pings = [stack.enter_context(spawn(lab, router, command)) for _ in range(32)]
        for ping in pings:
            ping.wait_for_output("PING")
        assert "limit of 32 monitors, pings and traceroutes" in router.weftctl("monitor").stderr
        router.stop()
        for ping in pings:
            ping.wait(status=1)


def test_a_file_of_configuration_cannot_ping():
    for line in "ping 198.18.0.9", "traceroute 198.18.0.9", "monitor":
        result = run([program("weft-l3fwd"), "--check", "-e", line], check=False)
        assert result.returncode != 0 and "running router" in result.stderr
