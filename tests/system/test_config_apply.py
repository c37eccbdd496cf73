"""`config diff` and `config apply`: only what differs changes, and all of it or nothing."""

import concurrent.futures
import contextlib
import itertools
import os
import random
import re
import threading

import pytest
from scapy.layers.inet import UDP
from scapy.layers.l2 import Ether

from harness import LINKS, ROOT, CommandFailed, Lab, eal_options, program, run, wait_for
from harness.frames import carries, packet
from random_config import FORBIDDEN_PORT, Writer

pytestmark = pytest.mark.sanitized

A, B = LINKS[:2]
BASE = ("port add p0 net_null0,no-rx=1\nport add p1 net_null1,no-rx=1\n"
        "address add 198.18.0.1/24 dev p0\n")
SEED = int(os.environ.get("WEFT_SEED", 1))


@pytest.fixture
def write(lab):
    def write_file(text):
        (lab.folder / "new.conf").write_text(text)
        return lab.folder / "new.conf"
    return write_file


def settings(shown):
    """The lines of `config show`, sorted but for the lists in which the order has a meaning."""
    def key(line):
        listed = re.match(r"(filter|steer) add \S+|policy add", line)
        on_dev = re.match(r"(address|nat) add .*?( dev \S+)", line)
        return listed[0] if listed else on_dev[1] + on_dev[2] if on_dev else line
    return sorted(shown.splitlines(), key=key)


def fresh(path):
    """The settings of a start with this file."""
    saved = path.with_suffix(".saved")
    run([program("weft-l3fwd"), "--check", "-f", path, "-e", f"config save {saved}"])
    return settings(saved.read_text())


def state(router):
    """The routes of all VRFs and the stages, less what depends on a neighbour's answer."""
    routes = {vrf: re.sub(r" (dead|backup)\b", "", router.ctl(f"route show all {vrf}")).splitlines()
              for vrf in ["", *(f"vrf {row['name']}" for row in router.json("vrf show"))]}
    return routes, [(stage["name"], stage.get("hook")) for stage in router.json("stage show")]


def fresh_state(path):
    """The state of a start with this file, in a namespace where its taps' names are free."""
    with Lab() as lab:
        return state(lab.router(path.read_text()))


@contextlib.contextmanager
def traffic(lab, vlans=(None,)):
    """Keeps one translated connection busy. None of it may be lost, and nothing banned may pass."""
    inside, outside, stop = lab.tap(A.tap), lab.tap(B.tap), threading.Event()
    request = bytes(packet(A, B.host4) / UDP(sport=4000, dport=53, chksum=0) / b"request")
    banned = [bytes(packet(A, B.host4, "198.18.0.10", vlan=vlan)
                    / UDP(sport=4000, dport=FORBIDDEN_PORT) / b"banned") for vlan in vlans]
    inside.send(request)
    translated = outside.expect(carries(b"request"))
    reply = bytes(packet(B, B.router4) / UDP(sport=53, dport=Ether(translated).sport) / b"reply")
    assert Ether(translated)["IP"].src == B.router4

    def converse():
        for rounds in itertools.count():
            if stop.is_set():
                return rounds
            outside.send(*[reply] * 8)
            inside.send(*[*banned, request] * 8)
            for _ in range(8):
                frames = outside.until(carries(b"request"))
                assert frames[-1] == translated and not any(map(carries(b"banned"), frames))
                inside.expect(carries(b"reply"))

    with concurrent.futures.ThreadPoolExecutor() as pool:
        conversation = pool.submit(converse)
        try:
            yield
        finally:
            stop.set()
        assert conversation.result() > 0


MISTAKES = ["route add 198.19.0.0/24 vai 198.18.1.9", "vlan add v9 dev nowhere id 9",
            f"address add {A.router4}/24 dev {A.port}", "port add p9 net_missing9",
            "policy set lcore 77 cpu", "metrics listen 9471 address 198.19.254.254",
            f"mirror add {A.port} name lo"]


