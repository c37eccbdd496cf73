"""Linux as the device under test, at weft-rfc2544's default addresses."""

from .namespace import ip

PORTS = ["--left", "net_af_packet0,iface=to-left", "--right", "net_af_packet1,iface=to-right"]


def linux_router(lab, mtu=1500):
    """A namespace that routes between its veths `left` and `right`. PORTS are their peers."""
    router = lab.namespace()
    router.sysctl("ipv4/ip_forward", 1)
    router.sysctl("ipv6/conf/all/forwarding", 1)
    router.sysctl("ipv6/conf/default/accept_dad", 0)
    for side, ip4, ip6 in ("left", "198.18.0", "2001:2:"), ("right", "198.19.0", "2001:2:0:1:"):
        ip(f"link add to-{side} mtu {mtu} up type veth "
           f"peer name {side} mtu {mtu} netns {router.path}")
        router.ip(f"address add {ip4}.1/24 dev {side}\n"
                  f"address add {ip6}:1/64 dev {side} nodad\n"
                  f"link set dev {side} up")
    return router
