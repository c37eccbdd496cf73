"""Ports, and their peers, come and go without a trace."""

import contextlib
import json
import os
import re
import socket
import stat
from pathlib import Path

import pytest
from scapy.layers.inet import UDP
from scapy.layers.l2 import Ether

from harness import DEADLINE, CommandFailed, eal_options, ip, wait_for
from test_virtual_ports import A, B, MIDDLE, datagram, failure, port, slow, veth, veth_host

SERVERS = {"vhost": "net_vhost0,iface={}",
           "memif": "net_memif0,role=server,socket={},socket-abstract=no"}
CLIENTS = {"vhost": "virtio_user0,path={}", "memif": "net_memif0,socket={},socket-abstract=no"}


def telemetry(router, command):
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as client:
        client.settimeout(DEADLINE)
        client.connect(str(router.folder / "dpdk/rte/dpdk_telemetry.v2"))
        client.recv(1000)
        client.send(command.encode())
        return json.loads(client.recv(1 << 16))[command.split(",")[0]]


def heap(router):
    """Returns the bytes in use on DPDK's heaps."""
    return sum(telemetry(router, f"/eal/heap_info,{n}")["Alloc_size"]
               for n in telemetry(router, "/eal/heap_list"))


def descriptors(router):
    """Counts the router's descriptors, but for its clients' connections, which close lazily."""
    clients = {f"socket:[{line.split()[6]}]"
               for line in Path(f"/proc/{router.pid}/net/unix").read_text().splitlines()
               if str(router.folder) in line}
    count = 0
    for entry in Path(f"/proc/{router.pid}/fd").iterdir():
        try:
            count += os.readlink(entry) not in clients
        except FileNotFoundError:
            pass
    return count


def middle(device, own, other, link):
    """Configures a router between a host and another router, with which it may share a core."""
    return (link.config() + f"port add p2 {device}\npolicy set {link.port} cpu\npolicy set p2 cpu\n"
            f"address add {own}/24 dev p2\nroute add default via {other}\n")


def wait_for_link(router, link, state):
    wait_for(lambda: port(router, link)["link"] == state, f"{link.port} to go {state}")


@pytest.mark.parametrize("kind", SERVERS)
@pytest.mark.parametrize("by_eal", [False, slow(True)])
def test_a_dead_servers_socket_is_replaced_and_a_live_ones_is_not(lab, kind, by_eal):
    path = lab.folder / "socket"
    device = SERVERS[kind].format(path)
    eal = eal_options() + ["--vdev", device] * by_eal
    config = f"port add p2 {0 if by_eal else device}\npolicy set p2 cpu\n"
    lab.router(config, eal=eal).kill()
    assert stat.S_ISSOCK(path.stat().st_mode)
    server = lab.router(config, eal=eal)

    inode = path.stat().st_ino
    assert f"{path} is in use by a running process" in failure(f"port add p2 {device}")
    assert path.stat().st_ino == inode
    client = lab.router(f"port add p2 {CLIENTS[kind].format(path)}\npolicy set p2 cpu\n")
    for router in server, client:
        wait_for_link(router, MIDDLE, "up")


def test_a_file_in_a_servers_way_is_kept(lab):
    path = lab.folder / "notes"
    path.write_text("mine")
    router = lab.router()
    for device in SERVERS.values():
        with pytest.raises(CommandFailed, match="notes is not a socket"):
            router.ctl(f"port add p2 {device.format(path)}")
    assert path.read_text() == "mine"
    path.unlink()
    router.ctl(f"port add p2 {SERVERS['memif'].format(path)}")


@pytest.mark.parametrize("abstract", ["yes", slow("no")])
def test_a_memif_server_is_deleted_and_added_again(lab, abstract):
    path = lab.folder / "socket"
    where = f"socket={path},socket-abstract={abstract}"
    add = f"port add p2 net_memif0,role=server,{where}"
    server = lab.router(add + "\n")
    server.ctl("port del p2")
    assert not path.exists()
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as other:
        other.bind("\0" * (abstract == "yes") + str(path))
        with pytest.raises(CommandFailed, match="is in use by a running process"):
            server.ctl(add)
    server.ctl(add)
    server.ctl(f"port add p3 net_memif1,role=server,id=1,{where}")
    with pytest.raises(CommandFailed, match="another port serves id 1"):
        server.ctl(f"port add p4 net_memif2,role=server,id=1,{where}")
    server.ctl("port del p3")
    lab.router(f"port add p2 net_memif0,{where}\npolicy set p2 cpu\n")
    wait_for_link(server, MIDDLE, "up")


