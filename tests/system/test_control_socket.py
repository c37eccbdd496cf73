"""weftctl, and clients that behave worse."""

import contextlib
import json
import os
import random
import re
import socket

import pytest

from harness import DEADLINE, LINKS, CommandFailed, Lab, wait_for

pytestmark = pytest.mark.sanitized

A, B = LINKS[:2]
MAX_CLIENTS = 64


@pytest.fixture(scope="module")
def network():
    with Lab() as lab:
        router = lab.router(A.config() + B.config())
        a, b = lab.host(A), lab.host(B)
        a.ping(B.host4)  # Otherwise the first neighbour could be learnt between two listings.
        yield router, a, b


@pytest.fixture
def router(network):
    """Whatever a test does, it must leave the router as it was, answering and forwarding."""
    router, host, _ = network
    before = router.ctl("config show")
    yield router
    assert router.ctl("config show") == before
    host.ping(B.host4)


def connect(router, request=b""):
    client = socket.socket(socket.AF_UNIX)
    client.connect(str(router.socket))
    client.settimeout(DEADLINE)
    with contextlib.suppress(BrokenPipeError, ConnectionResetError):
        client.sendall(request)
    return client


def verdict(client):
    received = b""
    while not re.search(rb"\0.*\n", received):
        part = client.recv(1 << 16)
        assert part, received
        received += part
    return received.split(b"\0")[1].decode(errors="replace")


def table(count, verb="add", hop=f" via {B.host4}"):
    return "".join(f"route {verb} 198.19.{n >> 8}.{n & 255}{hop}\n" for n in range(count))


def test_every_show_gives_json_and_text(router):
    shows = [f"{row['noun']} {row['verb']}" for row in router.json("help all")
             if row["verb"] == "show" and not re.match("[A-Z]", row["usage"])]
    assert len(shows) >= 11
    for show in shows:
        assert isinstance(router.json(show), (list, dict))
        assert bool(router.ctl(show)) == bool(router.json(show)), show


def test_the_promised_json(router):
    assert router.json(f"route get {B.host6}").items() >= {"prefix": "2001:2:0:1::/64",
                                                           "dev": "p1"}.items()
    assert router.stats()["ports"]["p0"].keys() >= {"rx_packets", "tx_packets"}
    assert router.json("port show p1")[0].keys() >= {"driver", "rx_path", "tx_path"}
    for route, dev in (("blackhole 198.19.0.0/16", None),
                       ("198.19.0.0/16 nexthop via 198.18.1.9 nexthop via 198.18.1.10", "p1")):
        router.ctl(f"route add {route}")
        assert router.json("route get 198.19.0.1")["dev"] == dev
        router.ctl(f"route del {route}")


@pytest.mark.parametrize("command", [
    "port set p0 mtu 1400 queues 0", "port add p0 net_null0", "port add p2 net_absent0",
    "neighbor timers stale 5 reachable 0", "route add 198.19.0.0/16 nexthop dev p0 nexthop dev p7",
    "route del 198.19.0.0/16", "address add 198.18.0.1/24 dev p0", "route get 198.19.0.1",
    "metrics listen 9469 address 198.19.0.1",
])
def test_a_command_that_fails_changes_nothing(router, command):
    with pytest.raises(CommandFailed, match=r"^weftctl: \S.*\n$"):
        router.ctl(command)


def test_route_load_is_all_or_nothing_and_reads_the_clients_folder(router, tmp_path):
    file = tmp_path / "my routes"
    file.write_text("R198.19.0.0/24 0\n198.19.1.0/24 dev p1\n198.19.2.0/24 dev p7\n")
    assert "my routes:3: " in router.weftctl("route", "load", file.name, cwd=tmp_path).stderr
    assert router.json("route show 198.19.0.0/16") == []
    file.write_text("R198.19.0.0/24 1\n")
    assert router.weftctl("route", "load", file.name, cwd=tmp_path).returncode == 0
    assert router.ctl("route show 198.19.0.0/16") == \
        "198.19.0.0/24 lladdr 02:00:00:00:00:01 dev p1\n"
    router.ctl("route del 198.19.0.0/24")


