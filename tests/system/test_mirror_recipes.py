"""The recipes of doc/linux-daemons.md, scale-out.md's NAT and a DHCP client, with real daemons."""

import json
import re
from ipaddress import ip_address, ip_network

import pytest

from harness import DEADLINE, LINKS, ROOT, ip, sysctl, wait_for
from harness.guest import GUEST_DEADLINE, WORK, Guest
from harness.mirror import address_twin, cable, mirrored_router, paths, ports, settle, weft_table

pytestmark = pytest.mark.slow

A, B, C, D = LINKS[:4]
PRIVATE = "unshare --mount --pid --fork --mount-proc --kill-child"


def sample(page, fence, start=""):
    text = (ROOT / "doc" / page).read_text()
    return re.search(rf"^```{fence}\n({start}.*?)^```", text, re.M | re.S)[1]


def recipe(name):
    return sample("linux-daemons.md", f"text {name}")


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


POOLS, SUBSCRIBERS = ("198.19.1.0/28", "198.19.2.0/28"), "100.64.0.0/24"
SERVERS = [f"198.19.0.{n}" for n in range(1, 5)]


def nat_machine(lab, pool, access, inside, transit, outside):
    """Follows doc/scale-out.md, with this pool and the addresses of these two links."""
    def adapted(text):
        for shown, ours in [("0000:03:00.0", f"{inside.device} mac {inside.router_mac}"),
                            ("0000:03:00.1", f"{outside.device} mac {outside.router_mac}"),
                            (A.router4, inside.router4), (A.host4, inside.host4),
                            (B.host4, outside.host4), (POOLS[0], pool)]:
            text = text.replace(shown, ours)
        return text

    home = lab.namespace()
    with home.entered():
        sysctl("ipv6/conf/default/disable_ipv6", 1)
        sysctl("ipv4/ip_forward", 0)
        router = lab.router(adapted((ROOT / "config/scale-out.conf").read_text()
                                    + sample("scale-out.md", "weft"))
                            + "policy set p0 cpu\npolicy set p1 cpu\n")
        for twin, link, peer in ("p0", inside, access), ("p1", outside, transit):
            cable(link, peer)
            address_twin(link, twin)
        settle(router)
    frr(lab, home, f"{inside.port}.conf", adapted(sample("scale-out.md", "text frr.conf")))
    return router


def nat_peer(lab, where, number, links, prefix):
    """A Linux router in the AS of this number, which announces a prefix to both machines."""
    frr(lab, where, f"{number}.conf",
        f"frr defaults datacenter\nrouter bgp {number}\n bgp router-id {links[0].host4}\n"
        " no bgp network import-check\n"
        + "".join(f" neighbor {link.router4} remote-as 65000\n" for link in links)
        + f" address-family ipv4 unicast\n  network {prefix}\n")


def bgp_gateways(node):
    return {route["dst"]: [via for via, _, _ in paths(route)]
            for route in json.loads(node.run("ip -4 -json route show proto bgp").stdout)}


def converse(client, server):
    for sender, receiver in (client, server), (server, client):
        sender.sendall(b"?")
        assert receiver.recv(1) == b"?"


def test_nat_machines_share_the_subscribers_and_one_takes_over(lab):
    """The subscribers are behind the router `access`, and the servers are on `transit`."""
    homes, access, transit = (lab.namespace() for _ in range(3))
    insides, outsides = (A, C), (B, D)
    access.sysctl("ipv4/ip_forward", 1)
    access.run(["sh", "-ec", sample("scale-out.md", "sh", "sysctl net.ipv4.fib_multipath")])
    access.ip(f"link add homes up type veth peer name uplink netns {homes.path}\n"
              f"address add 198.18.9.1/24 dev homes\nroute add {SUBSCRIBERS} via 198.18.9.2")
    homes.ip("link set uplink up\naddress add 198.18.9.2/24 dev uplink\n"
             f"address add {SUBSCRIBERS} dev lo\nroute add default via 198.18.9.1")
    transit.ip("\n".join(f"address add {address} dev lo" for address in SERVERS))
    routers = [nat_machine(lab, pool, access, inside, transit, outside)
               for pool, inside, outside in zip(POOLS, insides, outsides)]
    nat_peer(lab, access, 65001, insides, SUBSCRIBERS)
    nat_peer(lab, transit, 65002, outsides, "0.0.0.0/0")
    listener = lab.enter_context(transit.socket())
    listener.bind(("", 80))
    listener.listen()
    listener.settimeout(DEADLINE)

    def converged(*machines):
        """The inside learns only the default route, and the outside only the pools."""
        return (bgp_gateways(access) == {"default": [insides[n].router4 for n in machines]}
                and bgp_gateways(transit) == {POOLS[n]: [outsides[n].router4] for n in machines}
                and all({"0.0.0.0/0", SUBSCRIBERS} <= set(weft_table(routers[n]))
                        for n in machines))

    def connect(subscriber):
        """Returns the one machine that it uses for all servers, and the ends of a connection."""
        seen_as = set()
        for address in SERVERS:
            client = lab.enter_context(homes.socket())
            client.settimeout(DEADLINE)
            client.bind((subscriber, 0))
            client.connect((address, 80))
            server, (outside, port) = listener.accept()
            lab.enter_context(server).settimeout(DEADLINE)
            converse(client, server)
            machine, = (n for n in (0, 1) if ip_address(outside) in ip_network(POOLS[n]))
            assert routers[machine].json(f"nat lookup {outside} {port}")[0]["inside"] == subscriber
            seen_as.add(outside)
        assert len(seen_as) == 1
        return machine, (client, server)

    subscribers = [f"100.64.0.{n}" for n in range(1, 255, 8)]
    wait_for(lambda: converged(0, 1), "both machines' routes")
    before = [connect(subscriber) for subscriber in subscribers]
    assert {machine for machine, _ in before} == {0, 1}
    assert converged(0, 1)

    routers[0].kill()
    wait_for(lambda: converged(1), "the peers to give the dead machine up")
    assert {connect(subscriber)[0] for subscriber in subscribers} == {1}
    for machine, ends in before:
        if machine == 1:
            converse(*ends)

    routers[1].ctl("port set p1 down")
    wait_for(lambda: not bgp_gateways(access), "the default route to go with the outside link")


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
    routers[0].ctl(f"filter add p0 reject proto icmp dst {B.host4}")
    assert "Port Unreachable" in west.run(f"ping -n -c 1 -w 60 {B.host4}", check=False).stdout
    routers[0].ctl("filter flush p0")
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
