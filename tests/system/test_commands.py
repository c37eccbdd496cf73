"""The command language, through `weft-l3fwd --check`, which needs no EAL."""

import json
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from harness import LINKS, ROOT, Lab, ip, program, run, sysctl

pytestmark = pytest.mark.sanitized

BASE = LINKS[0].config() + LINKS[1].config()
NEXT_LINE = BASE.count("\n") + 1


def check(*arguments, **options):
    return run([program("weft-l3fwd"), "--check", *arguments], **options)


def answer(config, command="config show"):
    return check("-f", "-", "-e", command, input=config).stdout


def routes(config):
    return {line.removeprefix("route add ") for line in answer(config).splitlines()
            if line.startswith("route add")}


@pytest.mark.parametrize("line, message", [
    ("rout add 198.19.0.0/16 dev p0", "did you mean 'route'"),
    ("route ad 198.19.0.0/16 dev p0", "did you mean 'add'"),
    ("route add 198.19.0.0/16 vai 198.18.0.9", "did you mean 'via'"),
    ("route add blakhole 198.19.0.0/16", "did you mean 'blackhole'"),
    ("route add defualt via 198.18.0.9", "did you mean 'default'"),
    ("route add 198.19.0.0/33 dev p0", "expected 0 to 32"),
    ("route add 198.19.0/16 dev p0", "'198.19.0/16' is not a prefix; expected"),
    ("route add 198.19.0.0/16", "expected via, dev or nexthop"),
    ("route add 198.19.0.0/16 via", "the line ends after 'via'; expected an IP address"),
    ("route add 198.19.0.0/16 via 198.18.0.9 via 198.18.1.9", "'via' is given twice"),
    ("route add 198.19.0.0/16 dev p9", "p9"),
    ("route add 198.19.0.0/16" + " nexthop dev p0" * 65, "expected at most 64"),
    ("route load no-such-file", "no-such-file: No such file"),
    ("port add p2", "expected a device"),
    ("port add " + "p" * 32 + " net_null0", "expected a name for the port of at most 31 bytes"),
    ("port add p2 net_null0 mtu 65536", "expected a whole number from 68 to 9600"),
    ("port add p2 net_null0 mtu -1", "expected a whole number"),
    ("port add p2 net_null0 mtu 1500x", "expected a whole number"),
    ("port add p2 net_null0 mac 02:00", "is not a MAC address"),
    ("port add p2 PCIDEVICE_NONE", "PCIDEVICE_NONE is not set"),
    ("port set p0", "nothing to set"),
    ("vlan add v dev p0", "expected dev or id"),
    ("vlan add v dev p0 id 4095", "from 1 to 4094"),
    ("address add 198.18.2.1/24", "expected dev"),
    ("address show dev p9", "there is no interface 'p9'"),
    ("neighbor add 198.18.0.9 dev p0", "expected lladdr"),
    ("icmp rate 99999999999999999999999", "expected a whole number"),
    ("icmp rate 5 6", "unexpected '6'; expected the end of the line"),
    ('port add "p2 net_null0', "a quotation is not closed"),
    ("icmp rate \x1b[2J", "control character 0x1b"),
    ("icmp\0rate 5", "NUL byte"),
    (r'route get "a\x0a\x1b"', "'a??'"),
    ("#" * 8193, "expected at most 8192 bytes"),
    ("a " * 769, "too many words"),
], ids=lambda text: ascii(text[:40]))
def test_a_wrong_line_is_named_and_explained(line, message, tmp_path):
    (tmp_path / "r.conf").write_text(f"{BASE}{line}\nicmp show\n")
    result = check("-f", "r.conf", cwd=tmp_path, check=False)
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr.startswith(f"r.conf:{NEXT_LINE}: ") and result.stderr.count("\n") == 1
    assert message in result.stderr


