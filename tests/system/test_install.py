"""
Builds the Debian packages from a copy of the tree, installs that build into a prefix as well, and
deletes the copy. The packages go into overlays that only the test sees, which needs real root.
"""

import json
import os
import re
import shlex
import shutil
import socket
import types
from pathlib import Path

import pytest

import test_examples
import test_gateway
from harness import DEADLINE, LINKS, ROOT, eal_options, run
from harness.router import Commands

pytestmark = [pytest.mark.slow, pytest.mark.install]

A, B = LINKS[:2]
PROGRAMS = "weft-l3fwd", "weftctl", "weft-rfc2544", "weft-setup"
BUILD_DEADLINE = 1800


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    tree, prefix = folder / "weft", folder / "prefix"
    listing = run(["git", "-c", f"safe.directory={ROOT}", "ls-files", "--cached", "--others",
                   "--exclude-standard"], cwd=ROOT).stdout
    for name in listing.splitlines():
        if (ROOT / name).is_file():
            (tree / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, tree / name)
    run("dpkg-buildpackage --build=binary --no-sign", cwd=tree, timeout=BUILD_DEADLINE,
        env={"DEB_BUILD_OPTIONS": "noautodbgsym", "DEB_CFLAGS_APPEND": "-g0"})
    build, = tree.glob("obj-*")
    run(["meson", "configure", build, f"--prefix={prefix}", "--libdir=lib"])
    run(["meson", "install", "-C", build], timeout=BUILD_DEADLINE)
    shutil.rmtree(tree)
    return types.SimpleNamespace(prefix=prefix, packages=sorted(folder.glob("*.deb")))


def compile_in(folder, prefix, options=""):
    run(["sh", "-c", f"cc *.c $(pkg-config {options} --cflags --libs weft)"], cwd=folder,
        env={"PKG_CONFIG_PATH": prefix / "lib/pkgconfig"}, timeout=BUILD_DEADLINE)
    return folder / "a.out"


@pytest.fixture
def example(built):
    return lambda name: ["env", f"LD_LIBRARY_PATH={built.prefix}/lib",
                         compile_in(built.prefix / "share/doc/weft/examples" / name, built.prefix)]


test_the_forwarder_routes = test_examples.test_the_forwarder_routes
test_the_stage_drops_what_it_should = test_examples.test_the_stage_drops_what_it_should
test_the_accounting_module_works = test_examples.test_the_accounting_module_is_like_a_built_in_one
test_the_load_balancer_works = (
    test_examples.test_the_load_balancer_keeps_connections_while_backends_come_and_go)
test_the_echo_service_answers = test_examples.test_the_echo_service_answers
test_the_gateway_talks_to_linux_vxlan = test_examples.test_the_gateway_talks_to_linux_vxlan


def test_a_static_program_needs_neither_weft_nor_dpdk(lab, built):
    forwarder = compile_in(built.prefix / "share/doc/weft/examples/forwarder", built.prefix,
                           "--static")
    assert not re.search("libweft|librte", run(["readelf", "--dynamic", forwarder]).stdout)
    test_the_forwarder_routes(lab, lambda name: [forwarder])


def test_the_ebpf_samples_build_and_load(built, tmp_path):
    samples = list(built.prefix.glob("share/doc/weft/examples/ebpf/*.bpf.c"))
    assert samples
    for sample in samples:
        run(["clang", "-O2", "-target", "bpf", "-mcpu=v2", f"-I{built.prefix}/include", "-c",
             sample, "-o", tmp_path / "sample.o"])
        run([built.prefix / "bin/weft-l3fwd", "--check", "-e", "port add p0 net_null0",
             "-e", f"bpf attach p0 {tmp_path}/sample.o"])


def test_the_installed_programs_run(lab, built):
    programs = built.prefix / "bin"
    router = lab.router(A.config() + B.config(), command=[programs / "weft-l3fwd"])
    a, b = lab.host(A), lab.host(B)
    a.transfer(b, B.host6)
    route = run([programs / "weftctl", "--socket", router.socket, "--json",
                 f"route get {B.host4}"])
    assert json.loads(route.stdout)["dev"] == B.port
    assert "Throughput" in run([programs / "weft-rfc2544", "--load",
                                Path(__file__).with_name("rfc2544-v1.json")]).stdout
    assert "vfio-pci" in run([programs / "weft-setup", "--help"]).stdout


def complete(built, *words):
    script = (f"source {built.prefix}/share/bash-completion/completions/{words[0]}\n"
              f"COMP_WORDS=({shlex.join(words)}) COMP_CWORD={len(words) - 1}\n"
              f"$(complete -p {words[0]} | grep -o '_weft[a-z_]*'); echo ${{COMPREPLY[@]}}")
    return set(run(["bash", "-c", script],
                   env={"PATH": f"{built.prefix}/bin:{os.environ['PATH']}"}).stdout.split())


def test_bash_completes_each_program(built):
    assert complete(built, "weftctl", "nei") == {"neighbor"}
    assert complete(built, "weft-l3fwd", "--ru") == {"--rule_ipv4", "--rule_ipv6"}
    assert complete(built, "weft-rfc2544", "--right-d") == {"--right-dut", "--right-dut-mac"}
    assert complete(built, "weft-setup", "") == {"status", "bind", "unbind", "hugepages", "check",
                                                 "selftest"}
    assert complete(built, "weft-setup", "bind", "--f") == {"--force"}


