"""A router whose ports have twins in Linux, and comparisons of its table with the kernel's."""

import json

from .namespace import ip, sysctl
from .process import run, wait_for


def ports(*links):
    """Commands for ports with twins and no addresses. They sleep, to leave Linux the CPU."""
    return "".join(f"port add {link.port} {link.device} mac {link.router_mac}\n"
                   f"policy set {link.port} cpu\nmirror add {link.port}\n" for link in links)


def address_twin(link, twin=None):
    """Gives a twin in the current namespace the router's addresses on the link."""
    twin = twin or link.port
    for name, value in ("accept_dad", 0), ("forwarding", 1), ("disable_ipv6", 0):
        sysctl(f"ipv6/conf/{twin}/{name}", value)
    ip(f"address add {link.router4}/24 dev {twin}\naddress add {link.router6}/64 dev {twin} nodad")


def cable(link, node):
    """Through a switch, so that the far end keeps its carrier when the router dies."""
    switch, near, far = (f"{link.tap}-{part}" for part in ("switch", "near", "far"))
    ip(f"link add {switch} up type bridge mcast_snooping 0\n"
       f"link add {near} master {switch} up type veth peer name {far} netns {node.path}\n"
       f"link set {link.tap} address 02:00:00:00:ff:ff master {switch} up")
    node.ip(f"link set {far} address {link.host_mac} up\n"
            f"address add {link.host4}/24 dev {far}\naddress add {link.host6}/64 dev {far} nodad")


def settle(router):
    """Waits until all twins have a carrier, and the router has what Linux has."""
    wait_for(lambda: all(twin["state"] == "up" and "state UP" in ip(f"link show {twin['name']}")
                         for twin in router.json("mirror show")["twins"]))
    router.ctl("mirror wait")


def mirrored_router(lab, *links, config="", **options):
    router = lab.router(ports(*links) + config, **options)
    for link in links:
        ip(f"link set {link.tap} up")
        address_twin(link)
    settle(router)
    return router


def paths(route):
    """A route in the JSON of Weft or of iproute2: its type, or its living (via, dev, weight)s."""
    if route.get("type", "unicast") != "unicast":
        return route["type"]
    hops = route.get("nexthops", [route])

    def gateway(hop):
        via = hop.get("gateway") or hop.get("via")
        return via["host"] if isinstance(via, dict) else via

    living = [hop for hop in hops if "dead" not in hop.get("flags", ())]
    return sorted((gateway(hop), hop["dev"], hop.get("weight", 1) if living[1:] else 1)
                  for hop in living)


def weft_table(router, selector=""):
    """The route that Weft prefers to each prefix, while all gateways answer."""
    router.ctl("mirror wait")
    return {route["prefix"]: paths(route)
            for route in reversed(router.json(f"route show {selector}"))}


def linux_table():
    """The route that Linux prefers to each prefix of its main table."""
    table = {}
    for version, host, default in (4, "/32", "0.0.0.0/0"), (6, "/128", "::/0"):
        for route in json.loads(run(f"ip -{version} -json route show").stdout):
            prefix = route["dst"].replace("default", default)
            if paths(route) and not prefix.startswith("fe80:"):
                table.setdefault(prefix if "/" in prefix else prefix + host, paths(route))
    return table
