"""Each kind of virtual device between Linux hosts, and its traps."""

import re
import socket

import pytest
from scapy.layers.inet import IP, UDP
from scapy.layers.l2 import Ether
from scapy.utils import rdpcap, wrpcap

from harness import DEADLINE, LINKS, CommandFailed, eal_options, ip, program, run, wait_for

A, B, MIDDLE = LINKS[:3]


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


def veth(link, mtu=1500):
    """Makes a pair, and returns the router's end. The other has the name of the link's tap."""
    ip(f"link add r{link.port} mtu {mtu} up type veth peer name {link.tap} mtu {mtu}")
    return f"r{link.port}"


def veth_host(lab, link, mtu=1500, tso="off"):
    """Its TX checksum offload stays on, so the router gets partial checksums."""
    host = lab.host(link, mtu=mtu)
    host.run(f"ethtool -K {link.tap} tso {tso} gso {tso}")
    assert "tx-checksumming: on" in host.run(f"ethtool -k {link.tap}").stdout
    return host


def port(router, link):
    return router.json(f"port show {link.port}")[0]


def exercise(a, b, mtu=1500):
    for version, headers in (4, 28), (6, 48):
        a.ping(B.host(version), f"-M do -s {mtu - headers}")
        a.transfer(b, B.host(version), 1 << 18)
        b.transfer(a, A.host(version), 1 << 18)
    for host in a, b:
        counters = host.run("nstat -asz *CsumErrors").stdout
        assert set(re.findall(r"CsumErrors +(\d+)", counters)) == {"0"}, counters


def datagram(sport=1):
    return (Ether(src=A.host_mac, dst=A.router_mac) / IP(src=A.host4, dst=B.host4)
            / UDP(sport=sport, dport=9) / bytes(18))


def failure(config, eal=None, env=None):
    result = run([program("weft-l3fwd"), *(eal or eal_options()), "--", "-e", config], check=False,
                 env=env)
    assert result.returncode == 1, result
    return result.stderr


@pytest.mark.parametrize("kind, mtu", [("af_packet", 1500), ("af_xdp", 1500), ("pcap", 1500),
                                       slow("af_packet", 9000), slow("af_xdp", 2500)])
def test_tcp_with_partial_checksums_over_veth(lab, kind, mtu):
    config = "".join(link.config(f"mtu {mtu}", f"net_{kind}{n},iface={veth(link, mtu)}")
                     for n, link in enumerate((A, B)))
    a, b = veth_host(lab, A, mtu), veth_host(lab, B, mtu)
    router = lab.router(config)
    assert port(router, A)["driver"] == kind
    exercise(a, b, mtu)

    router.ctl("port set p0 queues 2")  # these PMDs would not survive a restart
    a.transfer(b, B.host4)
    a.ip("link set h0 down")
    wait_for(lambda: port(router, A)["link"] == "down")
    router.wait_balanced()
    router.stop()
    left = run("ip -details link show dev rp0").stdout
    assert "promiscuity 0" in left and "xdp" not in left


def test_af_xdp_counts_what_overflows(lab):
    router = lab.router(A.config(device=f"net_af_xdp0,iface={veth(A)}"))
    frame, sent = bytes(datagram()), 3000
    ip(f"link set {A.tap} up")
    wait_for(lambda: port(router, A)["link"] == "up")
    with router.paused(), socket.socket(socket.AF_PACKET, socket.SOCK_RAW) as peer:
        for _ in range(sent):
            peer.sendto(frame, (A.tap, 0))

    def counts():
        counters = router.stats()["ports"][A.port]
        return counters["rx_packets"], counters["rx_missed"]

    wait_for(lambda: sum(counts()) == sent, "each frame to be received or missed")
    assert all(counts())


def test_a_tap_that_has_moved_is_reconfigured(lab):
    router = lab.router(A.config() + B.config(), workers=2)
    a, b = lab.host(A, mtu=9000), lab.host(B, mtu=9000)
    a.transfer(b, B.host4, 1000)
    router.ctl("port set p0 mtu 9000 queues 4")
    router.ctl("port set p1 mtu 9000")
    assert (port(router, A)["rx_queues"], port(router, A)["tx_queues"]) == (4, 2)
    exercise(a, b, 9000)
    for state in "down", "up":
        b.ip(f"link set h1 {state}")
        wait_for(lambda: port(router, B)["link"] == state)
    b.ip("link del h1")
    wait_for(lambda: port(router, B)["link"] == "down")
    a.ping(A.router4)


