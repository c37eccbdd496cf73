"""The wire benchmark: that it finds faults, and finds none in Weft. No speed is judged."""

import sys

import pytest

from harness import ROOT, program, wait_for

sys.path.insert(0, str(ROOT / "tests/bench/wire"))

import cases  # noqa: E402
import churn  # noqa: E402
import compare  # noqa: E402
import deployed  # noqa: E402
import tables  # noqa: E402


@pytest.fixture(autouse=True)
def brief_runs(lab, monkeypatch):
    for name, value in (("WIRE_SECONDS", "0.1"), ("WIRE_WARMUP", "0"),
                        ("RUNTIME_DIRECTORY", str(lab.folder)),
                        ("ASAN_OPTIONS", "verify_asan_link_order=0")):
        monkeypatch.setenv(name, value)


def checked(run, options, *arguments):
    def checked_run():
        report = run(f"{program('weft-l3fwd')} {options}", *arguments, compare.NO_HUGEPAGES)
        return report["checked"] and report
    return wait_for(checked_run, "a run that had some CPU time")


def wire(workload, options=""):
    return checked(compare.run, options, compare.prepared(workload))


def deploy(case, options=""):
    return checked(deployed.run, options, case, deployed.prepared(case)[0])


@pytest.mark.parametrize("options", ["", "--portable"])
@pytest.mark.parametrize("workload", ["ip4-dirty", "dual-stack"])
def test_weft_neither_misroutes_nor_reorders(workload, options):
    report = wire(workload, options)
    assert (report["wrong"], report["reordered"]) == (0, 0)


def test_a_wrong_next_hop_is_found():
    report = wire("ip4-pair", "--eth-dest=0,02:00:00:00:00:77 --eth-dest=1,02:00:00:00:00:77")
    assert report["wrong"] and compare.is_faulty(report, "ip4-pair")


@pytest.mark.parametrize("case", [
    pytest.param(name, marks=pytest.mark.soak)
    if name in (*cases.WITH_FULL_TABLE, "bridge-1m", "nat-million", "nat-new")
    else name if name in ("vlans6", "ecmp", "acl") else pytest.param(name, marks=pytest.mark.slow)
    for name in cases.CASES])
def test_deployed_cases_are_routed_as_stamped(case):
    report = deploy(case)
    assert report["wrong"] == 0 and (report["reordered"] == 0 or case == "shaped")
    assert report["lost"] < 0.5, "the case's traffic does not fit its commands"


@pytest.mark.parametrize("route", ["lladdr 02:00:00:00:00:00 dev p0.2",
                                   "lladdr 02:00:00:00:01:00 dev p0.1"], ids=["tag", "gateway"])
def test_a_wrong_tag_or_gateway_is_found(route):
    report = deploy("vlans", f"-e 'route replace 198.18.0.0/24 {route}'")
    assert report["wrong"] and deployed.is_faulty(report, "vlans")


def test_an_untranslated_source_is_found(monkeypatch):
    monkeypatch.setenv("WIRE_TRANSLATED", "1")
    report = deploy("acl")
    assert report["wrong"] > report["checked"] / 2


@pytest.mark.soak
@pytest.mark.parametrize("workload", ["ip4-full", "ip6-full"])
def test_full_tables(workload):
    report = wire(workload)
    assert (report["wrong"], report["reordered"]) == (0, 0)


@pytest.mark.slow
def test_route_changes_misroute_nothing(monkeypatch):
    def busy_run():
        report, files = churn.measure(program("weft-l3fwd"), compare.NO_HUGEPAGES)
        return report["checked"] and files and report

    monkeypatch.setenv("WIRE_SECONDS", "3")
    report = wait_for(busy_run, "a run that had some CPU time")
    assert (report["wrong"], report["reordered"]) == (0, 0)


def test_a_generated_table_depends_on_its_seed_alone():
    prefixes = tables.generate(128, seed=1)
    assert len(set(prefixes)) == sum(tables.LENGTHS[128].values())
    assert all(network % (1 << 128 - length) == 0 for network, length in prefixes)
    assert prefixes == tables.generate(128, seed=1) != tables.generate(128, seed=2)