EVERYTHING = BASE + """\
port add p2 "net_pcap0,tx_pcap=/tmp/a b#c" mtu 9000 queues 2 rx-ring 512 tx-ring 256 promisc on down
vlan add red dev p0 id 100
address add 198.19.100.1/24 dev red
address add fe80::1/64 dev p1
neighbor timers reachable 5000 retransmit 200 stale 7000
neighbor add 2001:2::a lladdr 02:00:00:00:0a:0b dev p0
route add 0.0.0.0/0 via 198.18.0.9 dev p0
route add 198.19.0.0/24 nexthop via 198.18.0.9 dev p0 weight 3 nexthop via 198.19.100.2 dev red
route add 198.19.1.0/24 lladdr 02:00:00:00:00:07 dev p1
route add 198.19.2.0/24 dev p2
route add 198.19.3.0/24 via fe80::9 dev p0
route add blackhole 198.19.4.0/24
route add 198.19.4.0/24 dev p2 metric 7
route add unreachable 2001:2:0:f::/64
route add prohibit 2001:2:0:f0::/60
icmp rate 77
metrics listen 9469 address ::1
"""


def test_config_show_recreates_the_state():
    shown = answer(EVERYTHING)
    assert set(EVERYTHING.splitlines()[NEXT_LINE - 1:]) <= set(shown.splitlines())
    assert answer(shown) == shown
    assert answer(shown, "route show all") == answer(EVERYTHING, "route show all")


@pytest.mark.parametrize("one, other", [
    ("police set p0 rate 1gbit burst 2k", "port set p0 mtu 9000"),
    ("queue pin p0 3 lcore 0", "port set p0 queues 2"),
    ("route add default via 198.18.0.9", "address add 198.18.0.9/24 dev p0"),
    ("neighbor add 2001:2::9 lladdr 02:00:00:00:00:09 dev p0", "address add 2001:2::9/64 dev p0"),
])
def test_a_conflict_is_refused_in_either_order(one, other):
    """Or `config show`, which has one order, would give a file that does not load."""
    for first, second in (one, other), (other, one):
        result = check("-f", "-", input=f"{BASE}{first}\n{second}\n", check=False)
        assert result.returncode == 1 and result.stderr.startswith(f"-:{NEXT_LINE + 1}: ")


@pytest.mark.parametrize("dev", ["br", "lag", "lag.5"])
def test_a_burst_allows_for_members_that_may_raise_the_mtu(dev):
    config = f"{BASE}bridge add br\nbond add lag mode balance\nvlan add lag.5 dev lag id 5\n"
    result = check("-f", "-", input=f"{config}police set {dev} rate 1gbit burst 2k\n", check=False)
    assert result.returncode == 1 and "at least 9618" in result.stderr


@pytest.mark.parametrize("lines, kept", [
    ("steer add p0 dport 7 queue 3\nport set p0 queues 2", "steer add p0 dport 7 queue 3"),
    ("port add lcore net_null0\npolicy set lcore cpu", "policy set lcore cpu"),
])
def test_an_odd_state_is_recreated_too(lines, kept):
    shown = answer(BASE + lines)
    assert kept in shown.splitlines() and answer(shown) == shown


@pytest.mark.parametrize("save", [
    lambda text: text.replace("\n", "\r\n"),
    lambda text: text.replace("\n", "\r"),
    lambda text: text.replace(" dev ", "\r dev "),
    lambda text: text.replace("\n", " # comment\r "),
    lambda text: "\ufeff" + text,
    lambda text: text.rstrip("\n"),
    lambda text: text.replace(" dev ", "\tdev\u00a0 ").replace("\n", " \n\n\t"),
    lambda text: text.replace("\n", "# it's a \"comment\n"),
    lambda text: text.replace(":0a:0b", ":0A:0B").replace("fe80", "FE80").replace("via", "VIA"),
    lambda text: text.replace("address add", "addr add").replace("neighbor", "neighbour"),
])
def test_files_as_people_save_them(save):
    assert answer(save(EVERYTHING)) == answer(EVERYTHING)