def test_a_pipe_cannot_stall_the_router(router, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(CommandFailed, match="not a regular file"):
        router.ctl(f"route load {tmp_path}/pipe")


def test_a_file_stops_at_its_first_mistake(router):
    result = router.weftctl("-f", "-", input="\ufeff" + table(5000) + "oops\r\n" + table(9000))
    assert result.returncode == 1 and result.stderr.startswith("-:5001: ")
    assert len(router.json("route show 198.19.0.0/16")) == 5000
    assert router.weftctl("-f", "-", input=table(5000, "del").rstrip()).returncode == 0


def test_answers_flow_while_a_file_is_still_being_sent(router):
    lines = router.weftctl("--json", "-f", "-", input=f"route get {A.host4}\n" * 30000).stdout
    assert [json.loads(line)["dev"] for line in lines.splitlines()] == ["p0"] * 30000


@pytest.mark.parametrize("request_, refusal", [
    (b"x" * 3_000_000, "too long; expected at most 8192 bytes"),
    (b"GET / HTTP/1.1\r\n\r\n", "'GET'"),
    (b"\0" * 100, "NUL byte"),
    (b"session yaml\n", "expected json, interruptible"),
    (b"address del 198.18.0.1/24 dev p0", "cut short"),
], ids=lambda value: ascii(value[:12]))
def test_garbage_is_refused(router, request_, refusal):
    with connect(router, request_) as client:
        client.shutdown(socket.SHUT_WR)
        assert re.match(r"error \d+ .*" + refusal, verdict(client))


def test_random_requests_are_survived(router):
    rng = random.Random(1)
    words = [b"route", b"show", b"get", b"help", b"complete", b"dev", b"p0", b"::/0", b'"', b"\\",
             b"\xff", b"%s", b'""', b"all", b"stats", b"port", b"-1"]
    for _ in range(300):
        sentence = b" ".join(rng.choices(words, k=rng.randint(1, 5)))
        with connect(router, rng.choice([rng.randbytes(200), sentence]) + b"\n") as client:
            client.shutdown(socket.SHUT_WR)
            assert re.match(r"ok$|error \d+ \S", verdict(client))


def test_a_client_that_does_not_read_holds_up_nobody(router, network):
    router.weftctl("-f", "-", input=table(20000))
    with connect(router, b"route show\n") as stuck, connect(router, b"config show\n") as dying:
        stuck.recv(1), dying.recv(1)
        dying.close()
        assert router.weftctl("-f", "-", input=table(20000, "del")).returncode == 0
        network[1].ping(B.host6)
        stuck.shutdown(socket.SHUT_WR)
        assert stuck.makefile("rb").read().count(f"via {B.host4}".encode()) == 20000


def test_idle_clients_make_room(router):
    with contextlib.ExitStack() as stack:
        clients = [stack.enter_context(connect(router, b"icmp show\n"))]
        clients[0].recv(100)
        router.ctl("icmp show")
        clients += [stack.enter_context(connect(router, b"icmp show\n"))
                    for _ in range(2 * MAX_CLIENTS)]
        assert router.json("icmp show") == {"rate": 1000}
        assert "more than 64 clients" in verdict(clients[0])
    wait_for(lambda: len(os.listdir(f"/proc/{router.pid}/task")) < MAX_CLIENTS / 2)


def test_clients_do_not_hold_up_the_end(lab):
    router = lab.router(B.config() + table(20000))
    with connect(router, b"route show\n") as stuck, connect(router, b"route sh"):
        stuck.recv(1)
        router.stop()


@pytest.mark.slow
def test_a_slow_request_is_refused(router):
    with connect(router) as silent, connect(router, b"icmp show\nroute ") as halting, \
            connect(router, b"icmp show\n") as resting:
        assert "too slow" in verdict(silent) and "too slow" in verdict(halting)
        resting.sendall(b"icmp show\n")
        resting.shutdown(socket.SHUT_WR)
        assert verdict(resting) == "ok\n"