def test_a_tap_has_two_ends(lab):
    router = lab.router("port add p0 net_tap0,iface=h0 mtu 9000\n")
    kernel = ip("link show dev h0")
    assert "mtu 9000" in kernel and port(router, A)["mac"] not in kernel
    router.ctl("port del p0")
    assert "h0" not in ip("link show")
    router.ctl("port add p0 net_tap0,iface=h0")
    assert port(router, A)["link"] == "up"


def back_to_back(lab, server, client, mtu, options=""):
    """Two routers, with a host each, joined by a pair of devices."""
    def router(link, device, own, other):
        return lab.router(
            link.config(f"mtu {mtu}") + f"port add p2 {device} mtu {mtu} {options}\n"
            + f"policy set {link.port} cpu\npolicy set p2 cpu\n"  # they may share a core
            + "".join(f"address add {own(version)}/{length} dev p2\n"
                      f"route add default via {other(version)}\n"
                      for version, length in ((4, 24), (6, 64))))

    routers = (router(A, server, MIDDLE.router, MIDDLE.host),
               router(B, client, MIDDLE.host, MIDDLE.router))
    wait_for(lambda: all(port(router, MIDDLE)["link"] == "up" for router in routers))
    exercise(lab.host(A, mtu=mtu), lab.host(B, mtu=mtu), mtu)
    return routers


@pytest.mark.parametrize("mtu, options", [(1500, ""), slow(9000, "queues 2")])
def test_tcp_over_memif(lab, mtu, options):
    server, client = back_to_back(lab, "net_memif0,role=server", "net_memif0", mtu, options)
    received = port(server, MIDDLE)["rx_packets"]
    client.stop()
    wait_for(lambda: port(server, MIDDLE)["link"] == "down")
    assert "warning" not in server.output
    assert port(server, MIDDLE)["rx_packets"] >= received > 0


@pytest.mark.parametrize("mtu", [1500, slow(9000)])
def test_tcp_over_vhost_and_virtio_user(lab, mtu):
    path = lab.folder / "vhost"
    routers = back_to_back(lab, f"net_vhost0,iface={path}", f"virtio_user0,path={path}", mtu)
    assert [port(router, MIDDLE)["driver"] for router in routers] == ["vhost", "virtio"]
    assert not any("warning" in router.output for router in routers)


def test_pcap_files(lab):
    frames = [datagram(sport) for sport in range(1, 101)]
    into, out = lab.folder / "in.pcap", lab.folder / "out.pcap"
    wrpcap(str(into), frames)
    router = lab.router(A.config(device=f"net_pcap0,rx_pcap={into}")
                        + B.config(device=f"net_pcap1,tx_pcap={out}", static=True))
    wait_for(lambda: port(router, A)["rx_packets"] == 100)
    router.wait_balanced()
    router.ctl("port set p1 queues 2")  # which must not empty the file
    router.stop()
    assert [(frame.sport, frame.ttl) for frame in rdpcap(str(out)) if UDP in frame] == \
        [(sport, 63) for sport in range(1, 101)]


def test_every_af_packet_queue_is_polled(lab):
    router = lab.router(A.config("queues 1", f"net_af_packet0,iface={veth(A)},qpairs=4")
                        + B.config(static=True))
    near, far = lab.tap(A.tap), lab.tap(B.tap)
    wait_for(lambda: port(router, A)["link"] == "up")
    near.send(*map(datagram, range(1, 65)))
    assert {Ether(far.expect(lambda frame: UDP in Ether(frame))).sport for _ in range(64)} == \
        set(range(1, 65))


def test_af_packet_names_the_cure_for_tso_and_ignores_the_kernel(lab):
    config = A.config(device=f"net_af_packet0,iface={veth(A)}") + B.config()
    a = veth_host(lab, A, tso="on")
    router = lab.router(config)
    with a.socket(socket.AF_INET, socket.SOCK_DGRAM) as sender:
        sender.settimeout(DEADLINE)
        a.ping(A.router4)
        sender.setsockopt(socket.SOL_UDP, 103, 1400)  # UDP_SEGMENT
        sender.sendto(bytes(5000), (B.host4, 9))
    router.wait_for_output("port p0: dropping frames longer than 1522 bytes; run `ethtool -K")
    assert router.drops()["rx-too-long"] == 1

    with socket.socket(socket.AF_PACKET, socket.SOCK_RAW) as kernel:
        kernel.bind(("rp0", 0))
        kernel.send(b"\xff" * 6 + kernel.getsockname()[4] + bytes(datagram())[12:])
    wait_for(lambda: router.drops().get("rx-outgoing") == 1)