@pytest.mark.parametrize("load, text", [
    ("route load", "R2001:2:0:ab::/64 1\nR198.19.0.0/24 0\n"),
    ("route load", "2001:2:0:ab::/64\n nexthop via fe80::ab dev p0\n nexthop dev p1 via fe80::1\n"),
    ("filter load p0", "drop dst 2001:2:0:ab::/64\n"
                       "@198.18.0.0/16 0.0.0.0/0 0 : 65535 0 : 65535 0xab/0xff\n"),
])
def test_routes_and_rules_as_people_save_them(load, text, tmp_path):
    saved = "\ufeff" + text.replace("ab", "AB").replace(" ", "\t").replace("\n", " \r\n\r\n")
    (tmp_path / "clean").write_text(text)
    (tmp_path / "saved").write_bytes(saved.rstrip().encode())
    clean = answer(f"{BASE}{load} {tmp_path}/clean\n")
    assert answer(f"{BASE}{load} {tmp_path}/saved\n") == clean != answer(BASE)


@pytest.mark.parametrize("line", [
    "filter add {} drop ip4 src 198.18.0.0/24 proto tcp dport 0x50 tcp-flags syn/syn,ack",
    "filter add {} accept ip6 fragment priority 0x10",
    "steer add {} vlan 7 dscp 46 queue 0",
    "policy add latency flow proto icmp6 icmp-type 128",
    "route add default via inet6 fe80::9 dev {}",
    "qdisc set {} fq_codel rate 10mbit target 9ms noecn",
])
def test_keywords_take_either_case(line):
    lower = answer(BASE + line.format("p0"))
    assert answer(BASE + line.upper().format("p0")) == lower != answer(BASE)


def test_lines_are_counted_whatever_ends_them():
    assert check("-f", "-", input="\r\n\r\r\n\nx", check=False).stderr.startswith("-:5: ")


def test_each_add_has_a_del():
    added = [line for line in EVERYTHING.splitlines()[NEXT_LINE:] if " add " in line]
    undo = "".join(line.replace(" add ", " del ") + "\n" for line in reversed(added))
    kept = "".join(line + "\n" for line in EVERYTHING.splitlines() if line not in added)
    assert answer(EVERYTHING + undo) == answer(kept)


@pytest.mark.parametrize("route", [
    "default via 198.18.1.9", "default dev p1", "blackhole default", "198.19.0.0/24 dev p0",
    "198.19.1.0/24 lladdr 02:00:00:00:00:08"])
def test_del_spares_a_route_that_differs(route):
    result = check("-f", "-", input=f"{EVERYTHING}route del {route}", check=False)
    assert result.returncode == 1 and "is a different one" in result.stderr


def test_default_takes_its_gateways_family():
    assert routes(BASE + "route add default via 198.18.0.9\nroute add default via 2001:2::9") == {
        "0.0.0.0/0 via 198.18.0.9 dev p0", "::/0 via 2001:2::9 dev p0"}


def test_route_show_narrows():
    def prefixes(selector):
        return [line.split()[0] for line in answer(EVERYTHING, f"route show {selector}").split("\n")
                if line]

    assert prefixes("198.19.2.0/23") == ["198.19.2.0/24", "198.19.3.0/24"]
    assert prefixes("ip4 dev red") == ["198.19.0.0/24", "198.19.100.0/24"]
    assert set(prefixes("198.18.0.0/24 all")) >= {"198.18.0.0/24", "198.18.0.1/32"}


