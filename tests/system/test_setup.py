"""weft-setup on a mock machine. test_guest.py runs it on a real kernel."""

import fcntl
import shutil

import pytest

from harness import ip, sysctl
from mock_machine import BRIDGE, PCI, STORAGE, MockMachine

pytestmark = pytest.mark.once

FIRST, SECOND = "0000:03:00.0", "0000:83:00.0"


@pytest.fixture
def machine(lab, capsys):
    sysctl("ipv6/conf/default/disable_ipv6", 0)
    mock = MockMachine(lab.folder, capsys)
    mock.add(FIRST, "i40e", "left", group=10)
    mock.add(SECOND, "ixgbe", "right", group=20, node=1)
    mock.add("0000:04:00.0", "nvme", group=11, kind=STORAGE)
    return mock


def drivers(machine):
    return machine.driver(FIRST), machine.driver(SECOND)


def rows(output):
    return [line.split() for line in output.splitlines()]


def test_status(machine):
    ip("address add 198.18.0.1/24 dev right")
    assert rows(machine.setup("status"))[1:4] == [
        [FIRST, "i40e", "left", "0", "10", "no", "X710"],
        [SECOND, "ixgbe", "right", "1", "20", "yes", "X710"], []]


def test_unbind_restores_the_driver_that_was_there(machine):
    machine.default_drivers[FIRST] = "another"
    machine.setup("bind left 83:00.0")
    assert drivers(machine) == ("vfio-pci", "vfio-pci")
    machine.setup(f"bind {FIRST}")
    machine.path(f"{PCI}/drivers/ixgbe").rmdir()  # unloaded meanwhile
    machine.setup(f"unbind {FIRST} {SECOND}")
    assert drivers(machine) == ("i40e", "ixgbe")
    assert machine.path(f"{PCI}/devices/{FIRST}/driver_override").read_text() == "\n"


def test_unbind_after_another_tool_bound(machine):
    machine.setup(f"bind {FIRST}")
    machine.path(f"/run/weft-setup/{FIRST}").unlink()
    machine.setup(f"unbind {FIRST}")
    assert machine.driver(FIRST) == "i40e"


@pytest.mark.parametrize("commands, reason", [
    ("route add default dev right", "right carries the default route"),
    ("route add default via fe80::1 dev right", "right carries the default route"),
    ("route add 198.19.0.0/16 dev right table 7", "right carries the route to 198.19.0.0/16"),
    ("route add 2001:2::/64 nexthop via fe80::1 dev rightp nexthop via fe80::2 dev right",
     "right carries the route to 2001:2::/64"),
    ("address add 198.18.0.1/24 dev right", "right has the address 198.18.0.1/24"),
    ("address add 2001:2::1/64 dev right", "right has the address 2001:2::1/64"),
])
def test_a_nic_in_use_is_refused_unless_forced(machine, commands, reason):
    ip(commands)
    assert f"{SECOND}: {reason}" in machine.setup("bind left right", status=1)
    assert drivers(machine) == ("i40e", "ixgbe")
    machine.setup("bind --force left right")
    assert drivers(machine) == ("vfio-pci", "vfio-pci")


@pytest.mark.parametrize("name, reason", [("net/left/upper_bond0", "left carries bond0"),
                                          ("sriov_numvfs", "it has virtual functions")])
def test_a_nic_that_others_stand_on_is_refused(machine, name, reason):
    machine.put(f"{PCI}/devices/{FIRST}/{name}", 4)
    assert reason in machine.setup("bind left", status=1)


def test_a_nic_in_another_namespace_is_refused(machine):
    shutil.rmtree(machine.path(f"{PCI}/devices/{FIRST}/net/left"))
    assert "another network namespace" in machine.setup(f"bind {FIRST}", status=1)


@pytest.mark.parametrize("namesake", [False, True])
def test_in_a_namespace_that_sees_the_hosts_sysfs(lab, machine, namesake):
    """The NIC's uses cannot be seen from there, so it counts as in use."""
    with lab.namespace().entered():
        if namesake:
            ip("link add left type veth")
        assert rows(machine.setup("status"))[1] == [FIRST, "i40e", "left", "0", "10", "yes", "X710"]
        assert "left is in another network namespace" in machine.setup("bind left", status=1)
    assert drivers(machine) == ("i40e", "ixgbe")


def test_a_failed_bind_is_undone(machine):
    machine.failing_probes.add((SECOND, "vfio-pci"))
    assert f"vfio-pci did not accept {SECOND}" in machine.setup("bind left right", status=1)
    assert drivers(machine) == ("i40e", "ixgbe")


