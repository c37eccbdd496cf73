"""What a container's runtime gives the router: CPUs, and devices in variables."""

import os
from pathlib import Path

import yaml

from harness import LINKS, ROOT, program, run
from harness.nics import modelled

A, B = LINKS[:2]


def test_every_thread_keeps_to_the_cpus_that_were_given(lab):
    """A cpuset reaches a process as its affinity mask, which unlike a cpuset it could leave."""
    cpu = max(os.sched_getaffinity(0))
    no_lcores = ["--no-pci", "--no-huge", "--no-shconf", "-m", 256]
    router = lab.router(A.config() + B.config(), eal=no_lcores,
                        command=["taskset", "-c", cpu, program("weft-l3fwd")])
    a, _ = lab.host(A), lab.host(B)
    a.ping(B.host4)
    assert [worker["cpu"] for worker in router.json("worker show")] == [cpu]
    threads = [int(task.name) for task in Path(f"/proc/{router.pid}/task").iterdir()]
    assert len(threads) > 2
    assert all(os.sched_getaffinity(thread) == {cpu} for thread in threads)


def start_with(lab, variables, config="", args=()):
    """On a machine of three modelled NICs, of which `variables` name the last two."""
    nics, options = lab.enter_context(modelled("ixgbe", "ixgbe", "ixgbe"))
    first, second = (nic.address for nic in nics[1:])
    eal = [*options["eal"][:-1], "--log-level=*:info"]  # 24.11 logs its probes only then
    router = lab.router(config, args=args, eal=eal,
                        env=options["env"] | variables(first, second))
    assert nics[0].address not in router.output
    assert router.output.index(first) < router.output.index(second)
    return router


def test_l3fwd_options_probe_only_the_plugins_devices(lab):
    router = start_with(lab, lambda *given: {"PCIDEVICE_EXAMPLE_COM_NIC": ",".join(given),
                                             "PCIDEVICE_EXAMPLE_COM_NIC_INFO": '{"a": 1}'},
                        args=["-p", "0x3"])
    assert [port["driver"] for port in router.json("port show")] == ["ixgbe", "ixgbe"]


def test_the_manifests_router_starts_on_the_plugins_devices(lab):
    config_map, deployment = yaml.safe_load_all((ROOT / "config/kubernetes.yaml").read_text())
    container, = deployment["spec"]["template"]["spec"]["containers"]
    names = ["PCIDEVICE_" + resource.upper().replace(".", "_").replace("/", "_")
             for resource in container["resources"]["limits"] if "/" in resource]
    router = start_with(lab, lambda *given: dict(zip(names, given)),
                        config_map["data"][Path(container["command"][-1]).name])
    name, *probe = container["readinessProbe"]["exec"]["command"]
    assert "ixgbe" in run([program(name), "--socket", router.socket, *probe]).stdout
