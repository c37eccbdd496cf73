"""The addressing plan: link N joins the router's port pN, through the tap hN, to one host."""

import ipaddress


class Link:
    def __init__(self, n):
        self.port, self.tap = f"p{n}", f"h{n}"
        self.device = f"net_tap{n},iface={self.tap}"
        self.router_mac, self.host_mac = f"02:00:00:00:01:{n:02x}", f"02:00:00:00:{10 + n:02x}:01"
        self.router4, self.host4 = f"198.18.{n}.1", f"198.18.{n}.9"
        self.router6, self.host6 = (str(ipaddress.ip_address(f"2001:2:0:{n}::{host}"))
                                    for host in (1, 9))

    def router(self, version):
        return self.router4 if version == 4 else self.router6

    def host(self, version):
        return self.host4 if version == 4 else self.host6

    def addresses(self):
        return (f"address add {self.router4}/24 dev {self.port}\n"
                f"address add {self.router6}/64 dev {self.port}\n")

    def neighbors(self):
        return "".join(f"neighbor add {address} lladdr {self.host_mac} dev {self.port}\n"
                       for address in (self.host4, self.host6))

    def config(self, options="", device=None, static=False):
        """The router's commands. `options` go to `port add`; `static` spares ARP and ND."""
        return (f"port add {self.port} {device or self.device} mac {self.router_mac} {options}\n"
                + self.addresses() + (self.neighbors() if static else ""))


LINKS = [Link(n) for n in range(8)]
