"""Modelled NICs: their sysfs tree, and the far end of their cables. See tests/models."""

import collections
import contextlib
import enum
import functools
import os
import socket
import struct
import tempfile
from pathlib import Path

from .process import DEADLINE, program, wait_for
from .router import eal_options

# Vendor, device and the size of BAR 0, by PMD.
MODELS = {"ixgbe": (0x8086, 0x10FB, 512 << 10),
          "i40e": (0x8086, 0x1572, 8 << 20),
          "sfc": (0x1924, 0x0B03, 8 << 20)}
VF_MODELS = {"ixgbevf": (0x8086, 0x10ED, 16 << 10)}

Counts = collections.namedtuple("Counts", "doorbells interrupts")


class Lost(enum.IntEnum):
    """Why a frame reached no queue."""

    NO_LINK = -1
    FILTERED = -2
    TOO_LONG = -3
    QUEUE_OFF = -4
    RING_FULL = -5


class Nic:
    """One port. Its methods work once the program has probed it."""

    def __init__(self, tree, number, pmd):
        self.address = f"00fa:{number + 1:02x}:00.0"
        vendor, device, size = (MODELS | VF_MODELS)[pmd]
        folder = tree / self.address
        folder.mkdir()
        for name, value in (("vendor", vendor), ("device", device), ("class", 0x020000),
                            ("subsystem_vendor", vendor), ("subsystem_device", 0)):
            (folder / name).write_text(f"{value:#06x}\n")
        (folder / "numa_node").write_text("0\n")
        (folder / "resource").write_text(f"{size:#x} {2 * size - 1:#x} 0x200\n" + "0 0 0\n" * 5)
        (folder / "driver").symlink_to("drivers/vfio-pci")
        (folder / "iommu_group").symlink_to(f"iommu_groups/{900 + number}")
        self._listener = socket.create_server(str(folder / "cable"), family=socket.AF_UNIX)
        self._listener.settimeout(DEADLINE)

    def close(self):
        self._listener.close()
        if "_cable" in vars(self):
            # Closing retries a request that the program, having ended, did not take.
            with contextlib.suppress(ConnectionError):
                self._cable.close()

    @functools.cached_property
    def _cable(self):
        with self._listener.accept()[0] as connection:
            connection.settimeout(DEADLINE)
            return connection.makefile("rwb")

    def _ask(self, command, body=b""):
        self._cable.write(struct.pack("<cI", command, len(body)) + body)
        self._cable.flush()
        length = self._cable.read(4)
        assert length, f"the program that drove {self.address} has ended"
        return self._cable.read(int.from_bytes(length, "little"))

    def send(self, *frames):
        """
        Frames arrive at the port. Returns, for each, its RX queue or why it was Lost.
        One poll finds them all. Send several only to queues that the driver has emptied.
        """
        frames = map(bytes, frames)
        fates = self._ask(b"R", b"".join(struct.pack("<H", len(f)) + f for f in frames))
        return [Lost(fate) if fate < 0 else fate for fate, in struct.iter_unpack("b", fates)]

    def drain(self):
        """The frames that the port has sent since the last call."""
        capture, frames, at = self._ask(b"T"), [], 0
        while at < len(capture):
            end = at + 2 + int.from_bytes(capture[at:at + 2], "little")
            frames.append(capture[at + 2:end])
            at = end
        return frames

    def collect(self, count, wanted=lambda frame: True):
        """Waits until the port has sent `count` wanted frames or more, and returns them."""
        frames = []

        def enough():
            frames.extend(filter(wanted, self.drain()))
            return len(frames) >= count

        wait_for(enough, f"{count} frames from {self.address}")
        return frames

    def set_link(self, up):
        self._ask(b"L", bytes([up]))

    def set_stall(self, stalled):
        """A stalled port takes nothing from its TX rings. Nor does one without a link."""
        self._ask(b"S", bytes([stalled]))

    def set_pf(self, up=True, trusted=False, jumbo=True, mac="00:00:00:00:00:00"):
        """Reconfigures a VF's PF, which then resets the VF. A PF starts with these defaults."""
        self._ask(b"P", bytes([not up, trusted, not jumbo]) + bytes.fromhex(mac.replace(":", "")))

    def counts(self):
        """Writes to TX tail registers, and RX queue interrupts, so far."""
        return Counts(*struct.unpack("<QQ", self._ask(b"C")))


@contextlib.contextmanager
def modelled(*pmds, workers=1, memory=512):
    """
    Yields a Nic for each PMD, and the `eal` and `env` of a program that sees only those.
    The EAL probes the first. It leaves the rest to the program, so that both ways are tried.
    """
    with tempfile.TemporaryDirectory(prefix="weft-") as tree, contextlib.ExitStack() as stack:
        nics = [stack.enter_context(contextlib.closing(Nic(Path(tree), number, pmd)))
                for number, pmd in enumerate(pmds)]
        eal = [option for option in eal_options(workers, memory) if option != "--no-pci"]
        env = {"SYSFS_PCI_DEVICES": tree,
               "LD_PRELOAD": program("tests/models/libnic-models.so"),
               "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"}
        yield nics, {"eal": [*eal, f"--allow={nics[0].address}"], "env": env}