def apply_at_random(lab, seed, rounds):
    rng, path, bpf = random.Random(seed), lab.folder / "new.conf", lab.folder / "udp_drop.o"
    run(["clang", "-O2", "-target", "bpf", "-mcpu=v2", "-I", ROOT / "include", "-c",
         ROOT / "examples/ebpf/udp_drop.bpf.c", "-o", bpf])
    router = lab.router("\n".join(Writer(rng, lab.folder, bpf).lines()))
    with traffic(lab):
        for mistake in itertools.islice(itertools.cycle(MISTAKES), rounds):
            lines, before = Writer(rng, lab.folder, bpf).lines(), router.ctl("config show")
            path.write_text("\n".join([*lines, mistake]))
            print(f"running:\n{before}\nnew:\n{path.read_text()}")
            with pytest.raises(CommandFailed, match=f" {path}:{len(lines) + 1}: ") as failure:
                router.ctl(f"config apply {path}")
            assert settings(router.ctl("config show")) == settings(before), failure.value

            path.write_text("\n".join(lines))
            router.ctl(f"config apply {path}")
            assert settings(router.ctl("config show")) == fresh(path)
            assert router.ctl(f"config diff {path}") == ""
            assert state(router) == fresh_state(path)
    assert [rule["created"] for rule in router.json("nat show") if A.host4 in rule["match"]] == [1]


def test_random_configurations_replace_each_other_under_traffic(lab):
    apply_at_random(lab, SEED, len(MISTAKES))


@pytest.mark.soak
def test_many_random_configurations_do(lab):
    apply_at_random(lab, SEED + 1, 70)


def test_diff_shows_what_changes_and_what_goes_with_it(lab, write):
    stack = ("vlan add v dev p1 id {}\naddress add 198.18.1.1/24 dev v\n"
             "route add default via 198.18.1.9\n")
    router = lab.router(BASE + stack.format(7) + "icmp rate 5\n")
    before = router.ctl("config show")
    same = write("icmp rate 9\n" + BASE + stack.format("0x7") + "port set p0 mtu 1500 up\n"
                 "ICMP rate 5\ntrace del\nstats show\nmetrics dump\nconfig show\nconfig save x\n")
    assert router.json(f"config diff {same}") == []
    other = write(BASE + stack.format(8))
    assert router.ctl(f"config diff {other}").splitlines() == [
        "- vlan add v dev p1 id 7", "+ vlan add v dev p1 id 8",
        "- address add 198.18.1.1/24 dev v", "+ address add 198.18.1.1/24 dev v",
        "- route add 0.0.0.0/0 via 198.18.1.9 dev v", "+ route add 0.0.0.0/0 via 198.18.1.9 dev v",
        "- icmp rate 5", "+ icmp rate 1000"]
    assert router.json(f"config diff {other}")[-1] == {"change": "add", "command": "icmp rate 1000"}
    assert router.ctl("config show") == before


@pytest.mark.parametrize("gone", [[], [0], [4], [9], [0, 9], [2, 3, 7], range(10)])
def test_diff_names_only_the_lines_that_differ_wherever_they_are(lab, write, gone):
    routes = [f"route add 198.19.{n}.0/24 via 198.18.0.9 dev p0" for n in range(10)]
    router = lab.router(BASE + "\n".join(routes))
    fewer = write(BASE + "\n".join(line for n, line in enumerate(routes) if n not in gone))
    assert router.ctl(f"config diff {fewer}").splitlines() == [f"- {routes[n]}" for n in gone]
    router.ctl(f"config apply {fewer}")
    every = write(BASE + "\n".join(routes))
    assert router.ctl(f"config diff {every}").splitlines() == [f"+ {routes[n]}" for n in gone]


def test_new_and_moved_interfaces_forward_with_their_rules(lab, write):
    def config(vlan, vrf):
        members = "".join(f"interface set {dev} master {vrf}\n" for dev in ("v", B.port))
        return (A.config() + B.config() + f"vlan add v dev {A.port} id {vlan}\nvrf add {vrf}\n"
                + members + B.neighbors() + f"filter add v drop dport {FORBIDDEN_PORT}\n"
                f"route add default via {B.host4} vrf {vrf}\n")

    router = lab.router(config(7, "red"))
    near, far = lab.tap(A.tap), lab.tap(B.tap)
    for vlan, vrf in (8, "red"), (8, "blue"):
        router.ctl(f"config apply {write(config(vlan, vrf))}")
        near.send(*(packet(A, "198.19.0.1", vlan=vlan) / UDP(sport=4000, dport=port) / payload
                    for port, payload in [(FORBIDDEN_PORT, b"banned"), (4001, b"allowed")]))
        assert not any(map(carries(b"banned"), far.until(carries(b"allowed"))))


def slow_filter(dev):
    """These rules take long enough to load that packets would come through a gap."""
    return "".join(f"filter add {dev} drop proto tcp dport {port}\n" for port in range(1, 1000))


