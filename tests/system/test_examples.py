"""The programs of examples/, between real hosts. test_install.py repeats these on an install."""

import fcntl
import json
import re
import socket
import termios
import urllib.request

import pytest
from scapy.layers.inet import IP, UDP, IPOption_NOP
from scapy.layers.inet6 import IPv6ExtHdrRouting

from harness import DEADLINE, LINKS, ROOT, eal_options, program, run, wait_for
from harness.frames import carries, packet, udp

A, B, C = LINKS[:3]
VNI, VXLAN_PORT = 5000, 4789


@pytest.fixture
def example():
    """Gives the command that runs an example."""
    return lambda name: [program(f"examples/example-{name}")]


def start(lab, command, *arguments, workers=1):
    process = lab.spawn([*command, *eal_options(workers), "--", *arguments],
                        env={"RUNTIME_DIRECTORY": lab.folder})
    process.wait_for_output(r"^ready$")
    return process


def configuration(lab, text):
    (lab.folder / "example.conf").write_text(text)
    return lab.folder / "example.conf"


def stats(lab):
    return json.loads(run([program("weftctl"), "--json", "stats", "show"],
                          env={"RUNTIME_DIRECTORY": lab.folder}).stdout)


def test_the_forwarder_routes(lab, example):
    forwarder = start(lab, example("forwarder"), A.device, f"{A.router4}/24", B.device,
                      f"{B.router4}/24")
    a, b = lab.host(A), lab.host(B)
    assert "ttl=63" in a.ping(B.host4)
    a.transfer(b, B.host4)
    forwarder.stop()


def test_the_stage_drops_what_it_should(lab, example):
    start(lab, example("stage"), configuration(lab, A.config() + B.config(static=True)))
    near, far = lab.tap(A.tap), lab.tap(B.tap)
    with_option = udp(A, B.host4, b"odd")
    with_option[IP].options = [IPOption_NOP()] * 4
    near.send(with_option, packet(A, B.host6) / IPv6ExtHdrRouting() / UDP() / b"odd",
              udp(A, B.host4, b"plain"), udp(A, B.host6, b"last"))
    passed = far.until(carries(b"last"))
    assert any(map(carries(b"plain"), passed)) and not any(map(carries(b"odd"), passed))
    assert stats(lab)["drops"]["not-plain"] == 2


def is_acknowledged(end):
    return not any(fcntl.ioctl(end, termios.TIOCOUTQ, bytes(4)))


@pytest.mark.parametrize("version", (4, 6))
def test_the_load_balancer_keeps_connections_while_backends_come_and_go(lab, example, version):
    def ctl(*words):
        return run([program("weftctl"), *words], env={"RUNTIME_DIRECTORY": lab.folder}).stdout

    def connect():
        """Returns both ends of a new connection, and the backend that took it."""
        near = lab.enter_context(client.socket(family))
        near.settimeout(DEADLINE)
        near.connect((service, 80))
        far = lab.enter_context(listener.accept()[0])
        far.settimeout(DEADLINE)
        return near, far, far.getsockname()[0]

    def assert_works(near, far, _):
        near.sendall(b"?")
        far.sendall(far.recv(1) + b"!")
        assert near.recv(2) == b"?!"

    family = socket.AF_INET if version == 4 else socket.AF_INET6
    service = "198.19.0.80" if version == 4 else "2001:2:0:80::80"
    backends = [f"{B.host(version)}{n}" for n in range(4)]
    lines = [f"lb add {service} port 80 backend {backend}" for backend in backends]
    start(lab, example("load-balancer"), configuration(
        lab, A.config() + B.config() + "metrics listen 9469\n" + "\n".join(lines[:3])))
    client, server = lab.host(A), lab.host(B)
    server.ip("\n".join(f"address add {backend} dev {B.tap}" + " nodad" * (version == 6)
                        for backend in backends))
    listener = lab.enter_context(server.socket(family))
    listener.settimeout(DEADLINE)
    listener.bind(("", 80))
    listener.listen()
    client.ping(B.host(version))

    old = [connect() for _ in range(60)]
    assert {backend for *_, backend in old} == set(backends[:3])
    ctl(lines[0].replace("add", "del"))
    kept = [connection for connection in old if connection[2] != backends[0]]
    for connection in kept:
        assert_works(*connection)
    assert {connect()[2] for _ in range(40)} == set(backends[1:3])
    ctl(lines[0])
    for connection in old:
        assert_works(*connection)
    # The new backend would reset the old connections that it takes, at any segment of theirs.
    wait_for(lambda: all(is_acknowledged(far) for _, far, _ in old), "the delayed ACKs")
    for _ in range(2):  # These follow any retransmission, and then its duplicate ACK.
        client.ping(B.host(version))
    ctl(lines[3])
    newer = [connect() for _ in range(80)]
    assert {backend for *_, backend in newer} == set(backends)

    assert set(lines) <= set(ctl("config show").splitlines())
    saved, without = ctl("config show"), lab.folder / "without.conf"
    without.write_text(saved.replace(lines[3] + "\n", ""))
    assert ctl(f"config diff {without}") == f"- {lines[3]}\n"
    assert all(row["packets"] for row in json.loads(ctl("--json", "lb show")))
    scraped = urllib.request.urlopen("http://127.0.0.1:9469/metrics", timeout=DEADLINE).read()
    assert scraped.count(b"\nweft_lb_backend_packets_total{") == 4
    assert f'port="80",backend="{backends[3]}"'.encode() in scraped
    ctl(f"config apply {without}")
    assert ctl("config show") == without.read_text()
    for connection in old + newer:
        if connection[2] != backends[3]:
            assert_works(*connection)


