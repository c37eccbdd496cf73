"""The router that the cases assume. Each pair is for p0, then p1."""

from harness import LINKS

ROUTER_MAC, HOST_MAC, ROUTER4, HOST4, ROUTER6, HOST6 = zip(*(
    (link.router_mac, link.host_mac, link.router4, link.host4, link.router6, link.host6)
    for link in LINKS[:2]))
MTU = (1500, 1400)

# These lines mean the same to `ip -batch` and to weft-l3fwd.
ADDRESSING = ("".join(link.addresses() + link.neighbors() for link in LINKS[:2])
              + f"neighbor add fe80::9 lladdr {HOST_MAC[0]} dev p0\n")
