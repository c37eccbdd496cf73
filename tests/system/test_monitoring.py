"""Stage counters, top, Prometheus metrics and DPDK telemetry, after known traffic."""

import http.client
import json
import os
import re
import socket

import pytest
from scapy.layers.inet import IP, UDP
from scapy.layers.l2 import Ether

from fetch_promtool import PROMTOOL
from harness import DEADLINE, LINKS, Lab, run, wait_for

A, B = LINKS[:2]
PORT = 9469
FORWARDED, DROPPED = 40, 3


@pytest.fixture(scope="module")
def router():
    def to(address):
        return Ether(src=A.host_mac, dst=A.router_mac) / IP(src=A.host4, dst=address) / UDP()

    with Lab() as lab:
        router = lab.router("neighbor announce off\n" + A.config() + B.config(static=True)
                            + "route add blackhole 198.19.0.0/16\n"
                            f"route add 100.64.0.0/10 via {B.host4}\n"
                            "filter add p0 accept dst 198.19.0.0/16")
        tap, _ = lab.tap(A.tap), lab.tap(B.tap)
        with router.paused():
            tap.send(*[to(B.host4)] * FORWARDED, *[to("198.19.0.1")] * DROPPED)
        wait_for(lambda: router.wait_balanced()["totals"]["received"] == FORWARDED + DROPPED)
        router.reason = next(reason for reason in router.drops() if "blackhole" in reason)
        yield router


def get(path="/metrics", method="GET", host="127.0.0.1"):
    connection = http.client.HTTPConnection(host, PORT, timeout=DEADLINE)
    connection.request(method, path)
    with connection.getresponse() as response:
        return response.status, response.read().decode()


def listeners():
    return re.findall(r"(\S+:\d+) ", run("ss -Hltn").stdout)


def test_stage_show_counts_calls_and_lanes(router):
    stages = router.json("stage show")
    busiest = max(stages, key=lambda stage: stage["packets"])
    assert busiest["packets"] == FORWARDED + DROPPED
    assert busiest["lanes_per_call"] == pytest.approx(busiest["packets"] / busiest["calls"])
    assert busiest["lanes_per_call"] > 1
    assert [stage["name"] for stage in router.json("pipeline show")] == \
        [stage["name"] for stage in stages]


def test_workers_go_by_their_lcores(lab):
    cpu = min(os.sched_getaffinity(0))
    router = lab.router("port add p0 net_null0,no-rx=1\n",
                        eal=["--lcores", f"(3,5)@{cpu}", "--no-pci", "--no-huge", "-m", "256",
                             "--no-shconf"])
    assert [worker["lcore"] for worker in router.json("qdisc show")[0]["workers"]] == [3, 5]
    assert len(router.json("stage show lcore 5")) == len(router.json("stage show"))
    assert "lcore 1 has no worker" in router.weftctl("stage show lcore 1").stderr


def test_top_shows_ports_cores_and_drops(router):
    screens = router.ctl("top interval 0.05 count 2")
    assert screens.count("RX pkt/s") == 2
    assert re.search(r"^p0 +0 ", screens, re.MULTILINE), "a rate, not the total"
    assert re.search(r"^0 +[\d.]+% +2 ", screens, re.MULTILINE)
    assert re.search(rf"^{router.reason} +0 +{DROPPED}$", screens, re.MULTILINE)


def test_top_shows_rates_and_batch_sizes(lab):
    router = lab.router("port add p0 net_null0")
    wait_for(lambda: re.search(r"^p0 +[1-9].*batch size.*\n\S+ +[1-9]\d* +64\.0 ",
                               router.ctl("top interval 0.1 count 1"), re.MULTILINE | re.DOTALL))
    router.stop()


def test_metrics_are_off_then_on_loopback_then_where_told(router):
    assert listeners() == []
    router.ctl(f"metrics listen {PORT}")
    assert listeners() == [f"127.0.0.1:{PORT}"]
    status, body = get()
    assert status == 200 and {
        f'weft_port_rx_packets_total{{port="p0"}} {FORWARDED + DROPPED}',
        f'weft_dropped_packets_total{{reason="{router.reason}"}} {DROPPED}',
        f'weft_interface_rx_packets_total{{interface="p0",kind="port"}} {FORWARDED + DROPPED}',
        f'weft_nexthop_up{{address="{B.host4}",interface="p1"}} 1',
        'weft_filter_rule_packets_total{interface="p0",direction="in",priority="1000",'
        f'rule="accept dst 198.19.0.0/16"}} {DROPPED}',
        'weft_port_link_up{port="p1"} 1'} <= set(body.splitlines())
    for name in re.findall(r"# TYPE (\S+)", body):
        assert re.search(rf"^{name}[ {{]", body, re.MULTILINE), f"{name} has no sample"
    router.ctl(f"metrics listen {PORT} address 127.0.0.2")
    assert listeners() == [f"127.0.0.2:{PORT}"] and get(host="127.0.0.2")[0] == 200
    router.ctl("metrics close")
    assert listeners() == []


def test_bad_scrapers_are_refused_and_hold_up_nobody(router):
    router.ctl(f"metrics listen {PORT}")
    with socket.create_connection(("127.0.0.1", PORT)):
        assert (get("/")[0], get(method="POST")[0], get(method="HEAD")) == (404, 405, (200, ""))
        for request, status in (b"\x16\x03\n\n", b"400"), (b"x" * 9000, b"431"):
            with socket.create_connection(("127.0.0.1", PORT), DEADLINE) as client:
                client.sendall(request)
                assert client.recv(100).split()[1] == status
        router.ctl("metrics close")


@pytest.mark.slow
def test_promtool_accepts_the_metrics(router):
    assert PROMTOOL.exists(), "promtool is missing: run tests/system/fetch_promtool.py"
    run([PROMTOOL, "check", "metrics"], input=router.ctl("metrics dump"))


def test_dpdk_telemetry(router):
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as telemetry:
        def ask(command):
            telemetry.send(command.encode())
            return json.loads(telemetry.recv(1 << 16))[command.split(",")[0]]

        telemetry.connect(str(router.folder / "dpdk/rte/dpdk_telemetry.v2"))
        telemetry.settimeout(DEADLINE)
        telemetry.recv(1000)
        assert ask("/weft/totals")["received"] == FORWARDED + DROPPED
        assert ask("/weft/drops")[router.reason.replace("-", "_")] == DROPPED
        assert ask("/weft/ports") == ["p0", "p1"]
        assert ask("/weft/ports,p0")["rx_packets"] == FORWARDED + DROPPED
        assert ask("/weft/ports,p7") is None
        assert max(ask(f"/weft/stages,{name}")["packets"] for name in ask("/weft/stages")) == \
            FORWARDED + DROPPED
