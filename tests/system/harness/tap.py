"""Raw frames, in and out of a tap or veth on which the kernel itself stays silent."""

import select
import socket
import struct
import time

from .namespace import ip
from .process import DEADLINE

ETH_P_ALL, SO_RCVBUFFORCE = 3, 33
SOL_PACKET, PACKET_AUXDATA, PACKET_IGNORE_OUTGOING = 263, 8, 23
AUXDATA, TP_STATUS_VLAN_VALID = struct.Struct("IIIHHHH"), 0x10


class Tap:
    def __init__(self, name):
        self.name = name
        ip(f"link set {name} arp off mtu 9700 up")
        self.socket = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, 0)
        try:
            self.socket.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 1 << 24)
        except PermissionError:
            self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 24)
        self.socket.setsockopt(SOL_PACKET, PACKET_AUXDATA, 1)
        self.socket.setsockopt(SOL_PACKET, PACKET_IGNORE_OUTGOING, 1)
        self.socket.bind((name, ETH_P_ALL))

    def close(self):
        self.socket.close()

    def fileno(self):
        return self.socket.fileno()

    def send(self, *frames):
        """Takes bytes or Scapy packets. A tap drops what exceeds 1,000 unread frames."""
        for frame in frames:
            self.socket.send(bytes(frame))

    def receive(self, timeout=DEADLINE):
        """The next frame, or None. The kernel takes the VLAN tag out; this puts it back."""
        self.socket.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)  # forget that it was once down
        if not select.select([self], [], [], max(timeout, 0))[0]:
            return None
        frame, ancillary, _, _ = self.socket.recvmsg(1 << 16, socket.CMSG_SPACE(AUXDATA.size))
        status, *_, tci, tpid = AUXDATA.unpack(ancillary[0][2])
        if status & TP_STATUS_VLAN_VALID:
            return frame[:12] + struct.pack("!HH", tpid, tci) + frame[12:]
        return frame

    def until(self, wanted, timeout=DEADLINE):
        """All frames up to and including the first for which `wanted(frame)` is true."""
        frames, deadline = [], time.monotonic() + timeout
        while not frames or not wanted(frames[-1]):
            frame = self.receive(deadline - time.monotonic())
            assert frame and time.monotonic() < deadline, \
                f"{self.name}: the wanted frame did not come, but {len(frames)} others did"
            frames.append(frame)
        return frames

    def expect(self, wanted, timeout=DEADLINE):
        """The first frame for which `wanted(frame)` is true. Those before it are discarded."""
        return self.until(wanted, timeout)[-1]

    def drain(self):
        """The frames that have already come."""
        return list(iter(lambda: self.receive(0), None))
