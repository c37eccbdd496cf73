"""Real programs through NAT and the firewall."""

import concurrent.futures
import re
import socket

import pytest

from harness import DEADLINE, LINKS, Lab, wait_for

INSIDE, OUTSIDE, DMZ = LINKS[:3]
FAR = "198.19.0.9"  # This host is behind the outside one, over a link with a small MTU.
FIREWALL = "filter add p1 accept state established,related\nfilter add p1 drop ip4\n"


class Site:
    def __init__(self, lab):
        self.lab = lab
        self.router = lab.router(INSIDE.config() + OUTSIDE.config() + FIREWALL
                                 + f"route add default via {OUTSIDE.host4}\n"
                                 "nat add masquerade dev p1\n")
        self.inside, self.outside = lab.host(INSIDE), lab.host(OUTSIDE)
        self.far = lab.namespace()
        self.outside.sysctl("ipv4/ip_forward", 1)
        # The outside has no route to inside addresses, so only translated packets get answers.
        self.outside.ip(f"route del default\naddress add 198.18.1.10/24 dev {OUTSIDE.tap}\n"
                        f"link add far mtu 1300 up type veth peer name near netns {self.far.path}\n"
                        "address add 198.19.0.1/24 dev far")
        self.far.ip(f"link set near mtu 1300 up\naddress add {FAR}/24 dev near\n"
                    "route add default via 198.19.0.1")
        for host in self.outside, self.far:
            host.sysctl("ipv4/icmp_ratelimit", 0)
        self.inside.ping(FAR)


@pytest.fixture(scope="module")
def site():
    with Lab() as lab:
        yield Site(lab)


def test_iperf3(site):
    server = site.lab.spawn("iperf3 --server --forceflush", site.far)
    server.wait_for_output("listening")
    site.inside.run(f"iperf3 --client {FAR} --bytes 2M --bidir")
    assert f"Accepted connection from {OUTSIDE.router4}" in server.output
    assert "nat-invalid" not in site.router.drops()


def test_dns_with_an_answer_in_fragments(site):
    records = [f"--txt-record=weft.test,{n}{'x' * 200}" for n in range(10)]
    site.lab.spawn(["dnsmasq", "--no-daemon", "--no-resolv", "--no-hosts", "--conf-file=/dev/null",
                    "--edns-packet-max=4096", *records], site.far).wait_for_output("started")
    answer = site.inside.run(f"dig -r +short +ignore +bufsize=4096 +time=20 @{FAR} weft.test txt")
    assert len(answer.stdout.splitlines()) == 10


@pytest.mark.parametrize("kind", ["--icmp", "--port=33434"])
def test_traceroute(site, kind):
    output = site.inside.run(f"traceroute -n -q 1 -m 3 -w 20,0,0 {kind} {FAR}").stdout
    assert re.findall(r"^ \d +(\S+)", output, re.M) == [INSIDE.router4, OUTSIDE.host4, FAR]


def test_path_mtu_discovery(site):
    site.inside.ip("route flush cache")
    site.inside.run(f"ping -n -c 1 -w 20 -M do -s 1400 {FAR}", check=False)
    assert "mtu 1300" in site.inside.ip(f"route get {FAR}")
    site.inside.ping(FAR, "-M dont -s 4000")


def test_a_trace_shows_the_connection_and_its_translation(site):
    site.router.ctl("trace add 1000 icmp")  # A late answer comes after several requests.
    site.inside.ping(FAR)
    trace = site.router.ctl("trace show")
    for note in ("state new, no connection", f"source becomes {OUTSIDE.router4}:",
                 f"state established, reply to {INSIDE.host4}:",
                 f"destination becomes {INSIDE.host4}:"):
        assert note in trace
    metrics = site.router.ctl("metrics dump")
    assert re.search(r"^weft_conntrack_connections [1-9]", metrics, re.M)
    assert re.search(r'^weft_nat_mappings\{interface="p1",kind="masquerade".*\} [1-9]', metrics,
                     re.M)


@pytest.mark.slow
@pytest.mark.parametrize("option, filtering", [
    ("", "Address and Port Dependent"),
    ("filtering endpoint-independent", "Endpoint Independent")])
def test_stun_behaviour_discovery(lab, option, filtering):
    site = Site(lab)
    for command in ("filter flush p1", "nat del masquerade dev p1",
                    f"nat add masquerade dev p1 {option}"):
        site.router.ctl(command)
    lab.spawn(f"turnserver -n --stun-only --no-cli --no-tls --no-dtls -L {OUTSIDE.host4} "
              f"-L 198.18.1.10 --log-file stdout --pidfile {lab.folder}/pid --db {lab.folder}/db",
              site.outside)
    wait_for(lambda: "198.18.1.10:3479" in site.outside.run("ss -uln").stdout)
    discover = f"turnutils_natdiscovery -L {INSIDE.host4} {OUTSIDE.host4}"
    assert "NAT with Endpoint Independent Mapping" in site.inside.run(f"{discover} -m").stdout
    assert f"NAT with {filtering} Filtering" in site.inside.run(f"{discover} -f").stdout
    if option:
        assert "Received a request (maybe a successful hairpinning)" in \
            site.inside.run(f"{discover} -H").stdout