@pytest.mark.parametrize("kind, victim", [("memif", "server"), slow("memif", "client"),
                                          slow("vhost", "server")])
def test_a_link_comes_back_when_a_killed_peer_does(lab, kind, victim):
    path = lab.folder / "socket"
    configs = {"server": middle(SERVERS[kind].format(path), MIDDLE.router4, MIDDLE.host4, A),
               "client": middle(CLIENTS[kind].format(path), MIDDLE.host4, MIDDLE.router4, B)}
    routers = {role: lab.router(config) for role, config in configs.items()}
    survivor, link = (routers["client"], B) if victim == "server" else (routers["server"], A)
    address = MIDDLE.router4 if victim == "server" else MIDDLE.host4
    host = lab.host(link)
    host.ping(address, "-s 1400")
    survivor.ctl("policy set p2 bulk")  # It now polls the shared memory all the time.
    saved = survivor.ctl("config show")

    routers[victim].kill()
    wait_for_link(survivor, MIDDLE, "down")
    survivor.ctl("port set p2 mtu 1400")
    survivor.ctl("port set p2 mtu 1500")
    before = survivor.stats()["ports"]["p2"]
    lab.router(configs[victim])
    host.ping(address, "-s 18")
    after = survivor.stats()["ports"]["p2"]
    frames = after["rx_packets"] - before["rx_packets"]
    assert before["rx_bytes"] > 1400 and 0 < after["rx_bytes"] - before["rx_bytes"] < 200 * frames
    assert survivor.ctl("config show") == saved


def test_a_memif_client_takes_settings_while_its_server_refuses(lab):
    path = lab.folder / "socket"
    config = middle(SERVERS["memif"].format(path), MIDDLE.router4, MIDDLE.host4, A)
    server = lab.router(config)
    client = lab.router(middle(CLIENTS["memif"].format(path), MIDDLE.host4, MIDDLE.router4, B))
    wait_for_link(client, MIDDLE, "up")
    # A server that is dying, or has not yet called listen(), has a socket like this one.
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as deaf:
        path.unlink()
        deaf.bind(str(path))
        server.kill()
        client.wait_for_output("Failed to connect socket")
        client.ctl("port set p2 mtu 1400")
    lab.router(config)
    lab.host(B).ping(MIDDLE.router4)
    assert "mtu 1400" in client.ctl("config show")


def test_a_memif_server_outlives_a_client_that_leaves_at_once(lab):
    path = lab.folder / "socket"
    # A pause restarts telemetry's accept(), which could take the descriptor that the PMD closes.
    server = lab.router(f"port add p2 {SERVERS['memif'].format(path)}\npolicy set p2 cpu\n",
                        eal=[*eal_options(), "--no-telemetry"])
    with server.paused(), socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as client:
        client.connect(str(path))
    server.wait_for_output("Broken pipe")
    lab.router(f"port add p2 {CLIENTS['memif'].format(path)}\npolicy set p2 cpu\n")
    wait_for_link(server, MIDDLE, "up")


@pytest.mark.slow
def test_memif_clients_on_one_socket_wait_out_refusals(lab):
    server = lab.router("".join(f"port add p{n} net_memif{n},role=server,id={n}\n"
                                f"policy set p{n} cpu\n" for n in (0, 9)))
    client = lab.router("".join(f"port add p{n} net_memif{n},id={n}\npolicy set p{n} cpu\n"
                                for n in (0, 1)),
                        eal=[*eal_options(), "--log-level=pmd.net.memif:info"])
    wait_for_link(client, A, "up")
    wait_for(lambda: client.output.count("ID not found") >= 2, "the client to ask again")
    server.ctl("port add p1 net_memif1,role=server,id=1")
    wait_for_link(client, B, "up")
    server.ctl("port del p0")
    wait_for_link(client, A, "down")
    assert port(client, B)["link"] == "up" and "can crash" not in client.output