def test_route_load_reads_what_linux_lists(lab):
    for link in LINKS[:2]:
        ip(f"link add {link.port} up type veth peer name {link.tap}")
        sysctl(f"ipv6/conf/{link.port}/disable_ipv6", 0)
        ip(link.addresses())
    ip("""link set h0 up
        route add default via 198.18.0.9 proto dhcp src 198.18.0.1 metric 100
        route add default via 198.18.1.9 metric 50
        route add 198.19.0.0/24 proto bird nexthop via 198.18.0.9 weight 2 nexthop via 198.18.1.9
        route add 198.19.1.7 via 198.19.255.1 dev p0 onlink mtu lock 1400
        route add 198.19.2.0/24 dev p1 scope link
        route add 198.19.3.0/24 via inet6 fe80::9 dev p0
        route add 198.18.0.0/24 via 198.18.1.9 metric 9
        route add 2001:2::/64 dev p0 proto ra metric 100
        route add blackhole 198.19.4.0/24
        route add unreachable 2001:2:0:f::/64
        route add ::/0 dev p0 pref high expires 600
        route add 2001:2:0:e::/64 nexthop via fe80::9 dev p0 nexthop via fe80::9 dev p1""")
    expected = {
        "0.0.0.0/0 via 198.18.1.9 dev p1 metric 50", "0.0.0.0/0 via 198.18.0.9 dev p0 metric 100",
        "198.18.0.0/24 via 198.18.1.9 dev p1 metric 9",
        "198.19.0.0/24 nexthop via 198.18.0.9 dev p0 weight 2 nexthop via 198.18.1.9 dev p1",
        "198.19.1.7/32 via 198.19.255.1 dev p0", "198.19.2.0/24 dev p1",
        "198.19.3.0/24 via fe80::9 dev p0", "blackhole 198.19.4.0/24",
        "unreachable 2001:2:0:f::/64 metric 1024", "::/0 dev p0 metric 1024",
        "2001:2:0:e::/64 nexthop via fe80::9 dev p0 nexthop via fe80::9 dev p1 metric 1024"}
    listing = lab.folder / "routes"
    for form in "route show", "-o route show", "-d route show table all":
        listing.write_text(run(f"ip -4 {form}").stdout + run(f"ip -6 {form}").stdout)
        assert routes(f"{BASE}route load {listing}") == expected, listing.read_text()


def test_each_metric_loads_and_the_first_of_equals_wins(tmp_path):
    def table(port, metric):
        return "".join(f"198.19.{n >> 8}.{n & 255} dev {port} metric {metric}\n"
                       for n in range(3000))

    (tmp_path / "routes").write_text(table("p0", 20) + table("p1", 10) + table("p0", 10))
    loaded = routes(f"{BASE}route load {tmp_path}/routes")
    assert len(loaded) == 6000
    assert all(route.endswith(("dev p1 metric 10", "dev p0 metric 20")) for route in loaded)


@pytest.mark.parametrize("name", ['"it\'s"', "'a\"b'", "'a\\b'"])
def test_route_load_reads_a_name_with_a_quote(tmp_path, name):
    config = f"{BASE}vlan add {name} dev p0 id 99\n"
    route = f"route add 198.19.0.0/24 dev {name}\n"
    (tmp_path / "routes").write_text(answer(config + route, "route show"))
    assert routes(f"{config}route load {tmp_path}/routes") == routes(config + route)


@pytest.mark.parametrize("route", [
    "198.18.0.0/24 lladdr 02:00:00:00:00:09 dev p0", "198.18.0.0/24 dev p0",
    "198.18.0.0/24 dev p0 metric 7", "fe80::/64 lladdr 02:00:00:00:00:09 dev p0"])
def test_a_static_route_beside_an_address_loads_from_its_listing(tmp_path, route):
    listing = answer(f"{BASE}route add {route}\n", "route show")
    (tmp_path / "routes").write_text(listing)
    assert listing != answer(BASE, "route show")
    assert answer(f"{BASE}route load {tmp_path}/routes\n", "route show") == listing


def test_a_kernel_route_that_no_address_gives_is_loaded(tmp_path):
    (tmp_path / "routes").write_text("""198.19.1.0/24 via 198.18.1.9 dev p1 proto kernel
        198.19.2.1 dev p1 proto kernel scope link src 198.18.1.1
        198.19.3.0/24 dev docker0 proto kernel scope link src 198.19.3.1
        2001:2:0:ff::1 dev lo proto kernel metric 256 pref medium""")
    assert routes(f"{BASE}route load {tmp_path}/routes") == {
        "198.19.1.0/24 via 198.18.1.9 dev p1", "198.19.2.1/32 dev p1"}


