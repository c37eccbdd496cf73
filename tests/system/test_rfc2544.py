"""
weft-rfc2544 as its users run it. A busy machine lowers any rate, so these ask only for what
holds on one; tests/unit/rfc2544 has the exact results, and tests/bench/rfc2544 the timed ones.
"""

import json
import re
import signal
import tempfile
from html.parser import HTMLParser
from pathlib import Path

import pytest

from harness import ROOT, eal_options, ip, program, run
from harness.linux_router import PORTS, linux_router

SAMPLE = Path(__file__).with_name("rfc2544-v1.json")
NULLS = ["--left", "net_null0,no-rx=1", "--right", "net_null1,no-rx=1"]
BRIEF = ["--tests=throughput", "--duration=0.2", "--line-rate=1mbit", "--resolution=20",
         "--drain=2"]
# A trial ends once all its frames are back, so only a loss costs this time.
LOSSLESS = [*BRIEF, "--drain=20"]


@pytest.fixture(autouse=True)
def runtime_folder(monkeypatch):
    with tempfile.TemporaryDirectory(prefix="weft-") as folder:
        monkeypatch.setenv("RUNTIME_DIRECTORY", folder)
        yield


def command(*options, lcores=1):
    return [program("weft-rfc2544"), *eal_options(lcores), "--", *options]


def measure(lab, *options, lcores=1):
    saved = lab.folder / "results.json"
    run(command("--json", saved, *options, lcores=lcores), timeout=300)
    return json.loads(saved.read_text())


def failure(lab, *options):
    saved = lab.folder / "results.json"
    result = run(command("--json", saved, *options), check=False)
    assert (result.returncode, result.stdout, saved.exists()) == (1, "", False)
    return result.stderr


def load(*options):
    return run([program("weft-rfc2544"), "--load", *options], check=False)


def assert_all_came_back(results, sizes):
    assert results["complete"]
    assert [row["frame_size"] for row in results["throughput"]] == sizes
    for size in sizes:
        trials = [trial for trial in results["trials"] if trial["frame_size"] == size]
        assert sum(trial["sent"] for trial in trials) > 0
        assert not any(trial["lost"] or trial["corrupted"] or trial["duplicated"]
                       for trial in trials)


@pytest.mark.parametrize("options, sizes, lcores", [
    (["--sizes=64,imix,jumbo"], [64, "imix", 9018], 1),
    (["--ipv6", "--sizes=78,1518", "--flows=16"], [78, 1518], 2),
    pytest.param(["--sizes=512"], [512], 4, marks=pytest.mark.slow),
])
def test_linux_is_resolved_and_routes_every_frame(lab, options, sizes, lcores):
    router = linux_router(lab, mtu=9000)
    results = measure(lab, *PORTS, *LOSSLESS, *options, lcores=lcores)
    assert_all_came_back(results, sizes)
    assert results["settings"]["lcores"] == lcores
    for side in "left", "right":
        ours = results["settings"][side]
        assert f"lladdr {ours['mac']}" in router.ip(f"neighbor show {ours['address']}")


def test_a_token_bucket_is_never_overstated(lab):
    linux_router(lab).run("tc qdisc add dev right root tbf rate 2mbit burst 3000 limit 3000")
    results = measure(lab, *PORTS, "--one-way", "--tests=throughput", "--sizes=504",
                      "--duration=0.5", "--line-rate=10mbit", "--resolution=10", "--drain=0.5")
    # 500 a second, and the few that the bucket, its queue and the tester's last burst hold.
    assert results["throughput"][0]["fps"] <= 500 + 40 / 0.5
    assert any(trial["lost"] for trial in results["trials"])


def test_a_bridge_needs_no_address(lab):
    linux_router(lab).ip("link add switch up type bridge\n"
                         "address flush dev left\naddress flush dev right\n"
                         "link set dev left master switch\nlink set dev right master switch")
    results = measure(lab, *PORTS, *LOSSLESS, "--bridge", "--vlan=5", "--sizes=64")
    assert_all_came_back(results, [64])


def test_one_command_tests_the_router_over_memif(lab):
    saved = lab.folder / "results.json"
    table = run([ROOT / "usertools/rfc2544.sh", "--no-build", *LOSSLESS, "--sizes=64,jumbo",
                 "--json", saved], timeout=300).stdout
    assert "weft-l3fwd" in table and "Throughput" in table
    assert_all_came_back(json.loads(saved.read_text()), [64, 9018])


