"""GRO and GSO on what Linux's TCP really sends."""

import contextlib
import socket

import pytest

from harness import LINKS, program, run

A, B = LINKS[:2]
REPLAY = "tests/unit/replay"
ETH_P_ALL = 3
SO_RCVBUFFORCE = 33


def capture(lab, version):
    """The frames of a transfer, as its receiver gets them."""
    lab.router(A.config(static=True) + B.config(static=True))
    a, b = lab.host(A), lab.host(B)
    raw = lab.enter_context(b.socket(socket.AF_PACKET, socket.SOCK_RAW))
    with contextlib.suppress(PermissionError):  # a smaller buffer only makes a shorter capture
        raw.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 16 << 20)
    raw.bind((B.tap, ETH_P_ALL))
    a.transfer(b, B.host(version), 2 << 20)
    raw.setblocking(False)
    with contextlib.suppress(BlockingIOError):
        for _ in range(10000):
            frame, address = raw.recvfrom(2048)
            if address[2] == socket.PACKET_HOST and frame[23 if version == 4 else 20] == 6:
                yield frame


@pytest.mark.parametrize("version, tests", [(4, "*"), (6, "cutting*")])
def test_replay(lab, tmp_path, version, tests):
    frames = tmp_path / "frames"
    frames.write_bytes(b"".join(len(f).to_bytes(2, "big") + f for f in capture(lab, version)))
    output = run(f"{program(REPLAY)} {frames} '{tests}'").stdout
    assert "packets a merge" in output
    print(output)


@pytest.mark.parametrize("version", [4, 6])
def test_the_router_answers_a_fragmented_ping(lab, version):
    lab.router(A.config())
    assert "5008 bytes from" in lab.host(A).ping(A.router(version), "-s 5000")
