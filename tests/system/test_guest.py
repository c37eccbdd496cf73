"""The real vfio-pci path, from the kernel's driver to forwarding and back, in QEMU."""

import pytest

from harness import LINKS
from harness.guest import Guest

pytestmark = [pytest.mark.slow, pytest.mark.guest]

A, B = LINKS[:2]
USER = 1000


def refusal(guest, script, **user):
    result = guest.run(script, check=False, **user)
    assert result.returncode == 1, result
    return result.stdout + result.stderr


def test_bind_forward_and_unbind(lab):
    guest = Guest(lab)
    nics = " ".join(guest.nics)
    config = A.config(device=guest.nics[0]) + B.config(device=guest.nics[1])
    a, b = lab.host(A), lab.host(B)

    def forwards(router):
        assert "Selected IOVA mode 'VA'" in router.output
        assert "Using IOMMU type 1" in router.output
        for version in 4, 6:
            assert "ttl=63" in a.ping(B.host(version))
            a.transfer(b, B.host(version), 1 << 18)

    def drivers():
        return guest.run("".join(f"basename $(readlink /sys/bus/pci/devices/{nic}/driver)\n"
                                 for nic in guest.nics)).stdout.split()

    guest.run("ip link set eth0 up; ip route add default dev eth0")
    assert "eth0 carries the default route" in refusal(guest, f"weft-setup bind {nics}")
    assert drivers() == ["virtio-pci"] * 2

    guest.run(f"ip route del default; weft-setup bind {nics}; weft-setup hugepages 512M")
    assert drivers() == ["vfio-pci"] * 2
    guest.run("weft-setup check")
    with guest.router(config) as router:
        forwards(router)
        assert f"weft-l3fwd (process {router.pid}) has it open" in \
            refusal(guest, f"weft-setup unbind {nics}")

    problems = refusal(guest, "weft-setup check", uid=USER)
    for cause in "no permission to open /dev/vfio/", "hugetlbfs", "the memlock limit is 8M":
        assert cause in problems
    guest.run(f"weft-setup bind --user {USER} {nics}; weft-setup hugepages 512M --user {USER}")
    guest.run("weft-setup check", uid=USER, memlock="unlimited")
    with guest.router(config, uid=USER, memlock="unlimited") as router:
        assert guest.run(f"stat -c %u /proc/{router.pid}").stdout == f"{USER}\n"
        forwards(router)

    guest.run(f"weft-setup unbind {nics}; weft-setup hugepages 0")
    assert drivers() == ["virtio-pci"] * 2
    guest.run(f"ip link set eth0 up; ip address add {A.router4}/24 dev eth0")
    a.ping(A.router4)
