"""The recipes of doc/linux-daemons.md, and a DHCP client, with the real daemons."""

import json
import re

import pytest

from harness import LINKS, ROOT, ip, sysctl, wait_for
from harness.guest import GUEST_DEADLINE, WORK, Guest
from harness.mirror import mirrored_router, ports, settle, weft_table

pytestmark = pytest.mark.slow

A, B, C, D = LINKS[:4]
PRIVATE = "unshare --mount --pid --fork --mount-proc --kill-child"


def recipe(name):
    page = (ROOT / "doc/linux-daemons.md").read_text()
    return re.search(rf"^```text {name}\n(.*?)^```", page, re.M | re.S)[1]


def saved(lab, name, text):
    (lab.folder / name).write_text(text)
    return lab.folder / name


def loopback(node, version):
    return f"198.19.255.{node}" if version == 4 else f"2001:2:0:ff::{node}"


def frr(lab, where, name, config):
    daemons = lab.spawn(f"{PRIVATE} {ROOT}/tests/system/harness/frr.sh {saved(lab, name, config)}",
                        where)
    lab.callback(lambda: print(daemons.output))
    daemons.wait_for_output("^configured$")


def test_bgp_unnumbered(lab):
    """Weft is node 1, between two Linux routers. The link to the second has a small MTU."""
    sysctl("ipv6/conf/default/disable_ipv6", 0)
    sysctl("ipv6/conf/all/forwarding", 1)
    sysctl("ipv4/ip_forward", 0)
    router = lab.router(ports(A, B))
    router.ctl("port set p1 mtu 1400")
    nodes = {1: lab.net}
    for node, link, mtu in (2, A, 1500), (3, B, 1400):
        nodes[node] = lab.namespace()
        nodes[node].sysctl("ipv6/conf/all/forwarding", 1)
        ip(f"link set {link.tap} netns {nodes[node].path}")
        nodes[node].ip(f"link set {link.tap} name p0 address {link.host_mac} mtu {mtu} up")
    settle(router)
    for node, where in nodes.items():
        config = recipe("frr.conf").replace("65001", f"6500{node}")
        for version in 4, 6:
            config = config.replace(loopback(1, version), loopback(node, version))
        frr(lab, where, f"frr{node}.conf", config)

    for version in 4, 6:
        own, west, east = (loopback(node, version) for node in nodes)
        wait_for(lambda: nodes[2].run(f"ping -n -c 1 -W 1 -I {west} {east}", check=False)
                 .returncode == 0, "BGP to converge")
        hops = nodes[2].run(f"traceroute -n -q 1 -N 1 -w 20 {east}").stdout.splitlines()[1:]
        assert [hop.split()[1] for hop in hops] == [own, east]
        too_big = nodes[2].run(f"ping -n -c 1 -W 20 -M do -s 1400 {east}", check=False).stdout
        assert re.search(rf"From {own} .*mtu ?= ?1400", too_big), too_big
        assert " mtu 1400 " in nodes[2].run(f"ip route get {east}").stdout
        route = router.json(f"route get {east}")
        assert (route["via"], route["dev"], route["proto"]) == ("fe80::ff:fe00:b01", "p1", "linux")

    nodes[3].ip("address add 198.19.3.1/32 dev lo")
    wait_for(lambda: "198.19.3.1/32" in weft_table(router), "the announcement")
    nodes[3].ip("address del 198.19.3.1/32 dev lo")
    wait_for(lambda: "198.19.3.1/32" not in weft_table(router), "the withdrawal")
    assert router.json("mirror show")["refusals"] == 0


