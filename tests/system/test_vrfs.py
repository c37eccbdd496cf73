"""The sample config/vrfs.conf, between real hosts that have the same address."""

import copy

from harness import LINKS, ROOT


def plugged(lab, number, tap, subnet):
    link = copy.copy(LINKS[number])
    link.tap, link.router4, link.host4 = tap, f"{subnet}.1", f"{subnet}.9"
    return lab.host(link)


def test_tenants_share_addresses_and_only_one_leaks(lab):
    router = lab.router((ROOT / "config/vrfs.conf").read_text())
    red, blue = plugged(lab, 0, "red0", "100.64.0"), plugged(lab, 1, "blue0", "100.64.0")
    services = plugged(lab, 2, "uplink", "198.19.0")

    for tenant in red, blue:
        tenant.ping("100.64.0.1")
    red.transfer(services, "198.19.0.9")
    services.transfer(red, "100.64.0.9")
    assert "Net Unreachable" in blue.run("ping -n -c 1 -w 60 198.19.0.9", check=False).stdout
    assert {(row["dev"], row["lladdr"]) for row in router.json("neighbor show")
            if row["address"] == "100.64.0.9"} == {("red0", red.link.host_mac),
                                                   ("blue0", blue.link.host_mac)}
    assert router.json("route get 198.19.0.9 vrf red")["dev"] == "uplink"
    assert "route add 198.19.0.0/24 dev uplink vrf red" in router.ctl("config show")
