"""Each limit of doc/limits.md: so many are taken, and one more is refused by that number."""

import re

import pytest

from harness import ROOT, program, run

LIMITS = {what: int(figure.replace(",", "")) for what, figure in
          re.findall(r"^\| (.+?) \| ([\d,]+) \|", (ROOT / "doc/limits.md").read_text(), re.M)}
PORTS = "port add p0 net_null0\nport add p1 net_null1\n"
MAC = "02:00:00:00:00:09"


def ip6(n):
    return f"2001:2::{n >> 16:x}:{n & 0xffff:x}"


def hops(count, first=1):
    return " ".join(f"nexthop via fe80::{n:x} dev p0" for n in range(first, first + count))


# A command of some size.
SIZES = {
    "bytes of a line": lambda n: "icmp rate 5".ljust(n),
    "words of a line": lambda n: "help complete route get" + " a" * (n - 4),
    "bytes of a name": lambda n: f"vlan add {'v' * n} dev p0 id 1",
    "RX queues of a port": lambda n: f"port set p0 queues {n}",
    "bytes of an MTU": lambda n: f"port set p0 mtu {n}",
    "connections": lambda n: f"conntrack set limit {n}",
    "seconds of a connection's timeout": lambda n: f"conntrack set timeout udp {n}",
    "next hops of a route": lambda n: f"route add 2001:2::/48 {hops(n)}",
}
# The command that adds the Nth, from 0.
COUNTS = {
    "ports": lambda n: f"port add p{n} net_null{n}" if n > 1 else "",
    "VLANs": lambda n: f"vlan add v{n} dev p{n % 2} id {n // 2 + 1}",
    "interfaces": lambda n: "" if n < 33 else f"vrf add r{n}" if n % 2 else COUNTS["VLANs"](n // 2),
    "VRFs": lambda n: f"vrf add r{n}",
    "routes to one prefix": lambda n: f"route add 2001:2::/48 dev p0 metric {n}",
    "bonds": lambda n: f"bond add b{n} mode balance",
    "bridges": lambda n: f"bridge add b{n}",
    "tunnels": lambda n: f"vxlan add t{n} id {n} local 198.18.0.1",
    "addresses of an interface": lambda n: f"address add {ip6(n + 1)}/128 dev p0",
    "neighbours": lambda n: f"neighbor add {ip6(n + 1)} lladdr {MAC} dev p0",
    "sets of next hops": lambda n: f"route add {ip6(n)}/128 {hops(2, n + 1)}",
    "filter rules of an interface, in each direction; rules of a matcher":
        lambda n: f"filter add p0 drop src {ip6(n)}/128",
    "NAT rules": lambda n: f"nat add dnat dev p0 proto udp dport {n + 1} to 198.18.0.9",
    "flow policies": lambda n: f"policy add latency flow proto udp dport {n + 1}",
    "steered flows of a port": lambda n: f"steer add p0 proto udp dport {n + 1} queue 0",
}
# The same, for what goes into a bridge or a tunnel.
WITHIN = {
    "members of a bridge": lambda n: f"vlan add v{n} dev p1 id {n + 1}\n"
                                     f"interface set v{n} master br0",
    "stations": lambda n: f"fdb add 02:00:00:{n.to_bytes(3, 'big').hex(':')} dev p0",
    "remote ends of a tunnel": lambda n: f"fdb add 00:00:00:00:00:00 dev vx dst {ip6(n + 2)}",
}
HUGE = [pytest.mark.slow, pytest.mark.huge]


def check(config):
    return run([program("weft-l3fwd"), "--check", "-f", "-"], input=PORTS + config, check=False,
               timeout=300)


def assert_refused(result, what, place):
    assert result.returncode == 1 and re.match(place, result.stderr), result.stderr
    assert re.search(rf"\b{LIMITS[what]}\b", result.stderr), result.stderr


def test_every_limit_is_tried():
    assert set(LIMITS) == {*SIZES, *COUNTS, "routes of a family", "nodes of a routing table",
                           "twins",
                           *WITHIN, "packets of a VLAN's qdisc", "clients of the control socket",
                           "monitors, pings and traceroutes"}
    clients = (ROOT / "tests/system/test_control_socket.py").read_text()
    assert f"more than {LIMITS['clients of the control socket']} clients" in clients
    streams = (ROOT / "tests/system/test_ping.py").read_text()
    assert f"limit of {LIMITS['monitors, pings and traceroutes']} monitors" in streams


@pytest.mark.parametrize("what", SIZES)
def test_a_size(what):
    result = check(f"{SIZES[what](LIMITS[what])}\n{SIZES[what](LIMITS[what] + 1)}\n")
    assert_refused(result, what, "-:4: ")


def test_the_limit_of_twins():
    count = LIMITS["twins"] + 1
    config = "".join(f"vlan add v{n} dev p0 id {n + 1}\nmirror add v{n}\n" for n in range(count))
    assert_refused(check(config), "twins", f"-:{2 + 2 * count}: ")


def test_the_limit_of_a_vlans_qdisc():
    what = "packets of a VLAN's qdisc"
    lines = [f"qdisc set v fq_codel rate 1mbit limit {LIMITS[what] + n}" for n in (0, 1)]
    assert_refused(check("\n".join(["vlan add v dev p0 id 1", *lines])), what, "-:5: ")


@pytest.mark.parametrize("what", [pytest.param(what, marks=HUGE if LIMITS[what] >= 10**6 else ())
                                  for what in COUNTS])
def test_a_count(what):
    result = check("\n".join(map(COUNTS[what], range(LIMITS[what] + 1))))
    assert_refused(result, what, f"-:{LIMITS[what] + 3}: ")


@pytest.mark.parametrize("what", [pytest.param(what, marks=HUGE if LIMITS[what] >= 10**6 else ())
                                  for what in WITHIN])
def test_a_count_within_an_interface(what):
    bridge = "bridge add br0\n" + "interface set p0 master br0\n" * (what == "stations")
    config = (f"{bridge}vxlan add vx id 1 local {ip6(1)}\n"
              + "\n".join(map(WITHIN[what], range(LIMITS[what] + 1))))
    assert_refused(check(config), what, f"-:{len((PORTS + config).splitlines())}: ")


@pytest.mark.slow
@pytest.mark.huge
def test_an_endless_file_of_routes_is_refused_at_the_limit():
    what = "routes of a family"
    result = run(["sh", "-c", 'yes "R198.18.0.0/24 0" | "$0" --check -e "port add p0 net_null0" '
                  '-e "route load /dev/stdin"', program("weft-l3fwd")], check=False, timeout=300)
    assert_refused(result, what, f".*/dev/stdin:{LIMITS[what] + 1}: ")


@pytest.mark.slow
@pytest.mark.huge
def test_scattered_routes_run_out_of_nodes(tmp_path):
    what = "nodes of a routing table"
    (tmp_path / "routes").write_text("".join(
        f"R2001:2:0:{n >> 16:x}:{n & 0xffff:x}::/96 0\n" for n in range(LIMITS[what])))
    assert_refused(check(f"route load {tmp_path}/routes"), what, "-:3: ")
