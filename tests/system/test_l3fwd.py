"""The program: l3fwd's command line, start-up, and the end."""

import signal
import socket
import stat

import pytest
from scapy.layers.inet import IP, UDP
from scapy.layers.inet6 import IPv6
from scapy.layers.l2 import Ether

from harness import LINKS, ROOT, eal_options, ip, program, run

RULES = [f"--rule_ipv{n}={ROOT}/config/l3fwd-ipv{n}.rules" for n in (4, 6)]
NULL_PORT = "port add null net_null0,no-rx=1"
TAP_PORT = f"port add p0 {LINKS[0].device}"


def checked(*arguments, **options):
    return run([program("weft-l3fwd"), "--check", *arguments, "-e", "config show"], **options)


def start(lab, *arguments, env=None):
    """Without the harness's own --socket."""
    process = lab.spawn([program("weft-l3fwd"), *eal_options(), "--", "-e", NULL_PORT, *arguments],
                        env={"RUNTIME_DIRECTORY": lab.folder, **(env or {})})
    process.wait_for_output("^ready$")
    return process


def test_it_forwards_as_l3fwd_would(lab):
    router = lab.router(eal=[*eal_options(), *(f"--vdev={link.device}" for link in LINKS[:2])],
                        args=["-p", "0x3", "-P", "--config=(0,0,0)", "--parse-ptype", *RULES,
                              "--lookup=fib", "--eth-dest=0,02:00:00:00:00:77"])
    taps = [lab.tap(link.tap) for link in LINKS[:2]]
    for packet, port, mac in [
            (IP(src="198.18.0.9", dst="198.19.3.3"), 1, "02:00:00:00:00:01"),
            (IPv6(src="2001:2:0:1::9", dst="2001:2::9"), 0, "02:00:00:00:00:77")]:
        taps[0].send(Ether(src="02:00:00:00:0a:01", dst="02:12:34:56:78:9a") / packet / UDP())
        frame = Ether(taps[port].expect(lambda frame: UDP in Ether(frame)))
        assert (frame.dst, frame.payload.dst) == (mac, packet.dst)
    assert router.json("route get 198.19.3.3")["dev"] == "p1"


def test_l3fwd_options_become_commands():
    shown = checked("-p", "5", "-P", "--config", "(0,0,1), (0,1,0x2),(2,0,1)", "--max-pkt-len=9018",
                    "--rx-queue-size=2048", "--tx-queue-size", "512", "--no-numa",
                    "--per-port-pool", *RULES)
    assert {"port add p2 2 mtu 9000 rx-ring 2048 tx-ring 512 promisc on", "queue pin p0 1 lcore 2",
            "route add 198.18.0.0/24 lladdr 02:00:00:00:00:00 dev p0"} <= set(
                shown.stdout.splitlines())
    assert "skipped 2 rules" in shown.stderr and " p1" not in shown.stdout


@pytest.mark.parametrize("text", ['"(0,0,0)(1,0,1)"', "'(0,0,0),(1,0,1)'", "[(0,0,0); (1,0,1)],",
                                  "(0,0,0),\\\n (1,0,1)"])
def test_config_takes_the_separators_that_l3fwd_takes(text):
    shown = checked("-p", "3", "--config", text).stdout.splitlines()
    assert [line for line in shown if line.startswith("queue pin")] == \
        ["queue pin p0 0 lcore 0", "queue pin p1 0 lcore 1"]


def test_the_options_of_newer_l3fwds_are_accepted(lab):
    sizes = ["--mbcache=0", "--burst=32", "--rx-burst=64", "--tx-burst=0"]
    router = lab.router(eal=[*eal_options(), "--vdev=net_null0,no-rx=1"],
                        args=["-p1", "--config", '"(0,0,0)"', "--disable-rss", *sizes])
    assert router.json("port show")[0]["link"] == "up"
    for option in sizes:
        assert f"{option.partition('=')[0]} has no effect" in router.output


def test_built_in_routes_serve_only_where_none_are_given(lab):
    router = lab.router(eal=[*eal_options(), *(f"--vdev=net_null{n},no-rx=1" for n in (0, 1))],
                        args=["-p3"])
    assert router.ctl("route get 2001:200:0:1::9") == \
        "2001:200:0:1::/64 lladdr 02:00:00:00:00:01 dev p1\n"
    assert router.json("route get 198.18.1.9")["dev"] == "p1"
    assert "no routes were given" in checked("-p3").stderr
    for given in [RULES[0]], ["-e", "address add 198.18.0.1/24 dev p0"]:
        assert "no routes were given" not in checked("-p3", *given).stderr


