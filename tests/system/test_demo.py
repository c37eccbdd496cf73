"""The demo of usertools/run.sh, which must leave nothing behind however it ends."""

import contextlib
import os
import re
import signal
import uuid
from pathlib import Path

import pytest

from harness import BUILD, ROOT, ip, run, wait_for


@pytest.fixture
def demo(lab):
    mark = uuid.uuid4().hex

    def survivors():
        found = []
        for environment in Path("/proc").glob("[0-9]*/environ"):
            with contextlib.suppress(OSError):
                found += [environment.parent.name] * (mark.encode() in environment.read_bytes())
        return found

    def state():
        return ip("link show\nnetns list"), list(lab.folder.iterdir())

    before = state()
    process = lab.spawn(["env", "--default-signal", ROOT / "usertools/run.sh"],
                        env={"WEFT_BUILD": BUILD, "MARK": mark, "TMPDIR": lab.folder},
                        cwd=lab.folder, start_new_session=True)
    wait_for(survivors, "the demo to start")
    yield process
    wait_for(lambda: not survivors(), "every process of the demo to end")
    assert state() == before


def test_the_demo(demo):
    output = demo.wait(timeout=300)
    for router, bob in ("198.18.0.1", "198.18.1.2"), ("2001:2::1", "2001:2:0:1::2"):
        for line in f"bytes from {bob}:", f" 1  {router} ", f" 2  {bob} ", f"connected to {bob} ":
            assert line in output
    assert output.count("iperf Done.") == 2
    assert "nat: source becomes 198.18.1.1" in output and "2 sent, 2 received" in output
    assert not re.search(r"(?i)\b(warning|error|cannot)\b", output)
    assert "weftctl stage show" in output
    assert "Throughput." in output


def test_arguments_go_to_the_router_and_stdout_is_its_own():
    script = run([ROOT / "usertools/run.sh", "--version"], env={"WEFT_BUILD": BUILD}, timeout=300)
    assert script.stdout == run([BUILD / "apps/weft-l3fwd", "--version"]).stdout


@pytest.mark.parametrize("end, how", [(os.killpg, signal.SIGINT), (os.kill, signal.SIGKILL)],
                         ids=["Ctrl-C", "killed"])
def test_an_interrupted_demo(demo, end, how):
    demo.wait_for_output("iperf3 --client")
    end(demo.pid, how)
    demo.wait(status=-how)