@pytest.mark.parametrize("kind, by_eal", [("af_packet", True), ("af_xdp", False),
                                          slow("pcap", False)])
def test_a_port_comes_back_when_its_veth_is_made_again(lab, kind, by_eal):
    device = f"net_{kind}0,iface={veth(A)}"
    router = lab.router(A.config(device="0" if by_eal else device) + B.config()
                        + f"route add 198.19.0.0/16 via {A.host4}\n",
                        eal=eal_options() + ["--vdev", device] * by_eal)
    b, saved = lab.host(B), router.ctl("config show")
    for _ in range(2):
        a = veth_host(lab, A)
        a.ip("address add 198.19.0.1/32 dev lo")
        b.ping("198.19.0.1")
        ip("link del rp0")
        wait_for_link(router, A, "down")
        veth(A)
    assert router.ctl("config show") == saved


def test_af_xdp_is_deleted_and_added_again(lab):
    config = A.config(device=f"net_af_xdp0,iface={veth(A)}")
    a = veth_host(lab, A)
    router = lab.router(config)
    for _ in range(2):
        a.ping(A.router4)
        assert router.weftctl("-f", "-", input="port del p0\n" + config).returncode == 0
    a.ping(A.router4)


@pytest.mark.slow
def test_af_xdp_refuses_a_queue_that_is_taken(lab):
    router = lab.router(A.config(device=f"net_af_xdp0,iface={veth(A)}"))
    other, before = lab.router(), descriptors(router)
    a = veth_host(lab, A)
    for asked in router, other:
        with pytest.raises(CommandFailed, match="busy.*a queue that no other socket has"):
            asked.ctl("port add p1 net_af_xdp1,iface=rp0")
    assert descriptors(router) == before
    a.ping(A.router4)


def test_a_taps_addresses_are_the_same_at_each_start(lab):
    def addresses(router):
        shown = [port(router, link)["mac"] for link in (A, B)]
        return shown + [json.loads(lab.net.run(f"ip -j link show {link.tap}").stdout)[0]["address"]
                        for link in (A, B)]

    first = lab.router("".join(f"port add {link.port} {link.device}\n" for link in (A, B)))
    before, saved = addresses(first), first.ctl("config show")
    assert len(set(before)) == 4 and all(int(mac[:2], 16) & 3 == 2 for mac in before)
    first.stop()
    assert addresses(lab.router(saved)) == before


