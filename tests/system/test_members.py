"""A member of a bond or bridge is in the VRF of the interface that routes for it."""

import pytest
from scapy.layers.inet import ICMP, IP, TCP, UDP
from scapy.layers.l2 import Dot1Q, Ether

from harness import LINKS
from harness.frames import carries, has

INSIDE, OUTSIDE = LINKS[:2]
MASTER_MAC = "02:00:00:00:07:07"
on_each_stack = pytest.mark.parametrize("master, vlan", [
    ("bond add {} mode balance", None), ("bond add {} mode balance", 10),
    ("bridge add {}", None), ("bridge add {}", 10)], ids=["bond", "bond-vlan", "bridge", "svi"])


class Tenant:
    """Every tenant has the same addresses. Its outside port is a member of a bond or bridge."""

    def __init__(self, name, inside, outside, master, vlan):
        self.inside, self.outside, self.vlan = inside, outside, vlan
        lower = f"{name}-master"
        self.routed = f"{name}-vlan" if vlan else lower
        self.config = (
            "".join(f"port add {link.port} {link.device} mac {link.router_mac}\n"
                    for link in (inside, outside))
            + f"vrf add {name}\n{master.format(lower)} mac {MASTER_MAC}\n"
            f"interface set {outside.port} master {lower}\n"
            + (f"vlan add {self.routed} dev {lower} id {vlan}\n" if vlan else "")
            + "".join(f"interface set {dev} master {name}\n"
                      f"address add {link.router4}/24 dev {dev}\n"
                      f"neighbor add {link.host4} lladdr {link.host_mac} dev {dev}\n"
                      for dev, link in ((inside.port, INSIDE), (self.routed, OUTSIDE))))

    def going_out(self):
        return (Ether(src=INSIDE.host_mac, dst=self.inside.router_mac)
                / IP(src=INSIDE.host4, dst=OUTSIDE.host4))

    def coming_in(self, dst=INSIDE.host4):
        frame = Ether(src=OUTSIDE.host_mac, dst=MASTER_MAC)
        return (frame / Dot1Q(vlan=self.vlan) if self.vlan else frame) / IP(src=OUTSIDE.host4,
                                                                            dst=dst)


def two_tenants(lab, master, vlan, rules):
    """`rules` may name a tenant's `member`, its `inside` port and its `routed` interface."""
    tenants = Tenant("red", *LINKS[:2], master, vlan), Tenant("blue", *LINKS[2:4], master, vlan)
    router = lab.router("neighbor announce off\n" + "".join(
        each.config + rules.format(member=each.outside.port, inside=each.inside.port,
                                   routed=each.routed) for each in tenants))
    for each in tenants:
        each.near, each.far = lab.tap(each.inside.tap), lab.tap(each.outside.tap)
    return router, *tenants


FIREWALL = ("filter add {member} accept state established\n"
            "filter add {member} accept proto udp dport 7\nfilter add {member} drop\n")


@on_each_stack
def test_one_tenants_connection_does_not_open_anothers_firewall(lab, master, vlan):
    router, red, blue = two_tenants(lab, master, vlan, FIREWALL)
    red.near.send(red.going_out() / UDP(sport=5000, dport=6000) / b"question")
    red.far.expect(carries(b"question"))
    for tenant in blue, red:
        tenant.far.send(tenant.coming_in() / UDP(sport=6000, dport=5000) / b"answer",
                        tenant.coming_in() / UDP(sport=7, dport=7) / b"last")
        assert any(map(carries(b"answer"), tenant.near.until(carries(b"last")))) == (tenant is red)
    assert {row["vrf"] for row in router.json("conntrack show")} == {"red", "blue"}


@on_each_stack
def test_a_members_firewall_knows_the_connections_of_nat(lab, master, vlan):
    _, red, _ = two_tenants(lab, master, vlan, FIREWALL + "nat add masquerade dev {routed}\n")
    red.near.send(red.going_out() / UDP(sport=5000, dport=6000) / b"question")
    port = Ether(red.far.expect(carries(b"question")))[UDP].sport
    red.far.send(red.coming_in(OUTSIDE.router4) / UDP(sport=6000, dport=port) / b"answer")
    assert Ether(red.near.expect(carries(b"answer")))[IP].dst == INSIDE.host4


@on_each_stack
def test_a_member_rejects_in_its_masters_vrf(lab, master, vlan):
    router, _, blue = two_tenants(lab, master, vlan, "filter add {member} reject ip4\n"
                                  "filter add {member} reject out proto tcp dport 80\n"
                                  "filter add {member} accept out ip4\n")
    blue.far.send(blue.coming_in() / TCP(sport=5000, dport=81), blue.coming_in() / UDP())
    assert Ether(blue.far.expect(has(TCP)))[TCP].flags == "RA"
    assert Ether(blue.far.expect(has(ICMP)))[IP].src == OUTSIDE.router4
    blue.near.send(blue.going_out() / TCP(sport=5000, dport=80))
    assert Ether(blue.near.expect(has(TCP)))[TCP].flags == "RA"
    assert router.drops() == {"filter-reject": 3}


def test_route_get_follows_a_member_into_the_vrf(lab):
    router, _, blue = two_tenants(lab, "bridge add {}", None, "")
    found = router.json(f"route get {INSIDE.host4} iif {blue.outside.port}")
    assert found["dev"] == blue.inside.port


def test_nat_on_a_member_is_warned_of(lab):
    router = lab.router(INSIDE.config() + OUTSIDE.config() + "bridge add br0\n"
                        "interface set p0 master br0\nnat add masquerade dev p1\n")
    assert "NAT rules" not in router.output
    for port, command in ("p0", "nat add masquerade dev p0"), ("p1", "interface set p1 master br0"):
        router.ctl(command)
        router.wait_for_output(f"the NAT rules of {port} do nothing while it is a member of br0")


def test_each_of_two_tags_counts_towards_the_vrf(lab):
    red, blue = (Tenant(name, inside, OUTSIDE, "", None)
                 for name, inside in (("red", LINKS[0]), ("blue", LINKS[2])))
    lab.router("".join(f"port add {link.port} {link.device} mac {link.router_mac}\n"
                       for link in LINKS[:3])
               + "neighbor announce off\nvrf add red\nvrf add blue\n"
               f"bridge add br0 mac {MASTER_MAC}\n"
               "vlan add outer dev p1 id 20\ninterface set outer master br0\n"
               "vlan add inner dev br0 id 20\n"
               + "".join(f"interface set {dev} master {vrf}\n"
                         f"address add {link.router4}/24 dev {dev}\n"
                         f"neighbor add {link.host4} lladdr {link.host_mac} dev {dev}\n"
                         for dev, vrf, link in (("p0", "red", INSIDE), ("br0", "red", OUTSIDE),
                                                ("p2", "blue", INSIDE), ("inner", "blue", OUTSIDE)))
               + FIREWALL.format(member="p1"))
    far, near = lab.tap(OUTSIDE.tap), {each: lab.tap(each.inside.tap) for each in (red, blue)}
    near[red].send(red.going_out() / UDP(sport=5000, dport=6000) / b"question")
    far.expect(carries(b"question"))
    for tenant, tags in (blue, Dot1Q(vlan=20) / Dot1Q(vlan=20)), (red, Dot1Q(vlan=20)):
        back = Ether(src=OUTSIDE.host_mac, dst=MASTER_MAC) / tags / tenant.coming_in()[IP]
        far.send(back / UDP(sport=6000, dport=5000) / b"answer", back / UDP(dport=7) / b"last")
        assert any(map(carries(b"answer"), near[tenant].until(carries(b"last")))) == (tenant is red)
