"""The wire benchmark: that it finds faults, and finds none in Weft. No speed is judged."""

import sys

import pytest

from harness import ROOT, program, wait_for

sys.path.insert(0, str(ROOT / "tests/bench/wire"))

import churn  # noqa: E402
import compare  # noqa: E402
import tables  # noqa: E402


@pytest.fixture
def wire(lab, monkeypatch):
    for name, value in (("WIRE_SECONDS", "0.2"), ("WIRE_WARMUP", "0"),
                        ("RUNTIME_DIRECTORY", str(lab.folder)),
                        ("ASAN_OPTIONS", "verify_asan_link_order=0")):
        monkeypatch.setenv(name, value)

    def run(workload, options=""):
        def checked_run():
            report = compare.run(f"{program('weft-l3fwd')} {options}", compare.prepared(workload),
                                 compare.NO_HUGEPAGES)
            return report["checked"] and report
        return wait_for(checked_run, "a run that had some CPU time")
    return run


@pytest.mark.parametrize("options", ["", "--portable"])
@pytest.mark.parametrize("workload", ["ip4-dirty", "dual-stack"])
def test_weft_neither_misroutes_nor_reorders(wire, workload, options):
    report = wire(workload, options)
    assert (report["wrong"], report["reordered"]) == (0, 0)


def test_a_wrong_next_hop_is_found(wire):
    report = wire("ip4-pair", "--eth-dest=0,02:00:00:00:00:77 --eth-dest=1,02:00:00:00:00:77")
    assert report["wrong"] and compare.is_faulty(report, "ip4-pair")


@pytest.mark.slow
@pytest.mark.parametrize("workload", ["ip4-full", "ip6-full"])
def test_full_tables(wire, workload):
    report = wire(workload)
    assert (report["wrong"], report["reordered"]) == (0, 0)


@pytest.mark.slow
def test_route_changes_misroute_nothing(wire, monkeypatch):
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