def test_pools_that_a_rising_mtu_has_outgrown_are_freed(lab):
    router = lab.router(A.config() + B.config(static=True), memory=256)
    near, far = lab.tap(A.tap), lab.tap(B.tap)
    for mtu in *range(2500, 9600, 1000), 9600:
        router.ctl(f"port set p0 mtu {mtu}")
        near.send(datagram(mtu))
        assert Ether(far.expect(lambda frame: UDP in Ether(frame))).sport == mtu

    def buffer_sizes():
        pools = [telemetry(router, f"/mempool/info,{name}")
                 for name in telemetry(router, "/mempool/list") if name.startswith("weft")]
        return sorted(pool["elt_size"] // 1024 for pool in pools if pool)

    # A tap receives into the pool that it was started with.
    wait_for(lambda: buffer_sizes() == [2, 10], "two pools to be left")
    router.ctl("port del p0")
    wait_for(lambda: buffer_sizes() == [2], "one pool to be left")


@pytest.mark.parametrize("by_eal", [False, True])
def test_deleting_a_ring_under_traffic_loses_no_buffer(lab, by_eal):
    """The frames fill a ring that nothing polls. The router counts its buffers when it ends."""
    router = lab.router(
        A.config() + f"port add ring {0 if by_eal else 'net_ring0'}\n"
        f"route add {B.host4}/32 lladdr {B.host_mac} dev ring\n"
        "sched set pinned-only on\nqueue pin p0 0 lcore 0\n",
        eal=eal_options() + ["--vdev=net_ring0"] * by_eal)
    lab.tap(A.tap).send(*[bytes(datagram())] * 100)
    wait_for(lambda: router.stats()["ports"]["ring"]["tx_packets"] == 100)
    assert router.stats()["ports"]["ring"]["rx_packets"] == 0
    router.ctl("port del ring")
    assert "never came back" not in router.stop()


def cycled_device(lab, kind, n):
    """Returns the devargs for cycle `n`. Those on a kernel interface get a fresh veth, vN."""
    path = lab.folder / "socket"
    return {"tap": "net_tap1,iface=h1", "ring": "net_ring1", "null": "net_null1",
            "pcap-file": f"net_pcap1,tx_pcap={lab.folder}/out.pcap",
            "memif-abstract": "net_memif1,role=server",
            "memif-server": SERVERS["memif"].format(path),
            "memif-client": CLIENTS["memif"].format(path),
            "vhost": SERVERS["vhost"].format(path),
            "virtio-user": CLIENTS["vhost"].format(path)}.get(kind, f"net_{kind}1,iface=v{n}")


# Some PMDs lose this many bytes of DPDK's heap with each device, as doc/virtual-ports.md says.
LOST_BY_THE_PMD = {"tap": 0, "af_packet": 0, "af_xdp": 256, "pcap": 0, "pcap-file": 0, "ring": 0,
                   "null": 512, "memif-abstract": 28_000, "memif-server": 28_000,
                   "memif-client": 28_000, "vhost": 0, "virtio-user": 0}
PEERS = {"memif-client": "memif", "virtio-user": "vhost"}


def memory(router):
    """Returns the number of mappings, and the resident bytes outside DPDK's heap."""
    mappings = Path(f"/proc/{router.pid}/maps").read_text()
    status = Path(f"/proc/{router.pid}/status").read_text()
    return len(re.findall(r"socket:|/memfd:|anon_inode:", mappings)), \
        int(re.search(r"RssAnon:\s+(\d+)", status)[1]) * 1024


def check_cycles(lab, router, kind, cycles):
    """Adds and deletes a port, and returns by how many bytes the router's own memory has grown."""
    def run_cycles(numbers):
        if kind in ("af_packet", "af_xdp", "pcap"):
            ip("\n".join(f"link add v{n} group 1 up type veth peer name w{n}" for n in numbers))
        result = router.weftctl("-f", "-", timeout=15 * DEADLINE, input="".join(
            f"port add p1 {cycled_device(lab, kind, n)}\npolicy set p1 cpu\nport del p1\n"
            for n in numbers))
        assert result.returncode == 0, result.stderr
        lab.net.run("ip link del group 1", check=False)

    with contextlib.ExitStack() as peers:
        if kind in PEERS:
            device = SERVERS[PEERS[kind]].format(lab.folder / "socket")
            peers.callback(lab.router(f"port add p2 {device}\npolicy set p2 cpu\n").stop)
        run_cycles(range(1))
        files, allocated, (mappings, resident) = descriptors(router), heap(router), memory(router)
        for first in range(1, 1 + cycles, 100):
            run_cycles(range(first, min(first + 100, 1 + cycles)))
    wait_for(lambda: descriptors(router) <= files, f"{kind} to close its descriptors")
    wait_for(lambda: heap(router) - allocated <= cycles * LOST_BY_THE_PMD[kind],
             f"{kind} to free its memory")  # Housekeeping frees the pools that are no longer used.
    assert memory(router)[0] == mappings, kind
    return memory(router)[1] - resident


def test_every_kind_of_port_comes_and_goes_without_a_trace(lab):
    router = lab.router(A.config() + "policy set p0 cpu\n")
    for kind in LOST_BY_THE_PMD:
        check_cycles(lab, router, kind, 3)


@pytest.mark.slow
@pytest.mark.soak
@pytest.mark.parametrize("kind", LOST_BY_THE_PMD)
def test_a_thousand_cycles_leave_memory_and_descriptors_level(lab, kind):
    # AddressSanitizer's quarantine would hold on to freed memory.
    router = lab.router(A.config() + "policy set p0 cpu\n",
                        env={"ASAN_OPTIONS": "quarantine_size_mb=0"})
    if kind == "vhost":  # DPDK 24.11 takes a second to delete its last vhost port.
        router.ctl(f"port add p2 net_vhost9,iface={lab.folder}/other")
        router.ctl("policy set p2 cpu")
    check_cycles(lab, router, kind, 20)  # The allocator takes some cycles to settle.
    grown = check_cycles(lab, router, kind, 1000)
    print(f"{kind} has grown by {grown} bytes")
    assert grown < 512 << 10
