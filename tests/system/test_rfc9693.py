"""
weft-rfc2544 against real NATs and firewalls. The tables are smaller than any ring on the way, and
the rates are low, so a busy machine finds the same limits. tests/unit/rfc2544 has the exact rates.
"""

import json
import shlex
import signal
import sys

import pytest

from harness import eal_options, program, run
from harness.linux_router import PORTS, linux_router

LIMIT = 120  # Linux finds every free port only in a range of up to 128.
BRIEF = ["--sizes=128", "--duration=0.05", "--line-rate=3mbit", "--drain=0.3", "--resolution=1"]

# This is `conntrack -F`: a netlink request to delete connections, which names none.
FLUSH = """
import socket, struct
netlink = socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, 12)
netlink.send(struct.pack("IHHII4x", 20, 0x102, 5, 0, 0))
raise SystemExit(struct.unpack_from("i", netlink.recv(4096), 16)[0])
"""


def command(lab, *options, lcores=1):
    return [program("weft-rfc2544"), *eal_options(lcores), "--", *PORTS, *BRIEF,
            "--json", lab.folder / "results.json", *options]


def measure(lab, *options, lcores=1, check=True):
    return run(command(lab, *options, lcores=lcores), env={"RUNTIME_DIRECTORY": lab.folder},
               check=check, timeout=300)


def weft(lab, rules):
    """Starts Weft as the device, and returns it and the option that empties its table."""
    router = lab.router(f"""
        port add left net_tap0,iface=to-left
        port add right net_tap1,iface=to-right
        address add 198.18.0.1/24 dev left
        address add 198.19.0.1/24 dev right
        address add 2001:2::1/64 dev left
        address add 2001:2:0:1::1/64 dev right
        route add 100.64.0.0/16 via 198.18.0.2
        conntrack set limit {LIMIT}
        {rules}""")
    return router, f"--flush-command={program('weftctl')} --socket {router.socket} conntrack flush"


def linux(lab):
    """Makes Linux a NAT with as many ports as the limit, and returns the same option."""
    router = linux_router(lab)
    router.run("nft -f -", input=f"""table ip gateway {{
        chain leaving {{
            type nat hook postrouting priority 100
            oifname right meta l4proto udp masquerade to :40001-{40000 + LIMIT}
        }}
    }}\n""")
    return "--flush-command=" + shlex.join(["nsenter", f"--net={router.path}", sys.executable,
                                            "-IS", "-c", FLUSH])


def assert_finds_the_limit(lab, *options, translated, lcores=1):
    table = measure(lab, "--connections=100", *options, lcores=lcores).stdout
    results = json.loads((lab.folder / "results.json").read_text())
    print(table)
    capacity, = results["capacity"]
    assert results["complete"] and results["settings"]["stateful"]["translated"] == translated
    assert 0.98 * LIMIT <= capacity["connections"] <= LIMIT < capacity["lost_at_connections"]
    assert not any(trial["corrupted"] or trial["duplicated"] for trial in results["trials"])
    return results, table


def assert_measures_everything(lab, flush):
    page = lab.folder / "report.html"
    results, table = assert_finds_the_limit(lab, flush, "--html", page, translated=True)
    assert results["throughput"][0]["fps"] > 0 and results["connection_rate"][0]["cps"] > 0
    assert [row["from"] for row in results["latency"]] == ["left", "right"]
    assert any(trial["test"] == "latency" and "phase" not in trial and trial["sent"]
               and not trial["lost"] for trial in results["trials"])
    for words in "100 connections", "Connection rate", "Connections/s", "Connection capacity":
        assert words in table and words in page.read_text()
    opening = page.read_text().split("Test bed")[0]
    assert f"{results['capacity'][0]['connections']} connections" in opening
    assert f"{results['connection_rate'][0]['cps']:,} connections/s" in opening
    assert run([program("weft-rfc2544"), "--load", lab.folder / "results.json"]).stdout == table


@pytest.mark.slow
def test_wefts_nat_is_measured(lab):
    router, flush = weft(lab, "nat add masquerade dev right")
    assert_measures_everything(lab, flush)
    assert router.json("conntrack summary show")["evicted"] > 0


@pytest.mark.slow
@pytest.mark.once
def test_linuxs_nat_is_measured(lab):
    assert_measures_everything(lab, linux(lab))


@pytest.mark.slow
@pytest.mark.once
def test_the_responder_answers_every_address_of_a_pool(lab):
    _, flush = weft(lab, "nat add snat dev right to 198.19.8.0/28")
    assert_finds_the_limit(lab, flush, "--tests=capacity", "--left-network=100.64.0.0/16",
                           translated=True, lcores=2)


@pytest.mark.slow
@pytest.mark.once
def test_an_ipv6_firewall_is_measured(lab):
    _, flush = weft(lab, "filter add right accept state established\n"
                         "filter add right drop proto udp")
    assert_finds_the_limit(lab, flush, "--tests=capacity", "--ipv6", translated=False)


def test_a_device_without_state_is_refused(lab):
    linux_router(lab)
    result = measure(lab, "--connections=100", "--flush-command=true", check=False)
    assert result.returncode == 1 and "answers still get in" in result.stderr


def test_a_failed_flush_command_is_reported(lab):
    linux_router(lab)
    result = measure(lab, "--connections=100", "--flush-command=exit 7", check=False)
    assert result.returncode == 1 and "flush command failed with status 7" in result.stderr


def test_a_signal_ends_the_wait_for_a_timeout(lab):
    linux_router(lab)
    process = lab.spawn(command(lab, "--connections=100", "--connection-timeout=3600"),
                        env={"RUNTIME_DIRECTORY": lab.folder})
    process.wait_for_output("the table can be emptied")
    assert "interrupted" in process.stop(signal.SIGINT, status=130)
