"""A running weft-l3fwd."""

import contextlib
import json
import os
import shlex
import signal
import socket

from .process import DEADLINE, Process, program, run, wait_for


class CommandFailed(AssertionError):
    pass


def eal_options(workers=1, memory=512):
    """For an EAL that touches no device. Its lcores float, so any number suits any machine."""
    cpus = ",".join(map(str, sorted(os.sched_getaffinity(0))))
    return ["--no-pci", "--no-huge", "--no-shconf", "-m", memory,
            "--lcores", ",".join(f"{lcore}@({cpus})" for lcore in range(workers))]


class Commands:
    """Asks a router through the weftctl() of a subclass."""

    def ctl(self, command, *flags):
        """Runs a command, and returns its text. Raises CommandFailed with the error message."""
        result = self.weftctl(*flags, *shlex.split(command))
        if result.returncode != 0:
            raise CommandFailed(result.stderr)
        return result.stdout

    def json(self, command):
        return json.loads(self.ctl(command, "--json"))

    def stats(self):
        return self.json("stats show")

    def drops(self):
        """Packets by reason, for the reasons that have any."""
        return {reason: packets for reason, packets in self.stats()["drops"].items() if packets}

    def wait_balanced(self):
        """Waits until every packet is accounted for, and returns the statistics."""
        stats = {}

        def balanced():
            stats.update(self.stats())
            total = stats["totals"]
            fates = sum(total[fate] for fate in ("sent", "delivered", "merged", "held", "dropped"))
            return (total["received"] + total["generated"] == fates
                    and total["dropped"] == sum(stats["drops"].values()))

        wait_for(balanced, ["the counters to balance", stats], timeout=20)
        return stats


class Router(Commands, Process):
    """Left without an exception, its block demands balanced counters and a clean exit."""

    def __init__(self, folder, config="", args=(), workers=1, memory=512, eal=None, env=None,
                 command=None, **options):
        """`eal` replaces all EAL options; `command` replaces the program, or wraps it."""
        folder.mkdir()
        self.folder, self.socket, self._status = folder, folder / "control", 0
        (folder / "router.conf").write_text(config)
        super().__init__([*(command or [program("weft-l3fwd")]),
                          *(eal or eal_options(workers, memory)), "--",
                          "--socket", self.socket, "-f", folder / "router.conf", *args],
                         env={"RUNTIME_DIRECTORY": folder, **(env or {})}, **options)

    def __exit__(self, failure, *details):
        try:
            if not failure and self.popen.returncode is None:
                self.wait_balanced()
                self.stop()
            elif not failure:
                self.wait(self._status)
        finally:
            print(self.output)  # pytest shows it if the test fails
            super().__exit__()

    def kill(self):
        """Ends it as a crash would."""
        self._status = -signal.SIGKILL
        self.stop(signal.SIGKILL, self._status)

    def weftctl(self, *arguments, **options):
        """Runs weftctl on this router, and returns the result whatever its status."""
        return run([program("weftctl"), "--socket", self.socket, *arguments], check=False,
                   **options)

    def json(self, command):
        """Tests poll with this, so it uses the control socket and spares the start of a program."""
        with socket.socket(socket.AF_UNIX) as client:
            client.settimeout(DEADLINE)
            client.connect(str(self.socket))
            client.sendall(f"session json\n{command}\n".encode())
            client.shutdown(socket.SHUT_WR)
            answer, _, verdict = b"".join(iter(lambda: client.recv(1 << 16), b"")).partition(b"\0")
        if verdict != b"ok\n":
            raise CommandFailed(verdict.decode(errors="replace"))
        return json.loads(answer)

    @contextlib.contextmanager
    def paused(self):
        """Frames sent inside the block queue up, so that the router gets them as full batches."""
        self.popen.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, self.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        try:
            yield
        finally:
            self.popen.send_signal(signal.SIGCONT)
