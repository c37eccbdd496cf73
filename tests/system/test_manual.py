"""Runs the samples of the manual, taken from its text. doc/testing.md has the rules."""

import collections
import os
import pickle
import re
import shutil
import textwrap

import pytest

from harness import BUILD, ROOT, run, sysctl
from harness.linux_router import linux_router
from harness.nics import modelled
from harness.process import LEAK_REPORT
from mock_machine import MockMachine

# By page and first words.
NOT_RUN = {
    ("README.md", "usertools/run.sh  "): "test_demo.py runs the one, and the other runs this file",
    ("benchmarks.md", "usertools/install.sh bench"): "needs hugepages and an idle machine",
    ("deployment.md", "usertools/install.sh build"): "installs; test_install.py does the like",
    ("deployment.md", "sudo systemctl"): "needs systemd; test_install.py runs the unit's command",
    ("embedding.md", "usertools/install.sh build"): "installs; test_install.py does the like",
    ("getting-started.md", "alice 198.18.0.2"): "a picture",
    ("nic-setup.md", "usertools/weft-setup selftest"): "needs a cable; test_selftest.py has one",
    ("policies.md", "sudo tests/bench"): "needs hugepages and an idle machine",
    ("rfc2544.md", "left 198.18.0.2"): "a picture",
    ("rfc2544.md", "sudo weft-rfc2544"): "needs a NAT; test_rfc9693.py has some",
    ("scale-out.md", "+-- p0"): "a picture",
    ("testing.md", ".ci/sanitize"): ".ci/run does the like",
}

# What a page takes to be running already.
EMPTY, TAPS = "weft-l3fwd -e 'icmp show'", "weft-l3fwd -f config/taps.conf"
SETTINGS = {
    "bonds.md": TAPS,
    "bridges.md": TAPS,
    "commands.md": TAPS,
    "configuration.md": TAPS,
    "deployment.md": TAPS,
    "ebpf.md": TAPS,
    "filters.md": TAPS,
    "firewall.md": TAPS,
    "linux-daemons.md": EMPTY,
    "linux-mirror.md": EMPTY,
    "monitoring.md": TAPS,
    "nat.md": TAPS,
    "policies.md": "weft-l3fwd -l 0-3 -- -e 'port add p0 0000:03:00.0 queues 4' "
                   "-e 'port add p1 0000:03:00.1'",
    "qdiscs.md": "weft-l3fwd -f config/two-ports.conf",
    "routing.md": EMPTY,
    "scale-out.md": TAPS,
    "tracing.md": f"""{TAPS}; ip netns add host; ip link set weft0 up netns host
        ip -n host address add 198.18.0.9/24 dev weft0; ip -n host route add default via 198.18.0.1
        ip netns exec host ping -c 1 -i 0.2 -w 30 198.18.0.1""",
    "virtual-ports.md": EMPTY,
    "vrfs.md": EMPTY,
    "vxlan.md": TAPS,
    "weftctl.8": EMPTY,
}

NICS = "0000:03:00.0", "0000:03:00.1"
PRIVATE = "unshare", "--mount", "--pid", "--mount-proc", "--kill-child"
PAGES = {path.name: path for pattern in ("README.md", "doc/*.md", "doc/man/*")
         for path in sorted(ROOT.glob(pattern))}

Block = collections.namedtuple("Block", "page line kind file text")


def blocks_of(page):
    """Its fenced blocks, or the examples of a man page."""
    text = PAGES[page].read_text()
    if not page.endswith(".md"):
        text = re.sub(r"^\.EX$", "```sh", re.sub(r"^\.EE$", "```", text, flags=re.M), flags=re.M)
        text = text.replace(r"\-", "-").replace(r"\e", "\\")
    for fence in re.finditer(r"^ *(```+|~~~+)(\S*) *(.*)\n((?:.*\n)*?) *\1$", text, re.M):
        yield Block(page, text.count("\n", 0, fence.start()) + 1, fence[2], fence[3],
                    textwrap.dedent(fence[4]))


def excuse(block):
    return next((key for key in NOT_RUN
                 if key[0] == block.page and block.text.lstrip().startswith(key[1])), None)


BLOCKS = [block for page in PAGES for block in blocks_of(page)]
EXCUSED = [block for block in BLOCKS if excuse(block)]
QUOTED = [block for block in BLOCKS if block.kind == "c" and not block.file]
PYTHON = [block for block in BLOCKS if block.kind == "python"]
# So a block of an unknown kind lands here, and fails.
TYPED = [block for block in BLOCKS if block not in EXCUSED + QUOTED + PYTHON]


def place(block):
    return f"{block.page}:{block.line}"


def steps(block):
    """Shell commands, each with the output that the page shows for it."""
    if block.file:
        assert any(block.file in other.text for other in TYPED if other.page == block.page), \
            f"{place(block)}: no sample uses {block.file}"
        return [(f"cat >{block.file} <<'END'\n{block.text}END", "")]
    if block.kind == "weft":
        return [(f"weftctl -f - <<'END'\n{block.text}END", "")]
    if block.kind == "sh":
        return [(block.text.replace(" && ", "; "), "")]  # `set -e` overlooks the left of &&
    assert block.kind == "console" and block.text.startswith("$ "), \
        f"{place(block)}: no test knows this kind of block; see doc/testing.md"
    return re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block.text, re.M)


def shape(output):
    """Its lines, but for the width of blanks and the values of numbers."""
    return [re.sub(r"\d+", "0", line).split() for line in output.strip().splitlines()]