def test_the_accounting_module_is_like_a_built_in_one(lab, example):
    def ctl(*words):
        return run([program("weftctl"), *words], env={"RUNTIME_DIRECTORY": lab.folder}).stdout

    start(lab, example("accounting"), configuration(
        lab, A.config() + B.config(static=True) + "account add 'the first' ip4\n"))
    near, far = lab.tap(A.tap), lab.tap(B.tap)
    frames = udp(A, B.host4, b"four" * 10), udp(A, B.host6, b"last")
    ctl("account add second proto udp")
    ctl("trace add 1 udp")
    near.send(*frames)
    far.until(carries(b"last"))
    assert "accounting: charged to the first" in ctl("trace show")
    assert json.loads(ctl("--json", "account")) == [{"name": "the first", "bytes": len(frames[0])},
                                                    {"name": "second", "bytes": len(frames[1])}]
    assert re.search(r"^account add .the first. ip4$", ctl("config show"), re.MULTILINE)
    ctl("account", "del", "the first")
    assert re.findall(r"^weft_account.*", ctl("metrics dump"), re.MULTILINE) == [
        f'weft_account_bytes_total{{account="second"}} {len(frames[1])}']
    assert ctl("help", "account", "del").startswith("account del NAME\n")
    assert ctl("help", "complete", "account").split() == ["add", "del", "show"]
    # The noun has no settings, so `config apply` neither runs its lines nor takes them away.
    for text, message in ("account del second", "cannot take"), ("", "cannot change"):
        (lab.folder / "other.conf").write_text(text)
        with pytest.raises(AssertionError, match=f"`config apply` {message}"):
            ctl("config", "apply", lab.folder / "other.conf")


def test_the_echo_service_answers(lab, example):
    service = start(lab, example("udp-echo"), A.device, f"{A.router4}/24", f"{A.router6}/64",
                    workers=2)
    host, sizes = lab.host(A), (0, 1, 1400, 5000)
    for family, address in (socket.AF_INET, A.router4), (socket.AF_INET6, A.router6):
        host.ping(address)
        with host.socket(family, socket.SOCK_DGRAM) as client, \
                host.socket(family, socket.SOCK_DGRAM) as other_service:
            other_service.bind(("", 19))
            other_service.sendto(b"loop", (address, 7))
            client.settimeout(DEADLINE)
            client.connect((address, 7))
            for size in sizes:
                data = bytes(n % 251 for n in range(size))
                client.send(data)
                assert client.recv(9000) == data
            with pytest.raises(BlockingIOError):
                other_service.recv(100, socket.MSG_DONTWAIT)
    metered = re.findall(r"^worker \d: (\d+) bytes$", service.stop(), re.MULTILINE)
    assert len(metered) == 2 and sum(map(int, metered)) > 2 * sum(sizes)


def linux_vtep(lab, link, version, address):
    host = lab.host(link)
    host.ip(f"link add vx address 02:00:00:00:0f:0{version} type vxlan id {VNI} "
            f"dstport {VXLAN_PORT} remote {link.router(version)} local {link.host(version)}\n"
            f"link set vx up\naddress add {address}/24 dev vx")
    return host


def received(host):
    return json.loads(host.run("ip -json -stats link show vx").stdout)[0]["stats64"]["rx"]["bytes"]


def test_the_gateway_talks_to_linux_vxlan(lab, example):
    underlay = f"port add access {A.device}\n" + B.config() + C.config()
    gateway = start(lab, example("vxlan-gateway"), configuration(lab, underlay), "access", VNI,
                    B.host4, C.host6)
    station = lab.host(A, mtu=1430)
    over4, over6 = linux_vtep(lab, B, 4, "198.18.0.4"), linux_vtep(lab, C, 6, "198.18.0.6")
    for vtep, bystander, address in (over4, over6, "198.18.0.4"), (over6, over4, "198.18.0.6"):
        assert "ttl=64" in station.ping(address)
        before = received(bystander)
        station.transfer(vtep, address)
        vtep.transfer(station, A.host4)
        assert received(bystander) - before < 10_000, "what has been learnt is not flooded"

    # These no longer fit the underlay, so both ends fragment and reassemble.
    station.ip(f"link set {A.tap} mtu 1500")
    station.ping("198.18.0.4", "-s 1422 -M do")

    header = b"\x08\0\0\0" + (VNI << 8).to_bytes(4, "big")
    for version, datagram in (4, header), (4, bytes(60)), (4, header[:4] + bytes(56)), \
                             (6, header + bytes(52)):
        with over4.socket(socket.AF_INET if version == 4 else socket.AF_INET6,
                          socket.SOCK_DGRAM) as sender:
            sender.sendto(datagram, (B.router(version), VXLAN_PORT))
    wait_for(lambda: [stats(lab)["drops"][f"vxlan-{reason}"]
                      for reason in ("malformed", "foreign")] == [2, 2])
    gateway.stop()


def test_the_stage_fits_a_page():
    assert (ROOT / "examples/stage/main.c").read_text().count("\n") < 60
