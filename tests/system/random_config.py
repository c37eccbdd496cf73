"""Random configurations as people write them: any order that loads, with overrides and defaults."""

import itertools

from harness import LINKS

A, B = LINKS[:2]
FORBIDDEN_PORT = 666


class Writer:
    """A and B always route, with NAT and a firewall on B, and always drop FORBIDDEN_PORT."""

    def __init__(self, rng, folder, program):
        self.rng, self.folder, self.program = rng, folder, program
        self.ports, self.routed, self.vrf_of, self.stations = [], [], {}, []

    def maybe(self, *choices):
        return self.rng.choice(("", *choices))

    def some(self, items):
        items = list(items)
        return self.rng.sample(items, self.rng.randint(0, len(items)))

    def interfaces(self):
        rng, maybe = self.rng, self.maybe
        devices = rng.choice([(2, 3, 4), (2, 3, 4), (3, 2, 4), (2, 3, 5)])
        for name, device in zip(("p2", "p3", "p4"), devices):
            if rng.random() < 0.85:
                self.ports.append(name)
                yield (f"port add {name} net_null{device},no-rx=1 {maybe('queues auto')} "
                       + maybe("mac 02:00:00:00:07:0" + name[1], "promisc on", "down"))
                yield maybe(f"port set {name} mtu 1500", f"interface set {name} mtu 9000")
        free, masters = list(self.ports), []
        for vrf in self.some(["red", "blue"]):
            masters.append(vrf)
            yield f"vrf add {vrf} {maybe('table 0x1' + str(len(vrf)))}"
        vrfs = list(masters)
        if rng.random() < 0.6:
            yield (f"bond add b0 mode {rng.choice(['balance', 'balance', 'lacp'])} "
                   + maybe("min-links 1", "min-links 2"))
            for port in self.some(free):
                free.remove(port)
                yield f"interface set {port} master b0"
            free.append("b0")
        parents = [*free, A.port]
        if rng.random() < 0.6:
            masters.append("br0")
            yield f"bridge add br0 {maybe('ageing 300', 'ageing 20', 'ageing 0')}"
            yield maybe("vlan add vb dev br0 id 9")
            self.routed.append("br0")
        for n in self.some(range(3)):
            free.append(f"v{n}")
            yield f"vlan add v{n} id {10 * n + rng.choice([1, 1, 2])} dev {rng.choice(parents)}"
            yield maybe(f"interface set v{n} mtu 1400", f"interface set v{n} down", "")
        if rng.random() < 0.6:
            free.append("vx")
            yield (f"vxlan add vx id {rng.choice([5, 5, 6])} local 198.19.255.1 "
                   + maybe("dstport 4789", *(f"vrf {vrf}" for vrf in vrfs)))
            self.stations += [f"fdb add 00:00:00:00:00:00 dev vx dst 198.19.255.{n}"
                              for n in self.some([2, 3])]
            self.stations.append(maybe(*(f"fdb add 02:00:00:00:08:01 dev vx dst 198.19.255.{n}"
                                         for n in (2, 3))))
        for dev in free:
            master = maybe(*masters)
            yield f"interface set {dev} {'master ' + master if master else 'nomaster'}"
            if master == "br0":
                self.stations.append(maybe(f"fdb add 02:00:00:00:08:{len(self.stations) + 16} "
                                           f"dev {dev}"))
            else:
                self.routed.append(dev)
                self.vrf_of[dev] = f"vrf {master}" if master else ""

    def addressing(self):
        rng, maybe = self.rng, self.maybe
        hops = [f"via {B.host4} dev {B.port}"]
        for dev in self.routed:
            net = sum(map(ord, dev)) % 200
            yield from self.some([f"addr add 100.64.{net}.1/{rng.choice([24, 24, 25])} dev {dev}",
                                  f"address add dev {dev} 100.65.{net}.1/24",
                                  f"address add 2001:2:0:{net + 16:X}::1/64 dev {dev}"])
            yield maybe(*(f"neigh add 100.64.{net}.9 dev {dev} lladdr 02:00:00:00:09:0{n}"
                          for n in range(2)))
            hops.append(f"via 100.64.{net}.9 dev {dev}")
        for n, metric in self.some(itertools.product(range(4), (0, 5))):
            paths = " ".join(f"nexthop {hop}" for hop in self.some(hops)[:3])
            yield (f"route add {'' if paths else 'blackhole'} 198.19.{n}.0/24 {paths} "
                   f"metric {metric} {maybe(*self.vrf_of.values())}")
        (self.folder / "routes").write_text("".join(
            f"198.19.{n}.0/24 via {B.host4}\n" for n in self.some(range(100, 110))))
        yield f"route load {self.folder}/routes"

    def rules(self):
        rng, maybe = self.rng, self.maybe
        filters = [f"{B.port} accept state established", f"{B.port} drop state new priority 2000",
                   rng.choice([f"{A.port} drop", f"{B.port} drop out"])
                   + f" proto udp dport {FORBIDDEN_PORT} {maybe('priority 1000', 'priority 7')}"]
        for dev in [A.port, B.port, *self.routed]:
            filters += [f"{dev} {rule}" for rule in self.some(
                ["drop proto tcp dport 22", "accept proto 6", "reject out proto tcp state new"])]
        yield from (f"filter add {rule}" for rule in rng.sample(filters, len(filters)))
        (self.folder / "rules").write_text(maybe("drop src 198.19.9.0/24\n"))
        yield f"filter load {A.port} {self.folder}/rules"
        nat = [f"masquerade dev {B.port} src {A.host4}/32"]
        for dev in [B.port, *self.routed[:2]]:
            nat += self.some([
                f"snat dev {dev} src 100.64.0.0/16 to 198.19.20{rng.randrange(2)}.0/30",
                f"masquerade dev {dev} src 100.64.0.0/10 {maybe('port-limit 9')}",
                f"dnat dev {dev} proto tcp dport 443 to 100.64.0.{rng.choice([7, 8])}:80"])
        yield from (f"nat add {rule}" for rule in rng.sample(nat, len(nat)))
        for dev in self.routed:
            yield maybe(f"rpf set {dev} strict", f"rpf set {dev} loose")
            yield maybe(f"ra set {dev}", f"ra set {dev} interval 600 managed")
            yield maybe(f"police set {dev} rate 1gbit", f"police set {dev} rate 1000mbit burst 20k")
            yield maybe(f"mirror add {dev} name t-{dev}", "", "", "")

    def tuning(self):
        maybe = self.maybe
        for port in self.ports:
            yield maybe(f"qdisc set {port} fifo", f"qdisc set {port} prio limit 100",
                        f"qdisc set {port} fq_codel rate 1gbit limit 200")
            yield maybe(f"policy set {port} cpu", f"policy set {port} none")
            yield maybe(f"queue pin {port} 0 lcore 0")
            yield from self.some([f"steer add {port} dport 7 queue 0",
                                  f"steer add {port} proto udp lcore 0"])
            if self.rng.random() < 0.4:
                yield f"bpf attach {port} {self.program}"
                yield from self.some([f"bpf table add udp_ports 53 {maybe('2')}",
                                      "bpf table add udp_ports 123"])
        yield from self.some([
            "icmp rate 5", "icmp rate 1000", "neighbor announce off", "neighbor timers stale 90000",
            "conntrack set limit 5000", "conntrack set timeout udp 900 timeout icmp 9",
            "sched set age 500", "sched set rebalance off", "policy set lcore 0 bulk",
            "policy add latency flow dscp 46", "policy add cpu flow dscp 8", "mirror rate link 50",
            "mirror set table 100", "metrics listen 9469", "metrics listen 9470", "route show",
            "nat collector add 127.0.0.1", "address add 198.19.255.1/32 dev lo"])

    def lines(self):
        lines = [*(A.config(static=True) + B.config(static=True)).splitlines(), *self.interfaces()]
        parts = [self.stations, list(self.addressing()), list(self.rules()), list(self.tuning())]
        return lines + [line for part in self.rng.sample(parts, len(parts)) for line in part]
