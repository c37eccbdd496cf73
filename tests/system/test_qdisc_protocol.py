# SPDX-License-Identifier: BSD-3-Clause
"""The running flag: every interleaving of its model. .ci/races checks the real code."""

import pytest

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
    ("NO_RETRY_AFTER_BORROWER", STRANDED),
    ("NO_EXCHANGE", TWO_DRAINERS),
])
def test_the_model_finds_each_defect(tmp_path, defect, fault):
    assert fault in verify(tmp_path, MODEL, defect)