def test_a_server_is_reached_from_both_sides(lab):
    lab.router(INSIDE.config() + OUTSIDE.config() + DMZ.config()
               + "nat add snat dev p1 to 198.19.1.0/30\n"
               f"nat add dnat dev p1 dst 198.19.1.2 proto tcp dport 80 to {DMZ.host4}:8080\n")
    inside, outside, dmz = (lab.host(link) for link in (INSIDE, OUTSIDE, DMZ))
    with dmz.socket() as listener:
        listener.bind(("", 8080))
        listener.listen()
        listener.settimeout(DEADLINE)
        for host, seen_as in (outside, OUTSIDE.host4), (inside, "198.19.1."), (dmz, "198.19.1."):
            with host.socket() as client:
                client.settimeout(DEADLINE)
                client.connect(("198.19.1.2", 80))
                server, peer = listener.accept()
                with server:
                    server.sendall(b"hello")
                    assert client.recv(5) == b"hello" and peer[0].startswith(seen_as)


def test_nfdump_reads_the_events(lab):
    folder = lab.folder / "flows"
    folder.mkdir()
    collector = lab.spawn(f"nfcapd -b 127.0.0.1 -p 4739 -w {folder}")
    wait_for(lambda: ":4739" in lab.net.run("ss -uln").stdout)
    router = lab.router(INSIDE.config() + OUTSIDE.config()
                        + "nat collector add 127.0.0.1\nnat add snat dev p1 to 198.19.1.7\n")
    inside, _ = lab.host(INSIDE), lab.host(OUTSIDE)
    with inside.socket(socket.AF_INET, socket.SOCK_DGRAM) as sender:
        sender.bind(("", 5000))
        sender.sendto(b"", (OUTSIDE.host4, 9))
    connection, = wait_for(lambda: router.json("conntrack show"))
    assert 0 < connection.pop("expires") <= 300
    assert connection == {"proto": "udp", "src": f"{INSIDE.host4}:5000", "state": "unanswered",
                          "dst": f"{OUTSIDE.host4}:9", "snat": "198.19.1.7:5000"}
    router.ctl("conntrack flush")
    wait_for(lambda: router.json("nat collector show")[0]["sent"] == 2)
    wait_for(lambda: re.search(r"^UNCONN +0 ", lab.net.run("ss -uln").stdout, re.M))
    collector.stop()
    text = lab.net.run(f"nfdump -R {folder} -o raw").stdout
    print(text)
    assert re.findall(r"nat event += +(\d+)", text) == ["8", "9"]
    for field in (rf"src addr += +{INSIDE.host4}", r"src port += +5000",
                  r"src xlt ip += +198.19.1.7", r"src xlt port += +5000"):
        assert len(re.findall(field, text)) == 2

    # The kernel has no route to this collector.
    router.ctl("nat collector del")
    router.ctl("nat collector add 198.19.9.9")
    inside.ping(OUTSIDE.host4)
    wait_for(lambda: router.json("nat collector show")[0]["lost"])


def test_connections_lose_nothing_while_queues_move_and_workers_come_and_go(lab):
    router = lab.router(INSIDE.config(static=True) + OUTSIDE.config(static=True) + FIREWALL
                        + "nat add masquerade dev p1\n", workers=2)
    inside, outside = lab.host(INSIDE), lab.host(OUTSIDE)

    def move_queues():
        for turn in range(8):
            router.ctl(f"queue pin p{turn % 2} 0 lcore {turn // 2 % 2}")
        router.ctl("queue unpin p0 0")
        router.ctl("queue unpin p1 0")
        for turn in range(4):
            router.ctl(f"worker del {turn % 2}")
            router.ctl(f"worker add {turn % 2}")

    with inside.socket(socket.AF_INET, socket.SOCK_DGRAM) as client, \
            outside.socket(socket.AF_INET, socket.SOCK_DGRAM) as server, \
            concurrent.futures.ThreadPoolExecutor() as pool:
        server.bind(("", 9))
        server.settimeout(DEADLINE)
        client.settimeout(DEADLINE)
        client.sendto(b"", (OUTSIDE.host4, 9))
        peer = server.recvfrom(1)[1]
        moving = pool.submit(move_queues)
        while not moving.done():
            server.sendto(b"in", peer)
            assert client.recv(2) == b"in"
            client.sendto(b"out", (OUTSIDE.host4, 9))
            assert server.recvfrom(3) == (b"out", peer)
        moving.result()
    assert router.json("conntrack summary show")["created"] == 1
