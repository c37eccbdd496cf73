"""`weft-setup selftest`, on modelled NICs and on virtual ports."""

import contextlib
import os
import re
import shlex
import threading

import pytest

from harness import ip
from harness.nics import modelled
from harness.process import ROOT, program, run

CHECKS = ("link", "unicast", "second MAC", "multicast", "VLAN", "jumbo", "RSS", "interrupts",
          "steering", "restart", "rate")


def selftest(lab, *arguments, env=None):
    """Returns the process, and each check's verdicts from A to B and from B to A."""
    # Only the C program may get the models' library, so a script stands in for it.
    script = lab.folder / "weft-selftest"
    settings = [f"{name}={value}" for name, value in (env or {}).items()]
    command = shlex.join(["env", *settings, str(program("usertools/weft-selftest"))])
    script.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    script.chmod(0o755)
    done = run([ROOT / "usertools/weft-setup", "selftest", *arguments], check=False, timeout=300,
               env={"PATH": f"{lab.folder}:{os.environ['PATH']}"})
    print(done.stdout, done.stderr)
    verdicts = {}
    for name, verdict in re.findall(r"^(.*?) +[AB] to [AB] +(\S+)", done.stdout, re.MULTILINE):
        verdicts.setdefault(name, []).append(verdict)
    return done, verdicts


def all_ok(**exceptions):
    return {name: [exceptions.get(name, "ok")] * 2 for name in CHECKS}


def carry(nics, damage):
    """Plays the cable until the program ends. It sends frames singly, as rings may be busy."""
    with contextlib.suppress(AssertionError, OSError):
        while True:
            for source, target in nics, reversed(nics):
                for frame in filter(None, map(damage, source.drain())):
                    target.send(frame)


def on_models(lab, *pmds, damage=lambda frame: frame):
    nics, options = lab.enter_context(modelled(*pmds))
    cable = threading.Thread(target=carry, args=(nics, damage), daemon=True)
    cable.start()
    eal = " ".join(map(str, options["eal"]))
    result = selftest(lab, *(nic.address for nic in nics), f"--eal={eal}", env=options["env"])
    cable.join()
    return result


@pytest.mark.parametrize("pmds", [("ixgbevf", "i40e"),
                                  pytest.param(("ixgbe", "sfc"), marks=pytest.mark.slow)])
def test_sound_nics_pass_every_check(lab, pmds):
    done, verdicts = on_models(lab, *pmds)
    assert verdicts == all_ok()
    assert done.returncode == 0 and "no check failed" in done.stdout
    for name, pmd in zip("AB", pmds):
        assert re.search(rf"^{name}: .*driver {pmd} ", done.stdout, re.MULTILINE)


@pytest.mark.slow
def test_each_fault_fails_its_own_check(lab):
    def damage(frame):
        if frame[12:14] == b"\x81\x00":
            return frame[:12] + frame[16:]
        return None if len(frame) > 4000 or frame[:2] == b"\x33\x33" else frame

    done, verdicts = on_models(lab, "ixgbe", "i40e", damage=damage)
    assert verdicts == all_ok(VLAN="FAILED", jumbo="FAILED", multicast="FAILED")
    assert "0 lost and 2 altered" in done.stdout and "2 lost and 0 altered" in done.stdout
    assert done.returncode == 1 and "6 checks failed" in done.stdout
    assert "The end of DPDK's log" in done.stdout


@pytest.mark.soak
def test_without_a_cable_it_stops_at_the_link(lab):
    done, verdicts = on_models(lab, "ixgbe", "i40e", damage=lambda frame: None)
    assert verdicts == {"link": ["FAILED"] * 2} and done.returncode == 1


def test_virtual_ports_lack_some_features_and_pass(lab):
    ip("link add left up type veth peer name right")
    ip("link set right up")
    done, verdicts = selftest(lab, "net_af_packet0,iface=left", "net_af_packet1,iface=right")
    assert verdicts == all_ok(**dict.fromkeys(("jumbo", "RSS", "interrupts", "steering"), "n/a"))
    assert done.returncode == 0 and "--no-pci" in done.stdout


def test_a_device_that_does_not_start_is_reported(lab):
    done, verdicts = selftest(lab, "net_null0", "net_af_packet0,iface=absent0")
    assert done.returncode == 1 and not verdicts
    assert re.search(r"start +FAILED +port B: .*no interface 'absent0'", done.stdout)
    assert "named twice" in selftest(lab, "net_null0", "net_null0")[0].stderr