@pytest.mark.parametrize("vlans, forms", [
    ([None], [f"{slow_filter(A.port)}{slow_filter(B.port)}filter add {rule}"
              for rule in (f"{A.port} drop", f"{B.port} drop out")]),
    ([7, 8], [f"vlan add v dev {A.port} id {vlan}\n{slow_filter('v')}filter add v drop"
              for vlan in (7, 8)]),
], ids=["a rule moves", "its interface is made anew"])
def test_what_both_forbid_never_passes(lab, write, vlans, forms):
    base = A.config(static=True) + B.config(static=True) + f"nat add masquerade dev {B.port}\n"
    configs = [f"{base}{form} proto udp dport {FORBIDDEN_PORT}" for form in forms]
    router = lab.router(configs[1])
    with traffic(lab, vlans):
        for config in configs * 4:
            router.ctl(f"config apply {write(config)}")


def test_rules_that_stay_keep_their_counts(lab, write):
    def config(*rules):
        return A.config(static=True) + B.config(static=True) + "".join(
            f"filter add {A.port} {rule}\n" for rule in rules)

    def counts():
        near.send(*(packet(A, B.host4) / UDP(sport=4000, dport=port) for port in (1, 2, 2, 3)),
                  packet(A, B.host4) / UDP(sport=4000, dport=9) / b"last")
        far.expect(carries(b"last"))
        rules = router.json("filter show")
        assert len({rule["bytes"] / rule["packets"] for rule in rules}) == 1
        return [(rule["match"].split()[-1], rule["packets"]) for rule in rules]

    one, two = "drop proto udp dport 1", "drop proto udp dport 2"
    router = lab.router(config(one, two, "drop proto udp dport 3"))
    near, far = lab.tap(A.tap), lab.tap(B.tap)
    assert counts() == [("1", 1), ("2", 2), ("3", 1)]
    router.ctl(f"config apply {write(config(two, 'accept proto udp dport 3', one))} confirm 3600")
    assert counts() == [("2", 4), ("3", 1), ("1", 2)]
    router.ctl("config rollback")
    assert counts() == [("1", 3), ("2", 6), ("3", 1)]


@pytest.mark.parametrize("save", [
    lambda text: "\ufeff" + text.replace("\n", "\r\n"), lambda text: text.replace("\n", "\r"),
    lambda text: text.replace(" ", "\t").replace("\n", "  # caf\xe9\n\n ").rstrip(),
    lambda text: text.replace(" ", "\xa0").rstrip()], ids=["windows", "cr", "tabs", "pasted"])
def test_a_file_may_be_saved_by_any_editor(lab, write, save):
    text = BASE + "filter add p0 drop proto tcp\nroute add default via 198.18.0.9\n"
    router, clean = lab.router(BASE), fresh(write(text))
    path = write("")
    path.write_bytes(save(text + "port add p9 net_missing9\n").encode())
    with pytest.raises(CommandFailed, match=r"new.conf:(6|11): "):
        router.ctl(f"config apply {path}")
    path.write_bytes(save(text).encode())
    router.ctl(f"config apply {path}")
    assert settings(router.ctl("config show")) == clean


def test_the_order_of_lines_decides_nothing_that_saving_loses(lab, write):
    text = ("".join(f"port add p{n} net_null{n},no-rx=1 mac 02:00:00:00:01:0{n}\n"
                    for n in range(4))
            + "address add 198.18.0.2/24 dev p1\naddress add 198.18.0.1/24 dev p0\n"
            "bond add b0 mode balance\ninterface set p3 master b0\ninterface set p2 master b0\n"
            "bridge add br0\nvxlan add vx id 1 local 198.18.0.1\n"
            "fdb add 02:00:00:00:00:07 dev vx dst 198.18.0.11\ninterface set vx master br0\n")
    started, applied = lab.router(text), lab.router()
    applied.ctl(f"config apply {write(text)}")
    saved = started.ctl("config show")
    assert started.json(f"config diff {write(saved)}") == []
    for router in started, applied, lab.router(saved):
        assert router.json("route get 198.18.0.9")["dev"] == "p0"
        assert router.json("bond show")[0]["mac"] == "02:00:00:00:01:02"
        assert [row["dst"] for row in router.json("fdb show")] == ["198.18.0.11"]


def test_a_line_may_wait_for_another_to_go(lab, write):
    one = (f"{BASE}bridge add b\nroute add default via 198.18.0.9\n"
           "police set p0 rate 1gbit burst 2k\npolice set b rate 1gbit burst 10k\n")
    other = (f"{BASE}bridge add b\naddress add 198.18.0.9/24 dev p0\n"
             "port set p0 mtu 9000\ninterface set b mtu 9000\n")
    router = lab.router(one)
    for text in other, one:
        router.ctl(f"config apply {write(text)}")
        assert settings(router.ctl("config show")) == fresh(write(text))