def test_keepalived(lab):
    """The switches learn nothing, so both routers see each frame for the virtual MAC address."""
    hosts = []
    for link in A, B:
        ip(f"link add {link.port}-hub up type bridge mcast_snooping 0 ageing_time 0\n"
           f"link add {link.port}-near master {link.port}-hub up type veth peer name far")
        hosts.append(lab.host(link, "far"))
    west, east = hosts
    west.ip("route replace default via 198.18.0.254")

    routers, daemons = [], []
    for number, links in enumerate([(A, B), (C, D)], 1):
        home = lab.namespace()
        with home.entered():
            sysctl("ipv6/conf/default/disable_ipv6", 1)
            sysctl("ipv4/ip_forward", 0)
            routers.append(lab.router(ports(*links)))
            for subnet, link in enumerate(links):
                ip(f"link set {link.tap} netns {lab.net.path}\n"
                   f"link set {link.port} name p{subnet}\n"
                   f"address add 198.18.{subnet}.{number}/24 dev p{subnet}")
                lab.net.ip(f"link set {link.tap} address 02:00:00:00:ff:ff master p{subnet}-hub up")
            settle(routers[-1])
        config = saved(lab, f"vrrp{number}.conf",
                       recipe("keepalived.conf").replace("200", str(200 // number)))
        daemons.append(lab.spawn(
            f"{PRIVATE} keepalived --dont-fork --log-console --no-syslog --vrrp "
            f"--use-file {config} --pid {config}.pid --vrrp_pid {config}.vrrp", home))
        lab.callback(lambda daemon=daemons[-1]: print(daemon.output))
        daemons[-1].wait_for_output("Entering MASTER" if number == 1 else "Entering BACKUP")

    def forwarders():
        """Returns which routers send a large packet on to the east."""
        def sent():
            return [router.json(f"interface show {link.port}")[0]["tx_bytes"]
                    for router, link in zip(routers, (B, D))]
        before = sent()
        west.run(f"ping -n -c 1 -W 2 -s 30000 {B.host4}", check=False)
        return [new - old > 30000 for old, new in zip(before, sent())]

    west.ping(B.host4)
    assert "00:00:5e:00:01:33" in west.ip("neighbor show 198.18.0.254")
    wait_for(lambda: forwarders() == [True, False])
    # The first router stays up, but no longer hears or sends advertisements.
    routers[0].ctl("port set p0 down")
    daemons[1].wait_for_output("Entering MASTER")
    east.ip("route replace default via 198.18.1.2")
    west.ping(B.host4)
    wait_for(lambda: forwarders() == [False, True])
    routers[0].ctl("port set p0 up")
    wait_for(lambda: forwarders() == [True, False], "the first router to take over again")


def dnsmasq(lab, where, name, config):
    daemon = lab.spawn(f"dnsmasq --no-daemon --conf-file={saved(lab, name, config)}", where)
    lab.callback(lambda: print(daemon.output))
    daemon.wait_for_output("DHCP")


def dhcp_server(lab, where):
    dnsmasq(lab, where, "server.conf", "port=0\nno-ping\nleasefile-ro\n"
            "dhcp-range=198.18.0.77,198.18.0.77,255.255.255.0\n")


def lease(lab, where, dev):
    """Runs dhclient without its script, which would change this machine's files."""
    client = lab.spawn(f"dhclient -d -cf /dev/null -sf /bin/true --no-pid "
                       f"-lf {saved(lab, 'leases', '')} {dev}", where)
    lab.callback(lambda: print(client.output))
    return client.wait_for_output(r"bound to (\S+)")[1]


def test_dhclient_on_a_twin(lab):
    router = lab.router(ports(A))
    dhcp_server(lab, lab.host(A))
    settle(router)
    assert lease(lab, lab.net, "p0") == "198.18.0.77"
    wait_for(lambda: "mirror-dhcp" not in router.ctl("stage show"), "the stage to be detached")


def test_dhcp_relay(lab):
    router = mirrored_router(lab, A, B)
    client = lab.host(A)
    client.ip(f"address flush dev {A.tap}")
    dhcp_server(lab, lab.host(B))
    settle(router)
    dnsmasq(lab, lab.net, "relay.conf", recipe("relay.conf"))
    assert lease(lab, client, A.tap) == "198.18.0.77"


BGP = """
router bgp {local} {vrf}
 bgp router-id {own}
 neighbor {peer} remote-as external
 address-family ipv4 unicast
  redistribute connected
 exit-address-family
"""


@pytest.mark.guest
def test_frr_with_two_vrfs(lab):
    """This needs a kernel with VRF devices. Both tenants announce the same prefix."""
    guest, tenants = Guest(lab), {"red": A, "blue": B}
    hosts = {vrf: lab.host(link) for vrf, link in tenants.items()}
    guest.run(f"modprobe -a tun vrf; weft-setup bind {' '.join(guest.nics)}\n"
              "weft-setup hugepages 512M")
    config, bgp = "", "frr defaults datacenter\n"
    for table, (vrf, link), nic in zip((10, 20), tenants.items(), guest.nics):
        config += (f"vrf add {vrf} table {table}\nport add {link.port} {nic}\n"
                   f"interface set {link.port} master {vrf}\n{link.addresses()}"
                   f"mirror add {link.port}\n")
        bgp += BGP.format(local=65000, vrf=f"vrf {vrf}", own=link.router4, peer=link.host4)
        hosts[vrf].ip("address add 198.19.1.1/32 dev lo")
        frr(lab, hosts[vrf], f"{vrf}.conf", "frr defaults datacenter\n"
            + BGP.format(local=65001, vrf="", own=link.host4, peer=link.router4))
    (guest.folder / "frr.conf").write_text(bgp)

    with guest.router(config) as router:
        def masters():
            links = json.loads(guest.run("ip -json link show").stdout)
            return {link["ifname"]: link["master"] for link in links if "master" in link}

        assert masters() == {"p0": "red", "p1": "blue"}
        guest.run("ip address add 198.19.255.1/32 dev red\n"
                  f"{PRIVATE} /run/source/tests/system/harness/frr.sh {WORK}/frr.conf "
                  f">{WORK}/frr.log 2>&1 &")
        lab.callback(lambda: print((guest.folder / "frr.log").read_text()))
        for vrf, link in tenants.items():
            found = wait_for(lambda: weft_table(router, f"vrf {vrf}").get("198.19.1.1/32"),
                             "the tenant's route", GUEST_DEADLINE)
            assert found == [(link.host4, link.port, 1)]
        assert "198.19.1.1/32" not in weft_table(router)
        assert "198.19.255.1/32" in router.ctl("address show dev red")
        hosts["red"].ping("198.19.255.1")
        assert "Unreachable" in hosts["blue"].run("ping -n -c 1 -W 20 198.19.255.1",
                                                  check=False).stdout

        router.ctl("interface set p1 nomaster")
        assert masters() == {"p0": "red"}
        assert router.json("mirror show")["refusals"] == 0
