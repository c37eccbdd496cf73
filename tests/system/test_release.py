"""
What was written against release 0.1.0 keeps working: programs, saved configurations, and scripts
that read JSON. release-0.1.0/README.md says how that release's files were made.
"""

import json
import re
import tarfile
from pathlib import Path

import pytest

import test_examples
from harness import BUILD, LINKS, Lab, program, run, wait_for
from test_json import fields_of

RELEASE = Path(__file__).with_name("release-0.1.0")
SAVED = (RELEASE / "saved.conf").read_text()
FIELDS = json.loads((RELEASE / "fields.json").read_text())
A, B = LINKS[:2]

# A program that is built without the sanitizers cannot load a library that has them.
pytestmark = pytest.mark.once


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    with tarfile.open(RELEASE / "sources.tar.gz") as archive:
        archive.extractall(folder)
    return folder


def build(sources, folder):
    """Compiles a program against the release's headers, and links it to today's libweft.so."""
    flags = run("pkg-config --cflags --libs libdpdk").stdout.split()
    run(["cc", "-D_GNU_SOURCE", "-DALLOW_EXPERIMENTAL_API", f"-I{sources}/include",
         *(sources / folder).glob("*.c"), program("./libweft.so"),
         f"-Wl,-rpath,{BUILD}", *flags, "-o", sources / folder / "a.out"], timeout=300)
    assert "[libweft.so.0]" in run(["readelf", "--dynamic", sources / folder / "a.out"]).stdout
    return [sources / folder / "a.out"]


@pytest.fixture
def example(sources):
    return lambda name: build(sources, f"examples/{name}")


@pytest.mark.slow
@pytest.mark.parametrize("check", [
    test_examples.test_the_forwarder_routes, test_examples.test_the_stage_drops_what_it_should,
    test_examples.test_the_echo_service_answers,
    test_examples.test_the_gateway_talks_to_linux_vxlan])
def test_its_examples_run(lab, example, check):
    check(lab, example)


@pytest.mark.slow
def test_its_router_runs(lab, sources):
    lab.router(A.config() + B.config(), command=build(sources, "apps/l3fwd"))
    a, b = lab.host(A), lab.host(B)
    for version in 4, 6:
        a.transfer(b, B.host(version))


def start_saved(lab, sources, config=SAVED, **options):
    """Starts a router with the saved configuration, and gives each `show` something to list."""
    run(["clang", "-O2", "-target", "bpf", "-mcpu=v2", "-I", sources / "include", "-c",
         sources / "examples/ebpf/by_source.bpf.c", "-o", lab.folder / "by_source.o"])
    router = lab.router(config.replace("FOLDER", str(lab.folder)), workers=2, **options)
    router.ctl(f"capture add {lab.folder}/frames count 1")
    router.ctl("trace add 200")
    wait_for(lambda: any("reason" in packet and packet["stages"]
                         for packet in router.json("trace show")))
    return router


@pytest.fixture(scope="module")
def router(sources):
    with Lab() as lab:
        started = start_saved(lab, sources)
        yield started
        started.ctl("port del p0")  # A null port receives even when it is down.


def test_its_saved_configuration_loads_whole(router):
    shown = re.sub(r"\S+(?=/by_source.o)", "FOLDER", router.ctl("config show"))
    assert set(SAVED.splitlines()) - set(shown.splitlines()) == set()


@pytest.mark.parametrize("command", FIELDS)
def test_its_json_fields_remain(router, command):
    assert set(FIELDS[command].split()) - fields_of(router.json(command)) == set()
