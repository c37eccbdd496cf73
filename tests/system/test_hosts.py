"""Linux hosts on either side of the router, with nothing configured but addresses."""

import errno
import socket

import pytest

from harness import DEADLINE, LINKS, wait_for

A, B = LINKS[:2]
both_families = pytest.mark.parametrize("version", [4, 6])


def network(lab, mtus=(1500, 1500), more="", **options):
    router = lab.router(A.config(f"mtu {mtus[0]}") + B.config(f"mtu {mtus[1]}") + more, **options)
    return router, lab.host(A, mtu=mtus[0]), lab.host(B, mtu=mtus[1])


def udp_socket(lab, host, version):
    endpoint = host.socket(socket.AF_INET if version == 4 else socket.AF_INET6, socket.SOCK_DGRAM)
    endpoint.settimeout(DEADLINE)
    endpoint.bind((host.link.host(version), 4000))
    return lab.enter_context(endpoint)


@both_families
def test_ping_traceroute_and_tcp(lab, version):
    router, a, b = network(lab)
    assert "ttl=63" in a.ping(B.host(version))
    assert "ttl=63" in b.ping(A.host(version))
    for address in A.router(version), B.router(version):
        assert f"from {address}:" in a.ping(address)

    for probes in "--udp", "--icmp", "--tcp":
        hops = a.run(f"traceroute -n -q 1 -N 1 -w 30,0,0 {probes} {B.host(version)}").stdout
        assert [hop.split()[1] for hop in hops.splitlines()[1:]] == \
            [A.router(version), B.host(version)]

    a.transfer(b, B.host(version), 4 << 20)
    b.transfer(a, A.host(version), 4 << 20)

    learnt = {entry["address"]: entry["lladdr"] for entry in router.json("neighbor show")}
    for host, link in (a, A), (b, B):
        assert learnt[link.host(version)] == link.host_mac
        assert link.router_mac in host.ip(f"neighbor show {link.router(version)}")


def test_link_local_addresses_serve_as_gateways_both_ways(lab):
    router_a, host_b = "fe80::ff:fe00:100", "fe80::ff:fe00:b01"  # from the MAC addresses
    _, a, b = network(lab, more=f"route add 2001:2:0:77::/64 via {host_b} dev p1\n"
                                f"route add 198.19.0.0/24 via {host_b} dev p1\n")
    a.ip(f"route replace default via {router_a} dev h0")
    b.ip("address add 2001:2:0:77::1/128 dev lo\naddress add 198.19.0.1/32 dev lo")
    a.ping(f"{router_a}%h0")
    a.ping("2001:2:0:77::1")
    a.ping("198.19.0.1")
    assert "router" in a.ip(f"neighbor show {router_a}")


@both_families
def test_tcp_discovers_the_path_mtu(lab, version):
    _, a, b = network(lab, mtus=(1500, 1280))
    # Otherwise the segment size that B announces would spare A the discovery.
    b.ip(f"route replace default via {B.router(version)} advmss 1460")
    a.transfer(b, B.host(version))
    assert "mtu 1280" in a.ip(f"route get {B.host(version)}")


@pytest.mark.parametrize("mtus", [(1500, 1280), (9000, 1500)])
def test_linux_reassembles_the_routers_fragments(lab, mtus):
    router, a, b = network(lab, mtus)
    a.ping(B.host4)
    sender, receiver = udp_socket(lab, a, 4), udp_socket(lab, b, 4)
    ip_mtu_discover, never_set_df = 10, 0
    sender.setsockopt(socket.IPPROTO_IP, ip_mtu_discover, never_set_df)
    before = router.stats()["totals"]["generated"]
    for size in mtus[1] - 27, mtus[0] - 28, 20000:
        data = bytes(n % 251 for n in range(size))
        sender.sendto(data, (B.host4, 4000))
        assert receiver.recv(1 << 16) == data
    assert router.stats()["totals"]["generated"] > before


@both_families
def test_jumbo_frames(lab, version):
    _, a, b = network(lab, mtus=(9000, 9000))
    whole = f"-M do -s {9000 - (28 if version == 4 else 48)}"
    a.ping(B.host(version), whole)
    a.ping(A.router(version), whole)
    a.transfer(b, B.host(version))


@both_families
@pytest.mark.parametrize("target, error", [
    ({4: "198.19.9.9", 6: "2001:2:0:99::9"}, errno.ENETUNREACH),
    ({4: "198.18.1.77", 6: "2001:2:0:1::77"}, errno.EHOSTUNREACH),
    ({4: A.router4, 6: A.router6}, errno.ECONNREFUSED),
], ids=["no route", "no such host", "closed port"])
def test_errors_reach_the_application(lab, version, target, error):
    _, a, _ = network(lab, more=A.neighbors() + "neighbor timers retransmit 50\n")
    endpoint = udp_socket(lab, a, version)
    receive_errors = (socket.IPPROTO_IP, 11) if version == 4 else (socket.IPPROTO_IPV6, 25)
    endpoint.setsockopt(*receive_errors, 1)
    endpoint.sendto(b"anyone?", (target[version], 4000))
    with pytest.raises(OSError) as raised:
        endpoint.recv(1)
    assert raised.value.errno == error


def test_several_workers(lab):
    router = lab.router(A.config("queues 2") + B.config("queues 2"), workers=2)
    a, b = lab.host(A), lab.host(B)
    for version in 4, 6, 4, 6:
        a.transfer(b, B.host(version), 1 << 18)
    assert router.stats()["workers"] == 2


@both_families
def test_a_port_comes_back_after_going_down(lab, version):
    router = lab.router(A.config() + B.config())
    a, _ = lab.bridged_host(A), lab.bridged_host(B)
    a.ping(B.host(version))
    router.ctl("port set p1 down")
    assert a.run(f"ping -c 1 -W 0.2 {B.host(version)}", check=False).returncode == 1
    wait_for(router.drops, "the ping to be counted")
    router.ctl("port set p1 up")
    wait_for(lambda: a.run(f"ping -c 1 -W 1 {B.host(version)}", check=False).returncode == 0)
