"""
Cuts the test run off from the network, and offers the fixtures that every test shares.

Here, unlike in system/, pytest finds this file before it starts its parallel workers. They have
threads, so they could not make the user namespace that an ordinary user needs.
"""

import pytest

pytest.register_assert_rewrite("harness", "conformance")

from harness import Lab, isolate  # noqa: E402

# Before any test is imported: Scapy looks at the interfaces as it loads.
isolate()


@pytest.fixture
def lab():
    with Lab() as fresh:
        yield fresh
