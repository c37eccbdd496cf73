"""Running programs, and waiting for things to happen."""

import os
import re
import shlex
import signal
import subprocess
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ.get("WEFT_BUILD", ROOT / "build")).resolve()

# Seconds that anything may take. Only a failing test waits this long.
DEADLINE = 60

SANITIZER_REPORT = re.compile(r"(ERROR|WARNING): \w+Sanitizer|runtime error:")
LEAK_REPORT = "never came back to the pools"
os.environ["LSAN_OPTIONS"] = \
    f"suppressions='{Path(__file__).with_name('foreign-leaks.txt')}':print_suppressions=0"


def program(name):
    """A program of the build: "weftctl", or a path such as "tests/bench/bench-fib"."""
    path = BUILD / name if "/" in name else BUILD / "apps" / name
    assert path.exists(), f"{path} is missing: build it, or set WEFT_BUILD"
    return path


def wait_for(condition, what=None, timeout=DEADLINE):
    """Calls `condition` until it returns something true, and returns that."""
    deadline, pause = time.monotonic() + timeout, 0.002
    while not (result := condition()):
        assert time.monotonic() < deadline, f"waited {timeout} s for {what or condition}"
        time.sleep(pause)
        pause = min(2 * pause, 0.1)
    return result


def _argv(command, env):
    """`command` is a list, or a string that is split as a shell would. It dies with the tests."""
    words = shlex.split(command) if isinstance(command, str) else map(str, command)
    settings = (f"{name}={value}" for name, value in (env or {}).items())
    return ["setpriv", "--pdeathsig", "KILL", "env", *settings, *words]


def run(command, check=True, input="", env=None, timeout=DEADLINE, **options):
    """Runs a command to its end. `env` adds to the environment."""
    result = subprocess.run(_argv(command, env), input=input, timeout=timeout,
                            capture_output=True, text=True, errors="replace", **options)
    assert not SANITIZER_REPORT.search(result.stderr), result.stderr
    assert not check or result.returncode == 0, \
        f"{command} ended with status {result.returncode}:\n{result.stdout}{result.stderr}"
    return result


class Process:
    """A program in the background. As a context manager, it does not outlive the block."""

    def __init__(self, command, env=None, **options):
        self.command = command
        self._log = tempfile.TemporaryFile("ab+")
        self.popen = subprocess.Popen(_argv(command, env), stdin=subprocess.DEVNULL,
                                      stdout=self._log, stderr=self._log, **options)
        self.pid = self.popen.pid

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.popen.kill()
        self.popen.wait()
        self._log.close()

    @property
    def output(self):
        """All that it has written so far, to stdout and stderr."""
        log = self._log.fileno()
        return os.pread(log, os.fstat(log).st_size, 0).decode(errors="replace")

    @property
    def running(self):
        return self.popen.poll() is None

    def wait_for_output(self, pattern, timeout=DEADLINE):
        """Returns the match of a regular expression, in which ^ and $ match at each line."""
        def found():
            running = self.running
            match = re.search(pattern, self.output, re.MULTILINE)
            assert match or running, (f"{self.command} ended with status {self.popen.returncode} "
                                      f"before it printed {pattern!r}:\n{self.output}")
            return match
        return wait_for(found, f"{pattern!r} from {self.command}", timeout)

    def wait(self, status=0, timeout=DEADLINE):
        """Demands that it ends with `status` and no sanitizer report. Returns its output."""
        self.popen.wait(timeout)
        assert not SANITIZER_REPORT.search(self.output), self.output
        assert LEAK_REPORT not in self.output, self.output
        assert self.popen.returncode == status, \
            f"{self.command} ended with status {self.popen.returncode}:\n{self.output}"
        return self.output

    def stop(self, how=signal.SIGTERM, status=0):
        self.popen.send_signal(how)
        return self.wait(status)
