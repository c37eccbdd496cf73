"""eBPF programs built by clang: the samples, every verdict, and what must be rejected."""

import random
from pathlib import Path

import pytest
from scapy.layers.inet import TCP, UDP, IPOption_NOP

from harness import CommandFailed, Lab, run
from harness.crossing import A, B, Crossing, ip_packet

pytestmark = pytest.mark.sanitized

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="module")
def shared():
    with Lab() as lab:
        yield Crossing(lab)


@pytest.fixture
def way(shared):
    yield shared
    for program in shared.router.json("bpf show"):
        shared.router.ctl(f"bpf detach {program['port']}")
    assert shared.router.json("bpf table show") == []


@pytest.fixture
def build(tmp_path):
    """Compiles a sample by its name, or the body of a program."""
    def compile_to_object(body, before=""):
        source = ROOT / f"examples/ebpf/{body}.bpf.c"
        if ";" in body:
            source = tmp_path / "program.c"
            source.write_text(f"#include <weft/bpf_program.h>\n{before}\n"
                              f"uint32_t program(uint8_t *frame, uint32_t length) {{ {body} }}\n")
        target = tmp_path / f"{source.stem}.o"
        run(["clang", "-O2", "-target", "bpf", "-mcpu=v2", "-I", ROOT / "include", "-c", source,
             "-o", target])
        return target
    return compile_to_object


def udp(port, version=4, **fields):
    return ip_packet(version, **fields) / UDP(sport=1024, dport=port)


def entries(way, table):
    return {entry["key"]: entry["value"] for entry in way.router.json(f"bpf table show {table}")}


def test_udp_drop_follows_its_table(way, build):
    frames = [udp(53), udp(53, 6), udp(53, options=[IPOption_NOP()] * 4)]
    program = build("udp_drop")
    way.router.ctl(f"bpf attach p0 {program}")
    assert len(way.arrivals(*frames)) == 3
    way.router.ctl("bpf table add udp_ports 53")
    assert way.arrivals(*frames) == []
    assert len(way.arrivals(udp(54), udp(53, frag=1), ip_packet() / TCP(dport=53))) == 3
    assert way.router.json("bpf show")[0]["dropped"] == 3

    way.router.ctl(f"bpf attach p0 {program}")
    way.router.ctl(f"bpf attach p1 {program} section .text")
    assert not way.passes(udp(53))
    assert f"bpf attach p1 {program} section .text\nbpf table add udp_ports 53 1\n" \
        in way.router.ctl("config show")
    for command, message in (("add udp_ports 65536", "0 to 65535"), ("del udp_ports 1", "no such"),
                             ("add udp_ports ::/0", "numbers"), ("flush other", "no attached")):
        with pytest.raises(CommandFailed, match=message):
            way.router.ctl(f"bpf table {command}")
    way.router.ctl("bpf table del udp_ports 53")
    assert way.passes(udp(53))


def test_the_longest_prefix_picks_the_class(way, build):
    way.router.ctl(f"bpf attach p0 {build('by_source')}")
    for entry in ("198.18.0.64/26", "198.18.0.70 3", "198.18.0.70 2", "2001:2::/112"):
        way.router.ctl(f"bpf table add sources {entry}")
    assert [way.passes(udp(1, src=f"198.18.0.{host}")) for host in (63, 64, 70)] \
        == [True, False, True]
    assert not way.passes(udp(1, 6)) and way.passes(udp(1, 6, src="2001:2::1:0"))
    assert entries(way, "class_bytes").items() >= {1: 42 + 62, 2: 42}.items()
    assert way.router.json("bpf show")[0]["marked"] == 1
    assert "class_bytes" not in way.router.ctl("config show")

    way.router.ctl("bpf table del sources 198.18.0.70")
    assert entries(way, "sources") == {"198.18.0.64/26": 1, "2001:2::/112": 1}
    assert not way.passes(udp(1, src="198.18.0.70"))
    way.router.ctl("bpf table flush sources")
    assert way.passes(udp(1, 6))


def test_reverse_path_asks_the_fib(way, build):
    way.router.ctl(f"bpf attach p0 {build('reverse_path')}")
    assert not way.passes(udp(1, src="198.19.9.9"))
    way.router.ctl(f"route add 198.19.9.0/24 via {A.host4}")
    assert way.passes(udp(1, src="198.19.9.9"))
    way.router.ctl("route del 198.19.9.0/24")


def test_a_program_asks_the_fib_of_its_ports_vrf(lab, build):
    way = Crossing(lab, "vrf add red\ninterface set p0 master red\ninterface set p1 master red\n"
                   + B.neighbors() + "route add blackhole 198.19.8.0/24\n"
                   f"route add 198.19.8.0/24 via {A.host4} vrf red\n"
                   "port add p2 net_null0,no-rx=1\n"
                   f"route add 198.19.9.0/24 lladdr {A.host_mac} dev p2\n"
                   f"bpf attach p0 {build('reverse_path')}\n")
    assert [way.passes(udp(1, src=f"198.19.{net}.9")) for net in (8, 9)] == [True, False]
    assert way.router.json("bpf show")[0]["dropped"] == 1