@pytest.mark.parametrize("name", PROGRAMS)
def test_the_manual_page_has_every_option(built, name):
    page = run(["man", "--warnings", "--no-hyphenation", "--manpath", built.prefix / "share/man",
                name], env={"LC_ALL": "C", "MANWIDTH": 1000})
    assert not page.stderr
    topics = complete(built, name, "") if name == "weft-setup" else ()
    usage = "".join(run([built.prefix / "bin" / name, *topic, "--help"]).stdout
                    for topic in [(), *zip(topics)])
    option = re.compile(r"(?<![\w-])--?[a-zA-Z][\w-]*")
    missing = set(option.findall(usage)) - set(option.findall(page.stdout))
    assert missing <= {"--left-X", "--right-X"}


# With /run empty, the packages' scripts see no service manager to talk to.
PRIVATE_MACHINE = """
    mount -t tmpfs scratch "$1"
    for folder in /usr /etc /var; do
        mkdir "$1$folder" "$1$folder.work"
        mount -t overlay -o "lowerdir=$folder,upperdir=$1$folder,workdir=$1$folder.work" \\
            overlay $folder
    done
    mount -t tmpfs run /run
    mount -t tmpfs gone "$2"
    echo mounted
    exec sleep infinity
"""


class Machine(Commands):
    """A private view of this machine, with the packages installed."""

    def __init__(self, lab, packages):
        (lab.folder / "scratch").mkdir()
        holder = lab.spawn(["unshare", "--mount", "--propagation=private", "sh", "-ec",
                            PRIVATE_MACHINE, "sh", lab.folder / "scratch", ROOT])
        holder.wait_for_output("^mounted$")
        self.lab, self.inside = lab, ["nsenter", f"--mount=/proc/{holder.pid}/ns/mnt"]
        # Container images often tell dpkg to leave the documentation out.
        self.shell(shlex.join(["dpkg", "--path-include=*", "--install", *map(str, packages)]))
        self.unit = dict(re.findall(r"^(\w+)=-?(.*)",
                                    self.shell("cat /lib/systemd/system/weft.service"), re.M))

    def shell(self, script, **options):
        return run([*self.inside, "sh", "-ec", script], timeout=BUILD_DEADLINE, **options).stdout

    def weftctl(self, *arguments):
        return run([*self.inside, "weftctl", *arguments], check=False)

    def command(self, name):
        """What systemd would run for this line of the unit."""
        return [*self.inside, "sh", "-c",
                f"set -a; . {self.unit['EnvironmentFile']}; exec {self.unit[name]}"]

    def start(self, config):
        """Adds commands to the service's file, and starts it as systemd would."""
        assert self.unit["Type"] == "notify"
        self.shell("cat >>/etc/weft/weft.conf", input=config)
        self.shell(f"cat >>{self.unit['EnvironmentFile']}",
                   input=f"EAL_OPTIONS='{' '.join(map(str, eal_options()))}'\n")
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
            manager.bind("\0weft-notify")
            manager.settimeout(DEADLINE)
            self.service = self.lab.spawn(self.command("ExecStart"),
                                          env={"NOTIFY_SOCKET": "@weft-notify"})
            assert manager.recv(100) == b"READY=1"
        return self


@pytest.fixture
def machine(lab, built):
    return Machine(lab, built.packages)


def test_the_packages_install_and_the_service_routes(lab, machine):
    shell = machine.shell
    assert shell("systemd-analyze verify weft.service 2>&1") == ""
    assert shell("find /etc/systemd -name weft.service") == "", "it must not enable itself"
    shell("weft-l3fwd --check -f /etc/weft/weft.conf; weft-setup --help; man -w weftctl\n"
          "cd /usr/share/doc/weft/examples/stage; cc *.c $(pkg-config --cflags --libs weft)\n"
          "./a.out 2>&1 | grep expected; rm a.out")

    machine.start(A.config() + B.config())
    a, b = lab.host(A), lab.host(B)
    a.transfer(b, B.host4)
    assert machine.stats()["ports"][B.port]["tx_packets"] > 0
    machine.service.stop()

    assert shell("dpkg-query --show --showformat='weft-l3fwd ${Version}\n' weft") == \
        shell("weft-l3fwd --version")
    shell("dpkg --purge weft libweft-dev libweft0; test ! -e /etc/weft -a ! -e /usr/share/weft")


def test_the_service_runs_the_gateway_and_reloads(lab, machine):
    sample = machine.shell("cat /usr/share/doc/weft/config/gateway.conf")
    gateway = test_gateway.Gateway(lab, sample, machine.start)
    test_gateway.test_hosts_learn_their_prefix_and_reach_the_internet(gateway, "home")
    test_gateway.test_only_the_server_is_open(gateway)

    def connections():
        return {(row["src"], row["dst"]) for row in machine.json("conntrack show dport 80")}

    before = connections()
    machine.shell("sed -i 's/dport 443/dport 22/' /etc/weft/weft.conf")
    run(machine.command("ExecReload"))
    assert before and connections() == before
    assert gateway.connect("wan", test_gateway.PUBLIC, "home", 22) == test_gateway.host("wan")

    running = machine.ctl("config show")
    machine.shell("sed -i 's/^nat add dnat/nat add dmat/; /^qdisc/d' /etc/weft/weft.conf")
    refused = run(machine.command("ExecReload"), check=False)
    assert refused.returncode == 1 and re.search(r"/etc/weft/weft.conf:\d+: ", refused.stderr)
    assert machine.ctl("config show") == running
    machine.service.stop()
