# SPDX-License-Identifier: BSD-3-Clause
"""The running flag: every interleaving of its model, and the real code under ThreadSanitizer."""

import pytest

from harness import ROOT, run
from harness.spin import verify

pytestmark = pytest.mark.once

MODEL = "tests/unit/qdisc/running_flag.pml"
STRANDED, TWO_DRAINERS = "cons_tail==prod_head", "inside==1"


def test_one_drainer_and_nothing_stranded(tmp_path):
    assert verify(tmp_path, MODEL) is None


@pytest.mark.slow
@pytest.mark.parametrize("defect, fault", [
    ("NO_SECOND_LOOK", STRANDED),
    ("NO_OWNER", STRANDED),
    ("NO_LOOK_ON_ABANDON", STRANDED),
    ("NO_EXCHANGE", TWO_DRAINERS),
])
def test_the_model_finds_each_defect(tmp_path, defect, fault):
    assert fault in verify(tmp_path, MODEL, defect)


@pytest.mark.slow
def test_stress_under_thread_sanitizer(tmp_path):
    unit = ROOT / "tests/unit/qdisc"
    sources = [unit / "stress.c", unit / "rig.c", *(ROOT / "lib/qdisc").glob("*.c"),
               *(ROOT / f"lib/base/{name}.c" for name in ("error", "flow_hash", "memory", "rcu"))]
    flags = run("pkg-config --cflags --libs libdpdk cmocka").stdout.split()
    run(["gcc", "-fsanitize=thread", "-Wno-tsan", "-O1", "-g1", "-D_GNU_SOURCE",
         "-DALLOW_EXPERIMENTAL_API", "-DRTE_USE_C11_MEM_MODEL", f"-I{ROOT}/include",
         f"-I{ROOT}/lib", *sources, *flags, "-lm", "-o", tmp_path / "stress"], timeout=300)
    # DPDK reads the ring's tail there through a volatile, which TSan takes for a plain access.
    (tmp_path / "known").write_text("race:__rte_ring_rts_head_wait\n")
    # Older sanitizers cannot map their shadow under the address randomisation of newer kernels.
    run(["setarch", "--addr-no-randomize", tmp_path / "stress"], timeout=700,
        env={"TSAN_OPTIONS": f"suppressions={tmp_path}/known"})