@pytest.mark.parametrize("version, destination", [(4, 30), (6, 38)])
def test_a_program_forwards_by_the_fib(way, build, version, destination):
    program = build(f"""
        struct weft_bpf_hop hop;
        if (weft_route{version}(&weft_fib, frame + {destination}, 0, &hop) || hop.mtu != 1500)
            return WEFT_BPF_PASS;
        __builtin_memcpy(frame, &hop, 12);
        return WEFT_BPF_REDIRECT_TO(hop.port);""")
    way.router.ctl(f"bpf attach p0 {program}")
    frame = udp(1, version) / bytes(20)
    macs = bytes.fromhex((B.host_mac + B.router_mac).replace(":", ""))
    assert way.arrivals(frame) == [macs + bytes(frame)[12:]]  # the TTL is as it was


def test_each_verdict(way, build):
    program = build("""
        if (length < 50)
            return WEFT_BPF_PASS;
        return *(uint32_t *)(frame + 42) / frame[46];""")
    way.router.ctl(f"bpf attach p0 {program}")

    def asking(verdict, divisor=1):
        return udp(1) / (verdict.to_bytes(4, "little") + bytes([divisor]) + bytes(20))

    way.router.ctl("trace add 100")
    before = way.router.drops()
    assert len(way.arrivals(asking(1), asking(2), asking(2 | 1 << 16), asking(3), asking(0),
                            asking(9), asking(2, divisor=0), asking(4 | 200 << 8))) == 2
    way.near.expect(lambda frame: frame == bytes(asking(3)))
    new = {reason: n - before.get(reason, 0) for reason, n in way.router.drops().items()}
    assert new.items() >= {"bpf": 1, "bpf-aborted": 3, "no-such-port": 1}.items()
    traced = [packet.get("reason") for packet in way.router.json("trace show")]
    assert (traced.count("bpf"), traced.count("bpf-aborted")) == (1, 3)
    assert "bpf: returned 0x9" in way.router.ctl("trace show")


@pytest.mark.parametrize("body, before, message", [
    ("return frame[WEFT_BPF_WINDOW];", "", "memory boundary violation at instruction 0"),
    ("return t[frame[0]];", "WEFT_ARRAY(t, 255);", "memory boundary violation"),
    ("return t.opaque;", "WEFT_PREFIXES(t);", "memory boundary violation"),
    ("return weft_lookup4((void *)frame, frame);", "", "Invalid argument type"),
    ("return weft_lookup4(&t + 1, frame);", "WEFT_PREFIXES(t);", "memory boundary violation"),
    ("while (*(volatile uint8_t *)frame); return 2;", "", "rejects it: loops detected"),
    ("return ((long (*)(void))5)();", "", "Linux's helper 5"),
    ("return f(frame);", "__attribute__((noinline)) static int f(uint8_t *p) { return *p; }",
     "always_inline"),
    ("return total++;", "int total;", "outside its tables \\('total'\\)"),
    ("return udp_ports[0];", "WEFT_ARRAY(udp_ports, 4);", "another kind or size"),
    ("return 2;", 'WEFT_SECTION("other") int g(void) { return 1; }', "one of: .text, other"),
    ("volatile uint8_t *p = frame;" + "if (p[0]) p[1] = 1;" * 40 + "return 2;", "",
     "too many paths"),
    ('asm volatile("goto +100"); return 2;', "", "past its own end"),
], ids=lambda value: value[:24])
def test_a_rejected_program_leaves_the_old_one(way, build, body, before, message):
    way.router.ctl(f"bpf attach p0 {build('udp_drop')}")
    way.router.ctl("bpf table add udp_ports 53")
    with pytest.raises(CommandFailed, match=message):
        way.router.ctl(f"bpf attach p0 {build(body, before)}")
    assert not way.passes(udp(53))
    assert [table["name"] for table in way.router.json("bpf table show")] == ["udp_ports"]


def test_damaged_objects_are_refused_or_verified(way, build, tmp_path):
    whole, damaged = build("by_source").read_bytes(), tmp_path / "damaged.o"
    for path, message in ((tmp_path, "not an eBPF"), (Path(__file__), "not an eBPF"),
                          (tmp_path / "absent", "No such file")):
        with pytest.raises(CommandFailed, match=message):
            way.router.ctl(f"bpf attach p1 {path}")
    rng, refused = random.Random(1), 0
    for _ in range(60):
        content = bytearray(whole)
        for _ in range(6):
            content[rng.randrange(len(content))] = rng.randrange(256)
        damaged.write_bytes(content)
        refused += way.router.weftctl("bpf", "attach", "p1", damaged).returncode != 0
    assert refused > 15 and way.passes(udp(1))