@pytest.mark.slow
def test_the_reset_command_runs_and_its_outage_is_timed(lab):
    """An outage counts only if it is twice as long as the tester's own longest stall."""
    router = linux_router(lab)
    inside = f"nsenter --net={router.path} ip link set dev right"
    results = measure(lab, *PORTS, *BRIEF, "--tests=reset", "--sizes=1518", "--duration=1",
                      f"--reset-command={inside} down; sleep 8; {inside} up")
    assert results["reset"][0]["outage_ms"] > 6000


@pytest.mark.slow
def test_a_failed_reset_command_is_reported(lab):
    linux_router(lab)
    result = run(command(*PORTS, *BRIEF, "--tests=reset", "--sizes=1518", "--duration=1",
                         "--reset-command=exit 7"), check=False, timeout=300)
    assert result.returncode == 1 and "reset command failed with status 7" in result.stderr
    assert "Throughput" in result.stdout


def test_ctrl_c_keeps_the_results_so_far(lab):
    linux_router(lab)
    saved, page = lab.folder / "results.json", lab.folder / "report.html"
    tester = lab.spawn(command(*PORTS, *BRIEF, "--tests=reset", "--sizes=256",
                               "--reset-timeout=600", "--json", saved, "--html", page))
    tester.wait_for_output("reset the device now")
    assert re.search(r"throughput, 256 bytes; about 0:00:\d\d left", tester.output)
    assert json.loads(saved.read_text())["throughput"]
    assert "did not finish: interrupted" in tester.stop(signal.SIGINT, status=130)
    results = json.loads(saved.read_text())
    assert not results["complete"] and results["throughput"][0]["frame_size"] == 256
    assert "did not finish" in page.read_text()
    assert load(saved, "--min-rate=1").returncode == 3


def test_a_device_at_another_address_is_named(lab):
    linux_router(lab)
    assert "does not answer ARP for 198.19.0.9 on the right port" in failure(
        lab, *PORTS, "--right-dut=198.19.0.9")


@pytest.mark.slow
def test_a_dead_link_is_named(lab):
    linux_router(lab)
    ip("link set to-right down")
    assert "the right link (net_af_packet1,iface=to-right) is down" in failure(lab, *PORTS)


def test_a_port_that_cannot_open_is_named(lab):
    assert re.search("right port: .*nowhere", failure(
        lab, "--left=net_null0", "--right=net_af_packet0,iface=nowhere"))


@pytest.mark.parametrize("options, cause", [
    ("--sizes 63", "'63' is not a frame size"),
    ("--sizes 64,", "'' is not a frame size"),
    ("--sizes 9619", "frame size 9619 is not from 64 to 9618"),
    ("--sizes 64,64", "given twice"),
    ("--sizes 64 --ipv6", "not from 78"),
    ("--tests thruput", "'thruput' is not throughput, latency"),
    ("--duration 0", "--duration: '0'"),
    ("--duration nan", "--duration: 'nan'"),
    ("--duration 1e9", "the duration, 1000000000 s, is not from"),
    ("--line-rate 10", "like 10gbit"),
    ("--line-rate 10gbyte", "like 10gbit"),
    ("--loss-tolerance -1", "a percentage"),
    ("--min-rate 101%", "--min-rate"),
    ("--flows 64001", "number of flows"),
    ("--vlan 4095", "left port: VLAN 4095"),
    ("--right-dut 2001:2::1", "right port: 2001:2::1 is not an IPv4 address"),
    ("--left-ip 198.18.0.1", "a unicast address each"),
    ("--left-dut-mac 1:2", "not a MAC address"),
    ("--right net_null0,no-rx=1", "two ports are needed"),
    ("--json /nowhere/results.json", "cannot write /nowhere/results.json"),
    ("--html /", "it is a folder"),
    ("--reset-command true", "needs reset among the --tests"),
    ("--tests capacity", "need a number of connections"),
    ("--flush-command true", "needs a number of connections"),
    ("--connections 10", "give a flush command or its connection timeout"),
    ("--connections 10 --tests all", "give a flush command or its connection timeout"),
    ("--connections 10 --tests reset", "a reset cannot be timed with connections"),
    ("--connections 10 --flows 2", "connections or flows, not both"),
    ("--connections 100000001", "number of connections, 100000001, is not from 1 to 100000000"),
    ("--load x", "no effect with --load"),
    ("--no-huge", "unknown option '--no-huge'; see --help (the EAL's options go first"),
    ("--sizes", "--sizes needs a value"),
    ("extra", "unexpected 'extra'"),
])
def test_a_wrong_option_is_named(options, cause):
    result = run([program("weft-rfc2544"), *NULLS, *options.split()], check=False)
    assert (result.returncode, result.stdout) == (2, "")
    assert cause in result.stderr


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), ""
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes.update(name for name, _ in attributes)

    def handle_data(self, data):
        self.text += data + "\n"