def test_a_script_that_knows_no_metrics_replaces_what_it_loaded(tmp_path):
    (tmp_path / "routes").write_text("""198.19.0.0/24 dev p0 metric 100
        198.19.0.0/24 via 100.64.1.9 dev wlan0 metric 600
        198.19.1.0/24 dev p0
        198.19.1.0/24 dev p0 metric 100""")
    assert routes(f"{BASE}route load {tmp_path}/routes\nroute add 198.19.2.0/24 dev p0 metric 100\n"
                  + "".join(f"route replace 198.19.{n}.0/24 dev p1\n" for n in range(3))) == {
        *(f"198.19.{n}.0/24 dev p1" for n in range(3)),
        *(f"198.19.{n}.0/24 dev p0 metric 100" for n in (1, 2))}


def test_help_takes_the_first_word_of_a_verb():
    assert [line.split()[2] for line in answer("", "help nat collector").splitlines()
            if line.startswith("nat")] == ["add", "del", "show"]


def test_route_load_reads_route_show(tmp_path):
    (tmp_path / "routes").write_text(answer(EVERYTHING, "route show all"))
    without = re.sub("route add.*\n", "", EVERYTHING)
    assert routes(f"{without}route load {tmp_path}/routes") == routes(EVERYTHING)


@pytest.mark.parametrize("text, message", [
    ("R198.19.0.0/24 0\nR198.19.1.0/24 7\n", "routes:2: there is no port 7"),
    ("R198.19.0.0/24\n", "routes:1: the line ends after"),
    ("R198.18.0.0 198.18.0.1 9 9 0x11 0\n", "routes:1: this is a rule for l3fwd's em or acl"),
    ("198.19.0.0/24 dev eth7\n\n198.19.1.0/24 dev p0\n", "routes:1: "),
    ("198.19.0.0/24\n\tnexthop dev p0\n\tnexthop via x\n", "routes:3: 'x' is not an IP address"),
    ("198.19.0.0/24 dev p0 table 7\n", "routes:1: unexpected '7'; expected main or local"),
    ("::/0 from 2001:2::/48 dev p0\n", "routes:1: routes with 'from' are not supported"),
])
def test_a_wrong_route_is_named(text, message, tmp_path):
    (tmp_path / "routes").write_text(text)
    result = check("-f", "-", input=BASE + "route load routes", cwd=tmp_path, check=False)
    assert result.returncode == 1 and result.stderr.startswith(f"-:{NEXT_LINE}: {message}")


@pytest.mark.slow
@pytest.mark.once
def test_a_million_flaps_leave_memory_where_it_started():
    """With no worker running, no free is put off by chance."""
    hops = {f"198.19.{n >> 8}.{n & 255}": f"198.18.1.{2 + n % 200}" for n in range(500)}
    hops |= {f"2001:2:0:{n:x}00::/{56 + n % 72}": "2001:2::9" for n in range(1, 251)}
    hops |= {f"2001:2:0:f0::{n:x}": "fe80::9 dev p1" for n in range(250)}
    flaps = "".join(f"route {verb} {prefix} via {hop}\n"
                    for verb in ("add", "del") for prefix, hop in hops.items())

    # A sanitizer would keep what is freed.
    with subprocess.Popen(["env", "ASAN_OPTIONS=quarantine_size_mb=0", program("weft-l3fwd"),
                           "--check", "-f", "-"], stdin=subprocess.PIPE, text=True) as router:
        def kilobytes_after(thousands):
            for _ in range(thousands):
                router.stdin.write(flaps)
            router.stdin.write("\n" * 2_000_000)  # more than the pipe and the reader hold
            status = Path(f"/proc/{router.pid}/status").read_text()
            return int(re.search(r"VmRSS:\s*(\d+)", status)[1])

        router.stdin.write(BASE)
        before = kilobytes_after(100)
        # That allows for one hugepage. To leak 8 bytes a flap would take twice as much.
        assert kilobytes_after(1000) - before < 4000
    assert router.returncode == 0


