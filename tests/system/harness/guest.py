"""A QEMU machine with an IOMMU and two NICs, which runs the host's own programs."""

import contextlib
import itertools
import json
import os
import re
import shlex
import shutil
import socket
import subprocess
from pathlib import Path

from .link import LINKS
from .process import BUILD, LEAK_REPORT, ROOT, run, wait_for
from .router import Commands

KERNEL = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "weft/kernel"
GUEST_DEADLINE = 300  # its CPUs are emulated
WORK = "/run/work"  # the guest's name for Guest.folder


def _write_initramfs(folder):
    assert KERNEL.exists(), "the guest's kernel is missing: run tests/system/fetch_kernel.py"
    tree = folder / "initramfs"
    for name in "bin", "modules":
        (tree / name).mkdir(parents=True)
    shutil.copy("/bin/busybox", tree / "bin")
    shutil.copy(Path(__file__).with_name("guest-init.sh"), tree / "init")
    version = next(KERNEL.glob("lib/modules/*")).name
    plan = run(["modprobe", "-d", KERNEL, "-S", version, "--show-depends", "-a", "virtio_pci",
                "virtio_net", "9pnet_virtio", "9p"]).stdout
    for n, module in enumerate(dict.fromkeys(re.findall(r"^insmod (.*\.ko)", plan, re.MULTILINE))):
        shutil.copy(module, tree / f"modules/{n:02}.ko")
    (tree / "settings").write_text("".join(
        f"{name}={shlex.quote(str(path.resolve()))}\n"
        for name, path in (("SOURCE", ROOT), ("BUILD", BUILD), ("KERNEL", KERNEL))))
    run("cpio -o -H newc -O ../initramfs.cpio", cwd=tree,
        input="\n".join(str(path.relative_to(tree)) for path in sorted(tree.rglob("*"))))
    return folder / "initramfs.cpio"


def _nic(n, model, queues):
    link, virtio = LINKS[n], model == "virtio-net-pci"
    several = virtio and queues > 1
    return (f" -netdev tap,id=net{n},ifname={link.tap},script=no,downscript=no,vhost=off"
            + f",queues={queues}" * several
            + f" -device {model},id=nic{n},bus=rp{n},netdev=net{n},romfile=,mac={link.router_mac}"
            # Without iommu_platform the PMD hangs as it sets the port up.
            + ",disable-legacy=on,iommu_platform=on" * virtio
            + f",mq=on,vectors={2 * queues + 2},rss=on,hash=on" * several)


def _hardware(numa, queues, models):
    words = "-smp 4,sockets=2,cores=1,threads=2" if numa else "-smp 2"
    for n, model in enumerate(models):
        if numa:
            words += (f" -object memory-backend-ram,id=m{n},size=1G"
                      f" -numa node,nodeid={n},memdev=m{n} -numa cpu,node-id={n},socket-id={n}"
                      f" -device pxb-pcie,id=pxb{n},bus_nr={64 * (n + 1)},numa_node={n},bus=pcie.0")
        words += (f" -device pcie-root-port,id=rp{n},chassis={n + 1},"
                  f"bus={f'pxb{n}' if numa else 'pcie.0'}" + _nic(n, model, queues))
    return words.split()


def _share(tag, options):
    return ["-fsdev", f"local,id={tag},security_model=none,{options}",
            "-device", f"virtio-9p-pci,bus=pcie.0,fsdev={tag},mount_tag={tag}"]


