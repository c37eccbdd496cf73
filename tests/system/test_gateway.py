"""config/gateway.conf does what doc/gateway.md says."""

import pytest
from scapy.layers.inet import ICMP, IP, TCP
from scapy.layers.inet6 import ICMPv6ND_RS, ICMPv6NDOptPrefixInfo, IPv6
from scapy.layers.l2 import Dot1Q, Ether

from harness import ROOT, Lab
from harness.frames import has

ROUTER_MAC, HOST_MAC = "02:00:00:00:01:00", "02:00:00:00:09:00"
PUBLIC = "198.18.0.2"
# By network: its interface, its VLAN, and a host of each family.
NETWORKS = {"wan": (None, "198.18.0.1", "2001:2::1"),
            "home": (10, "100.64.10.9", "2001:2:0:10::9"),
            "guests": (20, "100.64.20.9", "2001:2:0:20::9")}


def host(network, version=4):
    return NETWORKS[network][1 if version == 4 else 2]


class Gateway:
    def __init__(self, lab, config=None, start=None):
        """`start` takes the commands, and returns a router that is ready."""
        config = config or (ROOT / "config/gateway.conf").read_text()
        for n in range(2):
            config = config.replace(f"0000:03:00.{n}", f"net_tap{n},iface=h{n} mac {ROUTER_MAC}")
        self.router = (start or lab.router)(config + "".join(
            f"neighbor add {host(network, version)} lladdr {HOST_MAC} dev {network}\n"
            for network in NETWORKS for version in (4, 6)))
        self.taps = {"wan": lab.tap("h0"), **dict.fromkeys(("home", "guests"), lab.tap("h1"))}

    def send(self, network, packet, mac=ROUTER_MAC):
        vlan = NETWORKS[network][0]
        frame = Ether(src=HOST_MAC, dst=mac)
        self.taps[network].send((frame / Dot1Q(vlan=vlan) if vlan else frame) / packet)

    def receive(self, network, layer=TCP):
        frame = Ether(self.taps[network].expect(has(layer)))
        assert (frame[Dot1Q].vlan if Dot1Q in frame else None) == NETWORKS[network][0]
        return frame[IP] if IP in frame else frame[IPv6]

    def connect(self, client, address, server, port):
        """Opens a connection, and returns the source address that the server sees."""
        version, header = (6, IPv6) if ":" in address else (4, IP)
        self.send(client, header(src=host(client, version), dst=address)
                  / TCP(sport=5000, dport=port, flags="S"))
        syn = self.receive(server)
        assert (syn.dst, syn.dport, syn[TCP].flags) == (host(server, version), port, "S")
        self.send(server, header(src=syn.dst, dst=syn.src)
                  / TCP(sport=port, dport=syn.sport, flags="SA", ack=1))
        answer = self.receive(client)
        assert (answer.src, answer.dst, answer.dport) == (address, host(client, version), 5000)
        return syn.src


@pytest.fixture(scope="module")
def gateway():
    with Lab() as lab:
        yield Gateway(lab)


@pytest.mark.parametrize("network", ["home", "guests"])
def test_hosts_learn_their_prefix_and_reach_the_internet(gateway, network):
    gateway.send(network, IPv6(src="fe80::9", dst="ff02::2") / ICMPv6ND_RS(), "33:33:00:00:00:02")
    prefix = host(network, 6)[:-1]
    gateway.taps[network].expect(lambda frame: has(ICMPv6NDOptPrefixInfo)(frame)
                                 and Ether(frame)[ICMPv6NDOptPrefixInfo].prefix == prefix)
    assert gateway.connect(network, host("wan"), "wan", 80) == PUBLIC
    assert gateway.connect(network, host("wan", 6), "wan", 80) == host(network, 6)


def test_only_the_server_is_open(gateway):
    for packet in (IP(src=host("wan"), dst=PUBLIC) / TCP(dport=22),
                   IP(src=host("wan"), dst=host("home")) / TCP(dport=443),
                   IPv6(src=host("wan", 6), dst=host("home", 6)) / TCP(dport=443)):
        gateway.send("wan", packet)
    assert gateway.connect("wan", PUBLIC, "home", 443) == host("wan")
    assert gateway.router.drops()["filter"] == 3
    assert gateway.connect("guests", PUBLIC, "home", 443) == PUBLIC
    gateway.send("wan", IP(src=host("wan"), dst=PUBLIC) / ICMP())
    assert gateway.receive("wan", ICMP)[ICMP].type == 0


@pytest.mark.parametrize("version", [4, 6])
def test_guests_only_answer_the_home_network(gateway, version):
    gateway.connect("home", host("guests", version), "guests", 22)
    gateway.send("guests", (IP if version == 4 else IPv6)(src=host("guests", version),
                                                          dst=host("home", version)) / TCP())
    assert gateway.receive("guests")[TCP].flags == "RA"