def test_devices_come_from_the_sriov_plugin():
    env = {"PCIDEVICE_EXAMPLE_COM_NIC": "0000:f3:02.0,0000:f3:02.1"}
    shown = check("-e", "port add a PCIDEVICE_EXAMPLE_COM_NIC", "-e",
                  "port add b PCIDEVICE_EXAMPLE_COM_NIC:1", "-e", "config show", env=env).stdout
    assert "port add a 0000:f3:02.0" in shown and "port add b 0000:f3:02.1" in shown
    assert "has no device 2" in check("-e", "port add c PCIDEVICE_EXAMPLE_COM_NIC:2", env=env,
                                      check=False).stderr


def test_every_command_has_help():
    commands = json.loads(run([program("weftctl"), "--json", "help", "all"]).stdout)
    assert len(commands) > 30
    for command in commands:
        assert re.match(r"[A-Z].{9}", command["help"]), command
    about_routes = run([program("weftctl"), "route", "help"]).stdout
    assert "[iif DEV] [vrf NAME]\n    Shows the route" in about_routes
    assert run([program("weftctl"), "help", "vlan", "del"]).stdout.startswith("vlan del NAME\n")


def test_version_is_the_routers_or_says_that_it_is_not(completing):
    own = run([program("weftctl"), "--version"]).stdout.split()[1]
    asked = completing.weftctl("--json", "version")
    alone = run([program("weftctl"), "--socket", "/dev/null", "--json", "version"])
    assert json.loads(asked.stdout)["weft"] == json.loads(alone.stdout)["weft"] == own
    assert (asked.stderr, "no router answers" in alone.stderr) == ("", True)


@pytest.mark.parametrize("typed, offered", [
    ("nei", {"neighbor"}),
    ("vlan ", {"add", "del", "show"}),
    ("help ro", {"route"}),
    ("--js", {"--json"}),
    ("port set p0 promisc ", {"on", "off"}),
    ("port set p0 m", {"mac", "mtu"}),
    ("port set p0 mtu ", set()),
    ("port set ", {"p0", "p1"}),
    ("route add 198.19.0.0/16 dev ", {"p0", "p1", "red", "lo", "br0", "blue"}),
    ("interface set p0 master ", {"br0", "blue", "nomaster"}),
    ("route show vrf ", {"blue"}),
    ("bridge del ", {"br0"}),
])
def test_bash_completion(typed, offered, completing):
    words = [str(program("weftctl")), "--socket", str(completing.socket), *typed.split(" ")]
    script = (f"source {shlex.quote(str(ROOT))}/apps/weftctl/weftctl.bash\n"
              f"COMP_WORDS=({shlex.join(words)}) COMP_CWORD={len(words) - 1}\n"
              '_weftctl; echo "${COMPREPLY[@]}"')
    assert set(run(["bash", "-c", script]).stdout.split()) == offered


@pytest.fixture(scope="module")
def completing():
    with Lab() as lab:
        yield lab.router("port add p0 net_null0,no-rx=1\nport add p1 net_null1,no-rx=1\n"
                         "vlan add red dev p0 id 100\nbridge add br0\nvrf add blue\n")


def test_the_samples_are_valid():
    samples = sorted((ROOT / "config").glob("*.conf"))
    assert samples
    for sample in samples:
        check("-f", sample, cwd=ROOT)
    check("-p", "3", *(f"--rule_ipv{n}={ROOT}/config/l3fwd-ipv{n}.rules" for n in (4, 6)))


def test_generated_pages_are_current():
    run([ROOT / "usertools/update-docs.py", "--check"])