class Session:
    """A folder that looks like a checkout, on a machine with two NICs."""

    def __init__(self, lab):
        self.folder = lab.folder
        nics, options = lab.enter_context(modelled("i40e", "i40e"))
        left, right = (nic.address for nic in nics)
        self.swaps = {NICS[0]: left, NICS[1]: right, "/etc/weft/": "etc/",
                      "/usr/share/doc/weft/": ""}
        self.env = options["env"] | {
            "LD_PRELOAD": "", "MODELS": options["env"]["LD_PRELOAD"], "LEFT": left, "RIGHT": right,
            "ROOT": ROOT, "BUILD": BUILD, "CPUS": ",".join(map(str, os.sched_getaffinity(0))),
            "PKG_CONFIG_PATH": BUILD / "meson-uninstalled", "CPATH": ROOT / "include",
            "USER": "root", "RUNTIME_DIRECTORY": "/run", "WEFT_SOCKET": "/run/dpdk/rte/weft.sock"}

        for name in "config", "examples", "include":
            shutil.copytree(ROOT / name, self.folder / name)
        for path in self.folder.glob("config/*.conf"):
            path.write_text(self.adapt(path.read_text()))
        (self.folder / "etc").mkdir()
        shutil.copy(ROOT / "debian/weft.conf", self.folder / "etc")

        machine = MockMachine(self.folder / "machine", capsys=None)
        for n, nic in enumerate(nics):
            machine.add(nic.address, interface=f"ens1f{n}", group=n)
        (self.folder / "machine.pickle").write_bytes(pickle.dumps(machine))
        linux_router(lab)
        sysctl("ipv6/conf/default/disable_ipv6", 0)

    def adapt(self, text):
        for documented, ours in self.swaps.items():
            text = text.replace(documented, ours)
        return text

    def follow(self, blocks, setting=""):
        """Types the blocks into one shell. A command with output to show may fail."""
        script, expected = [setting], {}
        for block in blocks:
            script.append(f"sample={place(block)}")
            for command, shown in steps(block):
                if shown:
                    output = self.folder / f"{place(block)}.{len(script)}"
                    command, expected[output] = f"{command} &>{output} || :", self.adapt(shown)
                script.append(command)
        text = self.adapt("\n".join(['source "$0"', *script, "stop_router"]))
        shell = run([*PRIVATE, "bash", "-c", text, ROOT / "tests/system/harness/stand-ins.sh"],
                    check=False, cwd=self.folder, env=self.env, timeout=300)
        if shell.returncode != 0 or LEAK_REPORT in shell.stderr:
            raise AssertionError(shell.stdout + shell.stderr)
        for output, shown in expected.items():
            assert shape(output.read_text()) == shape(shown), \
                f"{output.stem} printed:\n{output.read_text()}"


@pytest.mark.parametrize("page", sorted({block.page for block in TYPED}))
def test_a_reader_can_follow(lab, page):
    Session(lab).follow([block for block in TYPED if block.page == page], SETTINGS.get(page, ""))


@pytest.mark.parametrize("kind, text, complaint", [
    ("weft", "route add default vai 198.18.1.9\n", "unknown word 'vai'"),
    ("sh", "weftctl route dell default && weftctl route show\n", "page:1: failed"),
    ("sh", "weft-l3fwd --no-such-option\n", "unrecognized option"),
    ("sh", "usertools/weft-setup bind 0000:09:00.0\n", "not a PCI NIC"),
    ("sh", "sudo true; sudo uname\n", "uname has no stand-in"),
    ("console", "$ weftctl --version\nweft 0.1.0\n", "page:1 printed"),
    ("yaml", "a: b\n", "no test knows this kind"),
])
def test_a_wrong_sample_fails(lab, kind, text, complaint):
    with pytest.raises(AssertionError, match=complaint):
        Session(lab).follow([Block("page", 1, kind, "", text)], EMPTY if kind == "weft" else "")


@pytest.mark.parametrize("block", QUOTED, ids=place)
def test_c_is_quoted_from_the_examples(block):
    """test_examples.py runs those."""
    assert any(text in path.read_text() for path in ROOT.glob("examples/*/*.c")
               for text in (block.text, textwrap.indent(block.text, "\t")))


@pytest.mark.parametrize("block", PYTHON, ids=place)
def test_python_is_a_test_that_passes(lab, block):
    names = {}
    exec(block.text, names)
    test, = (value for name, value in names.items() if name.startswith("test_"))
    test(lab)


def test_each_excuse_is_for_one_block():
    assert sorted(map(excuse, EXCUSED)) == sorted(NOT_RUN)


@pytest.mark.parametrize("block", [block for block in EXCUSED if block.kind != "text"], ids=place)
def test_what_is_not_run_parses_and_names_real_scripts(block):
    run("bash -n", input=block.text)
    calls = re.findall(r"((?:usertools|tests|\.ci)/[\w./-]+)([^#\n]*)", block.text)
    for script, arguments in calls:
        assert os.access(ROOT / script, os.X_OK), script
        if script.endswith(".py"):
            for option in re.findall(r" (--?[a-z][\w-]*)", arguments):
                assert f'"{option}"' in (ROOT / script).read_text(), f"{script} {option}"


@pytest.mark.parametrize("page", [page for page in PAGES if page.endswith(".md")])
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", PAGES[page].read_text()):
        target = PAGES[page].parent / (name or page)
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]
