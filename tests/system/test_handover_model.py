# SPDX-License-Identifier: BSD-3-Clause
"""Checks the model of the queue hand-over with spin, and that each of its steps is needed."""

import subprocess
from pathlib import Path

import pytest

MODEL = Path(__file__).resolve().parents[1] / "unit/sched/handover.pml"


def verify(folder, *defines):
    for command in (["spin", *defines, "-a", MODEL], ["cc", "-DSAFETY", "-w", "-o", "pan", "pan.c"]):
        subprocess.run(command, cwd=folder, check=True, timeout=120)
    return subprocess.run(["./pan", "-m100000", "-w20"], cwd=folder, timeout=120,
                          capture_output=True, text=True).stdout


def test_every_interleaving_is_safe(tmp_path):
    report = verify(tmp_path)
    assert "errors: 0" in report
    assert "too small" not in report and "Search not completed" not in report


@pytest.mark.parametrize("step, fault", [
    ("GRACE", "assertion violated"),
    ("DRAIN", "assertion violated (packet==sent)"),
    ("WAKE", "invalid end state"),
])
def test_each_step_is_needed(tmp_path, step, fault):
    assert f"pan:1: {fault}" in verify(tmp_path, f"-DWITHOUT_{step}")
