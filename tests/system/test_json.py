"""The fields of each answer, on which scripts rely. One may be added, but none may go or change."""

import json
import os
import re

import pytest

from fetch_promtool import PROMTOOL
from harness import ROOT, Lab, program, run, wait_for

CONFIG = """\
port add p0 net_null0
vlan add red dev p0 id 7
vlan add blue dev p0 id 8
ra set p0 dns 2001:2::53
rpf set blue loose
vrf add tenant table 10
interface set blue master tenant
port add p1 net_null1,no-rx=1
bond add bond0 mode lacp
interface set p1 master bond0
bridge add br0
vxlan add vx id 1 local 198.18.0.1 remote 198.18.0.9 vrf tenant
interface set vx master br0
fdb add 02:00:00:00:00:07 dev vx dst 198.18.0.7
fdb add 02:00:00:00:00:07 dev vx
address add 198.18.0.1/24 dev p0
neighbor add 198.18.0.9 lladdr 02:00:00:00:00:09 dev p0
route add 0.0.0.0/0 nexthop via 198.18.0.8 nexthop via 198.18.0.9
route add 198.19.0.0/24 lladdr 02:00:00:00:00:07 dev p0
route add 198.19.1.0/24 via 198.18.0.9
mirror add red
qdisc set p0 fq_codel
police set p0 rate 1gbit
policy set lcore 0 bulk
policy add latency flow dscp 46
steer add p0 dscp 46 lcore 0
filter add p0 drop dscp 8
nat add snat dev p0 src 100.64.0.0/24 to 198.19.2.0/28 block 1000
nat collector add 127.0.0.1
metrics listen 9469
"""

# PATH:TYPE, where a path leaves out the indices of lists.
FIELDS = {
    "interface show": """
        flaps:int kind:text link:flag mac:text master:text mtu:int name:text parent:text
        rx_bytes:int rx_dropped:int rx_packets:int state:text tx_bytes:int tx_dropped:int
        tx_packets:int""",
    "ra show": """
        dev:text dns:text interval:int lifetime:int managed:flag other:flag sent:int
        solicited:int""",
    "rpf show": "dev:text dropped:int mode:text",
    "neighbor summary": "announce:flag evicted:int incomplete:int learnt:int limit:int refused:int",
    "vrf show": "members:int name:text routes:int table:int",
    "port show": """
        device:text driver:text in_software:text index:int link:text mac:text mtu:int name:text
        numa_node:int pmd:text promiscuous:flag rx_packets:int rx_path:text rx_queues:int
        speed_mbps:int state:text tx_packets:int tx_path:text tx_queues:int""",
    "bond show": """
        active:int failovers:int lacp_rate:text link:flag mac:text members.active:flag
        members.flaps:int
        members.lacpdus_rx:int members.lacpdus_tx:int members.name:text members.partner_key:int
        members.partner_port:int members.partner_state:int members.reason:text members.state:int
        min_links:int mode:text name:text""",
    "bridge show": """
        ageing:int flooded:int link:flag mac:text members.link:flag members.name:text
        members.stations:int moves:int name:text stations:int unlearnt:int""",
    "vxlan show": """
        dstport:int id:int learning:flag local:text name:text remote:text stations:int
        unlearnt:int vrf:text""",
    "fdb show": "bridge:text dev:text dst:text mac:text state:text",
    "vlan show": "dev:text id:int name:text",
    "address show": "address:text automatic:flag dev:text",
    "neighbor show": "address:text dev:text lladdr:text state:text",
    "route show": """
        dev:text lladdr:text nexthops.dead:flag nexthops.dev:text nexthops.via:text
        nexthops.weight:int prefix:text type:text via:text""",
    "nexthop show": "dev:text flaps:int state:text usable:flag via:text",
    "monitor show": "",  # test_events.py has events to show.
    "mirror counters show": "resyncs:int routes:int twins.to_linux:int",
    "mirror show": """
        addresses:int buffer:int classes.class:text classes.limited:int classes.passed:int
        classes.rate:int overflows:int permanent_neighbors:int refusals:int resyncing:flag
        resyncs:int routes:int routes_left_out:int table:int twins.dev:text twins.errors:int
        twins.from_linux:int twins.name:text twins.state:text twins.to_linux:int""",
    "icmp show": "rate:int",
    "qdisc show": """
        backlog:int bypassed:int byte_limit:int drop_codel:int drop_flushed:int drop_full:int
        drop_stalled:int ecn:flag flows:int interval_us:int limit:int marked:int mode:text
        packets:int per_doorbell:real port:text qdisc:text quantum:int rate:int target_us:int
        urgent:flag workers.backlog:int workers.bypassed:int workers.drop_codel:int
        workers.drop_flushed:int workers.drop_full:int workers.drop_stalled:int
        workers.lcore:int workers.marked:int workers.mode:text workers.packets:int
        workers.per_doorbell:real""",
    "police show": "burst:int dropped:int passed:int port:text rate:int",
    "sched show": """
        pinned_only:flag queues.buckets:int queues.lcore:int queues.load:real queues.moves:int
        queues.packets:int queues.policy:text queues.port:text queues.queue:int
        queues.reason:text rebalance:flag workers.core:int workers.cpu:int workers.isolated:flag
        workers.lcore:int workers.load:real workers.numa_node:int workers.policy:text
        workers.queues:int workers.sleeps:int workers.state:text""",
    "worker show": """
        core:int cpu:int isolated:flag lcore:int load:real numa_node:int policy:text queues:int
        sleeps:int state:text""",
    "queue show": """
        buckets:int lcore:int load:real moves:int packets:int policy:text port:text queue:int
        reason:text""",
    "policy show": """
        flows.match:text flows.policy:text lcores.lcore:int lcores.policy:text ports.policy:text
        ports.port:text""",
    "steer show": "lcore:int learnt:flag match:text offloaded:flag port:text queue:int",
    "filter show": """
        action:text bytes:int direction:text match:text packets:int port:text priority:int
        state:text""",
    "filter summary show": "dev:text direction:text dropped:int rules:int search:text",
    "filter counters show": "bytes:int dev:text direction:text packets:int priority:int rule:text",
    "conntrack show": "",  # test_nat.py has connections to show.
    "conntrack summary show": """
        bytes:int connections:int created:int evicted:int expired:int limit:int refused:int
        timeouts.icmp:int timeouts.other:int timeouts.tcp-closing:int
        timeouts.tcp-established:int timeouts.tcp-opening:int timeouts.udp:int""",
    "nat show": """
        block:int created:int dev:text filtering:text kind:text mappings:int match:text
        port_limit:int ports:int to:text""",
    "nat collector show": "address:text lost:int port:int sent:int",
    "nat lookup 198.19.2.0 1024": "by:text dev:text inside:text",
    "bpf show": """
        aborted:int dropped:int file:text instructions:int marked:int packets:int port:text
        redirected:int section:text""",
    "bpf table show": "kind:text name:text programs:int size:int",
    "stats show": """
        drops.no-route:int ports.p0.rx_bytes:int ports.p0.rx_errors:int ports.p0.rx_missed:int
        ports.p0.rx_no_buffer:int ports.p0.rx_packets:int ports.p0.tx_bytes:int
        ports.p0.tx_errors:int ports.p0.tx_packets:int primitives:text totals.delivered:int
        totals.dropped:int totals.generated:int totals.held:int totals.merged:int
        totals.received:int totals.sent:int workers:int""",
    "stage show": """
        calls:int cycles_per_packet:real hook:text lanes_per_call:real name:text packets:int""",
    "pipeline show": "hook:text kind:text name:text next:text",
    "trace show": "length:int packet:text port:text reason:text stages:text time:text "
                  "verdict:text",
    "capture show": "missed:int packets:int",
    "version show": "dpdk:text weft:text",
    "metrics show": "address:text listening:flag port:int",
    "route get 198.19.1.1": "dev:text prefix:text via:text",
    "route get 100.64.0.1 from 198.18.0.2 proto 1": "dev:text prefix:text via:text",
    "route summary": "bytes:int family:text routes:int",
    "neighbor timers": "reachable_ms:int retransmit_ms:int stale_ms:int",
    "bpf table show sources": "key:text value:int",
    "stats drops": "description:text packets:int reason:text",
    "help all": "help:text noun:text usage:text verb:text",
}
TYPES = {bool: "flag", int: "int", float: "real", str: "text"}