@pytest.mark.parametrize("line, message", [
    ("sched set pinned-only on", "restart"), ("config apply x", "cannot apply another"),
    ("queue pin p0 0 lcore 9", "lcore 9 has no worker"), ("route load missing", "cannot open"),
    ("ping 198.18.0.9", "no configuration"), ("trace add many", "a number of packets"),
    ("trace add 1", "once the router runs"), ("capture add /dev/null snaplen 1", "14"),
    ("stats clear now", "now"), ("config save", "a file name")])
def test_diff_finds_what_a_running_router_cannot_do(lab, write, line, message):
    with pytest.raises(CommandFailed, match=f"new.conf:4: .*{message}"):
        lab.router(BASE).ctl(f"config diff {write(BASE + line)}")


def test_a_change_is_rolled_back_unless_it_is_confirmed(lab, write):
    router, path = lab.router(BASE), write(BASE.replace("198.18.0.1", "198.18.0.2"))
    before = router.ctl("config show")
    router.ctl(f"config apply {path} confirm 1")
    router.wait_for_output("not confirmed, and has been rolled back")
    assert router.ctl("config show") == before
    with pytest.raises(CommandFailed, match="no change waits"):
        router.ctl("config confirm")

    router.ctl(f"config apply {path} confirm 3600")
    with pytest.raises(CommandFailed, match="an earlier change waits"):
        router.ctl(f"config apply {path}")
    router.ctl("config rollback")
    assert router.ctl("config show") == before

    router.ctl(f"config apply {path} confirm 3600")
    router.ctl("config confirm")
    assert settings(router.ctl("config show")) == fresh(path)
    router.ctl(f"config apply {path} confirm 3600")  # This must not hold up the shutdown.


@pytest.mark.parametrize("line, obstacle", [
    ("metrics listen 9471 address 198.19.254.1", "address del 198.19.254.1/32 dev lo"),
    ("mirror add p1 name twin", "link add twin type veth peer name other")])
def test_a_rollback_restores_the_rest_if_one_line_cannot_come_back(lab, write, line, obstacle):
    lab.net.ip("address add 198.19.254.1/32 dev lo")
    router = lab.router(f"{BASE}route add default via 198.18.0.9\nfilter add p0 accept\n{line}")
    before = router.ctl("config show").splitlines()
    router.ctl(f"config apply {write(BASE + 'filter add p0 drop')} confirm 3600")
    lab.net.ip(obstacle)
    with pytest.raises(CommandFailed) as failure:
        router.ctl("config rollback")
    assert router.ctl("config show").splitlines() == [kept for kept in before if kept != line]
    assert f"cannot restore '{line}'" in str(failure.value)
    assert "filter-preview" not in router.ctl("stage show")


def test_what_was_learnt_or_mirrored_stays(lab, write):
    config = A.config() + B.config() + f"mirror add {B.port}\n"
    router = lab.router(config)
    lab.host(A).ping(A.router4)
    lab.net.ip(f"route add 198.19.0.0/24 via {B.host4}")
    wait_for(lambda: "198.19.0.0/24" in router.ctl("route show"), "the mirrored route")
    assert router.ctl(f"config diff {write(config)}") == ""
    router.ctl(f"config apply {write(config + 'icmp rate 5')}")
    assert "198.19.0.0/24" in router.ctl("route show") and A.host4 in router.ctl("neighbor show")


def test_l3fwds_options_come_before_the_file_unless_it_repeats_them(lab, write):
    router = lab.router("icmp rate 5", args=["-p", "1"],
                        eal=[*eal_options(), "--vdev", "net_null0,no-rx=1"])
    assert router.ctl(f"config diff {write('icmp rate 5')}") == ""
    router.ctl("port set p0 mtu 1400")
    router.ctl(f"config save {write('')}")
    assert router.ctl(f"config diff {lab.folder}/new.conf") == ""
    router.ctl(f"config apply {write('address add 198.18.0.1/24 dev p0')}")
    assert settings(router.ctl("config show"))[-1].startswith("port add p0 0 mtu 1500")
    with pytest.raises(CommandFailed, match="new.conf:2: p0 already has"):
        router.ctl("config apply " + str(write("address add 198.18.0.1/24 dev p0\n" * 2)))