@pytest.mark.parametrize("arguments, message", [
    ("--lookup=em", "--lookup=em is not supported"),
    ("--lookup=acl", "--lookup=acl is not supported"),
    ("-E", "exact match"),
    ("--mode=eventdev", "--mode=eventdev is not supported"),
    ("--event-vector", "--event-vector belongs to"),
    ("-p 0", "is not a port mask"),
    ("-p 1ffffffff", "is not a port mask"),
    ("-p 1 --config (0,0)", "expected (PORT,QUEUE,LCORE)"),
    ("-p 1 --config (0,0,0),0,1,1)", "is wrong at '0,1,1)'"),
    ('-p 1 --config ""', "expected (PORT,QUEUE,LCORE)"),
    ("--mbcache 513", "expected a number from 0 to 512"),
    ("--rx-burst many", "--rx-burst: 'many' will not do"),
    ("-p 1 --config (1,0,0)", "expected a port in the mask"),
    ("-p 1 --config (0,0,0),(0,0,1)", "given twice"),
    ("-p 1 --eth-dest 0,02:00", "expected PORT,MAC"),
    ("-p 1 --max-pkt-len 99999", "expected a number from 86 to 9618"),
    ("-P", "for the ports of -p"),
    ("-l 0", "options for the EAL go before '--'"),
    ("router.conf", "unexpected 'router.conf'"),
])
def test_a_wrong_option_is_refused_by_name(arguments, message):
    result = checked(*arguments.split(), check=False)
    assert result.returncode == 2 and message in result.stderr


def test_a_wrong_line_touches_no_device(lab):
    # A pcap device makes its file when it is probed.
    command = [program("weft-l3fwd"), *eal_options(), "--", "-e",
               f"port add p0 net_pcap0,tx_pcap={lab.folder}/probed"]
    result = run([*command, "-e", "port sat p0 up"], check=False)
    assert result.returncode == 1 and result.stderr.startswith("-e:2: unknown word 'sat'")
    run([*command, "--check"])
    assert not (lab.folder / "probed").exists()
    lab.router(command[-1])
    assert (lab.folder / "probed").exists()


def test_a_device_that_fails_is_named(lab):
    result = run([program("weft-l3fwd"), *eal_options(), "--", "-e", TAP_PORT,
                  "-e", "port add p1 net_af_packet0,iface=absent"],
                 env={"RUNTIME_DIRECTORY": lab.folder}, check=False)
    assert result.returncode == 1 and "ready" not in result.stdout
    assert "net_af_packet0" in result.stderr.splitlines()[-1]
    assert "h0" not in ip("link show")


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_it_with_totals(lab, how):
    router = lab.router(LINKS[0].config())
    assert stat.filemode(router.socket.stat().st_mode) == "srw-------"
    assert "\ntotals\n  received " in router.stop(how)
    assert not router.socket.exists() and "h0" not in ip("link show")


def test_the_default_socket_is_found_and_not_stolen(lab):
    def weftctl(*words):
        return run([program("weftctl"), *words], env={"RUNTIME_DIRECTORY": lab.folder}, check=False)

    assert "is the router running" in weftctl("icmp").stderr
    first, second = start(lab, "-e", "icmp rate 1"), start(lab, "-e", "icmp rate 2")
    assert "dpdk/rte/weft.sock is in use" in second.stop()
    assert weftctl("icmp").stdout.split() == ["rate", "1"]
    first.stop()


def test_it_restarts_after_sigkill(lab):
    arguments = ["--socket", lab.folder / "control", "-e", TAP_PORT,
                 "-e", "metrics listen 9469"]
    first = start(lab, *arguments)
    with socket.create_connection(("127.0.0.1", 9469)):
        first.stop(signal.SIGKILL, -signal.SIGKILL)
    assert (lab.folder / "control").exists()
    second = start(lab, *arguments)
    assert "p0" in run([program("weftctl"), "--socket", lab.folder / "control", "port"]).stdout
    second.stop()


def test_a_file_in_the_sockets_place_is_kept(lab):
    (lab.folder / "notes").write_text("mine")
    result = run([program("weft-l3fwd"), *eal_options(), "--", "-e", NULL_PORT, "--socket",
                  lab.folder / "notes"], env={"RUNTIME_DIRECTORY": lab.folder}, check=False)
    assert result.returncode == 1 and "is not a socket" in result.stderr
    assert (lab.folder / "notes").read_text() == "mine"


@pytest.mark.parametrize("abstract", [False, True])
def test_systemd_hears_of_readiness(lab, abstract):
    name = "@weft-notify" if abstract else f"{lab.folder}/notify"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(name.replace("@", "\0"))
        manager.settimeout(60)
        router = start(lab, env={"NOTIFY_SOCKET": name})
        assert manager.recv(100) == b"READY=1"
        router.stop()
        assert manager.recv(100) == b"STOPPING=1"