class Guest:
    """
    NIC N is `nics[N]` to the guest, "nicN" to QMP, and the tap hN in the lab. With `numa` there
    are two nodes, each with one NIC and two SMT threads: CPUs 0 and 1, and CPUs 2 and 3.
    `models` are QEMU's names for the NICs, and a virtio NIC has `queues` pairs of queues.
    """

    def __init__(self, lab, numa=False, queues=1, models=("virtio-net-pci",) * 2):
        self.nics = ["0000:41:00.0", "0000:81:00.0"] if numa else ["0000:01:00.0", "0000:02:00.0"]
        self.folder = lab.folder / "work"
        self.folder.mkdir()
        self.folder.chmod(0o777)
        self._jobs, self.events = itertools.count(), []
        (shell, far_shell), (qmp, far_qmp) = socket.socketpair(), socket.socketpair()
        with far_shell, far_qmp:
            self.qemu = lab.spawn([
                "qemu-system-x86_64", "-nodefaults", "-no-user-config", "-nic", "none",
                "-display", "none", "-no-reboot", "-accel", "tcg,thread=multi", "-M", "q35",
                "-cpu", "Nehalem", "-m", "2G", "-device", "intel-iommu,intremap=on,caching-mode=on",
                *_hardware(numa, queues, models),
                "-kernel", KERNEL / "vmlinux", "-initrd", _write_initramfs(lab.folder),
                "-append", "console=ttyS0 quiet panic=-1 intel_iommu=on mitigations=off "
                "cryptomgr.notests no_timer_check",
                *_share("host", "path=/,readonly=on,multidevs=remap"),
                *_share("work", f"path={self.folder}"),
                "-serial", "stdio",
                "-chardev", f"socket,id=shell,fd={far_shell.fileno()}", "-serial", "chardev:shell",
                "-chardev", f"socket,id=qmp,fd={far_qmp.fileno()}",
                "-mon", "chardev=qmp,mode=control",
            ], pass_fds=[far_shell.fileno(), far_qmp.fileno()])
        lab.callback(lambda: print(self.qemu.output))
        self._shell, self._qmp = (self._lines(lab, end) for end in (shell, qmp))
        assert self._exchange(self._shell) == "booted"
        self._exchange(self._qmp)
        self.qmp("qmp_capabilities")

    @staticmethod
    def _lines(lab, end):
        lab.enter_context(end).settimeout(GUEST_DEADLINE)
        return lab.enter_context(end.makefile("rw"))

    def _exchange(self, channel, request=None):
        if request:
            print(request, file=channel, flush=True)
        line = channel.readline()
        assert line, "the guest has ended"
        return line.strip()

    def qmp(self, command, **arguments):
        """Returns the command's result. Events that arrive meanwhile are added to `events`."""
        request = json.dumps({"execute": command, "arguments": arguments})
        while "event" in (answer := json.loads(self._exchange(self._qmp, request))):
            self.events.append(answer)
            request = None
        assert "return" in answer, answer
        return answer["return"]

    def run(self, script, check=True, uid=0, memlock=None):
        """Runs shell commands, as root or as `uid`. Weft's programs are on the PATH."""
        job = f"job{next(self._jobs)}"
        if uid:
            script = (f"prlimit --memlock={memlock} " * bool(memlock)
                      + f"setpriv --reuid {uid} --regid {uid} --clear-groups "
                      + shlex.join(["sh", "-ec", script]))
        (self.folder / f"{job}.sh").write_text(f"set -e\n{script}\n")
        heard, code = self._exchange(self._shell, f"{WORK}/{job}").rsplit(" ", 1)
        assert heard == f"{WORK}/{job}", "the guest's shell lost a part of the line"
        status = int(code)
        out, err = ((self.folder / f"{job}.{name}").read_text() for name in ("out", "err"))
        assert not check or status == 0, f"{script} ended with status {status}:\n{out}{err}"
        return subprocess.CompletedProcess(script, status, out, err)

    @contextlib.contextmanager
    def router(self, config, eal="-l 1", args="", **user):
        """A ready weft-l3fwd. `user` is as for run(). It must end as cleanly as a Router."""
        router = GuestRouter(self, f"router{next(self._jobs)}", user)
        try:
            router.start(config, eal, args)
            yield router
            router.wait_balanced()
            router.stop()
        finally:
            print(router.output)


class GuestRouter(Commands):
    def __init__(self, guest, name, user):
        self.guest, self.name, self.user = guest, name, user
        self.socket = f"/tmp/{name}/control"

    def _read(self, suffix):
        path = self.guest.folder / f"{self.name}.{suffix}"
        return path.read_text() if path.exists() else ""

    @property
    def output(self):
        return self._read("log")

    def start(self, config, eal, args):
        (self.guest.folder / f"{self.name}.conf").write_text(config)
        files = f"{WORK}/{self.name}"
        self.pid = int(self.guest.run(f"""
            export RUNTIME_DIRECTORY=/tmp/{self.name}
            mkdir $RUNTIME_DIRECTORY
            mkfifo $RUNTIME_DIRECTORY/pid
            (
                set +e
                weft-l3fwd {eal} -- -f {files}.conf --socket {self.socket} {args} &
                echo $! >$RUNTIME_DIRECTORY/pid
                wait $!
                echo $? >{files}.status
            ) >{files}.log 2>&1 &
            cat $RUNTIME_DIRECTORY/pid""", **self.user).stdout)
        wait_for(lambda: "ready" in self.output.splitlines() or self._read("status"),
                 "the router to start", GUEST_DEADLINE)
        assert not self._read("status"), self.output

    def stop(self):
        self.guest.run(f"kill {self.pid}")
        status = wait_for(lambda: self._read("status"), "the router to end", GUEST_DEADLINE)
        assert int(status) == 0 and LEAK_REPORT not in self.output, self.output

    def weftctl(self, *arguments):
        return self.guest.run(shlex.join(["weftctl", "--socket", self.socket, *arguments]),
                              check=False, **self.user)