def test_results_of_format_version_1_still_open(tmp_path):
    """Release 0.1 wrote the sample, on the simulated device. Never regenerate it."""
    result = load(SAMPLE, "--html", tmp_path / "report.html")
    sample, page = json.loads(SAMPLE.read_text()), Page(tmp_path / "report.html")
    assert (result.returncode, sample["version"]) == (0, 1)
    figures = [f"{row[field]:,}" for section, field in [
        ("throughput", "fps"), ("throughput_with_loss", "fps"), ("back_to_back", "frames"),
        ("loss", "fps"), ("recovery", "fps")] for row in sample[section]]
    figures += [f"{sample['latency'][0]['p99_us']:,.1f}", f"{sample['reset'][0]['outage_ms']:,.3f}"]
    for figure in figures:
        assert figure in result.stdout.split() and figure in page.text.split()
    assert page.tags.count("svg") == 5 and "theoretical" in page.text
    assert page.text.count("↑") == 1 + sum(row["never_lost"] for row in sample["back_to_back"])
    assert not {"src", "href"} & page.attributes and "script" not in page.tags


def test_the_page_opens_with_the_results_and_the_test_bed(tmp_path):
    results = json.loads(SAMPLE.read_text()) | {"cpu": "Some CPU"}
    results["settings"]["left"] |= {"pmd": "net_ixgbe", "link_mbps": 10000}
    (tmp_path / "results.json").write_text(json.dumps(results))
    load(tmp_path / "results.json", "--html", tmp_path / "report.html")
    opening = Page(tmp_path / "report.html").text.split("The highest rate")[0]
    lowest = min(row["percent"] for row in results["throughput"])
    for part in f"{lowest:.2f}% of the line rate", "Some CPU", "net_ixgbe, 10,000 Mbit/s":
        assert part in opening


def replace_leaves(value, leaf):
    if isinstance(value, dict):
        return {key: replace_leaves(item, leaf) for key, item in value.items()}
    return [replace_leaves(item, leaf) for item in value] if isinstance(value, list) else leaf


HOSTILE = "</title><script>alert(1)</script><img src=x onerror='1' \"&amp; %s%n \x1b[2J\x9b é"


@pytest.mark.parametrize("leaf", [HOSTILE, "x" * 5000, 1e308, -1e308, 1e-308, 0, None, [], True],
                         ids=lambda leaf: str(leaf)[:8])
def test_whatever_is_in_saved_results_stays_text(tmp_path, leaf):
    results = replace_leaves(json.loads(SAMPLE.read_text()), leaf)
    saved = tmp_path / "results.json"
    saved.write_text(json.dumps(results | {"format": "weft-rfc2544", "version": 1}))
    result = load(saved, "--html", tmp_path / "report.html")
    page = Page(tmp_path / "report.html")
    assert result.returncode == 0 and not {"\x1b", "\x9b"} & set(result.stdout)
    assert not {"script", "img"} & set(page.tags) and "onerror" not in page.attributes
    assert (HOSTILE in page.text) == (leaf == HOSTILE)


@pytest.mark.parametrize("text, cause", [
    ("", "it is empty"),
    ("{", "not JSON: line 1"),
    ('{"throughput": []}', "not results that weft-rfc2544 wrote"),
    ('{"format": "weft-rfc2544", "version": 2}', "use a later Weft"),
])
def test_a_file_that_cannot_be_read_is_explained(tmp_path, text, cause):
    (tmp_path / "results.json").write_text(text)
    result = load(tmp_path / "results.json")
    assert result.returncode == 1 and cause in result.stderr


def test_min_rate_gives_an_exit_status():
    rows = json.loads(SAMPLE.read_text())["throughput"]
    for field, unit in ("fps", ""), ("fps", "fps"), ("mbps", "mbit"), ("percent", "%"):
        worst = min(row[field] for row in rows)
        assert load(SAMPLE, f"--min-rate={worst}{unit}").returncode == 0
        result = load(SAMPLE, f"--min-rate={worst * 1.01}{unit}")
        assert result.returncode == 3 and "below" in result.stderr