def test_two_workers_share_a_one_queue_device_and_say_so(lab):
    config = "".join(link.config("queues 2", f"net_af_packet{n},iface={veth(link)}")
                     for n, link in enumerate((A, B)))
    a, b = veth_host(lab, A), veth_host(lab, B)
    router = lab.router(config, workers=2)
    assert "port p0: 2 workers share the device's 1 TX queue" in router.output
    assert "port p0: software spreads flows over 2 queues" in router.output
    assert "RSS, TX queue sharing" in port(router, A)["in_software"]
    a.transfer(b, B.host4)


def test_refusals_name_the_cure_and_change_nothing(lab):
    router = lab.router(A.config(device=f"net_af_packet0,iface={veth(A)}"))
    a = veth_host(lab, A)
    veth(B, 1400)
    for command, message in [
        ("port add p1 net_tap1,ifce=h9", "net_tap1: unknown argument 'ifce'; expected one of"),
        ("port add p1 net_af_xdp1,iface=absent", "no interface 'absent'"),
        ("port add p1 net_af_packet1,iface=rp1", "an MTU of 1400; give the port `mtu 1400`"),
        ("port add p1 net_af_xdp1,iface=rp1 mtu 9000", "an MTU of 2794 at most"),
        ("port add p1 net_memif1", "start the end with role=server first"),
        ("port add p1 net_af_packet0", "already belongs to port p0"),
        ("port set p0 mtu 1600", "run `ip link set rp0 mtu 1600`"),
        ("port set p0 mtu 9000", "delete the port and add it with mtu 9000"),
    ]:
        with pytest.raises(CommandFailed, match=re.escape(message)):
            router.ctl(command)
    assert [(shown["name"], shown["mtu"]) for shown in router.json("port show")] == [("p0", 1500)]
    a.ping(A.router4)


def test_a_device_that_the_eal_went_on_without_is_named(lab):
    assert "net_af_packet0: unknown argument 'qpair'" in failure(
        "port add p0 0", eal_options() + ["--vdev", "net_af_packet0,iface=lo,qpair=2"])


def test_a_missing_permission_is_named(lab):
    result = run(["setpriv", "--bounding-set=-net_admin", program("weft-l3fwd"), *eal_options(),
                  "--", "-e", "port add p0 net_tap0"], check=False)
    assert "net_tap0: no permission: tap needs CAP_NET_ADMIN" in result.stderr


def test_af_packet_names_the_limit_on_locked_memory(lab):
    result = run(["prlimit", "--memlock=65536", "setpriv", "--bounding-set=-ipc_lock",
                  program("weft-l3fwd"), *eal_options(), "--", "-e",
                  f"port add p0 net_af_packet0,iface={veth(A)}"], check=False)
    assert result.returncode == 1 and "raise `ulimit -l`" in result.stderr


@pytest.mark.parametrize("given", [False, True])
@pytest.mark.parametrize("function, reason", [
    (0, "it is bound to ixgbe, not vfio-pci; run `weft-setup bind 00fa:01:00.0`"),
    (1, "there is no such PCI device"),
])
def test_a_pci_device_that_cannot_be_had_is_named(lab, given, function, reason):
    """The EAL sees a made-up bus, with one NIC."""
    nic = lab.folder / "pci" / "00fa:01:00.0"
    nic.mkdir(parents=True)
    for name, text in dict(vendor="0x8086", device="0x10fb", subsystem_vendor="0x8086",
                           subsystem_device="0x0", numa_node="0", resource="0x0 0x0 0x0\n" * 6,
                           **{"class": "0x020000"}).items():
        (nic / name).write_text(text.rstrip() + "\n")
    (nic / "driver").symlink_to("../ixgbe")
    address = f"00fa:01:00.{function}"
    eal = [*(word for word in eal_options() if word != "--no-pci"), *["-a", address] * given]
    assert f"cannot probe {address}: {reason}" in failure(
        f"port add p0 {address}", eal, {"SYSFS_PCI_DEVICES": nic.parent})