def fields_of(value, path=""):
    if isinstance(value, dict):
        return {field for key, member in value.items()
                for field in fields_of(member, f"{path}.{key}".lstrip("."))}
    if isinstance(value, list):
        return {field for item in value for field in fields_of(item, path)}
    return set() if value is None else {f"{path}:{TYPES[type(value)]}"}


@pytest.fixture(scope="module")
def router():
    with Lab() as lab:
        run(["clang", "-O2", "-target", "bpf", "-mcpu=v2", "-I", ROOT / "include", "-c",
             ROOT / "examples/ebpf/by_source.bpf.c", "-o", lab.folder / "program.o"])
        router = lab.router(f"{CONFIG}bpf attach p0 {lab.folder}/program.o\n"
                            "bpf table add sources 198.18.7.0/24\n",
                            eal=["--no-pci", "--no-huge", "--no-shconf", "-m", 512,
                                 "--lcores", f"0@{min(os.sched_getaffinity(0))}"])
        router.ctl(f"capture add {lab.folder}/frames count 1")
        router.ctl("trace add 200")
        wait_for(lambda: any("reason" in packet and packet["stages"]
                             for packet in router.json("trace show")))
        yield router
        router.ctl("port del p0")  # A null port receives even when it is down.


@pytest.mark.parametrize("command", FIELDS)
def test_an_answer_keeps_its_fields(router, command):
    assert set(FIELDS[command].split()) - fields_of(router.json(command)) == set()


def test_each_show_is_recorded():
    commands = json.loads(run([program("weftctl"), "--json", "help", "all"]).stdout)
    shows = {f"{command['noun']} {command['verb']}" for command in commands
             if command["verb"].endswith("show")}
    assert shows - set(FIELDS) == {"config show"}  # which is a list of lines


def test_each_metric_finds_its_field(router):
    text = router.ctl("metrics dump")
    samples = {line.rpartition(" ")[0] for line in text.splitlines() if line[0] != "#"}
    assert set(re.findall(r"^# TYPE (\S+)", text, re.M)) == {s.partition("{")[0] for s in samples}
    labels = [(sample.partition("{")[0], *label) for sample in samples
              for label in re.findall(r'(\w+)="(.*?)"', sample)]
    assert {label[:2] for label in labels} == {label[:2] for label in labels if label[2]}
    assert samples >= {
        'weft_bond_active_members{bond="bond0"}', 'weft_bridge_stations{bridge="br0"}',
        'weft_vxlan_stations{tunnel="vx"}', 'weft_vrf_routes{vrf="tenant"}',
        'weft_ra_sent_total{interface="p0"}', 'weft_rpf_dropped_total{interface="blue"}'}


@pytest.mark.slow
def test_promtool_accepts_the_metrics_of_every_feature(router):
    assert PROMTOOL.exists(), "promtool is missing: run tests/system/fetch_promtool.py"
    run([PROMTOOL, "check", "metrics"], input=router.ctl("metrics dump"))