@pytest.mark.parametrize("arguments, message", [
    ("bind left eth9", "eth9 is not a PCI NIC"),
    ("bind 04:00.0", "04:00.0 is not a PCI NIC"),
    ("bind left 05:00.0", "intel_iommu=on"),
    ("bind left 06:00.0", "needs no binding"),
    ("bind left --user no-such-user", "there is no user 'no-such-user'"),
    ("hugepages 512", "'512' is not a size"),
    ("hugepages 3M", "not a whole number of 2M pages"),
    ("hugepages 1G --node 2", "there is no node 2"),
    ("hugepages 1G --page-size 4M", "it has: 2M, 1G"),
    ("hugepages 4G", "can spare only 2G"),
])
def test_bad_requests_change_nothing(machine, arguments, message):
    machine.add("0000:05:00.0")
    machine.add("0000:06:00.0", "mlx5_core", group=12)
    before = machine.setup("status")
    assert message in machine.setup(arguments, status=1)
    assert machine.setup("status") == before


def test_hugepages_by_node_and_size(machine):
    machine.setup("hugepages 512M")
    machine.setup("hugepages 1G --node 1")
    assert rows(machine.setup("hugepages 2G --node 0 --page-size 1G"))[1:] == [
        ["0", "2M", "512M", "512M", "/dev/hugepages"], ["0", "1G", "2G", "2G", "/dev/hugepages-1G"],
        ["1", "2M", "1G", "1G", "/dev/hugepages"], ["1", "1G", "0", "0", "/dev/hugepages-1G"]]
    assert rows(machine.setup("hugepages 0"))[1][:3] == ["0", "2M", "0"]


def test_hugepages_reclaims_only_what_dpdk_has_left(machine):
    machine.setup("hugepages 512M")
    folder = machine.path("/dev/hugepages")
    for name in "rtemap_0", "runningmap_0", "database":
        (folder / name).touch()
    with (folder / "runningmap_0").open() as page:
        fcntl.flock(page, fcntl.LOCK_SH)
        machine.setup("hugepages 256M")
    assert sorted(path.name for path in folder.iterdir()) == ["database", "runningmap_0"]

    machine.put("/sys/devices/system/node/node1/hugepages/hugepages-2048kB/free_hugepages", 126)
    assert "4M are in use on node 1" in machine.setup("hugepages 0", status=1)


def test_check_names_the_blockers_of_a_shared_group(machine):
    functions = [f"0000:05:00.{n}" for n in range(4)]
    for address in functions:
        machine.add(address, group=30)
    machine.add("0000:00:01.0", "pcieport", group=30, kind=BRIDGE)
    machine.setup("hugepages 1G")
    blockers = "IOMMU group 30 also holds 0000:05:00.2 (i40e), 0000:05:00.3 (i40e)\n"
    assert blockers in machine.setup("bind 05:00.0 05:00.1")
    assert machine.setup("check", status=1) == \
        f"problem: {blockers}   cure: weft-setup bind 0000:05:00.2 0000:05:00.3\n"
    machine.setup("bind 0000:05:00.2 0000:05:00.3")
    assert machine.setup("check").split() == ["ready:", *functions]


def test_check_without_an_iommu(lab, capsys):
    machine = MockMachine(lab.folder, capsys)
    machine.add(FIRST)
    for arguments in "check", f"check {FIRST}":
        output = machine.setup(arguments, status=1)
        assert "the IOMMU is off" in output and "intel_iommu=on" in output


def test_check_wants_hugepages_on_the_nics_node(machine):
    machine.setup("bind left right")
    assert "no hugepages are free" in machine.setup("check", status=1)
    machine.setup("hugepages 1G --node 0")
    assert machine.setup("check", status=1) == (
        f"problem: no hugepages are free on node 1, where {SECOND} is\n"
        "   cure: weft-setup hugepages 1G --node 1\n")
    machine.setup(f"check {FIRST}")


def test_check_for_an_ordinary_user(machine):
    machine.setup("bind left")
    machine.setup("hugepages 1G")
    machine.become_user(memlock=8 << 20)
    output = machine.setup("check", status=1)
    for cause in "/dev/vfio/10", "no hugetlbfs mount is writable", "the memlock limit is 8M":
        assert cause in output
    assert "needs root" in machine.setup("bind left --user 1000", status=1)

    machine.uid = 0
    machine.setup("bind left --user 1000")
    machine.setup("hugepages 1G --user 1000")
    machine.become_user(memlock="unlimited")
    machine.setup("check")


def test_selftest_leaves_a_nic_that_is_in_use_alone(machine):
    ip("address add 198.18.0.1/24 dev right")
    assert "right has the address 198.18.0.1/24" in machine.setup("selftest left right", 1)
