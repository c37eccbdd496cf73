"""Checks the model of the queue hand-over with spin, and that each of its steps is needed."""

import pytest

from harness.spin import verify

pytestmark = pytest.mark.once

MODEL = "tests/unit/sched/handover.pml"


def test_every_interleaving_is_safe(tmp_path):
    assert verify(tmp_path, MODEL) is None


@pytest.mark.parametrize("step, fault", [
    ("GRACE", "assertion violated"),
    ("DRAIN", "assertion violated (packet==sent)"),
    ("WAKE", "invalid end state"),
])
def test_each_step_is_needed(tmp_path, step, fault):
    assert fault in verify(tmp_path, MODEL, f"WITHOUT_{step}")
