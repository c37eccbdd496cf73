"""A /sys, /proc and /dev in a folder, which answer writes as the kernel would."""

import pickle
import sys
from pathlib import Path

from harness import ROOT

sys.path.insert(0, str(ROOT / "usertools"))

from weft_setup import cli  # noqa: E402
from weft_setup.machine import Machine, read  # noqa: E402

ETHERNET, BRIDGE, STORAGE = "0x020000", "0x060400", "0x010802"
PCI = "/sys/bus/pci"


class MockMachine(Machine):
    """Two nodes that can each spare 1,024 small hugepages. `ip` is real, and sees the lab."""

    def __init__(self, root, capsys):
        super().__init__(root)
        self.capsys = capsys
        self.uid, self.owners, self.default_drivers, self.failing_probes = 0, {}, {}, set()
        self.put("/proc/cpuinfo", "vendor_id : GenuineIntel")
        self.put("/proc/mounts", "")
        self.put("/dev/vfio/vfio", "")
        self.put("/usr/share/misc/pci.ids", "8086  Intel\n\t10fb  82599ES\n\t1572  X710\n")
        for node in 0, 1:
            for name in "nr_hugepages", "free_hugepages":
                for size in 2048, 1048576:
                    self.put(f"/sys/devices/system/node/node{node}/hugepages/hugepages-{size}kB/"
                             + name, 0)

    def put(self, name, text):
        self.path(name).parent.mkdir(parents=True, exist_ok=True)
        self.path(name).write_text(f"{text}\n")

    def add(self, address, driver="i40e", interface=None, group=None, node=0, kind=ETHERNET):
        device = f"{PCI}/devices/{address}"
        for name, text in (("class", kind), ("vendor", "0x8086"), ("device", "0x1572"),
                           ("numa_node", node), ("driver_override", "")):
            self.put(f"{device}/{name}", text)
        if group is not None:
            self.put(f"/sys/kernel/iommu_groups/{group}/devices/{address}", "")
            self.path(f"{device}/iommu_group").symlink_to(
                self.path(f"/sys/kernel/iommu_groups/{group}"))
        if interface:
            mac = f"02:00:00:00:{address[5:7]}:0{address[-1]}"
            self.put(f"{device}/net/{interface}/address", mac)
            self.run("ip", "link", "add", interface, "address", mac, "up", "type", "veth",
                     "peer", f"{interface}p")
            self.run("ip", "link", "set", f"{interface}p", "up")
        self.default_drivers[address] = driver
        self.run("modprobe", driver)
        self._probe(address)

    def become_user(self, memlock):
        self.uid = 1000
        self.put("/proc/self/status", "CapEff:\t0000000000000000")
        self.put("/proc/self/limits", f"Max locked memory   {memlock}   unlimited   bytes")

    def driver(self, address):
        link = self.path(f"{PCI}/devices/{address}/driver")
        return link.resolve().name if link.is_symlink() else None

    def setup(self, arguments, status=0):
        """Runs weft-setup, and returns all that it printed."""
        result = cli.main(arguments.split(), self)
        output = "".join(self.capsys.readouterr())
        assert result == status, output
        return output

    def _probe(self, address):
        device = self.path(f"{PCI}/devices/{address}")
        driver = read(device / "driver_override") or self.default_drivers[address]
        folder = self.path(f"{PCI}/drivers/{driver}")
        if folder.exists() and (address, driver) not in self.failing_probes:
            (device / "driver").symlink_to(folder)

    def write(self, path, text):
        if path.name == "unbind":
            path.parent.unlink()
        elif path.name == "drivers_probe":
            self._probe(text)
        elif path.name == "nr_hugepages":
            pages = min(int(text), 1024 if "2048kB" in path.parent.name else 2)
            for name in "nr_hugepages", "free_hugepages":
                super().write(path.with_name(name), str(pages))
        else:
            assert path.exists()
            super().write(path, text)

    def run(self, *command):
        if command[0] == "modprobe":
            self.path(f"{PCI}/drivers/{command[1]}").mkdir(parents=True, exist_ok=True)
        elif command[0] == "mount":
            self.put("/proc/mounts", read(self.path("/proc/mounts"))
                     + f"\nnodev {command[-1]} hugetlbfs rw,{command[-3]} 0 0")
        else:
            assert command[0] == "ip"
            return super().run(*command)
        return ""

    def give(self, path, uid):
        self.owners[path] = uid

    def can_use(self, path):
        return path.name == "vfio" or self.uid in (0, self.owners.get(path))

    def is_root(self):
        return self.uid == 0


if __name__ == "__main__":  # mock_machine.py FILE ARGUMENT...: weft-setup on a pickled machine
    sys.exit(cli.main(sys.argv[2:], pickle.loads(Path(sys.argv[1]).read_bytes())))
